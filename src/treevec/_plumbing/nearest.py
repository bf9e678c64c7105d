"""Exact nearest rows by inner product, in blocks, so that memory stays flat."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

QUERY_BLOCK = 512
SCORES_IN_CACHE = 2**20

Ranking = tuple[NDArray[np.float32], NDArray[np.intp]]


def unit_rows(rows: NDArray[np.floating], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Finite rows of any scale as rows of length 1; a row of zeros stays as it is."""
    wide = rows.astype(np.result_type(rows, dtype), copy=False)
    # Dividing by the peak first keeps the squares from overflowing or vanishing.
    peak = np.maximum(wide.max(axis=1, keepdims=True), -wide.min(axis=1, keepdims=True))
    unit: NDArray[Any] = (wide / np.where(peak, peak, 1)).astype(dtype, copy=False)
    unit /= np.sqrt(np.maximum(np.einsum("ij,ij->i", unit, unit), 1))[:, None]
    return unit


def residuals(
    rows: NDArray[np.floating], explanations: NDArray[np.floating]
) -> NDArray[np.float64]:
    """The share of each row's norm that no positive multiple of its explanation accounts for."""
    units, others = unit_rows(rows, np.float64), unit_rows(explanations, np.float64)
    cosines = np.sum(units * others, axis=1, keepdims=True).clip(min=0)
    return np.where(units.any(axis=1), np.linalg.norm(units - cosines * others, axis=1), 1.0)


def largest_products(queries: NDArray[np.float32], rows: NDArray[np.float32], k: int) -> Ranking:
    """Each query's `k` largest inner products with `rows`, and those rows' numbers, best first."""
    shape = len(queries), min(k, len(rows))
    products, numbers = np.empty(shape, np.float32), np.empty(shape, np.intp)
    for start in range(0, len(queries) if len(rows) else 0, QUERY_BLOCK):
        block = slice(start, start + QUERY_BLOCK)
        products[block], numbers[block] = _scan(queries[block], rows, k)
    return products, numbers


def _scan(queries: NDArray[np.float32], rows: NDArray[np.float32], k: int) -> Ranking:
    step = SCORES_IN_CACHE // len(queries)
    found_products, found_numbers = [], []
    for start in range(0, len(rows), step):
        scores = queries @ rows[start : start + step].T
        kept = min(k, scores.shape[1])
        # The first of equal scores wins with argmax, which is also far faster.
        columns = scores.argmax(1)[:, None] if k == 1 else scores.argpartition(-kept)[:, -kept:]
        found_products.append(np.take_along_axis(scores, columns, axis=1))
        found_numbers.append(columns + start)
    products, numbers = np.hstack(found_products), np.hstack(found_numbers)
    order = np.lexsort((numbers, -products))[:, :k]
    return np.take_along_axis(products, order, axis=1), np.take_along_axis(numbers, order, axis=1)
