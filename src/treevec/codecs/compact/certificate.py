"""When a decoded tree may be called exact.

There are more trees than vectors, so this is a checksum, not a proof: a wrong tree passes only if
its terms cancel the right one's, by chance, in every element at once.
"""

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.geometry import Floats
from treevec.codecs.rows import FLOAT32_PRECISION

ARITHMETIC = 6 * FLOAT32_PRECISION
"""Relative to the norm: what summing the same terms in float32 in another order may change."""

ROUNDING_SLACK = 1.25
"""The fitted scale is itself a little off, and moves each element by a part of its rounding."""


def certify(
    given: Floats, encoded: Floats, lightest: Floats, separation: float, precision: float
) -> tuple[NDArray[np.bool_], Floats]:
    """For each row: whether `encoded` is certainly the tree in `given`, and the residual.

    Args:
        given: The user's vectors, at any scale.
        encoded: The vectors of the trees that were found.
        lightest: The weight of each tree's lightest node.
        separation: The least distance between two fillers.
        precision: The relative rounding error of each given element.
    """
    peak = np.abs(given).max(axis=1, keepdims=True).astype(np.float64)
    peak[peak == 0] = 1
    rows, own = given / peak, encoded.astype(np.float64)
    scale = (_dots(rows, own) / _dots(own, own)).clip(min=0)
    misfit = np.abs(rows - scale[:, None] * own)
    norm = np.sqrt(_dots(rows, rows))
    residual = np.divide(np.sqrt(_dots(misfit, misfit)), norm, np.ones(len(rows)), where=norm > 0)

    # Below the type's smallest normal number, rounding no longer shrinks with the element.
    smallest = float(np.finfo(given.dtype).smallest_normal) / peak
    rounding = ROUNDING_SLACK * precision * np.maximum(np.abs(rows), smallest)
    excess = (misfit - rounding).clip(min=0)
    matches = np.sqrt(_dots(excess, excess)) <= ARITHMETIC * norm
    allowed = np.sqrt(_dots(rounding, rounding)) + ARITHMETIC * norm
    # Any other tree differs in some node's filler, which would have shown.
    return matches & (scale * lightest * separation > 2 * allowed), residual


def least_checkable_share(separation: float) -> float:
    """The lightest node that `certify` accepts in float32, as a share of the vector's norm."""
    return 2 * (ROUNDING_SLACK * FLOAT32_PRECISION + ARITHMETIC) / max(separation, 1e-9)


def separation_of(fillers: Floats) -> float:
    """The least distance between two fillers, or a lower bound where there are very many."""
    from scipy.spatial import KDTree

    bound = min(max(0.1, 1000 / len(fillers)), 2.0)
    distances, _ = KDTree(fillers).query(fillers, k=[2], distance_upper_bound=bound)
    return float(min(distances.min(), bound))


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))
