import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import treevec
from treevec._plumbing.drawing import svg
from treevec.cli.main import app
from treevec.vectors import base

TREEBANK = Path(__file__).parents[2] / "examples" / "treebank.mrg"
TREES = treevec.read(TREEBANK)
NARROW = "--method tpr --role-dim 20"


def run(line, code=0, input=None):
    result = CliRunner().invoke(app, line, input=input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(base, "BATCH_ROWS", 16)
    shutil.copy(TREEBANK, "in.mrg")
    treevec.TPRCodec(filler_dim=32).fit(TREES).save("c")


@pytest.mark.parametrize("vectors", ["v", "v.npy", "v.parquet"])
def test_fit_encode_decode(vectors):
    fitted = json.loads(run("fit in.mrg -o c --json").stdout)
    assert (fitted["method"], fitted["dim"], fitted["trees"]) == ("compact", 1024, 60)
    assert run(f"encode in.mrg --codec c -o {vectors} --verify").stdout == ""
    result = run(f"decode {vectors} --codec c")
    assert treevec.loads(result.stdout) == TREES
    assert "60 exact" in result.stderr


def test_roundtrip_reports_by_bins():
    report = json.loads(run(f"roundtrip - {NARROW} --json", input=TREEBANK.read_bytes()).stdout)
    codec = treevec.TPRCodec(role_dim=20).fit(TREES)
    score = treevec.score(
        TREES, [result.tree for result in codec.decode(codec.encode(TREES, lossy=True))]
    )
    assert 0 < report["whole"] == score.whole < report["trees"] == 60
    assert [row["error"] for row in report["bins"]] == [b.error for b in score.by_size().values()]
    assert len(report["failed"]) == 60 - report["exact"]
    result = run(f"roundtrip in.mrg {NARROW}")
    assert f"whole  {score.whole} (" in result.stdout
    assert codec.diagnose(TREES[report["failed"][0]]) in result.stderr


def test_a_lossy_codec_is_scored_against_the_originals():
    report = json.loads(run("roundtrip in.mrg --method sraam --lossy --json").stdout)
    assert (report["whole"], report["exact"], report["failed"]) == (60, 0, [])


def test_inexact_trees_are_written_and_named_with_exit_3():
    run(f"fit in.mrg -o c {NARROW}")
    verified = json.loads(run("encode in.mrg --codec c -o v --verify --lossy --json", 3).stdout)
    decoded = json.loads(run("decode v --codec c -o out.jsonl --json", 3).stdout)
    changed = [n for n, tree in enumerate(treevec.read("out.jsonl")) if tree != TREES[n]]
    assert changed == verified["failed"] == decoded["failed"] != []
    assert f"found: {changed[0]}, {changed[1]}," in run("decode v --codec c", 3).stderr


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        ("a.nwk", "(a:1,b:2)r;\n", "--branch-lengths"),
        ("a.jsonl", '{"a":[1,"1"]}\n[]\n', ""),
        ("a.conllu", "1\ta\tb\tX\t_\t_\t0\troot\t_\t_\n\n", "--columns lemma"),
        ("a.xml", '<a k="v">t</a>\n', ""),
        ("a.py", "def f(x):\n    return x\n\n\n", "--functions"),
    ],
)
def test_trees_return_to_the_format_they_came_from(name, text, option):
    Path(name).write_text(text)
    run(f"fit {name} -o c --method tpr {option}")
    run(f"encode {name} --codec c -o v {option}")
    run(f"decode v --codec c -o back.{name}")
    assert run("decode v --codec c").stdout == Path(f"back.{name}").read_text() == text


def test_a_tree_that_the_format_cannot_carry_stops_the_write_unless_it_may_be_skipped():
    treevec.write([TREES[0], treevec.Tree("a b"), TREES[1]], "in.jsonl")
    run("fit in.jsonl -o c --method tpr")
    run("encode in.jsonl --codec c -o v")
    treevec.write(TREES[5], "out.mrg")
    assert "tree 1" in run("decode v --codec c -o out.mrg", 1).stderr
    assert treevec.read("out.mrg") == [TREES[5]]
    assert "skipped tree 1" in run("decode v --codec c -o out.mrg --skip-bad").stderr
    assert treevec.read("out.mrg") == TREES[:2]


def test_skip_bad_reports_once():
    Path("bad.mrg").write_text("(A b)\n(C d))\n(A b)\n")
    assert "bad.mrg, line 2" in run("roundtrip bad.mrg --method tpr", 1).stderr
    result = run("roundtrip bad.mrg --method tpr --skip-bad --json")
    assert result.stderr.count("skipped bad.mrg, line 2") == 1
    assert {"trees": 2, "skipped": 1}.items() <= json.loads(result.stdout).items()


def test_errors_count_through_the_whole_stream():
    Path("more.mrg").write_text("(S unheard)")
    assert "tree 60: " in run("encode in.mrg more.mrg --codec c -o v", 1).stderr
    assert not Path("v").exists()
    vectors = treevec.load("c").encode(TREES)
    vectors[41, 0] = np.inf
    np.save("v.npy", vectors)
    assert "v.npy, row 41: " in run("decode v.npy --codec c -o out.mrg", 1).stderr


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit in.mrg -o x --method tpr --dim 9", 2, "--dim does not apply"),
        ("fit in.mrg -o x --lossy", 2, "--lossy does not apply"),
        ("fit in.mrg -o x --method sraam --dim wide", 2, "'wide'"),
        ("fit in.mrg -o x --method hrr", 2, "not one of"),
        ("roundtrip in.mrg --method tpr --effort 2", 2, "only to the compact"),
        ("encode in.mrg --codec c -o x --threads 0", 2, "--threads"),
        ("decode v --codec c --json", 2, "-o"),
        ("show in.mrg -o x.png", 2, ".svg"),
        ("fit none.mrg -o x", 1, "no file or folder 'none.mrg'"),
        ("fit - -o x", 1, "no trees"),
        ("fit in.mrg -o .", 1, "it is a folder"),
        ("fit in.mrg -o no/x", 1, "no folder"),
        ("fit in.mrg -o ./in.mrg", 1, "also an input"),
        ("fit . -o in.mrg", 1, "also an input"),
        ("encode in.mrg --codec c -o c", 1, "also an input"),
        ("encode in.mrg --codec in.mrg -o x", 1, "did not write it"),
        ("encode in.mrg --codec c -o -", 1, "pipe"),
        ("decode c --codec c", 1, "not vectors"),
        ("show in.mrg --index 60", 1, "from 0 to 59"),
        ("show c", 1, "not text"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(line, code, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, code)
    assert message in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_show():
    assert run("show - -n 2", input="(A b \x1b)(C d)(E f)").stdout == "A\n├─ b\n└─ \\x1b\n\nC ─ d\n"
    assert treevec.loads(run("show in.mrg -i 3 -n 2 --json").stdout) == TREES[3:5]
    run("show in.mrg --index 7 -o tree.svg")
    assert Path("tree.svg").read_text("utf-8") == svg(TREES[7])
