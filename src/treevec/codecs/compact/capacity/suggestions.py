"""The wider codecs that refusals and diagnoses suggest for trees that do not fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.capacity.risk import effective_dim
from treevec.codecs.compact.fitting.gains import (
    CHECKABLE_SHARE,
    SAFE_CROWDING,
    Gains,
    choose_gains,
    usual_steepness,
)
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.state.model import Model
from treevec.tree import Tree

WIDTHS = [base * 2**power for power in range(11) for base in (64, 96)][:-1]
"""Those that are tried or suggested, up to 65,536."""

MOST_SYMBOLS_SIZED = 20_000
"""No width is suggested for a tree with more symbols."""


class Suggestion(NamedTuple):
    """A width that should hold some trees, with its gains."""

    dim: int
    gains: Gains
    is_usual: bool  # whether `fit` would choose about these gains by itself

    def __str__(self) -> str:
        gains = "" if self.is_usual else " with decay={} and sibling={}".format(*self.gains)
        return f"dim={self.dim}{gains}"


def suggestions(model: Model, trees: list[Tree]) -> Iterator[Suggestion]:
    """Wider codecs for the same labels in which the trees look safe, narrowest first."""
    if len(model.core.symbols_of(trees).symbols) > MOST_SYMBOLS_SIZED * len(trees):
        return
    profiles = WeightProfiles(model.alphabet, trees)

    def is_safe(dim: int, gains: Gains) -> tuple[bool, bool]:
        crowding, share = profiles.strain(*gains)
        return crowding.max() <= SAFE_CROWDING * effective_dim(dim), share.min() > CHECKABLE_SHARE

    for dim in (width for width in WIDTHS if width > model.dim):
        decay, sibling = np.exp(-usual_steepness(dim)).round(5).tolist()
        has_room, is_heavy = is_safe(dim, (decay, sibling))
        if is_heavy and has_room:
            yield Suggestion(dim, (decay, sibling), True)
        elif not is_heavy and dim >= 1024:
            gains = choose_gains([(profiles, 1000.0)], dim, (None, None))
            if all(is_safe(dim, gains)):
                yield Suggestion(dim, gains, False)
