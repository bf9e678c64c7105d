"""Figure 1 and Appendix A: random unit vectors are nearly orthogonal."""

from itertools import pairwise

import numpy as np
from scipy import special, stats

from treevec._plumbing.plots import Figure
from treevec.codecs.tpr import position_roles
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.haley_smolensky.common import pair_products

BAND = np.sin(np.radians(2.5))
HISTOGRAM_DIM = 100


def share_in_band(dim: int) -> float:
    """The share of the sphere within 2.5 degrees of its equator: a squared cosine is beta."""
    return float(special.betainc(0.5, (dim - 1) / 2, BAND**2))


def measure(run: Run) -> Numbers:
    count = run.pick(tiny=200, quick=1500, full=5000)
    dims = run.pick(tiny=[3, 300], quick=[3, 30, 300, 3000], full=[3, 10, 30, 300, 1000, 3000])

    def sample(dim: int, _: np.random.Generator) -> Numbers:
        products = pair_products(position_roles(count, dim, seed=run.seed))
        counts, edges = np.histogram(products * np.sqrt(dim), bins=50, range=(-5, 5))
        return {
            "dim": dim,
            "share": np.mean(np.abs(products) <= BAND),
            "exact_share": share_in_band(dim),
            "mean": products.mean(dtype=np.float64),
            "variance": products.var(dtype=np.float64),
            "density": counts / len(products) / np.diff(edges) * np.sqrt(dim),
            "edges": edges / np.sqrt(dim),
        }

    return {"vectors": count, "samples": run.sweep("dim", sorted([*dims, HISTOGRAM_DIM]), sample)}


def claims(numbers: Numbers) -> list[Claim]:
    samples = Table(numbers["samples"])
    [shown] = samples.where(dim=HISTOGRAM_DIM)
    pairs = numbers["vectors"] * (numbers["vectors"] - 1) // 2
    shares = [verdicts.share(sample["share"] * pairs, pairs) for sample in samples]
    rising = (verdicts.gap(later, earlier).above(0) for earlier, later in pairwise(shares))
    approaches_one = verdicts.every([*rising, shares[-1].above(0.95)])
    ratios = samples.column("variance") * samples.column("dim")
    are_near = (verdicts.around(r, (2 / pairs) ** 0.5).within(0.99, 1.01) for r in ratios)
    normal = np.diff(stats.norm.cdf(shown["edges"], scale=HISTOGRAM_DIM**-0.5))
    apart = np.abs(np.diff(shown["edges"]) * shown["density"] - normal).sum() / 2
    return [
        Claim(
            "The share of the sphere within 2.5 degrees of orthogonal grows towards 1",
            samples.listed("{share:.1%} at n = {dim}"),
            "Each share is above the one before, and the last, at n = 3,000, is above 95%",
            verdicts.given(samples[-1]["dim"] >= 3000, approaches_one),
        ),
        Claim(
            "Dot products have variance 1/n",
            f"n times the variance is {min(ratios):.4f} to {max(ratios):.4f}",
            "It is within 1% of 1 for every n",
            verdicts.every(are_near),
        ),
        Claim(
            f"At n = {HISTOGRAM_DIM} they are close to normal",
            f"{apart:.2%} of the histogram's mass lies elsewhere than the normal's",
            "That is under 1%",
            verdicts.around(apart, (len(normal) / pairs) ** 0.5 / 4).below(0.01),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    samples = Table(numbers["samples"])
    [shown] = samples.where(dim=HISTOGRAM_DIM)
    dims = np.unique(np.geomspace(2, 10_000, 100).astype(int))
    left.semilogx(dims, [100 * share_in_band(dim) for dim in dims], marker="", label="exact")
    left.semilogx(samples.column("dim"), 100 * samples.column("share"), ls="", label="sampled")
    left.set(xlabel="dimension n", ylabel="share within 2.5° of orthogonal (%)")
    label = f"{numbers['vectors']:,} vectors"
    right.stairs(shown["density"], shown["edges"], fill=True, color="0.8", label=label)
    products = np.linspace(shown["edges"][0], shown["edges"][-1], 200)
    normal = stats.norm.pdf(products, scale=HISTOGRAM_DIM**-0.5)
    right.plot(products, normal, marker="", label="normal,\nvariance 1/n")
    right.set(xlabel=f"dot product at n = {HISTOGRAM_DIM}", ylabel="density")
    left.legend()
    right.legend()
