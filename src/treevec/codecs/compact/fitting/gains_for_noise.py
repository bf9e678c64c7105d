"""Choosing the filler width and the gains for a stated noise, without decoding.

Noise mistakes a light node for another label, so it asks for flat gains and long fillers. But the
flatter the gains, the more a large tree's nodes crowd each other. Both losses are predicted here,
by curves that were fitted to 6,480 decodes of MASC's development split.

The same trees, seed, width and noise must give the same vectors for good: nothing here may change.
"""

import numpy as np

from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.fitting.gains import (
    FAILING_SHARE,
    Gains,
    Given,
    Samples,
    Steps,
    best_gains,
    chance_of_loss,
    usual_steepness,
)
from treevec.codecs.compact.fitting.strain import WeightProfiles

LONGEST_FILLER = 32
"""Longer ones lie hardly further apart, and leave fewer rows."""

CROWDING_MIDPOINT, CROWDING_SPREAD = 0.19, 0.15
"""The fitted curve of lost trees against crowding for each dimension: its middle and its width."""

CLEAN_LOSS_PENALTY = 2.0
"""A tree that is lost even without noise counts this much more."""


def filler_dim_for_noise(dim: int) -> int:
    """As long as may be, but narrow vectors need their rows more than their columns."""
    return min(max(dim // 12 // 8 * 8, 8), LONGEST_FILLER)


def choose_for_noise(
    samples: Samples, dim: int, given: Given, snr: float, filler_dim: int
) -> Gains:
    """The gains that the user left open."""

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
