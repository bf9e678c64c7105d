import random
from itertools import pairwise

import numpy as np
import pytest
from apted import APTED, Config

from treevec import Tree, TreevecError
from treevec.search import edit_distance, edits


def random_tree(rng, size):
    cuts = sorted(rng.sample(range(1, size), rng.randint(1, min(size - 1, 4)))) if size > 1 else []
    bounds = [1, *cuts[1:], size] if cuts else []
    parts = [end - start for start, end in pairwise(bounds)]
    return Tree(rng.choice("abc"), [random_tree(rng, part) for part in parts])


RNG = random.Random(0)
TREES = [random_tree(RNG, RNG.randint(1, 16)) for _ in range(60)]


class Node:
    """apted tells nodes apart by identity."""

    def __init__(self, tree):
        self.name, self.children = tree.label, [Node(child) for child in tree.children]


@pytest.mark.parametrize("plain", [False, True], ids=["native", "plain"])
def test_distances_are_those_of_apted(plain, monkeypatch):
    if plain:
        monkeypatch.setattr(edits, "native_module", lambda: None)
    for one, other in pairwise(TREES):
        wanted = APTED(Node(one), Node(other), Config()).compute_edit_distance()
        assert edit_distance(one, other) == edit_distance(other, one) == wanted


def test_pruning_changes_neither_the_nearest_nor_their_order():
    for query in TREES[:8]:
        wanted = sorted((edit_distance(query, tree), row) for row, tree in enumerate(TREES))
        found = edits.nearest_by_edits(query.preorder(), [t.preorder() for t in TREES], 5)
        assert found == wanted[:5]


def test_depth_has_no_limit_but_work_has():
    long, longer = (Tree.from_preorder(["a"] * n, [1] * (n - 1) + [0]) for n in (20_000, 20_001))
    assert edit_distance(long, Tree("a", [Tree("b")])) == 19_999
    with pytest.raises(TreevecError, match="20,000 and 20,001 nodes are too large"):
        edit_distance(long, longer)
    arrays = [np.array(part, np.int32) for part in ([0, 1, 2], [2, 0, 0])] * 2
    native = edits.native_module()
    for kernel in filter(None, [native and native.edit_distance, edits.plain_edit_distance]):
        assert (kernel(*arrays, 16), kernel(*arrays, 15)) == (0, -1)
