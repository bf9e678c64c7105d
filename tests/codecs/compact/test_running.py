"""Threads, forks, signals, other processes and imports."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treevec


@pytest.fixture(scope="module")
def vectors(codec, treebank):
    """Noisy enough that decoding is a close thing, so that any leftover state would show."""
    clean = codec.encode(treebank)
    return clean + np.random.default_rng(0).normal(0, 0.06, clean.shape).astype(np.float32)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_results_depend_on_neither_threads_nor_batch(codec, treebank, vectors):
    alone = [codec.decode(vector, threads=1)[0] for vector in vectors]
    assert codec.decode(vectors, threads=3) == alone
    assert codec.decode(vectors[::-1], threads=1) == alone[::-1]
    singly = np.concatenate([codec.encode([tree], threads=1) for tree in treebank])
    np.testing.assert_array_equal(codec.encode(treebank * 20, threads=3), np.tile(singly, (20, 1)))


def test_one_codec_serves_several_threads_at_once(codec, vectors):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(codec.decode, [vectors] * 4)) == [codec.decode(vectors)] * 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_decoding_works_after_a_fork(codec, vectors):
    expected = codec.decode(vectors, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(codec.decode, [vectors]).get(timeout=120) == expected


def test_another_process_gives_the_same_vectors_and_trees(codec, treebank, tmp_path):
    codec.save(tmp_path / "codec")
    treevec.write(treebank, tmp_path / "trees.jsonl")
    code = """import treevec
codec, trees = treevec.load("codec"), treevec.read("trees.jsonl")
treevec.save_vectors(vectors := codec.encode(trees), "vectors.npy", codec)
print([result.tree for result in codec.decode(vectors)] == trees)"""
    assert python(code, cwd=tmp_path).communicate()[0] == "True\n"
    np.testing.assert_array_equal(np.load(tmp_path / "vectors.npy"), codec.encode(treebank))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_a_decode_that_would_take_hours():
    code = """import signal, treevec
from treevec import Tree
signal.signal(signal.SIGINT, signal.default_int_handler)
tree = Tree("r", [Tree(str(i)) for i in range(5000)])
codec = treevec.CompactCodec(8192, decay=1, sibling=1).fit([tree])
codec.decode(codec.encode([Tree("1")]))
vectors = codec.encode([tree] * 50, lossy=True)
try:
    print("decoding", flush=True)
    codec.decode(vectors, effort=1000, threads=1)
except KeyboardInterrupt:
    print("stopped")"""
    with python(code) as child:
        try:
            assert child.stdout.readline() == "decoding\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped\n"
        finally:
            child.kill()


def test_importing_and_help_load_nothing_heavy():
    code = """import sys, treevec.cli.main
treevec.CompactCodec
sys.argv = ["treevec", "--help"]
try: treevec.cli.main.main()
except SystemExit: print({"scipy", "torch"} & sys.modules.keys())"""
    output = python(code).communicate()[0]
    assert "roundtrip" in output
    assert output.endswith("set()\n")
