"""The fragments of a batch of trees, each known by a 64-bit key.

Stored vectors depend on every key and weight here.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from hashlib import shake_256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.forest import Forest, mapped_labels
from treevec._plumbing.hashing import utf8
from treevec.tree import Preorder, extents

Keys = NDArray[np.uint64]
Numbers = NDArray[np.intp]
OwnColumns = tuple[NDArray[np.bool_], NDArray[np.uint32]]
"""Which of some fragments lie in one column alone, and the columns of those."""

EDGE, SIBLINGS, HALF, THIRD, SHAPE, SIZE, SUBTREE, NODE, PLACE = map(np.uint64, range(1, 10))
CELLS_PER_FRAGMENT = 4
MOST_LABELS_KEPT = 2**16
DEEPEST_SHAPE = 9
DAMPING = 0.25
KNOTS, STEPS = 5, 8
"""A place in the preorder lies between two of so many knots, at one of so many steps."""
INNER_WEIGHT, LEAF_WEIGHT, LEVEL_WEIGHT = 1, 0.75, 0.125
NODE_WEIGHT, EDGE_WEIGHT, SIBLINGS_WEIGHT = 0.375, 0.25, 0.375
"""A `TreeSpace`'s. They are binary fractions, so no sum depends on its order."""
BLOCKS = ["block", "body_statement", "compound_statement", "constructor_body"]
BLOCKS += ["statement_block", "statement_list"]
"""In the code format these only hold statements together, and so are no parts of their own."""
BASES = 0x9E3779B97F4A7C15, pow(0x9E3779B97F4A7C15, -1, 2**64)


class Counted(NamedTuple):
    """Each distinct fragment of each tree, with the sum of its occurrences' weights."""

    trees: Numbers
    keys: Keys
    amounts: np.ndarray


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
        self.edges = paired(self.labels[self.parents[children]], EDGE, self.labels[children])
        self.siblings = paired(self.labels[left], SIBLINGS, self.labels[self.right])

    @cached_property
    def places(self) -> Numbers:
        return np.arange(len(self.labels)) - self.shapes.starts[self.owners]

    @cached_property
    def depths(self) -> Numbers:
        return self.shapes.path_sums(np.ones_like(self.arities)) - 1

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
    nodes = np.arange(len(forest.labels)), forest.labels, 1.0
    return [nodes, (forest.children, forest.edges, 1.0), (forest.right, forest.siblings, 1.0)]


