"""Vectors for similarity: a tree's small fragments, wherever they sit."""

from collections.abc import Iterable
from itertools import chain
from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.errors import TreevecError, whole_number
from treevec.hashing import hashed_bytes, utf8
from treevec.parallel import batches, map_in_threads
from treevec.tree import Tree, each_tree

TREES_PER_CHUNK = 128
CELLS_PER_FRAGMENT = 4
EDGE, SIBLINGS = np.uint64(1), np.uint64(2)

Keys = NDArray[np.uint64]


class FragmentEmbedding:
    """Vectors that lie close when trees share labels, parent-child edges and sibling pairs.

    >>> from treevec import loads
    >>> trees = loads("(S (NP dogs) (VP bark)) (Q so (S (NP dogs) (VP bark))) (PP in (N May))")
    >>> plain, wrapped, other = FragmentEmbedding(dim=256).fit(trees).encode(trees)
    >>> bool(plain @ wrapped > 5 * abs(plain @ other))
    True

    These vectors do not decode: they forget where each fragment sat. Any label will do, seen or
    not, since fragments are hashed. A vector's squared length is about its count of fragments.
    """

    def __init__(self, dim: int = 256, seed: int = 0) -> None:
        self._dim, self._seed = whole_number("dim", dim, 1), whole_number("seed", seed, 0)

    @property
    def dim(self) -> int:
        """The width of the vectors."""
        return self._dim

    def fit(self, trees: Iterable[Tree]) -> Self:
        """Returns the embedding, which has nothing to learn; here so that it reads like a codec."""
        return self

    def encode(self, trees: Iterable[Tree], *, threads: int | None = None) -> NDArray[np.float32]:
        """One float32 row for each tree, on `threads` threads (by default, all cores)."""
        parts = map_in_threads(self._encode, batches(each_tree(trees), TREES_PER_CHUNK), threads)
        return np.concatenate([np.empty((0, self._dim), np.float32), *parts])

    def decode(self, vectors: ArrayLike, *, threads: int | None = None) -> NoReturn:
        """Always raises: these vectors do not decode."""
        raise TreevecError(
            "fragment vectors do not decode, as they forget where each fragment sat: "
            "keep a codec's vectors beside them, as `treevec encode` does"
        )

    def __repr__(self) -> str:
        return f"FragmentEmbedding(dim={self._dim}, seed={self._seed})"

    def _encode(self, trees: list[Tree]) -> NDArray[np.float32]:
        owners, keys, counts = _counted(*self._fragments(trees))
        hashes = _mixed(np.add.outer(keys, np.arange(CELLS_PER_FRAGMENT, dtype=np.uint64)))
        columns = ((hashes >> np.uint64(1)) % np.uint64(self._dim)).astype(np.intp)
        signs = 1.0 - 2.0 * (hashes & np.uint64(1))
        # Square roots keep the commonest labels from drowning the rest.
        weights = signs * np.sqrt(counts / CELLS_PER_FRAGMENT)[:, None]
        cells = owners[:, None] * self._dim + columns
        sums = np.bincount(cells.ravel(), weights.ravel(), len(trees) * self._dim)
        return sums.reshape(len(trees), self._dim).astype(np.float32)

    def _fragments(self, trees: list[Tree]) -> tuple[NDArray[np.intp], Keys]:
        """Every occurrence of a fragment: the tree that it is in, and its key."""
        labels, arities = zip(*(tree.preorder() for tree in trees), strict=True)
        nodes = self._label_keys(list(chain.from_iterable(labels)))
        owners = np.repeat(np.arange(len(trees)), [len(layout) for layout in arities])
        parents = _parents(chain.from_iterable(arities))
        children = np.flatnonzero(parents >= 0)
        children = children[np.argsort(parents[children], kind="stable")]
        adjacent = parents[children[:-1]] == parents[children[1:]]
        left, right = children[:-1][adjacent], children[1:][adjacent]
        edges = _mixed(_mixed(nodes[parents[children]] + EDGE) + nodes[children])
        siblings = _mixed(_mixed(nodes[left] + SIBLINGS) + nodes[right])
        return (
            np.concatenate([owners, owners[children], owners[left]]),
            np.concatenate([nodes, edges, siblings]),
        )

    def _label_keys(self, labels: list[str]) -> Keys:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        names = (b"fragment %d %b" % (self._seed, utf8(label)) for label in numbers)
        keys: Keys = hashed_bytes(names, 8).view("<u8").ravel()
        return keys[[numbers[label] for label in labels]]


def _parents(arities: Iterable[int]) -> NDArray[np.intp]:
    """Each node's parent, or -1, for trees laid out one after another."""
    parents, waiting = [], list[int]()
    for node, arity in enumerate(arities):
        parents.append(waiting.pop() if waiting else -1)
        waiting += [node] * arity
    return np.array(parents, np.intp)


def _counted(
    owners: NDArray[np.intp], keys: Keys
) -> tuple[NDArray[np.intp], Keys, NDArray[np.intp]]:
    """Each distinct pair of owner and key, in order, and how often it occurs."""
    order = np.lexsort((keys, owners))
    owners, keys = owners[order], keys[order]
    starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]) | (owners[1:] != owners[:-1])])
    return owners[starts], keys[starts], np.diff(starts, append=len(keys))


def _mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the key."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
