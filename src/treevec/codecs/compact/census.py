"""What `fit` keeps of a corpus: counts, and a bounded sample. Censuses of parts merge."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from heapq import nlargest

from treevec.codecs.compact.slots import FAN
from treevec.hashing import utf8
from treevec.parallel import batches
from treevec.tree import Tree

Node = tuple[str, int]
"""A label and an arity."""

Edge = tuple[Node | None, int, Node]
"""A parent (none for the root), the child's index (32 for all later ones too), and the child."""

TYPICAL = 1500
EXTREME = 100


@dataclass(frozen=True)
class Sampled:
    """A tree, with what it is picked by. `lot` is a hash, so order does not affect the sample."""

    tree: Tree
    lot: bytes
    size: int
    reach: int  # the largest sum of (child index + 1) along a path: it marks the lightest node


@dataclass
class Census:
    """The same trees give the same census, in any order and however they are split."""

    edges: Counter[Edge] = field(default_factory=Counter)
    _sample: dict[bytes, Sampled] = field(default_factory=dict)

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Census":
        census = cls()
        for batch in batches(trees, TYPICAL):
            census._keep([census._count(tree) for tree in batch])
        return census

    @classmethod
    def merged(cls, parts: Iterable["Census"]) -> "Census":
        census = cls()
        for part in parts:
            census.edges.update(part.edges)
            census._keep(part._sample.values())
        return census

    def nodes(self) -> Counter[Node]:
        """How often each (label, arity) occurs."""
        counts: Counter[Node] = Counter()
        for (_, _, child), count in self.edges.items():
            counts[child] += count
        return counts

    def typical(self) -> list[Tree]:
        """A fair sample of the distinct trees."""
        return [self._sample[lot].tree for lot in nlargest(TYPICAL, self._sample)]

    def extreme(self) -> list[Tree]:
        """The trees most likely to fail: the largest, and those that reach furthest."""
        return [self._sample[lot].tree for lot in self._extreme_lots()]

    def _extreme_lots(self) -> list[bytes]:
        largest = nlargest(EXTREME, self._sample.values(), key=lambda s: (s.size, s.lot))
        furthest = nlargest(EXTREME, self._sample.values(), key=lambda s: (s.reach, s.lot))
        return list(dict.fromkeys(sampled.lot for sampled in largest + furthest))

    def _count(self, tree: Tree) -> Sampled:
        labels, arities = tree.preorder()
        edges: list[Edge] = []
        waiting: list[tuple[Node | None, int, int]] = [(None, 0, 0)]
        furthest = 0
        for node in zip(labels, arities, strict=True):
            parent, index, reach = waiting.pop()
            edges.append((parent, min(index, FAN), node))
            if node[1]:
                waiting += [(node, i, reach + i + 1) for i in range(node[1] - 1, -1, -1)]
            elif reach > furthest:
                furthest = reach
        self.edges.update(edges)
        lot = blake2b(utf8("\0".join([*labels, str(arities)])), digest_size=16).digest()
        return Sampled(tree, lot, len(labels), furthest)

    def _keep(self, more: Iterable[Sampled]) -> None:
        self._sample |= {sampled.lot: sampled for sampled in more}
        kept = nlargest(TYPICAL, self._sample) + self._extreme_lots()
        self._sample = {lot: self._sample[lot] for lot in kept}
