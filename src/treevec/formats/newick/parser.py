"""One statement's tokens as a tree."""

import re
from collections import defaultdict
from collections.abc import Sequence

from treevec.errors import quoted
from treevec.formats import limits
from treevec.formats.base import within_limits
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.newick.statements import Token, unquoted
from treevec.formats.source import Source
from treevec.tree import Origin, Preorder, Tree, from_nodes

WITH_LENGTHS = ":lengths"
LENGTHS_LEFT_OUT = "branch lengths"
BEFORE, NAME, COLON, LENGTH = "before", "name", "colon", "length"
"""Where an annotation stands: before its node, or after that part of it."""

NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|inf)", re.ASCII | re.I)

_PAML_MARK = re.compile(r"\s*+'?[#$@]\s*+[\d.]++'?$")
_NUMBER_IN_MARK = re.compile(r"(?<=[=,{:])(-?\d[\d.]*+(?:[eE][-+]?\d++)?)")
_NO_NAMES = frozenset("(),:]'\"")

# The parts of a node, in the order in which they are written. The parser notes the last one read.
_NOTHING, _CHILDREN, _NAME, _COLON, _LENGTH = range(5)
_PLACE_AFTER = BEFORE, NAME, NAME, COLON, LENGTH
_MOST_COLONS = 3  # Rich Newick has a support and a probability after the length

Marks = dict[int, dict[str, list[str]]]
"""For a node and a place, the annotations, supports and PAML's marks that stand there."""


def first_nodes(keep_lengths: bool) -> tuple[list[str], list[int], list[str], list[int]]:
    """The labels and arities that a tree starts with, and those that each new node adds.

    A new node is unnamed and, if lengths are kept, has a first child for its length.
    """
    if keep_lengths:
        return [WITH_LENGTHS, "", ""], [1, 1, 0], ["", ""], [1, 0]
    return [""], [0], [""], [0]


def parse(tokens: Sequence[Token], source: Source, lengths: bool | None, origin: Origin) -> Tree:
    """The tree that these tokens make. A node is added before its name, since names come last."""
    keep_lengths = lengths is not False
    labels, arities, new_labels, new_arities = first_nodes(keep_lengths)
    parents: list[int] = []
    marks: Marks = defaultdict(lambda: defaultdict(list))
    node, last, colons = int(keep_lengths), _NOTHING, 0
    for line, token in tokens:
        if token[0] == "[":
            if last != _NOTHING or token[1] in "&%":  # a number above a tree is no support
                marks[node][LENGTH if colons > 1 else _PLACE_AFTER[last]].append(token)
        elif last == _COLON and (token != ":" or colons == _MOST_COLONS):
            length = token if NUMBER.fullmatch(token) else _unmarked_length(token, line)
            if rest := token if colons > 1 else token[len(length) :]:
                marks[node][LENGTH].append(rest)
            if colons == 1 and keep_lengths:
                labels[node + 1] = length
            elif colons == 1:
                source.left_out.add(LENGTHS_LEFT_OUT)
            last = _LENGTH
        elif token == ":" and colons < _MOST_COLONS:
            last, colons = _COLON, colons + 1
            if colons > 1:
                marks[node][LENGTH].append(token)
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
            marks[node][_PLACE_AFTER[last]].append(f" {token}")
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
    if marks and lengths is None:
        return within_limits(*_with_marks(labels, arities, marks), origin)
    if marks:
        source.left_out.add("annotations")
    return finished(labels, arities, lengths, origin)


def finished(labels: list[str], arities: list[int], lengths: bool | None, origin: Origin) -> Tree:
    """The tree of these nodes. By default, one that has no lengths gets no places for them."""
    if lengths is None and not any(labels[2::2]) and labels[1] != WITH_LENGTHS:
        labels, arities = labels[1::2], [arity - 1 for arity in arities[1::2]]
    return within_limits(labels, arities, origin)


def _with_marks(labels: list[str], arities: list[int], marks: Marks) -> Preorder:
    """Each length over its node's marks. They are cut at numbers, since what is between recurs."""
    nodes = [(WITH_LENGTHS, 1)]
    for node in range(1, len(labels), 2):
        places = marks.get(node, {})
        nodes += (labels[node], arities[node]), (labels[node + 1], len(places))
        for place, texts in places.items():
            pieces = list(filter(None, _NUMBER_IN_MARK.split("".join(texts))))
            nodes += [(place, len(pieces)), *((piece, 0) for piece in pieces)]
    return from_nodes(nodes).preorder()


def _unmarked_length(token: str, line: int) -> str:
    """The length in a token such as "0.1 #1", which ends in one of PAML's marks."""
    if (mark := _PAML_MARK.search(token[-30:])) and mark[0] != token:
        token = token.removesuffix(mark[0]).rstrip()
    if not NUMBER.fullmatch(token):
        raise _no_length(token).at(line)
    return token


def _no_length(token: str) -> Malformed:
    remedy = "give a number after ':', or put a name that has ':' in single quotes"
    return Malformed(f"{quoted(token)} is not a branch length: {remedy}")


def _misplaced(token: str) -> Malformed:
    if token == "'":
        return Malformed("a quote is not closed on its line: close it, and write '' within one")
    if token == '"':
        return Malformed("a double quote does not enclose a whole name: use single quotes")
    return Malformed(
        f"{quoted(token)} is out of place: look for a missing ',', ';' or bracket, "
        "and put a name that has punctuation in single quotes"
    )
