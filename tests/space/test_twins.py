"""The native layout and search, held to their NumPy twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from strategies import chain, fan, noisy, trees
from synthetic import treebank

from treevec import TreeSpace

pytest.importorskip("treevec._core")

CORPUS = [tree for tree in treebank(400) if tree.size <= 14][:30]


def spaces(monkeypatch, dim):
    """One for each core. A space keeps the core that it first used."""
    native = TreeSpace(dim).fit(CORPUS)
    native.decode(native.encode(CORPUS[:1]) / 2)
    with monkeypatch.context() as patch:
        patch.setenv("TREEVEC_CORE", "numpy")
        twin = TreeSpace(dim).fit(CORPUS)
        assert twin._layout.native is None and native._layout.native is not None
        twin.encode(CORPUS[:1], lossy=True)
    return native, twin


@pytest.mark.parametrize("dim", [128, 1001])
def test_both_give_the_same_bits(monkeypatch, dim):
    native, twin = spaces(monkeypatch, dim)

    @settings(max_examples=30)
    @given(trees())
    def check(tree):
        batch = [tree, CORPUS[0], chain(200), fan(100)]
        assert (
            native.encode(batch, lossy=True).tobytes() == twin.encode(batch, lossy=True).tobytes()
        )

    check()


def test_both_find_the_same_trees(monkeypatch):
    native, twin = spaces(monkeypatch, 512)
    vectors = native.encode(CORPUS[:4])
    rows = [*noisy(vectors[:2], 15), 0.6 * vectors[2] + 0.4 * vectors[3]]
    for ours, theirs in zip(native.decode(rows), twin.decode(rows), strict=True):
        assert ours.tree == theirs.tree
        np.testing.assert_allclose(ours.confidence, theirs.confidence, atol=0.01)
