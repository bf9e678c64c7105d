"""Logical forms, one a line: `f(a, g(b))`, and `eat(agent = * cat)`.

A term's *head* is the text before its bracket. A plain term is a node labelled with its head, whose
children are its arguments. A term that has a name, several words or a named argument is a *frame*:
its label is its head with `_` for each word, and its children are those words and then its
arguments. So `agent = * cat` is the node "agent = * _" with the leaf "cat", and a word is the same
leaf in every role. A list is a term whose head is "[]" or "{}".
"""

import re
from collections.abc import Iterator
from itertools import starmap

from treevec.errors import quoted
from treevec.formats import base
from treevec.formats.base import Builder, Format, Found, Options, Unwritable
from treevec.formats.limits import Malformed, SizeCheck, check_limits
from treevec.formats.source import Source
from treevec.formats.unpacking import CHUNK_BYTES
from treevec.tree import Origin, Tree, from_nodes, links, nested_text

HOLE = "_"

# A quote opens only at the start of a word, so that "don't" and "x'" are words.
_BEFORE_WORD = r"\s(),=\[{"
_QUOTED = rf"""(?<![^{_BEFORE_WORD}])(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')++"""
_QUOTED_AFTER_KEY = r"""(?<=[:|])(?:"[^"\\]*+"|'[^'\\]*+')(?= *+[,)\]}])"""
# Square and curly brackets are part of a word in x[0], in [] and in [a]b; otherwise they are lists.
_SUBSCRIPT = base.subscript_pattern("(),'\"")
_NO_LIST = rf"(?<![{_BEFORE_WORD}:|]){_SUBSCRIPT}|\[\]|\{{\}}|{_SUBSCRIPT}(?!\s*+(?:[,)\]}}]|$))"
_PLAIN_TEXT = r"""[^()\[\]{},"']++"""
_APOSTROPHE = rf"""(?<=[^{_BEFORE_WORD}])["']"""
_TEXT = "|".join([_QUOTED, _QUOTED_AFTER_KEY, _PLAIN_TEXT, _APOSTROPHE, _NO_LIST])
_TOKEN = re.compile(rf"(?P<text>(?:{_TEXT})++)|.", re.ASCII)
_ANY_QUOTED = re.compile(_QUOTED, re.ASCII)
_FULL_STOP = re.compile(r"(?<=[)\]}]) *+\.[ \t]*+(?:%.*+)?$")
_FULL_STOP_AFTER_ATOM = re.compile(r"(?<=\w) *+\.[ \t]*+(?:%.*+)?$")
_BLANKS = re.compile(rf"({_QUOTED})|\s++", re.ASCII)
_NAME = re.compile(r"""([^="']++)(?<![<>!])=(?![=<>]) ?""")
_PIECE = re.compile(r"""[^ "']++(?:["'][^ "']++)*+""")
_LETTER = re.compile(r"\w")
_PLAIN = re.compile(r"""(?:[^ "'][^ ]*)?""")
_SIZE_CHECK = SizeCheck(_QUOTED, "\n", lambda text: text.count(",") + text.count("("))
_TOP = re.compile(r"\[ ?(?:IN|SL):[^\s,()\[\]]++ ++[^\s,]", re.IGNORECASE)
_OPENING = re.compile(r"\s*+(?:[^\w\s(]++\s++)?[^\s(]++\s*+(?:\(|$)")


def looks_like(head: str) -> bool:
    """The first line with a bracket is a term, and none up to it opens like a sentence."""
    is_prolog = _is_prolog(head)
    lines = [line for line in head.split("\n") if _holds_term(line, is_prolog)]
    first = next((line for line in lines if "(" in line), None)
    if first is None or not all(map(_OPENING.match, lines[: lines.index(first) + 1])):
        return False
    try:
        _parse(_without_full_stop(first))
    except Malformed:
        return len(first) > CHUNK_BYTES // 8 and head.endswith(first)  # it runs on past `head`
    return True


def _is_prolog(head: str) -> bool:
    """Whether some term ends in a bracket and a full stop."""
    lines = head.split("\n")
    return any(line != _without_full_stop(line) for line in lines if _holds_term(line, True))


def _holds_term(line: str, is_prolog: bool) -> bool:
    if is_prolog and line.lstrip().startswith("%"):
        return False
    return line.split(maxsplit=1)[:1] not in ([], ["#"], ["%"])


