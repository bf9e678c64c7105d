"""A fast path for the usual case: a well-formed tree that shares no line with another.

It takes a node at a time, where `parser` takes a token at a time. Any other text is left to that.
"""

import re

from treevec.formats import limits
from treevec.formats.limits import Malformed
from treevec.formats.newick.parser import LENGTHS_LEFT_OUT, WITH_LENGTHS, finished, first_nodes
from treevec.formats.newick.statements import ANNOTATION, unquoted
from treevec.formats.source import Source
from treevec.tree import Tree

_WORD = r"""[^\s(),:;\[\]'"][^\s(),:;\[\]]*+"""
_LENGTH = r"-?[0-9]++\.?[0-9]*+(?:[eE][-+]?[0-9]++)?"


def _node_pattern(name: str, gap: str) -> re.Pattern[str]:
    """A name, a length and the next mark; failing that, the rest of the text, with no mark."""
    node = rf"{gap}({name}|'(?:[^'\n]++|'')*+'|){gap}(?::{gap}({_LENGTH}){gap}|)"
    return re.compile(rf"{node}([(),]|;\s*+\Z)|.++", re.ASCII | re.DOTALL)


_NODE = _node_pattern(rf"{_WORD}(?:[ \t]++{_WORD})*+", gap=r"\s*+(?:\[[^\[\]]*+\]\s*+)*+")
_DENSE_NODE = _node_pattern(_WORD, gap="")  # faster, for text without blanks or comments


def ordinary_tree(text: str, line: int, source: Source, lengths: bool | None) -> Tree | None:
    """The tree of some lines, of which the first is `line`; None if they are not ordinary."""
    if text.count("(") > limits.MAX_DEPTH:  # the parser stops at the limit, and this would not
        return None
    if lengths is None and "[" in text and ANNOTATION.search(text):
        return None
    keep_lengths = lengths is not False
    is_dense = not (" " in text or "\t" in text or "\n" in text or "[" in text)
    labels, arities, new_labels, new_arities = first_nodes(keep_lengths)
    parents: list[int] = []
    node, last_mark, has_lengths = int(keep_lengths), "", False
    for name, length, mark in (_DENSE_NODE if is_dense else _NODE).findall(text):
        if name:
            labels[node] = unquoted(name) if name[0] == "'" else name
        if length:
            has_lengths = True
            if keep_lengths:
                labels[node + 1] = length
        if mark == "(" and not (name or length or last_mark == ")"):
            parents.append(node)
        elif mark == ")" and parents:
            node, last_mark = parents.pop(), mark
            continue
        elif mark != "," or not parents:
            break
        arities[parents[-1]] += 1
        node, last_mark = len(labels), mark
        labels += new_labels
        arities += new_arities
    is_complete = mark.startswith(";") and last_mark == ")" and not parents
    if not is_complete or labels[int(keep_lengths)] == WITH_LENGTHS:
        return None
    if has_lengths and not keep_lengths:
        source.left_out.add(LENGTHS_LEFT_OUT)
    if not is_dense and text.count("[") > "".join(labels).count("["):
        source.left_out.add("comments")
    try:
        return finished(labels, arities, lengths, source.origin(line))
    except Malformed:
        return None
