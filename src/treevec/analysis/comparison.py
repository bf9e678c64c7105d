"""Comparing role schemes on a held-out set of rows."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.atomic import FilePath
from treevec.analysis.decomposition import RoleDecomposition
from treevec.analysis.numbering import Unseen
from treevec.analysis.schemes import SCHEMES, SEQUENCE_SCHEMES, Structure
from treevec.errors import TreevecError
from treevec.tree import Tree

HELD_OUT_SHARE = 0.2
FEWEST_ROWS = 10
PLOT_KINDS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Result:
    """How well one scheme does. `unseen` counts the held-out rows' bindings."""

    scheme: str
    r_squared: float
    training_r_squared: float
    roles: int
    unseen: Unseen


def held_out_count(rows: int) -> int:
    return round(HELD_OUT_SHARE * rows)


def compare(
    structures: Sequence[Structure],
    vectors: NDArray[np.floating],
    schemes: Iterable[str] | None = None,
    *,
    seed: int = 0,
    progress: bool = False,
    **dims: int,
) -> Iterator[Result]:
    """Fit each scheme, by default all that suit the structures, on the same 80% of the rows."""
    if len(structures) < FEWEST_ROWS:
        raise TreevecError(f"{len(structures)} rows are too few: give at least {FEWEST_ROWS}")
    order = np.random.default_rng(seed).permutation(len(structures))
    halves = np.split(order, [held_out_count(len(order))])
    held_out, training = (([structures[row] for row in rows], vectors[rows]) for rows in halves)
    for scheme in schemes or (SCHEMES if isinstance(structures[0], Tree) else SEQUENCE_SCHEMES):
        model = RoleDecomposition(scheme, seed=seed, **dims).fit(*training, progress=progress)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # `unseen` reports it
            scores = model.score(*held_out), model.score(*training)
        yield Result(scheme, *scores, model._role_count(), model.unseen(held_out[0]))


def check_plot(path: FilePath) -> None:
    if PurePath(path).suffix.lower() not in PLOT_KINDS:
        raise TreevecError(f"cannot draw {path}: end its name in {', '.join(PLOT_KINDS)}")
    import treevec._plumbing.plots  # noqa: F401


def save_plot(results: list[Result], path: FilePath) -> None:
    from treevec._plumbing.plots import new_figure, paired_bars

    pair = {"training rows": [result.training_r_squared for result in results]}
    pair["held-out rows"] = [result.r_squared for result in results]
    with new_figure(path) as figure:
        figure.set_size_inches(6.5, 1.3 + 0.4 * len(results))
        axes = figure.subplots()
        paired_bars(axes, [result.scheme for result in results], pair, "%.2f", across=True)
        axes.set(xlabel="share of the variance explained (R squared)", xlim=(None, 1.08))
        figure.legend(loc="outside upper center", ncols=2)
