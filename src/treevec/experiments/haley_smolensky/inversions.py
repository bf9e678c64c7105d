"""The ways of reading trees back that Figure 6 compares. Each gives 1 - F for a list of trees."""

from collections import deque
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from treevec.codecs.base import Codec
from treevec.codecs.tpr import Fillers, TPRCodec, bind, unbind
from treevec.scoring import score
from treevec.tree import Path, Tree

Inversion = Callable[[list[Tree]], float]
MAGNITUDES = np.arange(0.5, 1.5, 0.025)


def by_codec(codec: Codec, threads: int | None) -> Inversion:
    def error(trees: list[Tree]) -> float:
        results = codec.decode(codec.encode(trees, lossy=True, threads=threads), threads=threads)
        return score(trees, [result.tree for result in results]).error

    return error


def by_oracle(codec: TPRCodec, corpus: list[Tree], filler_dim: int, seed: int) -> Inversion:
    """Flagged fillers, but an oracle says which nodes are final, so only labels can be wrong."""

    def flagged(tree: Tree) -> dict[Path, str]:
        """Each node's label, after two digits: whether it is a leaf, and whether it is last."""
        nodes = dict(tree.walk())
        is_last = {path: not path or (*path[:-1], path[-1] + 1) not in nodes for path in nodes}
        return {p: f"{not n.children:d}{is_last[p]:d}{n.label}" for p, n in nodes.items()}

    names = (name for tree in corpus for name in flagged(tree).values())
    fillers, role = Fillers.random(names, filler_dim, seed=seed), lru_cache(2**16)(codec.role)

    def error(trees: list[Tree]) -> float:
        true, unbound = [], []
        for nodes in map(flagged, trees):
            roles = np.array([role(path) for path in nodes])
            unbound.append(unbind(bind(fillers.vectors(nodes.values()), roles), roles))
            true += [name[2:] for name in nodes.values()]
        found = [best[2:] for [best] in fillers.nearest(np.concatenate(unbound))]
        return float(np.mean([a != b for a, b in zip(found, true, strict=True)]))

    return error


def by_magnitude(codec: TPRCodec, corpus: list[Tree], filler_dim: int, seed: int) -> Inversion:
    """No flags: a position counts as filled if its unbinding is longer than a threshold.

    The threshold is the best one for these very trees, so no single threshold could do better.
    """
    labels = (label for tree in corpus for label in tree.preorder()[0])
    fillers, role = Fillers.random(labels, filler_dim, seed=seed), lru_cache(2**16)(codec.role)
    max_arity = max(max(tree.preorder()[1]) for tree in corpus)

    def counts(tree: Tree) -> list[tuple[int, int]]:
        """For each threshold, the right pairs found, and the pairs in both trees together."""
        true = {path: node.label for path, node in tree.walk()}
        roles = np.array([role(path) for path in true])
        bound = bind(fillers.vectors(true.values()), roles)
        found = fillers.nearest(unbind(bound, roles))
        right = {path for path, [label] in zip(true, found, strict=True) if label == true[path]}
        length = cache(lambda path: float(np.linalg.norm(role(path) @ bound)))
        kept = [_filled(length, least, max_arity, 2 * tree.size) for least in MAGNITUDES]
        return [(len(right & paths), tree.size + len(paths)) for paths in kept]

    def error(trees: list[Tree]) -> float:
        shared, pairs = np.sum([counts(tree) for tree in trees], axis=0).T
        return float(np.min(1 - 2 * shared / pairs))

    return error


def _filled(length: Callable[[Path], float], least: float, max_arity: int, most: int) -> set[Path]:
    filled: set[Path] = {()}
    queue: deque[Path] = deque([(0,)])
    while queue and len(filled) < most:
        path = queue.popleft()
        if path[-1] < max_arity and length(path) > least:
            filled.add(path)
            queue += [(*path[:-1], path[-1] + 1), (*path, 0)]
    return filled
