import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import fan, trees

import treevec
from treevec import CompactCodec, Tree, TreevecError

ANY_TREE = trees(st.sampled_from(["S", "NP", "the"]) | st.text(max_size=40)) | st.builds(
    lambda width, label: Tree(label, fan(width).children),
    st.integers(30, 1200),
    st.text(max_size=3),
)
[SMALL] = treevec.loads("(S (NP (DT the) (NN dog)) (VP (VBD saw) (NP (DT the) (NN dog))))")


def with_subtree(tree, path, new):
    if not path:
        return new
    children = list(tree.children)
    children[path[0]] = with_subtree(children[path[0]], path[1:], new)
    return Tree(tree.label, children)


@given(ANY_TREE)
def test_composing_equals_encoding(codec, tree):
    composed = codec.compose(tree.label, codec.encode(tree.children, lossy=True))
    np.testing.assert_allclose(composed, codec.encode([tree], lossy=True)[0], atol=2e-6)


@given(ANY_TREE, ANY_TREE, st.data())
def test_replacing_equals_encoding(codec, tree, new, data):
    path, old = data.draw(st.sampled_from(list(tree.walk())))
    whole, *parts, expected = codec.encode(
        [tree, old, new, with_subtree(tree, path, new)], lossy=True
    )
    np.testing.assert_allclose(codec.replace(whole, path, *parts), expected, atol=2e-6)


def test_computed_vectors_are_exact(codec, treebank):
    def built(tree):
        return codec.compose(tree.label, [built(child) for child in tree.children])

    assert all(result.exact for result in codec.decode([built(tree) for tree in treebank]))
    whole, old, new = codec.encode([SMALL, SMALL.at((1, 1)), treebank[0]])
    [result] = codec.decode(codec.replace(whole, (1, 1), old, new))
    assert (result.tree, result.exact) == (with_subtree(SMALL, (1, 1), treebank[0]), True)


@pytest.mark.parametrize("linear", [False, True])
def test_queries_on_a_small_tree(linear):
    codec = treevec.CompactCodec(4096).fit([SMALL])
    vector, expected = codec.encode([SMALL, SMALL.children[1]])
    assert [codec.label_at(vector, p, linear=linear) for p, _ in SMALL.walk()] == [
        *SMALL.preorder()[0]
    ]
    assert codec.paths_of(vector, "dog", linear=linear) == [(0, 1, 0), (1, 1, 1, 0)]
    child = codec.child(vector, 1, linear=linear)
    assert child @ expected / (expected @ expected) == pytest.approx(1, abs=0.1)
    assert np.array_equal(child, expected) != linear


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda codec, v: codec.child(v, 2), "has 2 children"),
        (lambda codec, v: codec.child(v, -1, linear=True), "at least 0"),
        (lambda codec, v: codec.label_at(v, 1), "tuple of child indices"),
        (lambda codec, v: codec.label_at([v, v], ()), "one vector, not 2"),
        (lambda codec, v: codec.compose("S", [v[:9]]), r"\(1, 9\).*1024"),
        (lambda codec, v: codec.compose(3, [v]), "must be a str"),
    ],
)
def test_mistakes_are_named(codec, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(codec, codec.encode([SMALL])[0])


@pytest.mark.parametrize("label", ["NP", "unseen"])
@pytest.mark.parametrize("arity", [0, 2, 32])
def test_a_tree_is_its_filler_plus_its_bound_children(codec, treebank, label, arity):
    tree = Tree(label, treebank[:arity])
    bound = [
        codec.bind(vector, index)
        for index, vector in enumerate(codec.encode(tree.children, lossy=True))
    ]
    np.testing.assert_allclose(
        codec.filler(label, arity) + sum(bound), codec.encode([tree], lossy=True)[0], atol=3e-6
    )


@pytest.mark.parametrize("dim", [77, 1024])
@pytest.mark.parametrize("index", [0, 3, 40])
def test_unbinding_undoes_binding_in_any_batch_shape(treebank, dim, index):
    codec = CompactCodec(dim, filler_dim=7, decay=0.9, sibling=0.95).fit(treebank)
    vectors = codec.encode(treebank[:6]).reshape(2, 3, dim)
    bound = codec.bind(vectors, index)
    np.testing.assert_array_equal(bound[1, 2], codec.bind(vectors[1, 2].tolist(), index))
    np.testing.assert_allclose(codec.unbind(bound, index), vectors, atol=1e-6)
    with pytest.raises(TreevecError, match="last axis"):
        codec.bind(vectors[..., 1:], index)


def test_binding_takes_tensors_and_nested_lists(codec, treebank):
    torch, vectors = pytest.importorskip("torch"), codec.encode(treebank[:4]).reshape(2, 2, -1)
    tensor = torch.from_numpy(vectors).requires_grad_()
    for form in tensor, vectors.tolist(), [list(rows) for rows in tensor]:
        np.testing.assert_array_equal(codec.bind(form, 1), codec.bind(vectors, 1))
    assert codec.unbind(tensor.bfloat16(), 0).shape == vectors.shape
