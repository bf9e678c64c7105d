"""Splitting Newick and NEXUS into statements, each of which ends in ";"."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat

from treevec.formats.limits import Malformed, SizeCheck
from treevec.formats.source import Source

Token = tuple[int, str]  # a line's number, and some text on it

NEXUS_START = re.compile(r"\A\s*+#NEXUS\b", re.IGNORECASE)
ANNOTATION = re.compile(r"\[(?:[&%]|[\d./]++\])")
"""The start of a comment that holds data: an annotation, or a number such as a support."""

_QUOTED = r"'(?:[^'\n]++|'')*+'|" + r'"(?:[^"\n]++|"")*+"(?![^\s(),:;\[=])'
SIZE_CHECK = SizeCheck(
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
_UP_TO_QUOTE = re.compile(r"(?:[^']++|'')*+'")
_AFTER_QUOTE = re.compile(r"[\s,;\[]|$")
_NAMES_TAXA = re.compile(r"(?:u?tree|translate|taxlabels)\b", re.IGNORECASE)


class Statements:
    """The tokens up to each ";", without comments, which may nest and span lines.

    With `annotated`, a comment that holds data is one token.
    """

    def __init__(self, source: Source, annotated: bool, nexus: bool = False) -> None:
        self.lines = _Lines(source.lines(SIZE_CHECK))
        self._source, self._annotated, self._nexus = source, annotated, nexus
        self._pattern = _NEXUS_TOKEN if nexus else _NEWICK_TOKEN
        self._tokens: list[Token] = []
        self._comments: list[int] = []  # the line of each "[" that is open
        self._annotation: list[str] = []  # the text so far of one that is open

    def __iter__(self) -> Iterator[list[Token]]:
        for number, line in self.lines:
            yield from self.ending_on(number, line)
        yield from self.unfinished()

    def is_between(self) -> bool:
        """Whether no statement or comment is open."""
        return not self._tokens and not self._comments

    def ending_on(self, number: int, line: str) -> Iterator[list[Token]]:
        """Take the next of `lines`, and give the statements that it ends."""
        if self._nexus:
            line = NEXUS_START.sub("", line)
        comments, start = self._comments, 0
        if not comments and self._splits_at_once(line):
            self._tokens += zip(repeat(number), self._pattern.findall(line))
            if ";" in line:
                yield self._tokens
                self._tokens = []
            return
        while found := (_COMMENT_BRACKET if comments else self._pattern).search(line, start):
            if self._annotation:
                self._annotation.append(line[start : found.end()])
            token, start = found[0], found.end()
            if token == "[":
                if not comments and self._annotated and ANNOTATION.match(line, found.start()):
                    self._annotation.append(token)
                elif not self._annotation:
                    self._source.left_out.add("comments")
                comments.append(number)
            elif comments:
                comments.pop()
                if self._annotation and not comments:
                    self._tokens.append((number, "".join(self._annotation)))
                    self._annotation = []
            elif token == "'" and self._quote_may_span_lines():
                if lines := self.lines.up_to_quote():
                    token = "\n".join([line[found.start() :], *(text for _, text in lines)])
                    (number, line), start = lines[-1], len(_UP_TO_QUOTE.findall(lines[-1][1])[0])
                    token = token[: len(token) - len(line) + start]
                self._tokens.append((number, token if lines else "''"))
            else:
                self._tokens.append((number, token))
                if token == ";":
                    yield self._tokens
                    self._tokens = []
        if self._annotation:
            self._annotation.append(f"{line[start:]} ")

    def unfinished(self) -> Iterator[list[Token]]:
        """The last statement, if it has no ";"."""
        if self._comments:
            problem = "the comment that opens here is never closed: add its ']'"
            raise Malformed(problem, self._comments[0])
        if any(token[0] != "[" for _, token in self._tokens):
            yield self._tokens

    def _splits_at_once(self, line: str) -> bool:
        """Whether nothing on it can span lines, and any ";" is its last token."""
        if "[" in line or (self._nexus and "'" in line):
            return False
        return not line.partition(";")[2].strip(" \t")

    def _quote_may_span_lines(self) -> bool:
        """Only in a NEXUS command that names no taxa."""
        return self._nexus and bool(self._tokens) and not _NAMES_TAXA.match(self._tokens[0][1])


class _Lines:
    """Numbered lines, with look-ahead."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._ahead: deque[tuple[int, str]] = deque()

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while numbered := self._ahead.popleft() if self._ahead else next(self._lines, None):
            yield numbered

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self._ahead.extendleft(reversed(lines))

    def up_to_semicolon(self) -> list[tuple[int, str]]:
        lines = []
        for numbered in self:
            lines.append(numbered)
            if ";" in numbered[1]:
                break
        return lines

    def up_to_quote(self) -> list[tuple[int, str]]:
        """The next lines, up to and including the one with the next quote.

        If that quote closes nothing, the first was a stray apostrophe, and no line is taken.
        """
        taken = []
        for number, line in self:
            taken.append((number, line))
            if quote := _UP_TO_QUOTE.match(line):
                if _AFTER_QUOTE.match(line, quote.end()):
                    return taken
                break
        self.put_back(taken)
        return []


def unquoted(token: str) -> str:
    quote = token[:1]
    return token[1:-1].replace(2 * quote, quote) if quote in ("'", '"') else token
