"""Arithmetic on rows whose length is a multiple of `LANES`."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.lanes import LANES, fused, load, spread, store, total

Array = Any
"""An array inside a kernel, where numba infers the types."""


def aligned(shape: tuple[int, ...], values: ArrayLike | None = None) -> Array:
    """A float32 array that starts on a cache line, so that no lanes straddle two."""
    size = prod(shape)
    spare = np.empty(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    array = spare[start : start + size].reshape(shape)
    if values is not None:
        array[...] = values
    return array


@inlined
def fill(row: Array, value: float) -> None:
    for j in range(0, len(row), LANES):
        store(row, j, value)


@inlined
def copy(target: Array, source: Array) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, load(source, j))


@inlined
def add_scaled(target: Array, source: Array, factor: float, length: int) -> None:
    """target += factor * source, for at least the first `length` elements."""
    for j in range(0, length, LANES):
        store(target, j, fused(load(source, j), factor, load(target, j)))


@inlined
def dot(first: Array, second: Array) -> float:
    sums = spread(0)
    for j in range(0, len(first), LANES):
        sums = fused(load(first, j), load(second, j), sums)
    return float(total(sums))


@kernel
def add_product(target: Array, left: Array, right: Array, rows: int, inner: int) -> None:
    """target[:rows] += left[:rows, :inner] @ right[:inner], in fours, so rows may overrun by 3."""
    for i in range(0, rows, 4):
        for j in range(0, target.shape[1], LANES):
            a, b = load(target[i], j), load(target[i + 1], j)
            c, d = load(target[i + 2], j), load(target[i + 3], j)
            for k in range(inner):
                lanes = load(right[k], j)
                a, b = fused(lanes, left[i, k], a), fused(lanes, left[i + 1, k], b)
                c, d = fused(lanes, left[i + 2, k], c), fused(lanes, left[i + 3, k], d)
            store(target[i], j, a)
            store(target[i + 1], j, b)
            store(target[i + 2], j, c)
            store(target[i + 3], j, d)
