"""One source's choices in NumPy: the tree that they make likeliest, and any tree's probability."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.networks.pointer.routes import NEXT, TINY, routes_of
from treevec.tree import Tree, from_layout

MOST_USES = 16
"""A tree is cut off at this many times the nodes on offer: shared nodes can double each level."""

Floats = NDArray[np.float32]


class Chances(NamedTuple):
    """A row of `Choices`."""

    root: Floats
    label: Floats
    stop: Floats
    place: Floats
    kind: Floats

    def likeliest(self, tokens: int, name: Callable[[int, int], str]) -> Tree:
        """Follow each choice's likeliest outcome. `name` labels a place's choice of a label."""
        kinds, labels = self.kind.shape[-1], self.label.argmax(-1).tolist()
        chosen = self.place.argmax(-1) * kinds + self.kind.argmax(-1)
        pointers = np.where(self.stop > 0.5, -1, chosen).tolist()
        limit = MOST_USES * kinds * (tokens + 8)
        nodes, arities = _follow(int(self.root.argmax()), pointers, limit)
        names = tuple([name(node // kinds, labels[node]) for node in nodes])
        return from_layout(names, tuple(arities))

    def log_probability(self, tree: Tree, labelled: Floats) -> float:
        """The inside algorithm of `likelihood`, plainly.

        `labelled` is (targets, nodes): the chance that a node writes the target's label.
        """
        routes = routes_of(tree.preorder()[1])
        stops = np.log(np.vstack([self.stop, np.ones_like(self.root)]) + TINY)
        inside = np.log(labelled + TINY) + stops[routes["child_stop"]]
        inside += stops[routes["sibling_stop"]]
        for target in range(tree.size - 1, 0, -1):
            _, origin, pointer, _, _ = routes[target].tolist()
            scale = inside[target].max()
            chances = np.exp(inside[target] - scale).reshape(-1, self.kind.shape[-1])
            reached = (self.place[pointer] @ chances * self.kind[pointer]).sum(1)
            inside[origin] += np.log(reached + TINY) + scale
        return float(np.logaddexp.reduce(inside[0] + np.log(self.root + TINY)))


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
