"""Why a tree does not come back, in words that say what to change."""

import numpy as np

from treevec.codecs.compact.alphabet import TEXT
from treevec.codecs.compact.certificate import least_checkable_share
from treevec.codecs.compact.fitting import AUTO_DIMS
from treevec.codecs.compact.model import Model
from treevec.codecs.compact.tuning import SAFE_CROWDING, Outlines
from treevec.tree import Tree


def diagnose(model: Model, tree: Tree) -> str:
    """Name the cause: size, spelling, depth or branching."""
    decay, sibling = model.geometry.decay_and_sibling
    [crowding], [share] = Outlines(model.alphabet, [tree]).strain(decay, sibling)
    spelled = sum(symbol < TEXT for symbol in model.alphabet.symbols(tree))
    checkable = share > least_checkable_share(model.separation)
    crowded = crowding > SAFE_CROWDING * model.dim
    wider = next((dim for dim in AUTO_DIMS if crowding < SAFE_CROWDING * dim), AUTO_DIMS[-1])
    widen = f"widen dim from {model.dim} to {max(wider, 2 * model.dim)}, or use dim auto"
    if spelled > tree.size / 2 and (crowded or not checkable):
        return (
            f"spelling: labels not seen in fit add {spelled} bytes to its {tree.size} nodes. "
            f"Fit on trees that have those labels, or {widen}"
        )
    if crowded:
        return f"size: its {tree.size} nodes crowd each other. To make room, {widen}"
    if checkable:
        return (
            f"size or damage: its {tree.size} nodes should fit. If the vector is just as it was "
            f"encoded, raise effort, or {widen}"
        )
    if tree.depth * np.log(decay) < np.log(share) / 2:
        cause, gain = f"depth: at {tree.depth} levels", "decay"
    else:
        cause, gain = f"size: with up to {max(tree.preorder()[1])} children", "sibling"
    return (
        f"{cause}, its last nodes are too light for float32. Fit on trees like it with dim auto, "
        f"or raise {gain} and dim"
    )
