"""NEXUS: the trees of its TREES blocks, in the shape that Newick has.

By default other blocks are kept too, each as "BEGIN" over its lines. The root ":blocks" holds a
tree with those before it, and for the last tree also those after it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise

from treevec.errors import quoted
from treevec.formats import newick
from treevec.formats.base import Format, Found, Options, checked
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.newick import WITH_BLOCKS
from treevec.formats.newick.parser import parse
from treevec.formats.newick.statements import NEXUS_START, Statements, Token, unquoted
from treevec.formats.nexus import matrix
from treevec.formats.source import Source
from treevec.tree import Tree, from_layout

BLOCK = "BEGIN"

_BLANKS = re.compile(r"[ \t]+")
# Other readers turn an underscore into a blank, unless it is in quotes.
_PLAIN = re.compile(r"(?!end$)[a-z0-9.]*", re.ASCII | re.IGNORECASE)
_MATRIX_BLOCKS = ("data", "characters", "unaligned")


def read(source: Source, options: Options) -> Found:
    """The tree of each TREE command, with its taxa named, and its own name as its id."""
    reader, any_trees = _Reader(source, options.branch_lengths), False
    last: list[Tree] = []  # held back with the blocks before it, as more may follow
    try:
        for tokens in Statements(source, annotated=options.branch_lengths is None, nexus=True):
            try:
                if tree := reader.statement(tokens):
                    yield from _with_blocks(last)
                    last, any_trees = [*reader.take_blocks(), tree], True
            except Malformed as error:
                any_trees = True
                yield error.at(tokens[0][0])
    except Malformed:
        yield from _with_blocks(last)
        raise
    later = reader.take_blocks()
    if reader.waiting and reader.trees == 1 and later:  # other readers want TAXA first
        last, later = [*later[: reader.waiting], *last], later[reader.waiting :]
    yield from _with_blocks(last + later)
    if not any_trees:
        yield Malformed("this NEXUS file has no TREE in a TREES block: give one that has trees")


def _with_blocks(parts: list[Tree]) -> Iterator[Tree]:
    for part in parts:
        if part.origin:
            yield Tree(WITH_BLOCKS, parts).with_origin(part.origin) if parts[1:] else part


class _Reader:
    """Reads commands in order, and keeps the taxa that they declare for the trees that follow."""

    def __init__(self, source: Source, lengths: bool | None) -> None:
        self.source, self.lengths = source, lengths
        self.blocks: list[list[str]] = []  # the lines of each since the last tree
        self.has_more_than_taxa = False
        self.trees = 0
        self.waiting = 0  # how many blocks the last tree did not take
        self.block = self.title = ""
        self.settings: dict[str, str] = {}  # of the block's matrix
        self.taxa_by_title: dict[str, list[str]] = {}
        self.taxa: list[str] = []
        self.unplaced: set[str] = set()  # the taxa that no tree has followed yet
        self.unread_matrix = 0  # the line of one whose rows could not be told apart
        self.translation: dict[str, str] = {}
        self.names: dict[str, str] = {}  # what `name_of` looks in; empty until a tree needs it
        self.folded_names: dict[str, str] = {}

    def statement(self, tokens: list[Token]) -> Tree | None:
        words = [token for token in tokens if token[1][0] != "["]
        (line, first), outer = words[0], self.block
        keyword, *rest = re.split(r"[ \t]+|(?=[*=])", first, maxsplit=1)
        others = tokens if keyword.lower() in ("tree", "utree") else words
        others = others[others.index(words[0]) + 1 :]
        tree = self.command(keyword.lower(), chain([(line, w) for w in rest if w], others), line)
        if (self.block or outer) not in ("", "trees") and self.lengths is None:
            self.blocks += [[]] * (keyword.lower() == "begin" or not self.blocks)
            self.blocks[-1] += _lines(tokens)
            is_annotated = any(token.startswith("[&") for _, token in tokens)
            self.has_more_than_taxa |= is_annotated or "taxa" not in (self.block, outer)
        return tree

    def take_blocks(self) -> list[Tree]:
        """A TAXA block that says no more than the trees do waits for a block that may need it."""
        if not self.has_more_than_taxa:
            return []
        blocks, self.blocks, self.has_more_than_taxa = self.blocks, [], False
        return [Tree(BLOCK, map(Tree, lines)) for lines in blocks]

    def command(self, keyword: str, rest: Iterator[Token], line: int) -> Tree | None:
        if keyword not in ("tree", "utree"):
            self.names = {}
        has_matrix = self.block in _MATRIX_BLOCKS
        match self.block, keyword:
            case _, "begin":
                self.block, self.title = "".join(_words(rest)).lower(), ""
                self.translation, self.settings = {}, {}
                if self.block not in ("trees", "taxa") and self.lengths is not None:
                    self.source.left_out.add(f"the {self.block.upper()} block")
            case _, "end" | "endblock":
                self.block = ""
            case "taxa", "title":
                self.title = "".join(_words(rest)).lower()
            case _, "taxlabels" if has_matrix or self.block == "taxa":
                self.taxa = self.taxa_by_title[self.title] = _words(rest)
                self.settings["taxlabels"], self.unplaced = "yes", set(self.taxa)
            case _, "dimensions" | "format" if has_matrix:
                self.settings |= matrix.settings(rest)
            case _, "matrix" if has_matrix and self.matrix_lists_taxa():
                self.taxa = matrix.row_names(rest, self.settings) or []
                self.unread_matrix = 0 if self.taxa else line
            case "trees", "link":
                title = re.sub(r"taxa\s*=", "", "".join(_words(rest)).lower())
                self.taxa = self.taxa_by_title.get(title, self.taxa)
            case "trees", "translate":
                self.translation = dict(_translation(rest))
            case "trees", "tree" | "utree":
                return self.tree(rest, line, unrooted=keyword == "utree")
            case _, "tree" | "utree" if not self.block:
                raise Malformed("this TREE is in no block: put 'BEGIN TREES;' above it")
            case "trees", _ if any(token == "(" for _, token in rest) and keyword != "properties":
                raise Malformed(f"{quoted(keyword)} is no command: write TREE name = (...);")
        return None

    def matrix_lists_taxa(self) -> bool:
        """Whether the matrix's rows define the taxa, as no TAXLABELS command has done so."""
        is_new = not self.taxa or "newtaxa" in self.settings
        return is_new and "taxlabels" not in self.settings

    def name_of(self, leaf: str) -> str:
        """The taxon for a leaf's key, name or number. A match in the same case comes first."""
        if not self.names:
            self.index_names()
        name = self.names.get(leaf, self.folded_names.get(leaf.casefold()))
        if name is None and leaf.isdecimal() and self.unread_matrix and not self.taxa:
            raise Malformed(
                f"the leaf {quoted(leaf)} stands for a row of the MATRIX on line "
                f"{self.unread_matrix}, whose rows do not fit NTAX and NCHAR or have no names: "
                "correct those, or add a TAXA block"
            )
        return leaf if name is None else name

    def index_names(self) -> None:
        """Later entries win: a key of TRANSLATE over a name, and a name over a number."""
        self.names = {str(number): name for number, name in enumerate(self.taxa, 1)}
        named = [name for name in self.translation.values() if not name.isdecimal()]
        self.names |= {name: name for name in [*named, *self.taxa]}
        self.names |= self.translation
        self.folded_names = {key.casefold(): name for key, name in self.names.items()}

    def tree(self, rest: Iterator[Token], line: int, unrooted: bool) -> Tree:
        name, marks = "", []
        for at, token in rest:
            if token[0] == "[":
                marks.append((at, token))
                continue
            before, equals, after = (token, "", "") if token[0] in "'\"" else token.partition("=")
            name += unquoted(before.lstrip("* \t").rstrip())
            if equals:
                first = [(at, after.strip())] if after.strip() else []
                tokens = [*marks, *first, *rest]
                is_marked = any(text.upper() in ("[&U]", "[&R]") for _, text in tokens)
                if unrooted and not is_marked and self.lengths is None:
                    tokens.insert(0, (at, "[&U]"))
                if [text.lower() for _, text in tokens[-2:]] == ["end", ";"]:
                    raise Malformed("this tree runs into END: add the missing ';'")
                origin = self.source.origin(line, name or None)
                tree = parse(tokens, self.source, self.lengths, origin)
                break
        else:
            raise Malformed("this TREE has no '=': write TREE name = (...);")
        labels, arities = list(tree.preorder()[0]), tree.preorder()[1]
        for leaf in _taxa(tree):  # not inner nodes, whose numbers are support values
            labels[leaf] = self.name_of(labels[leaf])
        check_limits(label=max(map(len, labels)))
        self.has_more_than_taxa |= bool(self.unplaced.difference(labels))
        self.unplaced.clear()
        self.trees += 1
        self.waiting = 0 if self.has_more_than_taxa else len(self.blocks)
        return from_layout(tuple(labels), arities, origin)


