import pickle
import random

import numpy as np
import pytest
import strategies
from hypothesis import given, settings
from node_by_node import NodeByNode

import treevec
from treevec import TPRCodec, Tree, TreevecError
from treevec.codecs.tpr import codebook, roles


def random_tree(rng, size, labels):
    """Leaves take any label and parents one of a few, as in a treebank."""
    forest = [Tree(rng.choice(labels)) for _ in range(size // 2 + 1)]
    while len(forest) > 1:
        count = min(rng.randint(1, 3), len(forest))
        start = rng.randint(0, len(forest) - count)
        forest[start : start + count] = [Tree(rng.choice(labels[:5]), forest[start:][:count])]
    return forest[0]


def random_trees(count, size, vocabulary):
    rng, labels = random.Random(0), [f"w{number}" for number in range(vocabulary)]
    return [random_tree(rng, rng.randint(1, size), labels) for _ in range(count)]


TREES = random_trees(150, 30, 2000)


@pytest.fixture(scope="module")
def codec():
    return TPRCodec(role_dim=120, filler_dim=100).fit(TREES)


def decoded_trees(codec, vectors, **options):
    return [result.tree for result in codec.decode(vectors, **options)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ((), [-0.483039, -0.382845, 0.528282, 0.583971]),
        ((0, 1), [0.296512, -0.925546, 0.197222, 0.128641]),
        ((1, 0, 1), [-0.230280, 0.164472, 0.959120, 0.002949]),
    ],
)
def test_roles_have_the_check_values(path, expected):
    np.testing.assert_allclose(TPRCodec(role_dim=4, max_arity=2).role(path), expected, atol=1e-6)


def test_stored_vectors_keep_their_meaning():
    tree = Tree("S", [Tree("dogs"), Tree("é", [Tree("bark")])])
    small = TPRCodec(role_dim=2, filler_dim=2, seed=3).fit(tree)
    np.testing.assert_allclose(
        small.encode(tree, lossy=True), [[1.798077, -0.471051, -0.924856, -1.172887]], atol=1e-6
    )
    assert small.fingerprint.startswith("e888274bc4c66748")


def test_it_agrees_with_the_plain_loop_also_where_both_go_wrong():
    trees = random_trees(150, 50, 2000)
    labels = {label for tree in trees for label in tree.preorder()[0]}
    every_flag = [Tree.from_preorder([label] * 5, [3, 1, 0, 0, 0]) for label in labels]
    tight = TPRCodec(40, 100, 5, 1).fit(trees + every_flag)
    loop = NodeByNode(every_flag, 40, 100, 5, 1)
    vectors = tight.encode(trees, lossy=True)
    np.testing.assert_allclose(vectors, [loop.encode(tree) for tree in trees], atol=1e-5)
    plain = [loop.decode(vector, max_nodes=200) for vector in vectors]
    wrong = 0
    for tree, result, expected in zip(trees, tight.decode(vectors), plain, strict=True):
        assert result.exact == (expected == tree)
        if expected.size <= tree.size:  # Runaway growth is cut at different places.
            assert result.tree == expected
            wrong += expected != tree
    assert wrong >= 3


@settings(max_examples=40)
@given(strategies.trees())
def test_any_labels_come_back(tree):
    fitted = TPRCodec(role_dim=400, filler_dim=60).fit(tree)
    [result] = fitted.decode(fitted.encode(tree))
    assert (result.tree, result.exact) == (tree, True)


def test_flags_are_not_text():
    tree = Tree("a", [Tree("#a", [Tree("a&")]), Tree("a"), Tree("#a&"), Tree("a")])
    fitted = TPRCodec().fit(tree)
    assert decoded_trees(fitted, fitted.encode(tree)) == [tree]


def test_a_known_label_may_stand_anywhere(codec):
    word = max(TREES[0].preorder()[0], key=len)
    tree = Tree(word, [Tree(word, [Tree("w0")]), Tree(word), Tree(word)])
    assert decoded_trees(codec, codec.encode(tree)) == [tree]


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("f4", 1), ("f4", 1e-30), ("f4", 1e30), ("f8", 1e-300), ("f8", 1e300), ("f2", 1), ("f2", 0.2)],
)
def test_any_scale_and_type_is_exact(codec, dtype, scale):
    results = codec.decode((codec.encode(TREES[:20]).astype("f8") * scale).astype(dtype))
    assert [result.tree for result in results] == TREES[:20]
    assert all(result.exact and result.residual < 1e-3 for result in results)


@pytest.mark.parametrize("share", [1e-4, 0.3])
def test_noise_is_measured_and_never_exact(codec, share):
    [vector] = codec.encode(TREES[0])
    noise = np.random.default_rng(0).normal(size=codec.dim) / codec.dim**0.5
    [result] = codec.decode(vector + share * np.linalg.norm(vector) * noise)
    assert (result.tree, result.exact) == (TREES[0], False)
    assert result.residual == pytest.approx(share / np.hypot(1, share), rel=0.05)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (3, 30), (30, 3), (12, 20)])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_wrong_tree_is_never_exact(shape, dtype):
    trees = random_trees(100, 12, 4)
    narrow = TPRCodec(*shape).fit(trees)
    results = narrow.decode((narrow.encode(trees, lossy=True) * 3).astype(dtype))
    wrong = [result for result, tree in zip(results, trees, strict=True) if result.tree != tree]
    assert wrong
    assert not any(result.exact for result in wrong)


