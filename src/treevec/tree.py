"""The labelled, ordered tree. Nothing here recurses, so depth has no limit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar, final

from treevec._plumbing.drawing import svg
from treevec.errors import ItemError, TreevecError, whole_number

Key = TypeVar("Key")
Value = TypeVar("Value")
Path = tuple[int, ...]
Preorder = tuple[tuple[str, ...], tuple[int, ...]]


class Origin(NamedTuple):
    """Where a tree was read.

    >>> print(Origin("news.conllu", 12, "news-0003"))
    news.conllu:12 (news-0003)

    Attributes:
        file: The path as it was given; None for a string.
        line: The line on which the tree starts, from 1.
        id: What the file calls the tree, such as a sentence's id or a function's name.
    """

    file: str | None = None
    line: int | None = None
    id: str | None = None

    def __str__(self) -> str:
        line = "" if self.line is None else f"{':' if self.file else 'line '}{self.line}"
        place = f"{self.file or ''}{line}"
        return f"{place} ({self.id})" if place and self.id else place or self.id or ""


class InFolder(str):
    """The path of a file that was found in a folder, and the `folder` that the user named."""

    folder: str

    @classmethod
    def of(cls, path: object, folder: object) -> InFolder:
        found = cls(path)
        found.folder = str(folder)
        return found


class SharedNames(dict[str, str]):
    """What to call each file where others will read it, and in a folder that is written.

    A path that leads out of the working folder is kept from the named file or folder down. Of
    two that would then share a name, the later keeps as many folders above as tell them apart.

    >>> names = SharedNames()
    >>> names[InFolder.of("/home/ann/pkg/a/b.py", "/home/ann/pkg")], names["trees/a.mrg"]
    ('pkg/a/b.py', 'trees/a.mrg')
    >>> names["/old/a.mrg"], names["../new/a.mrg"]
    ('a.mrg', 'new/a.mrg')
    """

    def __init__(self) -> None:
        self._owners: dict[tuple[str, ...], PurePath] = {}

    def __missing__(self, file: str) -> str:
        named = PurePath(getattr(file, "folder", file))
        parts = tuple(part for part in named.parts if part not in (named.anchor, ".."))
        kept = 1 if len(parts) < len(named.parts) else len(parts)
        while self._owners.setdefault(parts[-kept:], named) != named and kept < len(parts):
            kept += 1
        name = self[file] = PurePath(*parts[-kept:], PurePath(file).relative_to(named)).as_posix()
        return name


@final
class Tree:
    """A label and an ordered tuple of child trees: immutable, hashable and equal by value.

    >>> tree = Tree("S", [Tree("NP", [Tree("dogs")]), Tree("bark")])
    >>> tree.label, tree.size, tree.depth
    ('S', 4, 2)
    >>> tree.at((0,))
    Tree('NP', [Tree('dogs')])

    Args:
        label: Any string.
        children: The sub-trees, in order; none for a leaf.
    """

    # A tree holds its children or its preorder layout. Readers and decoders give the layout and
    # encoders take it, so most trees never pay for an object per node.
    __slots__ = ("_children", "_hash", "_label", "_layout", "_origin")
    _label: str
    _children: tuple[Tree, ...] | None
    _layout: Preorder | None
    _hash: int | None
    _origin: Origin | None

    def __init__(self, label: str, children: Iterable[Tree] = ()) -> None:
        if not isinstance(label, str):
            raise TreevecError(f"a label must be a str, not {label!r}: convert it with str()")
        if not isinstance(children, Iterable):
            raise TreevecError(f"children must be a list of trees, not {type(children).__name__}")
        self._label, self._children = label, tuple(children)
        self._layout = self._hash = self._origin = None
        for child in self._children:
            if not isinstance(child, Tree):
                raise TreevecError(
                    f"a child of {label!r} is {child!r}, not a Tree: write a leaf as Tree(label)"
                )

    @classmethod
    def from_preorder(cls, labels: Iterable[str], arities: Iterable[int]) -> Tree:
        """The tree whose nodes, parents first, have these labels and numbers of children.

        >>> Tree.from_preorder(["NP", "red", "fox"], [2, 0, 0])
        Tree('NP', [Tree('red'), Tree('fox')])

        Args:
            labels: Each node's label.
            arities: Each node's number of children.

        Raises:
            TreevecError: If they do not make exactly one tree.
        """
        names, counts = tuple(labels), tuple(whole_number("an arity", a, 0) for a in arities)
        if not all(isinstance(name, str) for name in names):
            raise TreevecError("every label must be a str: convert them with str()")
        waiting = 1
        for count in counts:
            waiting = waiting + count - 1 if waiting > 0 else -1
        if waiting or len(names) != len(counts):
            problem = f"{len(names)} labels and {len(counts)} arities do not make one tree"
            raise TreevecError(f"{problem}: give each node's label and arity, parents first")
        return from_layout(names, counts)

    @property
    def label(self) -> str:
        """The root's label."""
        return self._label

    @property
    def children(self) -> tuple[Tree, ...]:
        """The root's children, in order."""
        if self._children is None:
            self._children = folded(self, Tree).children
        return self._children

    @property
    def origin(self) -> Origin | None:
        """Where the tree was read, if it was. Sub-trees have none, and equality ignores it."""
        return self._origin

    def with_origin(self, origin: Origin | None) -> Tree:
        """A new, equal tree that has another origin.

        >>> Tree("fox").with_origin(Origin(id="row 7")).origin.id
        'row 7'

        Args:
            origin: The new origin, or None for none.
        """
        return from_layout(*self.preorder(), as_origin(origin))

    @property
    def size(self) -> int:
        """The number of nodes, leaves included."""
        return len(self.preorder()[0])

    @property
    def depth(self) -> int:
        """The length of the longest path; 0 for a leaf."""
        return max(depths(self.preorder()[1]))

    def preorder(self) -> Preorder:
        """Every node's label, and every node's number of children, as `from_preorder` takes them.

        >>> Tree("NP", [Tree("red"), Tree("fox")]).preorder()
        (('NP', 'red', 'fox'), (2, 0, 0))
        """
        if self._layout is not None:
            return self._layout
        labels: list[str] = []
        arities: list[int] = []
        waiting = [self]
        while waiting:
            node = waiting.pop()
            if node._layout is None:
                labels.append(node._label)
                arities.append(len(node.children))
                waiting += reversed(node.children)
            else:
                labels += node._layout[0]
                arities += node._layout[1]
        return tuple(labels), tuple(arities)

    def walk(self) -> Iterator[tuple[Path, Tree]]:
        """Every path, as `at` takes it, and the sub-tree there, parents first.

        >>> [(path, node.label) for path, node in Tree("NP", [Tree("fox")]).walk()]
        [((), 'NP'), ((0,), 'fox')]
        """
        waiting: list[tuple[Path, Tree]] = [((), self)]
        while waiting:
            path, node = waiting.pop()
            yield path, node
            waiting += reversed([((*path, i), child) for i, child in enumerate(node.children)])

    def at(self, path: Sequence[int]) -> Tree:
        """The sub-tree at a path.

        >>> Tree("NP", [Tree("red"), Tree("fox")]).at((1,))
        Tree('fox')

        Args:
            path: Child indices, from 0; `()` is the root.

        Raises:
            TreevecError: If there is no node at that path.
        """
        node, path = self, as_path(path)
        for step, index in enumerate(path):
            if index >= len(node.children):
                has = f"the node at {path[:step]} has {len(node.children)} children"
                raise TreevecError(f"no node at path {path}: {has}, counted from 0")
            node = node.children[index]
        return node

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self is other or self.preorder() == other.preorder()

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(self.preorder())
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return from_layout, (*self.preorder(), self._origin)

    def __repr__(self) -> str:
        nodes = (
            (f"Tree({label!r}, [", "])", arity) if arity else (f"Tree({label!r}", ")", 0)
            for label, arity in zip(*self.preorder(), strict=True)
        )
        return nested_text(nodes, ", ")

    def _repr_svg_(self) -> str | None:
        """The picture that notebooks show; a tree too large to make out is shown as text."""
        return svg(self) if self.size <= 2000 else None


