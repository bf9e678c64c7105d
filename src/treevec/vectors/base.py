"""What the kinds of vector file have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treevec.atomic import FilePath
from treevec.codecs.base import Codec
from treevec.errors import TreevecError

VECTORS = "vectors"
FRAGMENTS = "fragments"
BATCH_BYTES = 1 << 27
BATCH_ROWS = 2048

Rows = NDArray[Any]
Batch = Mapping[str, Rows]
"""The same rows of each matrix, by its name. One of them is `VECTORS`."""


def batch_rows(dim: int) -> int:
    """How many vectors of this width to handle at a time."""
    return max(1, min(BATCH_ROWS, BATCH_BYTES // (4 * max(dim, 1))))


@dataclass(frozen=True)
class Origin:
    """Where vectors came from: their codec's fingerprint, if known, and notes in JSON."""

    fingerprint: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    def check(self, path: FilePath, codec: Codec) -> None:
        """Refuse any codec but the one that made the vectors."""
        if self.fingerprint not in (None, codec.fingerprint):
            raise TreevecError(
                f"{os.fspath(path)} was made by another codec (fingerprint "
                f"{str(self.fingerprint)[:12]}, not {codec.fingerprint[:12]}): "
                "give the codec that encoded it, or encode the trees again"
            )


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
    """An opened file: its origin, and its matrices by name, which have equally many rows."""

    origin: Origin
    matrices: Mapping[str, Matrix]

    @property
    def vectors(self) -> Matrix:
        """The matrix that decodes."""
        return self.matrices[VECTORS]


def little_endian(rows: Rows) -> memoryview:
    """The bytes that files hold for these rows."""
    return np.ascontiguousarray(rows, rows.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data


def only_vectors(batches: Iterable[Batch]) -> Iterator[Rows]:
    """The vectors of each batch, for files that hold one matrix."""
    return (batch[VECTORS] for batch in batches)