def _words(tokens: Iterable[Token]) -> list[str]:
    pieces = ([unquoted(t)] if t[0] in "'\"" else _BLANKS.split(t) for _, t in tokens if t != ";")
    return list(chain.from_iterable(pieces))


def _lines(tokens: list[Token]) -> Iterator[str]:
    """A command's text again, without its comments."""
    for _, on_line in groupby(tokens, lambda token: token[0]):
        words = [token for _, token in on_line]
        rest = (b if b in ",:;)" or a[-1] in "(:=" else f" {b}" for a, b in pairwise(words))
        yield "".join([words[0], *rest])


def _translation(tokens: Iterable[Token]) -> Iterator[tuple[str, str]]:
    for is_comma, group in groupby(tokens, lambda token: token[1] in ",;"):
        if is_comma:
            continue
        entry = list(group)
        key, *name = _words(entry)
        if not name or (len(name) > 1 and entry[0][0] != entry[-1][0]):
            problem = f"the TRANSLATE entry {quoted(key)} is not a key and a name"
            raise Malformed(f"{problem}: end each with ','", entry[0][0])
        yield key, re.sub(r" ?([():]) ?", r"\1", " ".join(name)) if len(name) > 1 else name[0]


def _taxa(tree: Tree) -> list[int]:
    return [node for node, arity, _, _ in newick.nodes_of(tree) if not arity]


