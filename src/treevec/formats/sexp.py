"""S-expressions: `(remind (today) (at "noon"))`.

A list of an atom and its arguments is a node labelled with that atom, as in Penn brackets. Any
other list is a node "()" with all its items. Square and curly lists are "[]" and "{}", and a prefix
such as the quote of `'(a b)` stays in front of the label. Atoms and strings are leaves, as written.
"""

import re
from collections.abc import Iterator
from functools import partial

from treevec.errors import quoted
from treevec.formats.base import (
    CLOSERS,
    NO_OPTIONS,
    NOT_TEXT,
    Builder,
    Format,
    Found,
    Options,
    checked,
    refuse_labels,
    steps,
    subscript_pattern,
)
from treevec.formats.limits import MAX_NODES, Malformed, SizeCheck, check_limits, count_matches
from treevec.formats.source import Source
from treevec.tree import Tree

LIST = "()"

_PREFIX = r"['`,@^~]*+(?:\#[\w'?@]*+)?"
_IN_STRING = r'(?:[^"\\]++|\\.?)*+'
_SUBSCRIPT = subscript_pattern(r'\s()";')  # as in List[Event]
_TOKEN = re.compile(
    rf"""
      (?P<comment> ;.* | \#\| )
    | (?P<open> {_PREFIX} [(\[{{] )
    | (?P<close> [)\]}}] )
    | (?P<string> {_PREFIX} "{_IN_STRING} (?P<end_quote> ")? )
    | (?P<atom> \| [^\s|] [^|]*+ (?<![(\s]) \| (?![^\s()])
              | (?: \\[()\[\]{{}}";\\] | [^\s()\[\]{{}}";] | {_SUBSCRIPT} )++ )
    """,
    re.ASCII | re.VERBOSE,
)
_STRING_END = re.compile(f'{_IN_STRING}"')
_COMMENT_MARK = re.compile(r"#\||\|#")
_LIST_LABEL = re.compile(rf"{_PREFIX}(?:\(\)|\[\]|\{{\}})", re.ASCII)
_SIZE_CHECK = SizeCheck(
    r'"[^"\n]*+"|;.*', "\n", lambda text: count_matches(text, r"(?a)[^\s()\[\]{}]+", MAX_NODES)
)
_FORBIDDEN = re.compile(rf"[\r{NOT_TEXT}]")


def read(source: Source, options: Options) -> Found:
    """Each expression that is not inside another."""
    builder, first_line = Builder(), 1
    head_due = False  # whether the last token was a plain "("
    closers: list[str] = []
    for line, kind, token in _tokens(source):
        first_line = first_line if closers else line
        try:
            if kind == "open":
                closers.append(CLOSERS[token[-1]])
                builder.open(token + closers[-1])
            elif kind == "close":
                _check_closer(token, closers.pop() if closers else None)
                _close(builder)
            elif kind == "atom" and head_due:
                check_limits(label=len(token))
                builder.labels[-1] = token
            else:
                builder.leaf(token)
        except Malformed as error:
            raise error.at(line) from None
        head_due = token == "("
        if not closers:
            yield builder.tree(source.origin(first_line))
            builder = Builder()
    if closers:
        problem = f"the list that opens here is never closed: add its {closers[0]!r}"
        raise Malformed(problem, first_line)


def _check_closer(found: str, due: str | None) -> None:
    if due is None:
        raise Malformed(f"a {found!r} closes nothing: remove it, or add its opening bracket")
    if found != due:
        raise Malformed(f"found {found!r} where {due!r} is due: match the brackets")


def _close(builder: Builder) -> None:
    """End a list. An atom that turns out to have no arguments becomes the list's only item."""
    label = builder.labels[-1]
    if builder.unclosed[-1] == len(builder.labels) - 1 and not _LIST_LABEL.fullmatch(label):
        builder.labels[-1] = LIST
        builder.leaf(label)
    builder.close()


def _tokens(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each token's line, kind and text. Strings and #| |# comments may span lines."""
    lines = source.lines(_SIZE_CHECK)
    for number, line in lines:
        start = 0
        while found := _TOKEN.search(line, start):
            first_line, kind, token, start = number, str(found.lastgroup), found[0], found.end()
            if kind == "string" and not found["end_quote"]:
                token, number, line, start = _rest_of_string(token, number, lines)
            elif token == "#|":
                number, line, start = _rest_of_comment(number, line, start, lines)
            elif token == "#" and line.startswith(";", start):
                raise Malformed("a '#;' comment is not read: use ';' or '#| |#'", number)
            if kind == "comment":
                source.left_out.add("comments")
            else:
                yield first_line, kind, token


def _rest_of_string(
    opening: str, first_line: int, lines: Iterator[tuple[int, str]]
) -> tuple[str, int, str, int]:
    """The whole string; the number and text of its last line; and the column after it."""
    pieces, size = [opening], len(opening)
    for number, line in lines:
        if end := _STRING_END.match(line):
            return "\n".join([*pieces, end[0]]), number, line, end.end()
        pieces.append(line)
        size += len(line) + 1
        check_limits(label=size)
    raise Malformed(f"the string {quoted(opening)} is never closed: add its '\"'", first_line)


def _rest_of_comment(
    first_line: int, line: str, start: int, lines: Iterator[tuple[int, str]]
) -> tuple[int, str, int]:
    """The number and text of the comment's last line, and the column after it."""
    number, depth = first_line, 1
    while number:
        for mark in _COMMENT_MARK.finditer(line, start):
            depth += 1 if mark[0] == "#|" else -1
            if not depth:
                return number, line, mark.end()
        (number, line), start = next(lines, (0, "")), 0
    raise Malformed("the comment that opens here is never closed: add its '|#'", first_line)


def write(tree: Tree) -> str:
    """The expression on one line, unless a string has several."""
    refuse_labels(tree, _FORBIDDEN)
    parts: list[str] = []
    closers: list[str] = []
    for label, arity, ended in steps(tree):
        if not arity:
            parts += [label, *(closers.pop() for _ in range(ended)), " "]
        elif _LIST_LABEL.fullmatch(label):
            parts.append(label[:-1])
            closers.append(label[-1])
        else:
            parts.append(f"({label} ")
            closers.append(")")
    return checked("".join(parts[:-1]) + "\n", tree, partial(read, options=NO_OPTIONS))


# By content these cannot be told from Penn brackets, so they need their extension or their name.
FORMAT = Format("sexp", lambda head: False, read, write)
