import random
from itertools import product

import pytest

import treevec
from treevec.learning.confidence.experience import Experience
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.copying import Copier
from treevec.learning.grammar.derivation import Derivation
from treevec.learning.grammar.induction import induced_grammar
from treevec.learning.grammar.recombination import recombined

NOUNS = [f"n{number}" for number in range(20)]


def meaning(sentence):
    """What the little language means: `the N [on the N] V the N [on the N] [twice]`."""
    words = sentence.replace("the ", "").split()

    def phrase():
        noun = words.pop(0)
        return f"{noun}({words.pop(0)} = {phrase()})" if words[:1] == ["on"] else noun

    subject, verb, thing = phrase(), words.pop(0), phrase()
    return f"{verb}(who = {subject}, what = {thing}{', times = 2' * len(words)})"


@pytest.fixture(scope="module")
def learned(pairs_of):
    chance = random.Random(0)
    sentences = [
        f"the {chance.choice(NOUNS[:10])} v{verb} the {noun}{end}"
        for noun, verb in product(NOUNS[:10], range(3))
        for end in ("", " twice", f" on the {chance.choice(NOUNS[10:])}")
    ]
    pairs = pairs_of([f"{sentence} => {meaning(sentence)}" for sentence in sentences])
    grammar = induced_grammar(pairs, Copier.of(pairs))
    derivations = [Derivation.of(grammar, *pair) for pair in pairs]
    return grammar, derivations, Aligner(derivations)


def test_modifiers_move_to_the_subject_and_every_new_pair_is_right(learned):
    _, derivations, aligner = learned
    made = recombined(derivations, aligner, 60, random.Random(0))
    assert sum(source.words[2] == "on" for source, _ in made) >= 10
    assert [tree for _, tree in made] == [treevec.loads(meaning(s.text))[0] for s, _ in made]
    assert not {source for source, _ in made} & {each.source for each in derivations}


@pytest.mark.parametrize(
    ("sentence", "tree_of", "left_out"),
    [
        ("the n1 v0 the new twice", "the n1 v0 the new twice", []),
        ("the n1 v0 the n2 twice", "the n1 v0 the n2", ["twice"]),
        ("the n1 on the new v0 the n2", "the n1 v0 the n2", ["on", "new"]),
    ],
)
def test_words_that_training_always_uses_are_missed(learned, pairs_of, sentence, tree_of, left_out):
    grammar, derivations, aligner = learned
    tree = Derivation.of(grammar, *pairs_of([f"{sentence} => {meaning(tree_of)}"])[0])
    assert Experience.of(derivations, [], aligner, "en").left_out(tree) == left_out
