import json

import pytest

from treevec import Tree
from treevec.learning.grammar import derivation
from treevec.learning.grammar.copying import Copier, Pattern
from treevec.learning.grammar.derivation import Derivation, Unwritable
from treevec.learning.grammar.induction import induced_grammar
from treevec.learning.grammar.rules import Grammar
from treevec.networks.words import Words

CALLS = [
    f'{verb} {song} at {level} => {{"do": "{name}", "song": "{song}", "level": "{level}"}}'
    for verb, name in (("play", "start"), ("put on", "start"), ("queue", "add"))
    for level in ("low", "high")
    for song in (f"hey {verb[:2]}{level}{number}" for number in range(5))
]


@pytest.fixture(scope="module")
def grammar(pairs_of):
    return induced_grammar(pairs_of(CALLS, "json"))


@pytest.mark.parametrize(
    ("text", "label", "pattern"),
    [
        ("play hey  jude now", "hey  jude", ("", "typed", "")),
        ("it costs $99", "99", ("", "typed", "")),
        ("at six o'clock", '"o\'clock"', ('"', "typed", '"')),
        ("in Virginia?", "'virginia'", ("'", "lower", "'")),
        ("to New York", "en.city.new_york", ("en.city.", "snake", "")),
        ("播放周杰伦的歌", "周杰伦", ("", "typed", "")),
    ],
)
def test_a_span_is_copied_as_typed_or_by_a_pattern(text, label, pattern):
    copier, source = Copier([Pattern(*pattern)], {}), Words.split(text)
    [span] = copier.spans(copier.index(source), label, 0)
    assert copier.label(source, span, 0) == label


def test_patterns_and_stems_come_from_the_pairs():
    rows = [("Ohio baked", "'ohio'", "bake"), ("Utah lended", "'utah'", "lend")]
    copier = Copier.of([(Words.split(s), Tree("f", [Tree(a), Tree(b)])) for s, a, b in rows])
    assert set(copier.patterns) == {("", "typed", ""), ("'", "lower", "'"), ("", "stem", "")}
    stem, source = copier.patterns.index(("", "stem", "")), Words.split("baking lent jumped")
    assert [copier.label(source, (at, at), stem) for at in range(3)] == ["bake", "lend", "jumped"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('"do": "add", "song": "let it be", "level": "low"', None),
        ('"do": "start", "song": "be", "level": "high"', None),  # a closed label needs no word
        ('"do": "add", "song": "be", "level": "loud"', derivation.CLOSED_PLACE),
        ('"do": "add", "song": "start", "level": "low"', derivation.CLOSED_PLACE),
        ('"do": "add", "song": "help", "level": "low"', derivation.NEW_LABEL),
        ('"do": "add", "loud": "be", "level": "low"', derivation.NEW_LABEL),
        ('"do": "add", "song": "be"', derivation.NEW_ARITY),
    ],
)
def test_closed_places_open_places_and_arities(grammar, pairs_of, call, cause):
    [pair] = pairs_of([f"let it be low or loud => {{{call}}}"], "json")
    if cause is None:
        assert Derivation.of(grammar, *pair).tree == pair[1]
    else:
        with pytest.raises(Unwritable, match=cause):
            Derivation.of(grammar, *pair)


def test_a_function_needs_no_trigger_word_and_is_never_made_up(pairs_of):
    names = ["largest", "count", "size", "area"]
    lines = [
        f"{'largest' if n == 'largest' else 'what'} x{i} => {n}(x{i})" for i, n in enumerate(names)
    ]
    grammar = induced_grammar(pairs_of(lines))
    Derivation.of(grammar, *pairs_of(["biggest y => largest(y)"])[0])
    with pytest.raises(Unwritable):
        Derivation.of(grammar, *pairs_of(["biggest y => biggest(y)"])[0])


def test_a_grammar_survives_json(grammar):
    assert Grammar.restored(json.loads(json.dumps(grammar.stored()))) == grammar


def test_a_place_where_parents_are_copied_takes_a_new_one():
    def pair(parent, child):
        source = Words.split(f"{parent} {child} x")
        return source, Tree("call", [Tree(parent, [Tree(child, [Tree("x")])])])

    grammar = induced_grammar([pair("ab"[n % 2], f"name{n}") for n in range(200)])
    assert Derivation.of(grammar, *pair("c", "other")).tree == pair("c", "other")[1]
