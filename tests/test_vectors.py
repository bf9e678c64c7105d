import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file

import treevec
from treevec import TreevecError, load_vectors, save_vectors
from treevec._plumbing.storage import read_stored
from treevec.tree import Origin
from treevec.vectors import load_origins
from treevec.vectors.base import Batch, Header
from treevec.vectors.files import open_vectors, write_vectors

TREES = treevec.loads("(A b)(A (B c) d)(B d)")
FIXTURES = Path(__file__).parent / "fixtures"
full_kinds = pytest.mark.parametrize("name", ["a.vectors", "a.parquet"])
each_kind = pytest.mark.parametrize("name", ["a.vectors", "a.npy", "a.parquet"])


def fitted(seed=0, role_dim=8):
    return treevec.TPRCodec(role_dim, 4, seed=seed).fit(TREES)


@pytest.fixture
def codec():
    return fitted()


@each_kind
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", ">f8"])
@pytest.mark.parametrize("count", [0, 3])
def test_vectors_come_back_in_their_type(codec, tmp_path, name, dtype, count):
    vectors = (50 * codec.encode(TREES))[:count].astype(dtype)
    save_vectors(vectors, tmp_path / name, codec)
    loaded = load_vectors(tmp_path / name, codec)
    assert np.array_equal(loaded, vectors)
    assert loaded.itemsize == vectors.itemsize


@each_kind
def test_batches_in_and_rows_out(tmp_path, name):
    rows = np.arange(3000, dtype=np.float32).reshape(-1, 3)
    write_vectors(map(Batch, np.array_split(rows, 7)), tmp_path / name, Header())
    matrix = open_vectors(tmp_path / name).vectors
    assert np.array_equal(np.vstack(list(matrix.batches(64))), rows)
    assert np.array_equal(matrix[[999, 0, 500]], rows[[999, 0, 500]])


def test_other_tools_open_the_files(codec, tmp_path):
    vectors, fragments = codec.encode(TREES), np.eye(3, dtype=np.float32)
    save_vectors(vectors, tmp_path / "a", codec, fragments=fragments)
    save_vectors(vectors, tmp_path / "a.npy", codec)
    save_vectors(vectors, tmp_path / "a.parquet", codec)
    assert read_stored(tmp_path / "a").fingerprint == codec.fingerprint
    assert np.array_equal(load_file(tmp_path / "a")["vectors"], vectors)
    assert np.array_equal(load_file(tmp_path / "a")["fragments"], fragments)
    assert np.array_equal(np.load(tmp_path / "a.npy"), vectors)
    assert pq.read_table(tmp_path / "a.parquet")["vector"].to_pylist() == vectors.tolist()


def test_files_of_other_tools_open(codec, tmp_path):
    vectors = codec.encode(TREES)
    np.save(tmp_path / "columns.npy", np.asfortranarray(vectors))
    np.save(tmp_path / "one.npy", vectors[0])
    pq.write_table(pa.table({"vector": vectors.tolist()}), tmp_path / "a.parquet")
    assert np.array_equal(load_vectors(tmp_path / "columns.npy", codec), vectors)
    assert np.array_equal(load_vectors(tmp_path / "one.npy", codec), vectors[:1])
    assert np.array_equal(load_vectors(tmp_path / "a.parquet", codec), vectors)


@pytest.mark.parametrize("name", ["a.vectors", "a.parquet"])
def test_another_codec_is_refused(codec, tmp_path, name):
    save_vectors(codec.encode(TREES), tmp_path / name, codec)
    with pytest.raises(TreevecError, match="another codec"):
        load_vectors(tmp_path / name, fitted(seed=1))


def test_wrong_width_and_nan_are_refused(codec, tmp_path):
    vectors = codec.encode(TREES)
    vectors[2, 5] = np.nan
    np.save(tmp_path / "a.npy", vectors)
    with pytest.raises(TreevecError, match="width 32, but the codec's width is 36"):
        load_vectors(tmp_path / "a.npy", fitted(role_dim=9))
    with pytest.raises(TreevecError, match=r"a\.npy, row 2: .*NaN"):
        load_vectors(tmp_path / "a.npy")
    with pytest.raises(TreevecError, match=r"row 2: .*NaN"):
        save_vectors(vectors, tmp_path / "b", codec)


@each_kind
def test_a_cut_file_is_refused(codec, tmp_path, name):
    save_vectors(codec.encode(TREES), tmp_path / name, codec)
    whole = (tmp_path / name).read_bytes()
    for length in (0, 3, 7, 50, len(whole) - 1):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(TreevecError, match="damaged"):
            load_vectors(tmp_path / name)