def _without_full_stop(line: str, is_prolog: bool = False) -> str:
    """The line without Prolog's full stop. Outside Prolog, a lone word such as "etc." keeps it."""
    if "." not in line:
        return line
    masked = _ANY_QUOTED.sub(lambda found: "q" * len(found[0]), line)
    found = _FULL_STOP.search(masked) or (is_prolog and _FULL_STOP_AFTER_ATOM.search(masked))
    return line[: found.start()] if found else line


def read(source: Source, options: Options) -> Found:
    """The term on each line that is not blank or a comment."""
    is_prolog = _is_prolog(source.head)
    for number, line in source.lines(_SIZE_CHECK):
        if _holds_term(line, is_prolog):
            try:
                if ":" in line and _TOP.search(_ANY_QUOTED.sub("q", line)):
                    raise Malformed("these are TOP's brackets: read them with --format top")
                yield _parse(_without_full_stop(line, is_prolog), source.origin(number))
            except Malformed as error:
                yield error.at(number)
        elif line.strip():
            source.left_out.add("comments")


def _parse(line: str, origin: Origin | None = None) -> Tree:
    heads = _heads(line)
    named = zip(heads.labels, links(heads.arities), strict=True)
    with_named_arguments = {parent for head, (parent, _) in named if _NAME.match(head)}
    nodes: list[tuple[str, int]] = []
    for node, (head, arity) in enumerate(zip(heads.labels, heads.arities, strict=True)):
        is_frame = (head and node in with_named_arguments) or _is_frame(head, arity)
        label, words = _frame(head) if is_frame else (head, [])
        nodes += [(label, len(words) + arity), *((word, 0) for word in words)]
    return base.within_limits(*from_nodes(nodes).preorder(), origin)


def _heads(line: str) -> Builder:
    """The tree of a line, with each term labelled by its head."""
    builder = Builder()
    builder.open("")
    openers: list[str] = []
    last = ""
    for found in _TOKEN.finditer(line):
        token, node = found[0].strip(" \t\f\v"), builder.unclosed[-1]
        if not token:
            continue
        if token in ("'", '"'):
            raise Malformed(f"the quote at column {found.end()} is never closed: close it")
        after_term = last in base.CLOSERS.values()
        if found["text"] and not after_term:
            check_limits(label=len(token))
            builder.labels[node] = _BLANKS.sub(lambda at: at[1] or " ", token)
        elif token in base.CLOSERS and not after_term:
            if token != "(":
                blank = " " if builder.labels[node] and line[found.start() - 1].isspace() else ""
                builder.labels[node] += blank + token + base.CLOSERS[token]
            openers.append(token)
            builder.open("")
        elif token == "," and openers and last != "," and last not in base.CLOSERS:
            builder.close()
            builder.open("")
        elif openers and token == base.CLOSERS[openers[-1]] and last != ",":
            builder.close()
            openers.pop()
            if last in ("[", "{"):  # "[ ]" has no item, though "f( )" has an empty one
                del builder.labels[-1], builder.arities[-1]
                builder.arities[-1] = 0
        else:
            raise Malformed(
                f"{quoted(token)} at column {found.start() + 1} is out of place: write one term "
                "a line, such as f(a, [b, c]), and put a word that has ',' or a bracket in quotes"
            )
        last = token
    if openers:
        kind = openers[-1]
        problem = f"the line ends with {openers.count(kind)} {kind!r} open"
        raise Malformed(f"{problem}: add the {base.CLOSERS[kind]!r}")
    return builder


def _is_frame(label: str, arity: int) -> bool:
    """Whether a head must become a frame. The same test tells a frame's label from a head."""
    return bool(not _PLAIN.fullmatch(label) or _NAME.match(label) or (arity and label == HOLE))


def _split(head: str) -> tuple[str, str]:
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
    base.refuse_labels(tree, "\n\r")
    return base.checked(nested_text(starmap(_bracketed, _filled(tree)), ", ") + "\n", tree, read)


def _bracketed(head: str, arity: int) -> tuple[str, str, int]:
    if not arity:
        return head, "", 0
    return (head[:-1], head[-1], arity) if head.endswith(("[]", "{}")) else (f"{head}(", ")", arity)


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
