"""Checks of the arguments that several codecs take."""

from collections.abc import Collection, Iterable
from typing import Any

from treevec.codecs.rows import Rows, as_rows
from treevec.errors import ItemError, TreevecError

_REMEDY = 'give "known", a collection of strings, or one such collection for each row'


def one_row(vector: Any, dim: int) -> tuple[Rows, float]:
    """As `as_rows`, where there must be just one."""
    rows, precision = as_rows(vector, dim)
    if len(rows) != 1:
        raise TreevecError(f"expected one vector, not {len(rows)}: pass a single row")
    return rows, precision


def label_sets(labels: Any, rows: int) -> list[Collection[str]]:
    """The `labels=` of `decode`, sorted: one collection for all rows, or one for each."""
    is_collection = isinstance(labels, Iterable) and getattr(labels, "ndim", 1) != 0
    if isinstance(labels, str | bytes) or not is_collection:
        raise TreevecError(f"labels is {labels!r}: {_REMEDY}")
    items = list(labels)
    if rows and not items:
        raise TreevecError("labels is empty, and a tree needs one: allow at least one")
    if items and all(isinstance(item, str) for item in items):
        return [dict.fromkeys(sorted(items))]
    if len(items) != rows:
        raise TreevecError(f"labels has {len(items)} items for {rows} vectors: {_REMEDY}")
    return [_row_labels(row, item) for row, item in enumerate(items)]


def _row_labels(row: int, item: Any) -> Collection[str]:
    try:
        labels = dict.fromkeys(sorted(set(item))) if not isinstance(item, str) else None
    except TypeError:
        labels = None
    # Sorting has shown that all are of one kind.
    if not labels or not isinstance(next(iter(labels)), str):
        raise ItemError("row", row, f"its labels must be at least one string: {_REMEDY}")
    return labels
