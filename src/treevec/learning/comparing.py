"""Comparing written trees with wanted ones, and the order of siblings whose order means nothing."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

from treevec.learning.grammar.copying import Copier
from treevec.networks.words import Words
from treevec.tree import Tree, from_layout, links

Z = 1.96
"""For intervals of 95%."""


def are_same(one: Tree, other: Tree, unordered: bool) -> bool:
    return one == other or (unordered and canonical(one) == canonical(other))


def canonical(tree: Tree) -> Tree:
    """The same tree for every order of its siblings."""
    return _sorted(tree, [0] * tree.size)


def in_source_order(source: Words, tree: Tree, copier: Copier) -> Tree:
    """The order that is easiest to learn: siblings as their copied leaves come in the source."""
    index, patterns = copier.index(source), range(len(copier.patterns))
    places = [
        math.inf
        if arity
        else min((s[0] for p in patterns for s in copier.spans(index, label, p)), default=math.inf)
        for label, arity in zip(*tree.preorder(), strict=True)
    ]
    return _sorted(tree, places)


def node_f1(pairs: Iterable[tuple[Tree, Tree]]) -> float:
    """In percent, over all the trees. A node is known by the labels from the root down to it."""
    shared = total = 0
    for one, other in pairs:
        numbers: dict[Hashable, int] = {}
        shared += (_paths(one, numbers) & _paths(other, numbers)).total()
        total += one.size + other.size
    return 200 * shared / total


def interval(right: int, count: int) -> tuple[float, float]:
    """Wilson's score interval for a share."""
    middle, scale = right + Z**2 / 2, count + Z**2
    spread = Z * math.sqrt(right * (count - right) / count + Z**2 / 4)
    return max(middle - spread, 0) / scale, min((middle + spread) / scale, 1)


def _paths(tree: Tree, numbers: dict[Hashable, int]) -> Counter[int]:
    labels, arities = tree.preorder()
    paths: list[int] = []
    for label, (parent, _) in zip(labels, links(arities), strict=True):
        path = paths[parent] if parent >= 0 else None, label
        paths.append(numbers.setdefault(path, len(numbers)))
    return Counter(paths)


_Sorted = tuple[float, tuple[str, ...], tuple[int, ...]]
"""A sub-tree's first place, labels and arities."""


def _sorted(tree: Tree, places: Sequence[float]) -> Tree:
    """Leaves come first, as some formats need; then sub-trees with no place; then by place."""

    def rank(child: _Sorted) -> tuple[bool, bool, _Sorted]:
        return len(child[1]) > 1, child[0] < math.inf, child

    built: list[_Sorted] = []
    for label, arity, place in reversed(list(zip(*tree.preorder(), places, strict=True))):
        children = sorted((built.pop() for _ in range(arity)), key=rank)
        built.append(
            (
                min([place, *(child[0] for child in children)]),
                (label, *chain.from_iterable(child[1] for child in children)),
                (arity, *chain.from_iterable(child[2] for child in children)),
            )
        )
    return from_layout(*built[0][1:])
