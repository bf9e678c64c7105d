"""Checking the vectors that users pass in, from arrays, tensors and databases."""

import json
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.errors import ItemError, TreevecError, quoted

FLOAT32_PRECISION = 2.0**-24
FLOAT16_PRECISION = 2.0**-11
BFLOAT16_PRECISION = 2.0**-8
_DLPACK_CUDA = (2, 13)  # a card's own memory, and managed memory

Rows = NDArray[np.floating]


def as_rows(vectors: Any, dim: int | None) -> tuple[Rows, float]:
    """Vectors as finite rows of width `dim`, or of any one width, with their rounding error.

    They may be an array or tensor, or a list or column of lists, pgvector's objects or its text.

    >>> as_rows(["[0.1,3]", [1, 2]], 2)
    (array([[0.1, 3. ],
           [1. , 2. ]]), 5.960464477539063e-08)

    The error is relative, and that of the coarsest float type that holds every value, since drivers
    hand half precision over as Python floats. It is never finer than float32's, which codecs write.
    """
    rows, precision = _as_array(vectors, dim)
    if rows.dtype.kind not in "fiu":
        raise TreevecError(f"vectors must hold real numbers, not {rows.dtype}: pass a float array")
    if rows.ndim == 1 and dim is not None and len(rows) in (0, dim):
        rows = rows.reshape(-1, dim)
    if rows.ndim != 2 or dim not in (None, rows.shape[1]):
        raise TreevecError(
            f"the vectors have shape {rows.shape}: give a matrix, with one vector a row"
            if dim is None
            else f"the vectors have shape {rows.shape}, but the codec takes rows of width {dim}: "
            "use the codec that made them, with one vector a row"
        )
    if rows.dtype.kind != "f":
        return rows.astype(np.float64), precision
    if not np.isfinite(rows).all():
        row = int(np.isfinite(rows).all(axis=1).argmin())
        raise ItemError("row", row, "it holds NaN or infinity: remove or mend it")
    if rows.itemsize == 2:
        return rows, FLOAT16_PRECISION
    if precision == FLOAT32_PRECISION and rows.size and _may_be_half(float(rows.item(0))):
        return _with_coarsest_precision(rows)
    return rows, precision


def in_float64(rows: Rows) -> NDArray[np.float64]:
    """Checked rows as float64, for uses that keep their scale. Long doubles may not fit."""
    if rows.itemsize > 8:
        peaks, limits = np.abs(rows).max(axis=1, initial=0), np.finfo(np.float64)
        beyond = (peaks > limits.max) | ((peaks > 0) & (peaks < limits.smallest_normal))
        if beyond.any():
            raise ItemError("row", int(beyond.argmax()), "it is beyond float64's range: rescale it")
    return rows.astype(np.float64, copy=False)


def as_stacked_rows(vectors: Any, dim: int) -> NDArray[np.float64]:
    """As `as_rows`, for vectors of shape (..., dim), which keep that shape."""
    shape = _shape_of(vectors)
    if shape[-1:] != (dim,):
        problem = f"the vectors have shape {shape}, but the codec's width is {dim}"
        raise TreevecError(f"{problem}: the last axis must have that length")
    while isinstance(vectors, list | tuple) and len(_shape_of(vectors)) > 2:
        vectors = [row for rows in vectors for row in rows]
    if len(shape) > 2 and hasattr(vectors, "reshape"):
        vectors = vectors.reshape(-1, dim)
    return in_float64(as_rows(vectors, dim)[0]).reshape(shape)


def _shape_of(vectors: Any) -> tuple[int, ...]:
    """By the first item of each list; `as_rows` checks the others."""
    lengths = []
    while isinstance(vectors, list | tuple) and vectors:
        lengths.append(len(vectors))
        vectors = vectors[0]
    return (*lengths, *np.shape(vectors))


