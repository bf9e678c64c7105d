"""Other libraries' arrays: which GPU they are on, and how to copy them from it."""

from typing import Any

import numpy as np

_DLPACK_CUDA = (2, 13)  # a card's own memory, and managed memory


def card_holding(vectors: Any) -> int | None:
    """The number of the GPU that an array is on, if it is on one."""
    if isinstance(vectors, np.ndarray) or not hasattr(vectors, "__dlpack_device__"):
        return None
    try:
        kind, number = vectors.__dlpack_device__()
    except (ValueError, RuntimeError, BufferError):  # a device that DLPack has no name for
        return None
    return int(number) if kind in _DLPACK_CUDA else None


def to_host(vectors: Any) -> Any:
    """The vectors in a form that `as_rows` takes. It copies torch's and JAX's arrays by itself."""
    if card_holding(vectors) is not None and hasattr(vectors, "get"):  # CuPy refuses np.asarray
        return vectors.get()
    return vectors
