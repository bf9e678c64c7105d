"""What `fit` keeps of a corpus: counts, and a bounded sample. Summaries of parts add up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from heapq import nlargest
from typing import Self

from treevec._plumbing.hashing import utf8
from treevec._plumbing.parallel import batches
from treevec.codecs.compact.encoding.slots import FAN
from treevec.tree import Tree

Node = tuple[str, int]
"""A label and an arity."""

Edge = tuple[Node, int, Node | None, Node | None, Node | None]
"""A node, its index (32 for all later ones too), its parent, left sibling and grandparent."""

TYPICAL = 1500
EXTREME = 100


@dataclass(frozen=True)
class Sampled:
    """A tree, with what it is picked by. `lot` is a hash, so order does not affect the sample."""

    tree: Tree
    row: int  # its number in the corpus
    lot: bytes
    size: int
    reach: int  # the largest sum of (child index + 1) along a path: it marks the lightest node


@dataclass
class Summary:
    """The same trees give the same summary, in any order and however they are split."""

    edges: Counter[Edge] = field(default_factory=Counter)
    trees: int = 0
    _sample: dict[bytes, Sampled] = field(default_factory=dict)

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Self:
        summary = cls()
        for batch in batches(trees, TYPICAL):
            summary._keep([summary._count(tree) for tree in batch])
        return summary

    def __iadd__(self, other: Self) -> Self:
        self.edges.update(other.edges)
        self._keep(replace(s, row=self.trees + s.row) for s in other._sample.values())
        self.trees += other.trees
        return self

    def nodes(self) -> Counter[Node]:
        """How often each (label, arity) occurs."""
        counts: Counter[Node] = Counter()
        for edge, count in self.edges.items():
            counts[edge[0]] += count
        return counts

    def typical(self) -> list[Tree]:
        """A fair sample of the distinct trees."""
        return [self._sample[lot].tree for lot in nlargest(TYPICAL, self._sample)]

    def extreme(self) -> list[Tree]:
        """The trees most likely to fail: the largest, and those that reach furthest."""
        return [self._sample[lot].tree for lot in self._extreme_lots()]

    def sampled(self) -> dict[int, Tree]:
        """All trees that were kept, by their numbers in the corpus."""
        return {s.row: s.tree for s in sorted(self._sample.values(), key=lambda s: s.row)}

    def _extreme_lots(self) -> list[bytes]:
        largest = nlargest(EXTREME, self._sample.values(), key=lambda s: (s.size, s.lot))
        furthest = nlargest(EXTREME, self._sample.values(), key=lambda s: (s.reach, s.lot))
        return list(dict.fromkeys(sampled.lot for sampled in largest + furthest))

    def _count(self, tree: Tree) -> Sampled:
        labels, arities = tree.preorder()
        edges: list[Edge] = []
        waiting: list[tuple[int, Node | None, Node | None, int]] = [(0, None, None, 0)]
        latest: list[Node] = []  # for each inner node that is not finished, its latest child
        furthest = 0
        for node in zip(labels, arities, strict=True):
            index, parent, grandparent, reach = waiting.pop()
            left = latest.pop() if index else None
            if parent and index + 1 < parent[1]:
                latest.append(node)
            if index < FAN:
                edges.append((node, index, parent, left, grandparent))
            else:
                edges.append((node, FAN, parent, None, None))
            if node[1]:
                waiting += [(i, node, parent, reach + i + 1) for i in range(node[1] - 1, -1, -1)]
            elif reach > furthest:
                furthest = reach
        self.edges.update(edges)
        lot = blake2b(utf8("\0".join([*labels, str(arities)])), digest_size=16).digest()
        self.trees += 1
        return Sampled(tree, self.trees - 1, lot, len(labels), furthest)

    def _keep(self, more: Iterable[Sampled]) -> None:
        for sampled in more:
            self._sample.setdefault(sampled.lot, sampled)
        kept = nlargest(TYPICAL, self._sample) + self._extreme_lots()
        self._sample = {lot: self._sample[lot] for lot in kept}
