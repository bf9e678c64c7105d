"""New training pairs, made by exchanging parts between the given ones.

A *fragment* is a node's children together with the span of words that they stand for, where no
other node has a word in that span. One fragment replaces another in both the tree and the source,
as in Yang et al. (2022). So a network that saw `the cat on the mat` only as an object also sees it
as a subject.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, product
from random import Random
from typing import NamedTuple

from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.derivation import Derivation
from treevec.learning.sources import Pair, Utterance
from treevec.networks.words import Span
from treevec.tree import extents, from_layout

LEAST_ALIGNED = 0.5  # the share of a fragment's words that must belong to its nodes

LEAST_EXPECTED = 5
"""Two labels avoid each other if no tree has both, where chance would give this many."""

VALUE_SHARE = 0.3  # the share of the tries that exchange a single value
LEAST_ATTESTED = 10  # how many sentence frames must show a value both with and without its article
TRIES = 4  # how many exchanges are tried for each pair that is asked for


class Fragment(NamedTuple):
    pair: Derivation
    parent: int
    end: int  # its nodes are those after the parent in preorder, up to this one
    span: Span

    @property
    def parent_label(self) -> str:
        return self.pair.nodes[self.parent].label

    @property
    def head(self) -> str:
        return self.pair.nodes[self.parent + 1].label

    @property
    def children(self) -> int:
        return self.pair.tree.preorder()[1][self.parent]

    @property
    def word_before(self) -> str:
        return self.pair.source.words[self.span[0] - 1].lower() if self.span[0] else ""

    @property
    def shape(self) -> Hashable:
        """Its nodes, without the words that they copy."""
        arities = self.pair.tree.preorder()[1][self.parent : self.end]
        return arities, tuple(node.action for node in self.pair.nodes[self.parent + 1 : self.end])


def recombined(
    pairs: Sequence[Derivation], aligner: Aligner, count: int, chance: Random
) -> list[Pair]:
    """Up to `count` pairs that are not among the given ones, and no larger than the largest."""
    aligned = [(pair, aligner.places(pair)) for pair in pairs] if count else []
    function_words = _function_words(aligned)
    fragments = [each for pair, own in aligned for each in _fragments(pair, own, function_words)]
    donors, values, avoiding = _Donors(fragments), _Values(fragments), _avoiding(pairs)
    hosts = [each for each in fragments if each.parent > 0]
    most_words = max(len(pair.source) for pair in pairs)
    seen = {pair.source.words for pair in pairs}
    made: list[Pair] = []
    for host in chance.choices(hosts, k=TRIES * count) if hosts else []:
        if chance.random() < VALUE_SHARE:
            host, donor = values.exchange(host, chance)
        else:
            donor = donors.choice(host, chance)
        if donor is None or not avoiding.isdisjoint(_meeting_labels(host, donor)):
            continue
        source, tree = _exchanged(host, donor)
        if source.words not in seen and len(source) <= most_words:
            seen.add(source.words)
            made.append((source, tree))
        if len(made) == count:
            break
    return made


class _Donors:
    """The fragments that can replace another. Each brings structure, and not just a value.

    One child can go under any parent that has had such a head as its only child. So can a leaf
    with the modifiers after it. Other children stay under a parent like their own. Several children
    need the same word before them, since it may bear on any of them.
    """

    def __init__(self, fragments: Sequence[Fragment]) -> None:
        self._heads: defaultdict[str, set[str]] = defaultdict(set)
        for each in fragments:
            if each.children == 1:
                self._heads[each.parent_label].add(each.head)
        self._after: defaultdict[str | None, list[Fragment]] = defaultdict(list)
        for each in fragments:
            inner = sum(node.is_inner for node in each.pair.nodes[each.parent + 1 : each.end])
            if inner + each.children > 2 and inner:
                self._after[each.word_before if each.children > 1 else None].append(each)
        self._found: dict[Hashable, tuple[list[Fragment], list[float]]] = {}

    def choice(self, host: Fragment, chance: Random) -> Fragment | None:
        """A random donor. Rare shapes come more often than their share."""
        before = host.word_before if host.word_before in self._after else None
        key = host.parent_label, before, host.children == 1
        if key not in self._found:
            heads = self._heads[host.parent_label]
            single = self._after[None] if host.children == 1 else []
            several = [] if before is None else self._after[before]
            fitting = [each for each in single if each.head in heads]
            for each in several:
                starts_with_a_value = not each.pair.nodes[each.parent + 1].is_inner
                is_at_home = each.parent_label == host.parent_label
                if is_at_home or (starts_with_a_value and each.head in heads):
                    fitting.append(each)
            shapes = [each.shape for each in fitting]
            counts = Counter(shapes)
            self._found[key] = fitting, list(accumulate(counts[shape] ** -0.5 for shape in shapes))
        fitting, weights = self._found[key]
        return chance.choices(fitting, cum_weights=weights)[0] if fitting else None


class _Values:
    """Exchanges of a value that has an article, such as `a dog`, for one with none, such as `Emma`.

    An article is a word before a value that the pairs show to come and go with it: sentences with
    and without it are otherwise alike, and have trees of the same shape.
    """

    def __init__(self, fragments: Sequence[Fragment]) -> None:
        values = [each for each in fragments if each.parent > 0 and each.end == each.parent + 2]
        self._bare: defaultdict[Hashable, list[Fragment]] = defaultdict(list)
        frames = {(each.parent_label, *_frame(each)) for each in values}
        attested = Counter(
            (label, before[-1])
            for label, before, after, shape in frames
            if before and before[-1] and (label, before[:-1], after, shape) in frames
        )
        self._articles = {key for key, count in attested.items() if count >= LEAST_ATTESTED}
        for each in values:
            if (each.parent_label, each.word_before) not in self._articles:
                self._bare[_setting(each)].append(each)

    def exchange(self, host: Fragment, chance: Random) -> tuple[Fragment, Fragment | None]:
        """The host with its article, and a random value to replace both."""
        if (host.parent_label, host.word_before) not in self._articles:
            return host, None
        bare = self._bare[_setting(host)]
        with_article = host._replace(span=(host.span[0] - 1, host.span[1]))
        return with_article, chance.choice(bare) if bare else None


def _frame(value: Fragment) -> tuple[tuple[str, ...], tuple[str, ...], Hashable]:
    """The words before and after a value, with "" for each that is copied, and its tree's shape."""
    copied, (first, last) = value.pair.copied_places(), value.span
    words = ["" if at in copied else w.lower() for at, w in enumerate(value.pair.source.words)]
    return tuple(words[:first]), tuple(words[last + 1 :]), value.pair.steps[:, -1].tobytes()


