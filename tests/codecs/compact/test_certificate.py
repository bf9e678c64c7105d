import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import chain, trees

from treevec import CompactCodec, Tree, loads

LABELS = st.sampled_from(["a", "b", "NP", ""]) | st.text(max_size=12)


@pytest.fixture(scope="module")
def narrow_codecs(treebank):
    gains = [(None, None), (0.3, 0.3), (1, 1)]
    return [
        CompactCodec(dim, decay=d, sibling=s).fit(treebank) for dim in (64, 100) for d, s in gains
    ]


@settings(max_examples=150)
@given(trees(LABELS, max_leaves=25), st.sampled_from(["f2", "f4", "f8"]), st.floats(1e-3, 1e3))
def test_exact_implies_equality(narrow_codecs, tree, dtype, scale):
    for codec in narrow_codecs:
        [result] = codec.decode(
            (codec.encode([tree], lossy=True) * np.float64(scale)).astype(dtype), effort=0
        )
        assert result.tree == tree or not result.exact


def test_too_small_a_width_gives_wrong_trees_and_none_is_exact(treebank):
    large = [Tree("DOC", treebank[start : start + 12]) for start in range(0, 48, 6)]
    codec = CompactCodec(64).fit(treebank)
    for tree, result in zip(large, codec.decode(codec.encode(large, lossy=True)), strict=True):
        assert result.tree != tree
        assert not result.exact


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_chain_that_sinks_below_the_precision_is_not_exact(treebank, dtype):
    codec = CompactCodec(1024, decay=0.9).fit([*treebank, chain(3)])
    vectors = codec.encode([chain(400), chain(300)], lossy=True).astype(dtype)
    np.testing.assert_allclose(vectors[0], vectors[1], atol=2e-7)
    assert not any(result.exact for result in codec.decode(vectors))


def test_vectors_that_are_no_tree_are_not_exact(codec, treebank):
    first, second = codec.encode(treebank[:2], lossy=True)
    noise = np.random.default_rng(0).normal(size=(5, codec.dim))
    results = codec.decode(
        [np.zeros(codec.dim), np.ones(codec.dim), -first, first + second, *noise]
    )
    assert not any(result.exact for result in results)
    assert all(0.3 < result.residual <= 1 for result in results)
    assert max(result.confidence for result in results[:3] + results[4:]) < 0.05


def test_one_changed_element_is_noticed(treebank):
    codec = CompactCodec(1030).fit(treebank)
    vectors = codec.encode([treebank[0]] * 3, lossy=True)
    vectors[1, 7] += 1e-4
    vectors[2, -1] += 1e-4  # beyond the last whole row of the matrix
    results = codec.decode(vectors)
    assert [result.tree for result in results] == [treebank[0]] * 3
    assert [result.exact for result in results] == [True, False, False]


def test_half_precision_is_exact_unless_it_is_changed(codec, treebank):
    halves = codec.encode(treebank[:10], lossy=True).astype(np.float16)
    assert all(result.exact for result in codec.decode(halves))
    assert all(result.exact for result in codec.decode(halves.astype(np.float32)))
    assert not any(result.exact for result in codec.decode(halves * np.float32(1.01)))


def test_two_paths_that_share_a_role_are_never_exact(core_name):
    text = "(S (A a (A a (A a (A a {})))) (B b (B b (B b (B {} b)))))"
    twins = loads(text.format("cat", "dog") + text.format("dog", "cat"))
    codec = CompactCodec(64, seed=338).fit(twins)
    vectors = codec.encode(twins, lossy=True)
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)
    assert not any(result.exact or result.confidence > 0.5 for result in codec.decode(vectors))
    assert codec.will_return([*twins, twins[0].children[0]]).tolist() == [False, False, True]
    assert codec.diagnose(twins[0]).startswith("roles:")
    assert CompactCodec(64, seed=337).fit(twins).will_return(twins).all()


def test_nothing_is_exact_where_a_run_at_full_weight_repeats(core_name):
    tree = Tree("A", [Tree("a"), Tree("cat")])
    for decay, seed, is_exact in (1, 338, False), (0.9, 338, True), (1, 303, True):
        codec = CompactCodec(64, seed, decay=decay, sibling=1).fit([tree])
        assert codec.will_return([tree]).tolist() == [is_exact]
