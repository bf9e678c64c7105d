"""Which pointer leads to each node of a tree, and which of its own must stop."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from treevec.tree import Tree, links

NEXT = 3
"""Pointers 0 to 2 choose a node's first children; this one chooses the sibling after a node."""

POINTERS = NO_POINTER = NEXT + 1

TINY = 1e-30  # added to a chance before its logarithm is taken

ROUTE = np.dtype(
    [
        ("level", np.int64),  # how many pointers lead from the root to the target
        ("origin", np.int64),  # the target that points to it: its parent, or its left sibling
        ("pointer", np.int64),  # which of the origin's pointers does
        ("child_stop", np.int64),  # its pointer to a child that must stop, or NO_POINTER
        ("sibling_stop", np.int64),  # NEXT if it ends a chain of siblings, or NO_POINTER
    ]
)


@lru_cache(maxsize=2**15)
def routes_of(arities: tuple[int, ...]) -> NDArray[np.void]:
    """A ROUTE for each node of a tree's shape."""
    rows: list[tuple[int, ...]] = []
    level_of: list[int] = []
    latest_child: dict[int, int] = {}
    for node, (parent, index) in enumerate(links(arities)):
        origin, pointer = (parent, index) if index < NEXT else (latest_child[parent], NEXT)
        level_of.append(level_of[origin] + 1 if node else 0)
        latest_child[parent] = node
        child_stop = arities[node] if arities[node] < NEXT else NO_POINTER
        ends_chain = node > 0 and NEXT <= index + 1 == arities[parent]
        sibling_stop = NEXT if ends_chain else NO_POINTER
        rows.append((level_of[node], max(origin, 0), pointer, child_stop, sibling_stop))
    return np.array(rows, ROUTE)


def levels(tree: Tree) -> int:
    """How many matrix products the tree's likelihood takes."""
    return int(routes_of(tree.preorder()[1])["level"].max())
