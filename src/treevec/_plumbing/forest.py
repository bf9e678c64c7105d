"""Many trees as flat arrays: their nodes in preorder, one tree after another."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Integers = NDArray[np.int64]


class Forest:
    """The shapes of some trees. Every array but `starts` has an element for each node.

    >>> forest = Forest.of([(2, 1, 0, 0), (1, 0)])
    >>> forest.parents.tolist(), forest.child_indices.tolist(), forest.owners.tolist()
    ([-1, 0, 1, 0, -1, 4], [0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 1])

    Attributes:
        arities: The node's number of children.
        starts: Tree k's nodes are those from `starts[k]` up to `starts[k + 1]`.
    """

    def __init__(self, arities: Integers, starts: Integers) -> None:
        self.arities, self.starts = arities, starts

    @classmethod
    def of(cls, trees: list[tuple[int, ...]]) -> Self:
        starts = np.cumsum([0, *map(len, trees)], dtype=np.int64)
        return cls(np.fromiter(chain.from_iterable(trees), np.int64, starts[-1]), starts)

    @cached_property
    def owners(self) -> Integers:
        """The number of the node's tree."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    @cached_property
    def children(self) -> Integers:
        """All nodes but the roots: node 0's children in order, then node 1's, and so on."""
        # Picture a stack of unfilled places. Each node takes the top one, and pushes one for each
        # of its children. At any one height, pushes and pops alternate, so sorting both by height
        # pairs every place with the node that fills it.
        heights = np.cumsum(self.arities - 1) - (self.arities - 1) + self.owners
        pushed_at = (heights + self.arities - 1)[self._place_owners] - self._place_indices
        takers = np.delete(np.arange(len(heights)), self.starts[:-1])
        children = np.empty(len(takers), np.int64)
        children[stable_order(pushed_at)] = takers[stable_order(heights[takers])]
        return children

    @cached_property
    def parents(self) -> Integers:
        return self._by_node(self._place_owners, -1)

    @cached_property
    def child_indices(self) -> Integers:
        """The node's place among its parent's children, from 0; 0 for a root."""
        return self._by_node(self._place_indices, 0)

    @cached_property
    def left_siblings(self) -> Integers:
        return self._by_node(np.where(self._place_indices, np.roll(self.children, 1), -1), -1)

    def path_sums(self, values: Integers) -> Integers:
        """The sum of `values` over the node and its ancestors, by pointer jumping."""
        # An extra last element, which -1 names, stands above the roots.
        sums, above = np.append(values, 0), np.append(self.parents, -1)
        while above.max() >= 0:
            sums, above = sums + sums[above], above[above]
        return sums[:-1]

    @cached_property
    def _place_owners(self) -> Integers:
        return np.arange(len(self.arities)).repeat(self.arities)

    @cached_property
    def _place_indices(self) -> Integers:
        firsts = np.cumsum(self.arities) - self.arities
        return np.arange(len(self._place_owners)) - firsts[self._place_owners]

    def _by_node(self, by_place: Integers, for_roots: int) -> Integers:
        values = np.full(len(self.arities), for_roots)
        values[self.children] = by_place
        return values


def mapped_labels(
    function: Callable[[str], int], trees: Iterable[tuple[str, ...]], dtype: DTypeLike
) -> NDArray[Any]:
    """A number for every node, from each tree's labels. Pass a dict's `__getitem__`, for speed."""
    return np.fromiter(map(function, chain.from_iterable(trees)), dtype)


def stable_order(counts: Integers) -> Integers:
    """A stable argsort. NumPy sorts 16-bit numbers by radix, which is many times faster."""
    small = counts.astype(np.uint16) if counts.max(initial=0) < 2**16 else counts
    return small.argsort(kind="stable")
