"""YAML: one tree for each document, in the shape that JSON has.

A plain scalar that YAML 1.1 or 1.2 may take for anything but a string stays as it was written, so
that its meaning is unchanged for any reader. An entry whose key is not a string is a node "?" with
the key and the value. An anchor ("&name") or a tag ("!tag") is the parent of its node. An alias is
the leaf "*name", and is not expanded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from treevec.errors import needs_extra
from treevec.formats import limits
from treevec.formats.base import Builder, Format, Found, Options, Unwritable, checked, steps
from treevec.formats.json import ARRAY, OBJECT
from treevec.formats.limits import Malformed
from treevec.formats.source import Source
from treevec.tree import Tree

ENTRY = "?"

_STANDARD_TAGS = "tag:yaml.org,2002:"
_BLOCK_DEPTH = 40  # deeper nodes use flow style, as indentation takes quadratic space
_NOT_A_STRING = re.compile(
    r"|~|<<|=|(?i:null|true|false|yes|no|on|off|[-+]?\.inf|\.nan)"
    r"|[-+]?(?:0[box][\da-fA-F_]+|(?:\d[\d_]*+(?::\d++)*+(?:\.[\d_]*+)?|\.[\d_]++)(?:[eE][-+]?\d+)?)"
    r"|\d{4}-\d\d?-\d\d?(?:[Tt \t]++\d\d?:\d\d:\d\d[-+.:\dZ \t]*+)?",
    re.ASCII,
)
# YAML 1.1 takes these for booleans, though most of its readers do not. They are read as strings.
_WRITTEN_IN_QUOTES = {"y", "Y", "n", "N"}
_TEMPLATE_MARK = re.compile(r"(?<!\$)\{[{%#]|<%")
_TAB_INDENT = re.compile(r"[ -]*+\t")
_COMMENTS = r"(?:[ \t]*+(?:#.*+)?\n)*+"
_KEY = r"""(?:[-\w./$<]++|"[^"\n]*+"|'[^'\n]*+'):(?:[ \t].*+)?$"""
_START = re.compile(
    rf"{_COMMENTS}(?:%YAML|---(?:\s|$)|(?:- .*+|{_KEY})\n?{_COMMENTS}(?:\Z|[ \t]|-|{_KEY}))", re.M
)


def _library() -> Any:
    with needs_extra("yaml"):
        import yaml

    return yaml


def read(source: Source, options: Options) -> Found:
    """Each document. Nothing is constructed, so no tag runs any code."""
    yaml, text = _library(), source.text()
    line = 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            line = event.start_mark.line + 1
            if isinstance(event, yaml.DocumentStartEvent):
                document, first_line = _Document(), line
            elif isinstance(event, yaml.DocumentEndEvent):
                yield document.builder.tree(source.origin(first_line))
            elif isinstance(event, yaml.CollectionEndEvent):
                document.end_node(document.open.pop().wrappers)
            elif isinstance(event, yaml.NodeEvent):
                document.add(event, type(event).__name__)
    except Malformed as error:
        raise error.at(line) from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Malformed(f"{str(error).splitlines()[0]}: remove or escape it") from None
    if re.search(r"(?:^|\s)#", text):
        source.left_out.add("any comments")


def _explained(error: Any, text: str) -> Malformed:
    """The parser's error, with its cause named where that is a common one."""
    number = error.problem_mark.line + 1
    if "nesting depth" in str(error.problem):
        return _too_large().at(number)
    lines = dict(enumerate(text.split("\n", number)[:number], 1))
    if _TAB_INDENT.match(lines.get(number, "")):
        return Malformed("this line is indented with a tab, which YAML forbids: use spaces", number)
    for mark in filter(None, [error.problem_mark, error.context_mark]):
        line = lines.get(mark.line + 1, "")
        if found := _TEMPLATE_MARK.search(line):
            return _template(found[0]).at(mark.line + 1)
        if ":\N{NO-BREAK SPACE}" in line:
            return Malformed("a no-break space follows a key: use an ordinary one", mark.line + 1)
    cause = ", ".join(filter(None, [error.context, error.problem]))
    return Malformed(f"{cause}: correct the YAML", number)


def _template(mark: str) -> Malformed:
    problem = f"{mark!r} suggests a template, such as one for Helm or Jinja, which is not yet YAML"
    return Malformed(f"{problem}: render it first, or put the placeholder in quotes")


@dataclass
class _Collection:
    is_mapping: bool
    wrappers: int  # how many of its parents are its anchor and tag
    start: Any  # the event that opened it
    count: int = 0  # of its keys and values, or its items
    opens_twice: bool = False  # whether it starts with "{{"


