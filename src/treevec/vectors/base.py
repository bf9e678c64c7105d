"""What the kinds of vector file have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import NEWEST_VERSIONS
from treevec.codecs.base import Codec
from treevec.errors import TreevecError
from treevec.tree import Origin

VERSION = NEWEST_VERSIONS["vectors"]
VECTORS = "vectors"
FRAGMENTS = "fragments"
BATCH_BYTES = 1 << 27
BATCH_ROWS = 2048
STAMP_AGAIN = (
    "a tool that rewrites Parquet may drop it (pandas keeps it in DataFrame.attrs). If you are "
    "sure of the codec, treevec.save_vectors(treevec.load_vectors(file), new_file, codec) adds it"
)

Rows = NDArray[Any]
Origins = Sequence[Origin | None]


@dataclass(frozen=True)
class Batch:
    """Some rows of a vector file. Every batch of a file has the same fields."""

    vectors: Rows  # the matrix that decodes
    fragments: Rows | None = None  # the matrix that search compares
    origins: Origins | None = None  # that of each row's tree
    parts: Rows | None = None
    """Each row's number within its tree: 0, 1, 2 for a tree split in three, else 0."""
    bfloat16: bool = False
    """Whether the float32 vectors came from bfloat16, and so fit in half the room."""

    def __len__(self) -> int:
        return len(self.vectors)

    def starts(self) -> list[int]:
        """The first row of each tree."""
        if self.parts is None:
            return list(range(len(self)))
        return [int(row) for row in np.flatnonzero(self.parts == 0)]


def batch_rows(dim: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES // (4 * max(dim, 1))))


@dataclass(frozen=True)
class Header:
    """What a file says of all its vectors: their codec's fingerprint, and notes in JSON."""

    fingerprint: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, codec: Codec) -> "Header":
        ancestors = {"ancestors": list(codec.ancestors)} if codec.ancestors else {}
        return cls(codec.fingerprint, ancestors)

    def lineage(self) -> list[str | None]:
        """The fingerprints of the codec, and of those that it extends."""
        return [self.fingerprint, *self.parameters.get("ancestors", ())]

    def check(self, path: FilePath, codec: Codec) -> None:
        """Refuse any codec but the one that made the vectors, or one that extends it."""
        if self.fingerprint in (None, codec.fingerprint, *codec.ancestors):
            return
        fingerprints = f"fingerprint {str(self.fingerprint)[:12]}, not {codec.fingerprint[:12]}"
        if codec.fingerprint in self.lineage():
            raise TreevecError(
                f"{os.fspath(path)} was made by a codec that extends this one ({fingerprints}), "
                "and may hold labels that this one lacks: give that codec"
            )
        problem = f"{os.fspath(path)} was made by another codec ({fingerprints})"
        raise TreevecError(f"{problem}: give the codec that encoded it, or encode the trees again")


class Matrix(ABC):
    """Rows on disk, which are read only when asked for."""

    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def batches(self, size: int) -> Iterator[Rows]:
        """All rows in order, at most `size` at a time."""

    @abstractmethod
    def __getitem__(self, rows: slice | Sequence[int]) -> Rows:
        """A copy of some rows; `[:]` gives them all."""


@dataclass
class RawMatrix(Matrix):
    """A matrix that lies in a file as it would in memory."""

    path: FilePath
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def batches(self, size: int) -> Iterator[Rows]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def __getitem__(self, rows: slice | Sequence[int]) -> Rows:
        index = rows if isinstance(rows, slice) else list(rows)
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)[index]
        # Mapped afresh each time, since pages that stay mapped count as the process's memory.
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
        return np.array(mapped[index], self.dtype.newbyteorder("="), order="C")


@dataclass(frozen=True)
class VectorFile:
    header: Header  # its codec's fingerprint, and its parameters
    matrices: Mapping[str, Matrix]  # by name; they have equally many rows
    origins: Origins | None = None
    """That of each row's tree, read when asked for; None if the file holds none."""
    parts: Rows | None = None  # as in `Batch`; None if no tree is split

    @property
    def vectors(self) -> Matrix:
        """The matrix that decodes."""
        return self.matrices[VECTORS]

    def starts(self) -> NDArray[np.intp]:
        """The first row of each tree, and then the number of rows."""
        if self.parts is None:
            return np.arange(len(self.vectors) + 1)
        return np.append(np.flatnonzero(self.parts == 0), len(self.parts))

    def origins_of(self, rows: Sequence[int]) -> list[Origin | None]:
        return [None if self.origins is None else self.origins[row] for row in rows]

    def batches(self, size: int) -> Iterator[Batch]:
        """The vectors, origins and parts, about `size` rows at a time: no tree is cut."""
        start, held = 0, None
        for rows in self.vectors.batches(size):
            rows = rows if held is None else np.concatenate([held, rows])
            end = start + len(rows)
            if self.parts is not None and end < len(self.parts):
                end -= int(self.parts[end])
            if end > start:
                origins = None if self.origins is None else self.origins[start:end]
                parts = None if self.parts is None else self.parts[start:end]
                yield Batch(rows[: end - start], origins=origins, parts=parts)
            start, held = end, rows[end - start :] if end - start < len(rows) else None


class StoredOrigins(Sequence[Origin | None]):
    """A file's origins, which stay on disk or in Arrow's memory until they are asked for."""

    @abstractmethod
    def between(self, start: int, end: int) -> list[Origin | None]:
        """Those of at least one row."""

    def __getitem__(self, rows: Any) -> Any:
        wanted = range(len(self))[rows]
        if isinstance(wanted, int):
            return self.between(wanted, wanted + 1)[0]
        if wanted.step != 1 or not wanted:
            return [self[row] for row in wanted]
        return self.between(wanted.start, wanted.stop)


def checked_parts(path: FilePath, parts: Rows) -> Rows | None:
    """The rows' numbers within their trees, unless all are 0."""
    astray = (parts != 0) & (parts != np.concatenate([[-1], parts[:-1]]) + 1)
    if astray.any():
        raise TreevecError(
            f"{os.fspath(path)}, row {int(astray.argmax())}: this part of a split tree does not "
            "follow the part before it: keep the rows of a tree together, and in order"
        )
    return parts if parts.any() else None


def little_endian(rows: Rows) -> memoryview:
    """The bytes that files hold for these rows."""
    return np.ascontiguousarray(rows, rows.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
