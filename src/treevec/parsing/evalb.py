"""Labelled bracket scores, by the conventions of EVALB with its COLLINS.prm."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, compress, zip_longest

from treevec.errors import ItemError
from treevec.parsing.treebank import ESCAPES, split_words
from treevec.tree import Tree, each_tree, extents, leaves

PUNCTUATION = frozenset({",", ":", "``", "''", "."})
NOT_PHRASES = PUNCTUATION | {"TOP", "ROOT", ""}
SAME_LABEL = {"PRT": "ADVP"}

Brackets = Counter[tuple[str, int, int]]


@dataclass(frozen=True)
class BracketScore:
    """Counts over some sentences, and the scores that follow from them, in percent.

    >>> score = BracketScore(1, 0, gold_brackets=4, parsed_brackets=6, matched_brackets=3)
    >>> score.precision, score.recall, score.f1
    (50.0, 75.0, 60.0)

    Attributes:
        sentences: How many were scored.
        exact_sentences: How many of them have just the right brackets.
        gold_brackets: The number in the right trees.
        parsed_brackets: The number in the parses.
        matched_brackets: The number in both.
    """

    sentences: int
    exact_sentences: int
    gold_brackets: int
    parsed_brackets: int
    matched_brackets: int

    @property
    def precision(self) -> float:
        """The share of the parser's brackets that are right."""
        return _percent(self.matched_brackets, self.parsed_brackets)

    @property
    def recall(self) -> float:
        """The share of the right brackets that the parser found."""
        return _percent(self.matched_brackets, self.gold_brackets)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _percent(2 * self.matched_brackets, self.gold_brackets + self.parsed_brackets)

    @property
    def exact(self) -> float:
        """The share of sentences with just the right brackets: EVALB's complete match."""
        return _percent(self.exact_sentences, self.sentences)


def score_brackets(gold: Iterable[Tree], parsed: Iterable[Tree]) -> BracketScore:
    """The counts and scores of parses, against a treebank's trees over the same words.

    >>> gold = treevec.loads("(S (NP-SBJ (NNS dogs)) (VP (VBP bark)) (. .))")
    >>> score_brackets(gold, treevec.loads("(S (NNS dogs) (VP (VBP bark) (. .)))")).f1
    80.0

    Tags, function tags, empty elements and a TOP, ROOT or unlabelled bracket do not count, and PRT
    is ADVP. Punctuation is known by its tag and dropped before words are compared, so a parse may
    lack it or spell it otherwise. Where the trees disagree on which words are punctuation, the gold
    tags decide. A warning counts those sentences, since the evalb program would leave them out.

    Args:
        gold: The right trees.
        parsed: A parse for each.

    Raises:
        TreevecError: If the lists differ in length, or a parse has other words than its gold tree.
    """
    pairs, retagged = [], 0
    for index, trees in enumerate(zip_longest(each_tree(gold), each_tree(parsed))):
        if None in trees:
            raise ItemError("tree", index, "one list ends here: give one parse for each gold tree")
        right, found = map(_split, trees)
        right_counts, found_counts = _counts(right[0]), _counts(found[0])
        if [*compress(right[1], right_counts)] != [*compress(found[1], found_counts)]:
            if right[1] != found[1]:
                problem = "its parse has other words: keep both lists in order"
                raise ItemError("tree", index, problem)
            found_counts, retagged = right_counts, retagged + 1
        if any(right_counts):
            pairs.append((_brackets(right[0], right_counts), _brackets(found[0], found_counts)))
    if retagged:
        warnings.warn(
            f"{retagged} parses disagree with the gold trees on which words are punctuation: "
            "they are scored by the gold tags, where the evalb program would leave them out",
            stacklevel=2,
        )
    return _score(pairs)


def score_skeletons(pairs: Iterable[tuple[Tree, Tree]]) -> BracketScore:
    """Score (gold, parsed) trees that have tags as leaves, by the gold tags."""
    kept = ((gold, parsed, counts) for gold, parsed in pairs if any(counts := _counts(gold)))
    return _score((_brackets(gold, own), _brackets(parsed, own)) for gold, parsed, own in kept)


def _split(tree: Tree) -> tuple[Tree, list[str]]:
    skeleton, words = split_words(tree) or (Tree("."), [""])
    return skeleton, [word.translate(ESCAPES) for word in words]


def _counts(skeleton: Tree) -> list[bool]:
    """Whether each word counts. EVALB skips a sentence in which none does."""
    return [tag not in PUNCTUATION for tag in leaves(skeleton)]


def _score(pairs: Iterable[tuple[Brackets, Brackets]]) -> BracketScore:
    rows = [(1, a == b, a.total(), b.total(), (a & b).total()) for a, b in pairs]
    return BracketScore(*(sum(row[column] for row in rows) for column in range(5)))


def _brackets(tree: Tree, counts: list[bool]) -> Brackets:
    """Each phrase's label and span, over the words that count."""
    labels, arities = tree.preorder()
    offsets = list(accumulate(counts, initial=0))
    before = [offsets[leaf] for leaf in accumulate((not arity for arity in arities), initial=0)]
    return Counter(
        (SAME_LABEL.get(labels[node], labels[node]), before[node], before[end])
        for node, end in enumerate(extents(arities))
        if arities[node] and labels[node] not in NOT_PHRASES and before[node] < before[end]
    )


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
