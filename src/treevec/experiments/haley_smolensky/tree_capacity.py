"""Figure 6: the largest MASC trees that come back with under 1% error, by role and filler width."""

from collections import defaultdict
from itertools import product

import numpy as np

import treevec
from treevec._plumbing.plots import Figure, panels
from treevec.codecs.tpr import TPRCodec
from treevec.errors import TreevecError
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.haley_smolensky import inversions
from treevec.experiments.haley_smolensky.common import TOLERATED_ERROR
from treevec.scoring import BIN_WIDTH
from treevec.tree import Tree

NEEDS = ("masc",)

SIZE_LIMIT = 183  # the paper leaves out trees of this many nodes or more
ENOUGH_FILLER_DIM = 150
ENOUGH_TREES, ENOUGH_IN_A_BIN = 30_000, 300
"""Fewer trees have fewer labels to confuse, and a small sample misses the few trees that fail."""
METHODS = {"flags": "flags", "oracle": "oracle for final nodes", "magnitude": "magnitude threshold"}


def capacity(bins: dict[int, list[Tree]], sample: int, error: inversions.Inversion) -> Numbers:
    """Score `sample` trees of each bin, smallest first, until one fails; `limit` is its start."""
    errors = {}
    for start, trees in sorted(bins.items()):
        errors[start] = error(trees[:sample])
        if errors[start] >= TOLERATED_ERROR:
            return {"limit": start, "failed": True, "errors": errors}
    largest = max(tree.size for tree in bins[max(bins)])
    return {"limit": largest + 1, "failed": False, "errors": errors}


def exact_width(arity: int, levels: int) -> int:
    """The vector width that independent roles need: one dimension for each possible position."""
    return ENOUGH_FILLER_DIM * sum(arity**level for level in range(levels))


def measure(run: Run) -> Numbers:
    small = [tree for tree in run.data.trees if tree.size < SIZE_LIMIT]
    if not small:
        raise TreevecError(f"{run.data.masc} has no tree under {SIZE_LIMIT} nodes: give MASC")
    order = run.rng("trees").permutation(len(small))
    corpus = [small[row] for row in order[: run.pick(tiny=60, quick=2000, full=len(small))]]
    bins = defaultdict(list)
    for tree in corpus:
        bins[tree.size - tree.size % BIN_WIDTH].append(tree)
    role_dims = run.pick(tiny=[4, 200], quick=[50, 100, 200], full=[25, 50, 100, 150, 200])
    filler_dims = run.pick(tiny=[150], quick=[50, 150, 300], full=[25, 50, 100, 150, 200, 300])
    sample = run.pick(tiny=5, quick=15, full=300)
    slow_sample = run.pick(tiny=3, quick=5, full=60)
    max_arity = max(127, _widest(corpus))

    def tpr_cell(point: tuple[str, int, int], _: np.random.Generator) -> Numbers:
        method, role_dim, filler_dim = point
        codec = TPRCodec(role_dim, filler_dim, max_arity, run.seed)
        if method == "flags":
            found = capacity(bins, sample, inversions.by_codec(codec.fit(corpus), run.threads))
        else:
            reader = inversions.by_oracle if method == "oracle" else inversions.by_magnitude
            found = capacity(bins, slow_sample, reader(codec, corpus, filler_dim, run.seed))
        return {"method": method, "role_dim": role_dim, "filler_dim": filler_dim} | found

    def compact_cell(dim: int, _: np.random.Generator) -> Numbers:
        codec = treevec.CompactCodec(dim=dim, seed=run.seed).fit(corpus)
        return {"dim": dim} | capacity(bins, slow_sample, inversions.by_codec(codec, run.threads))

    points = [*product(["flags"], role_dims, filler_dims)]
    points += product(["oracle", "magnitude"], role_dims, [ENOUGH_FILLER_DIM])
    compact_dims = run.pick(tiny=[512], quick=[256, 1024], full=[64, 128, 192, 256, 512, 1024])
    up_to_150 = [tree for tree in small if tree.size <= 150] or small
    return {
        "trees": len(corpus),
        "samples": {"flags": sample, "others": slow_sample},
        "arity": _widest(up_to_150),
        "levels": max(tree.depth for tree in up_to_150) + 1,
        "cells": run.sweep("widths", points, tpr_cell),
        "compact": run.sweep("compact", compact_dims, compact_cell),
    }


