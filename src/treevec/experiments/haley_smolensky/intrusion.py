"""Figure 4 and Appendix B: the worst case, where every other role holds the same filler."""

import math
from itertools import product

import numpy as np
from scipy import stats

from treevec._plumbing.plots import Figure, panels
from treevec.codecs.tpr import Fillers, bind, unbind
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.haley_smolensky.common import on_sphere

FILLER_DIM, VOCABULARY, BATCH = 100, 2000, 250
RATIOS = [0.2, 0.5, 1, 2, 3, 4, 6, 8]


def bound(ratio: float) -> float:
    """The paper's bound on Type I error, for n/k = `ratio`."""
    return math.exp(-ratio / 2) / math.sqrt(2 * math.pi * ratio)


def count_errors(
    fillers: Fillers, role_dim: int, intruders: int, rng: np.random.Generator
) -> tuple[int, int]:
    """In one batch, how often the intruder beats the true filler, and how often any filler does."""
    true, intruder = rng.choice(fillers.labels, 2, replace=False).tolist()
    vectors = fillers.vectors([true] + [intruder] * intruders)
    roles = on_sphere(rng, BATCH, intruders + 1, role_dim)
    unbound = unbind(bind(vectors, roles), roles[:, :1])[:, 0]
    first_type = np.count_nonzero(unbound @ vectors[1] > unbound @ vectors[0])
    return int(first_type), sum(best != true for [best] in fillers.nearest(unbound))


def measure(run: Run) -> Numbers:
    counts = run.pick(tiny=[10], quick=[10, 50], full=[10, 50])
    ratios: list[float] = run.pick(tiny=[1, 4], quick=RATIOS, full=RATIOS)
    batches = run.pick(tiny=4, quick=4, full=160)
    fillers = Fillers.random(map(str, range(VOCABULARY)), FILLER_DIM, seed=run.seed)

    def rates(point: tuple[int, float], rng: np.random.Generator) -> Numbers:
        k, ratio = point
        errors = [count_errors(fillers, round(k * ratio), k, rng) for _ in range(batches)]
        first, second = np.mean(errors, axis=0) / BATCH
        return {"k": k, "ratio": ratio, "type1": first, "type2": second, "bound": bound(ratio)}

    points = run.sweep("point", product(counts, ratios), rates)
    return {"trials": batches * BATCH, "counts": counts, "points": points}


def claims(numbers: Numbers) -> list[Claim]:
    points, trials = Table(numbers["points"]), numbers["trials"]
    first_type, any_type, bounds = map(points.column, ["type1", "type2", "bound"])
    each = [verdicts.share(p["type1"] * trials, trials).below(1.5 * p["bound"]) for p in points]
    first, errors = (round(trials * rates.sum()) for rates in (first_type, any_type))
    pooled = verdicts.share(first, trials * len(points)).below(bounds.mean())
    has_all, roomy = len(points) >= len(RATIOS), points.column("ratio") >= 1
    shares, when_roomy = first_type / bounds, first_type[roomy].sum() / any_type[roomy].sum()
    return [
        Claim(
            "Type I error is under exp(-n/2k) / sqrt(2 pi n/k), which is not tight",
            f"It is {min(shares):.2f} to {max(shares):.2f} of the bound",
            "Over all points it is under the bound, and at each under 1.5 times the bound",
            verdicts.given(has_all, verdicts.every([pooled, *each])),
        ),
        Claim(
            "Almost all errors are of Type I",
            f"{first / errors:.0%} of all errors, and {when_roomy:.1%} where n >= k",
            "Above 90% of errors are, over n/k from 0.2 to 8",
            verdicts.given(has_all, verdicts.share(first, errors).above(0.9)),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    for axes, k in zip(panels(figure, len(numbers["counts"])), numbers["counts"], strict=True):
        points = Table(numbers["points"]).where(k=k)
        fine = np.linspace(points[0]["ratio"], points[-1]["ratio"], 100)
        axes.semilogy(fine, [100 * bound(ratio) for ratio in fine], marker="", label="the bound")
        axes.plot(fine, 100 * stats.norm.sf(np.sqrt(fine)), marker="", label="normal tail")
        for name, label in ("type1", "Type I: the intruder wins"), ("type2", "Type II: any wins"):
            errors = 100 * points.column(name)
            axes.plot(points.column("ratio"), errors, linestyle="", fillstyle="none", label=label)
        axes.set(title=f"k = {k} intruders", xlabel="role dimensions for each intruder, n/k")
    figure.axes[0].set_ylabel("unbinding error (%)")
    figure.axes[0].yaxis.set_major_formatter("{x:g}")
    figure.axes[-1].legend()