def write(tree: Tree) -> str:
    """Only to see that the tree can be written: `write_file` gives a file's text."""
    if tree.label != WITH_BLOCKS or not tree.children:
        return newick.write(tree)
    return checked("".join(write_file([tree])), tree, read)


def write_file(trees: Iterable[Tree]) -> Iterator[str]:
    """One TREES block, and a new one after other blocks, or for a taxon that its table lacks."""
    yield "#NEXUS\n"
    keys: dict[str, str] | None = None
    unquoted_words: set[str] = set()  # so that other readers match the blocks' names

    def quote(name: str) -> str:
        is_plain = _PLAIN.fullmatch(name) or ("_" in name and name in unquoted_words)
        return name if is_plain else newick.in_quotes(name)

    for number, whole in enumerate(trees, 1):
        name = whole.origin.id if whole.origin and whole.origin.id else ""
        name = quote(name) if name and name.isprintable() else f"tree_{number}"
        has_blocks = whole.label == WITH_BLOCKS and whole.children
        for tree in whole.children if has_blocks else [whole]:
            labels, arities = tree.preorder()
            if has_blocks and tree.label == BLOCK:
                text = "".join(f"{line}\n" for line in labels[1:])
                unquoted_words.update(re.findall(r"(?<!\S)[\w.]+(?![^\s;\[])", text))
                yield ("" if keys is None else "END;\n") + text
                keys = None
                continue
            leaves = _taxa(tree)
            names = dict.fromkeys(labels[leaf] for leaf in leaves if labels[leaf])
            if keys is None or not names.keys() <= keys.keys():
                yield "BEGIN TREES;\n" if keys is None else "END;\nBEGIN TREES;\n"
                keys = {name: str(key) for key, name in enumerate(names, 1)}
                if entries := [f"    {key} {quote(name)}" for name, key in keys.items()]:
                    yield "  TRANSLATE\n" + ",\n".join(entries) + "\n  ;\n"
            keyed = list(labels)
            for leaf in leaves:
                keyed[leaf] = keys.get(labels[leaf], "")
            yield f"  TREE {name} = {newick.text_of(from_layout(tuple(keyed), arities), quote)}"
    if keys is not None:
        yield "END;\n"


FORMAT = Format("nexus", NEXUS_START.match, read, write, ("branch_lengths",), write_file=write_file)