def _setting(value: Fragment) -> tuple[str, str]:
    """The labels of its grandparent and its parent."""
    return value.pair.nodes[value.pair.parents()[value.parent]].label, value.parent_label


def _function_words(aligned: Sequence[tuple[Derivation, list[set[int]]]]) -> set[str]:
    """The common words that mostly belong to no node."""
    uses, spare = Counter[str](), Counter[str]()
    for pair, own in aligned:
        words, taken = [word.lower() for word in pair.source.words], set[int]().union(*own)
        uses.update(words)
        spare.update(word for place, word in enumerate(words) if place not in taken)
    return {word for word, count in spare.items() if count >= max(LEAST_EXPECTED, uses[word] / 2)}


def _fragments(
    pair: Derivation, own: list[set[int]], function_words: set[str]
) -> Iterator[Fragment]:
    uses = Counter(place for places in own for place in places)
    # A content word that no node owns may really be part of the fragment beside it.
    words = enumerate(map(str.lower, pair.source.words))
    unexplained = {place for place, word in words if not uses[place] and word not in function_words}
    for parent, end in enumerate(extents(pair.tree.preorder()[1])):
        if inside := Counter(place for places in own[parent + 1 : end] for place in places):
            span = range(min(inside), max(inside) + 1)
            is_alone = all(inside[place] == uses[place] for place in span)
            is_whole = unexplained.isdisjoint({span.start - 1, span.stop})
            is_certain = all(len(node.spans) < 2 for node in pair.nodes[parent + 1 : end])
            if is_alone and is_whole and is_certain and len(inside) >= LEAST_ALIGNED * len(span):
                yield Fragment(pair, parent, end, (span[0], span[-1]))


def _avoiding(pairs: Sequence[Derivation]) -> set[tuple[str, str]]:
    """The pairs of labels that avoid each other, such as a slot and an intent that lacks it."""
    bags = Counter(frozenset(node.label for node in pair.nodes if not node.span) for pair in pairs)
    counts, together = Counter[str](), set[tuple[str, str]]()
    for labels, count in bags.items():
        counts.update(dict.fromkeys(labels, count))
        together.update(product(labels, labels))
    common = [label for label, count in counts.items() if count >= LEAST_EXPECTED]
    least = LEAST_EXPECTED * len(pairs)
    return {(a, b) for a, b in product(common, common) if counts[a] * counts[b] >= least} - together


def _meeting_labels(host: Fragment, donor: Fragment) -> Iterator[tuple[str, str]]:
    kept = host.pair.nodes[: host.parent + 1] + host.pair.nodes[host.end :]
    added = donor.pair.nodes[donor.parent + 1 : donor.end]
    return ((one.label, other.label) for one, other in product(kept, added))


def _exchanged(host: Fragment, donor: Fragment) -> Pair:
    labels, arities = host.pair.tree.preorder()
    new_labels, new_arities = donor.pair.tree.preorder()
    tree = from_layout(
        labels[: host.parent + 1] + new_labels[donor.parent + 1 : donor.end] + labels[host.end :],
        arities[: host.parent] + new_arities[donor.parent : donor.end] + arities[host.end :],
    )
    words = host.pair.source.replaced(host.span, donor.pair.source, donor.span)
    return Utterance.at(words, host.pair.source.now), tree