class _Document:
    def __init__(self) -> None:
        self.builder = Builder()
        self.open: list[_Collection] = []
        self.anchors: set[str] = set()

    def add(self, event: Any, kind: str) -> None:
        if len(self.builder.labels) > limits.MAX_TOKENS or len(self.open) > limits.MAX_YAML_DEPTH:
            raise _too_large()
        self.refuse_placeholder(event, kind)
        wrappers, label = self.wrappers(event, kind), _label(event, kind)
        if self.open and self.open[-1].is_mapping and self.open[-1].count % 2 == 0:
            if label.startswith('"') and not wrappers:
                self.builder.open(label[1:-1])
                self.open[-1].count += 1
                return
            self.builder.open(ENTRY)
        for wrapper in wrappers:
            self.builder.open(wrapper)
        self.builder.open(label)
        if kind.endswith("StartEvent"):
            self.open.append(_Collection(label == OBJECT, len(wrappers), event))
        else:
            self.end_node(len(wrappers))

    def refuse_placeholder(self, event: Any, kind: str) -> None:
        """To a parser, `{{ name }}` is a mapping whose key is a mapping, and that has no value."""
        if not self.open or not (parent := self.open[-1]).is_mapping:
            return
        if parent.count == 0 and kind == "MappingStartEvent":
            adjacent = event.start_mark.index == parent.start.end_mark.index
            parent.opens_twice = adjacent and parent.start.flow_style
        is_empty = event.start_mark.index == event.end_mark.index
        if parent.count == 1 and parent.opens_twice and is_empty:
            raise _template("{{")

    def wrappers(self, event: Any, kind: str) -> list[str]:
        if kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise Malformed(f"*{event.anchor} has no anchor: add one, or put it in quotes")
            return []
        self.anchors.add(event.anchor)
        tag = event.tag or ""
        if tag.startswith(_STANDARD_TAGS):
            tag = f"!!{tag.removeprefix(_STANDARD_TAGS)}"
        elif tag and not tag.startswith("!"):
            tag = f"!<{tag}>"
        return [wrapper for wrapper in (event.anchor and f"&{event.anchor}", tag) if wrapper]

    def end_node(self, wrappers: int) -> None:
        for _ in range(1 + wrappers):
            self.builder.close()
        if self.open:
            parent = self.open[-1]
            parent.count += 1
            if parent.is_mapping and parent.count % 2 == 0:
                self.builder.close()


def _too_large() -> Malformed:
    size = f"{limits.MAX_TOKENS:,} nodes or is more than {limits.MAX_YAML_DEPTH:,} deep"
    return Malformed(f"a document has more than {size}, which is the limit: split it")


def _label(event: Any, kind: str) -> str:
    if kind == "ScalarEvent":
        as_written = not event.style and not event.tag and _NOT_A_STRING.fullmatch(event.value)
        return str(event.value) if as_written else f'"{event.value}"'
    return {"MappingStartEvent": OBJECT, "SequenceStartEvent": ARRAY}.get(kind, f"*{event.anchor}")


def write(tree: Tree) -> str:
    """The document in block style, after "---"."""
    yaml = _library()
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True)]
    events = [*start, *_events(tree, yaml), yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    try:
        text = yaml.emit(events, allow_unicode=True, width=limits.MAX_LABEL)
    except (yaml.YAMLError, UnicodeError):
        raise Unwritable("it does not have the shape of a YAML document") from None
    return checked(text, tree, read)


def _events(tree: Tree, yaml: Any) -> Iterator[Any]:
    ends: list[Any] = []  # for each open node, the event that ends it, if any
    anchor = tag = None
    for label, arity, ended in steps(tree):
        end, flow = None, len(ends) > _BLOCK_DEPTH
        if ends and ends[-1] is yaml.MappingEndEvent:
            if arity == 1:
                yield _scalar(f'"{label}"', None, None, yaml)
        elif arity and label.startswith("&"):
            anchor = label[1:]
        elif arity and label.startswith("!"):
            tag = label[2:-1] if label.startswith("!<") else re.sub("^!!", _STANDARD_TAGS, label)
        else:
            if label == OBJECT:
                yield yaml.MappingStartEvent(anchor, tag, not tag, flow_style=flow)
                end = yaml.MappingEndEvent
            elif label == ARRAY:
                yield yaml.SequenceStartEvent(anchor, tag, not tag, flow_style=flow)
                end = yaml.SequenceEndEvent
            elif label.startswith("*"):
                yield yaml.AliasEvent(label[1:])
            else:
                yield _scalar(label, anchor, tag, yaml)
            anchor = tag = None
        ends.append(end)
        for _ in range(0 if arity else 1 + ended):
            if end := ends.pop():
                yield end()


def _scalar(label: str, anchor: str | None, tag: str | None, yaml: Any) -> Any:
    is_string = label.startswith('"')
    text = label[1:-1] if is_string else label
    needs_quotes = is_string and (text in _WRITTEN_IN_QUOTES or _NOT_A_STRING.fullmatch(text))
    may_be_plain = not tag and not needs_quotes
    # Other styles would turn these line ends into "\n".
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    return yaml.ScalarEvent(anchor, tag, (may_be_plain, not tag), text, style=style)


FORMAT = Format("yaml", _START.match, read, write, last_resort=True)
