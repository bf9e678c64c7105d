import pickle

import numpy as np
import pytest
from hypothesis import given
from strategies import chain, fan, noisy, trees

import treevec
from treevec import CompactCodec, Tree, TreevecError


def returned(codec, vectors, **options):
    return [result.tree for result in codec.decode(vectors, **options)]


@pytest.mark.parametrize("dim", [256, 333, 512, 1024, 4099])
def test_a_treebank_comes_back_exactly_with_unseen_words(treebank, dim):
    codec = CompactCodec(dim).fit(treebank[:40])
    vectors = codec.encode(treebank)
    assert (codec.dim, vectors.shape, vectors.dtype) == (dim, (len(treebank), dim), np.float32)
    results = codec.decode(vectors)
    assert [result.tree for result in results] == treebank
    assert all(r.exact and r.residual < 1e-6 and r.confidence == 1 for r in results)


@given(trees(max_leaves=5))
def test_any_labels_come_back(codec, tree):
    [result] = codec.decode(codec.encode([tree]))
    assert (result.tree, result.exact) == (tree, True)


@pytest.mark.parametrize("label", ["", "\ud800\x00", "word " * 40, "木と森" * 22])
def test_unseen_labels_come_back_on_leaves_and_inner_nodes(codec, label):
    batch = [Tree("NP", [Tree("NN", [Tree(label)])]), Tree(label, [Tree("dog")]), Tree(label)]
    assert returned(codec, codec.encode(batch)) == batch


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 0.97, 1.3, 1e6, 1e200])
def test_any_positive_scale_is_exact(codec, treebank, scale):
    results = codec.decode(codec.encode(treebank).astype(np.float64) * scale)
    assert [result.tree for result in results] == treebank
    assert all(result.exact for result in results)


DAMAGE = {
    "int8": lambda v: np.round(v / np.abs(v).max(axis=1, keepdims=True) * 127).astype(np.int8),
    "20 dB": lambda v: noisy(v, 20),
    "20 dB, unit length": lambda v: noisy(v / np.linalg.norm(v, axis=1, keepdims=True), 20),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_vectors_come_back_but_are_not_exact(codec, treebank, damage):
    results = codec.decode(DAMAGE[damage](codec.encode(treebank)))
    assert [result.tree for result in results] == treebank
    assert all(not result.exact and 0.001 < result.residual < 0.12 for result in results)
    assert all(0 <= result.confidence <= 1 for result in results)


def test_confidence_ranks_right_trees_above_wrong_ones(codec, treebank):
    results = codec.decode(noisy(codec.encode(treebank), 0))
    right = np.array([result.tree == tree for result, tree in zip(results, treebank, strict=True)])
    confidence = np.array([result.confidence for result in results])
    assert 5 < right.sum() < len(right) - 5
    assert np.mean(confidence[right, None] > confidence[~right]) > 0.85


def test_more_effort_returns_more_trees(treebank):
    codec = CompactCodec(128, decay=0.93, sibling=0.93).fit(treebank[:40])
    vectors = codec.encode(treebank, lossy=True)
    whole = [treevec.score(treebank, returned(codec, vectors, effort=e)).whole for e in (0, 2)]
    assert whole[0] < whole[1]


RECORD = Tree("record", [Tree(key, [Tree(key.upper())]) for key in "abcd"])


@pytest.mark.parametrize(
    "tree",
    [Tree("r", [Tree("x")] * 100), fan(1000), Tree("r", [RECORD] * 30), chain(100), chain(400)],
    ids=["equal children", "different children", "equal records", "chain", "long chain"],
)
def test_auto_finds_a_width_for_awkward_shapes(tree):
    codec = CompactCodec("auto").fit([tree])
    [result] = codec.decode(codec.encode([tree]))
    assert (result.tree, result.exact) == (tree, True)
    assert codec.dim < 10 * tree.size


def test_auto_says_when_no_width_will_do():
    with pytest.raises(TreevecError, match=r"no width up to 65536.*depth 20000"):
        CompactCodec("auto").fit([chain(20_000)])


def test_trees_beyond_any_width_still_encode(codec):
    vectors = codec.encode([chain(100_000), fan(100_000)], lossy=True)
    assert np.isfinite(vectors).all()
    assert not any(result.exact for result in codec.decode(vectors, effort=0))


def test_learning_more_changes_no_vector_and_helps_decoding(treebank):
    foreign = [
        Tree("S", [Tree(f"λ{i % 3}", [Tree("ξψζ"[(i + j) % 3] * 3)]) for i in range(j, j + 6)])
        for j in range(3)
    ]
    codec = CompactCodec(1024).fit(treebank)
    vectors, fingerprint = codec.encode(treebank + foreign), codec.fingerprint
    damaged = noisy(codec.encode(foreign * 10), 6)
    before = treevec.score(foreign * 10, returned(codec, damaged)).error
    codec.partial_fit(foreign * 200).partial_fit([])
    np.testing.assert_array_equal(codec.encode(treebank + foreign), vectors)
    assert pickle.loads(pickle.dumps(codec)).fingerprint == fingerprint
    assert treevec.score(foreign * 10, returned(codec, damaged)).error < before / 2


def test_the_order_and_splitting_of_the_corpus_do_not_matter(treebank, tmp_path):
    parts = CompactCodec.summarise(treebank[30:])
    parts += CompactCodec.summarise(reversed(treebank[:30]))
    CompactCodec(256).fit(iter(treebank)).save(tmp_path / "whole")
    CompactCodec(256).fit_summary(parts).save(tmp_path / "parts")
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "parts").read_bytes()


