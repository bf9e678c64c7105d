"""Choosing the filler width and the gains from a sample of trees, without decoding any.

The decoder takes nodes roughly from the heaviest down, and each must stand out from all lighter
ones. Steep gains see to that; but they sink deep nodes below noise, and at last below float32.
So the gains are the flattest at which the trees are not crowded.

The same trees, seed and width must give the same vectors for good, so nothing here may change.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np

from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.fitting.strain import WeightProfiles

Gains = tuple[float, float]
"""The decay and the sibling gain."""

# Measured on parts of MASC's training split, at widths from 64 to 512.
FAILING_CROWDING = 0.11
"""Crowding for each dimension at which about half of all trees fail."""

SAFE_CROWDING = 0.065
"""And at which hardly any do."""

FAILING_SHARE = 2e-7
"""The lightest node's share of the norm at which float32 loses it about half of the time."""

CHECKABLE_SHARE = 2e-5
"""And above which the certificate can vouch for it, however many labels there are."""

NOISE_REWARD = 0.02
"""At widths from 1,024, this share of the trees may be lost to stand 8.7 dB more noise."""

FLATNESS_PENALTY = 0.03
"""Gains far flatter than usual count as losing this share, since later trees may be larger."""


def filler_dim_for(dim: int) -> int:
    """Narrow vectors need their rows more than their columns; wide ones can spare some."""
    return 8 if dim < 512 else 16 if dim <= 16384 else 32


def usual_steepness(dim: int) -> Floats:
    """Minus the logs of the usual decay and sibling gain: they hold a parse of dim / 4 nodes."""
    return np.asarray(np.array([0.055, 0.04]) * max(1024 / dim, (dim / 1024) ** 0.2))


def choose_gains(
    samples: Sequence[tuple[WeightProfiles, float]],
    dim: int,
    decay: float | None,
    sibling: float | None,
) -> Gains:
    """The gains that the user left open. Each sample comes with its importance."""
    usual = usual_steepness(dim)
    noise_reward = NOISE_REWARD * min(1, dim / 1024) ** 2 / len(samples)

    def gains_at(steps: tuple[int, ...]) -> Gains:
        chosen = np.exp(-usual * 2 ** (np.array(steps) / 4)).round(5).tolist()
        return decay or chosen[0], sibling or chosen[1]

    @cache
    def cost(steps: tuple[int, ...]) -> float:
        total = FLATNESS_PENALTY * sum(np.tanh(-min(step, 0) / 4) for step in steps)
        for profiles, importance in samples:
            crowding, share = profiles.strain(*gains_at(steps))
            lost = chance_of_loss(np.log(crowding / dim / FAILING_CROWDING) / 0.13)
            lost += chance_of_loss(np.log(FAILING_SHARE / share) / 0.5)
            lost += chance_of_loss(np.log(CHECKABLE_SHARE / share) / 0.3) / 10
            # Rare giants may be given up; losing whole percents must cost more than in proportion.
            total += importance * lost.mean() * (1 + min(25 * lost.mean(), 3))
            total -= noise_reward * np.log(share).clip(min=-12).mean()
        return float(total)

    return gains_at(descend(cost))


def chance_of_loss(excess: Floats) -> Floats:
    """A logistic curve that keeps a little slope, so that a hopeless start finds its way out."""
    return np.asarray((1 + np.tanh(excess / 2)) / 2 + 0.01 * np.log1p(excess.clip(min=0)))


def descend(cost: Callable[[tuple[int, ...]], float]) -> tuple[int, ...]:
    """A local minimum on a bounded grid of two coordinates, by ever smaller steps."""
    best: tuple[int, ...] = (0, 0)
    for stride in (8, 3, 1):
        while True:
            near = product(*([x, max(x - stride, -20), min(x + stride, 12)] for x in best))
            if (nearest := min(near, key=cost)) == best:
                break
            best = nearest
    return best
