"""NumPy's .npy file: a bare matrix, with no checksum and no word of its codec."""

import os
from collections.abc import Iterable
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import damaged
from treevec.errors import TreevecError
from treevec.vectors import base
from treevec.vectors.base import Batch, Header, RawMatrix, Rows, VectorFile

MAGIC = b"\x93NUMPY"


def write(draft: Path, batches: Iterable[Batch], header: Header) -> None:
    """Write at least one batch."""
    with draft.open("wb") as file:
        count = 0
        for batch in batches:
            rows = batch.vectors
            if not file.tell():
                _write_header(file, rows, 0)
            file.write(base.little_endian(rows))
            count += len(rows)
        file.seek(0)
        _write_header(file, rows, count)  # NumPy pads a header so that the first axis can grow


def _write_header(file: BinaryIO, like: Rows, count: int) -> None:
    descr, shape = like.dtype.newbyteorder("<").str, (count, like.shape[1])
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)


def read(path: FilePath) -> VectorFile:
    """Open a matrix, or a single vector."""
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise damaged(path, f"it is cut short, or holds no numbers ({error})") from error
    if array.ndim not in (1, 2):
        raise TreevecError(
            f"{os.fspath(path)} has shape {array.shape}: save a matrix, with one vector a row"
        )
    shape = np.atleast_2d(array).shape
    matrix = RawMatrix(path, array.offset, array.dtype, shape, "F" if np.isfortran(array) else "C")
    return VectorFile(Header(), {base.VECTORS: matrix})
