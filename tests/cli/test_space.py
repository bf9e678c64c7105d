import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

import treevec
from treevec import Tree
from treevec.cli.main import app

TREES = treevec.read(Path(__file__).parents[2] / "examples" / "treebank.mrg")
CORPUS = [Tree("DOC", TREES), *TREES]


def run(line, code=0):
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def _encoded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treevec.write(CORPUS, "in.mrg")
    run("fit in.mrg --method space -o c")
    run("encode in.mrg --codec c -o v")


def test_trees_of_any_size_come_back_and_are_searched_by_their_own_vectors():
    assert treevec.loads(run("decode v --codec c").stdout) == CORPUS
    assert "fragments" not in load_file("v")
    query = Tree("Q", TREES[5].children)
    report = json.loads(
        run(["search", treevec.dumps(query), *["--in", "v", "--codec", "c", "--json"]]).stdout
    )
    [hit, *_] = report["hits"][0]
    assert (report["metric"], hit["row"], hit["exact"]) == ("euclidean", 6, True)
    between = np.linalg.norm(np.subtract(*treevec.load("c").encode([query, TREES[5]])))
    assert hit["distance"] == pytest.approx(between, rel=1e-4)
    [[hit]] = treevec.TreeIndex("v", treevec.load("c")).search([Tree("DOC", TREES[1:])], k=1)
    assert (hit.row, hit.tree, hit.exact) == (0, CORPUS[0], True)


def test_other_vectors_decode_with_exit_3():
    np.save("mean.npy", treevec.load("c").encode(TREES).mean(axis=0))
    result = run("decode mean.npy --codec c --effort 0.1", code=3)
    assert treevec.loads(result.stdout)[0].label == "S" and "the nearest" in result.stderr
    assert "leave out --weights" in run("encode in.mrg --codec c -o w --weights idf", 2).stderr
