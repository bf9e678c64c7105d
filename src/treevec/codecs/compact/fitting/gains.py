"""Choosing the filler width and the gains from a sample of trees, without decoding any.

The decoder takes nodes roughly from the heaviest down, and each must stand out from all lighter
ones. Steep gains see to that; but they sink deep nodes below noise, and at last below float32.
So for clean vectors the gains are the flattest at which the trees are not crowded. For a stated
noise both losses are predicted, by curves fitted to 6,480 decodes of MASC's development split.

The same trees, seed, width and noise must give the same vectors for good: nothing here may change.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np

from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.fitting.strain import WeightProfiles

Gains = tuple[float, float]  # the decay and the sibling gain
Given = tuple[float | None, float | None]
Steps = tuple[int, ...]
Samples = Sequence[tuple[WeightProfiles, float]]  # each with its importance

# Measured on parts of MASC's training split, at widths from 64 to 512.
FAILING_CROWDING = 0.11  # crowding for each dimension at which about half of all trees fail
SAFE_CROWDING = 0.065  # and at which hardly any do

FAILING_SHARE = 2e-7
"""The lightest node's share of the norm at which float32 loses it about half of the time."""

CHECKABLE_SHARE = 2e-5
"""And above which the certificate can vouch for it, however many labels there are."""

NOISE_REWARD = 0.02
"""At widths from 1,024, this share of the trees may be lost to stand 8.7 dB more noise."""

FLATNESS_PENALTY = 0.03
"""Gains far flatter than usual count as losing this share, since later trees may be larger."""

LONGEST_FILLER = 32  # longer ones lie hardly further apart, and leave fewer rows

CROWDING_MIDPOINT, CROWDING_SPREAD = 0.19, 0.15
"""The fitted curve of lost trees against crowding for each dimension: its middle and its width."""

CLEAN_LOSS_PENALTY = 2.0  # a tree that is lost even without noise counts this much more


def filler_dim_for(dim: int) -> int:
    """Narrow vectors need their rows more than their columns; wide ones can spare some."""
    return 8 if dim < 512 else 16 if dim <= 16384 else 32


def usual_steepness(dim: int) -> Floats:
    """Minus the logs of the usual decay and sibling gain: they hold a parse of dim / 4 nodes."""
    return np.asarray(np.array([0.055, 0.04]) * max(1024 / dim, (dim / 1024) ** 0.2))


def choose_gains(samples: Samples, dim: int, given: Given) -> Gains:
    noise_reward = NOISE_REWARD * min(1, dim / 1024) ** 2 / len(samples)

    def cost(steps: Steps, gains: Gains) -> float:
        total = FLATNESS_PENALTY * sum(np.tanh(-min(step, 0) / 4) for step in steps)
        for profiles, importance in samples:
            crowding, share = profiles.strain(*gains)
            lost = chance_of_loss(np.log(crowding / dim / FAILING_CROWDING) / 0.13)
            lost += chance_of_loss(np.log(FAILING_SHARE / share) / 0.5)
            lost += chance_of_loss(np.log(CHECKABLE_SHARE / share) / 0.3) / 10
            # Rare giants may be given up; losing whole percents must cost more than in proportion.
            total += importance * lost.mean() * (1 + min(25 * lost.mean(), 3))
            total -= noise_reward * np.log(share).clip(min=-12).mean()
        return float(total)

    return best_gains(cost, usual_steepness(dim), given)


def chance_of_loss(excess: Floats) -> Floats:
    """A logistic curve that keeps a little slope, so that a hopeless start finds its way out."""
    return np.asarray((1 + np.tanh(excess / 2)) / 2 + 0.01 * np.log1p(excess.clip(min=0)))


def best_gains(cost: Callable[[Steps, Gains], float], usual: Floats, given: Given) -> Gains:
    """A local minimum on a bounded grid around the `usual` steepness, by ever smaller steps."""

    def gains_at(steps: Steps) -> Gains:
        chosen = np.exp(-usual * 2 ** (np.array(steps) / 4)).round(5).tolist()
        return given[0] or chosen[0], given[1] or chosen[1]

    cost_at = cache(lambda steps: cost(steps, gains_at(steps)))
    best: Steps = (0, 0)
    for stride in (8, 3, 1):
        while True:
            near = product(*([x, max(x - stride, -20), min(x + stride, 12)] for x in best))
            if (nearest := min(near, key=cost_at)) == best:
                break
            best = nearest
    return gains_at(best)


def filler_dim_for_noise(dim: int) -> int:
    """As long as may be, but narrow vectors need their rows more than their columns."""
    return min(max(dim // 12 // 8 * 8, 8), LONGEST_FILLER)


def choose_for_noise(
    samples: Samples, dim: int, given: Given, snr: float, filler_dim: int
) -> Gains:
    def cost(steps: Steps, tried: Gains) -> float:
        # Trees to come may be larger than any fitted on, so ties go to the usual gains.
        total = 1e-5 * sum(map(abs, steps))
        for profiles, importance in samples:
            lost = predicted_losses(profiles, tried, dim, filler_dim, snr)
            total += importance * float(lost.mean())
        return total

    return best_gains(cost, usual_steepness(dim) / 4, given)


def predicted_losses(
    profiles: WeightProfiles, gains: Gains, dim: int, d: int, snr: float
) -> Floats:
    """Roughly each tree's chance of being lost."""
    (crowding, share), ratio = profiles.strain(*gains), 10 ** (snr / 10)
    load = np.log(crowding / dim / CROWDING_MIDPOINT)
    too_light = chance_of_loss(np.log(FAILING_SHARE / share) / 0.5)
    clean = chance_of_loss(load / CROWDING_SPREAD) + too_light
    crowded = chance_of_loss((load + np.log1p(0.3 / ratio)) / CROWDING_SPREAD)
    mistakes = profiles.total(
        *gains, lambda shares: 0.63 * (1 + shares * dim * ratio / (4.08 * d)) ** (-d / 2)
    )
    return np.asarray(CLEAN_LOSS_PENALTY * clean + crowded + 1 - np.exp(-mistakes))
