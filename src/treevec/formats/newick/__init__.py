"""Newick, the format of phylogenies: `(a,b)root;`. A node's label is its name, or empty.

Underscores stay as they are written. With branch lengths kept, the whole tree is a child of the
root ":lengths", and each node's first child is a leaf with its length as written, or empty.
"""

import re
from collections.abc import Callable

from treevec.formats.base import NOT_TEXT, Format, Found, Options, Unwritable, refuse_labels, steps
from treevec.formats.brackets.detection import has_newick_commas, is_amr
from treevec.formats.limits import Malformed
from treevec.formats.newick.ordinary import ordinary_tree
from treevec.formats.newick.parser import NUMBER, WITH_LENGTHS, parse
from treevec.formats.newick.statements import NEXUS_START, Statements, Token
from treevec.formats.source import Source
from treevec.tree import Tree

_PLAIN = re.compile(r"""[^\s(),:;\[\]'"={}\\#\ufeff]*""")
_FORBIDDEN = re.compile(rf"[\n\r{NOT_TEXT}]")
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
    statements, keep_lengths = Statements(source), options.branch_lengths
    above = _START.match(source.head)
    lines_above = above[0].count("\n") if above else 0
    for number, line in statements.lines:
        if statements.is_between():
            if _OPENS_TREE.match(line):
                rest = [] if ";" in line else statements.lines.up_to_semicolon()
                text = "\n".join([line, *(later for _, later in rest)]) if rest else line
                if tree := ordinary_tree(text, number, source, keep_lengths):
                    yield tree
                    continue
                statements.lines.put_back(rest)
            elif _is_heading(line, number, number <= lines_above):
                source.left_out.add("comments")
                continue
        for tokens in statements.ending_on(number, line):
            yield _tree(tokens, source, keep_lengths)
    for tokens in statements.unfinished():
        yield _tree(tokens, source, keep_lengths)


def _is_heading(line: str, number: int, above_trees: bool) -> bool:
    """Whether a line between trees is a # comment, PAML's two counts, or a title at the top."""
    if NEXUS_START.match(line):
        raise Malformed("this is NEXUS, not Newick: read it with --format nexus", number)
    is_title = above_trees and bool(line.strip()) and "[" not in line and "]" not in line
    return is_title or bool(_COMMENT_OR_COUNTS.match(line))


def _tree(tokens: list[Token], source: Source, keep_lengths: bool) -> Tree | Malformed:
    line = tokens[0][0]
    try:
        return parse(tokens, source, keep_lengths, source.origin(line))
    except Malformed as error:
        return error.at(line)


def write(tree: Tree) -> str:
    """The tree on one line."""
    return text_of(tree, _quote)


def text_of(tree: Tree, quote: Callable[[str], str]) -> str:
    """The tree on one line, with each name as `quote` gives it."""
    refuse_labels(tree, _FORBIDDEN)
    parts: list[str] = []
    names: list[str] = []
    for name, arity, ended in steps(_with_names_as_written(tree, quote)):
        if arity:
            parts.append("(")
            names.append(name)
        else:
            parts += [name, *(f"){names.pop()}" for _ in range(ended)), ","]
    return ("".join(parts[:-1]) or "''") + ";\n"


def _with_names_as_written(tree: Tree, quote: Callable[[str], str]) -> Tree:
    labels, arities = tree.preorder()
    if tree.label != WITH_LENGTHS:
        return Tree.from_preorder(map(quote, labels), arities)
    lengths = labels[2::2]
    paired = arities[0] == 1 and all(arities[1::2]) and not any(arities[2::2])
    if not paired or not all(NUMBER.fullmatch(length) for length in lengths if length):
        raise Unwritable(f"its root is {WITH_LENGTHS!r}, but not every node starts with a length")
    pairs = zip(labels[1::2], lengths, strict=True)
    names = (quote(name) + (f":{length}" if length else "") for name, length in pairs)
    return Tree.from_preorder(names, (arity - 1 for arity in arities[1::2]))


def _quote(name: str) -> str:
    is_plain = _PLAIN.fullmatch(name) and name.lower() != "end"  # END would close a NEXUS block
    return name if is_plain else in_quotes(name)


def in_quotes(name: str) -> str:
    """The name in single quotes, which every reader accepts."""
    return "'" + name.replace("'", "''") + "'"


FORMAT = Format(
    "newick",
    looks_like,
    read,
    write,
    ("branch_lengths",),
)
