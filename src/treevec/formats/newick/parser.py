"""One statement's tokens as a tree."""

import re
from collections.abc import Sequence

from treevec.errors import quoted
from treevec.formats import limits
from treevec.formats.base import within_limits
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.newick.statements import Token, unquoted
from treevec.formats.source import Source
from treevec.tree import Origin, Tree

WITH_LENGTHS = ":lengths"
LENGTHS_LEFT_OUT = "branch lengths (--branch-lengths keeps them)"
NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|inf)", re.ASCII | re.I)

_PAML_MARK = re.compile(r"\s*+'?[#$@]\s*+[\d.]++'?$")
_NO_NAMES = frozenset("(),:]'\"")

# The parts of a node, in the order in which they are written. The parser notes the last one read.
_NOTHING, _CHILDREN, _NAME, _COLON, _LENGTH = range(5)
_MOST_COLONS = 3  # Rich Newick has a support and a probability after the length


def first_nodes(keep_lengths: bool) -> tuple[list[str], list[int], list[str], list[int]]:
    """The labels and arities that a tree starts with, and those that each new node adds.

    A new node is unnamed and, if lengths are kept, has a first child for its length.
    """
    if keep_lengths:
        return [WITH_LENGTHS, "", ""], [1, 1, 0], ["", ""], [1, 0]
    return [""], [0], [""], [0]


def parse(tokens: Sequence[Token], source: Source, keep_lengths: bool, origin: Origin) -> Tree:
    """The tree that these tokens make. A node is added before its name, since names come last."""
    labels, arities, new_labels, new_arities = first_nodes(keep_lengths)
    parents: list[int] = []
    node, last, colons = int(keep_lengths), _NOTHING, 0
    for line, token in tokens:
        if last == _COLON and (token != ":" or colons == _MOST_COLONS):
            length = token if NUMBER.fullmatch(token) else _unmarked_length(token, source, line)
            if colons > 1:
                source.left_out.add("Rich Newick's supports and probabilities")
            elif keep_lengths:
                labels[node + 1] = length
            else:
                source.left_out.add(LENGTHS_LEFT_OUT)
            last = _LENGTH
        elif token == ":" and colons < _MOST_COLONS:
            last, colons = _COLON, colons + 1
        elif (token == "," and parents) or (token == "(" and last == _NOTHING):
            if token == "(":
                parents.append(node)
                if len(parents) > limits.MAX_DEPTH:
                    check_limits(depth=len(parents))
            arities[parents[-1]] += 1
            node, last, colons = len(labels), _NOTHING, 0
            labels += new_labels
            arities += new_arities
        elif token == ")" and parents:
            node, last, colons = parents.pop(), _CHILDREN, 0
        elif token == ";":
            break
        elif last < _NAME and token not in _NO_NAMES:
            labels[node], last = unquoted(token), _NAME
        elif last >= _NAME and _PAML_MARK.match(token):
            source.left_out.add("PAML's branch marks")
        else:
            raise _misplaced(token).at(line)
    else:
        if parents or len(labels) == len(new_labels) + keep_lengths:
            raise Malformed("the tree that opens here never ends: add its ')' and ';'")
        if last == _COLON:
            raise _no_length(";")
    if parents:
        problem = f"the tree ends with {len(parents)} '(' still open: add the missing ')'"
        raise Malformed(problem, line)
    if last == _NOTHING:
        raise Malformed("there is no tree before this ';': remove it", line)
    if labels[0] == WITH_LENGTHS and not keep_lengths:
        raise Malformed(f"a root cannot be named {WITH_LENGTHS!r}: rename it", line)
    return within_limits(labels, arities, origin)


def _unmarked_length(token: str, source: Source, line: int) -> str:
    """The length in a token such as "0.1 #1", which ends in one of PAML's marks."""
    if (mark := _PAML_MARK.search(token[-30:])) and mark[0] != token:
        token = token.removesuffix(mark[0]).rstrip()
        source.left_out.add("PAML's branch marks")
    if not NUMBER.fullmatch(token):
        raise _no_length(token).at(line)
    return token


def _no_length(token: str) -> Malformed:
    return Malformed(
        f"{quoted(token)} is not a branch length: give a number after ':', "
        "or put a name that has ':' in single quotes"
    )


def _misplaced(token: str) -> Malformed:
    if token == "'":
        return Malformed("a quote is not closed on its line: close it, and write '' within one")
    if token == '"':
        return Malformed("a double quote does not enclose a whole name: use single quotes")
    return Malformed(
        f"{quoted(token)} is out of place: look for a missing ',', ';' or bracket, "
        "and put a name that has punctuation in single quotes"
    )
