"""A file of rows, as TSV, CSV or JSON Lines, read into cells of text."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats import dumps, loads
from treevec.formats.json import ARRAY, OBJECT
from treevec.formats.lines import numbered_lines
from treevec.formats.source import extension_of, source_name
from treevec.tree import Tree

Lines = Sequence[tuple[int, str]]
"""Texts, each with the number of its line."""

Row = tuple[int, list[str]]
"""The number of a row's first line, and its cells."""

SAMPLE = 200

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_ONLY_A_SPREADSHEET_WRITES = re.compile(r'[^"]""|""[^"]|[\t\n]|[)\]};>]"$')


@dataclass(frozen=True)
class Table:
    name: str
    """What messages call the file."""
    rows: list[Row]
    """All of one length. A TSV's or CSV's heading is among them."""
    keys: list[str] | None = None
    """The columns' names, if the rows were JSON objects."""
    is_json: bool = False

    @property
    def width(self) -> int:
        return len(self.rows[0][1])


def read_lines(path: FilePath, encoding: str | None) -> Lines:
    """The lines that are not blank, of which there must be one."""
    lines = [(number, line) for number, line in _all_lines(path, encoding) if line.strip()]
    if blank := lines[-1][0] - len(lines):
        logging.getLogger("treevec").info("%s: blank lines left out: %d", source_name(path), blank)
    return lines


def read_table(path: FilePath, encoding: str | None) -> Table:
    """The rows that are not empty, without blanks around their cells."""
    name, lines = source_name(path), _all_lines(path, encoding)
    filled = [(number, line) for number, line in lines if line.strip()]
    has_tabs = 2 * sum("\t" in line.strip() for _, line in filled) >= len(filled)
    if extension_of(path) in (".jsonl", ".ndjson") or (not has_tabs and filled[0][1][0] in "{["):
        return _json_table(name, filled)
    if has_tabs or "\t" in filled[0][1].strip():
        rows = [(number, line.split("\t")) for number, line in filled]
        if _is_quoted("\n".join(line for _, line in lines)):
            rows = _csv_rows(name, lines, "\t")
        return _table(name, rows, "tabs")
    delimiter = max(",;|", key=lambda delimiter: _evenness(name, filled[:SAMPLE], delimiter))
    return _table(name, _csv_rows(name, lines, delimiter), quoted(delimiter))


def _all_lines(path: FilePath, encoding: str | None) -> Lines:
    lines = list(numbered_lines(path, encoding))
    if not any(line.strip() for _, line in lines):
        raise TreevecError(f"{source_name(path)} is empty: give a file with one item a line")
    return lines


def _is_quoted(text: str) -> bool:
    """Whether a TSV's double quotes are a spreadsheet's, and not part of its text."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    return not rest.strip() or any(map(_ONLY_A_SPREADSHEET_WRITES.search, cells))


def _csv_rows(name: str, lines: Lines, delimiter: str) -> list[Row]:
    texts = (line + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    done = 0
    try:
        for cells in reader:
            rows.append((lines[done][0], cells))
            done = reader.line_num
    except csv.Error as error:
        raise TreevecError(
            f"{name}, line {lines[done][0]}, read as CSV: {error}: put each cell that holds a "
            "quote between quotes and double its own, or put tabs between the cells"
        ) from None
    return rows


def _evenness(name: str, lines: Lines, delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells."""
    with suppress(TreevecError):
        widths = Counter(len(cells) for _, cells in _csv_rows(name, lines, delimiter))
        return max((count for width, count in widths.items() if width > 1), default=0)
    return 0


def _table(name: str, rows: list[Row], between: str) -> Table:
    """Empty cells at the end of a row may be left out, so short rows are filled up."""
    kept: list[Row] = []
    for number, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) == 1:
            raise TreevecError(
                f"{name}, line {number}: {quoted(cells[0])} is not a pair: "
                "give each line a source and a tree, between tabs or as CSV, or remove it"
            )
        kept += [(number, cells)] * bool(cells)
    if not kept:
        raise TreevecError(f"{name} has only empty cells: give a file with one pair a line")
    width = max(len(cells) for _, cells in kept)
    # With commas, a cell that lacks its quotes would silently become two.
    if between != "tabs" and (longer := [row for row in rows if len(row[1]) > len(rows[0][1]) > 0]):
        raise TreevecError(
            f"{name}, line {longer[0][0]}: it has more cells than line {rows[0][0]}: "
            f"put quotes around each cell that holds {between}"
        )
    return Table(name, [(number, cells + [""] * (width - len(cells))) for number, cells in kept])


def _json_table(name: str, lines: Lines) -> Table:
    """Our own JSON reader keeps a tree's repeated keys, and its numbers as they were written."""
    records: list[tuple[int, dict[str, str]]] = []
    has_keys = False
    for number, line in lines:
        if line.strip() in ("[", "{"):
            raise TreevecError(
                f"{name}, line {number}: this is not JSON Lines: give one pair a line"
            )
        record = one_tree(name, number, line, "json")
        has_keys |= record.label == OBJECT
        if record.label == OBJECT:
            cells = {key.label: _cell(key.children[0]) for key in record.children}
        elif record.label == ARRAY:
            cells = {str(index): _cell(item) for index, item in enumerate(record.children, 1)}
        else:
            raise TreevecError(
                f"{name}, line {number}: {quoted(line)} is not a pair: give an object"
            )
        records.append((number, cells))
    keys = list(dict.fromkeys(key for _, cells in records for key in cells))
    rows = [(number, [cells.get(key, "") for key in keys]) for number, cells in records]
    return Table(name, rows, keys if has_keys else None, is_json=True)


def _cell(value: Tree) -> str:
    if value.size == 1 and value.label.startswith('"'):
        return value.label[1:-1].strip()
    return "" if value == Tree("null") else dumps(value, format="json").strip()


def one_tree(name: str, line: int, text: str, format: str) -> Tree:
    """The tree that a line or a cell of a file holds."""
    try:
        trees = loads(text, format=format)
    except TreevecError as error:
        problem = str(error).partition(": ")[2]
        raise TreevecError(f"{name}, line {line}, read as {format}: {problem}") from None
    if len(trees) != 1:
        raise TreevecError(
            f"{name}, line {line}: {quoted(text)} is {len(trees)} trees in {format}: give one"
        )
    return trees[0]