def claims(numbers: Numbers) -> list[Claim]:
    flags, oracle, magnitude = (Table(numbers["cells"]).where(method=name) for name in METHODS)
    [headline] = flags.where(role_dim=200, filler_dim=ENOUGH_FILLER_DIM)
    wide = [cell for cell in flags if cell["filler_dim"] >= ENOUGH_FILLER_DIM]
    filler_dims = np.unique(flags.column("filler_dim"))
    means = {dim: flags.where(filler_dim=dim).column("limit").mean() for dim in filler_dims}
    widest, enough = means[filler_dims[-1]], means[ENOUGH_FILLER_DIM]
    needed = exact_width(numbers["arity"], numbers["levels"])
    is_full = numbers["trees"] >= ENOUGH_TREES and numbers["samples"]["flags"] >= ENOUGH_IN_A_BIN

    def tested(test: str, passed: bool) -> tuple[str, verdicts.Answer]:
        size = f"{ENOUGH_TREES:,} trees or more, and samples of {ENOUGH_IN_A_BIN} a bin"
        return f"{test}, with {size}", verdicts.given(is_full, passed)

    return [
        Claim(
            "At 200 x 150, error is under 1% below 150 nodes",
            f"The limit, in nodes, is {_limit(headline)}",
            *tested("The limit is at least 150", headline["limit"] >= 150),
        ),
        Claim(
            "With fillers of 150 or more, k/n is 0.69 to 1",
            _coefficients(wide),
            *tested("The median is in that range", 0.69 <= _median(wide) <= 1),
        ),
        Claim(
            "Fillers wider than 150 help little",
            "Mean limit by filler width: "
            + ", ".join(f"{mean:.0f} at {dim}" for dim, mean in means.items()),
            *tested("The widest fillers add at most a tenth", widest <= 1.1 * enough),
        ),
        Claim(
            "Exact roles would need 8.6 x 10^57 dimensions",
            f"{exact_width(98, 29):.1e} from the paper's 98 children and 29 levels; {needed:.1e} "
            f"from these trees' {numbers['arity']} and {numbers['levels']}",
            "The paper's own sizes give that figure",
            f"{exact_width(98, 29):.1e}" == "8.6e+57",
        ),
        Claim(
            "With an oracle for final nodes, k/n is about 2",
            _coefficients(oracle),
            *tested("The median is 1.5 to 2.5", 1.5 <= _median(oracle) <= 2.5),
        ),
        Claim(
            "No magnitude threshold can replace the flags",
            f"With the best threshold for each bin: {_coefficients(magnitude)}",
            *tested("Its median is under the flags'", _median(magnitude) < _median(wide)),
        ),
        Claim(
            "The compact codec is not in the paper",
            "Limit by width: "
            + ", ".join(f"{_limit(cell)} at {cell['dim']}" for cell in numbers["compact"]),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(11, 3.8)
    (grid, methods, widths), cells = panels(figure, 3), Table(numbers["cells"])
    flags, compact = cells.where(method="flags"), Table(numbers["compact"])
    for role_dim in np.unique(flags.column("role_dim")):
        row = flags.where(role_dim=role_dim)
        grid.plot(row.column("filler_dim"), row.column("limit"), label=str(role_dim))
    grid.set(xlabel="filler width", ylabel="error is under 1% below this many nodes")
    grid.legend(title="role width", ncols=3, loc="upper left", columnspacing=1)
    for method, label in METHODS.items():
        row = cells.where(method=method, filler_dim=ENOUGH_FILLER_DIM)
        methods.plot(row.column("role_dim"), row.column("limit"), label=label)
    methods.set(xlabel=f"role width, at filler width {ENOUGH_FILLER_DIM}")
    dims = flags.column("role_dim") * flags.column("filler_dim")
    widths.semilogx(dims, flags.column("limit"), linestyle="", label="tensor products")
    widths.semilogx(compact.column("dim"), compact.column("limit"), label="compact codec")
    widths.set(xlabel="vector width", ylim=(0, 1.35 * SIZE_LIMIT))
    for axes in grid, methods, widths:
        axes.axhline(SIZE_LIMIT, color="grey", linewidth=0.6)
    methods.annotate("no larger trees", (0.02, SIZE_LIMIT - 10), xycoords=("axes fraction", "data"))
    for axes in methods, widths:
        axes.legend(loc="upper left")


def _widest(trees: list[Tree]) -> int:
    return max(max(tree.preorder()[1]) for tree in trees)


def _limit(cell: Numbers) -> str:
    return f"{cell['limit']}" if cell["failed"] else f"{cell['limit']} or more"


def _ratios(cells: list[Numbers]) -> list[float]:
    """k/n where a limit was found; a cell that ran out of trees gives only a lower bound."""
    measured = [cell for cell in cells if cell["failed"]] or cells
    return [cell["limit"] / cell["role_dim"] for cell in measured]


def _median(cells: list[Numbers]) -> float:
    return float(np.median(_ratios(cells)))


def _coefficients(cells: list[Numbers]) -> str:
    ratios = _ratios(cells)
    return f"{min(ratios):.2f} to {max(ratios):.2f}, median {np.median(ratios):.2f}"
