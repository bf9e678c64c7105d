"""The commands' options for the compact codec."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import treevec
from treevec import Tree
from treevec.cli.main import app

TREEBANK = Path(__file__).parents[2] / "examples" / "treebank.mrg"
TREES = treevec.read(TREEBANK)
MIXED = [TREES[0], Tree("DOC", TREES), TREES[1]]


def run(line, code=0):
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def codec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TREEBANK, "in.mrg")
    treevec.write(MIXED, "mixed.mrg")
    (codec := treevec.CompactCodec(256).fit(TREES[:40])).save("c")
    return codec


def test_lossy_writes_a_row_for_each_tree_and_names_those_lost():
    assert "tree 1, mixed.mrg:2" in run("encode mixed.mrg --codec c -o v --lossy", 3).stderr
    report = json.loads(run("encode mixed.mrg --codec c -o v.npy --lossy --json", 3).stdout)
    assert (report["failed"], len(np.load("v.npy"))) == ([1], 3)


def test_a_file_that_cannot_hold_parts_is_not_written():
    assert "tree 1 (mixed.mrg:2)" in run("encode mixed.mrg --codec c -o v.npy", 1).stderr
    assert not Path("v.npy").exists()


@pytest.mark.parametrize("name", ["v", "v.parquet"])
def test_split_trees_are_joined_again(name):
    report = json.loads(run(f"encode mixed.mrg --codec c -o {name} --json").stdout)
    assert report["rows"] > report["trees"] == 3
    assert treevec.loads(run(f"decode {name} --codec c").stdout) == MIXED


def test_decode_diagnoses_the_vector():
    np.save("v.npy", treevec.CompactCodec(256, seed=9).fit(TREES).encode(TREES[:1]))
    assert "another codec" in run("decode v.npy --codec c --format jsonl", 3).stderr


def test_known_labels_and_grammar_hold_the_trees(codec):
    run("encode in.mrg --codec c -o v")
    trees = treevec.loads(
        run("decode v --codec c --known-labels --grammar --effort 0 --format jsonl", 3).stdout
    )
    assert trees[:40] == TREES[:40]
    assert {label for tree in trees for label in tree.preorder()[0]} <= set(codec.alphabet.labels)


def test_an_extended_codec_reads_the_old_files_and_not_the_reverse():
    run("encode in.mrg --codec c -o old")
    run("fit in.mrg --extend c -o grown")
    run("encode in.mrg --codec grown -o new")
    assert treevec.loads(run("decode old --codec grown").stdout) == TREES
    assert "extends this one" in run("decode new --codec c", 1).stderr
    assert "keeps the codec's settings" in run("fit in.mrg --extend c -o grown --dim 64", 2).stderr


def test_roundtrip_adds_the_stated_noise():
    mild, harsh = (
        json.loads(run(f"roundtrip in.mrg --dim 256 --snr {db} --effort 0.2 --json").stdout)
        for db in (25, 0)
    )
    assert (mild["snr"], mild["whole"], mild["exact"], mild["failed"]) == (25, 60, 0, [])
    assert len(harsh["failed"]) == 60 - harsh["whole"] > 10
    assert harsh["causes"][0]["cause"].startswith("noise:")


@pytest.mark.parametrize(
    "line",
    [
        "fit in.mrg --extend t -o g",
        "roundtrip in.mrg --method tpr --device cuda",
    ],
)
def test_other_codecs_refuse_these_options(line):
    treevec.TPRCodec(20, 10).fit(TREES).save("t")
    assert "only to the compact codec" in run(line, 2).stderr


def test_the_version_names_the_core(monkeypatch):
    monkeypatch.setenv("TREEVEC_CORE", "numpy")
    assert run("--version").stdout == f"treevec {treevec.__version__} (numpy core)\n"


def test_without_the_native_core_a_command_works_and_says_so_once(codec):
    treevec.save_vectors(codec.encode(TREES[:2]), "v", codec)
    code = (
        "import sys; sys.modules['treevec._core'] = None; from treevec.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "decode", "v", "--codec", "c"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert treevec.loads(done.stdout) == TREES[:2]
    assert done.stderr.count("install a C++ compiler") == 1
