"""Comparing written trees with wanted ones, and the order of siblings whose order means nothing."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

from treevec.formats.json import ARRAY, OBJECT
from treevec.learning.calls.shape import ROOT, TOOL
from treevec.learning.grammar.copying import Copier
from treevec.learning.sources import Utterance
from treevec.tree import Tree, folded, from_layout, links, nodes_with_parents

Z = 1.96  # for intervals of 95%


def is_json(tree: Tree) -> bool:
    return tree.label in (OBJECT, ARRAY)


def canonical(tree: Tree, unordered: bool) -> Tree:
    """The same tree for every order that means nothing."""
    return _sorted(tree, [0] * tree.size) if unordered or is_json(tree) else tree


def in_source_order(source: Utterance, tree: Tree, copier: Copier) -> Tree:
    """The order that is easiest to learn: siblings as their copied leaves come in the source."""
    index, places = copier.index(source), [math.inf] * tree.size
    for node, (label, arity, above, _) in enumerate(nodes_with_parents(tree)):
        if not arity and node:
            _, spans = copier.first_way(index, label, above)
            starts: list[float] = [first for first, _ in spans] or [math.inf]
            places[node] = next((first for first in starts if first not in places), starts[0])
    return _sorted(tree, places)


def keys_are_shuffled(trees: Sequence[Tree]) -> bool:
    """Whether they are JSON in which two keys stand side by side in both orders."""
    pairs = set[tuple[str, str]]()
    for labels, arities in map(Tree.preorder, trees):
        latest: dict[int, str] = {}
        for label, (parent, index) in zip(labels, links(arities), strict=True):
            if index and labels[parent] == OBJECT and latest[parent] != label:
                pairs.add((latest[parent], label))
            latest[parent] = label
    return all(map(is_json, trees)) and any((second, first) in pairs for first, second in pairs)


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
    """Leaves come first, as some formats need; then sub-trees with no place; then by place.

    In JSON and in calls only keys move: an array keeps its order.
    """
    keys_only, last_first = is_json(tree) or tree.label == ROOT, reversed(places)

    def in_order(label: str, children: list[_Sorted]) -> _Sorted:
        if not keys_only or label.startswith((OBJECT, TOOL)):
            children.sort(key=lambda child: (len(child[1]) > 1, child[0] < math.inf, child))
        own = next(last_first), [label], [len(children)]
        firsts, labels, arities = zip(own, *children, strict=True)
        return min(firsts), tuple(chain(*labels)), tuple(chain(*arities))

    return from_layout(*folded(tree, in_order)[1:])
