"""Intents and slots, as in the TOP data sets: `[IN:GET_TIDE tide at [SL:PLACE north pier ] ]`."""

import re
from collections.abc import Iterator

from treevec.errors import quoted
from treevec.formats.base import Builder, Format, Found, Options, checked, refuse_labels, steps
from treevec.formats.limits import Malformed, SizeCheck, check_limits, count_words
from treevec.formats.source import Source
from treevec.tree import Origin, Tree

_START = re.compile(r"(?:\s*+#.*\n)*+\s*+\[ *+(?:IN|SL):[^\s\[\]]", re.IGNORECASE)
_TOKEN = re.compile(r"\[\s*+[^\s\[\]]*+|\]|[^\s\[\]]++", re.ASCII)
_SIZE_CHECK = SizeCheck(r"(?m)^#.*", r"\n(?=[^\s\]])", count_words, "\n[")
_BLANKS = " \t\n\f\v"


def read(source: Source, options: Options) -> Found:
    """Each tree. One that is malformed costs only its own lines."""
    for number, text in _entries(source):
        try:
            yield from _parse(text, source.origin(number))
        except Malformed as error:
            yield error.at(number)


def _entries(source: Source) -> Iterator[tuple[int, str]]:
    """Each line with its number. While a bracket is open, indented lines belong to it too."""
    lines: list[str] = []
    first = unclosed = size = 0
    for number, line in source.lines(_SIZE_CHECK):
        if not line.strip(_BLANKS):
            continue
        if lines and not (unclosed > 0 and line[0] in f"{_BLANKS}]"):
            yield first, "\n".join(lines)
            lines = []
        if not lines:
            if line.lstrip().startswith("#"):
                source.left_out.add("comments")
                continue
            first, unclosed, size = number, 0, 0
        lines.append(line)
        unclosed += line.count("[") - line.count("]")
        size += len(line)
        check_limits(text=size)
    if lines:
        yield first, "\n".join(lines)


def _parse(text: str, origin: Origin) -> list[Tree]:
    trees, builder = [], Builder()
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == "[":
            if not (label := token[1:].lstrip(_BLANKS)):
                raise Malformed("a '[' has no label: add one, as in [IN:GET_TIME or [SL:PLACE")
            if any(map(str.isspace, label)):
                raise Malformed(
                    f"{quoted(label)} holds a no-break or other unusual space: use ordinary ones"
                )
            builder.open(label)
        elif not builder.unclosed:
            raise _stray(token)
        elif token == "]":
            if (node := builder.close()) and not builder.arities[node]:
                label = builder.labels[node]
                builder.labels[node] = label if _is_tag(label, builder.labels[0]) else f"[{label} ]"
            if not builder.unclosed:
                trees.append(builder.tree(origin))
                builder = Builder()
        elif _is_tag(token, builder.labels[0]):
            raise Malformed(f"the word {quoted(token)} looks like a label: add its '[', or a blank")
        else:
            builder.leaf(token)
    if builder.unclosed:
        raise Malformed(f"the tree ends with {len(builder.unclosed)} '[' open: add the ']'")
    return trees


def _is_tag(leaf: str, root: str) -> bool:
    """Whether a leaf is an intent or a slot. In a tree under IN:, `in:Oslo` is a word."""
    return len(leaf) > 3 and leaf[:3] in (("in:", "sl:") if root[:1].islower() else ("IN:", "SL:"))


def _stray(token: str) -> Malformed:
    if token == "]":
        return Malformed("a ']' closes nothing: remove it, or add its '['")
    remedy = "give only the trees, such as [IN:GET_TIME time in [SL:PLACE Oslo ] ]"
    return Malformed(f"{quoted(token)} is outside any bracket: {remedy}")


def write(tree: Tree) -> str:
    """The tree on one line. An intent or slot without children keeps its brackets."""
    refuse_labels(tree, "\r")
    tokens: list[str] = []
    for label, arity, ended in steps(tree):
        if tokens and not arity and not _is_tag(label, tree.label):
            tokens.append(label)
        else:
            tokens.append(f"[{label}" if arity else f"[{label} ]")
        tokens += "]" * ended
    return checked(" ".join(tokens) + "\n", tree, read)


FORMAT = Format("top", _START.match, read, write)
