import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import trees as any_trees

import treevec
from treevec import SimplifiedRAAM, Tree, TreevecError, loads
from treevec.codecs.raam import components, solving
from treevec.experiments.flackett.common import left_branching, letter_trees, pair
from treevec.parsing.treebank import sentences_of

TREEBANK = treevec.read(Path(__file__).parents[3] / "examples" / "treebank.mrg")
SKELETONS = [skeleton for skeleton, _ in sentences_of(TREEBANK)]
LETTER_TREES = [tree for tree, _, _ in letter_trees()]
ENCODINGS = ["one-hot", "binary", "dense"]
FEW_LABELS = any_trees(st.sampled_from(["a", "b", ""]), max_leaves=5, max_arity=3)


def assert_exact(codec, trees, scale=1.0):
    results = codec.decode(codec.encode(trees).astype(float) * scale)
    assert [result.tree for result in results] == trees
    assert all(result.exact and result.residual < 1e-6 for result in results)


@pytest.fixture(scope="module")
def codec():
    return SimplifiedRAAM().fit(TREEBANK)


@pytest.mark.parametrize("solver", ["closed-form", "iteration"])
def test_the_papers_two_trees_come_back(solver):
    d, a, n, v, p = map(Tree, "DANVP")
    trees = [
        pair(pair(d, pair(a, n)), pair(v, pair(p, pair(d, n)))),
        pair(d, pair(a, pair(a, pair(a, n)))),
    ]
    assert_exact(SimplifiedRAAM(solver=solver).fit(trees), trees)


def test_the_540_trees_have_width_36_with_nil_as_zeros():
    assert len(set(LETTER_TREES)) == 540
    codec = SimplifiedRAAM(nil="nil").fit(LETTER_TREES)
    assert codec.dim == 36
    for scale in 1, 1e-20, 3e9:
        assert_exact(codec, LETTER_TREES, scale)
    assert_exact(SimplifiedRAAM().fit(LETTER_TREES), LETTER_TREES)


@pytest.mark.parametrize("terminals", ENCODINGS)
@settings(max_examples=25)
@given(st.lists(any_trees(), min_size=1, max_size=5))
def test_any_trees_come_back(terminals, trees):
    assert_exact(SimplifiedRAAM(terminals=terminals).fit(trees), trees)


@pytest.mark.parametrize(
    "tree",
    [Tree.from_preorder(["a"] * 300, [1] * 299 + [0]), Tree("a", [Tree("a")] * 1000)],
    ids=["deep", "wide"],
)
def test_extreme_shapes_come_back(tree, request):
    SimplifiedRAAM().fit([Tree("a")])  # imports need a deeper stack
    request.addfinalizer(partial(sys.setrecursionlimit, sys.getrecursionlimit()))
    sys.setrecursionlimit(250)
    assert_exact(SimplifiedRAAM().fit([tree]), [tree])


@pytest.mark.parametrize(
    ("trees", "options"),
    [
        (LETTER_TREES[::3], {"nil": "nil"}),
        (TREEBANK[:25], {}),
        (SKELETONS, {"terminals": "binary"}),
        (SKELETONS, {"dim": 20, "weighted": True}),
    ],
)
def test_the_iteration_and_the_closed_form_give_the_same_vectors(trees, options):
    closed = SimplifiedRAAM(**options).fit(trees)
    iterated = SimplifiedRAAM(solver="iteration", **options).fit(trees)
    np.testing.assert_allclose(iterated.spectrum, closed.spectrum, rtol=1e-7)
    np.testing.assert_allclose(
        iterated.encode(trees, lossy=True), closed.encode(trees, lossy=True), atol=1e-5
    )


def test_order_and_repeats_do_not_change_the_codec(codec):
    assert SimplifiedRAAM().fit(TREEBANK[::-1] + TREEBANK[:9]).fingerprint == codec.fingerprint
    assert SimplifiedRAAM(lossy=True).fit(TREEBANK).fingerprint != codec.fingerprint


