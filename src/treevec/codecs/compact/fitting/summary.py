"""What `fit` keeps of a corpus: counts, and a bounded sample. Summaries of parts add up.

The gains are chosen from the sample, so vectors' bits depend on which trees are in it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from heapq import nlargest
from itertools import count
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from treevec._plumbing.forest import Forest, Integers, mapped_labels
from treevec._plumbing.hashing import utf8
from treevec._plumbing.parallel import batches, map_ahead
from treevec.codecs.compact.encoding.slots import FAN
from treevec.codecs.compact.priors.counts import NOBODY, Rows, tally
from treevec.tree import Tree

Node = tuple[str, int]  # a label and an arity
NODE_COLUMNS = [0, 2, 3, 4]  # the columns of `Summary.edges` that hold nodes' numbers
FEWEST_ROWS_MERGED = 2**18

TYPICAL = 1500
EXTREME = 100
"""The sample has so many trees drawn by lot, and so many of the largest and of the deepest."""


class Sampled(NamedTuple):
    tree: Tree
    row: int  # its number in the corpus
    lot: bytes  # its hash, which stands for a random draw that no order of trees can change
    size: int
    reach: int  # the largest sum of (child index + 1) along a path: it marks the lightest node


class Summary:
    """The same trees give the same codec, in any order and however they are split.

    Attributes:
        trees: How many were counted.
    """

    def __init__(self) -> None:
        self.trees = 0
        self._numbers: dict[Node, int] = {}
        self._tables = [np.zeros((0, 6), np.int64)]  # they add up to `edges`
        self._sample: dict[bytes, Sampled] = {}

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Self:
        summary = cls()
        for batch, nodes, edges, reaches in map_ahead(_counted, batches(trees, TYPICAL)):
            summary._add_edges(nodes, edges)
            summary._keep(
                Sampled(tree, summary.trees + row, _lot(tree), tree.size, reaches[row])
                for row, tree in enumerate(batch)
            )
            summary.trees += len(batch)
        return summary

    def __iadd__(self, other: Self) -> Self:
        self._add_edges(list(other._numbers), other.edges())
        self._keep([s._replace(row=self.trees + s.row) for s in other._sample.values()])
        self.trees += other.trees
        return self

    def edges(self) -> Rows:
        """Rows of a parent, a child's index, that child, its left sibling, its grandparent, and a
        count. A node is given as its place in `nodes()`, or as NOBODY. Children past the 32nd all
        have the index 32, and neither sibling nor grandparent."""
        if len(self._tables) > 1:
            self._tables = [tally(*self._tables)]
        return self._tables[0]

    def nodes(self) -> Counter[Node]:
        edges = self.edges()
        counts = np.bincount(edges[:, 2], edges[:, -1], len(self._numbers)).astype(np.int64)
        return Counter(dict(zip(self._numbers, counts.tolist(), strict=True)))

    def typical(self) -> list[Tree]:
        """A fair sample of the distinct trees."""
        return [self._sample[lot].tree for lot in sorted(self._sample, reverse=True)[:TYPICAL]]

    def extreme(self) -> list[Tree]:
        """The trees most likely to fail: the largest, and those that reach furthest."""
        return [self._sample[lot].tree for lot in self._extreme_lots()]

    def sampled(self) -> dict[int, Tree]:
        """All trees that were kept, by their numbers in the corpus."""
        return {s.row: s.tree for s in sorted(self._sample.values(), key=lambda s: s.row)}

    def _extreme_lots(self) -> list[bytes]:
        largest = nlargest(EXTREME, self._sample.values(), key=attrgetter("size", "lot"))
        furthest = nlargest(EXTREME, self._sample.values(), key=attrgetter("reach", "lot"))
        return list(dict.fromkeys(sampled.lot for sampled in largest + furthest))

    def _add_edges(self, nodes: list[Node], edges: Rows) -> None:
        own = [self._numbers.setdefault(node, len(self._numbers)) for node in nodes]
        edges = edges.copy()
        edges[:, NODE_COLUMNS] = np.array([*own, NOBODY])[edges[:, NODE_COLUMNS]]
        self._tables.append(edges)
        # Merging only once the rows have doubled keeps both time and memory linear.
        if sum(map(len, self._tables[1:])) > max(len(self._tables[0]), FEWEST_ROWS_MERGED):
            self._tables = [tally(*self._tables)]

    def _keep(self, more: Iterable[Sampled]) -> None:
        for sampled in more:
            self._sample.setdefault(sampled.lot, sampled)
        kept = sorted(self._sample, reverse=True)[:TYPICAL] + self._extreme_lots()
        self._sample = {lot: self._sample[lot] for lot in kept}


def _lot(tree: Tree) -> bytes:
    labels, arities = tree.preorder()
    return blake2b(utf8("\0".join([*labels, str(arities)])), digest_size=16).digest()


def _counted(trees: list[Tree]) -> tuple[list[Tree], list[Node], Rows, list[int]]:
    """The trees, their distinct nodes, their edges between those, and each tree's reach."""
    layouts = [tree.preorder() for tree in trees]
    forest = Forest.of([arities for _, arities in layouts])
    nodes, numbers = _numbered([labels for labels, _ in layouts], forest)
    steps = np.where(forest.parents < 0, 0, forest.child_indices + 1)
    reaches = np.maximum.reduceat(forest.path_sums(steps), forest.starts[:-1])
    return trees, nodes, _edges_of(forest, numbers), reaches.tolist()


def _numbered(labels: list[tuple[str, ...]], forest: Forest) -> tuple[list[Node], Integers]:
    """The distinct nodes of some trees, and each node's place among them."""
    label_numbers = defaultdict[str, int](count().__next__)
    keys = mapped_labels(label_numbers.__getitem__, labels, np.int64) << 32 | forest.arities
    distinct, numbers = np.unique(keys, return_inverse=True)
    names = list(label_numbers)
    return [(names[key >> 32], key & 0xFFFFFFFF) for key in distinct.tolist()], numbers


def _edges_of(forest: Forest, numbers: Integers) -> Rows:
    """As `Summary.edges`, for trees whose nodes have these numbers."""
    or_nobody = np.append(numbers, NOBODY)  # so that the node -1 gives NOBODY
    parent, is_bundled = or_nobody[forest.parents], forest.child_indices >= FAN
    left = np.where(is_bundled, NOBODY, or_nobody[forest.left_siblings])
    grandparent = np.where(is_bundled, NOBODY, np.append(parent, NOBODY)[forest.parents])
    index, ones = np.minimum(forest.child_indices, FAN), np.ones_like(numbers)
    return tally(np.array([parent, index, numbers, left, grandparent, ones]).T)
