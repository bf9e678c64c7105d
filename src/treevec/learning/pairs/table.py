"""A file as rows of cells: JSON records, or text between separators."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats import dumps, loads
from treevec.formats.json import ARRAY, OBJECT
from treevec.formats.jsonl import STRING
from treevec.formats.lines import numbered_lines
from treevec.formats.source import extension_of, source_name
from treevec.learning.pairs.cells import SAMPLE, formats_of, reads_as
from treevec.tree import Tree

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_ONLY_A_SPREADSHEET_WRITES = re.compile(r'[^"]""|""[^"]|[\t\n]|[)\]};>]"$')


class Row(NamedTuple):
    line: int
    cells: dict[int, str]  # those that are filled, by column, without blanks around them
    is_split: bool = True  # whether it has a separator, and so can have a blank cell


@dataclass(frozen=True)
class Table:
    name: str  # what messages call the file
    rows: list[Row]
    keys: list[str] | None = None  # the columns' names, if the rows were JSON objects

    def error(self, line: int, problem: object) -> TreevecError:
        message = f"{self.name}, line {line}: {problem}"
        return TreevecError(message.replace(": read as", ", read as", 1))


def read_table(path: FilePath, encoding: str | None) -> Table:
    """The rows that are not empty, of which there must be one."""
    name, extension = source_name(path), extension_of(path)
    text = "".join(line + "\n" for _, line in numbered_lines(path, encoding))
    first = text.lstrip().partition("\n")[0].strip()
    is_json = first in ("[", "{") or (first[:1] in "[{" and reads_as(first.rstrip(","), "json"))
    if extension in (".json", ".jsonl", ".ndjson") or (is_json and "\t" not in first):
        table = _json_table(name, text)
    else:
        limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
        try:
            named = re.match(r'"?sep=(.)"?.*', text)
            text = text[named.end() :] if named else text
            separator = named[1] if named else _separator(name, text, extension)
            table = Table(name, list(_rows(name, text, separator)))
        finally:
            csv.field_size_limit(limit)
    if not table.rows:
        raise TreevecError(f"{name} is empty: give a file with one pair a line")
    return table


def _separator(name: str, text: str, extension: str) -> str:
    """The one that sets most trees in cells of their own, and then splits most rows."""
    scores = {}
    for separator in ",;\t|" if extension == ".csv" else "\t,;|":
        rows: list[Row] = []
        with suppress(TreevecError):
            rows.extend(islice(_rows(name, text, separator), SAMPLE))
        split = [row.cells.values() for row in rows if max(row.cells)]
        scores[separator] = sum(any(map(formats_of, cells)) for cells in split), len(split)
        if separator == "\t" and extension != ".csv" and 2 * len(split) > len(rows):
            return separator
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if scores[best] == scores[second] and scores[best][0]:
        raise TreevecError(
            f"{name}: cannot tell whether its separator is {best!r} or {second!r}: "
            f"add a heading, or a first line such as sep={second}"
        )
    return best if scores[best][1] else next((each for each in scores if each in text), best)


def _rows(name: str, text: str, separator: str) -> Iterator[Row]:
    is_plain = separator == "\t" and not _is_quoted(text)
    lines, quoting = io.StringIO(text), csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL
    style: dict[str, Any] = {"quoting": quoting, "skipinitialspace": True, "strict": True}
    reader = csv.reader(lines, delimiter=separator, **style)
    line = 1
    try:
        for cells in reader:
            if filled := {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}:
                yield Row(line, filled, len(cells) > 1)
            line = reader.line_num + 1
    except csv.Error as error:
        raise TreevecError(
            f"{name}, line {line}, read as CSV: {error}: put each cell that holds a "
            "quote between quotes and double its own, or put tabs between the cells"
        ) from None


def _is_quoted(text: str) -> bool:
    """Whether a TSV's double quotes are a spreadsheet's, and not part of its text."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    return not rest.strip() or any(map(_ONLY_A_SPREADSHEET_WRITES.search, cells))


def _json_table(name: str, text: str) -> Table:
    """Our own JSON reader keeps a tree's repeated keys, and its numbers as they were written."""
    try:
        records = loads(text, format="json")
    except TreevecError as error:
        raise TreevecError(str(error).replace("the text", name, 1)) from None
    lines = [record.origin.line or 1 for record in records if record.origin]
    if len(records) == 1 and {item.label for item in records[0].children} <= {OBJECT, ARRAY}:
        records, lines = list(records[0].children), list(_lines_of_items(text))
    keys: dict[str, int] = {}
    table = Table(name, [])
    for line, record in zip(lines, records, strict=False):
        if record.label not in (OBJECT, ARRAY):
            raise table.error(line, f"{quoted(record.label)} is not a pair: give an object")
        values = dict(enumerate(record.children))
        if record.label == OBJECT:
            values = {keys.setdefault(k.label, len(keys)): k.children[0] for k in record.children}
        if cells := {at: cell for at, value in values.items() if (cell := cell_of(value))}:
            table.rows.append(Row(line, cells))
    return Table(name, table.rows, list(keys) or None)


def _lines_of_items(array: str) -> Iterator[int]:
    line, depth = 1, 0
    for found in re.finditer(rf"{STRING}|//.*|[][{{}}\n]", array):
        if found[0] in "[{" and depth == 1:
            yield line
        depth += (found[0] in "[{") - (found[0] in "]}")
        line += found[0] == "\n"


def cell_of(value: Tree) -> str:
    """A string's text, nothing for null, and any other value as JSON."""
    if value.label.startswith('"'):
        return value.label[1:-1].strip()
    return "" if value.label == "null" else dumps(value, format="json").strip()