def test_the_constructor_is_the_principal_axes_of_its_own_training_matrix():
    trees = loads("(S (N a) (V b)) (S (N b) (V a (N a)) c)")
    codec = SimplifiedRAAM().fit(trees)
    labels = ["N", "S", "V", "a", "b", "c"]
    subtrees = list({node for tree in trees for _, node in tree.walk() if node.children})

    def row(node):
        slots = np.zeros((3, len(labels) + codec.dim))
        for slot, child in zip(slots, node.children, strict=False):
            if child.children:
                slot[len(labels) :] = codec.encode([child])[0]
            else:
                slot[labels.index(child.label)] = 1
        return np.append(np.eye(len(labels))[labels.index(node.label)], slots)

    matrix, codes = np.array([row(node) for node in subtrees]), codec.encode(subtrees)
    np.testing.assert_allclose(matrix @ codec.constructor, codes, atol=1e-5)
    np.testing.assert_allclose(codes @ codec.reconstructor, matrix, atol=1e-5)
    np.testing.assert_allclose(np.linalg.svd(matrix)[1][: codec.dim], codec.spectrum, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NP dogs) (VP bark cats))", "unseen label 'cats'"),
        ("(S (NP dogs) (VP bark) dogs)", "3 children"),
        ("(S (NP dogs) (VP bark dogs))", "no linear combination"),
    ],
)
def test_a_tree_outside_the_span_is_refused_unless_lossy(text, cause):
    trees = loads("(S (NP dogs) (VP bark))")
    with pytest.raises(TreevecError, match=f"tree 300: .*{cause}.*lossy=True"):
        SimplifiedRAAM().fit(trees).encode(trees * 300 + loads(text))
    lossy = SimplifiedRAAM(lossy=True).fit(trees)
    vectors = lossy.encode(trees + loads(text))
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)
    assert [(r.tree, r.exact) for r in lossy.decode(vectors)] == [(trees[0], False)] * 2
    assert cause in lossy.diagnose(loads(text)[0])


@pytest.mark.parametrize("terminals", ENCODINGS)
@settings(max_examples=25)
@given(st.lists(FEW_LABELS, min_size=1, max_size=20), st.lists(FEW_LABELS, max_size=20))
def test_just_the_predicted_trees_are_encoded_and_all_come_back(terminals, seen, unseen):
    codec = SimplifiedRAAM(terminals=terminals).fit(seen)
    for tree, predicted in zip(unseen, codec.will_return(unseen), strict=True):
        if predicted:
            assert_exact(codec, [tree], 0.37)
        else:
            with pytest.raises(TreevecError, match="tree 0"):
                codec.encode([tree])


def test_a_linear_combination_generalises():
    *seen, unseen = loads("(S a x) (S a y) (S b x) (S b y)")
    assert_exact(SimplifiedRAAM().fit(seen), [unseen])


def test_altered_vectors_are_never_exact(codec):
    vectors = codec.encode(TREEBANK[:10])
    noise = np.random.default_rng(0).normal(size=vectors.shape)
    for rows in vectors + 1e-4 * noise, -vectors, noise, 0 * vectors, vectors + vectors[::-1]:
        assert not any(result.exact for result in codec.decode(rows))
    assert [result.tree for result in codec.decode(vectors + 0.01 * noise)] == TREEBANK[:10]


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1e300])
def test_any_scale_decodes(codec, scale):
    assert_exact(codec, TREEBANK[:10], scale)


def test_float16_is_exact_only_while_it_tells_trees_apart(codec):
    assert all(r.exact for r in codec.decode(codec.encode(TREEBANK[:10]).astype(np.float16)))
    trees = [Tree("S", [Tree("a")] * 400 + [Tree(last)]) for last in "ab"]
    close = SimplifiedRAAM(terminals={"S": [0, 1], "a": [1, 0], "b": [1, 0.02]}).fit(trees)
    assert_exact(close, trees)
    assert not any(r.exact for r in close.decode(close.encode(trees).astype(np.float16)))