def test_a_changed_bit_is_noticed(codec, tmp_path):
    path = tmp_path / "a"
    save_vectors(codec.encode(TREES), path, codec)
    whole = path.read_bytes()
    for at in [at for at, byte in enumerate(whole) if byte != ord(" ")][::3]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(TreevecError):
            load_vectors(path)


def test_newer_and_other_files_are_named(codec, tmp_path):
    path = tmp_path / "a"
    save_vectors(codec.encode(TREES), path, codec)
    version = json.dumps('"format_version": 2')[1:-1].encode()
    path.write_bytes(path.read_bytes().replace(version, version[:-1] + b"3"))
    with pytest.raises(TreevecError, match="upgrade"):
        load_vectors(path)
    codec.save(path)
    with pytest.raises(TreevecError, match="not vectors"):
        load_vectors(path)


@each_kind
def test_a_full_disk_leaves_the_earlier_file(tmp_path, name):
    def batches():
        yield Batch(np.ones((2, 2), np.float32))
        raise OSError(28, "No space left on device")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(TreevecError, match="No space left"):
        write_vectors(batches(), tmp_path / name, Header())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def version(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["treevec"])["format_version"]


def test_tensors_that_say_nothing_are_left_out(codec, tmp_path):
    path, vectors = tmp_path / "a", codec.encode(TREES)
    write_vectors([Batch(vectors, vectors, [None] * 3, np.zeros(3))], path, Header())
    assert (version(path), sorted(load_file(path))) == (2, ["fragments", "vectors"])


def test_an_embedding_of_any_size_is_remembered(codec, tmp_path):
    path, vectors, stored = tmp_path / "a", codec.encode(TREES), {"idf": list(range(9000))}
    embedding = SimpleNamespace(_stored=lambda: stored)
    save_vectors(vectors, path, codec, fragments=vectors, embedding=embedding)
    assert (open_vectors(path).header.parameters, version(path)) == ({"fragments": stored}, 2)
    assert np.array_equal(load_vectors(path), vectors)
    with pytest.raises(TreevecError, match="give both"):
        save_vectors(vectors, path, codec, embedding=embedding)


@each_kind
def test_bfloat16_keeps_its_values(codec, tmp_path, name):
    vectors = torch.from_numpy(codec.encode(TREES)).bfloat16()
    save_vectors(vectors, tmp_path / name, codec)
    assert np.array_equal(load_vectors(tmp_path / name), vectors.float().numpy())


@full_kinds
@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_origins_and_parts_come_back_and_no_tree_is_cut(tmp_path, name, size):
    parts, rows = np.array([0, 0, 1, 2, 3, 0, 0, 1]), np.arange(16.0).reshape(8, 2)
    origins = [None, *[Origin("é\n", 3, "x")] * 4, Origin(line=1), *[Origin(id="y")] * 2]
    halves = [Batch(rows[at], None, origins[at], parts[at]) for at in (slice(5), slice(5, 8))]
    write_vectors(halves, tmp_path / name, Header())
    batches = list(open_vectors(tmp_path / name).batches(size))
    assert not any(batch.parts[0] for batch in batches)
    assert np.array_equal(np.vstack([batch.vectors for batch in batches]), rows)
    assert [origin for batch in batches for origin in batch.origins] == origins
    assert open_vectors(tmp_path / name).origins_of([5, 0]) == [origins[5], None]
    assert load_origins(tmp_path / name) == [origins[row] for row in (0, 1, 5, 6)]


def test_what_a_file_cannot_hold_is_refused(codec, tmp_path):
    vectors = codec.encode(TREES)
    with pytest.raises(TreevecError, match="cannot hold origins"):
        save_vectors(vectors, tmp_path / "a.npy", codec, origins=TREES)
    with pytest.raises(TreevecError, match="2 origins"):
        save_vectors(vectors, tmp_path / "a", codec, origins=TREES[:2])
    write_vectors([Batch(vectors, parts=np.array([0, 2, 1]))], tmp_path / "a.parquet", Header())
    with pytest.raises(TreevecError, match=r"row 1: .*in order"):
        load_vectors(tmp_path / "a.parquet")


def test_the_files_of_version_2_open():
    codec = treevec.load(FIXTURES / "version-1" / "tpr.codec")
    vectors, folder = load_vectors(FIXTURES / "version-1" / "tpr.vectors"), FIXTURES / "version-2"
    scaled = vectors / abs(vectors).max() * 127
    np.testing.assert_allclose(load_vectors(folder / "int8.vectors", codec), scaled, atol=0.51)
    np.testing.assert_allclose(load_vectors(folder / "bfloat16.vectors"), vectors, 2**-8, 1e-5)
    for kind in ("vectors", "parquet"):
        file = open_vectors(folder / f"origins-and-parts.{kind}", codec)
        assert list(file.origins) == [("news/é.conllu", 12, "news-3"), None, None]
        assert file.parts.tolist() == [0, 0, 1]
        np.testing.assert_allclose(file.vectors[:], vectors[[0, 1, 1]], atol=1e-5)


