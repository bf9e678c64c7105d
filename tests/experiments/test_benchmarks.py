"""The benchmarks of the formats and of the papers' methods run to their last line."""

import gc
import logging
import runpy
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
LINES = {
    "formats": ["x nltk", "code     deep", "fit     peak", "1 the same again", "60 of 60 whole"],
    "raam": ["vectors differ by", "predicted to come back", "`SequentialRAAM()`"],
    "roles": ["R squared on the same rows", "parent"],
    "tpr": ["whole trees         12        12", "chained"],
}


@pytest.mark.skipif(sys.platform == "win32", reason="they measure memory as Unix does")
@pytest.mark.parametrize("name", LINES)
def test_a_quick_run(name, monkeypatch, capsys):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    for shared in "common", "sentences":
        monkeypatch.delitem(sys.modules, shared, raising=False)
    try:
        runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")
    finally:
        logging.disable(logging.NOTSET)
        gc.unfreeze()
    printed = capsys.readouterr().out
    assert [line for line in LINES[name] if line not in printed] == []
