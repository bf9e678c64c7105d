"""Tree edit distance, by Zhang and Shasha's dynamic programme."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.cores import native_module
from treevec.errors import TreevecError
from treevec.tree import Preorder, Tree, each_tree

MOST_STEPS = 2e9
MOST_PAIRS = 10**8  # a few seconds in the native core, and 800 MB

Numbers = NDArray[np.int32]


def edit_distance(first: Tree, second: Tree) -> int:
    """The fewest insertions, deletions and relabellings of single nodes between two trees.

    >>> edit_distance(*treevec.loads("(S (NP dogs) (VP bark)) (S dogs (VP growl))"))
    2

    Args:
        first: A tree.
        second: Another.

    Returns:
        The number of edits. A deleted node's children take its place.

    Raises:
        TreevecError: If the trees are too large to compare: both of some thousands of nodes.
    """
    one, other = each_tree([first, second])
    return _between(one.preorder(), other.preorder())


def nearest_by_edits(query: Preorder, others: Sequence[Preorder], k: int) -> list[tuple[int, int]]:
    """The distance and index of the `k` nearest of `others`; of equals, the earlier."""
    # No script leaves more nodes unchanged than the two trees have labels in common.
    labels = Counter(query[0])
    floors = [max(len(query[0]), len(own)) - (labels & Counter(own)).total() for own, _ in others]
    nearest: list[tuple[int, int]] = []
    for floor, index in sorted(zip(floors, range(len(others)), strict=True)):
        if len(nearest) == k and (floor, index) > nearest[-1]:
            break
        nearest = sorted([*nearest, (_between(query, others[index]), index)])[:k]
    return nearest


def _between(first: Preorder, second: Preorder) -> int:
    if first == second:
        return 0
    numbers = {label: number for number, label in enumerate(first[0])}
    arrays = [
        np.array(part, np.int32)
        for labels, arities in (first, second)
        for part in ([numbers.get(label, -1) for label in labels], arities)
    ]
    sizes = len(first[0]), len(second[0])
    kernel: Any = core.edit_distance if (core := native_module()) else plain_edit_distance
    distance: int = kernel(*arrays, MOST_STEPS) if sizes[0] * sizes[1] <= MOST_PAIRS else -1
    if distance < 0:
        problem = f"trees of {sizes[0]:,} and {sizes[1]:,} nodes are too large for an edit distance"
        raise TreevecError(f"{problem}: compare smaller parts, such as functions, or do not rerank")
    return distance


def plain_edit_distance(
    labels_a: Numbers, arities_a: Numbers, labels_b: Numbers, arities_b: Numbers, max_steps: float
) -> int:
    """The twin of native/edit_distance.h. Preorder backwards is the mirrored tree's postorder."""
    a, b = labels_a[::-1].tolist(), labels_b[::-1].tolist()
    (a_first, a_roots), (b_first, b_roots) = _mirrored(arities_a), _mirrored(arities_b)
    a_steps = sum(root + 1 - a_first[root] for root in a_roots)
    if a_steps * sum(root + 1 - b_first[root] for root in b_roots) > max_steps:
        return -1
    trees = [[0] * len(b) for _ in a]
    for a_root in a_roots:
        for b_root in b_roots:
            a_start, b_start = a_first[a_root], b_first[b_root]
            # Cell (i, j) compares the first i nodes of one sub-tree with the first j of the other.
            forests = [list(range(b_root - b_start + 2))]
            for i in range(a_start, a_root + 1):
                above, before, row = forests[-1], forests[a_first[i] - a_start], [len(forests)]
                for column, j in enumerate(range(b_start, b_root + 1)):
                    both_trees = a_first[i] == a_start and b_first[j] == b_start
                    if both_trees:
                        matched = above[column] + (a[i] != b[j])
                    else:
                        matched = before[b_first[j] - b_start] + trees[i][j]
                    row.append(min(matched, above[column + 1] + 1, row[-1] + 1))
                    if both_trees:
                        trees[i][j] = row[-1]
                forests.append(row)
    return trees[-1][-1]


def _mirrored(arities: Numbers) -> tuple[list[int], list[int]]:
    """The first node of each node's sub-tree, and the highest node over each such first node."""
    first: list[int] = []
    for node, arity in enumerate(arities[::-1].tolist()):
        start = node
        for _ in range(arity):
            start = first[start - 1]
        first.append(start)
    return first, sorted({start: node for node, start in enumerate(first)}.values())