def test_a_parquet_folder_with_subfolders_and_mixed_types(codec, tmp_path):
    vectors = codec.encode(TREES)
    for name, rows in [
        ("2", vectors[:2]),
        ("10.parquet", vectors[2:].astype("f2")),
        ("_x", vectors),
    ]:
        (tmp_path / name).mkdir()
        save_vectors(rows, tmp_path / name / "a.parquet", codec)
    expected = np.vstack([vectors[:2], vectors[2:].astype("f2")])
    assert np.array_equal(load_vectors(tmp_path, codec), expected)


def test_pandas_keeps_the_fingerprint_and_its_loss_has_a_remedy(codec, tmp_path, caplog):
    save_vectors(codec.encode(TREES), tmp_path / "a.parquet", codec)
    frame = pd.read_parquet(tmp_path / "a.parquet").assign(mine=1)
    frame.to_parquet(tmp_path / "b.parquet")
    with pytest.raises(TreevecError, match="another codec"):
        load_vectors(tmp_path / "b.parquet", fitted(seed=1))
    frame.attrs.clear()
    frame.to_parquet(tmp_path / "b.parquet")
    load_vectors(tmp_path / "b.parquet", codec)
    assert "has no fingerprint" in caplog.text
    with pytest.raises(TreevecError, match=r"b\.parquet has no fingerprint.*save_vectors"):
        load_vectors(tmp_path, codec)


@full_kinds
def test_a_codec_reads_the_vectors_of_those_that_it_extends(codec, tmp_path, name):
    class Grown(treevec.TPRCodec):
        ancestors = (codec.fingerprint,)

    grown = Grown(8, 4, seed=1).fit(TREES)
    save_vectors(codec.encode(TREES), tmp_path / name, codec)
    assert len(load_vectors(tmp_path / name, grown)) == 3
    save_vectors(grown.encode(TREES), tmp_path / f"new-{name}", grown)
    with pytest.raises(TreevecError, match="a codec that extends this one"):
        load_vectors(tmp_path / f"new-{name}", codec)
    if name.endswith("parquet"):
        assert len(load_vectors(tmp_path, grown)) == 6


@pytest.mark.parametrize("name", ["v", "v.parquet"])
def test_a_file_with_parts_gives_one_of_everything_for_each_tree(name, tmp_path):
    small = treevec.loads("(NP dogs)\n(NP cats)")
    trees = [small[0], treevec.Tree("list", small * 400), small[1]]
    codec, path = treevec.CompactCodec(256).fit(small), tmp_path / name
    treevec.encode_file(iter(trees), path, codec)
    results = list(treevec.decode_file(path, codec))
    assert [(result.tree, result.exact) for result in results] == [(tree, True) for tree in trees]
    assert treevec.load_origins(path) == [tree.origin for tree in trees]
    with pytest.raises(treevec.TreevecError, match="1 of its 3 trees in parts, such as tree 1"):
        treevec.load_vectors(path, codec)
    rows = treevec.load_vectors(path, codec, lossy=True)
    np.testing.assert_array_equal(rows, codec.encode(trees, lossy=True))
    assert len(treevec.load_vectors(path, lossy=True)) == 3


def test_a_codec_without_parts_writes_nothing_of_a_tree_that_it_would_lose(tmp_path):
    trees = [treevec.Tree("a"), treevec.Tree("a", map(treevec.Tree, "abcdefghij" * 9))]
    codec = treevec.TPRCodec(20, 50).fit(trees)
    with pytest.raises(treevec.TreevecError, match=r"tree 1 would not come back.*role_dim"):
        treevec.encode_file(trees, tmp_path / "v", codec)
    assert not list(tmp_path.iterdir())
    treevec.encode_file([*trees, treevec.Tree("unseen")], tmp_path / "v", codec, lossy=True)
    assert treevec.load_vectors(tmp_path / "v", codec).any(axis=1).tolist() == [True] * 3


def test_a_file_keeps_no_folder_above_the_one_that_was_named(tmp_path):
    (folder := tmp_path / "private" / "trees").mkdir(parents=True)
    (folder / "a.mrg").write_text("(NP dogs)")
    trees = treevec.read(folder / "a.mrg")
    treevec.encode_file(trees, tmp_path / "v", treevec.CompactCodec(64).fit(trees))
    assert [origin.file for origin in treevec.load_origins(tmp_path / "v")] == ["a.mrg"]
    assert b"private" not in (tmp_path / "v").read_bytes()
