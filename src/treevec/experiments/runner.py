"""Running experiments into a folder: NAME.json and NAME.png for each, and report.md for all."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from treevec import __version__
from treevec._plumbing.atomic import replacing
from treevec.errors import MissingExtraError, TreevecError, needs_extra
from treevec.experiments.base import Experiment, Run, read_json, write_json
from treevec.experiments.catalogue import MODULES
from treevec.experiments.data import MissingDataError

Outcome = dict[str, Any]
HOW_TO_READ = (
    "A test on a sampled figure passes if all of its 95% interval does, and fails if none of it "
    "does. Otherwise, or if the run is smaller than the test asks, the run cannot tell."
)


def experiment(name: str) -> Experiment:
    """The experiment of a name in the catalogue."""
    found: Experiment = import_module(f"treevec.experiments.{MODULES[name]}").EXPERIMENT
    return found


def reproduce(names: Iterable[str], folder: Path, settings: Run) -> Iterator[Outcome]:
    """Run experiments, and yield each one's outcome as it ends.

    One that lacks its data or an extra has only its `name`, and the remedy as `skipped`.
    """
    with needs_extra("plot"):
        from treevec.experiments.plots import save_figure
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
            save_figure(experiment(name), outcome["numbers"], folder / f"{name}.png")
        _write_report(folder, skipped)
        yield outcome


def _measure(name: str, folder: Path, settings: Run) -> Outcome:
    chosen = experiment(name)
    journal = folder / "steps" / f"{name}.{settings.size}.json"
    run = replace(settings, journal=journal, inputs=settings.data.identity(chosen.needs))
    with threadpool_limits(run.threads):
        numbers = chosen.measure(run)
    return {
        "name": name,
        "version": __version__,
        "title": chosen.title,
        "size": run.size,
        "seed": run.seed,
        "claims": [asdict(c) | {"verdict": c.verdict} for c in chosen.claims(numbers)],
        "numbers": numbers,
    }


def _write_report(folder: Path, skipped: dict[str, Outcome]) -> None:
    """The report covers every result of this version in the folder, so that separate runs add up."""
    lines = ["# The papers' claims beside our results", "", HOW_TO_READ]
    for name in MODULES:
        outcome = read_json(folder / f"{name}.json")
        if outcome.get("version") == __version__:
            lines += _section(outcome)
        elif name in skipped:
            lines += ["", f"## {name}", "", f"Skipped: {skipped[name]['skipped']}"]
    with replacing(folder / "report.md") as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _section(outcome: Outcome) -> list[str]:
    name = outcome["name"]
    return [
        "",
        f"## {name}",
        "",
        f"{outcome['title']}. A {outcome['size']} run, with seed {outcome['seed']}.",
        "",
        "| The paper | Our result | Test | Verdict |",
        "|---|---|---|---|",
        *(
            f"| {claim['paper']} | {claim['ours']} | {claim['test']} | {claim['verdict']} |"
            for claim in outcome["claims"]
        ),
        "",
        f"![{name}]({name}.png)",
    ]
