"""Role schemes: each takes a structure apart into (filler, role) bindings."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from treevec.analysis.paths import as_tuples
from treevec.errors import ItemError, TreevecError, quoted
from treevec.tree import Tree, depths, links

Structure = Tree | Sequence[Hashable]
Binding = tuple[Hashable, Hashable]
Scheme = Callable[[Any], Iterable[Binding]]


def tokens_of(structure: Structure) -> Sequence[Hashable]:
    """A sequence's tokens, or a tree's leaves."""
    if isinstance(structure, Tree):
        return [label for label, arity in zip(*structure.preorder(), strict=True) if not arity]
    return structure


def _bag(structure: Structure) -> Iterable[Binding]:
    fillers = structure.preorder()[0] if isinstance(structure, Tree) else structure
    return [(filler, None) for filler in fillers]


def _by_place(role: Callable[[int, int], Hashable]) -> Scheme:
    """A scheme whose role follows from the numbers of tokens before and after."""

    def scheme(structure: Structure) -> Iterable[Binding]:
        tokens = tokens_of(structure)
        return [(token, role(i, len(tokens) - 1 - i)) for i, token in enumerate(tokens)]

    return scheme


def _wickel(structure: Structure) -> Iterable[Binding]:
    tokens = tokens_of(structure)
    padded = [None, *tokens, None]
    return [(token, (padded[i], padded[i + 2])) for i, token in enumerate(tokens)]


def _path(tree: Tree) -> Iterable[Binding]:
    labels, arities = tree.preorder()
    return zip(labels, as_tuples(list(links(arities))), strict=True)


def _link(tree: Tree) -> Iterable[Binding]:
    labels, arities = tree.preorder()
    return zip(labels, links(arities), strict=True)


def _depth(tree: Tree) -> Iterable[Binding]:
    labels, arities = tree.preorder()
    return zip(labels, depths(arities), strict=True)


def _parent(tree: Tree) -> Iterable[Binding]:
    labels, arities = tree.preorder()
    parents = [labels[parent] if parent >= 0 else None for parent, _ in links(arities)]
    return zip(labels, parents, strict=True)


SEQUENCE_SCHEMES: dict[str, Scheme] = {
    "bag": _bag,
    "left-to-right": _by_place(lambda before, after: before),
    "right-to-left": _by_place(lambda before, after: after),
    "bidirectional": _by_place(lambda before, after: (before, after)),
    "wickel": _wickel,
}
TREE_SCHEMES: dict[str, Scheme] = {"path": _path, "depth": _depth, "parent": _parent}
SCHEMES = SEQUENCE_SCHEMES | TREE_SCHEMES


def each_structure(structures: Iterable[Structure]) -> Iterator[Structure]:
    """The structures that a user passed, checked one by one; a single tree is a batch of one."""
    if isinstance(structures, Tree):
        structures = [structures]
    if isinstance(structures, str | bytes) or not isinstance(structures, Iterable):
        raise TreevecError(
            f"expected structures, not {type(structures).__name__}: "
            "give a list of trees, or a list of lists of tokens"
        )
    for index, structure in enumerate(structures):
        if isinstance(structure, Tree):
            yield structure
        elif isinstance(structure, str):
            raise ItemError("structure", index, f"it is the text {quoted(structure)}: split it")
        elif isinstance(structure, Iterable) and not isinstance(structure, Set | Mapping):
            # A tensor's elements hash by identity, so they become plain numbers.
            yield structure.tolist() if hasattr(structure, "tolist") else list(structure)
        else:
            kind = type(structure).__name__
            raise ItemError("structure", index, f"it is a {kind}: give a tree or a list of tokens")


def each_bindings(
    roles: str | Scheme, structures: Iterable[Structure], paths_as_links: bool = False
) -> Iterator[list[Binding]]:
    """The bindings of each structure under a scheme, checked.

    With `paths_as_links`, a role of the "path" scheme is the node's parent and its index there.
    """
    scheme = SCHEMES[roles] if isinstance(roles, str) else roles
    if paths_as_links:
        scheme = _link
    for index, structure in enumerate(each_structure(structures)):
        if isinstance(roles, str) and roles in TREE_SCHEMES and not isinstance(structure, Tree):
            raise ItemError(
                "structure",
                index,
                f"roles={roles!r} needs a tree: for tokens, use {', '.join(SEQUENCE_SCHEMES)}",
            )
        found = scheme(structure)
        bindings = list(found) if isinstance(found, Iterable) else [found]
        if not isinstance(roles, str):
            for binding in bindings:
                if not is_binding(binding):
                    raise ItemError(
                        "structure",
                        index,
                        f"the roles function gave {quoted(repr(binding))}: "
                        "make it give a list of (filler, role) pairs",
                    )
        yield bindings


def is_binding(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2
