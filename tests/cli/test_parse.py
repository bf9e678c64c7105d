import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import treevec
from treevec.cli.main import app

TREES = "(S (NP-SBJ (DT the) (NN dog)) (VP (VBZ barks)))\n(NP (CD 2) (NN dog))\n" * 4
LINES = "a/DT cat/NN purrs/VBZ\n\n1/2/CD cup/NN\n"
PARSED = "(S (NP (DT a) (NN cat)) (VP (VBZ purrs)))\n(-NONE- *)\n(NP (CD 1/2) (NN cup))\n"


def run(line, code=0, input=None):
    result = CliRunner().invoke(app, f"parse {line}", input=input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parse")
    kinds = {"m": "--state symbolic", "v": "", "narrow": "--state sraam --dim 1"}
    for name, options in kinds.items():
        run(f"train - -o {folder / name} --epochs 10 {options}", input=TREES)
    return folder


@pytest.fixture(autouse=True)
def folder(models, monkeypatch):
    monkeypatch.chdir(models)
    Path("lines").write_text(LINES)


def test_eval():
    report = json.loads(run("eval - --model m --json", input=TREES + "(VP (CD 2) (NN a))").stdout)
    assert report["precision"] == report["recall"] == report["f1"] == 100 * 16 / 17
    assert (report["sentences"], report["exact"]) == (9, 100 * 8 / 9)
    assert "F1            100.00%" in run("eval - --model m", input=TREES).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_run_reads_lines_as_people_save_them(encoding):
    data = LINES.replace("\n", " \r\n").replace(" c", "\t c").encode(encoding)
    assert run("run - --model m", input=data).stdout == PARSED


def test_run_writes_vectors_that_its_codec_decodes():
    run("run lines --model v --vectors -o vectors --save-codec codec")
    codec = treevec.load("codec")
    trees = [result.tree for result in codec.decode(treevec.load_vectors("vectors", codec))]
    assert trees == treevec.loads("(S (NP DT NN) (VP VBZ)) (-NONE- *) (NP CD NN)")


def test_fallbacks_warn_and_exit_3():
    result = run("run - --model narrow", 3, input=LINES + "new/XYZ cat/NN")
    assert len(treevec.loads(result.stdout)) == 4
    assert "line 4: its tree is flat, as the tag 'XYZ' is unknown" in result.stderr
    assert "its last vector does not decode" in result.stderr


def test_a_vector_that_does_not_decode_is_written_only_if_lossy():
    assert "--lossy" in run("run lines --model narrow --vectors -o flat", 1).stderr
    assert not Path("flat").exists()
    run("run lines --model narrow --vectors --lossy -o flat", 3)
    assert Path("flat").exists()


def test_round_brackets_are_escaped():
    assert run("run - --model m", input=":)/CD cup/NN").stdout == "(NP (CD :-RRB-) (NN cup))\n"


@pytest.mark.parametrize(
    ("line", "input", "code", "message"),
    [
        ("run - --model m -o out", LINES + "a/DT cat", 1, "line 4: 'cat' is not word/TAG"),
        ("run - --model m -o out", "cat/", 1, "line 1"),
        ("run - --model m -o out", "", 1, "it is empty"),
        ("run missing --model m", None, 1, "missing: No such file"),
        ("run lines --model lines", None, 1, "lines is damaged"),
        ("run lines --model m -o lines", None, 1, "also an input"),
        ("run lines --model v --vectors -o out --save-codec ./out", None, 1, "the same file"),
        ("run lines --model m --vectors -o out", None, 1, "m has no vectors"),
        ("run lines --model v --vectors", None, 2, "not text"),
        ("train - -o out --state symbolic --dim 64", TREES, 2, "need --state"),
    ],
)
def test_errors(line, input, code, message):
    assert message in run(line, code, input).stderr
    assert not Path("out").exists()


def test_a_codec_is_not_a_model():
    treevec.SimplifiedRAAM().fit(treevec.loads(TREES)).save("sraam")
    assert "holds 'sraam', not a parser" in run("run lines --model sraam", 1).stderr
