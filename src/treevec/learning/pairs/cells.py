"""The text of one cell or line as a tree, or as a source."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from treevec.errors import TreevecError, quoted
from treevec.formats import loads
from treevec.formats.json import ARRAY
from treevec.formats.source import Source as Text
from treevec.formats.table import candidates
from treevec.learning.sources import Source
from treevec.tree import Tree

SENTENCE = "sentence"  # stands for a format where the sources are not trees
SAMPLE = 100

_CLOSERS = tuple(")]};>")
_PYTHON = re.compile(r"[\[{\s]*[\[{]\s*'")
_ONLY_IN_SEXP = re.compile(r'.\([^\s()]+\s*\)|\s"[^\s"()]+\s[^"()]*"[\s)]')


def as_json(cell: str) -> str:
    """A dataframe writes Python's dictionaries and lists, in single quotes. Other text stays."""
    if _PYTHON.match(cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.dumps(ast.literal_eval(cell), ensure_ascii=False)
    return cell


def one_tree(text: str, format: str) -> Tree:
    try:
        trees = loads(as_json(text) if format == "json" else text, format=format)
    except TreevecError as error:
        raise TreevecError(f"read as {format}: {str(error).partition(': ')[2]}") from None
    if len(trees) != 1:
        raise TreevecError(f"{quoted(text)} is {len(trees)} trees in {format}: give one")
    return trees[0]


def reads_as(text: str, format: str) -> bool:
    with suppress(TreevecError):
        return bool(one_tree(text, format))
    return False


def _suggested(cell: str) -> list[str]:
    """The formats that a cell looks like. Only brackets show that it is meant as a tree."""
    if not cell.rstrip(" .").endswith(_CLOSERS):
        return []
    names = [format.name for format in candidates(Text.of_text(as_json(cell)))]
    return ["json"] if cell in ("[]", "{}") else names + ["sexp"] * ("brackets" in names)


def formats_of(cell: str) -> list[str]:
    return [name for name in _suggested(cell) if reads_as(cell, name)]


def likeliest_format(cells: Sequence[str]) -> str | None:
    sample = sample_of([cell for cell in cells if cell.rstrip(" .").endswith(_CLOSERS)])
    names = dict.fromkeys(name for cell in sample for name in _suggested(cell))
    votes = Counter(name for cell in sample for name in formats_of(cell))
    format = max(names, key=votes.__getitem__, default=None)
    return "sexp" if format == "brackets" and any(map(_ONLY_IN_SEXP.search, cells)) else format


def share_of_trees(cells: Sequence[str]) -> float:
    sample = sample_of(cells)
    return sum(bool(formats_of(cell)) for cell in sample) / max(len(sample), 1)


def sample_of(cells: Sequence[str]) -> list[str]:
    filled = list(filter(None, cells))
    return filled[:: len(filled) // SAMPLE + 1]


def words_of(cell: str) -> list[str] | None:
    """The words, if the cell is an array of strings."""
    if as_json(cell).lstrip("[ ").startswith('"') and cell[0] == "[" and reads_as(cell, "json"):
        array, *words = one_tree(cell, "json").preorder()[0]
        if array == ARRAY and all(word[0] == '"' for word in words):
            return [word[1:-1] for word in words]
    return None


def read_source(text: str, format: str | None) -> Source:
    """One line as raw text, an array of words or a tree. Without a format, it shows its own."""
    format = format or next(iter(formats_of(text.strip())), SENTENCE)
    return (words_of(text.strip()) or text) if format == SENTENCE else one_tree(text, format)
