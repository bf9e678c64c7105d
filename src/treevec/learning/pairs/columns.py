"""Which columns of a table hold the sources, the trees and the categories."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from treevec.errors import TreevecError, quoted
from treevec.formats import loads
from treevec.formats.source import Source
from treevec.formats.table import candidates
from treevec.learning.pairs.table import SAMPLE, Table

ROLES = SOURCE, TREE, CATEGORY = "source", "tree", "category"
CLOSERS = tuple(")]};>")

_NAME = re.compile(
    r"(?:\w+[ _-])?(?:source|src|input|text|sentence|question|query|request|utterance"
    r"|tree|target|tgt|output|meaning|parse|form|lf|mr|program|call|label)s?",
    re.I,
)
"""What people call a column of sources or of trees."""

_NAME_OF_IDS = re.compile(r"(?:.*[ _-])?(?:id|index)", re.I)
_ID = re.compile(r"[\w.:#/-]*\d[\w.:#/-]*|[0-9a-f-]{8,}", re.ASCII)


@dataclass(frozen=True)
class Column:
    """What a column's cells look like, without its first, which may be a heading."""

    sample: list[str]

    @cached_property
    def format(self) -> str | None:
        """That of its trees, if it holds trees."""
        closed = [cell for cell in self.sample if cell.rstrip(" .").endswith(CLOSERS)]
        return likeliest_format(closed) if 2 * len(closed) >= len(self.sample) else None

    @property
    def holds_ids(self) -> bool:
        return len(set(self.sample)) == len(self.sample) and all(map(_ID.fullmatch, self.sample))

    @property
    def repeats(self) -> bool:
        return 2 * len(set(self.sample)) <= len(self.sample)

    @property
    def holds_text(self) -> bool:
        is_text = [" " in cell or not cell.isascii() for cell in self.sample]
        return 2 * sum(is_text) > len(is_text) and not self.format


@dataclass(frozen=True)
class Layout:
    """The number of the column, from 0, for each role that the table has."""

    numbers: dict[str, int]
    names: list[str] | None
    width: int

    def name(self, role: str) -> str:
        number = self.numbers[role]
        return quoted(self.names[number]) if self.names else str(number + 1)

    def stored(self) -> dict[str, Any]:
        return vars(self)


def layout_of(table: Table, asked: Mapping[str, str | None], remembered: Layout | None) -> Layout:
    """The columns that the user asked for, else those that training had, else the evident ones."""
    columns = [Column(sample_of(cells[1:]) or sample_of(cells)) for cells in _by_column(table)]
    given = {role: name.strip() for role, name in asked.items() if name is not None}
    is_named = any(not name.isdecimal() for name in given.values())
    first = table.rows[0][1]
    has_heading = not table.is_json and (is_named or _is_heading(first, columns, remembered))
    names = first if has_heading else table.keys
    if has_heading and not first[-1]:
        line = next(number for number, cells in table.rows if cells[-1])
        problem = "it has more cells than the heading: name each column, or remove the extra tab"
        raise TreevecError(f"{table.name}, line {line}: {problem}")

    numbers = {role: _number(table, names, role, name) for role, name in given.items()}
    if len(set(numbers.values())) < len(numbers):
        raise TreevecError(f"{table.name}: one column is given twice: {_listing(table, names)}")
    for role, number in _recalled(remembered, names, table.width).items():
        if number not in numbers.values():
            numbers.setdefault(role, number)
    for role, find in ((TREE, _tree_columns), (SOURCE, _source_columns)):
        if role not in numbers:
            left = {n: c for n, c in enumerate(columns) if c.sample and n not in numbers.values()}
            left = {
                n: c for n, c in left.items() if not (names and _NAME_OF_IDS.fullmatch(names[n]))
            }
            if len(found := find(left, numbers)) != 1:
                raise TreevecError(
                    f"{table.name}: cannot tell which column holds the {role}s: give "
                    "--source-column and --tree-column a name or a number. "
                    + _listing(table, names)
                )
            numbers[role] = found[0]
    if CATEGORY not in numbers and len(found := _category_columns(columns, numbers)) == 1:
        numbers[CATEGORY] = found[0]
    return Layout(numbers, names, table.width)


