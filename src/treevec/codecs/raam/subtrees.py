"""The distinct sub-trees of a corpus: the rows that every RAAM learns and encodes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from treevec.tree import Tree, folded, from_children

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Node = tuple[str, tuple[int, ...]]


@dataclass(frozen=True)
class Subtrees:
    """Each distinct sub-tree once, lowest first, in an order that the corpus's does not affect.

    >>> table = Subtrees.of([Tree("S", [Tree("b"), Tree("a"), Tree("b")])])
    >>> table.labels, table.children, table.roots.tolist()
    (['a', 'b', 'S'], [(), (), (1, 0, 1)], [2])
    """

    labels: list[str]
    children: list[tuple[int, ...]]
    level_ends: list[int]  # where the leaves end, then the sub-trees of height 1, and so on
    counts: Indices
    sizes: Indices
    roots: Indices  # the sub-tree that each whole tree is

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Subtrees":
        found, uses, roots = _intern(trees)
        heights: list[int] = []
        for _, children in found:
            heights.append(1 + max([heights[child] for child in children], default=-1))
        rank = [0] * len(found)
        nodes: list[Node] = []
        level_ends = []
        by_height = sorted(range(len(found)), key=heights.__getitem__)
        for _, level in groupby(by_height, heights.__getitem__):
            keys = {(found[i][0], tuple([rank[c] for c in found[i][1]])): i for i in level}
            for node in sorted(keys):
                rank[keys[node]] = len(nodes)
                nodes.append(node)
            level_ends.append(len(nodes))
        sizes: list[int] = []
        for _, children in nodes:
            sizes.append(1 + sum([sizes[child] for child in children]))
        return cls(
            [label for label, _ in nodes],
            [children for _, children in nodes],
            level_ends,
            np.array([uses[i] for i in np.argsort(rank).tolist()], np.intp),
            np.array(sizes, np.intp),
            np.array([rank[root] for root in roots], np.intp),
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def leaves(self) -> int:
        """The number of distinct leaves, which come first."""
        return self.level_ends[0]

    def levels(self) -> Iterator[Indices]:
        """The inner sub-trees, one height at a time, so that children precede their parents."""
        return (np.arange(start, end) for start, end in pairwise(self.level_ends))

    def slots(self, parents: Indices) -> list[tuple[Indices, Indices]]:
        """For each child index: the places in `parents` that have such a child, and the child."""
        pairs: list[list[tuple[int, int]]] = []
        for place, parent in enumerate(parents.tolist()):
            for slot, child in enumerate(self.children[parent]):
                if slot == len(pairs):
                    pairs.append([])
                pairs[slot].append((place, child))
        return [(both[:, 0], both[:, 1]) for both in map(np.array, pairs)]


def _intern(trees: Iterable[Tree]) -> tuple[list[Node], Counter[int], list[int]]:
    numbers: dict[Node, int] = {}
    uses: Counter[int] = Counter()

    def number(label: str, children: list[int]) -> int:
        uses[found := numbers.setdefault((label, tuple(children)), len(numbers))] += 1
        return found

    roots = [folded(tree, number) for tree in trees]
    return list(numbers), uses, roots


class Forest:
    """Trees that a decoder grows from the root down. Nodes 0 to `count` - 1 are the roots."""

    def __init__(self, count: int, max_nodes: int) -> None:
        self.labels = [""] * count
        self._children: dict[int, list[int]] = {}
        self._owners = list(range(count))
        self._room = [max_nodes - 1] * count

    def add(self, parent: int, label: str = "") -> int:
        """Give `parent` one more child, and return its number."""
        owner = self._owners[parent]
        self._room[owner] -= 1
        self._children.setdefault(parent, []).append(len(self.labels))
        self._owners.append(owner)
        self.labels.append(label)
        return len(self.labels) - 1

    def has_room(self, parent: int, children: int) -> bool:
        """Whether `parent`'s tree may grow so much. The limit makes any vector halt."""
        return self._room[self._owners[parent]] >= children

    def trees(self) -> list[Tree]:
        roots = range(len(self._room))
        return [from_children(root, self.labels.__getitem__, self._children) for root in roots]
