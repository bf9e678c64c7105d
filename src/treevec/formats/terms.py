"""Logical forms, one a line: `f(a, g(b))`, and `eat(agent = * cat)`.

A plain term is its word over its arguments. A term that has a name, several words or a named
argument is a *frame*: its label is what it is written as, with `_` for each word, and its children
are those words and then its arguments. So `agent = * cat` is "agent = * _" over the leaf "cat",
and a word is the same leaf in whatever role it stands.
"""

import re
from collections.abc import Iterator
from functools import partial

from treevec.errors import quoted
from treevec.formats.base import (
    NOT_TEXT,
    Builder,
    Format,
    Found,
    Options,
    Unwritable,
    checked,
    refuse_labels,
)
from treevec.formats.limits import Foresight, Malformed, check_limits
from treevec.formats.source import Source
from treevec.formats.unpacking import CHUNK_BYTES
from treevec.tree import Origin, Tree

HOLE = "_"

# A quote opens only at the start of a word, so that "don't" and "x'" are words.
_QUOTED = r"""(?<![^\s(),=])(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')++"""
_TOKEN = re.compile(rf"""[(),]|(?:{_QUOTED}|[^(),"']++|(?<=[^\s(),=])["'])++|["']""", re.ASCII)
_BLANKS = re.compile(rf"({_QUOTED})|\s++", re.ASCII)
_NAME = re.compile(r"""([^="']++)(?<![<>!])=(?![=<>]) ?""")
_PIECE = re.compile(r"""[^ "']++(?:["'][^ "']++)*+""")
_LETTER = re.compile(r"\w")
_PLAIN = re.compile(r"""(?:[^ "'][^ ]*)?""")
_FORBIDDEN = re.compile(rf"[\n\r{NOT_TEXT}]")
_FORESIGHT = Foresight(_QUOTED, "\n", lambda text: text.count(",") + text.count("("))
_OPENING = re.compile(r"\s*+(?:[^\w\s(]++\s++)?[^\s(]++\s*+(?:\(|$)")


def looks_like(head: str) -> bool:
    """Each line opens with one word, as prose does not, and the first with a bracket is a term."""
    lines = [line for line in head.split("\n") if _holds_term(line)]
    first = next((line for line in lines if "(" in line), None)
    if first is None or not all(map(_OPENING.match, lines[: lines.index(first) + 1])):
        return False
    try:
        _parse(first)
    except Malformed:
        return len(first) > CHUNK_BYTES // 8 and head.endswith(first)  # the head cut it short
    return True


def _holds_term(line: str) -> bool:
    return line.split(maxsplit=1)[:1] not in ([], ["#"], ["%"])


def read(source: Source, options: Options) -> Found:
    """The term on each line that is not blank or a comment."""
    for number, line in source.lines(_FORESIGHT):
        if _holds_term(line):
            try:
                yield _parse(line, source.origin(number))
            except Malformed as error:
                yield error.at(number)
        elif line.strip():
            source.left_out.add("comments")


def _parse(line: str, origin: Origin | None = None) -> Tree:
    heads = _heads(line)
    labels, arities = heads.labels, heads.arities
    builder = Builder()
    framed = _parents_of_named(labels, arities)
    waiting: list[int] = []
    for node, (head, arity) in enumerate(zip(labels, arities, strict=True)):
        if node in framed or _is_frame(head, arity):
            label, words = _frame(head)
            builder.open(label)
            for word in words:
                builder.leaf(word)
        else:
            builder.open(head)
        waiting.append(arity)
        while waiting and not waiting[-1]:
            waiting.pop()
            builder.close()
        if waiting:
            waiting[-1] -= 1
    return builder.tree(origin)


def _heads(line: str) -> Builder:
    """The terms of a line, each labelled by all that stands before its bracket."""
    builder = Builder()
    builder.open("")
    last = ""
    for found in _TOKEN.finditer(line):
        token, nested = found[0].strip(" \t\f\v"), len(builder.unclosed) > 1
        if not token:
            continue
        if token in ("'", '"'):
            raise Malformed(f"the quote at column {found.end()} is never closed: close it")
        if token == "(" and last != ")":
            builder.open("")
        elif token in ",)" and nested and last != "," and (last, token) != ("(", ","):
            builder.close()
            if token == ",":
                builder.open("")
        elif token not in "()," and last != ")":
            check_limits(label=len(token))
            builder.labels[builder.unclosed[-1]] = _BLANKS.sub(lambda at: at[1] or " ", token)
        else:
            raise Malformed(
                f"{quoted(token)} at column {found.start() + 1} is out of place: write one term "
                "a line, such as f(a, g(b)), and put a word that has ',' or a bracket in quotes"
            )
        last = token
    if len(builder.unclosed) > 1:
        raise Malformed(f"the line ends with {len(builder.unclosed) - 1} '(' open: add the ')'")
    return builder


def _parents_of_named(heads: list[str], arities: list[int]) -> set[int]:
    parents, waiting = set(), [-1]
    for node, (head, arity) in enumerate(zip(heads, arities, strict=True)):
        parent = waiting.pop()
        if _NAME.match(head):
            parents.add(parent)
        waiting += [node] * arity
    return {parent for parent in parents if parent >= 0 and heads[parent]}


def _is_frame(label: str, arity: int) -> bool:
    """Whether a head must be written as a frame; also, whether a label is that of one."""
    return bool(not _PLAIN.fullmatch(label) or _NAME.match(label) or (arity and label == HOLE))


def _split(head: str) -> tuple[str, str]:
    """The name with its "=", if any, and the rest."""
    named = _NAME.match(head)
    return (f"{named[1].rstrip(' ')} = ", head[named.end() :]) if named else ("", head)


def _frame(head: str) -> tuple[str, list[str]]:
    """A head's label and words. Marks such as "*" stay in the label, unless there is no word."""
    name, rest = _split(head)
    marks_stay = _LETTER.search(rest)
    words = []

    def taken(piece: re.Match[str]) -> str:
        if marks_stay and not _LETTER.search(piece[0]):
            return piece[0]
        words.append(piece[0])
        return HOLE

    return (name + _PIECE.sub(taken, rest)).rstrip(" "), words


def write(tree: Tree) -> str:
    """The term on one line."""
    refuse_labels(tree, _FORBIDDEN)
    parts: list[str] = []
    waiting: list[int] = []
    for head, arity in _filled(tree):
        parts.append(f"{head}(" if arity else head)
        if arity:
            waiting.append(arity)
            continue
        while waiting and waiting[-1] == 1:
            waiting.pop()
            parts.append(")")
        if waiting:
            waiting[-1] -= 1
            parts.append(", ")
    return checked("".join(parts) + "\n", tree, partial(read, options=Options()))


def _filled(tree: Tree) -> Iterator[tuple[str, int]]:
    """Each term's head, with a frame's words put back, and its number of arguments."""
    nodes = zip(*tree.preorder(), strict=True)
    for label, arity in nodes:
        if not _is_frame(label, arity):
            yield label, arity
            continue
        name, rest = _split(label)
        first, *others = rest.split(HOLE)
        words = [next(nodes) for _ in others[:arity]]
        if len(words) < len(others) or any(children for _, children in words):
            raise Unwritable(f"the node {quoted(label)} does not start with a leaf for each '_'")
        filled = (word + after for (word, _), after in zip(words, others, strict=True))
        yield "".join([name, first, *filled]), arity - len(words)


FORMAT = Format("terms", looks_like, read, write, last_resort=True)
