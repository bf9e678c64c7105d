"""Reading trees off `Choices`, by following each choice's likeliest outcome."""

from collections.abc import Callable, Sequence

import torch

from treevec.errors import ItemError
from treevec.networks.pointer.head import NEXT, Choices
from treevec.tree import Tree, from_layout

MOST_USES = 16
"""A tree is cut off at this many times the nodes on offer: shared nodes can double each level."""

Naming = Callable[[int, int, int], str]
"""From a source's row, a place, and the number of a label choice there, to the label."""


def likeliest(choices: Choices, lengths: Sequence[int], name: Naming) -> list[Tree]:
    """A tree for each source, given how many tokens each has."""
    kinds = choices.kinds
    chosen = choices.place.max(-1).indices * kinds + choices.kind.max(-1).indices
    targets = chosen.masked_fill(choices.stop > 0.5, -1).cpu().numpy()
    roots, labels = choices.root.argmax(-1).tolist(), choices.label.max(-1).indices.tolist()
    trees = []
    for row, (root, label, pointers) in enumerate(zip(roots, labels, targets, strict=True)):
        nodes, arities = _follow(root, pointers.tolist(), MOST_USES * kinds * (lengths[row] + 8))
        names = tuple([name(row, node // kinds, label[node]) for node in nodes])
        trees.append(from_layout(names, tuple(arities)))
    return trees


def require_finite(choices: Choices) -> None:
    """Refuse NaN, from which a tree could be read like any other."""
    parts = choices.root, choices.label, choices.stop, choices.kind
    totals = torch.stack([part.detach().flatten(1).sum(1) for part in parts]).sum(0)
    if bad := (~totals.isfinite()).nonzero().flatten().tolist():
        problem = "its states or the head's weights hold NaN or infinity"
        raise ItemError("source", bad[0], f"{problem}: check the encoder, or train again")


def _follow(root: int, pointers: list[list[int]], limit: int) -> tuple[list[int], list[int]]:
    """Nodes and arities in preorder. A pointer that would close a cycle counts as a stop."""
    nodes: list[int] = []
    arities: list[int] = []
    above: set[int] = set()
    waiting = [root]  # ~node marks where that node's sub-tree ends
    while waiting:
        node = waiting.pop()
        if node < 0:
            above.remove(~node)
            continue
        above.add(node)
        children: list[int] = []
        while len(nodes) + len(waiting) < limit:
            chained = len(children) >= NEXT
            child = pointers[NEXT][children[-1]] if chained else pointers[len(children)][node]
            if child < 0 or child in above or (chained and child in children[NEXT - 1 :]):
                break
            children.append(child)
        nodes.append(node)
        arities.append(len(children))
        waiting += [~node, *reversed(children)]
    return nodes, arities
