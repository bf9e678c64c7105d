"""Standardising vectors of any magnitude for the solver, and undoing that in its model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.analysis.products import Floats, Model
from treevec.errors import TreevecError

Reals = NDArray[np.floating[Any]]

# float32 holds a model well if the mean is at most this many standard deviations from 0,
LARGEST_FLOAT32_OFFSET = 1000
# and the standard deviation lies in this range.
FLOAT32_DEVIATIONS = 1e-30, 1e30


class Standardised(NamedTuple):
    """The vectors are `mean + deviation * rows`, where `rows` have mean 0 and variance 1."""

    rows: Floats
    mean: Reals
    deviation: np.floating[Any]


def standardised(vectors: Reals) -> Standardised:
    """Each column is centred, and all are divided by one standard deviation."""
    # Halving keeps differences finite, and dividing by the largest keeps their squares so.
    rows = np.multiply(vectors, 0.5, dtype=np.promote_types(vectors.dtype, np.float64))
    first = rows[:1].copy()
    rows -= first
    if not rows.any():
        raise TreevecError("the vectors do not vary, so there is nothing to explain: give others")
    largest = max(rows.max(), -rows.min())
    rows /= largest
    mean = rows.mean(axis=0)
    rows -= mean
    deviation = np.sqrt(np.vdot(rows, rows) / rows.size)
    rows /= deviation
    mean = 2 * (first[0] + largest * mean)
    return Standardised(rows.astype(np.float32), mean, 2 * deviation * largest)


def in_original_units(model: Model, scale: Standardised) -> Model:
    """The model of the original vectors: in float32 where that holds them, else in their type."""
    least, most = FLOAT32_DEVIATIONS
    with np.errstate(over="ignore"):
        map, bias = model.map * scale.deviation, model.bias * scale.deviation + scale.mean
        is_centred = np.abs(scale.mean).max() <= LARGEST_FLOAT32_OFFSET * scale.deviation
    if not (np.isfinite(map).all() and np.isfinite(bias).all()):
        raise TreevecError(f"the vectors are too near the largest {bias.dtype}: scale them down")
    if is_centred and least < scale.deviation < most:
        map, bias = map.astype(np.float32), bias.astype(np.float32)
    return Model(model.sides, map, bias)
