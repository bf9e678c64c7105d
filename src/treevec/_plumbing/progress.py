"""Progress bars, drawn on standard error and only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

Advance = Callable[[int], None]  # moves a bar on by some steps


@contextmanager
def progress_bar(
    description: str, total: int | None = None, show: bool = True
) -> Iterator[Advance]:

    if not (show and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))
