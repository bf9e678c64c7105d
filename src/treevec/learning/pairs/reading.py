"""A table's rows as pairs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Any, TypeVar

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats.json import ARRAY
from treevec.learning.pairs import calls, cells
from treevec.learning.pairs.cells import SENTENCE, one_tree, read_source
from treevec.learning.pairs.columns import CATEGORY, FUNCTION, SOURCE, TREE, Layout, layout_of
from treevec.learning.pairs.table import Row, Table, read_table
from treevec.learning.sources import Source
from treevec.tree import Tree

T = TypeVar("T")

_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|count):?(?: [\d,.]+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Pairs:
    """A file's pairs, and how they were read.

    >>> read_pairs("examples/requests.csv").described
    "columns 'request' and 'call'"

    Attributes:
        sources: Each a text, a list of words or a tree.
        trees: The tree for each source.
        lines: The line on which each pair starts.
        texts: The sources as the file has them.
        categories: Each pair's category, or "".
        now: Each pair's present time, if the file has a column `now`.
        tools: The file's own tools, as plain JSON, if it has any.
        are_calls: Whether each tree is a JSON list of function calls.
        described: What was read from where, in words.
        source_format: "sentence", or the format of sources that are trees.
        tree_format: The format of the trees.
        layout: Which column held what, for `remembered`.
    """

    sources: list[Source]
    trees: list[Tree]
    lines: list[int]
    texts: list[str]
    categories: list[str]
    now: list[datetime | None] | None
    tools: list[dict[str, Any]] | None
    are_calls: bool
    described: str
    source_format: str
    tree_format: str
    layout: Layout

    def remembered(self) -> dict[str, Any]:
        """What a model keeps, to read further files in the same way.

        >>> read_pairs("examples/requests.csv").remembered()["tree"]
        'json'
        """
        formats = {"source": self.source_format, "tree": self.tree_format}
        return formats | {"columns": vars(self.layout), "calls": self.are_calls}


def read_pairs(
    path: FilePath,
    source_format: str | None = None,
    tree_format: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    remembered: Mapping[str, Any] | None = None,
) -> Pairs:
    """The pairs in a chat file, or in a table as TSV, CSV or JSON.

    >>> pairs = read_pairs("examples/requests.csv")
    >>> pairs.sources[0], pairs.trees[0].label
    ('how cold is it this weekend in Graz', '{}')

    Args:
        path: A file, compressed or not, or "-" for standard input.
        source_format: "sentence", or the format of sources that are trees. By default detected.
        tree_format: Any that `treevec.read` takes. By default detected.
        encoding: That of text that is not UTF-8 and has no byte order mark.
        columns: For "source", "tree" or "category", a column's name, or its number from 1.
        remembered: What `Pairs.remembered` gave for a file that this one is like.

    Raises:
        TreevecError: If a row is no pair, or it is in doubt how to read the file.
    """
    table, remembered, columns = read_table(path, encoding), remembered or {}, columns or {}
    described = ""
    if "messages" in (table.keys or []) and not columns.get(TREE):
        table, described = calls.chat_table(table)
        source_format, tree_format = SENTENCE, "json"
    earlier = Layout(**remembered["columns"]) if "columns" in remembered else None
    layout, rows = layout_of(table, columns, earlier)
    _refuse_other_rows(table, layout, rows)

    def column(role: str) -> list[str]:
        return [row.cells.get(layout.numbers.get(role, -1), "") for row in rows]

    def each(read: Callable[..., T], *columns: list[Any]) -> list[T]:
        results: list[T] = []
        try:
            results.extend(map(read, *columns))
        except TreevecError as error:
            raise table.error(rows[len(results)].line, error) from None
        return results

    texts, wanted = column(SOURCE), column(TREE)
    if FUNCTION in layout.numbers:
        trees, tree_format = each(calls.from_cells, column(FUNCTION), wanted), "json"
    else:
        tree_format = tree_format or _tree_format(table, wanted, remembered.get("tree"))
        trees = each(lambda text: one_tree(text, tree_format) if text else Tree(ARRAY), wanted)
    is_listed = bool(remembered.get("calls") or "tools" in layout.numbers or "" in wanted)
    answers = each(lambda t: calls.calls_in(t, is_listed) if tree_format == "json" else None, trees)
    are_calls = None not in answers and bool(is_listed or any(t.label == ARRAY for t in trees))
    if None not in answers:
        trees = [Tree(ARRAY, a) if are_calls else a[0] for a in answers if a is not None]
    for role, filled in ((SOURCE, texts), (TREE, [] if are_calls else wanted)):
        if "" in filled:
            problem = f"it has no {role} in column {layout.name(role)}: add one, or remove the row"
            problem += " if it is a title or a heading" * (not filled[0])
            raise table.error(rows[filled.index("")].line, problem)
    *firsts, last = map(layout.name, filter(layout.numbers.__contains__, (SOURCE, FUNCTION, TREE)))
    tools: dict[str, Any] = {}
    each(lambda text: calls.add_tools(tools, text or ARRAY), column("tools"))
    source_format = source_format or _source_format(texts)
    return Pairs(
        each(lambda text: read_source(text, source_format), texts),
        trees,
        [row.line for row in rows],
        texts,
        column(CATEGORY),
        each(_moment, column("now")) if "now" in layout.numbers else None,
        list(tools.values()) or None,
        are_calls,
        described or f"columns {', '.join(firsts)} and {last}",
        source_format,
        tree_format,
        layout,
    )


def _refuse_other_rows(table: Table, layout: Layout, rows: list[Row]) -> None:
    """A row of one cell, a second heading, or a total under the pairs."""
    if lone := next((row for row in rows if not row.is_split), None):
        problem = f"{quoted(lone.cells[0])} is not a pair: put a separator after the source"
        raise table.error(lone.line, f"{problem}, or remove it if it is a title or a note")
    heading = {at: name for at, name in enumerate(layout.names or []) if name}
    if again := [line for line, row, _ in rows if row == heading]:
        raise table.error(again[0], "the heading comes again: remove it")
    *others, last = (row.cells.get(layout.numbers[TREE], "") for row in rows)
    is_number = re.compile(r"[\d,.]+").fullmatch
    is_lone_number = is_number(last) and others and not any(map(is_number, others))
    is_called_one = any(map(_TOTAL.fullmatch, rows[-1].cells.values()))
    if is_lone_number or (is_called_one and (last[:1] == "=" or not cells.formats_of(last))):
        problem = "it looks like a total: remove it, or move it up if it is a pair"
        raise table.error(rows[-1].line, problem)


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text else None
    except ValueError:
        raise TreevecError(f"now is {quoted(text)}: write it as 2027-06-10T09:00") from None


def _source_format(texts: list[str]) -> str:
    """Sources are trees if nearly all read as one, and most have brackets."""
    sample = cells.sample_of(texts)
    if cells.share_of_trees(sample) < 0.5 or all(map(cells.words_of, sample)):
        return SENTENCE
    format = cells.likeliest_format(texts) or SENTENCE
    return format if fmean(cells.reads_as(text, format) for text in sample) >= 0.9 else SENTENCE


def _tree_format(table: Table, texts: list[str], usual: str | None) -> str:
    """The evident format. Where the trees show none, or could be in either, training's."""
    evident = cells.likeliest_format(texts)
    format = usual if evident is None or {usual, evident} == {"sexp", "brackets"} else evident
    if format is None:
        problem = f"cannot tell the format of its trees, such as {quoted(max(texts[:9]))}"
        raise TreevecError(f"{table.name}: {problem}: say it with --format")
    return format
