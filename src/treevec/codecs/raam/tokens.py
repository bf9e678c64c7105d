"""Vectors for single tokens, by subtracting a sentence without one from the sentence with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.nearest import unit_rows
from treevec.errors import TreevecError, whole_number
from treevec.tree import Tree, from_nodes, links


@dataclass(frozen=True, eq=False)
class TokenVectors:
    """Every leaf of some trees, in order, as `SimplifiedRAAM.token_vectors` gives them.

    >>> TokenVectors(["a", "b"], [0, 0], np.eye(2, dtype=np.float32)).tokens
    ['a', 'b']

    Attributes:
        tokens: Each leaf's label.
        tree_indices: The tree that each leaf is in.
        vectors: A row for each leaf.
    """

    tokens: list[str]
    tree_indices: list[int]
    vectors: NDArray[np.float32]

    def nearest(self, index: int, *, k: int = 5) -> list[tuple[int, float]]:
        """The indices and cosines of the `k` other tokens nearest to token `index`, best first.

        >>> vectors = np.array([[1, 0], [0, 1], [2, 0]], np.float32)
        >>> TokenVectors(["a", "b", "c"], [0, 0, 0], vectors).nearest(0, k=1)
        [(2, 1.0)]

        Args:
            index: A token, counted from 0.
            k: How many to give.
        """
        if whole_number("index", index, 0) >= len(self.tokens):
            raise TreevecError(f"there is no token {index}: count from 0 to {len(self.tokens) - 1}")
        units = unit_rows(self.vectors, float)
        cosines = units @ units[index]
        order, k = np.argsort(-cosines, kind="stable"), whole_number("k", k, 1)
        return [(int(i), float(cosines[i])) for i in order[order != index][:k]]


def prefixes(tree: Tree) -> Iterator[tuple[str, Tree]]:
    """Each leaf's label, and the tree cut off after that leaf.

    An unlabelled node that the cut leaves with one child gives way to it, so that the prefixes of
    a left-branching sentence are its sub-trees.

    >>> [prefix for _, prefix in prefixes(Tree("", [Tree("dogs"), Tree("bark")]))]
    [Tree('dogs'), Tree('', [Tree('dogs'), Tree('bark')])]
    """
    labels, arities = tree.preorder()
    seen = [0] * len(labels)
    for node, (parent, _) in enumerate(links(arities)):
        if parent >= 0:
            seen[parent] += 1
        if not arities[node]:
            kept = [i for i in range(node + 1) if labels[i] or not seen[i] == 1 < arities[i]]
            yield labels[node], from_nodes((labels[i], seen[i]) for i in kept)
