"""The interface of a format, and the tools that readers and writers share."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from treevec.errors import TreevecError, quoted
from treevec.formats import limits
from treevec.formats.extensions import EXTENSIONS
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.source import Source
from treevec.tree import Origin, Tree, depths, from_layout

log = logging.getLogger("treevec")

LIST = "()"  # the label of a bracket that has none of its own, in s-expressions and in brackets
CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Options:
    """Options for reading, where None keeps all. Writers go by a tree's shape, and need none."""

    columns: tuple[str, ...] | None = None
    branch_lengths: bool | None = None
    functions: bool = False
    language: str | None = None


NO_OPTIONS = Options()

Found = Iterator[Tree | Malformed]
Read = Callable[[Source, Options], Found]


@dataclass(frozen=True)
class Format:
    name: str  # the value of `format=`, and the name of its module
    looks_like: Callable[[str], object]  # whether the start of a file could be in this format
    read: Read
    """Yields each tree, or an error for a malformed one. It raises an error that ends the file."""
    write: Callable[[Tree], str]  # gives one tree's text, or raises `Unwritable`
    options: tuple[str, ...] = ()  # the fields of `Options` that `read` uses
    fills_file: Callable[[Tree], bool] = lambda tree: False
    """Whether a tree needs a file to itself, as an XML document does."""
    last_resort: bool = False
    """Whether detection prefers any other format that fits a file, or that most of a folder's files
    have."""
    extensions_for: Callable[[Tree], tuple[str, ...]] | None = None
    """The extensions that suit a given tree, if not all of `extensions` do."""
    write_file: Callable[[Iterable[Tree]], Iterator[str]] | None = None
    """Gives the text of a whole file, for a format whose trees share a header."""

    @property
    def extensions(self) -> tuple[str, ...]:
        """Those that its files may have; the first is the one to write."""
        return EXTENSIONS[self.name]

    def suiting(self, tree: Tree) -> tuple[str, ...]:
        return self.extensions_for(tree) if self.extensions_for else self.extensions


class Unwritable(TreevecError):
    """A format cannot carry a tree; the message is the cause."""


class Builder:
    """Makes a tree from its nodes in preorder, and checks the size limits."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self.arities: list[int] = []
        self.unclosed: list[int] = []

    def leaf(self, label: str) -> None:
        check_limits(nodes=len(self.labels) + 1, depth=len(self.unclosed), label=len(label))
        if self.unclosed:
            self.arities[self.unclosed[-1]] += 1
        self.labels.append(label)
        self.arities.append(0)

    def open(self, label: str) -> None:
        """Add a child that takes the nodes that follow, until `close`."""
        self.leaf(label)
        self.unclosed.append(len(self.labels) - 1)

    def close(self) -> int:
        """End the innermost open node, and return its index."""
        return self.unclosed.pop()

    def pair(self, label: str, value: str) -> None:
        self.open(label)
        self.leaf(value)
        self.close()

    def tree(self, origin: Origin | None = None) -> Tree:
        return from_layout(tuple(self.labels), tuple(self.arities), origin)


def within_limits(labels: Sequence[str], arities: Sequence[int], origin: Origin | None) -> Tree:
    """The tree of these nodes, for a reader that lists them without a `Builder`."""
    check_limits(nodes=len(labels), label=max(map(len, labels)))
    if len(labels) > limits.MAX_DEPTH:
        check_limits(depth=max(depths(arities)))
    return from_layout(tuple(labels), tuple(arities), origin)


def steps(tree: Tree) -> Iterator[tuple[str, int, int]]:
    """Each node's label and arity, parents first, and how many of its ancestors end with it."""
    waiting: list[int] = []
    for label, arity in zip(*tree.preorder(), strict=True):
        ended = 0
        if arity:
            waiting.append(arity)
        else:
            while waiting and waiting[-1] == 1:
                waiting.pop()
                ended += 1
            if waiting:
                waiting[-1] -= 1
        yield label, arity, ended


def subscript_pattern(excluded: str, depth: int = 4) -> str:
    """A pattern for balanced square or curly brackets around text without `excluded` characters."""
    pattern = "(?!)"
    for _ in range(depth):
        pattern = rf"[\[{{](?:[^\[\]{{}}{excluded}]++|{pattern})*+[\]}}]"
    return pattern


def refuse_labels(tree: Tree, characters: str = "") -> None:
    """Raise `Unwritable` if a label holds one of these characters, or one that no text file can."""
    labels = tree.preorder()[0]
    if found := re.search(rf"[{characters}\x00\ud800-\udfff]", "".join(labels)):
        label = next(label for label in labels if found[0] in label)
        raise Unwritable(f"the label {quoted(label)} holds {found[0]!r}")


def checked(text: str, tree: Tree, read: Read, options: Options = NO_OPTIONS) -> str:
    """`text`, if reading it gives `tree` again. So a writer refuses what it would alter."""
    with suppress(Malformed):
        if list(read(Source.of_text(text), options)) == [tree]:
            return text
    raise Unwritable("it does not have the shape of the trees that this format reads")
