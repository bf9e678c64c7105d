"""Which trees are at risk of not coming back, judged without decoding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.encoding.alphabet import TEXT
from treevec.codecs.compact.encoding.separation import least_checkable_share
from treevec.codecs.compact.state.model import Model
from treevec.tree import Tree

RISKY_CROWDING, RISKY_IF_SUSTAINED = 0.09, 0.07
"""For each dimension. The second is for trees of more symbols than 0.32 of the width, or 327, which
give the decoder many places to stall. Lower values warn of more trees that would come back, and
higher ones let lost ones pass unannounced. Chosen with `benchmarks/capacity.py`."""

SHARE_MARGIN = 3.0
"""The certificate asks more than a node's weight where roles of one weight are alike."""


def effective_dim(dim: int) -> float:
    """Past 1,024, open positions are observed in blocks, and each dimension is worth less."""
    return float(dim * min(1, 1024 / dim) ** 0.15)


def safe_crowding(model: Model) -> float:
    """No tree is at risk through a crowding this low, so a lower one need not be measured."""
    return (RISKY_CROWDING if model.dim <= 1024 else RISKY_IF_SUSTAINED) * effective_dim(model.dim)


def is_too_light(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(
        strains["share"] < SHARE_MARGIN * least_checkable_share(model.certain_separation)
    )


def is_at_risk(model: Model, strains: NDArray[Any]) -> NDArray[np.bool_]:
    is_sustained = strains["symbols"] > 0.32 * min(model.dim, 1024)
    most = np.where(is_sustained, RISKY_IF_SUSTAINED, RISKY_CROWDING) * effective_dim(model.dim)
    return np.asarray((strains["crowding"] > most) | is_too_light(model, strains))


def is_worth_checking(model: Model, trees: list[Tree]) -> NDArray[np.bool_]:
    """Those at risk, with a wide margin; and all, where rows are so few that roles may coincide."""
    strains = model.core.encode(model.core.symbols_of(trees), None, safe_crowding(model) / 4)
    strains["crowding"] *= 3
    strains["share"] /= 10
    return is_at_risk(model, strains) | (model.geometry.shape[0] <= 16)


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
