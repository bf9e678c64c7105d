import runpy
from pathlib import Path

import pytest
from tiny_encoders import tiny_encoder

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def quick(monkeypatch, capsys):
    for module in "pycrfsuite", "sklearn", "onnxruntime", "jsonschema":
        pytest.importorskip(module)
    monkeypatch.syspath_prepend(BENCHMARKS)

    def run(name, *options):
        runpy.run_path(str(BENCHMARKS / f"{name}.py"))["main"](["--quick", *map(str, options)])
        return capsys.readouterr().out

    return run


def test_calls(quick):
    assert "Intent classifier and CRF: trained" in quick("calls")


def test_heads(quick):
    assert quick("heads").count("without the") == 3


def test_structures(quick):
    assert quick("structures").count("\t") == 16


def test_transduce_and_its_peers(quick, tmp_path):
    def starting_at_padding(model):
        model.config.decoder_start_token_id = model.generation_config.decoder_start_token_id = 0

    t5 = tiny_encoder(tmp_path, "t5", starting_at_padding)
    printed = quick("transduce", "--t5", t5, "--peers", "t5")
    assert "exported: the same trees" in printed
    assert all(f"{peer}: the mean" in printed for peer in ("t5", "nearest", "crf", "vector"))