def fragments_for_copies(forest: KeyedForest) -> list[Kind]:
    """Also whole sub-trees. A fragment counts less the larger the parts that it lies in, so that
    one long statement, added or removed, does not outweigh the rest of a function."""
    nodes, parents = np.arange(len(forest.labels)), forest.parents.tolist()
    sizes = np.array(extents(forest.arities.tolist())) - nodes
    is_block = np.isin(forest.labels, forest.keys.of([tuple(BLOCKS)]))
    dampings = np.where(is_block, 1, np.power(sizes, -DAMPING)).tolist()
    weights = [1.0] * len(nodes)
    for node in forest.children.tolist():
        weights[node] = weights[parents[node]] * dampings[node]

    # A polynomial hash of each run of the preorder, moved back to the start.
    powers, inverses = (np.full(len(nodes), base, np.uint64).cumprod() for base in BASES)
    terms = paired(forest.labels, SUBTREE, forest.arities) * powers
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
    nodes = np.arange(len(labels))
    inner, leaves = nodes[is_inner], nodes[~is_inner]
    half, third = (parts * forest.places // sizes[forest.owners] for parts in (2, 3))
    shape = (2 * forest.depths.clip(max=DEEPEST_SHAPE) + is_inner) * 3 + third
    nothing = np.full(len(nodes), forest.keys[""], np.uint64)
    to_inner = is_inner[forest.children]
    return [
        (leaves, labels[leaves], 1.0),
        (forest.children[to_inner], forest.edges[to_inner], 0.15),
        (forest.right, forest.siblings, 0.4),
        (inner, paired(labels[inner], HALF, half[inner]), 0.4),
        (inner, paired(labels[inner], THIRD, third[inner]), 0.4),
        (nodes, paired(nothing, SHAPE, shape), 0.15),
        (nodes, mixed(nothing + SIZE), 2.2),
    ]


def placed_fragments(forest: KeyedForest) -> list[Kind]:
    """Each node's label and depth, by how far through the preorder it stands.

    A node is shared between the knots on either side of it, so a small shift is a small change.
    The weights are from ranking neighbours by edit distance, in treebanks and in code.
    """
    nodes, sizes = np.arange(len(forest.labels)), forest.sizes[forest.owners]
    knot, step = np.divmod(((KNOTS - 1) * STEPS * forest.places + sizes // 2) // sizes, STEPS)
    is_inner = forest.arities > 0
    weight = np.where(is_inner, INNER_WEIGHT, LEAF_WEIGHT)
    level = 2 * forest.depths.clip(max=DEEPEST_SHAPE) + is_inner
    kinds: list[Kind] = []
    for at, share in (knot, 1 - step / STEPS), (knot + 1, step / STEPS):
        kinds.append((nodes, paired(forest.labels, PLACE, at), weight * share))
        kinds.append((nodes, paired(level.astype(np.uint64), SHAPE, at), LEVEL_WEIGHT * share))
    return kinds


def free_fragments(forest: KeyedForest) -> list[Kind]:
    """Labels with their arities, edges and pairs of siblings, wherever they stand."""
    nodes, roots = np.arange(len(forest.labels)), forest.shapes.starts[:-1]
    return [
        (nodes, paired(forest.labels, NODE, forest.arities), NODE_WEIGHT),
        (forest.children, forest.edges, EDGE_WEIGHT),
        (roots, paired(np.zeros(len(roots), np.uint64), EDGE, forest.labels[roots]), EDGE_WEIGHT),
        (forest.right, forest.siblings, SIBLINGS_WEIGHT),
    ]


def checksums(forest: KeyedForest) -> Keys:
    terms = paired(paired(forest.labels, NODE, forest.arities), SUBTREE, forest.places)
    return np.add.reduceat(terms, forest.shapes.starts[:-1])


FRAGMENTS_BY_WEIGHTS = {None: plain_fragments, "idf": fragments_for_copies}
FRAGMENTS_BY_WEIGHTS["edits"] = fragments_for_edits


def cells(
    keys: Keys, amounts: np.ndarray, dim: int, own: OwnColumns | None
) -> tuple[Numbers, NDArray[np.float64]]:
    """For each fragment, a row of the columns that it is spread over, and what it adds to each."""
    hashes = mixed(np.add.outer(keys, np.arange(CELLS_PER_FRAGMENT, dtype=np.uint64)))
    columns = ((hashes >> np.uint64(1)) % np.uint64(dim)).astype(np.intp)
    weights = (1.0 - 2.0 * (hashes & np.uint64(1))) * amounts[:, None]
    if own is not None:
        known, values = own
        columns[known, 0], weights[known, 1:] = values, 0
        weights[known, 0] *= CELLS_PER_FRAGMENT**0.5
    return columns, weights


def summed(
    counted: Counted, amounts: np.ndarray, dim: int, own: OwnColumns | None
) -> NDArray[np.float32]:
    """Each tree's vector, if each of its fragments adds so much to each of its cells."""
    columns, weights = cells(counted.keys, amounts, dim, own)
    places, trees = counted.trees[:, None] * dim + columns, int(counted.trees[-1]) + 1
    sums = np.bincount(places.ravel(), weights.ravel(), trees * dim)
    return sums.reshape(trees, dim).astype(np.float32)


def mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the key."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def paired(first: Keys, kind: np.uint64, second: Keys | Numbers) -> Keys:
    return mixed(mixed(first + kind) + second.astype(np.uint64, copy=False))