def test_settings_are_kept_and_the_seed_matters(treebank, tmp_path):
    codec = CompactCodec(300, 5, decay=0.8, sibling=0.9, filler_dim=12).fit(treebank)
    codec.save(tmp_path / "codec")
    loaded = treevec.load(tmp_path / "codec")
    assert (loaded.dim, loaded.decay, loaded.sibling, loaded.filler_dim) == (300, 0.8, 0.9, 12)
    assert repr(loaded) == "CompactCodec(dim=300, seed=5, decay=0.8, sibling=0.9, filler_dim=12)"
    assert returned(loaded, codec.encode(treebank[:5])) == treebank[:5]
    with (tmp_path / "codec").open("rb") as file:
        assert treevec.load(file).fingerprint == codec.fingerprint
    other = CompactCodec(300, 6, decay=0.8, sibling=0.9, filler_dim=12).fit(treebank)
    assert other.fingerprint != codec.fingerprint


def test_empty_batches(codec):
    assert codec.encode([]).shape == (0, 1024)
    assert codec.decode(codec.encode([])) == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda codec: CompactCodec(63), "at least 64, not 63"),
        (lambda codec: CompactCodec("big"), "auto"),
        (lambda codec: CompactCodec(decay=1.5), "at most 1"),
        (lambda codec: CompactCodec(snr="loud"), "decibels"),
        (lambda codec: treevec.load(None), "path"),
        (lambda codec: treevec.load(b"not a codec"), "the data is damaged"),
        (lambda codec: CompactCodec(64, filler_dim=16), "at most 8"),
        (lambda codec: CompactCodec().encode([Tree("a")]), "not fitted"),
        (lambda codec: CompactCodec().fit([]), "no trees"),
        (lambda codec: codec.encode("(S a)"), "treevec.loads"),
        (lambda codec: codec.encode([Tree("a"), "b"]), "tree 1"),
        (lambda codec: codec.decode(np.ones((2, 512))), r"\(2, 512\).*1024"),
        (lambda codec: codec.decode([[0.0] * 1024, [np.nan] * 1024]), "row 1"),
        (lambda codec: codec.decode(np.ones(1024), effort=-1), "effort"),
        (lambda codec: codec.decode(np.ones(1024), threads=0), "threads"),
    ],
)
def test_mistakes_are_named(codec, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(codec)


def test_masc_comes_back(shared):
    masc = treevec.read(shared / "data" / "masc")
    codec = CompactCodec().fit(tree for index, tree in enumerate(masc) if index % 5)
    held_out = [tree for tree in masc[::5] if tree.size < 150]
    vectors = codec.encode(held_out)
    assert treevec.score(held_out, returned(codec, vectors)).whole >= 0.999 * len(held_out)
    assert treevec.score(held_out, returned(codec, noisy(vectors, 20))).whole >= 0.98 * len(
        held_out
    )
