import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

import treevec
from treevec import TreevecError, load_vectors, save_vectors
from treevec.storage import read_stored
from treevec.vectors.base import Origin
from treevec.vectors.files import open_vectors, write_vectors

TREES = treevec.loads("(A b)(A (B c) d)(B d)")
each_kind = pytest.mark.parametrize("name", ["a.vectors", "a.npy", "a.parquet"])


def fitted(seed=0, role_dim=8):
    return treevec.TPRCodec(role_dim, 4, seed=seed).fit(TREES)


@pytest.fixture
def codec():
    return fitted()


@each_kind
@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8"])
@pytest.mark.parametrize("count", [0, 3])
def test_vectors_come_back_in_their_type(codec, tmp_path, name, dtype, count):
    vectors = codec.encode(TREES)[:count].astype(dtype)
    save_vectors(vectors, tmp_path / name, codec)
    loaded = load_vectors(tmp_path / name, codec)
    assert np.array_equal(loaded, vectors)
    assert loaded.itemsize == vectors.itemsize


@each_kind
def test_batches_in_and_rows_out(tmp_path, name):
    rows = np.arange(3000, dtype=np.float32).reshape(-1, 3)
    write_vectors(
        ({"vectors": part} for part in np.array_split(rows, 7)), tmp_path / name, Origin()
    )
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
    version = json.dumps('"format_version": 1')[1:-1].encode()
    path.write_bytes(path.read_bytes().replace(version, version[:-1] + b"2"))
    with pytest.raises(TreevecError, match="upgrade"):
        load_vectors(path)
    codec.save(path)
    with pytest.raises(TreevecError, match="not vectors"):
        load_vectors(path)


@each_kind
def test_a_full_disk_leaves_the_earlier_file(tmp_path, name):
    def batches():
        yield {"vectors": np.ones((2, 2), np.float32)}
        raise OSError(28, "No space left on device")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(TreevecError, match="No space left"):
        write_vectors(batches(), tmp_path / name, Origin())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
