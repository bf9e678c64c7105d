"""Writing and opening a vector file of any kind."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.atomic import FilePath, as_file_path, replacing
from treevec.codecs.base import Codec, as_codec
from treevec.codecs.rows import as_rows, in_float64
from treevec.errors import ItemError, TreevecError
from treevec.tree import Origin, SharedNames, Tree, as_origin
from treevec.vectors import native, npy
from treevec.vectors.base import FRAGMENTS, STAMP_AGAIN, Batch, Header, Origins, Rows, VectorFile

_PARQUET_MAGIC = b"PAR1"


@runtime_checkable
class Embedding(Protocol):
    """A `FragmentEmbedding`, as a vector file sees it."""

    def _stored(self) -> dict[str, Any]:
        """Its choices and what it learned, as JSON; empty for the default."""


def save_vectors(
    vectors: ArrayLike,
    path: FilePath,
    codec: Codec,
    *,
    fragments: ArrayLike | None = None,
    embedding: Embedding | None = None,
    origins: Iterable[Tree | Origin | None] | None = None,
) -> None:
    """Write vectors with a checksum and their codec's fingerprint, all or nothing.

    >>> trees = treevec.loads("(NP dogs) (NP cats)")
    >>> codec = treevec.TPRCodec().fit(trees)
    >>> save_vectors(codec.encode(trees), folder / "pets.vectors", codec, origins=trees)
    >>> len(load_vectors(folder / "pets.vectors", codec))
    2

    Args:
        vectors: One a row. int8, float16, bfloat16 and float64 stay as they are.
        path: A name that ends in .npy gets a bare NumPy array, and one in .parquet gets Parquet.
        codec: The one that made them.
        fragments: For search, what a `FragmentEmbedding` makes of the same trees.
        embedding: That embedding, unless it is the default one; search then uses it for queries.
        origins: The trees themselves, or the origin of each.

    Raises:
        TreevecError: If the shapes do not agree, a row is not finite, this kind of file cannot
            hold what is given, or it cannot be written.
    """
    rows, _ = as_rows(vectors, as_codec(codec).dim)
    kind = str(getattr(vectors, "dtype", "")).removeprefix("torch.")
    rows = in_float64(rows) if rows.itemsize > 8 else rows
    rows = rows.astype("i1" if kind == "int8" else f"f{rows.itemsize}", copy=False)
    compared = None if fragments is None else _as_fragments(fragments, path, len(rows))
    places = None if origins is None else _as_origins(origins, path, len(rows))
    batch = Batch(rows, compared, places, bfloat16=kind == "bfloat16")
    header = Header.of(codec)
    if embedding is not None:
        if fragments is None or not isinstance(embedding, Embedding):
            raise TreevecError("embedding= takes the embedding that made fragments=: give both")
        if stored := embedding._stored():
            header.parameters[FRAGMENTS] = stored
    write_vectors([batch], path, header)


def _as_fragments(fragments: ArrayLike, path: FilePath, count: int) -> Rows:
    rows = np.asarray(fragments, np.float32)
    if not holds_extras(path):
        raise TreevecError(f"{os.fspath(path)} cannot hold fragments: use another extension")
    if rows.ndim != 2 or len(rows) != count:
        raise TreevecError(f"fragments have shape {rows.shape}: give {count} rows, one a vector")
    return rows


def _as_origins(origins: Iterable[Tree | Origin | None], path: FilePath, count: int) -> Origins:
    if _writer(path) is npy:
        raise TreevecError(f"{os.fspath(path)} cannot hold origins: use another extension")
    given = origins if isinstance(origins, Iterable) else [origins]
    found = [item.origin if isinstance(item, Tree) else as_origin(item) for item in given]
    if len(found) != count:
        raise TreevecError(f"there are {len(found)} origins: give one for each of {count} vectors")
    return found


def load_vectors(path: FilePath, codec: Codec | None = None, lossy: bool = False) -> NDArray[Any]:
    """One row for each tree of a vector file.

    >>> np.save(folder / "outputs.npy", np.ones((3, 8), np.float16))
    >>> load_vectors(folder / "outputs.npy").dtype
    dtype('float16')

    Args:
        path: A vector file of any kind, or a folder of Parquet files.
        codec: If given, a file that another codec made is refused.
        lossy: Give a row also for a tree that is in parts: what `codec.encode(lossy=True)` gives
            for it, or without `codec` its first part.

    Returns:
        The rows, in the type that was saved. NumPy has no bfloat16, so those come as float32 of
        the same values, and decode as they did.

    Raises:
        TreevecError: If the file is missing, damaged or from another codec, or has a tree in parts.
    """
    file = open_vectors(path, None if codec is None else as_codec(codec))
    starts, rows = file.starts(), file.vectors[:]
    with naming(path):
        rows = rows if rows.dtype == np.int8 else as_rows(rows, file.vectors.shape[1])[0]
    if not (split := np.flatnonzero(np.diff(starts) > 1).tolist()):
        return rows
    if not lossy:
        [origin] = file.origins_of([starts[split[0]]])
        raise TreevecError(
            f"{os.fspath(path)} holds {len(split):,} of its {len(starts) - 1:,} trees in parts, "
            f"such as tree {split[0]}{f' ({origin})' if origin else ''}, so not every row is a "
            "whole tree: get the trees with decode_file, or a row for each with lossy=True"
        )
    if codec is not None:
        for number in split:
            parts = rows[starts[number] : starts[number + 1]]
            [parts[0]] = codec.encode(cast(Any, codec).decode_parts(parts).tree, lossy=True)
    return rows[starts[:-1]]


def load_origins(path: FilePath) -> list[Origin | None]:
    """Where each tree of a vector file was read, or None if the file does not say.

    >>> trees = treevec.loads("(NP dogs)\\n(NP cats)")
    >>> codec = treevec.TPRCodec().fit(trees)
    >>> save_vectors(codec.encode(trees), folder / "pets.vectors", codec, origins=trees)
    >>> [origin.line for origin in load_origins(folder / "pets.vectors")]
    [1, 2]

    Args:
        path: As for `load_vectors`.
    """
    file = open_vectors(path)
    origins = [None] * len(file.vectors) if file.origins is None else file.origins[:]
    return [origins[row] for row in file.starts()[:-1].tolist()]


def write_vectors(batches: Iterable[Batch], path: FilePath, header: Header) -> None:
    """Write at least one batch, holding only one in memory, to a file of the extension's kind.

    The header's parameters are looked at after the last batch. What the kind has no room for,
    such as origins in .npy, is left out.
    """
    _refuse_pipe(path)
    kind, names = _writer(path), SharedNames()

    def with_shared_names(batch: Batch) -> Batch:
        origins = batch.origins and [
            Origin(names[origin.file], *origin[1:]) if origin and origin.file else origin
            for origin in batch.origins
        ]
        return replace(batch, origins=origins)

    with replacing(path) as draft:
        kind.write(draft, map(with_shared_names, batches), header)


def holds_parts(path: FilePath) -> bool:
    return _writer(path) is not npy


def holds_extras(path: FilePath) -> bool:
    """Whether a file of this name can hold other matrices beside the vectors."""
    return _writer(path) is native


def open_vectors(path: FilePath, codec: Codec | None = None) -> VectorFile:
    """Open a file of any kind, and refuse it if it is damaged or not from `codec`."""
    kind = _reader(path)
    file: VectorFile = kind.read(path)
    if codec is not None:
        file.header.check(path, codec)
        if file.vectors.shape[1] != codec.dim:
            raise TreevecError(
                f"{os.fspath(path)} holds vectors of width {file.vectors.shape[1]}, but the "
                f"codec's width is {codec.dim}: give the codec that made them"
            )
        if file.header.fingerprint is None and kind is not npy:
            logging.getLogger("treevec").warning(
                "%s has no fingerprint, so the codec cannot be checked: %s", path, STAMP_AGAIN
            )
    return file


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ItemError as error:
        raise TreevecError(f"{os.fspath(path)}, {error}") from None


def _writer(path: FilePath) -> ModuleType:
    suffix = as_file_path(path).suffix.lower()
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
    if path == "-" or (os.path.exists(as_file_path(path)) and Path(path).is_fifo()):  # noqa: PTH110
        raise TreevecError("a vector file cannot go through a pipe: give the name of a file")


def _parquet() -> ModuleType:
    return import_module("treevec.vectors.parquet")
