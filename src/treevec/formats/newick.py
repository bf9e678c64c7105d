"""Newick, the format of phylogenies: `(a,b)root;`. A node's label is its name, or empty.

Underscores stay as they are written. With branch lengths kept, the whole tree hangs under the
root ":lengths", and each node's first child is a leaf with its length as written, or empty.
"""

import re
from collections.abc import Iterable, Iterator

from treevec.errors import quoted
from treevec.formats.base import (
    NOT_TEXT,
    Builder,
    Format,
    Found,
    Options,
    Unwritable,
    refuse_labels,
    steps,
)
from treevec.formats.brackets.detection import commas_may_part, is_amr
from treevec.formats.limits import Foresight, Malformed, check_limits
from treevec.formats.source import Source
from treevec.tree import Tree

WITH_LENGTHS = ":lengths"

Token = tuple[int, str]
"""A line's number, and some text on it."""

NEXUS_START = re.compile(r"\A\s*+#NEXUS\b", re.IGNORECASE)

# An unquoted name may hold blanks and apostrophes, as people write them, but not line ends.
_WORD = r"[^\s(),:;\[\]'][^\s(),:;\[\]]*+"
_QUOTED = r"'(?:[^'\n]++|'')*+'|" + r'"(?:[^"\n]++|"")*+"(?![^\s(),:;\[=])'
_TOKEN = re.compile(
    rf"""[(),:;\[\]]|{_QUOTED}|['"]|{_WORD}(?:[ \t]++(?!"[^"]*+"\s*+[,;]){_WORD})*+""", re.ASCII
)
_BRACKET = re.compile(r"[\[\]]")
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|inf)", re.ASCII | re.I)
_PAML_MARK = re.compile(r"\s*+'?[#$@]\s*+[\d.]++'?$")
_PLAIN = re.compile(r"""[^\s(),:;\[\]'"={}\\#\ufeff]*""")
_FORBIDDEN = re.compile(rf"[\n\r{NOT_TEXT}]")

_START = re.compile(r"(?:\s++|\[[^\]]*+\]|#.*+|[^()\[\];\n]++\n)*+\(")
_END = re.compile(r"\)[^();]*+;[ \t]*+(?:$|\()", re.MULTILINE)

FORESIGHT = Foresight(
    rf"{_QUOTED}|\[[^\[\]]*+\]", ";", lambda text: text.count(",") + text.count("(")
)


def looks_like(head: str) -> bool:
    """Opens with a bracket, and either ends a tree with ";" or has commas as Penn has not."""
    start = None if NEXUS_START.match(head) else _START.match(head)
    body = re.sub(r"\[[^\[\]]*+\]|'[^'\n()]*+'", "", head[start.end() - 1 :]) if start else ""
    untitled = re.match(r"[\s\d]*+[(\[#]", head)
    return not is_amr(body) and bool(_END.search(body) or (untitled and commas_may_part(body)))


def read(source: Source, options: Options) -> Found:
    """The tree before each ";", which the last may lack."""
    for tokens in statements(source, source.lines(FORESIGHT), headings=True):
        line = tokens[0][0]
        try:
            yield parse(tokens, source, options.branch_lengths).with_origin(source.origin(line))
        except Malformed as error:
            yield error.at(line)


def statements(
    source: Source, lines: Iterable[tuple[int, str]], headings: bool = False
) -> Iterator[list[Token]]:
    """The tokens up to each ";", less comments, which may nest and span lines."""
    tokens: list[Token] = []
    comments: list[int] = []
    start = _START.match(source.head)
    lines_above = start[0].count("\n") if start else 0
    for number, line in lines:
        between = headings and not tokens and not comments
        if between and _is_heading(line, number, number <= lines_above):
            source.left_out.add("comments")
            continue
        at = 0
        while found := (_BRACKET if comments else _TOKEN).search(line, at):
            at = found.end()
            if found[0] == "[":
                comments.append(number)
                source.left_out.add("comments")
            elif comments:
                comments.pop()
            else:
                tokens.append((number, found[0]))
                if found[0] == ";":
                    yield tokens
                    tokens = []
    if comments:
        raise Malformed("the comment that opens here is never closed: add its ']'", comments[0])
    if tokens:
        yield tokens


def _is_heading(line: str, number: int, above_trees: bool) -> bool:
    """Whether a line between trees is a # comment, PAML's two counts, or a title at the top."""
    if NEXUS_START.match(line):
        raise Malformed("this is NEXUS, not Newick: read it with --format nexus", number)
    title = above_trees and bool(line.strip()) and not _BRACKET.search(line)
    return title or bool(re.match(r"\s*+(?:#|\d++\s++\d++\s*+$)", line))


def parse(tokens: Iterable[Token], source: Source, keep_lengths: bool) -> Tree:
    """The tree that these tokens make."""
    parser = _Parser(source, keep_lengths)
    for line, token in tokens:
        try:
            if token == ";":
                return parser.finish()
            parser.take(token)
        except Malformed as error:
            raise error.at(line) from None
    if parser.depth or not parser.has_brackets:
        raise Malformed("the tree that opens here never ends: add its ')' and ';'")
    return parser.finish()


