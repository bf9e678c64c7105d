"""JSON of the user's own: one document, or one a line. Comments may be there, and in a document
that is not a line of JSON Lines, a comma before a closing bracket.

An object is "{}" over its keys, each over its value, and an array is "[]" over its items. A string
is a leaf with its text between double quotes, unescaped; any other value is a leaf as written.

The standard library's parser recurses on depth and rounds numbers, so only strings are left to it.
"""

import json
import re
from functools import partial

from treevec.errors import quoted
from treevec.formats import jsonl
from treevec.formats.base import Builder, Format, Found, Options, checked, steps
from treevec.formats.limits import Foresight, Malformed
from treevec.formats.source import Source
from treevec.tree import Tree

OBJECT, ARRAY = "{}", "[]"

_TOKEN = re.compile(r'[{}\[\],:]|"(?:[^"\\]++|\\.)*+"?|[^ \t{}\[\],:"/]++|//.*|/\*.*?(?:\*/|$)|/')
_COMMENT = r"//.*+|/\*(?s:.*?)(?:\*/|\Z)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_NO_ITEM = re.compile(r"[\[{,]\s*+(?:[\]}]|\Z)")
_FORESIGHT = Foresight(
    rf"{jsonl.STRING}|{_COMMENT}",
    r"[\]}]\s*+(?=[^,\]}])",
    lambda text: sum(map(text.count, "[{,:")) - sum(1 for _ in _NO_ITEM.finditer(text)),
)
_SCALAR = re.compile(
    r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?|true|false|null|NaN|-?Infinity"
)
_START = re.compile(
    rf'{_GAP}(?:\{{{_GAP}["}}]|\[{_GAP}(?:[\[\]{{"]|[-\w.+]++\s*+(?:,|\]\s*+(?!\()))|".*"\s*$)'
)
_LINE_EXTENSION = re.compile(r"\.(?:jsonl|ndjson)(?:\.\w+)?$", re.IGNORECASE)

# What may come next, in the words of an error message.
_VALUE, _ITEM = "a value", "a value or ']'"
_KEY = "a key in double quotes or '}'"
_COLON, _NEXT_ITEM, _NEXT_KEY = "':'", "',' or ']'", "',' or '}'"


def looks_like(head: str) -> bool:
    """Opens like an object or an array, and is not our own jsonl."""
    return bool(_START.match(head)) and not jsonl.FORMAT.looks_like(head)


def read(source: Source, options: Options) -> Found:
    """Each document. Only where there is one a line can reading go on after a fault."""
    parser = _Parser(source)
    # Lines by its extension, unless it opens like an indented document; or else by its first line.
    one_a_line = bool(_LINE_EXTENSION.search(source.name)) and source.head.split()[:1] not in (
        ["{"],
        ["["],
    )
    first = True
    for number, line in source.lines(_FORESIGHT):
        if parser.in_comment:
            _, end, line = line.partition("*/")
            parser.in_comment = 0 if end else parser.in_comment
        if not line.strip(" \t"):
            continue
        last = ""
        try:
            for found in _TOKEN.finditer(line):
                if one_a_line and last == "," and found[0] in "]}":
                    raise Malformed(f"a ',' stands before {found[0]!r}: add a value, or remove it")
                parser.take(last := found[0], number)
            if parser.open and one_a_line:
                raise Malformed(f"the line ends where {parser.due} is due: complete it")
        except Malformed as error:
            if not one_a_line:
                raise error.at(number) from None
            yield error.at(number)
            parser = _Parser(source)
        if first and parser.opened:
            one_a_line, first = one_a_line or not parser.open, False
        yield from parser.done
        parser.done.clear()
    if parser.in_comment:
        yield Malformed("the comment that opens here is never closed: add '*/'", parser.in_comment)
    elif parser.open:
        yield Malformed(
            f"the document that opens here ends where {parser.due} is due: complete it",
            parser.opened,
        )


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source, self.opened = source, 0
        self.in_comment = 0  # the line of one that is not yet closed
        self.builder = Builder()
        self.open: list[str] = []  # OBJECT or ARRAY, for each that is not yet closed
        self.due = _VALUE
        self.done: list[Tree] = []

    def take(self, token: str, line: int) -> None:
        if token[0] == "/" and token != "/":
            self.source.left_out.add("comments")
            self.in_comment = line if token[1] == "*" and not token.endswith("*/", 2) else 0
            return
        if not self.open:
            self.opened = line
        due = self.due
        if token == "," and due in (_NEXT_ITEM, _NEXT_KEY):
            self.due = _ITEM if due == _NEXT_ITEM else _KEY
        elif token == ":" and due == _COLON:
            self.due = _VALUE
        elif token[0] == '"' and due == _KEY:
            self.builder.open(_string(token))
            self.due = _COLON
        elif (token == "]" and due in (_ITEM, _NEXT_ITEM)) or (
            token == "}" and due in (_KEY, _NEXT_KEY)
        ):
            self.builder.close()
            self.open.pop()
            self.end_value()
        elif token in "{[" and due in (_VALUE, _ITEM):
            self.open.append(OBJECT if token == "{" else ARRAY)
            self.builder.open(self.open[-1])
            self.due = _KEY if token == "{" else _ITEM
        elif (token[0] == '"' or _SCALAR.fullmatch(token)) and due in (_VALUE, _ITEM):
            self.builder.leaf(f'"{_string(token)}"' if token[0] == '"' else token)
            self.end_value()
        else:
            raise Malformed(f"found {quoted(token)} where {due} is due: mend the JSON")

    def end_value(self) -> None:
        if not self.open:
            self.done.append(self.builder.tree(self.source.origin(self.opened)))
            self.builder, self.due = Builder(), _VALUE
        elif self.open[-1] == OBJECT:
            self.builder.close()
            self.due = _NEXT_KEY
        else:
            self.due = _NEXT_ITEM


def _string(token: str) -> str:
    try:
        text: str = json.loads(token)
    except json.JSONDecodeError as error:
        cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
        raise Malformed(f"{cause} in {quoted(token)}: close or escape it") from None
    return text


def write(tree: Tree) -> str:
    """The document on one line."""
    parts: list[str] = []
    closers: list[str] = []  # a key's is empty
    for label, arity, ended in steps(tree):
        if closers[-1:] == ["}"]:
            opener, closer = f"{jsonl.to_json(label)}:", ""
        elif label in (OBJECT, ARRAY):
            opener, closer = label[0], label[1]
        else:
            opener, closer = jsonl.to_json(label[1:-1]) if label[:1] == '"' else label, ""
        parts.append(opener)
        if arity:
            closers.append(closer)
        else:
            parts += [closer, *(closers.pop() for _ in range(ended)), ","]
    return checked("".join(parts[:-1]) + "\n", tree, partial(read, options=Options()))


FORMAT = Format("json", looks_like, read, write)