def test_decoding_ends_on_vectors_that_are_no_tree(codec):
    noise = np.random.default_rng(0).normal(size=(8, codec.dim))
    vectors = codec.encode(TREES)
    others = [np.zeros(codec.dim), np.ones(codec.dim), -vectors[0], vectors.sum(axis=0)]
    for result in codec.decode([*noise, *others]):
        assert not result.exact
        assert 0.1 < result.residual <= 1
        assert result.tree.size < codec.dim / 15


def test_decoding_ends_when_every_position_says_go_on():
    tree = Tree("a", [Tree("a", [Tree("a")]), Tree("a")])
    fitted = TPRCodec(role_dim=1, filler_dim=400).fit(tree)
    fillers = fitted._codebook.vectors
    sizes = [result.tree.size for result in fitted.decode(np.vstack([fillers, -fillers]))]
    assert 10 < max(sizes) < 50


def test_deep_and_wide_trees_encode_in_blocks():
    chain = Tree.from_preorder(["a"] * 1500, [1] * 1499 + [0])
    trees = [chain, Tree("a", [Tree("b")] * 1500)]
    fitted = TPRCodec(6, 4, max_arity=1500).fit(trees)
    loop = NodeByNode(trees, 6, 4, 1500, 0)
    np.testing.assert_allclose(
        fitted.encode(trees, lossy=True), list(map(loop.encode, trees)), atol=1e-3
    )


def test_vectors_depend_on_neither_order_batch_threads_nor_cache(codec, monkeypatch):
    vectors = codec.encode(TREES, threads=1)
    monkeypatch.setattr(roles, "CACHE_BYTES", 0)
    other = TPRCodec(role_dim=120, filler_dim=100).fit(TREES[::-1] + TREES[:9])
    assert other.fingerprint == codec.fingerprint
    np.testing.assert_array_equal(other.encode(TREES[::-1], threads=3)[::-1], vectors)
    assert decoded_trees(other, vectors, threads=3) == decoded_trees(codec, vectors, threads=1)


def test_searching_common_fillers_first_finds_what_a_full_search_finds(codec):
    book = codec._codebook
    assert len(book.vectors) > codebook.COMMON * codebook.GROWTH
    noise = np.random.default_rng(0).normal(size=book.vectors.shape)
    noisy = (book.vectors + noise * np.linspace(0, 0.4, len(noise))[:, None]).astype("f4")
    assert (
        book.clean_up(noisy, intrusion=0).tolist()
        == np.argmax(noisy @ book.vectors.T, axis=1).tolist()
    )


def test_it_survives_saving_and_pickling(codec, tmp_path):
    vectors = codec.encode(TREES[:5])
    codec.save(tmp_path / "tpr.codec")
    assert len(pickle.dumps(codec)) < 100_000
    for copy in treevec.load(tmp_path / "tpr.codec"), pickle.loads(pickle.dumps(codec)):
        assert copy.fingerprint == codec.fingerprint
        np.testing.assert_array_equal(copy.encode(TREES[:5]), vectors)
        assert decoded_trees(copy, vectors) == TREES[:5]


def test_refitting_forgets():
    fitted = TPRCodec(8, 8).fit(Tree("a"))
    fitted.encode(Tree("a"))
    with pytest.raises(TreevecError, match="'a' was not in the trees"):
        fitted.fit(Tree("b")).encode(Tree("a"))


def test_empty_batches(codec):
    assert codec.encode([]).shape == (0, codec.dim)
    assert codec.decode(codec.encode([])) == []


def test_errors_name_the_tree_the_cause_and_the_remedy(codec):
    with pytest.raises(TreevecError, match=r"tree 150: the label 'yak'.*compact codec"):
        codec.encode([*TREES, Tree("w0", [Tree("yak")])])
    wide = [TREES[0], Tree("w0", [Tree("w1", [Tree("w2")] * 128)])]
    for call in codec.encode, TPRCodec().fit:
        with pytest.raises(TreevecError, match=r"tree 1: the node 'w1' has 128.*raise max_arity"):
            call(wide)
    with pytest.raises(TreevecError, match="raise max_arity"):
        codec.role((0, 127))
    with pytest.raises(TreevecError, match="at least 0"):
        codec.role((-1,))
    assert "raise role_dim" in codec.diagnose(Tree("w1", [Tree("w2")] * 127))
    assert "raise filler_dim" in TPRCodec(filler_dim=8).diagnose(Tree("a"))
    labels = [Tree(f"w{number}") for number in range(60)]
    crowded = Tree("w0", labels)
    assert "raise filler_dim" in TPRCodec(filler_dim=4).fit([crowded]).diagnose(crowded)