def from_layout(
    labels: tuple[str, ...], arities: tuple[int, ...], origin: Origin | None = None
) -> Tree:
    """`Tree.from_preorder` without its checks, for readers and decoders that are sure."""
    tree = object.__new__(Tree)
    tree._label, tree._layout = labels[0], (labels, arities)
    tree._children = tree._hash = None
    tree._origin = origin
    return tree


def from_nodes(nodes: Iterable[tuple[str, int]]) -> Tree:
    """`from_layout`, from each node's label and arity."""
    return from_layout(*zip(*nodes, strict=True))  # type: ignore[arg-type]


def from_children(
    root: Key, label: Callable[[Key], str], children: Mapping[Key, Sequence[Key]]
) -> Tree:
    """The tree below one of some named nodes, for decoders that do not work in preorder."""
    order, waiting = [], [root]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children.get(order[-1], ()))
    return from_layout(tuple(map(label, order)), tuple([len(children.get(n, ())) for n in order]))


def as_origin(origin: Any) -> Origin | None:
    match origin:
        case None:
            return None
        case Origin(str() | None as file, line, str() | None as id):
            return Origin(file, None if line is None else whole_number("a line", line, 0), id)
    raise TreevecError(
        f"expected a treevec.Origin with a str as its file and its id, or None, not {origin!r}"
    )


