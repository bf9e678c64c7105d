"""The taxa that a DATA or CHARACTERS block lists as the rows of its MATRIX."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from treevec.formats.newick.statements import Token, unquoted

_SETTING = re.compile(r"(\w+)(?:\s*=\s*(\w+))?")
_WORD = re.compile(r"'(?:[^']++|'')*+'|\([^()]*+\)|\{[^{}]*+\}|[^\s({]++|\S")


def settings(tokens: Iterable[Token]) -> dict[str, str]:
    """The settings of a DIMENSIONS or FORMAT command, in lower case. A bare flag is "yes"."""
    text = " ".join(token for _, token in tokens).lower()
    return {name: value or "yes" for name, value in _SETTING.findall(text)}


def row_names(tokens: Iterable[Token], settings: dict[str, str]) -> list[str] | None:
    """The names of the rows, or None if the matrix does not fit the block's settings."""
    if _is_on(settings, "transpose") or _is_on(settings, "nolabels"):
        return None
    lines = _words_by_line(tokens)
    columns = settings.get("nchar", "")
    if _is_on(settings, "interleave") or not columns.isdecimal():
        by_folded: dict[str, str] = {}  # each part of an interleaved matrix repeats the names
        for name in (unquoted(words[0]) for words in lines):
            by_folded.setdefault(name.casefold(), name)
        names = list(by_folded.values())
    else:
        in_words = _is_on(settings, "tokens") or settings.get("datatype") == "continuous"
        names = _sequential_names(lines, int(columns[:18]), in_words)
    return names if names and settings.get("ntax", str(len(names))) == str(len(names)) else None


def _is_on(settings: dict[str, str], flag: str) -> bool:
    return settings.get(flag, "no") != "no"


def _words_by_line(tokens: Iterable[Token]) -> Iterator[list[str]]:
    for _, on_line in groupby(tokens, itemgetter(0)):
        if words := _WORD.findall(" ".join(token for _, token in on_line if token != ";")):
            yield words


def _sequential_names(lines: Iterable[list[str]], columns: int, in_words: bool) -> list[str]:
    """A row may run over several lines, so only counting its states finds the next name."""
    names, states_due = [], 0
    for words in lines:
        for word in words:
            if not states_due:
                names.append(unquoted(word))
                states_due = columns
            else:
                states_due -= 1 if in_words or word[0] in "({" else len(word)
    return [] if states_due else names
