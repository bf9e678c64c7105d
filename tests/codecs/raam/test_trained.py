import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from strategies import trees as any_trees

import treevec
from treevec import RAAM, SequentialRAAM, Tree, TreevecError, loads
from treevec.codecs.raam import valence
from treevec.experiments.flackett.common import left_branching

TREES = loads("(S (NP the dog) (VP barks)) (S (NP cats) (VP chase the dog) now) (NP a cat)")
TREES.append(Tree("dog"))


def back(codec, trees, scale=1):
    return [result.tree for result in codec.decode(scale * codec.encode(trees))]


@pytest.fixture(scope="module", params=[RAAM, SequentialRAAM])
def codec(request):
    return request.param(dim=32, epochs=800).fit(TREES)


@given(any_trees())
def test_fixing_the_valence_is_reversible(tree):
    for fixed, unfixed in (
        (valence.curried, valence.uncurried),
        (valence.stacked, valence.unstacked),
    ):
        assert valence.own_valence(fixed(tree)) <= {2}
        assert unfixed(fixed(tree)) == tree


def test_a_small_set_is_learnt_completely_but_never_called_exact(codec):
    assert codec.converged
    assert back(codec, TREES) == back(codec, TREES, 1e-9) == TREES
    assert not any(result.exact for result in codec.decode(codec.encode(TREES)))
    assert "never reports exact" in codec.diagnose(TREES[0])
    assert "generalise" in codec.diagnose(Tree("unseen"))


def test_any_vector_gives_some_tree(codec):
    rows = np.vstack([np.zeros(32), np.random.default_rng(0).normal(size=(20, 32))])
    results = codec.decode(rows)
    assert len(results) == 21
    assert all(0.1 < result.residual <= 1 for result in results)


def test_a_saved_one_runs_without_torch(codec, tmp_path):
    codec.save(tmp_path / "codec")
    copy = treevec.load(tmp_path / "codec")
    assert (type(copy), copy.converged) == (type(codec), True)
    assert (copy.fingerprint, back(copy, TREES)) == (codec.fingerprint, TREES)
    script = (
        "import sys, treevec; codec = treevec.load(sys.argv[1]);"
        "codec.decode(codec.encode(treevec.loads('(a b)'), lossy=True));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "codec"]).returncode == 0


def test_training_that_does_not_converge_says_so_and_is_seeded():
    first, same, other = (RAAM(16, seed, epochs=3).fit(TREES) for seed in (1, 1, 2))
    with pytest.raises(TreevecError, match="would not come back: training did not converge"):
        first.encode(TREES)
    assert not first.converged
    assert first.fingerprint == same.fingerprint != other.fingerprint


def test_unlabelled_trees_of_one_valence_are_learnt_as_they_are():
    trees = [Tree("", [Tree("a"), Tree(letter), Tree("", map(Tree, "abc"))]) for letter in "bc"]
    codec = RAAM(dim=16, epochs=500).fit(trees)
    assert back(codec, trees) == trees
    with pytest.raises(TreevecError, match=r"tree 0: .*3 children"):
        codec.encode([left_branching("ab")])


def test_lone_leaves_are_enough_to_fit_on():
    assert back(RAAM(dim=16, epochs=300).fit([Tree("a")]), [Tree("a")]) == [Tree("a")]


@pytest.mark.parametrize("options", [{"dim": "auto"}, {"epochs": 0}, {"tolerance": 0}])
def test_bad_options_are_explained(options):
    with pytest.raises(TreevecError, match=next(iter(options))):
        RAAM(**options)
