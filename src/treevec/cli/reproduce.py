"""The reproduce command."""

from pathlib import Path
from typing import Annotated

import typer

from treevec.cli.console import print_json, say
from treevec.cli.declaring import flag, option
from treevec.cli.options import AsJson, Threads
from treevec.experiments import MODULES


def _known(name: str | None) -> str | None:
    if name is not None and name not in MODULES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(MODULES)}")
    return name


def reproduce(
    output: Annotated[Path, option(..., "For numbers, figures and report.md.", "--output -o DIR")],
    name: Annotated[
        str | None,
        typer.Argument(
            callback=_known, help=f"One of {', '.join(MODULES)}; by default, all that have data."
        ),
    ] = None,
    quick: bool = flag("--quick", "Run small, in minutes; fewer claims get a verdict."),
    masc: Path | None = option(None, "The folder of MASC's Penn Treebank files.", "PATH"),
    word2vec: Path | None = option(
        None, "Word vectors, as text or .bin.  [default: NLTK's sample]", "PATH"
    ),
    nltk_data: Path | None = option(
        None, "A folder with NLTK's reuters, if not where NLTK looks.", "PATH"
    ),
    seed: int = option(0, "Chooses every random draw.", min=0),
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Rerun the papers' experiments, and set their claims beside the results.

    An interrupted run carries on where it stopped when given the same folder.
    """
    from treevec.experiments import runner
    from treevec.experiments.base import Run
    from treevec.experiments.data import Data

    data = Data(masc, word2vec, nltk_data)
    settings = Run("quick" if quick else "full", seed, data, threads, progress=True)
    done, skipped = {}, {}
    for outcome in runner.reproduce([name] if name else MODULES, output, settings):
        if "skipped" in outcome:
            skipped[outcome["name"]] = outcome["skipped"]
            say(f"Skipped {outcome['name']}: {outcome['skipped']}")
            continue
        done[outcome["name"]] = outcome["claims"]
        if not as_json:
            print(f"{outcome['name']}: {outcome['title']}")
            for claim in outcome["claims"]:
                print(f"  {claim['verdict']:12} {claim['paper']}")
                for part in filter(claim.get, ["ours", "test"]):
                    print(f"  {'':12} {part}: {claim[part]}", flush=True)
    if as_json:
        print_json({"experiments": done, "skipped": skipped})
    say(f"Wrote {output / 'report.md'}")
