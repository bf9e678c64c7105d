"""Which trees are at risk of not coming back, and which of those do."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import batches
from treevec.codecs.base import NUMBERS_AT_ONCE
from treevec.codecs.compact.cores.interface import AS_ENCODED, Vectors
from treevec.codecs.compact.decoding.pipeline import decode_rows
from treevec.codecs.compact.encoding.alphabet import TEXT
from treevec.codecs.compact.encoding.separation import least_checkable_share
from treevec.codecs.compact.state.lineage import Lineage
from treevec.codecs.compact.state.model import Model
from treevec.tree import Tree

RISKY_CROWDING, RISKY_IN_LARGE_TREES = 0.09, 0.07
"""The crowding, for each dimension, over which a tree is at risk: see benchmarks/capacity.py."""

LARGE_TREE = 0.32
"""Symbols for each dimension, up to 1,024. A larger tree gives the decoder many places to stall."""

CROWDING_MARGIN = 2
"""`encode` decodes the trees that would be at risk if they were this much more crowded."""

SHARE_MARGIN = 3.0
"""The lightest node must be this much heavier than the certificate needs at best: it needs more
where nodes of one weight have similar roles."""


def effective_dim(dim: int) -> float:
    """The width, discounted: past 1,024 the decoder gains less from each dimension."""
    return float(dim * min(1, 1024 / dim) ** 0.15)


def safe_crowding(model: Model) -> float:
    """No tree is at risk through a crowding this low, so a lower one need not be measured."""
    return (RISKY_CROWDING if model.dim <= 1024 else RISKY_IN_LARGE_TREES) * effective_dim(
        model.dim
    )


def is_too_light(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(
        strains["share"] < SHARE_MARGIN * least_checkable_share(model.certain_separation)
    )


def is_at_risk(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    is_large = strains["symbols"] > LARGE_TREE * min(model.dim, 1024)
    most = np.where(is_large, RISKY_IN_LARGE_TREES, RISKY_CROWDING) * effective_dim(model.dim)
    return np.asarray((strains["crowding"] > most) | is_too_light(model, strains))


def checked_crowding(model: Model) -> float:
    """The `safe_crowding` at which to measure strains for `is_worth_checking`."""
    return safe_crowding(model) / CROWDING_MARGIN**2


def is_worth_checking(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    """Which trees `encode` decodes: those anywhere near being at risk.

    With 16 rows or fewer, two paths of any tree may share a role, so all trees are checked.
    """
    feared = strains.copy()
    feared["crowding"] *= CROWDING_MARGIN
    feared["share"] /= 10
    return is_at_risk(model, feared) | (model.geometry.shape[0] <= 16)


def come_back(
    lineage: Lineage,
    rows_at: Callable[[Any], Vectors],
    strains: NDArray[Any],
    doubted: NDArray[np.bool_],
    threads: int,
) -> NDArray[np.bool_]:
    """Whether each tree comes back. The `doubted` ones are decoded, unless they are hopeless."""
    returns = ~is_hopeless(lineage.newest, strains)
    tried = np.flatnonzero(returns & doubted).tolist()
    for rows in batches(tried, max(1, NUMBERS_AT_ONCE // lineage.newest.dim)):
        returns[rows] = decode_rows(lineage, rows_at(np.array(rows)), AS_ENCODED, threads).exact
    return returns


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
