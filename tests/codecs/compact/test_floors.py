"""Floors on a synthetic treebank, a little under what the decoder reaches."""

import numpy as np
import pytest
from strategies import noisy
from synthetic import treebank as synthetic_treebank

import treevec
from treevec import CompactCodec


@pytest.fixture(scope="module")
def corpus():
    trees = synthetic_treebank(4400)
    return CompactCodec.summarise(trees[:4000]), trees[4000:]


def test_the_treebank_is_like_a_real_one(corpus):
    summary, trees = corpus
    known, sizes = (
        set(CompactCodec(64).fit_summary(summary).alphabet.labels),
        [tree.size for tree in trees],
    )
    assert 35 < np.mean(sizes) < 60
    assert max(sizes) > 120
    assert len(known) > 5000
    assert 0.3 < np.mean([not known.issuperset(tree.preorder()[0]) for tree in trees]) < 0.7


@pytest.mark.parametrize(
    ("dim", "snr", "decibels", "effort", "floor"),
    [
        (1024, None, np.inf, 0, 0.99),
        (1024, None, np.inf, 1, 1),
        (128, None, np.inf, 1, 0.995),
        (64, None, np.inf, 0, 0.83),
        (64, None, np.inf, 1, 0.945),
        (1024, None, 10, 1, 0.945),
        (1024, 10, 10, 1, 0.99),
        (1024, 7, 7, 1, 0.97),
    ],
)
def test_floors(corpus, dim, snr, decibels, effort, floor):
    summary, trees = corpus
    codec = CompactCodec(dim, snr=snr).fit_summary(summary)
    results = codec.decode(
        noisy(codec.encode(trees, lossy=True), decibels), effort=effort, threads=1
    )
    assert treevec.score(trees, [result.tree for result in results]).whole >= floor * len(trees)
    assert (
        sum(r.confidence > 0.9 and r.tree != tree for r, tree in zip(results, trees, strict=True))
        <= 3
    )


def test_auto_finds_a_width_for_the_stated_noise(treebank):
    clean, told = (CompactCodec("auto", snr=snr).fit(treebank) for snr in (None, 6))
    assert told.dim > clean.dim
    results = told.decode(noisy(told.encode(treebank, lossy=True), 6, seed=9))
    assert treevec.score(treebank, [result.tree for result in results]).whole >= 58


def test_a_rare_symbol_is_found_behind_its_own_subtree(shared):
    masc = treevec.read(shared / "data" / "masc")
    codec = CompactCodec().fit(tree for tree in masc if tree.size < 183)
    assert codec.will_return([masc[23462], masc[21468]]).all()
