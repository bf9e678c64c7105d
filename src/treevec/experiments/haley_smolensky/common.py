"""What several of this paper's experiments share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.plots import Axes

TOLERATED_ERROR = 0.01


def on_sphere(rng: np.random.Generator, *shape: int) -> NDArray[np.float32]:
    normal = rng.standard_normal(shape, dtype=np.float32)
    unit: NDArray[np.float32] = normal / np.linalg.norm(normal, axis=-1, keepdims=True)
    return unit


def pair_products(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    products: NDArray[np.float32] = (vectors @ vectors.T)[np.tri(len(vectors), k=-1, dtype=bool)]
    return products


def last_tolerated(loads: Iterable[float], errors: Iterable[float]) -> float:
    """The last load before the first whose error reaches 1%; 0 if that is the very first."""
    last = 0.0
    for load, error in zip(loads, errors, strict=True):
        if error >= TOLERATED_ERROR:
            break
        last = load
    return last


def error_axis(axes: Axes) -> None:
    """A vertical axis of percentages that shows both 0 and the 1% line."""
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
    axes.set_yticks([0, 0.1, 1, 10, 100], ["0", "0.1", "1", "10", "100"])
    axes.set(ylim=(0, 100), ylabel="unbinding error (%)")
    axes.axhline(100 * TOLERATED_ERROR, color="grey", linewidth=0.6)
