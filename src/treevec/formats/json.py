"""Any JSON: one document, or JSON Lines. Comments are allowed, and so are trailing commas, except
in JSON Lines.

An object is a node "{}" with a child for each key, whose one child is the value. An array is a node
"[]" with its items. A string is a leaf of its unescaped text between double quotes, and any other
value is a leaf as it was written.

The standard library's parser is tried first, for speed. `_Parser` reads what that refuses:
comments, trailing commas and great depth. It also words the message for a fault.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from treevec.errors import quoted
from treevec.formats import jsonl
from treevec.formats.base import Builder, Format, Found, Options, checked, steps, within_limits
from treevec.formats.limits import Malformed, SizeCheck
from treevec.formats.source import Source
from treevec.tree import Origin, Tree

OBJECT, ARRAY = "{}", "[]"

_TOKEN = re.compile(r'[{}\[\],:]|"(?:[^"\\]++|\\.)*+"?|[^ \t{}\[\],:"/]++|//.*|/\*.*?(?:\*/|$)|/')
_COMMENT = r"//.*+|/\*(?s:.*?)(?:\*/|\Z)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_NO_ITEM = re.compile(r"[\[{,]\s*+(?:[\]}]|\Z)")
_SIZE_CHECK = SizeCheck(
    rf"{jsonl.STRING}|{_COMMENT}",
    r"[\]}]\s*+(?=[^,\]}])",
    lambda text: sum(map(text.count, "[{,:")) - sum(1 for _ in _NO_ITEM.finditer(text)),
    sure_end="}\n{",
)
_SCALAR = re.compile(
    r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?|true|false|null|NaN|-?Infinity"
)
_START = re.compile(
    rf'{_GAP}(?:\{{{_GAP}["}}]|\[{_GAP}(?:[\[\]{{"]|[-\w.+]++\s*+(?:,|\]\s*+(?!\()))|".*"\s*$)'
)
_LINE_EXTENSION = re.compile(r"\.(?:jsonl|ndjson)(?:\.\w+)?$", re.IGNORECASE)
_MOST_PARSED_AT_ONCE = 50_000_000  # characters; the standard library's objects take more memory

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
    # JSON Lines by its extension, unless it opens like an indented document.
    is_indented = source.head.split(maxsplit=1)[:1] in (["{"], ["["])
    one_a_line = bool(_LINE_EXTENSION.search(source.name)) and not is_indented
    first = True
    lines = source.lines(_SIZE_CHECK)
    for start, line in lines:
        text = line
        if not parser.open and not parser.in_comment and line.lstrip(" \t").startswith(("{", "[")):
            tree = _plain_document(text, source.origin(start))
            if not tree and not one_a_line:
                text = "\n".join([line, *_rest_of_document(lines)])
                tree = _plain_document(text, source.origin(start))
            if tree:
                one_a_line, first = one_a_line or (first and text == line), False
                yield tree
                continue
        for number, line in enumerate(text.split("\n"), start):
            try:
                parser.take_line(line, number, one_a_line)
            except Malformed as error:
                if not one_a_line:
                    raise error.at(number) from None
                yield error.at(number)
                parser = _Parser(source)
            if first and parser.opened:  # a whole document on the first line makes it JSON Lines
                one_a_line, first = one_a_line or not parser.open, False
            yield from parser.done
            parser.done.clear()
    if parser.in_comment:
        yield Malformed("the comment that opens here is never closed: add '*/'", parser.in_comment)
    elif parser.open:
        problem = f"the document that opens here ends where {parser.due} is due: complete it"
        yield Malformed(problem, parser.opened)


def _rest_of_document(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    """The lines up to a closing bracket that is not indented, where a document usually ends."""
    size = 0
    for _, line in lines:
        yield line
        size += len(line)
        if line[:1] in ("}", "]") or size > _MOST_PARSED_AT_ONCE:
            return


class _Members(list[tuple[str, Any]]):
    """An object's keys and values, repeated keys included."""


# Numbers come as bytes, which keeps them as written and tells them from strings.
_NUMBERS: dict[str, Any] = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], str.encode)
_DECODER = json.JSONDecoder(object_pairs_hook=_Members, **_NUMBERS)
_KEYWORDS = {True: "true", False: "false", None: "null"}


def _plain_document(text: str, origin: Origin) -> Tree | None:
    """The tree of one document in standard JSON, or None if the text is anything else."""
    if len(text) > _MOST_PARSED_AT_ONCE:
        return None
    try:
        waiting = [_DECODER.decode(text)]
    except (ValueError, RecursionError):
        return None
    labels: list[str] = []
    arities: list[int] = []
    while waiting:
        value = waiting.pop()
        if type(value) is tuple:
            key, value = value
            labels.append(key)
            arities.append(1)
        kind = type(value)
        if kind is str:
            labels.append(f'"{value}"')
            arities.append(0)
        elif kind is _Members or kind is list:
            labels.append(ARRAY if kind is list else OBJECT)
            arities.append(len(value))
            waiting += value[::-1]
        else:
            labels.append(value.decode() if kind is bytes else _KEYWORDS[value])
            arities.append(0)
    try:
        return within_limits(labels, arities, origin)
    except Malformed:
        return None


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source, self.opened = source, 0
        self.in_comment = 0  # the line of one that is not yet closed
        self.builder = Builder()
        self.open: list[str] = []  # OBJECT or ARRAY, for each that is not yet closed
        self.due = _VALUE
        self.done: list[Tree] = []

    def take_line(self, line: str, number: int, one_a_line: bool) -> None:
        if self.in_comment:
            _, end, line = line.partition("*/")
            self.in_comment = 0 if end else self.in_comment
        last = ""
        for found in _TOKEN.finditer(line):
            if one_a_line and last == "," and found[0] in "]}":
                raise Malformed(f"a ',' stands before {found[0]!r}: add a value, or remove it")
            self.take(last := found[0], number)
        if self.open and one_a_line:
            raise Malformed(f"the line ends where {self.due} is due: complete it")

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
        elif (token, due) in (("]", _ITEM), ("]", _NEXT_ITEM), ("}", _KEY), ("}", _NEXT_KEY)):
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
            raise Malformed(f"found {quoted(token)} where {due} is due: correct the JSON")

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
    return checked("".join(parts[:-1]) + "\n", tree, read)


FORMAT = Format("json", looks_like, read, write)
