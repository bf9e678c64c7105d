"""The native decoder against the NumPy one, on generated trees.

They search differently (see cores/reference/__init__.py), so either may find a tree that the other
misses. But they must judge alike any tree that both find, and neither may be sure of a wrong one.
"""

from copy import deepcopy
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from strategies import noisy
from synthetic import treebank

from treevec import CompactCodec
from treevec.codecs.compact.cores.interface import AS_ENCODED
from treevec.codecs.compact.cores.reference.core import ReferenceCore

TREES = 10


class Case(NamedTuple):
    dim: int
    most_nodes: int
    decibels: float = np.inf
    scale: float = 1.0
    fewest_right: int = TREES  # for the NumPy decoder, a little under what it reaches


CASES = {
    "clean": Case(1024, 36),
    "rescaled": Case(512, 25, scale=0.37),
    "narrow": Case(128, 35),
    "narrowest": Case(64, 30, fewest_right=9),
    "noisy": Case(1024, 30, decibels=10, fewest_right=9),
    "narrow and noisy": Case(256, 15, decibels=20, scale=5.0, fewest_right=7),
}


@cache
def corpus():
    trees = treebank(700, seed=5)
    return CompactCodec.summarise(trees[:150]), trees[150:]


@cache
def decoded_by_numpy(name):
    """Worked out once, for all instruction sets. Most of the trees have unseen words."""
    case, (summary, unseen) = CASES[name], corpus()
    codec = CompactCodec(case.dim).fit_summary(summary)
    trees = [tree for tree in unseen if case.most_nodes / 3 < tree.size <= case.most_nodes][:TREES]
    vectors = noisy(codec.encode(trees), case.decibels) * np.float32(case.scale)
    model = codec._model
    core = ReferenceCore(model.dim, model.geometry, model.decoder_priors, model.separation)
    return codec, trees, vectors, core.decode(vectors, AS_ENCODED)


@pytest.mark.parametrize("name", CASES)
def test_the_decoders_agree(native_core, name):
    codec, trees, vectors, answers = decoded_by_numpy(name)
    theirs, ours = answers.figures, deepcopy(codec).decode_arrays(vectors)
    their_trees = [codec.alphabet.tree(answers.of(row)) for row in range(TREES)]
    they_are_right = np.array([a == b for a, b in zip(their_trees, trees, strict=True)])
    we_are_right = np.array([a.tree == b for a, b in zip(ours, trees, strict=True)])

    assert they_are_right.sum() >= CASES[name].fewest_right
    assert we_are_right.sum() >= they_are_right.sum() - 1
    assert we_are_right[ours.confidence > 0.9].all()
    assert they_are_right[theirs["confidence"] > 0.9].all()

    both = they_are_right & we_are_right
    assert ours.exact[both].tolist() == (theirs["exact"][both] == 1).tolist()
    np.testing.assert_allclose(ours.residual[both], theirs["residual"][both], atol=1e-5)
    assert np.median(np.abs(ours.confidence - theirs["confidence"])[both]) < 0.02
