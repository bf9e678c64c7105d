"""NEXUS: the trees of its TREES blocks, in the shape that Newick has. Other blocks are left out."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from treevec.errors import quoted
from treevec.formats import newick
from treevec.formats.base import Format, Found, Options
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.newick.parser import WITH_LENGTHS, parse
from treevec.formats.newick.statements import NEXUS_START, Statements, Token, unquoted
from treevec.formats.nexus import matrix
from treevec.formats.source import Source
from treevec.tree import Tree, from_layout

_BLANKS = re.compile(r"[ \t]+")
# Other readers turn an underscore into a blank, unless it is in quotes.
_PLAIN = re.compile(r"(?!end$)[a-z0-9.]*", re.ASCII | re.IGNORECASE)
_MATRIX_BLOCKS = ("data", "characters", "unaligned")


def read(source: Source, options: Options) -> Found:
    """The tree of each TREE command, with its taxa named, and its own name as its id."""
    reader, any_trees = _Reader(source, options.branch_lengths), False
    for (line, first), *others in Statements(source, nexus=True):
        keyword, *words = re.split(r"[ \t]+|(?=[*=])", first, maxsplit=1)
        rest = chain([(line, word) for word in words if word], others)
        try:
            if tree := reader.command(keyword.lower(), rest, line):
                any_trees = True
                yield tree
        except Malformed as error:
            any_trees = True
            yield error.at(line)
    if not any_trees:
        yield Malformed("this NEXUS file has no TREE in a TREES block: give one that has trees")


class _Reader:
    """Reads commands in order, and keeps the taxa that they declare for the trees that follow."""

    def __init__(self, source: Source, keep_lengths: bool) -> None:
        self.source, self.keep_lengths = source, keep_lengths
        self.block = self.title = ""
        self.settings: dict[str, str] = {}  # of the block's matrix
        self.taxa_by_title: dict[str, list[str]] = {}
        self.taxa: list[str] = []
        self.unread_matrix = 0  # the line of one whose rows could not be told apart
        self.translation: dict[str, str] = {}
        self.names: dict[str, str] = {}  # what `name_of` looks in; empty until a tree needs it
        self.folded_names: dict[str, str] = {}

    def command(self, keyword: str, rest: Iterator[Token], line: int) -> Tree | None:
        if keyword not in ("tree", "utree"):
            self.names = {}
        has_matrix = self.block in _MATRIX_BLOCKS
        match self.block, keyword:
            case _, "begin":
                self.block, self.title = "".join(_words(rest)).lower(), ""
                self.translation, self.settings = {}, {}
                if self.block not in ("trees", "taxa"):
                    self.source.left_out.add(f"the {self.block.upper()} block")
            case _, "end" | "endblock":
                self.block = ""
            case "taxa", "title":
                self.title = "".join(_words(rest)).lower()
            case _, "taxlabels" if has_matrix or self.block == "taxa":
                self.taxa = self.taxa_by_title[self.title] = _words(rest)
                self.settings["taxlabels"] = "yes"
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
                return self.tree(rest, line)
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

    def tree(self, rest: Iterator[Token], line: int) -> Tree:
        name = ""
        for at, token in rest:
            before, equals, after = (token, "", "") if token[0] in "'\"" else token.partition("=")
            name += unquoted(before.lstrip("* \t").rstrip())
            if equals:
                first = [(at, after.strip())] if after.strip() else []
                tokens = [*first, *rest]
                if [text.lower() for _, text in tokens[-2:]] == ["end", ";"]:
                    raise Malformed("this tree runs into END: add the missing ';'")
                origin = self.source.origin(line, name or None)
                tree = parse(tokens, self.source, self.keep_lengths, origin)
                break
        else:
            raise Malformed("this TREE has no '=': write TREE name = (...);")
        labels, arities = list(tree.preorder()[0]), tree.preorder()[1]
        for leaf in _taxa(tree):  # not inner nodes, whose numbers are support values
            labels[leaf] = self.name_of(labels[leaf])
        check_limits(label=max(map(len, labels)))
        return from_layout(tuple(labels), arities, origin)


def _words(tokens: Iterable[Token]) -> list[str]:
    pieces = ([unquoted(t)] if t[0] in "'\"" else _BLANKS.split(t) for _, t in tokens if t != ";")
    return list(chain.from_iterable(pieces))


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
    """The nodes that are the phylogeny's leaves."""
    arities = tree.preorder()[1]
    if tree.label == WITH_LENGTHS:
        return [node for node in range(1, len(arities), 2) if arities[node] == 1]
    return [node for node, arity in enumerate(arities) if not arity]


def write_file(trees: Iterable[Tree]) -> Iterator[str]:
    """One TREES block, and a new one whenever a tree has a taxon that its table lacks."""
    yield "#NEXUS\n"
    keys: dict[str, str] | None = None
    for number, tree in enumerate(trees, 1):
        (labels, arities), leaves = tree.preorder(), _taxa(tree)
        names = dict.fromkeys(labels[leaf] for leaf in leaves if labels[leaf])
        if keys is None or not names.keys() <= keys.keys():
            yield "BEGIN TREES;\n" if keys is None else "END;\nBEGIN TREES;\n"
            keys = {name: str(key) for key, name in enumerate(names, 1)}
            if entries := [f"    {key} {_quote(name)}" for name, key in keys.items()]:
                yield "  TRANSLATE\n" + ",\n".join(entries) + "\n  ;\n"
        keyed = list(labels)
        for leaf in leaves:
            keyed[leaf] = keys.get(labels[leaf], "")
        name = tree.origin.id if tree.origin and tree.origin.id else ""
        name = _quote(name) if name and name.isprintable() else f"tree_{number}"
        yield f"  TREE {name} = {newick.text_of(from_layout(tuple(keyed), arities), _quote)}"
    if keys is not None:
        yield "END;\n"


def _quote(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else newick.in_quotes(name)


FORMAT = Format(
    "nexus",
    NEXUS_START.match,
    read,
    newick.write,
    ("branch_lengths",),
    write_file=write_file,
)
