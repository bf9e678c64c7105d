"""Why a tree does not come back, in words that say what to change."""

from treevec.codecs.compact.certificate import least_checkable_share
from treevec.codecs.compact.fitting import AUTO_DIMS
from treevec.codecs.compact.model import Model
from treevec.codecs.compact.tuning import SAFE_CROWDING, Outlines
from treevec.tree import Tree


def diagnose(model: Model, tree: Tree) -> str:
    """Name the cause: size, spelling, depth or branching."""
    [crowding], [share] = Outlines(model.alphabet, [tree]).strain(*model.geometry.decay_and_sibling)
    spelled = sum(symbol < 256 for symbol in model.alphabet.symbols(tree))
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
    widest = max(tree.preorder()[1])
    cause = (
        f"depth: at {tree.depth} levels"
        if tree.depth >= widest
        else f"size: with {widest} children"
    )
    return (
        f"{cause}, its last nodes are too light for float32. Fit on trees like it with dim auto, "
        f"or raise {'decay' if tree.depth >= widest else 'sibling'} and dim"
    )