def sample_of(cells: Sequence[str]) -> list[str]:
    filled = list(filter(None, cells))
    return filled[:: max(len(filled) // SAMPLE, 1)]


def likeliest_format(texts: Sequence[str]) -> str | None:
    """The format that most texts look like, each taken alone."""
    votes = Counter(format.name for text in texts for format in candidates(Source.of_text(text)))
    return max(votes, key=lambda name: (votes[name], share_read(texts, name)), default=None)


def share_read(texts: Sequence[str], format: str) -> float:
    read = 0
    for text in texts:
        with suppress(TreevecError):
            read += len(loads(text, format=format)) == 1
    return read / len(texts)


def _by_column(table: Table) -> list[tuple[str, ...]]:
    return list(zip(*(cells for _, cells in table.rows), strict=True))


def _is_heading(first: list[str], columns: list[Column], remembered: Layout | None) -> bool:
    """A name such as `logical_form` would also read as a tree of one node."""
    if remembered and remembered.names and remembered.names[remembered.numbers[TREE]] in first:
        return True
    cells = list(zip(first, columns, strict=True))
    holds_a_tree = any(column.format and likeliest_format([cell]) for cell, column in cells)
    if holds_a_tree or len(set(filter(None, first))) < 2:
        return False
    is_a_sentence = any(" " in cell and not _NAME.fullmatch(cell) for cell in first)
    if not is_a_sentence and any(map(_NAME.fullmatch, first)):
        return True
    # A word above a column in which every tree has brackets.
    return any(
        column.format
        and all(tree.rstrip(" .").endswith(CLOSERS) for tree in column.sample)
        and not any(cell in other.split() for number, other in enumerate(first) if number != own)
        for own, (cell, column) in enumerate(zip(first, columns, strict=True))
    )


def _number(table: Table, names: list[str] | None, role: str, name: str) -> int:
    for spelled in (str, str.casefold):
        if spelled(name) in (known := [spelled(each) for each in names or []]):
            return known.index(spelled(name))
    if name.isdecimal() and 1 <= int(name) <= table.width:
        return int(name) - 1
    problem = f"--{role}-column is {quoted(name)}, but there is no such column"
    raise TreevecError(f"{table.name}: {problem}. {_listing(table, names)}")


def _recalled(layout: Layout | None, names: list[str] | None, width: int) -> dict[str, int]:
    """Training's columns: by name if both files have names, else by number if they are as wide."""
    if layout and layout.names and names:
        wanted = {role: layout.names[number] for role, number in layout.numbers.items()}
        return {role: names.index(name) for role, name in wanted.items() if name in names}
    return layout.numbers if layout and layout.width == width else {}


def _tree_columns(left: dict[int, Column], taken: dict[str, int]) -> list[int]:
    trees = [number for number, column in left.items() if column.format]
    if len(trees) == 2 and SOURCE not in taken and not any(c.holds_text for c in left.values()):
        return trees[1:]  # from trees to trees
    if trees or SOURCE in taken:
        return trees or list(left)
    # Trees may show no format, as single words do not. Then the order is source, tree, category.
    plain = [number for number, column in left.items() if not column.holds_ids]
    return plain[1:2] if len(plain) <= 3 else []


def _source_columns(left: dict[int, Column], taken: dict[str, int]) -> list[int]:
    plain = {number: column for number, column in left.items() if not column.holds_ids}
    texts = [n for n, column in plain.items() if column.holds_text and not column.repeats]
    is_usual_order = taken[TREE] == 1 and left.keys() == {0, 2} and texts != [2]
    if is_usual_order and (0 in plain or left[2].repeats):
        return [0]  # source, tree, category: so sources may look like ids, as dates do
    return texts or [n for n, column in plain.items() if not column.repeats] or list(plain or left)


def _category_columns(columns: list[Column], taken: dict[str, int]) -> list[int]:
    if len(columns) == 3 and (taken[SOURCE], taken[TREE]) == (0, 1):
        return [2]
    left = {n: c for n, c in enumerate(columns) if c.sample and n not in taken.values()}
    return [n for n, c in left.items() if c.repeats and len(set(c.sample)) > 1 and not c.format]


def _listing(table: Table, names: list[str] | None) -> str:
    lines = ["The columns are:"]
    for number, cell in enumerate(table.rows[-1][1]):
        name = f" {quoted(names[number])}" if names else ""
        lines.append(f"  {number + 1}{name}, such as {quoted(cell, 40)}")
    return "\n".join(lines)
