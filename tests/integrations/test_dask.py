"""On a real cluster of two processes, started here on localhost."""

import os
import runpy
import signal
import socket
import sys
from functools import partial
from pathlib import Path

import dask.bag
import numpy as np
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import treevec
from treevec import TreevecError
from treevec.cli.main import app
from treevec.integrations.dask import decode, encode, fit, read, scheduler
from treevec.vectors import base

EXAMPLES = Path(__file__).parents[2] / "examples"
TREES = treevec.read(EXAMPLES / "treebank.mrg")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def codec():
    return treevec.CompactCodec().fit(TREES)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    for number in range(12):
        treevec.write(TREES[5 * number :][:5], tmp_path / "corpus" / f"{number:02}.mrg")
    return tmp_path / "corpus"


def test_the_same_codec_vectors_and_order_as_one_process(client, codec, corpus, tmp_path):
    trees = read(corpus, partition_bytes=1)
    assert trees.npartitions == 12
    fitted = fit(treevec.CompactCodec(), trees)
    fitted.save(tmp_path / "many")
    codec.save(tmp_path / "one")
    assert (tmp_path / "many").read_bytes() == (tmp_path / "one").read_bytes()
    encode(fitted, trees, tmp_path / "v")
    assert np.array_equal(treevec.load_vectors(tmp_path / "v", codec), codec.encode(TREES))
    assert decode(fitted, tmp_path / "v").compute() == codec.decode(codec.encode(TREES))


def test_other_codecs_empty_partitions_and_errors(client, tmp_path):
    trees = dask.bag.from_sequence(TREES[:4], npartitions=4).filter(lambda tree: tree != TREES[1])
    codec = fit(treevec.TPRCodec(filler_dim=16), trees)
    encode(codec, trees, tmp_path / "v")
    assert [result.tree for result in decode(codec, tmp_path / "v")] == [TREES[0], *TREES[2:4]]
    with pytest.raises(TreevecError, match="partition 1, tree 0: "):
        encode(codec, dask.bag.from_sequence(TREES[:2], npartitions=2), tmp_path / "w")
    assert [path.name for path in tmp_path.iterdir()] == ["v"]


def test_origins_go_there_and_back(client, corpus, monkeypatch):
    monkeypatch.chdir(corpus.parent)
    origins = [tree.origin for tree in treevec.read("corpus/01.mrg")]
    trees = read("corpus/01.mrg")
    codec = fit(treevec.TPRCodec(filler_dim=16), trees)
    encode(codec, trees, "v")
    assert [result.tree.origin for result in decode(codec, "v")] == origins
    assert origins[4] == ("corpus/01.mrg", 5, None)


def test_trees_that_are_too_large_are_written_in_parts_or_lossily(client, codec, tmp_path):
    large = treevec.Tree("long " * 300).with_origin(treevec.Origin("a.mrg", 7))
    trees = dask.bag.from_sequence([*TREES[:3], large], npartitions=2)
    encode(codec, trees, tmp_path / "v")
    assert [result.tree for result in decode(codec, tmp_path / "v")] == [*TREES[:3], large]
    encode(codec, trees, tmp_path / "lossy", lossy=True)
    assert [result.exact for result in decode(codec, tmp_path / "lossy")] == [True] * 3 + [False]


def test_the_draft_is_as_open_as_its_place_and_hides_no_error(tmp_path, monkeypatch):
    def look(tree):
        modes.extend(draft.stat().st_mode & 0o777 for draft in tmp_path.iterdir())
        raise TreevecError("the real error")

    def refuse(*args, **kwargs):
        raise OSError("the clean-up's error")

    modes, codec = [], treevec.TPRCodec().fit(TREES[:1])
    tmp_path.chmod(0o777)
    monkeypatch.setattr(os, "rmdir", refuse)
    with dask.config.set(scheduler="sync"), pytest.raises(TreevecError, match="the real error"):
        encode(codec, dask.bag.from_sequence(TREES[:1]).map(look), tmp_path / "v")
    assert modes == [0o777]


def test_the_commands(client, codec, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(base, "BATCH_ROWS", 7)
    for line in ["fit corpus -o c", "encode corpus --codec c -o v", "decode v --codec c -o a.mrg"]:
        result = CliRunner().invoke(app, f"{line} --scheduler {client.scheduler.address}")
        assert result.exit_code == 0, result.output
    assert np.array_equal(treevec.load_vectors("v", codec), codec.encode(TREES))
    assert treevec.read("a.mrg") == TREES


def test_the_example(client, corpus, tmp_path, monkeypatch, capsys):
    arguments = [corpus, tmp_path / "v", "--scheduler", client.scheduler.address]
    monkeypatch.setattr(sys, "argv", ["dask_corpus.py", *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / "dask_corpus.py"), run_name="__main__")
    assert "60 of 60 vectors decode exactly" in capsys.readouterr().out


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer(corpus, monkeypatch, listens):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        result = CliRunner().invoke(app, ["roundtrip", str(corpus), "--scheduler", address])
    assert result.exit_code == 1
    assert f"no Dask scheduler answers at {address}" in result.stderr


def test_a_worker_killed_midway(client, codec, corpus, tmp_path):
    def die_once(marker, test_process, tree):
        if tree == TREES[32] and not marker.exists() and os.getpid() != test_process:
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return tree

    trees = read(corpus, partition_bytes=1).map(partial(die_once, tmp_path / "died", os.getpid()))
    encode(codec, trees, tmp_path / "v")
    assert (tmp_path / "died").exists()
    assert np.array_equal(treevec.load_vectors(tmp_path / "v", codec), codec.encode(TREES))


def test_a_space_is_the_same_as_in_one_process(client, corpus, tmp_path):
    trees = read(corpus, partition_bytes=5000)
    space = fit(treevec.TreeSpace(), trees)
    assert space.fingerprint == treevec.TreeSpace().fit(TREES).fingerprint
    encode(space, trees, tmp_path / "v")
    assert [result.tree for result in decode(space, tmp_path / "v")] == TREES


def test_origins_keep_the_named_folder_and_none_above(client, codec, corpus, tmp_path):
    encode(codec, read(corpus, partition_bytes=3000), tmp_path / "v")
    files = {origin.file for origin in treevec.load_origins(tmp_path / "v")}
    assert files == {f"corpus/{path.name}" for path in corpus.iterdir()}
