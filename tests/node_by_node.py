"""The paper's method node by node, in plain NumPy: what `TPRCodec` is tested against."""

from collections import deque
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.hashing import unit_vectors, utf8
from treevec.tree import Path, Tree

Filler = tuple[str, bool, bool]
"""A label, whether its node is a leaf, and whether it is a last child."""


class NodeByNode:
    """One outer product to bind a node, and one pass over the fillers to read it."""

    def __init__(
        self, trees: Iterable[Tree], role_dim: int, filler_dim: int, max_arity: int, seed: int
    ) -> None:
        self.role_dim, self.max_arity = role_dim, max_arity
        self.fillers = sorted({filler for tree in trees for _, filler in bindings(tree)})
        self.rows = {filler: row for row, filler in enumerate(self.fillers)}
        keys = [
            b"node %d %d %b" % (seed, leaf + 2 * last, utf8(label))
            for label, leaf, last in self.fillers
        ]
        self.vectors = unit_vectors(keys, filler_dim).astype(np.float32)

    def role(self, path: Path) -> NDArray[np.float32]:
        steps = [f"{index + 1:0{self.max_arity.bit_length()}b}" for index in reversed(path)]
        address = "".join(steps) + "0" if path else "1"
        return unit_vectors([address.encode()], self.role_dim).ravel().astype(np.float32)

    def encode(self, tree: Tree) -> NDArray[np.float32]:
        matrix = np.zeros((self.role_dim, self.vectors.shape[1]), np.float32)
        for path, filler in bindings(tree):
            matrix += np.outer(self.role(path), self.vectors[self.rows[filler]])
        return matrix.ravel()

    def decode(self, vector: NDArray[np.float32], max_nodes: int) -> Tree:
        matrix = vector.reshape(self.role_dim, -1)
        labels: dict[Path, str] = {}
        queue: deque[Path] = deque([()])
        while queue and len(labels) < max_nodes:
            path = queue.popleft()
            unbound = self.role(path) @ matrix
            labels[path], leaf, last = self.fillers[np.argmax(self.vectors @ unbound)]
            if path and not last and path[-1] + 1 < self.max_arity:
                queue.append((*path[:-1], path[-1] + 1))
            if not leaf:
                queue.append((*path, 0))
        return tree_of(labels)


def bindings(tree: Tree) -> list[tuple[Path, Filler]]:
    """Each position of a tree, with its filler."""
    nodes = dict(tree.walk())
    return [
        (path, (node.label, not node.children, not path or (*path[:-1], path[-1] + 1) not in nodes))
        for path, node in nodes.items()
    ]


def tree_of(labels: dict[Path, str]) -> Tree:
    """The tree that has these labels at these paths."""
    arities = dict.fromkeys(sorted(labels), 0)
    for path in filter(None, labels):
        arities[path[:-1]] += 1
    return Tree.from_preorder([labels[path] for path in arities], arities.values())