def unquoted(token: str) -> str:
    """The name that a token stands for."""
    quote = token[:1]
    return token[1:-1].replace(2 * quote, quote) if quote in ("'", '"') else token


class _Parser:
    """Builds one tree. A node is opened before its name is known, since names come last."""

    def __init__(self, source: Source, keep_lengths: bool) -> None:
        self.source, self.keep_lengths = source, keep_lengths
        self.builder = Builder()
        if keep_lengths:
            self.builder.open(WITH_LENGTHS)
        self.depth, self.has_brackets = 0, False
        self.open()

    def open(self) -> None:
        self.builder.open("")
        if self.keep_lengths:
            self.builder.leaf("")
        self.last = "start"  # what the node last had: start, children, name, colon or length
        self.colons = 0  # Rich Newick has a support and a probability after the length

    def take(self, token: str) -> None:
        node = self.builder.unclosed[-1]
        if self.last == "colon" and (token != ":" or self.colons == 3):
            self.take_length(node, token)
        elif token == "(" and self.last == "start":
            self.depth, self.has_brackets = self.depth + 1, True
            self.open()
        elif token == "," and self.depth:
            self.builder.close()
            self.open()
        elif token == ")" and self.depth:
            self.builder.close()
            self.depth, self.last, self.colons = self.depth - 1, "children", 0
        elif token == ":" and self.colons < 3:
            self.last, self.colons = "colon", self.colons + 1
        elif self.last == "length" and _PAML_MARK.match(token):
            self.source.left_out.add("PAML's branch marks")
        elif token not in "(),:]'\"" and self.last in ("start", "children"):
            check_limits(label=len(token))
            self.builder.labels[node], self.last = unquoted(token), "name"
        elif token == "'":
            raise Malformed("a quote is not closed on its line: close it, and write '' within one")
        elif token == '"':
            raise Malformed("a double quote does not enclose a whole name: use single quotes")
        else:
            raise Malformed(
                f"{quoted(token)} is out of place: look for a missing ',', ';' or bracket, "
                "and put a name that has punctuation in single quotes"
            )

    def take_length(self, node: int, token: str) -> None:
        if (mark := _PAML_MARK.search(token[-30:])) and mark[0] != token:
            token = token.removesuffix(mark[0]).rstrip()
            self.source.left_out.add("PAML's branch marks")
        if not _NUMBER.fullmatch(token):
            raise Malformed(
                f"{quoted(token)} is not a branch length: give a number after ':', "
                "or put a name that has ':' in single quotes"
            )
        check_limits(label=len(token))
        if self.colons > 1:
            self.source.left_out.add("Rich Newick's supports and probabilities")
        elif self.keep_lengths:
            self.builder.labels[node + 1] = token
        else:
            self.source.left_out.add("branch lengths (--branch-lengths keeps them)")
        self.last = "length"

    def finish(self) -> Tree:
        if self.depth:
            raise Malformed(f"the tree ends with {self.depth} '(' still open: add the missing ')'")
        if self.last == "colon":
            self.take(";")
        if self.last == "start":
            raise Malformed("there is no tree before this ';': remove it")
        if self.builder.labels[0] == WITH_LENGTHS and not self.keep_lengths:
            raise Malformed(f"a root cannot be named {WITH_LENGTHS!r}: rename it")
        return self.builder.tree()


def write(tree: Tree) -> str:
    """The tree on one line."""
    refuse_labels(tree, _FORBIDDEN)
    parts: list[str] = []
    names: list[str] = []
    for name, arity, ended in steps(_with_names_as_written(tree)):
        if arity:
            parts.append("(")
            names.append(name)
        else:
            parts += [name, *(f"){names.pop()}" for _ in range(ended)), ","]
    return ("".join(parts[:-1]) or "''") + ";\n"


def _with_names_as_written(tree: Tree) -> Tree:
    labels, arities = tree.preorder()
    if tree.label != WITH_LENGTHS:
        return Tree.from_preorder(map(_quote, labels), arities)
    lengths = labels[2::2]
    paired = arities[0] == 1 and all(arities[1::2]) and not any(arities[2::2])
    if not paired or not all(_NUMBER.fullmatch(length) for length in lengths if length):
        raise Unwritable(f"its root is {WITH_LENGTHS!r}, but not every node starts with a length")
    names = (_quote(n) + (x and f":{x}") for n, x in zip(labels[1::2], lengths, strict=True))
    return Tree.from_preorder(names, (arity - 1 for arity in arities[1::2]))


def _quote(name: str) -> str:
    is_plain = _PLAIN.fullmatch(name) and name.lower() != "end"  # which ends a block of NEXUS
    return name if is_plain else in_quotes(name)


def in_quotes(name: str) -> str:
    """A name as any reader takes it."""
    return "'" + name.replace("'", "''") + "'"


FORMAT = Format(
    "newick",
    looks_like,
    read,
    write,
    ("branch_lengths",),
)
