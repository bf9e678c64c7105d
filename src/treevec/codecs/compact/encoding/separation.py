"""How far apart a codec keeps different trees: what the certificate rests on."""

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.parallel import thread_count
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.slots import FAN
from treevec.codecs.rows import FLOAT32_PRECISION
from treevec.errors import TreevecError

LEAST_SEPARATION = 1e-4

ARITHMETIC = 6 * FLOAT32_PRECISION
"""Relative to the norm: what summing the same terms in float32 in another order may change."""

ROUNDING_SLACK = 1.25
"""The fitted scale is itself a little off, and moves each element by a part of its rounding."""

MOST_REPEATING_ROWS, LONGEST_PERIOD = 32, 2048
"""A row map repeats only if its shuffle keeps rows in pairs. Past 32 rows, under 1 in 1e17 do."""


def least_checkable_share(separation: float) -> float:
    """The lightest node that can be exact in float32, as a share of the vector's norm."""
    return 2 * (ROUNDING_SLACK * FLOAT32_PRECISION + ARITHMETIC) / max(separation, 1e-9)


def search_bound(count: int) -> float:
    """The distance within which it is quick to find the neighbours of so many fillers."""
    return min(max(0.1, 1000 / count), 2.0)


def separation_of(fillers: Floats) -> float:
    """The least distance between two fillers, or a lower bound where there are very many."""
    from scipy.spatial import KDTree

    bound = search_bound(len(fillers))
    workers = thread_count(None)
    distances, _ = KDTree(fillers).query(fillers, [2], distance_upper_bound=bound, workers=workers)
    return float(min(distances.min(), bound))


def has_endless_run(geometry: Geometry) -> bool:
    """Whether a run of one child index comes back to the root's role at full weight.

    The terms of such a run can cancel, and then any tree shares its vector with a deeper one.
    """
    slots = 1 + np.flatnonzero(geometry.gains[1 : 1 + FAN] > 1 - 1e-6)
    if not slots.size or len(geometry.root) > MOST_REPEATING_ROWS:
        return False
    root = geometry.root / np.linalg.norm(geometry.root.astype(np.float64))
    roles = np.tile(root, (len(slots), 1))
    sources = np.arange(len(slots))[:, None, None], geometry.row_sources[slots]
    for _ in range(LONGEST_PERIOD):
        roles = (roles[sources] * geometry.row_weights[slots]).sum(axis=-1)
        if (np.abs(roles @ root) > (1 - 1e-7) * np.linalg.norm(roles, axis=1)).any():
            return True
    return False


def checked_fillers(fillers: ArrayLike, shape: tuple[int, ...]) -> tuple[Floats, float]:
    """A caller's fillers as float32, with their separation."""
    try:
        rows = np.array(fillers, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise TreevecError(f"fillers must be an array of shape {shape}: {error}") from error
    if rows.shape != shape:
        raise TreevecError(f"the fillers have shape {rows.shape}: give one a symbol, {shape}")
    if not np.isfinite(rows).all():
        raise TreevecError("the fillers hold NaN or infinity: train with a lower learning rate")
    if np.abs(np.linalg.norm(rows, axis=1) - 1).max() > 1e-4:
        raise TreevecError("fillers must have unit length: divide each by its norm")
    if (separation := separation_of(rows)) < LEAST_SEPARATION:
        raise TreevecError(
            f"two labels' fillers are {separation:.1g} apart, and under {LEAST_SEPARATION} "
            "they cannot be told apart: give distinct word vectors, or train with a loss that "
            "separates labels, such as cross-entropy on LabelScores"
        )
    return rows, separation
