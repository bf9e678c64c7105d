"""Newick, the format of phylogenies: `(a,b)root;`. A node's label is its name, or empty.

Underscores stay as they are written. A tree with lengths or annotations is a child of the root
":lengths". Each node's first child is then its length as written, or empty, over its annotations.
"""

import re
from collections.abc import Callable, Iterator

from treevec.formats.base import Format, Found, Options, Unwritable, checked, refuse_labels
from treevec.formats.brackets.detection import has_newick_commas, is_amr
from treevec.formats.limits import Malformed
from treevec.formats.newick.ordinary import ordinary_tree
from treevec.formats.newick.parser import BEFORE, COLON, LENGTH, NAME, NUMBER, WITH_LENGTHS, parse
from treevec.formats.newick.statements import NEXUS_START, Statements, Token
from treevec.formats.source import Source
from treevec.tree import Tree, nested_text

WITH_BLOCKS = ":blocks"  # the root over a tree of NEXUS and the blocks beside it
_PLAIN = re.compile(r"""[^\s(),:;\[\]'"={}\\#\ufeff]*""")
_START = re.compile(r"(?:\s++|\[[^\]]*+\]|#.*+|[^()\[\];\n]++\n)*+\(")
_OPENS_TREE = re.compile(r"[ \t]*+(?:\[[^\[\]]*+\][ \t]*+)*+\(")
_COMMENT_OR_COUNTS = re.compile(r"\s*+(?:#|\d++\s++\d++\s*+$)")
_END = re.compile(r"\)[^();]*+;[ \t]*+(?:$|\()", re.MULTILINE)


def looks_like(head: str) -> bool:
    """Opens with a bracket, and ends a tree with ";" or has commas between its nodes."""
    start = None if NEXUS_START.match(head) else _START.match(head)
    body = re.sub(r"\[[^\[\]]*+\]|'[^'\n()]*+'", "", head[start.end() - 1 :]) if start else ""
    untitled = re.match(r"[\s\d]*+[(\[#]", head)
    return not is_amr(body) and bool(_END.search(body) or (untitled and has_newick_commas(body)))


def read(source: Source, options: Options) -> Found:
    """The tree before each ";", which the last may lack."""
    lengths = options.branch_lengths
    statements = Statements(source, annotated=lengths is None)
    above = _START.match(source.head)
    lines_above = above[0].count("\n") if above else 0
    for number, line in statements.lines:
        if statements.is_between():
            if _OPENS_TREE.match(line):
                rest = [] if ";" in line else statements.lines.up_to_semicolon()
                text = "\n".join([line, *(later for _, later in rest)]) if rest else line
                if tree := ordinary_tree(text, number, source, lengths):
                    yield tree
                    continue
                statements.lines.put_back(rest)
            elif _is_heading(line, number, number <= lines_above):
                source.left_out.add("comments")
                continue
        for tokens in statements.ending_on(number, line):
            yield _tree(tokens, source, lengths)
    for tokens in statements.unfinished():
        yield _tree(tokens, source, lengths)


def _is_heading(line: str, number: int, above_trees: bool) -> bool:
    """Whether a line between trees is a # comment, PAML's two counts, or a title at the top."""
    if NEXUS_START.match(line):
        raise Malformed("this is NEXUS, not Newick: read it with --format nexus", number)
    is_title = above_trees and bool(line.strip()) and "[" not in line and "]" not in line
    return is_title or bool(_COMMENT_OR_COUNTS.match(line))


def _tree(tokens: list[Token], source: Source, lengths: bool | None) -> Tree | Malformed:
    line = tokens[0][0]
    try:
        return parse(tokens, source, lengths, source.origin(line))
    except Malformed as error:
        return error.at(line)


def write(tree: Tree) -> str:
    """The tree on one line."""
    if tree.label == WITH_BLOCKS and tree.children:
        raise Unwritable("it holds blocks of NEXUS, which --no-branch-lengths leaves out")
    text = text_of(tree, _quote)
    return checked(text, tree, read) if _has_marks(tree) else text


def text_of(tree: Tree, quote: Callable[[str], str]) -> str:
    refuse_labels(tree, "\n\r")
    labels, nodes = tree.preorder()[0], []
    for node, arity, length, marks in nodes_of(tree):
        before, after = marks.get(BEFORE, ""), marks.get(COLON, "") + length + marks.get(LENGTH, "")
        end = quote(labels[node]) + marks.get(NAME, "") + (after and f":{after}")
        nodes.append((f"{before}(", f"){end}", arity) if arity else (before, end, 0))
    return (nested_text(nodes, ",") or "''") + ";\n"


def nodes_of(tree: Tree) -> Iterator[tuple[int, int, str, dict[str, str]]]:
    """Each of the phylogeny's nodes: its place in the preorder, its arity, length and marks."""
    labels, arities = tree.preorder()
    if tree.label != WITH_LENGTHS:
        yield from ((node, arity, "", {}) for node, arity in enumerate(arities))
        return
    at = 1
    while at < len(labels) or at == 1:
        if arities[0] != 1 or not arities[at] or not NUMBER.fullmatch(labels[at + 1] or "0"):
            raise Unwritable(
                f"its root is {WITH_LENGTHS!r}, but not every node starts with a length"
            )
        node, at, marks = at, at + 2, {}
        for _ in range(arities[node + 1]):
            place, at = at, at + 1 + arities[at]
            marks[labels[place]] = "".join(labels[place + 1 : at])
        yield node, arities[node] - 1, labels[node + 1], marks


def lengths_of(trees: list[Tree]) -> bool | None:
    """The `branch_lengths` that gives these trees' shape."""
    roots = {tree.label for tree in trees}
    if roots == {WITH_LENGTHS} and not any(map(_has_marks, trees)):
        return True
    return None if roots & {WITH_LENGTHS, WITH_BLOCKS} else False


def _has_marks(tree: Tree) -> bool:
    return tree.label == WITH_LENGTHS and any(tree.preorder()[1][2::2])


def _quote(name: str) -> str:
    is_plain = _PLAIN.fullmatch(name) and name.lower() != "end"  # END would close a NEXUS block
    return name if is_plain else in_quotes(name)


def in_quotes(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


FORMAT = Format("newick", looks_like, read, write, ("branch_lengths",))
