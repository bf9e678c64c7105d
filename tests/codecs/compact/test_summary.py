"""The summary's arrays, against counting one node at a time."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from strategies import fan, trees

from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.priors.counts import tally


def edges_of(tree):
    nodes = {path: (node.label, len(node.children)) for path, node in tree.walk()}
    for path, node in nodes.items():
        parent, index = (nodes[path[:-1]], path[-1]) if path else (None, 0)
        left = nodes[(*path[:-1], index - 1)] if index else None
        grandparent = nodes[path[:-2]] if len(path) > 1 else None
        yield (
            (parent, index, node, left, grandparent)
            if index < 32
            else (parent, 32, node, None, None)
        )


@given(st.lists(trees(st.sampled_from("abc")) | st.just(fan(40)), min_size=2, max_size=6))
def test_edges_are_counted_however_the_trees_are_split(batch):
    summary = Summary.of(batch[:1])
    summary += Summary.of(batch[1:])
    nodes = [*summary.nodes(), None]
    found = {
        (nodes[parent], index, nodes[child], nodes[left], nodes[above]): times
        for parent, index, child, left, above, times in summary.edges().tolist()
    }
    assert found == Counter(edge for tree in batch for edge in edges_of(tree))


def test_rows_too_wide_for_one_key_are_still_tallied_in_order():
    rows = np.random.default_rng(0).choice([-1, 5, 2**30], (500, 5))
    expected = sorted([*row, times] for row, times in Counter(map(tuple, rows.tolist())).items())
    assert tally(np.column_stack([rows, np.ones(500, int)])).tolist() == expected
