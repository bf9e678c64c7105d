"""Parquet: one file or a folder of parts, with a column of vectors and the codec's fingerprint."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from treevec.atomic import FilePath
from treevec.errors import TreevecError, needs_extra
from treevec.storage import FORMAT_VERSION, METADATA_KEY, damaged
from treevec.vectors.base import (
    VECTORS,
    Batch,
    Matrix,
    Origin,
    Rows,
    VectorFile,
    batch_rows,
    only_vectors,
)

with needs_extra("dask"):
    import pyarrow as pa
    import pyarrow.parquet as pq

COLUMN = "vector"


def write(draft: Path, batches: Iterable[Batch], origin: Origin) -> None:
    """Write at least one batch, each as a row group with checksums."""
    with ExitStack() as stack:
        writer = None
        for rows in only_vectors(batches):
            column = pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])
            table = pa.table({COLUMN: column})
            writer = writer or stack.enter_context(
                pq.ParquetWriter(
                    draft,
                    table.schema,
                    use_dictionary=False,
                    compression="none",
                    write_page_checksum=True,
                )
            )
            writer.write_table(table)
        fields = {"format_version": FORMAT_VERSION, **vars(origin)}
        assert writer is not None
        writer.add_key_value_metadata({METADATA_KEY: json.dumps(fields, sort_keys=True)})


def parts(path: FilePath) -> list[Path]:
    """The file itself, or a folder's parts with their numbers in order."""
    if not Path(path).is_dir():
        return [Path(path)]
    found = sorted(Path(path).glob("[!._]*.parquet"), key=lambda part: (len(part.name), part.name))
    if not found:
        raise TreevecError(f"{os.fspath(path)} is a folder with no .parquet files: check the path")
    return found


def read(path: FilePath) -> VectorFile:
    """Open a file or a folder."""
    matrix = ParquetMatrix(parts(path))
    if len({origin.fingerprint for origin in matrix.origins}) > 1:
        raise TreevecError(
            f"the parts of {os.fspath(path)} were made by different codecs: encode them all again"
        )
    return VectorFile(matrix.origins[0], {VECTORS: matrix})


class ParquetMatrix(Matrix):
    """The column of vectors, through all the parts."""

    def __init__(self, parts: list[Path]) -> None:
        self.parts = parts
        self.origins: list[Origin] = []
        count = width = 0
        for part in parts:
            with _opened(part) as file:
                count += file.metadata.num_rows
                self.origins.append(_origin(part, file))
                width = max(width, _width(part, file))
                element = file.schema_arrow.field(COLUMN).type.value_type
                self.dtype = pa.array([], element).to_numpy().dtype
        self.shape = (count, width)

    def batches(self, size: int) -> Iterator[Rows]:
        for part in self.parts:
            with _opened(part) as file:
                # One row group at a time: across groups, Arrow reads far ahead.
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(size, [group], [COLUMN], use_threads=False):
                        yield self._rows(part, batch[COLUMN])

    def _rows(self, part: Path, column: Any) -> Rows:
        if column.null_count or (np.asarray(column.value_lengths()) != self.shape[1]).any():
            raise TreevecError(f"{part}: not every row holds {self.shape[1]} numbers: mend them")
        return np.array(column.flatten()).reshape(len(column), self.shape[1])

    def __getitem__(self, rows: slice | Sequence[int]) -> Rows:
        wanted = np.arange(len(self))[rows if isinstance(rows, slice) else list(rows)]
        taken, start = np.empty((len(wanted), self.shape[1]), self.dtype), 0
        for batch in self.batches(batch_rows(self.shape[1])):
            here = (start <= wanted) & (wanted < start + len(batch))
            taken[here] = batch[wanted[here] - start]
            start += len(batch)
        return taken


@contextmanager
def _opened(part: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(part, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise damaged(part, str(error).strip().rstrip(".")) from error


def _origin(part: Path, file: Any) -> Origin:
    fields = json.loads((file.metadata.metadata or {}).get(METADATA_KEY.encode(), "{}"))
    if fields.get("format_version", 0) > FORMAT_VERSION:
        raise TreevecError(f"{part} is from a newer version of treevec: upgrade")
    return Origin(fields.get("fingerprint"), fields.get("parameters", {}))


def _width(part: Path, file: Any) -> int:
    schema = file.schema_arrow
    if COLUMN not in schema.names or not hasattr(schema.field(COLUMN).type, "value_field"):
        raise TreevecError(f"{part} has no column {COLUMN!r} of lists of numbers: rename yours")
    if pa.types.is_fixed_size_list(kind := schema.field(COLUMN).type):
        return int(kind.list_size)
    return next(
        (len(batch[0][0].as_py() or ()) for batch in file.iter_batches(1, None, [COLUMN])), 0
    )
