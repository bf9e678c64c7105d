"""Running experiments into a folder: NAME.json and NAME.png for each, and report.md for all."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from threadpoolctl import threadpool_limits

from treevec import __version__
from treevec._plumbing.atomic import replacing
from treevec._plumbing.plots import new_figure
from treevec.errors import MissingExtraError, TreevecError
from treevec.experiments import MODULES
from treevec.experiments.base import Run, Table, read_json, write_json
from treevec.experiments.data import MissingDataError

Outcome = dict[str, Any]
HOW_TO_READ = (
    "A test on a sampled figure passes if all of its 95% interval does, and fails if none of it "
    "does. Otherwise, or if the run is smaller than the test asks, the run cannot tell."
)
SECTION = """## {name}

{title} A {size} run, with seed {seed}.

| The paper | Our result | Test | Verdict |
|---|---|---|---|
{rows}
![{name}]({name}.png)"""


def experiment(name: str) -> ModuleType:
    return import_module(f"treevec.experiments.{MODULES[name]}")


def reproduce(names: Iterable[str], folder: Path, settings: Run) -> Iterator[Outcome]:
    """Run experiments, and yield each one's outcome as it ends.

    One that lacks its data or an extra has only its `name`, and the remedy as `skipped`.
    """
    try:
        (folder / "steps").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TreevecError(f"cannot write in {folder}: {error.strerror}. Choose another") from error
    skipped: dict[str, Outcome] = {}
    for name in names:
        try:
            outcome = _measure(name, folder, settings)
        except (MissingDataError, MissingExtraError) as error:
            outcome = skipped[name] = {"name": name, "skipped": str(error)}
        else:
            write_json(folder / f"{name}.json", outcome)
            with new_figure(folder / f"{name}.png") as figure:
                experiment(name).draw(outcome["numbers"], figure)
        _write_report(folder, skipped)
        yield outcome


def _measure(name: str, folder: Path, settings: Run) -> Outcome:
    chosen = experiment(name)
    journal = folder / "steps" / f"{name}.{settings.size}.json"
    inputs = settings.data.identity(getattr(chosen, "NEEDS", ()))
    run = replace(settings, journal=journal, inputs=inputs)
    with threadpool_limits(run.threads):
        numbers = chosen.measure(run)
    paper = str(import_module(str(chosen.__package__)).__doc__).splitlines()[0].removesuffix(".")
    return {
        "name": name,
        "version": __version__,
        "title": f"{paper}. {chosen.__doc__}",
        "size": run.size,
        "seed": run.seed,
        "claims": [asdict(c) | {"verdict": c.verdict} for c in chosen.claims(numbers)],
        "numbers": numbers,
    }


def _write_report(folder: Path, skipped: dict[str, Outcome]) -> None:
    """It covers every result of this version in the folder, so that separate runs add up."""
    sections = [f"# The papers' claims beside our results\n\n{HOW_TO_READ}"]
    for name in MODULES:
        outcome = read_json(folder / f"{name}.json")
        if outcome.get("version") == __version__:
            row = "| {paper} | {ours} | {test} | {verdict} |\n"
            rows = Table(outcome["claims"]).listed(row, "")
            sections.append(SECTION.format(rows=rows, **outcome))
        elif name in skipped:
            sections.append(f"## {name}\n\nSkipped: {skipped[name]['skipped']}")
    with replacing(folder / "report.md") as draft:
        draft.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
