"""The fragments of a batch of trees, each known by a 64-bit key.

Stored vectors depend on every key and weight here.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import shake_256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.forest import Forest, mapped_labels
from treevec._plumbing.hashing import utf8
from treevec.tree import Preorder

Keys = NDArray[np.uint64]
Numbers = NDArray[np.intp]

EDGE, SIBLINGS, HALF, THIRD, SHAPE, SIZE, SUBTREE = map(np.uint64, range(1, 8))
MOST_LABELS_KEPT = 2**16
DEEPEST_SHAPE = 9
DAMPING = 0.25
BLOCKS = ["block", "body_statement", "compound_statement", "constructor_body"]
BLOCKS += ["statement_block", "statement_list"]
"""In the code format these only hold statements together, and so are no parts of their own."""
BASES = 0x9E3779B97F4A7C15, pow(0x9E3779B97F4A7C15, -1, 2**64)


class Counted(NamedTuple):
    """Each distinct fragment of each tree, with the sum of its occurrences' weights."""

    trees: Numbers
    keys: Keys
    amounts: NDArray[Any]


Kind = tuple[Numbers, Keys, float | NDArray[np.float64]]
"""The occurrences of one kind of fragment: a node of each, its key, and its weight."""


class LabelKeys(dict[str, int]):
    """Each label's key, hashed when it is first asked for."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __missing__(self, label: str) -> int:
        if len(self) >= MOST_LABELS_KEPT:
            self.clear()
        digest = shake_256(b"fragment %d %b" % (self.seed, utf8(label))).digest(8)
        key = self[label] = int.from_bytes(digest, "little")
        return key

    def of(self, trees: Iterable[tuple[str, ...]]) -> Keys:
        """The keys of these trees' labels, one tree after another."""
        return mapped_labels(self.__getitem__, trees, np.uint64)


@lru_cache(2)
def label_keys(seed: int) -> LabelKeys:
    """The same object for every batch, since most of a batch's labels have occurred before."""
    return LabelKeys(seed)


class KeyedForest:
    """Trees laid out one after another, with the key of each label, edge and pair of siblings."""

    def __init__(self, layouts: list[Preorder], seed: int) -> None:
        self.keys, self.shapes = label_keys(seed), Forest.of([arities for _, arities in layouts])
        self.labels = self.keys.of(labels for labels, _ in layouts)
        self.arities, self.parents = self.shapes.arities, self.shapes.parents
        self.sizes, self.owners = np.diff(self.shapes.starts), self.shapes.owners
        self.children = children = self.shapes.children
        self.right = children[self.shapes.child_indices[children] > 0]
        left = self.shapes.left_siblings[self.right]
        self.edges = _paired(self.labels[self.parents[children]], EDGE, self.labels[children])
        self.siblings = _paired(self.labels[left], SIBLINGS, self.labels[self.right])

    def counted(self, kinds: list[Kind]) -> Counted:
        owners = self.owners[np.concatenate([nodes for nodes, _, _ in kinds])]
        keys = np.concatenate([keys for _, keys, _ in kinds])
        weights = np.concatenate([np.broadcast_to(weight, len(keys)) for _, keys, weight in kinds])
        order = np.lexsort((keys, owners))
        owners, keys = owners[order], keys[order]
        is_new = np.r_[True, (keys[1:] != keys[:-1]) | (owners[1:] != owners[:-1])]
        amounts = np.bincount(np.cumsum(is_new) - 1, weights[order])
        return Counted(owners[is_new], keys[is_new], amounts)


def plain_fragments(forest: KeyedForest) -> list[Kind]:
    """Labels, edges and pairs of siblings, all alike."""
    return [
        (np.arange(len(forest.labels)), forest.labels, 1.0),
        (forest.children, forest.edges, 1.0),
        (forest.right, forest.siblings, 1.0),
    ]


def fragments_for_copies(forest: KeyedForest) -> list[Kind]:
    """Also whole sub-trees. A fragment counts less the larger the parts that it lies in, so that
    one long statement, added or removed, does not outweigh the rest of a function."""
    nodes, parents = np.arange(len(forest.labels)), forest.parents.tolist()
    sizes = [1] * len(nodes)
    for node in forest.children[::-1].tolist():
        sizes[parents[node]] += sizes[node]
    is_block = np.isin(forest.labels, forest.keys.of([tuple(BLOCKS)]))
    dampings = np.where(is_block, 1, np.power(sizes, -DAMPING)).tolist()
    weights = [1.0] * len(nodes)
    for node in forest.children.tolist():
        weights[node] = weights[parents[node]] * dampings[node]

    # A polynomial hash of each run of the preorder, moved back to the start.
    powers, inverses = (np.full(len(nodes), base, np.uint64).cumprod() for base in BASES)
    terms = _paired(forest.labels, SUBTREE, forest.arities) * powers
    sums = terms.cumsum()
    subtrees = mixed((sums[nodes + sizes - 1] - sums + terms) * inverses)
    parts = forest.children[forest.arities[forest.children] > 0]
    kinds = [*plain_fragments(forest), (parts, subtrees[parts], 1.0)]
    return [(places, keys, np.take(weights, places)) for places, keys, _ in kinds]


def fragments_for_edits(forest: KeyedForest) -> list[Kind]:
    """An edit script keeps nodes in order, so it matches nodes about equally far through preorder.

    The weights are from a regression on the edit distances between MASC's trees.
    """
    labels, sizes, is_inner = forest.labels, forest.sizes, forest.arities > 0
    nodes, inner, leaves = (
        np.arange(len(labels)),
        np.flatnonzero(is_inner),
        np.flatnonzero(~is_inner),
    )
    place = nodes - (np.cumsum(sizes) - sizes)[forest.owners]
    half, third = (parts * place // sizes[forest.owners] for parts in (2, 3))
    depth = forest.shapes.path_sums(np.ones_like(nodes)) - 1
    shape = (2 * depth.clip(max=DEEPEST_SHAPE) + is_inner) * 3 + third
    nothing = np.full(len(nodes), forest.keys[""], np.uint64)
    to_inner = is_inner[forest.children]
    return [
        (leaves, labels[leaves], 1.0),
        (forest.children[to_inner], forest.edges[to_inner], 0.15),
        (forest.right, forest.siblings, 0.4),
        (inner, _paired(labels[inner], HALF, half[inner]), 0.4),
        (inner, _paired(labels[inner], THIRD, third[inner]), 0.4),
        (nodes, _paired(nothing, SHAPE, shape), 0.15),
        (nodes, mixed(nothing + SIZE), 2.2),
    ]


FRAGMENTS_BY_WEIGHTS = {
    None: plain_fragments,
    "idf": fragments_for_copies,
    "edits": fragments_for_edits,
}


def mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the key."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def _paired(first: Keys, kind: np.uint64, second: Keys | Numbers) -> Keys:
    return mixed(mixed(first + kind) + second.astype(np.uint64, copy=False))