def with_place(tree: Tree, message: str) -> str:
    """A message about a tree, led by the tree's origin if it has one."""
    place = f"{tree.origin}: " if tree.origin else ""
    return place + message.removeprefix(place)


@contextmanager
def naming_origins(trees: Sequence[Tree]) -> Iterator[None]:
    try:
        yield
    except ItemError as error:
        problem = with_place(trees[error.index], error.problem)
        raise ItemError(error.noun, error.index, problem) from None


def as_path(path: Any) -> Path:
    if isinstance(path, str) or not isinstance(path, Iterable) or getattr(path, "ndim", 1) != 1:
        raise TreevecError(f"a path is a tuple of child indices, such as (1, 0), not {path!r}")
    return tuple(whole_number("each step of a path", index, 0) for index in path)


def links(arities: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each node's parent (-1 for the root) and its index among that parent's children."""
    waiting = [(-1, 0)]
    for node, arity in enumerate(arities):
        yield waiting.pop()
        if arity:
            waiting += [(node, index) for index in range(arity - 1, -1, -1)]


def parents(arities: Sequence[int]) -> list[int]:
    """Each node's parent, or -1 for the root."""
    return [parent for parent, _ in links(arities)]


def extents(arities: Sequence[int]) -> list[int]:
    """For each node in preorder, the first node after its sub-tree."""
    ends = list(range(1, len(arities) + 1))
    for node in reversed(range(len(arities))):
        for _ in range(arities[node]):
            ends[node] = ends[ends[node]]
    return ends


def leaves(tree: Tree) -> list[str]:
    return [label for label, arity in zip(*tree.preorder(), strict=True) if not arity]


def nodes_with_parents(tree: Tree) -> Iterator[tuple[str, int, str | None, int]]:
    """Each node's label and arity, its parent's label (None above the root), and its index."""
    labels, arities = tree.preorder()
    for label, arity, (parent, index) in zip(labels, arities, links(arities), strict=True):
        yield label, arity, labels[parent] if parent >= 0 else None, index


def folded(tree: Tree, combine: Callable[[str, list[Value]], Value]) -> Value:
    """The root's value, where a node's is `combine` of its label and its children's values."""
    built: list[Value] = []
    for label, arity in zip(*map(reversed, tree.preorder()), strict=True):
        built.append(combine(label, [built.pop() for _ in range(arity)]))
    return built[0]


def depths(arities: Sequence[int]) -> Iterator[int]:
    """Each node's distance from the root."""
    waiting = [0]
    for arity in arities:
        depth = waiting.pop()
        yield depth
        waiting += [depth + 1] * arity


def nested_text(nodes: Iterable[tuple[str, str, int]], separator: str) -> str:
    """A tree as text, from each node's opening, closing and number of children, parents first."""
    parts: list[str] = []
    tails: list[list[str]] = [[]]  # what follows each node that is still to come, last first
    for opening, closing, arity in nodes:
        parts.append(opening)
        tails[-1].append(closing)
        if arity:
            tails += [[separator] for _ in range(arity - 1)]
        else:
            parts += reversed(tails.pop())
    return "".join(parts)


def each_tree(trees: Tree | Iterable[Tree]) -> Iterator[Tree]:
    """The trees that a user passed, checked one by one; a single tree is a batch of one."""
    if isinstance(trees, Tree):
        trees = [trees]
    if isinstance(trees, str | bytes) or not isinstance(trees, Iterable):
        remedy = "get them from a file with treevec.read, or from text with treevec.loads"
        raise TreevecError(f"expected trees, not {type(trees).__name__}: {remedy}")
    for index, tree in enumerate(trees):
        if not isinstance(tree, Tree):
            kind = f"{type(tree).__module__}.{type(tree).__name__}".removeprefix("builtins.")
            raise ItemError("tree", index, f"expected a treevec.Tree, not {kind}: convert it first")
        yield tree
