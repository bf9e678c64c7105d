"""Figure 2: unbinding error when roles, fillers and bindings are all random."""

import math
from functools import lru_cache
from itertools import product

import numpy as np

from treevec._plumbing.plots import Figure, panels
from treevec.codecs.tpr import Fillers, bind, unbind
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.haley_smolensky import common

FILLER_DIM = 100
LOADS = [1, 1.25, 1.5, 1.75, 1.9, 2.25, 2.5, 3, 4]


def unbinding_error(
    fillers: Fillers, role_dim: int, occupancy: int, bindings: int, rng: np.random.Generator
) -> float:
    """The share of wrong fillers, over enough fresh representations to hold `bindings`."""
    trials = math.ceil(bindings / occupancy)
    rows = rng.integers(len(fillers.labels), size=trials * occupancy)
    labels = [fillers.labels[row] for row in rows]
    roles = common.on_sphere(rng, trials, occupancy, role_dim)
    bound = bind(fillers.vectors(labels).reshape(trials, occupancy, -1), roles)
    found = fillers.nearest(unbind(bound, roles).reshape(len(labels), -1))
    return float(np.mean([best != label for [best], label in zip(found, labels, strict=True)]))


def measure(run: Run) -> Numbers:
    vocabularies = run.pick(tiny=[200], quick=[2000, 10_000, 50_000], full=[2000, 10_000, 50_000])
    values = run.pick(tiny=[25], quick=[25, 100], full=[25, 100, 200])
    loads = run.pick(tiny=[0.25, 16], quick=[1, 1.5, 1.9, 3], full=LOADS)
    bindings = run.pick(tiny=400, quick=1000, full=6000)

    @lru_cache(1)
    def fillers(count: int) -> Fillers:
        return Fillers.random(map(str, range(count)), FILLER_DIM, seed=run.seed)

    def curve(point: tuple[int, str, int], rng: np.random.Generator) -> Numbers:
        count, fixed, value = point
        shapes = [
            (value, int(value * load)) if fixed == "n" else (math.ceil(value / load), value)
            for load in loads
        ]
        errors = [unbinding_error(fillers(count), n, k, bindings, rng) for n, k in shapes]
        where = {"fillers": count, "fixed": fixed, "value": value}
        return where | {"loads": [k / n for n, k in shapes], "errors": errors}

    curves = run.sweep("curve", product(vocabularies, "nk", values), curve)
    return {"bindings": bindings, "vocabularies": vocabularies, "curves": curves}


def claims(numbers: Numbers) -> list[Claim]:
    found, limits, crossings, bindings = [], {}, [], numbers["bindings"]
    for count in numbers["vocabularies"]:
        curves = Table(numbers["curves"]).where(fillers=count)
        worst = [max(np.array(curve["errors"])[np.less(curve["loads"], 2)]) for curve in curves]
        passed = sum(bool(error < common.TOLERATED_ERROR) for error in worst)
        limits[count] = np.mean([common.last_tolerated(c["loads"], c["errors"]) for c in curves])
        crossings.append(np.array([_crossing(curve) for curve in curves]))
        shares = [verdicts.share(error * bindings, bindings) for error in worst]
        found.append(
            Claim(
                f"Error is under 1% for k < 2n, with {count:,} fillers",
                f"On {passed} of {len(curves)} curves; the worst reaches {max(worst):.2%}",
                "Every curve's worst error for k < 2n is under 1%",
                verdicts.every(share.below(common.TOLERATED_ERROR) for share in shares),
            )
        )
    listed = ", ".join(f"{limit:.2f} with {count:,}" for count, limit in limits.items())
    alike = Claim(
        "The number of fillers matters little",
        f"The last k/n under 1% averages {listed}",
        "The k/n at 1% with the most fillers is above 0.8 of that with the fewest, over curves",
        verdicts.given(len(limits) > 1, verdicts.mean(crossings[-1] / crossings[0]).above(0.8)),
    )
    return [*found, alike]


def _crossing(curve: Numbers) -> float:
    """The load at which the error reaches 1%, between the loads that were tried."""
    rising = np.maximum.accumulate(curve["errors"])
    return float(np.interp(common.TOLERATED_ERROR, rising, curve["loads"]))


def draw(numbers: Numbers, figure: Figure) -> None:
    counts = numbers["vocabularies"]
    for axes, count in zip(panels(figure, len(counts)), counts, strict=True):
        for curve in Table(numbers["curves"]).where(fillers=count):
            label = f"{curve['fixed']} = {curve['value']}"
            axes.plot(curve["loads"], 100 * np.array(curve["errors"]), label=label)
        common.error_axis(axes)
        axes.axvline(2, color="grey", linewidth=0.6)
        axes.set(title=f"{count:,} fillers", xlabel="bindings for each role dimension, k/n")
        axes.label_outer()
    figure.axes[-1].legend(title="held fixed", loc="lower right")
