"""The codecs' benchmarks run to their last line, so that they cannot rot."""

import runpy
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
LAST_LINES = {
    "accuracy": "1,500 to 2,000 nodes",
    "algebra": "Encode, learning fillers",
    "capacity": "A label",
    "clones": "fragments, 1024",
    "confidence": "A network's",
    "dask_cluster": "Ten times the trees",
    "guidance": "among 5 candidates",
    "noise": "effort 3",
    "scaling": "256",
    "search": "FAISS",
    "space": "noise gives a well-formed tree",
    "speed": "against its floor",
}


@pytest.fixture
def last_line(monkeypatch, capsys):
    def run(name):
        monkeypatch.syspath_prepend(BENCHMARKS)
        monkeypatch.setattr(sys, "argv", [name, "--quick"])
        monkeypatch.delitem(sys.modules, "common", raising=False)
        runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()[-1]

    return run


@pytest.mark.parametrize("name", LAST_LINES)
def test_a_quick_run(last_line, name):
    assert LAST_LINES[name] in last_line(name)


def test_the_search_for_a_false_certificate_finds_none(last_line):
    with pytest.raises(SystemExit) as stop:
        last_line("certificate")
    assert not stop.value.code