def test_dim_below_the_width_is_lossy_and_above_it_pads(codec):
    narrow, wide = (SimplifiedRAAM(dim=codec.dim + extra).fit(TREEBANK) for extra in (-1, 5))
    assert narrow.lossy
    assert not any(result.exact for result in narrow.decode(narrow.encode(TREEBANK)))
    np.testing.assert_allclose(narrow.spectrum, codec.spectrum[:-1])
    assert (wide.dim, wide.lossy) == (codec.dim + 5, False)
    assert_exact(wide, TREEBANK[:10])
    assert not wide.decode(wide.encode(TREEBANK[:1]) + np.eye(wide.dim)[-1])[0].exact


def test_subspace_iteration_finds_the_strongest_components(codec, monkeypatch):
    monkeypatch.setattr(solving, "EXACT_UP_TO", 0)
    monkeypatch.setattr(components, "COLUMN_BLOCK", 100)
    narrow = SimplifiedRAAM(dim=16).fit(TREEBANK)
    np.testing.assert_allclose(narrow.spectrum, codec.spectrum[:16], rtol=1e-3)
    trees = [Tree("S", [Tree(letter)] * 40) for letter in "abcdefghijklmnopqrstuvwxyz"]
    flat = SimplifiedRAAM(dim=6, terminals="binary").fit(trees)
    assert_exact(flat, trees)


def test_a_corpus_too_wide_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(solving, "machine_memory", lambda: 2e6)
    with pytest.raises(TreevecError, match=r"width of up to \d+.* GB.*dim=.*CompactCodec"):
        SimplifiedRAAM().fit(TREEBANK)


def test_own_patterns_with_zeros_for_nil():
    patterns = dict(zip("abcdef", 2 * np.eye(6), strict=True)) | {"nil": np.zeros(6)}
    codec = SimplifiedRAAM(terminals=patterns).fit(LETTER_TREES)
    assert codec.dim == 36
    assert_exact(codec, LETTER_TREES)


