"""Whether a table has a heading, and which of its columns holds what."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from treevec.errors import TreevecError, quoted
from treevec.learning.pairs.cells import formats_of, likeliest_format, reads_as, share_of_trees
from treevec.learning.pairs.table import Row, Table

SOURCE, TREE, CATEGORY, FUNCTION = "source", "tree", "category", "function"

NAMES = {
    SOURCE: "source|src|input|text|sentence|question|query|request|utterance|prompt|instruction",
    TREE: "tree|target|tgt|output|meaning|parse|form|lf|mr|program|call|completion|answer|response"
    "|label|intent",
    CATEGORY: "category|domain|topic|kind|type|group|intent",
    FUNCTION: "function|tool|name|intent|action",
    "arguments": "argument|arg|parameter|param|slot",
    "now": "now",
    "other": "id|index|unnamed: 0|note|comment|",
}
"""What people call each kind of column, also in the plural or after a word, as in `en_query`."""

_ID = re.compile(r"[\w.:#/-]*\d[\w.:#/-]*|[0-9a-f-]{8,}", re.ASCII)
_MOST_TITLE_ROWS = 5

Columns = dict[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """The number of the column, from 0, for each role that the table has. Models store it."""

    numbers: dict[str, int]
    names: list[str] | None
    width: int

    def name(self, role: str) -> str:
        number = self.numbers[role]
        return quoted(self.names[number]) if self.names else str(number + 1)


def layout_of(
    table: Table, asked: Mapping[str, str | None], earlier: Layout | None
) -> tuple[Layout, list[Row]]:
    """The columns, and the rows under any heading. The user's choice comes before training's."""
    given = {role: name.strip() for role, name in asked.items() if name is not None}
    earlier = earlier or Layout({}, None, 0)
    known = {role: earlier.names[at] for role, at in earlier.numbers.items() if earlier.names}
    names, rows = table.keys, table.rows
    if not names and (at := _heading(table, known | given)) is not None:
        names = [rows[at].cells.get(column, "") for column in range(max(rows[at].cells) + 1)]
        rows = rows[at + 1 :]
    if not rows:
        raise TreevecError(f"{table.name} has a heading and no pairs: add some")
    lengths = Counter(max(row.cells) + 1 for row in rows)
    common = (length for length in lengths if 10 * lengths[length] >= max(lengths.values()))
    width = len(names) if names else max(2, *common)
    if longer := next((row for row in rows if max(row.cells) >= width), None):
        problem = f"it has more cells than {'the heading' if names else 'the other rows'}"
        remedy = "name each column, or put quotes around each cell that holds the separator"
        raise table.error(longer.line, f"{problem}: {remedy}")
    listing = "The columns are:" + "".join(
        f"\n  {at + 1}{f' {quoted(names[at])}' if names else ''}, such as {quoted(cell, 40)}"
        for at, cell in rows[-1].cells.items()
    )
    numbers: dict[str, int] = {}
    for role, name in given.items():
        if (number := _number(name, names, width)) is None or number in numbers.values():
            problem = "there is no such column" if number is None else "that column is given twice"
            raise TreevecError(
                f"{table.name}: --{role}-column is {quoted(name)}, but {problem}. {listing}"
            )
        numbers[role] = number
    columns = _columns(rows)
    if names:
        recalled = {role: names.index(name) for role, name in known.items() if name in names}
    else:
        trees, usual = _with_trees(columns), earlier.numbers if earlier.width == width else {}
        recalled = usual if not trees or usual.get(TREE) in trees else {}
    numbers = {role: at for role, at in recalled.items() if at not in numbers.values()} | numbers
    _complete(numbers, names, columns)
    if missing := next((role for role in (TREE, SOURCE) if role not in numbers), None):
        raise TreevecError(
            f"{table.name}: cannot tell which column holds the {missing}s: name them source and "
            "tree (or function and arguments) in a heading, or give --source-column and "
            "--tree-column a name or a number. " + listing
        )
    return Layout(numbers, names, width), rows


def _heading(table: Table, wanted: Mapping[str, str]) -> int | None:
    """Which row is the heading. Those above it are a title."""
    for at, (_, cells, _) in enumerate(table.rows[:_MOST_TITLE_ROWS]):
        if any(map(formats_of, cells.values())):
            break
        names = [cell.casefold() for cell in cells.values()]
        asked = {name.casefold() for name in wanted.values() if not name.isdecimal()}
        has_trees = _named(TREE, cells) or _named("arguments", cells)
        if asked.intersection(names) or (_named(SOURCE, cells) and has_trees):
            return at
    (line, first, _), columns = table.rows[0], _columns(table.rows[1:])
    place = next(reversed(_with_trees(columns)), 1)
    word, trees = first.get(place, ""), columns.get(place, [])
    if any(map(formats_of, first.values())) or not re.fullmatch(r"[\w -]+", word):
        return None
    is_label = re.search(rf"(?<!\w){word}(?!\w)", " ".join(trees))
    if not trees or is_label or (place and word == first.get(0)):
        return None  # a tree of one node
    is_name = any(_named(role, first) for role in (SOURCE, TREE, "other"))
    if is_name or not reads_as(word, likeliest_format(trees) or "terms"):
        return 0
    problem = f"cannot tell whether it is a heading or a pair with the tree {quoted(word)}"
    raise table.error(line, f"{problem}: let a heading name the columns source and tree")


def _complete(numbers: dict[str, int], names: list[str] | None, columns: Columns) -> None:
    """Add each column that its name, or else its content, makes evident."""
    left = {at: names[at] if names else "?" for at in sorted(columns.keys() - numbers.values())}

    def take(role: str, found: list[int]) -> None:
        if role not in numbers and len(found) == 1:
            numbers[role] = found[0]
            del left[found[0]]

    trees = _with_trees({at: columns[at] for at in left})
    take("now", _named("now", left))
    take("tools", [at for at in trees if left.get(at) in ("tools", "functions") and len(trees) > 1])
    blank = {at: name for at, name in enumerate(names or []) if at not in columns}
    left |= {at: blank[at] for at in _named(SOURCE, blank) if not _named(SOURCE, left)}
    take(SOURCE, _named(SOURCE, left))
    if TREE not in numbers and len(arguments := _named("arguments", left)) == 1:
        take(FUNCTION, [at for at in _named(FUNCTION, left) if at not in trees])
        take(TREE, arguments if FUNCTION in numbers else [])
    trees, named = [at for at in trees if at in left], _named(TREE, left)
    take(TREE, _named(TREE, {at: left[at] for at in trees}) or sorted({*named, *trees}))
    # The rest stand in the order source, tree, category. Sources may look like ids, as dates do.
    ids = {*_named("other", left), *_named(CATEGORY, left)}
    ids |= {at for at in left if _are_ids(columns.get(at, []))}
    is_all = not names and all(at in ids or _repeats(columns[at]) for at in left)
    plain = [at for at in left if at not in ids or (is_all and numbers.get(TREE) == 1)]
    if TREE not in numbers and not named and len(plain) <= 3 and trees in ([], plain[:2]):
        take(TREE, plain[1:2] if SOURCE not in numbers else plain)
    before = [at for at in plain if at < numbers.get(TREE, 0) and not names]
    take(SOURCE, before or [at for at in plain if at in left])
    others = [at for at in plain if at in left and (not names or _repeats(columns[at]))]
    take(CATEGORY, _named(CATEGORY, left) or [at for at in others if at not in trees])


def _named(role: str, names: Mapping[int, str]) -> list[int]:
    """The columns with one of the role's names, or else with such a name and a word."""
    for pattern in ("(?:{})s?", r"(?:\w+[ _-])?(?:{})s?(?:[ _-]name)?"):
        pattern = pattern.format(NAMES[role])
        if found := [at for at, name in names.items() if re.fullmatch(pattern, name, re.I)]:
            return found
    return []


def _number(name: str, names: list[str] | None, width: int) -> int | None:
    for spelled in (str, str.casefold):
        if spelled(name) in (known := [spelled(each) for each in names or []]):
            return known.index(spelled(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name[:9]) <= width else None


def _columns(rows: list[Row]) -> Columns:
    columns: Columns = {}
    for row in rows:
        for at, cell in row.cells.items():
            columns.setdefault(at, []).append(cell)
    return columns


def _with_trees(columns: Columns) -> list[int]:
    return [at for at in sorted(columns) if share_of_trees(columns[at]) >= 0.5]


def _are_ids(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(_ID.fullmatch, cells))


def _repeats(cells: list[str]) -> bool:
    return 2 * len(set(cells)) <= len(cells)
