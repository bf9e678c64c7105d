"""Which trees are at risk of not coming back, judged without decoding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.forest import Forest
from treevec.codecs.base import Risks
from treevec.codecs.compact.encoding.alphabet import TEXT
from treevec.codecs.compact.encoding.separation import least_checkable_share
from treevec.codecs.compact.state.model import Model
from treevec.tree import Tree

RISKY_CROWDING, RISKY_IN_LARGE_TREES = 0.09, 0.07
"""The crowding, for each dimension, over which a tree is at risk: see benchmarks/capacity.py."""

LARGE_TREE = 0.32
"""Symbols for each dimension, up to 1,024. A larger tree gives the decoder many places to stall."""

CROWDING_MARGIN, UNSEEN_EDGE = 1.5, 1.5
"""`encode` decodes the trees that would be at risk if they were this much more crowded. An edge
that `fit` never saw misleads the decoder, and so counts as this much more crowding."""

SHARE_MARGIN = 3.0
"""The lightest node must be this much heavier than the certificate needs at best: it needs more
where nodes of one weight have similar roles."""


def effective_dim(dim: int) -> float:
    """The width, discounted: past 1,024 the decoder gains less from each dimension."""
    return float(dim * min(1, 1024 / dim) ** 0.15)


def safe_crowding(model: Model) -> float:
    """No tree is at risk through a crowding this low, so a lower one need not be measured."""
    for_each_dimension = RISKY_CROWDING if model.dim <= 1024 else RISKY_IN_LARGE_TREES
    return for_each_dimension * effective_dim(model.dim)


def is_too_light(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    least = least_checkable_share(model.certain_separation)
    return np.asarray(strains["share"] < SHARE_MARGIN * least)


def is_at_risk(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    is_large = strains["symbols"] > LARGE_TREE * min(model.dim, 1024)
    most = np.where(is_large, RISKY_IN_LARGE_TREES, RISKY_CROWDING) * effective_dim(model.dim)
    return np.asarray((strains["crowding"] > most) | is_too_light(model, strains))


def checked_crowding(model: Model) -> float:
    """The `safe_crowding` for `risks_of`: even the strangest trees are lost only well above it."""
    return safe_crowding(model) / 4


def risks_of(model: Model, trees: list[Tree], strains: NDArray[Any]) -> Risks:
    """`encode` decodes the trees that are anywhere near being at risk.

    With 16 rows or fewer, two paths of any tree may share a role, so all trees are doubted.
    """
    feared = strains.copy()
    if rows := np.flatnonzero(strains["crowding"] > checked_crowding(model)).tolist():
        feared["crowding"][rows] += UNSEEN_EDGE * _unseen_edges(model, [trees[n] for n in rows])
    feared["crowding"] *= CROWDING_MARGIN
    feared["share"] /= 10
    doubted = is_at_risk(model, feared) | (model.geometry.shape[0] <= 16)
    return Risks(doubted, is_hopeless(model, strains))


def _unseen_edges(model: Model, trees: list[Tree]) -> NDArray[np.intp]:
    """How many each tree has. The bytes of a spelled label surprise the decoder little."""
    symbols, starts = model.core.symbols_of(trees)
    slots = model.alphabet.end_slot - model.alphabet.first_slot
    parents = Forest(slots[symbols].astype(np.int64), starts).parents
    keys = symbols[parents].astype(np.int64) << 32 | symbols
    unseen = model.seen_edges[model.seen_edges[:-1].searchsorted(keys)] != keys
    return np.add.reduceat(unseen & (symbols >= TEXT) & (parents >= 0), starts[:-1], dtype=np.intp)


def is_hopeless(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each tree has a node far too light for the certificate, so that trying is no use."""
    return np.asarray(strains["share"] < least_checkable_share(model.certain_separation) / 10)


def cause_of(model: Model, tree: Tree) -> str:
    """What puts a tree at risk: spelling, depth, size, or a codec whose roles repeat."""
    if not model.certain_separation:
        return "roles"
    written = model.core.symbols_of([tree])
    if np.count_nonzero(written.symbols < TEXT) > tree.size / 2:
        return "spelling"
    strains = model.core.encode(written, None, safe_crowding(model))
    fall_by_depth = tree.depth * np.log(model.geometry.decay_and_sibling[0])
    is_deep = fall_by_depth < np.log(max(strains["share"][0], 1e-30)) / 2
    return "depth" if is_deep and is_too_light(model, strains)[0] else "size"
