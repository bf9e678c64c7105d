"""Role schemes: each takes a structure apart into (filler, role) bindings."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import filterfalse
from typing import Any

from treevec.analysis.paths import as_tuples
from treevec.errors import ItemError, TreevecError, quoted
from treevec.tree import Tree, depths, leaves, links, nodes_with_parents

Structure = Tree | Sequence[Hashable]
Binding = tuple[Hashable, Hashable]
Scheme = Callable[[Any], Iterable[Binding]]


def tokens_of(structure: Structure) -> Sequence[Hashable]:
    """A sequence's tokens, or a tree's leaves."""
    return leaves(structure) if isinstance(structure, Tree) else structure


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


def _by_shape(roles: Callable[[tuple[int, ...]], Iterable[Hashable]]) -> Scheme:
    """A scheme whose roles follow from a tree's arities."""
    return lambda tree: zip(tree.preorder()[0], roles(tree.preorder()[1]), strict=True)


SEQUENCE_SCHEMES: dict[str, Scheme] = {
    "bag": _bag,
    "left-to-right": _by_place(lambda before, after: before),
    "right-to-left": _by_place(lambda before, after: after),
    "bidirectional": _by_place(lambda before, after: (before, after)),
    "wickel": _wickel,
}
TREE_SCHEMES: dict[str, Scheme] = {
    "path": _by_shape(lambda arities: as_tuples(list(links(arities)))),
    "depth": _by_shape(depths),
    "parent": lambda tree: [(label, above) for label, _, above, _ in nodes_with_parents(tree)],
}
SCHEMES = SEQUENCE_SCHEMES | TREE_SCHEMES


def each_structure(structures: Iterable[Structure]) -> Iterator[Structure]:
    """The structures that a user passed, checked one by one; a single tree is a batch of one."""
    if isinstance(structures, Tree):
        structures = [structures]
    if isinstance(structures, str | bytes) or not isinstance(structures, Iterable):
        remedy = "give a list of trees, or a list of lists of tokens"
        raise TreevecError(f"expected structures, not {type(structures).__name__}: {remedy}")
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
    for index, structure in enumerate(each_structure(structures)):
        if isinstance(roles, str) and roles in TREE_SCHEMES and not isinstance(structure, Tree):
            problem = f"roles={roles!r} needs a tree: for tokens, use {', '.join(SEQUENCE_SCHEMES)}"
            raise ItemError("structure", index, problem)
        found = (_by_shape(links) if paths_as_links else scheme)(structure)
        bindings = list(found) if isinstance(found, Iterable) else [found]
        for wrong in () if isinstance(roles, str) else filterfalse(is_binding, bindings):
            problem = f"the roles function gave {quoted(repr(wrong))}: make it give a list of"
            raise ItemError("structure", index, f"{problem} (filler, role) pairs")
        yield bindings


def is_binding(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2
