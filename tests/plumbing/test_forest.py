import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from strategies import chain, fan, trees

from treevec import Tree
from treevec._plumbing.forest import Forest
from treevec.tree import depths, links


@given(st.lists(trees(st.just("a")), min_size=1, max_size=4))
@example([Tree("a"), fan(70_000), chain(3000)])
def test_the_arrays_agree_with_a_walk_of_each_tree(batch):
    shapes = [tree.preorder()[1] for tree in batch]
    forest = Forest.of(shapes)
    expected, child_at = [], {}
    for number, arities in enumerate(shapes):
        start = len(expected)
        for (parent, index), depth in zip(links(arities), depths(arities), strict=True):
            parent = parent + start if depth else -1
            child_at[parent, index] = len(expected)
            expected.append([number, parent, index, child_at.get((parent, index - 1), -1), depth])
    found = [forest.owners, forest.parents, forest.child_indices, forest.left_siblings]
    found.append(forest.path_sums(np.ones_like(forest.arities)) - 1)
    assert np.column_stack(found).tolist() == expected
