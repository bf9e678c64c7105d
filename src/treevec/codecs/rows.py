"""Checking the vectors that users pass in."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.errors import ItemError, TreevecError

FLOAT32_PRECISION = 2.0**-24


def as_rows(vectors: Any, dim: int) -> tuple[NDArray[np.floating], float]:
    """An array, list or tensor as finite rows of width `dim`, with their relative rounding error.

    The error comes from the type, but is never finer than that of float32, which codecs write.
    """
    precision = FLOAT32_PRECISION
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(vectors, torch.Tensor):
        vectors = vectors.detach().cpu()
        if vectors.dtype == torch.bfloat16:
            vectors, precision = vectors.float(), torch.finfo(torch.bfloat16).eps / 2
    try:
        rows = np.asarray(vectors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TreevecError(f"vectors must be rows of {dim} numbers each: {error}") from error
    if rows.dtype.kind not in "fiu":
        raise TreevecError(f"vectors must hold real numbers, not {rows.dtype}: pass a float array")
    if rows.shape in ((0,), (dim,)):
        rows = rows.reshape(-1, dim)
    if rows.ndim != 2 or rows.shape[1] != dim:
        raise TreevecError(
            f"the vectors have shape {rows.shape}, but the codec takes rows of width {dim}: "
            "use the codec that made them, with one vector a row"
        )
    if rows.dtype.kind != "f":
        rows = rows.astype(np.float64)
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        raise ItemError("row", int(finite.argmin()), "it holds NaN or infinity: remove or mend it")
    return rows, max(precision, float(np.finfo(rows.dtype).eps) / 2)
