"""What both models get from their base, tried on the parser."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_encoders import tiny_encoder
from typer.testing import CliRunner

import treevec
from treevec import TreevecError
from treevec._plumbing.storage import read_stored, write_stored
from treevec.cli.main import app
from treevec.learning import Transducer
from treevec.parsing import Parser

onnx = pytest.importorskip("onnx")

ROOT = Path(__file__).parents[2]
TREES = treevec.read(ROOT / "examples" / "treebank.mrg")[:12]
LINES = ["The dog barked.", "Oh", "the dogs bark " * 9, ""]


def fitted(**options):
    return Parser("symbolic", **{"words": True, "epochs": 2, "device": "cpu"} | options).fit(TREES)


def results(parser):
    return [(parse.tree, parse.confidence) for parse in parser.parse(LINES)]


@pytest.fixture(scope="module")
def plain():
    return results(fitted())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    parser = fitted(encoder=tiny_encoder(folder / "bert"), epochs=6)
    parser.save(folder / "model")
    parser.export(folder / "small", LINES)
    return folder


def test_fits_in_threads_give_what_they_give_alone(plain):
    with ThreadPoolExecutor(2) as pool:
        same, other = pool.map(lambda seed: results(fitted(seed=seed)), [0, 1])
    assert same == plain != other


def test_another_default_type_changes_nothing_and_is_put_back(plain):
    torch.set_default_dtype(torch.float64)
    try:
        assert results(pickle.loads(pickle.dumps(fitted()))) == plain
        assert Transducer(steps=1).fit(["a"], [treevec.Tree("a")]).predict(["a"])[0].tree
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_fit_on_the_cpu_leaves_cuda_alone(plain, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("CUDA was started"))
    assert results(fitted()) == plain


@pytest.mark.parametrize("name", ["model", "small"])
def test_a_pickle_holds_the_stored_form_and_only_public_names(folder, name):
    parser = treevec.load(folder / name)
    data = pickle.dumps(parser)
    assert results(pickle.loads(data)) == results(parser)
    assert data.count(b"treevec.") == data.count(b"treevec.parsing:Parser") == 1


def test_an_untrained_model_pickles_with_its_options(plain):
    untrained = Parser("symbolic", words=True, epochs=2, device="cpu")
    assert results(pickle.loads(pickle.dumps(untrained)).fit(TREES)) == plain


def test_the_time_limit_is_reported(capsys):
    Parser("symbolic", epochs=10**6, minutes=1e-4).fit(TREES, progress=True)
    assert "The time limit allowed" in capsys.readouterr().err


def test_a_later_format_is_refused(folder, tmp_path):
    write_stored(tmp_path / "later", replace(read_stored(folder / "model"), version=99))
    with pytest.raises(TreevecError, match=r"version 99.*upgrade"):
        treevec.load(tmp_path / "later")


def test_an_exported_model_gives_like_results_whatever_the_batch(folder):
    whole, small = (treevec.load(folder / name) for name in ("model", "small"))
    assert small.evaluate(TREES).trees.f1 == pytest.approx(whole.evaluate(TREES).trees.f1, abs=3)
    assert results(small)[1] == (results(whole)[1][0], pytest.approx(results(whole)[1][1], 0.1))
    assert [small.parse([line])[0].tree for line in LINES] == [tree for tree, _ in results(small)]
    assert (folder / "small").stat().st_size < (folder / "model").stat().st_size / 2
    assert not any(part.encode() in (folder / "small").read_bytes() for part in (str(ROOT), ".py"))


def test_an_exported_model_answers_each_line_of_a_pipe_without_torch(folder):
    hidden = "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'onnx']))"
    program = f"{hidden}; from treevec.cli.main import main; main()"
    command = [sys.executable, "-c", program, "parse", "run", "-", "--model", folder / "small"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen([*command, "-o", "/dev/stdout"], **pipes) as process,
    ):
        try:
            for line, (tree, _) in zip(LINES, results(treevec.load(folder / "small")), strict=True):
                print(line, file=process.stdin)
                assert pool.submit(process.stdout.readline).result(60) == treevec.dumps(tree)
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_an_exported_file_cannot_read_another(folder, tmp_path):
    stored = read_stored(folder / "small")
    graph = onnx.load_from_string(stored.tensors["graph.shift"].tobytes())
    onnx.save(graph, tmp_path / "graph", save_as_external_data=True, location="weights")
    data = np.frombuffer((tmp_path / "graph").read_bytes(), np.uint8)
    write_stored(tmp_path / "bad", replace(stored, tensors=stored.tensors | {"graph.shift": data}))
    with pytest.raises(TreevecError, match="refers to another file"):
        treevec.load(tmp_path / "bad")


def test_the_command_exports_a_stored_parser_of_tags(tmp_path):
    old, small = ROOT / "tests" / "fixtures" / "version-1", tmp_path / "small"
    line = f"export {old / 'parser.model'} -o {small} --samples {old / 'parser.txt'}"
    assert "agree on 100.0% of 2 samples" in CliRunner().invoke(app, line).stdout
    parses = treevec.load(small).parse(treevec.parsing.iter_tagged(old / "parser.txt"))
    assert [parse.tree for parse in parses] == treevec.read(old / "parser.jsonl")
    assert (
        "not a transducer"
        in CliRunner().invoke(app, f"export {old / 'tpr.codec'} -o {small}").stderr
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda small: treevec.load(small).fit(TREES), "cannot be trained"),
        (lambda small: treevec.load(small).export(small), "exported already"),
        (lambda small: Parser().export(small), "not trained"),
        (lambda small: Parser(device="abacus"), "cannot use the device"),
        (lambda small: Parser(minutes=0), "above 0"),
    ],
)
def test_mistakes(folder, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(folder / "small")
