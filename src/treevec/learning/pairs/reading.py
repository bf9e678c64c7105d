"""Files of pairs, and files of sources, one a line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats.json import ARRAY
from treevec.formats.source import source_name
from treevec.learning.pairs.columns import (
    CATEGORY,
    SOURCE,
    TREE,
    Column,
    Layout,
    layout_of,
    likeliest_format,
    sample_of,
    share_read,
)
from treevec.learning.pairs.table import Lines, one_tree, read_lines, read_table
from treevec.learning.sources import Source
from treevec.tree import Tree

SENTENCE = "sentence"
"""Stands for a format where the sources are not trees."""


@dataclass(frozen=True)
class Pairs:
    """A file's columns, and how they were read."""

    lines: list[int]
    texts: list[str]
    """The sources as the file has them."""
    sources: list[Source]
    trees: list[Tree]
    categories: list[str]
    source_format: str
    tree_format: str
    layout: Layout

    def remembered(self) -> dict[str, Any]:
        """What a model keeps, to read further files in the same way."""
        layout = self.layout.stored()
        return {"source": self.source_format, "tree": self.tree_format, "columns": layout}


def read_pairs(
    path: FilePath,
    source_format: str | None = None,
    tree_format: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    remembered: Mapping[str, Any] | None = None,
) -> Pairs:
    """A file's pairs. What is not given is detected, or else as training `remembered` it."""
    table, remembered = read_table(path, encoding), remembered or {}
    earlier = Layout(**remembered["columns"]) if "columns" in remembered else None
    layout = layout_of(table, columns or {}, earlier)
    rows = table.rows[1:] if layout.names and not table.is_json else table.rows
    if not rows:
        raise TreevecError(f"{table.name} has a heading and no pairs: add some")
    sources, trees = ([(n, cells[layout.numbers[r]]) for n, cells in rows] for r in (SOURCE, TREE))
    for role, cells in ((SOURCE, sources), (TREE, trees)):
        if empty := [number for number, text in cells if not text]:
            problem = f"it has no {role} in column {layout.name(role)}"
            raise TreevecError(f"{table.name}, line {empty[0]}: {problem}: add one, or remove it")
    if layout.names and (again := [n for n, cells in rows if cells == layout.names]):
        raise TreevecError(f"{table.name}, line {again[0]}: the heading comes again: remove it")

    words = _word_lists(table.name, sources) if table.is_json else None
    source_format = source_format or (SENTENCE if words else _source_format(sources))
    tree_format = tree_format or _tree_format(trees, remembered.get("tree"))
    if tree_format is None:
        raise TreevecError(
            f"{table.name}: cannot tell the format of its trees, such as {quoted(trees[0][1])}: "
            "say it with --format"
        )
    category = layout.numbers.get(CATEGORY)
    return Pairs(
        [number for number, _ in rows],
        [text for _, text in sources],
        words
        if words and source_format == SENTENCE
        else _sources(table.name, sources, source_format),
        [one_tree(table.name, number, text, tree_format) for number, text in trees],
        ["" if category is None else cells[category] for _, cells in rows],
        source_format,
        tree_format,
        layout,
    )


def read_sources(
    path: FilePath, format: str | None, encoding: str | None
) -> tuple[list[int], list[Source]]:
    """The numbers of a file's lines, and on each text, a JSON array of words or a tree."""
    name, lines = source_name(path), read_lines(path, encoding)
    for number, line in lines:
        if "\t" in line.strip():
            raise TreevecError(
                f"{name}, line {number}: it has a tab, as a pair does: "
                "give the sources alone, such as from cut -f1, or use transduce eval"
            )
    words = _word_lists(name, lines) if format == SENTENCE else None
    format = format or likeliest_format(_sample(lines)) or SENTENCE
    return [number for number, _ in lines], words or _sources(name, lines, format)


def _sources(name: str, lines: Lines, format: str) -> list[Source]:
    return [text if format == SENTENCE else one_tree(name, n, text, format) for n, text in lines]


def _word_lists(name: str, cells: Lines) -> list[Source] | None:
    """The sources as lists of words, if every one is a JSON array of strings."""
    if not all(text.startswith('["') and text.endswith('"]') for _, text in cells):
        return None
    if share_read(_sample(cells), "json") < 1:
        return None
    arrays = [one_tree(name, number, text, "json").preorder()[0] for number, text in cells]
    if not all(array == ARRAY and all(w[0] == '"' for w in words) for array, *words in arrays):
        return None
    return [[word[1:-1] for word in words] for _, *words in arrays]


def _sample(lines: Lines) -> list[str]:
    return sample_of([text for _, text in lines])


def _source_format(lines: Lines) -> str:
    """Sources are trees if most end as trees do, and nearly all read as one."""
    format = Column(_sample(lines)).format
    return format if format and share_read(_sample(lines), format) >= 0.9 else SENTENCE


def _tree_format(lines: Lines, usual: str | None) -> str | None:
    """The evident format. Where the trees show none, or could be in either, training's."""
    evident = likeliest_format(_sample(lines))
    looks_alike = evident is None or {usual, evident} == {"sexp", "brackets"}
    return usual if usual and looks_alike else evident
