"""Splitting Newick and NEXUS into statements, each of which ends in ";"."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat

from treevec.formats.limits import Foresight, Malformed
from treevec.formats.source import Source

Token = tuple[int, str]
"""A line's number, and some text on it."""

NEXUS_START = re.compile(r"\A\s*+#NEXUS\b", re.IGNORECASE)
FIRST_BRACKET = re.compile(r"(?:\s++|\[[^\]]*+\]|#.*+|[^()\[\];\n]++\n)*+\(")

_QUOTED = r"'(?:[^'\n]++|'')*+'|" + r'"(?:[^"\n]++|"")*+"(?![^\s(),:;\[=])'
FORESIGHT = Foresight(
    rf"{_QUOTED}|\[[^\[\]]*+\]", ";", lambda text: text.count(",") + text.count("("), ";\n"
)


def _token_pattern(word: str) -> re.Pattern[str]:
    """An unquoted name may hold blanks and apostrophes, as people write them, but not line ends."""
    name = rf"""{word}(?:[ \t]++(?!"[^"]*+"\s*+[,;]){word})*+"""
    return re.compile(rf"""[(),:;\[\]]|{_QUOTED}|['"]|{name}""", re.ASCII)


_NEWICK_TOKEN = _token_pattern(r"[^\s(),:;\[\]'][^\s(),:;\[\]]*+")
# In NEXUS a quote also opens straight after "=".
_NEXUS_TOKEN = _token_pattern(r"[^\s(),:;\[\]'](?:[^\s(),:;\[\]']++|(?<!=)')*+")
_COMMENT_BRACKET = re.compile(r"[\[\]]")
_COMMENT_OR_COUNTS = re.compile(r"\s*+(?:#|\d++\s++\d++\s*+$)")
_UP_TO_QUOTE = re.compile(r"(?:[^']++|'')*+'")
_AFTER_QUOTE = re.compile(r"[\s,;\[]|$")
_NAMES_TAXA = re.compile(r"(?:u?tree|translate|taxlabels)\b", re.IGNORECASE)


def statements(source: Source, nexus: bool = False) -> Iterator[list[Token]]:
    """The tokens up to each ";", without comments, which may nest and span lines."""
    lines = _Lines(source.lines(FORESIGHT))
    pattern = _NEXUS_TOKEN if nexus else _NEWICK_TOKEN
    above = None if nexus else FIRST_BRACKET.match(source.head)
    lines_above = above[0].count("\n") if above else 0
    tokens: list[Token] = []
    comments: list[int] = []  # the line of each "[" that is open
    for number, line in lines:
        if nexus:
            line = NEXUS_START.sub("", line)
        elif not tokens and not comments and _is_heading(line, number, number <= lines_above):
            source.left_out.add("comments")
            continue
        if not comments and _is_simple(line, nexus):
            tokens += zip(repeat(number), pattern.findall(line))
            if ";" in line:
                yield tokens
                tokens = []
            continue
        start = 0
        while found := (_COMMENT_BRACKET if comments else pattern).search(line, start):
            token, start = found[0], found.end()
            if token == "[":
                comments.append(number)
                source.left_out.add("comments")
            elif comments:
                comments.pop()
            elif token == "'" and nexus and tokens and not _NAMES_TAXA.match(tokens[0][1]):
                tokens.append((number, "''"))  # the text is in a command that is left out
                number, line, start = lines.past_quote() or (number, line, start)
            else:
                tokens.append((number, token))
                if token == ";":
                    yield tokens
                    tokens = []
    if comments:
        raise Malformed("the comment that opens here is never closed: add its ']'", comments[0])
    if tokens:
        yield tokens


def _is_simple(line: str, nexus: bool) -> bool:
    """Whether it can be split in one go: nothing on it spans lines, and any ";" is the last."""
    if "[" in line or (nexus and "'" in line):
        return False
    return not line.partition(";")[2].strip(" \t")


def _is_heading(line: str, number: int, above_trees: bool) -> bool:
    """Whether a line between trees is a # comment, PAML's two counts, or a title at the top."""
    if NEXUS_START.match(line):
        raise Malformed("this is NEXUS, not Newick: read it with --format nexus", number)
    is_title = above_trees and bool(line.strip()) and not _COMMENT_BRACKET.search(line)
    return is_title or bool(_COMMENT_OR_COUNTS.match(line))


class _Lines:
    """Numbered lines, with a look-ahead for the end of quoted text."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._ahead: deque[tuple[int, str]] = deque()

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while numbered := self._ahead.popleft() if self._ahead else next(self._lines, None):
            yield numbered

    def past_quote(self) -> tuple[int, str, int] | None:
        """Skip to the next quote, and give its line's number and text, and the column after it.

        If that quote closes nothing, the first was a stray apostrophe, and no line is skipped.
        """
        skipped = []
        for number, line in self:
            skipped.append((number, line))
            if quote := _UP_TO_QUOTE.match(line):
                if _AFTER_QUOTE.match(line, quote.end()):
                    return number, line, quote.end()
                break
        self._ahead.extendleft(reversed(skipped))
        return None


def unquoted(token: str) -> str:
    """The name that a token stands for."""
    quote = token[:1]
    return token[1:-1].replace(2 * quote, quote) if quote in ("'", '"') else token
