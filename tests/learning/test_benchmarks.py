import runpy
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.parametrize(
    ("name", "line"),
    [("calls", "Intent classifier and CRF: trained"), ("transduce", "exported: the same trees")],
)
def test_the_quick_mode_runs(name, line, monkeypatch, capsys):
    for module in "torch", "pycrfsuite", "sklearn", "onnxruntime", "jsonschema":
        pytest.importorskip(module)
    monkeypatch.syspath_prepend(BENCHMARKS)
    runpy.run_path(str(BENCHMARKS / f"{name}.py"))["main"](["--quick"])
    assert line in capsys.readouterr().out
