"""The manual's examples run, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from treevec.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, beside_examples):
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pytest.mark.parametrize(("name", "last"), [("choosing", "60 exact"), ("search", "Dogs")])
def test_commands_run(name, last, beside_examples):
    [commands] = blocks(ROOT / "docs" / f"{name}.md", "sh")
    for command in commands.splitlines():
        result = CliRunner().invoke(app, shlex.split(command)[1:])
        assert result.exit_code == 0
    assert last in result.output


def test_the_manual_stays_short():
    assert len(PAGES) <= 20
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) <= 30_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_a_network_learns_the_passive():
    main = runpy.run_path(os.fspath(ROOT / "examples" / "passive.py"))["main"]
    assert main(["--sentences", "3000", "--tests", "50", "--dim", "512", "--epochs", "25"]) > 0.7


def test_grafting_by_vector_equals_editing_the_tree(capsys):
    runpy.run_path(os.fspath(ROOT / "examples" / "swap_subjects.py"))["main"]([])
    done, total = re.search(r"(\d+) of (\d+) new sentences", capsys.readouterr().out).groups()
    assert int(done) == int(total) > 30
