"""Comparing vectors whatever their scale."""

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.raam.subtrees import Floats


def directions(rows: NDArray[np.floating]) -> Floats:
    """Rows at norm 1, however large or small they were; a row of zeros stays so."""
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    scaled = (rows.astype(np.promote_types(rows.dtype, float)) / np.where(peaks, peaks, 1)).astype(
        float
    )
    units: Floats = scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
    return units


def residuals(units: Floats, explanations: Floats) -> Floats:
    """The share of each unit vector that no positive multiple of its explanation accounts for."""
    others = directions(explanations)
    cosines = np.maximum(np.einsum("ij,ij->i", units, others), 0)
    left = np.linalg.norm(units - cosines[:, None] * others, axis=1)
    return np.where(units.any(axis=1), left, 1.0)