def _as_array(vectors: Any, dim: int | None) -> tuple[NDArray[Any], float]:
    """An array, and its rounding error if NumPy has no type that tells it."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(vectors, torch.Tensor):
        tensor, precision = in_common_type(vectors.cpu())
        return _converted(tensor), precision
    if card_holding(vectors) is not None and hasattr(vectors, "get"):  # CuPy refuses np.asarray
        vectors = vectors.get()
    if hasattr(vectors, "as_py"):  # one cell of an Arrow column
        vectors = vectors.as_py()
    is_list = isinstance(vectors, list | tuple)
    if is_list and vectors and _needs_reading(vectors[0]):
        return _stacked(vectors, dim), FLOAT32_PRECISION
    try:
        array = _converted(vectors)
    except TreevecError:
        if not is_list:
            raise
        return _stacked(vectors, dim), FLOAT32_PRECISION  # which names the row at fault
    if array.dtype.kind in "OUT":
        # A query for one column gives each row as a tuple of one.
        column = array.reshape(-1) if array.shape[1:] in ((), (1,)) else array.tolist()
        return _stacked(column, dim), FLOAT32_PRECISION
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":  # as JAX has it
        return array.astype(np.float32), BFLOAT16_PRECISION
    return array, FLOAT32_PRECISION


def card_holding(vectors: Any) -> int | None:
    """The number of the GPU that an array is on, if it is on one."""
    try:
        kind, number = vectors.__dlpack_device__()
    except (AttributeError, ValueError, RuntimeError, BufferError):  # DLPack has no name for it
        return None
    return int(number) if kind in _DLPACK_CUDA else None


def in_common_type(tensor: Any) -> tuple[Any, float]:
    """A tensor in a type that NumPy and CuPy have too, and its rounding error if that hides it."""
    torch = sys.modules["torch"]
    if tensor.is_floating_point() and tensor.itemsize < 4 and tensor.dtype != torch.float16:
        return tensor.detach().float(), torch.finfo(tensor.dtype).eps / 2
    return tensor.detach(), FLOAT32_PRECISION


def _needs_reading(row: object) -> bool:
    return isinstance(row, str) or hasattr(row, "to_numpy") or hasattr(row, "detach")


def _converted(vectors: Any) -> NDArray[Any]:
    try:
        return np.asarray(vectors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TreevecError(f"vectors must be rows of numbers, of one width: {error}") from error


def _stacked(column: Any, dim: int | None) -> NDArray[Any]:
    """One matrix from vectors that each come in a form of their own."""
    rows: list[NDArray[Any]] = []
    for index, item in enumerate(column):
        row = _one_row(item)
        if row is None:
            remedy = "give real numbers, as a list, an array, or text such as '[0.5,1]'"
            raise ItemError("row", index, f"{quoted(str(item))} is no vector: {remedy}")
        dim = len(row) if dim is None else dim
        if len(row) != dim:
            raise ItemError("row", index, f"it has {len(row)} numbers: give rows of width {dim}")
        rows.append(row)
    return np.array(rows)


def _one_row(item: Any) -> NDArray[Any] | None:
    try:
        if isinstance(item, str):
            item = json.loads(item)
        elif hasattr(item, "to_numpy"):
            item = item.to_numpy()
        row = _as_array(item, None)[0] if hasattr(item, "detach") else np.asarray(item)
    except (TypeError, ValueError, RuntimeError):
        return None
    return row if row.ndim == 1 and row.dtype.kind in "fiu" else None


def _may_be_half(value: float) -> bool:
    """Whether a number has 11 significant bits or so, which spares most arrays a full look."""
    if math.isinf(value):  # a long double beyond the range of Python's floats
        return False
    return abs(math.remainder(math.frexp(value)[0] * 2**11, 1)) < 2**-12


def _with_coarsest_precision(rows: Rows) -> tuple[Rows, float]:
    """A coarser precision never makes a wrong tree exact: each codec then also asks that no other
    tree lie within that coarser rounding."""
    with np.errstate(over="ignore", under="ignore"):
        # Text gives the shortest decimals that name a float32, so values are compared as that.
        single = rows.astype(np.float32, copy=False)
        half = single.astype(np.float16)
    if not np.isfinite(single).all() or np.count_nonzero(single) != np.count_nonzero(rows):
        return rows, FLOAT32_PRECISION
    if not (single.view(np.uint32) & 0xFFFF).any():
        return rows, BFLOAT16_PRECISION
    if (half != single).any():
        return rows, FLOAT32_PRECISION
    # Rounding is coarser still among float16's smallest numbers, which only its type tells.
    has_smallest = (np.abs(half[half != 0]) < np.finfo(np.float16).smallest_normal).any()
    return (half if has_smallest and rows.itemsize > 4 else rows), FLOAT16_PRECISION