@pytest.mark.parametrize(
    "tree",
    [
        Tree("a"),
        Tree("", [Tree("a")]),
        pair(Tree("a"), Tree("")),
        Tree("nil", [Tree("a"), Tree("nil")]),
        pair(Tree("a"), pair(Tree("nil"), Tree("nil"))),
    ],
)
def test_trees_that_zeros_would_confuse_are_refused(tree):
    good = [pair(Tree("a"), Tree("nil")), Tree("a", [Tree("nil")] * 2)]
    with pytest.raises(TreevecError, match=r"tree 2: .*leave out nil="):
        SimplifiedRAAM(nil="nil").fit([*good, tree])
    codec = SimplifiedRAAM(nil="nil").fit(good)
    assert codec.will_return([*good, tree]).tolist() == [True, True, False]
    assert_exact(codec, good)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "dim"),
        ({"dim": "wide"}, "auto"),
        ({"solver": "svd"}, "closed-form"),
        ({"terminals": "gray"}, "one-hot"),
        ({"terminals": {"S": [1, 0]}}, "no pattern for 'a'"),
        ({"terminals": {"S": [1, 0], "a": [1]}}, "one length"),
        ({"terminals": {"S": [1, 0], "a": "b"}}, "finite numbers"),
        ({"terminals": {"S": [1, 0], "a": [2, 0]}}, "same way"),
        ({"terminals": {"S": [0, 0], "a": [0, 0]}}, "both zeros"),
        ({"nil": 0}, "nil must be a label"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(TreevecError, match=message):
        SimplifiedRAAM(**options).fit(loads("(S a)"))


def test_compose_is_the_constructor(codec):
    for _, node in TREEBANK[3].walk():
        if node.children:
            parts = [codec.encode([c])[0] if c.children else c.label for c in node.children]
            [result] = codec.decode(codec.compose(node.label, parts))
            assert (result.tree, result.exact) == (node, True)
    with pytest.raises(TreevecError, match="outside the training span"):
        codec.compose("NN", [codec.encode(TREEBANK[:1])[0]])


def test_the_elements_holding_a_constituent_are_enough_to_read_it():
    codec = SimplifiedRAAM(nil="nil").fit(LETTER_TREES)
    with_c, without = (
        left_branching(["nil", "b", "d", "c"]),
        left_branching(["nil", "b", "d", "nil"]),
    )
    lossy = SimplifiedRAAM(nil="nil", lossy=True).fit(LETTER_TREES)
    change = np.square(np.subtract(*lossy.encode([with_c, without])))
    elements = codec.elements_holding(Tree("c"), (1,))
    assert change[elements[:-1]].sum() < 0.9 <= change[elements].sum() + 1e-6
    assert change[codec.elements_holding(Tree("c"), (1,), share=1)].sum() == pytest.approx(1)
    assert codec.elements_holding(with_c.children[0], (0,))
    for path in (5,), (0, 0, 0):
        with pytest.raises(TreevecError, match="no element holds 'c'"):
            codec.elements_holding(Tree("c"), path)


def test_token_vectors_are_differences_of_prefixes():
    sentences = ["the man put money in the bank", "the man put money in the box", "dogs bark"]
    trees = [left_branching(sentence.split()) for sentence in sentences]
    codec = SimplifiedRAAM().fit(trees)
    found = codec.token_vectors(trees)
    assert found.tokens == " ".join(sentences).split()
    assert found.tree_indices == [0] * 7 + [1] * 7 + [2] * 2
    whole, before = codec.encode([trees[0], trees[0].children[0]])
    np.testing.assert_allclose(found.vectors[6], whole - before, atol=1e-6)
    assert [found.tokens[index] for index, _ in found.nearest(6, k=1)] == ["box"]
    with pytest.raises(TreevecError, match="no token 16"):
        found.nearest(16)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dim": 9, "terminals": "dense", "seed": 3},
        {"nil": "nil", "terminals": dict(zip("abcdef", np.tri(6), strict=True))},
    ],
)
def test_saving_and_pickling_keep_everything(options, tmp_path):
    codec = SimplifiedRAAM(**options).fit(LETTER_TREES)
    codec.save(tmp_path / "codec")
    vectors = codec.encode(LETTER_TREES[:20], lossy=True)
    for copy in treevec.load(tmp_path / "codec"), pickle.loads(pickle.dumps(codec)):
        assert (copy.fingerprint, copy.lossy) == (codec.fingerprint, codec.lossy)
        np.testing.assert_allclose(copy.encode(LETTER_TREES[:20], lossy=True), vectors, atol=1e-6)
        assert [(r.tree, r.exact) for r in copy.decode(vectors)] == [
            (r.tree, r.exact) for r in codec.decode(vectors)
        ]
        assert copy.encode([], lossy=True).shape == (0, codec.dim)
        assert copy.fit(LETTER_TREES).fingerprint == codec.fingerprint


def test_it_needs_no_torch():
    script = (
        "import sys, treevec; trees = treevec.loads('(a b)');"
        "treevec.SimplifiedRAAM().fit(trees).encode(trees); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_masc_trees_come_back_and_so_do_those_predicted_to(shared):
    files = sorted((shared / "data" / "masc").glob("*.mrg"))[::12]
    trees = [tree for file in files for tree in treevec.read(file) if tree.size < 14]
    assert_exact(SimplifiedRAAM().fit(trees[:400]), trees[:400])
    skeletons = list(dict.fromkeys(skeleton for skeleton, _ in sentences_of(trees)))
    codec = SimplifiedRAAM().fit(skeletons[::2])
    predicted = [tree for tree in skeletons[1::2] if codec.will_return([tree])[0]]
    assert predicted
    assert_exact(codec, predicted)
