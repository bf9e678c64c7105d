"""When a decoded tree may be called exact.

There are more trees than vectors, so this is a checksum, not a proof: a wrong tree passes only if
its terms cancel the right one's, by chance, in every element at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.separation import ARITHMETIC, ROUNDING_SLACK
from treevec.codecs.compact.encoding.slots import Slots

ROLE_ROUNDING = 1e-4
"""Roles are float32, so two that seem this near, squared, may be one and the same."""


class Match(NamedTuple):
    within_rounding: bool
    residual: float
    allowed: float  # the norm of all that rounding could hide, on the codec's own scale


def match(given: Floats, encoded: Floats, precision: float, smallest: float) -> Match:
    """Compare a vector with a tree's, at the best scale."""
    given, encoded = given.astype(np.float64), encoded.astype(np.float64)
    norm, scale = float(np.linalg.norm(given)), float(given @ encoded / (encoded @ encoded))
    if not scale > 0:
        return Match(False, 1.0, np.inf)
    misfit = np.abs(given - scale * encoded)
    rounding = ROUNDING_SLACK * precision * np.maximum(np.abs(given), smallest)
    excess = float(np.linalg.norm((misfit - rounding).clip(min=0)))
    allowed = float(np.linalg.norm(rounding)) + ARITHMETIC * norm
    return Match(excess <= ARITHMETIC * norm, float(np.linalg.norm(misfit)) / norm, allowed / scale)


def least_change(geometry: Geometry, paths: Sequence[Slots], weights: Floats, near: float) -> float:
    """The least that changing or exchanging symbols moves the vector, for fillers 1 apart.

    Only places whose weights are within `near` of each other can stand in for one another.
    """
    least = float(weights.min())
    if least <= near:
        return least
    for peers in {tuple(np.flatnonzero(abs(weights - w) <= near + 2e-5 * w)) for w in weights}:
        if len(peers) > 1:
            apart = independence([geometry.place(paths[int(index)]) for index in peers])
            least = min(least, weights[list(peers)].min() * np.sqrt(apart))
    return least


def independence(places: Sequence[tuple[Floats, Floats]]) -> float:
    """The least squared distance of any place from plus or minus another's role, or from the span
    of the earlier places. No signed sum of places is shorter than the latter."""
    roles = np.array([role / np.linalg.norm(role) for role, _ in places])
    maps = np.array([columns.ravel() / np.sqrt(len(columns)) for _, columns in places])
    cosines = roles @ roles.T
    pairwise = 2 - 2 * np.abs(np.tril(cosines, -1)).max()
    gram = cosines * (maps @ maps.T) + 1e-9 * np.eye(len(places))
    return max(min(pairwise, np.linalg.cholesky(gram).diagonal().min() ** 2) - ROLE_ROUNDING, 0.0)
