"""Section 4.1: do hashed roles overlap as much as random ones, by Levene's test?"""

from itertools import product

import numpy as np
from scipy import stats

from treevec._plumbing.plots import Figure
from treevec.codecs.tpr import TPRCodec
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.haley_smolensky.common import on_sphere, pair_products

ROLE_DIM, ARITY, SIGNIFICANCE = 200, 3, 0.05


def measure(run: Run) -> Numbers:
    levels = run.pick(tiny=5, quick=7, full=7)
    codec = TPRCodec(role_dim=ROLE_DIM, max_arity=ARITY)
    paths = [path for depth in range(levels) for path in product(range(ARITY), repeat=depth)]
    hashed = pair_products(np.array([codec.role(path) for path in paths])).astype(np.float64)

    def compare(_: int, rng: np.random.Generator) -> Numbers:
        samples = (on_sphere(rng, len(paths), ROLE_DIM) for _ in range(2))
        drawn, control = (pair_products(each).astype(np.float64) for each in samples)
        compared = {"hashed": hashed, "control": control}
        return {name: stats.levene(each, drawn).pvalue for name, each in compared.items()}

    draws = run.sweep("draw", range(run.pick(tiny=20, quick=40, full=400)), compare)
    return {"roles": len(paths), "variance": hashed.var(), "draws": draws}


def claims(numbers: Numbers) -> list[Claim]:
    hashed, control = map(Table(numbers["draws"]).column, ["hashed", "control"])
    pairs = numbers["roles"] * (numbers["roles"] - 1) / 2
    return [
        Claim(
            "The dot products of 1,093 hashed roles vary as those of random ones do",
            f"Among {numbers['roles']:,}, n times the variance is "
            f"{ROLE_DIM * numbers['variance']:.4f}. Levene's test rejects at 5% in "
            f"{np.mean(hashed < SIGNIFICANCE):.1%} of {len(hashed)} draws, and in "
            f"{np.mean(control < SIGNIFICANCE):.1%} for random against random",
            "n times the variance is within 1% of 1",
            verdicts.around(ROLE_DIM * numbers["variance"], (2 / pairs) ** 0.5).within(0.99, 1.01),
        ),
        Claim(
            "p > 0.99",
            f"In {np.mean(hashed > 0.99):.1%} of draws; the median p is {np.median(hashed):.2f}",
            "It is so in most draws",
            verdicts.share(sum(hashed > 0.99), len(hashed)).above(0.5),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(5, 3.6)
    axes = figure.subplots()
    for name, label in ("hashed", "hashed against random"), ("control", "random against random"):
        values = sorted(Table(numbers["draws"]).column(name))
        axes.plot(values, np.arange(1, len(values) + 1) / len(values), markevery=0.1, label=label)
    axes.plot([0, 1], [0, 1], color="grey", marker="", linestyle=":", label="uniform")
    axes.set(xlabel="p of Levene's test", ylabel="share of draws with p at most this")
    axes.legend()
