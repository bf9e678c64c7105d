"""Parquet: one file or a folder of them, with a column of vectors and the codec's fingerprint."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import METADATA_KEY, damaged
from treevec.errors import TreevecError, needs_extra
from treevec.tree import Origin
from treevec.vectors import base
from treevec.vectors.base import Batch, Header, Matrix, Rows, StoredOrigins, VectorFile

with needs_extra("parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

COLUMN, PART = "vector", "tree_part"
_WRITING = {"use_dictionary": ["origin_file"], "compression": "none", "write_page_checksum": True}
ORIGIN = pa.schema({"origin_file": "string", "origin_line": "int64", "origin_id": "string"})

_PANDAS_KEY = "PANDAS_ATTRS"  # the one entry that pandas reads, and writes again


def write(draft: Path, batches: Iterable[Batch], header: Header) -> None:
    """Write at least one batch, each as a row group with checksums."""
    with ExitStack() as stack:
        writer = None
        attrs = json.dumps({METADATA_KEY: vars(header)})
        for batch in batches:
            table = _table(batch)
            if writer is None:
                schema = table.schema.with_metadata({_PANDAS_KEY: attrs})
                writer = stack.enter_context(pq.ParquetWriter(draft, schema, **_WRITING))
            writer.write_table(table)
        fields = {"format_version": base.VERSION, **vars(header)}
        assert writer is not None
        writer.add_key_value_metadata({METADATA_KEY: json.dumps(fields, sort_keys=True)})


def _table(batch: Batch) -> Any:
    rows = batch.vectors
    columns = {COLUMN: pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])}
    if batch.parts is not None:
        columns[PART] = pa.array(batch.parts, pa.int32())
    if batch.origins is not None:
        for at, field in enumerate(ORIGIN):
            values = [origin and _storable(origin[at]) for origin in batch.origins]
            columns[field.name] = pa.array(values, field.type)
    return pa.table(columns)


def _storable(value: Any) -> Any:
    """Parquet's strings are UTF-8, which a file's name need not be."""
    return value.encode(errors="backslashreplace") if isinstance(value, str) else value


def files_in(path: FilePath) -> list[Path]:
    """The file itself, or a folder's files at any depth, with their numbers in order."""
    if not Path(path).is_dir():
        return [Path(path)]
    found = []
    for parent, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._"]
        names = [name for name in names if name[0] not in "._"]
        found += [Path(parent, name) for name in names if name.lower().endswith(".parquet")]
    if not found:
        raise TreevecError(f"{os.fspath(path)} is a folder with no .parquet files: check the path")
    return sorted(found, key=lambda file: [(len(name), name) for name in file.parts])


def read(path: FilePath) -> VectorFile:
    """Open a file or a folder."""
    matrix = ParquetMatrix(files_in(path))
    made = {header.fingerprint: file for file, header in matrix.headers.items()}
    if len(made) > 1 and None in made:
        raise TreevecError(f"{made[None]} has no fingerprint, unlike the rest: {base.STAMP_AGAIN}")
    newest = max(matrix.headers.values(), key=lambda header: len(header.lineage()))
    if others := [file for key, file in made.items() if key not in newest.lineage()]:
        both = f"{made[newest.fingerprint]} and {others[0]}"
        raise TreevecError(f"{both} were made by different codecs: encode them all again")
    origins = _Origins(matrix) if matrix.columns & set(ORIGIN.names) else None
    parts = None
    if PART in matrix.columns:
        numbers = matrix.beside(pa.schema({PART: pa.int32()}))[PART]
        parts = base.checked_parts(path, numbers.fill_null(0).to_numpy())
    return VectorFile(newest, {base.VECTORS: matrix}, origins, parts)


class ParquetMatrix(Matrix):
    """The column of vectors, through all the files."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.headers: dict[Path, Header] = {}
        self.columns: set[str] = set()
        count, width, dtypes = 0, 0, []
        for path in files:
            with _opened(path) as file:
                count += file.metadata.num_rows
                self.headers[path] = _header(path, file)
                self.columns.update(file.schema_arrow.names)
                width = max(width, _width(path, file))
                element = file.schema_arrow.field(COLUMN).type.value_type
                dtypes.append(pa.array([], element).to_numpy(zero_copy_only=False).dtype)
        self.shape = (count, width)
        self.dtype = np.result_type(*[kind for kind in dtypes if kind.kind in "fiu"] or ["f4"])

    def beside(self, schema: Any) -> Any:
        """Other columns, whole, with nulls for a file that lacks one."""
        tables = []
        for path in self.files:
            with _opened(path) as file:
                has = file.read(set(schema.names) & set(file.schema_arrow.names), use_threads=False)
                nulls = pa.nulls(file.metadata.num_rows)
                columns = {n: has[n] if n in has.schema.names else nulls for n in schema.names}
                tables.append(pa.table(columns).cast(schema))
        return pa.concat_tables(tables)

    def batches(self, size: int) -> Iterator[Rows]:
        for path in self.files:
            with _opened(path) as file:
                # One row group at a time: across groups, Arrow reads far ahead.
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(size, [group], [COLUMN], use_threads=False):
                        yield self._rows(path, batch[COLUMN])

    def _rows(self, path: Path, column: Any) -> Rows:
        if column.null_count or (np.asarray(column.value_lengths()) != self.shape[1]).any():
            raise TreevecError(f"{path}: not every row holds {self.shape[1]} numbers: mend them")
        rows = np.array(column.flatten()).reshape(len(column), self.shape[1])
        if rows.dtype.kind not in "fiu":
            raise TreevecError(f"{path}: column {COLUMN!r} holds no numbers: give one that does")
        return rows

    def __getitem__(self, rows: slice | Sequence[int]) -> Rows:
        wanted = np.arange(len(self))[rows if isinstance(rows, slice) else list(rows)]
        taken, start = np.empty((len(wanted), self.shape[1]), self.dtype), 0
        for batch in self.batches(base.batch_rows(self.shape[1])):
            here = (start <= wanted) & (wanted < start + len(batch))
            taken[here] = batch[wanted[here] - start]
            start += len(batch)
        return taken


class _Origins(StoredOrigins):
    def __init__(self, matrix: ParquetMatrix) -> None:
        self.matrix = matrix

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def table(self) -> Any:
        return self.matrix.beside(ORIGIN)

    def between(self, start: int, end: int) -> list[Origin | None]:
        rows = zip(*self.table[start:end].to_pydict().values(), strict=True)
        return [None if row == Origin() else Origin(*row) for row in rows]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise damaged(path, str(error).strip().rstrip(".")) from error


def _header(path: Path, file: Any) -> Header:
    entries = file.metadata.metadata or {}
    kept_by_pandas = json.loads(entries.get(_PANDAS_KEY.encode(), "{}")).get(METADATA_KEY, {})
    fields = json.loads(entries.get(METADATA_KEY.encode(), "{}")) or kept_by_pandas
    if fields.get("format_version", 0) > base.VERSION:
        raise TreevecError(f"{path} is from a newer version of treevec: upgrade")
    return Header(fields.get("fingerprint"), fields.get("parameters", {}))


def _width(path: Path, file: Any) -> int:
    schema = file.schema_arrow
    if COLUMN not in schema.names or not hasattr(schema.field(COLUMN).type, "value_field"):
        raise TreevecError(f"{path} has no column {COLUMN!r} of lists of numbers: rename yours")
    if pa.types.is_fixed_size_list(kind := schema.field(COLUMN).type):
        return int(kind.list_size)
    firsts = (batch[0][0].as_py() or () for batch in file.iter_batches(1, None, [COLUMN]))
    return len(next(firsts, ()))
