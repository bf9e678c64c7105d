"""Writing and opening a vector file of any kind."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.atomic import FilePath, replacing
from treevec.codecs.base import Codec
from treevec.codecs.rows import as_rows
from treevec.errors import ItemError, TreevecError
from treevec.vectors import native, npy
from treevec.vectors.base import FRAGMENTS, VECTORS, Batch, Origin, VectorFile

_PARQUET_MAGIC = b"PAR1"


def save_vectors(
    vectors: ArrayLike, path: FilePath, codec: Codec, *, fragments: ArrayLike | None = None
) -> None:
    """Write vectors with a checksum and their codec's fingerprint, all or nothing.

    A path that ends in .npy gets a bare NumPy array instead, and one in .parquet gets Parquet.
    float16 stays float16. For search, give as `fragments` what `FragmentEmbedding().encode` makes
    of the same trees.
    """
    if not isinstance(codec, Codec):
        raise TreevecError(
            f"expected a codec, not {type(codec).__name__}: call save_vectors(vectors, path, codec)"
        )
    rows, _ = as_rows(vectors, codec.dim)
    rows = rows.astype(f"f{min(rows.itemsize, 8)}", copy=False)
    matrices = {VECTORS: rows}
    if fragments is not None:
        matrices[FRAGMENTS] = extra = np.asarray(fragments, np.float32)
        if not holds_extras(path):
            raise TreevecError(f"{os.fspath(path)} cannot hold fragments: use another extension")
        if extra.ndim != 2 or len(extra) != len(rows):
            raise TreevecError(
                f"fragments have shape {extra.shape}: give a row for each of {len(rows)} vectors"
            )
    write_vectors([matrices], path, Origin(codec.fingerprint))


def load_vectors(path: FilePath, codec: Codec | None = None) -> NDArray[np.floating]:
    """The vectors that `save_vectors` or `treevec encode` wrote, or those of a .npy file.

    A damaged file is refused and so, if `codec` is given, is one that another codec made.
    """
    if not isinstance(codec, Codec | None):
        raise TreevecError(
            f"expected a codec, not {type(codec).__name__}: open it with treevec.load"
        )
    matrix = open_vectors(path, codec).vectors
    rows = matrix[:]
    with naming(path):
        return as_rows(rows, matrix.shape[1])[0]


def write_vectors(batches: Iterable[Batch], path: FilePath, origin: Origin) -> None:
    """Write at least one batch, holding only one in memory, to a file of the extension's kind."""
    _refuse_pipe(path)
    kind = _writer(path)
    with replacing(path) as draft:
        kind.write(draft, batches, origin)


def holds_extras(path: FilePath) -> bool:
    """Whether a file of this name can hold other matrices beside the vectors."""
    return _writer(path) is native


def open_vectors(path: FilePath, codec: Codec | None = None) -> VectorFile:
    """Open a file of any kind, and refuse it if it is damaged or not from `codec`."""
    file: VectorFile = _reader(path).read(path)
    if codec is not None:
        file.origin.check(path, codec)
        if file.vectors.shape[1] != codec.dim:
            raise TreevecError(
                f"{os.fspath(path)} holds vectors of width {file.vectors.shape[1]}, but the "
                f"codec's width is {codec.dim}: give the codec that made them"
            )
    return file


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Add the file's name to an error in one of its rows."""
    try:
        yield
    except ItemError as error:
        raise TreevecError(f"{os.fspath(path)}, {error}") from None


def _writer(path: FilePath) -> ModuleType:
    suffix = Path(path).suffix.lower()
    return _parquet() if suffix == ".parquet" else npy if suffix == ".npy" else native


def _reader(path: FilePath) -> ModuleType:
    _refuse_pipe(path)
    try:
        with Path(path).open("rb") as file:
            start = file.read(len(npy.MAGIC))
    except IsADirectoryError:
        return _parquet()
    except OSError:
        return native  # which says why it cannot be opened
    return _parquet() if start.startswith(_PARQUET_MAGIC) else npy if start == npy.MAGIC else native


def _refuse_pipe(path: FilePath) -> None:
    if path == "-" or (os.path.exists(path) and Path(path).is_fifo()):  # noqa: PTH110
        raise TreevecError("a vector file cannot go through a pipe: give the name of a file")


def _parquet() -> ModuleType:
    return import_module("treevec.vectors.parquet")
