import json
import runpy
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from treevec import TreevecError
from treevec.cli.main import app
from treevec.experiments import runner
from treevec.experiments.base import Claim, Run
from treevec.experiments.data import Data


class Toy:
    """Stands in for every experiment: three steps, of which one can be made to fail."""

    def __init__(self):
        self.worked, self.stop_at, self.needs = [], None, ()

    def work(self, point, rng):
        if point == self.stop_at:
            raise KeyboardInterrupt
        self.worked.append(point)
        return rng.random(2)

    def experiment(self, name):
        return SimpleNamespace(
            __doc__="A toy.",
            __package__="treevec.experiments.mccoy",
            measure=lambda run: {"draws": run.sweep("draw", range(3), self.work)},
            claims=lambda n: [Claim("Four draws", f"{len(n['draws'])} draws", "It is 4", False)],
            draw=lambda numbers, figure: None,
            NEEDS=self.needs,
        )


@pytest.fixture
def toy(monkeypatch):
    toy = Toy()
    monkeypatch.setattr(runner, "experiment", toy.experiment)
    return toy


def run_into(folder, settings, name="sphere"):
    [outcome] = runner.reproduce([name], folder, settings)
    return outcome


def command(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)])


def test_separate_runs_write_numbers_figures_and_one_report(toy, tmp_path):
    outcome = run_into(tmp_path, Run("quick"))
    run_into(tmp_path, Run("full"), "intrusion")
    assert json.loads((tmp_path / "sphere.json").read_text()) == outcome
    assert (tmp_path / "sphere.png").read_bytes().startswith(b"\x89PNG")
    report = (tmp_path / "report.md").read_text()
    assert report.count("| Four draws | 3 draws | It is 4 | differs |") == 2
    assert "A quick run" in report and "A full run" in report


def test_an_interrupted_run_carries_on_to_the_same_numbers(toy, tmp_path):
    toy.stop_at = 2
    with pytest.raises(KeyboardInterrupt):
        run_into(tmp_path, Run())
    toy.stop_at = None
    resumed = run_into(tmp_path, Run())
    assert toy.worked == [0, 1, 2]
    assert resumed == run_into(tmp_path / "afresh", Run())


def test_other_settings_other_data_or_a_damaged_journal_start_afresh(toy, tmp_path):
    toy.needs, masc = ("masc",), tmp_path / "masc.mrg"
    masc.write_text("(a b)")
    settings = Run(data=Data(masc))
    first = run_into(tmp_path, settings)
    masc.write_text("(a b) (c d)")
    run_into(tmp_path, settings)
    (tmp_path / "steps" / "sphere.full.json").write_text('{"settings": [')
    run_into(tmp_path, settings)
    run_into(tmp_path, replace(settings, size="quick"))
    assert run_into(tmp_path, replace(settings, seed=1))["numbers"] != first["numbers"]
    assert toy.worked == [0, 1, 2] * 5


def test_missing_data_is_skipped_with_the_way_to_get_it(tmp_path):
    result = command("tree-capacity", "-o", tmp_path, "--json")
    assert result.exit_code == 0
    assert "anc.org" in json.loads(result.stdout)["skipped"]["tree-capacity"]
    assert "Skipped tree-capacity" in result.stderr
    assert "Skipped: it needs MASC" in (tmp_path / "report.md").read_text()


def test_missing_nltk_data_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    assert "nltk.downloader" in run_into(tmp_path, Run(), "sentences")["skipped"]


def test_the_command_prints_claims_beside_results(toy, tmp_path):
    result = command("sphere", "--quick", "-o", tmp_path / "new" / "folder")
    assert result.exit_code == 0
    assert "differs      Four draws" in result.stdout and "ours: 3 draws" in result.stdout
    assert "test: It is 4" in result.stdout


def test_mistakes_are_named(tmp_path, monkeypatch):
    wrong = command("spear", "-o", tmp_path)
    assert wrong.exit_code == 2 and "sphere" in wrong.stderr
    with pytest.raises(TreevecError, match="nowhere does not exist: check --nltk-data"):
        Data(nltk_data=tmp_path / "nowhere")
    (tmp_path / "file").touch()
    with pytest.raises(TreevecError, match="cannot write in"):
        run_into(tmp_path / "file", Run())
    monkeypatch.delitem(sys.modules, "treevec._plumbing.plots")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TreevecError, match=r"matplotlib is not installed.*plot"):
        runpy.run_path(runner.__file__)
