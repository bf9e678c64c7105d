"""Labelled bracket scores, by the conventions of EVALB with its COLLINS.prm."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from treevec.errors import ItemError
from treevec.parsing.treebank import extents, leaves, split_words
from treevec.tree import Tree, each_tree

PUNCTUATION = frozenset({",", ":", "``", "''", "."})
WRAPPERS = frozenset({"TOP", "ROOT", ""})
SAME_LABEL = {"PRT": "ADVP"}


@dataclass(frozen=True)
class BracketScore:
    """Counts over some sentences, and the scores that follow from them, in percent."""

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
    """Score parses against a treebank's trees over the same words.

    >>> import treevec
    >>> gold = treevec.loads("(S (NP-SBJ (NNS dogs)) (VP (VBP bark)) (. .))")
    >>> score_brackets(gold, treevec.loads("(S (NNS dogs) (VP (VBP bark) (. .)))")).f1
    80.0

    Tags, function tags, empty elements, punctuation and a TOP, ROOT or unlabelled bracket do not
    count. PRT is ADVP.
    """
    pairs = []
    for index, trees in enumerate(zip_longest(each_tree(gold), each_tree(parsed))):
        if None in trees:
            raise ItemError("tree", index, "one list ends here: give one parse for each gold tree")
        right, found = map(split_words, trees)
        if (right and right[1]) != (found and found[1]):
            raise ItemError("tree", index, "its parse has other words: keep both lists in order")
        if right and found:
            pairs.append((right[0], found[0]))
    return score_skeletons(pairs)


def score_skeletons(pairs: Iterable[tuple[Tree, Tree]]) -> BracketScore:
    """Score (gold, parsed) trees that have tags as leaves."""
    sentences = exact = gold_count = parsed_count = matched = 0
    for gold, parsed in pairs:
        offsets = [0, *accumulate(tag not in PUNCTUATION for tag in leaves(gold))]
        right, found = _brackets(gold, offsets), _brackets(parsed, offsets)
        sentences += 1
        exact += right == found
        gold_count += right.total()
        parsed_count += found.total()
        matched += (right & found).total()
    return BracketScore(sentences, exact, gold_count, parsed_count, matched)


def _brackets(tree: Tree, offsets: list[int]) -> Counter[tuple[str, int, int]]:
    """Each phrase's label and span. `offsets` counts the words that count, before each leaf."""
    labels, arities = tree.preorder()
    before = [offsets[leaf] for leaf in accumulate((not arity for arity in arities), initial=0)]
    return Counter(
        (SAME_LABEL.get(labels[node], labels[node]), before[node], before[end])
        for node, end in enumerate(extents(arities))
        if arities[node] and labels[node] not in WRAPPERS and before[node] < before[end]
    )


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
