"""Taking (S)RAAM vectors apart again, one level of all the trees at a time."""

import numpy as np

from treevec.codecs.raam.constructor import Constructor, Slot
from treevec.codecs.raam.subtrees import Floats, Forest, Indices
from treevec.tree import Tree

PRESENT = 0.5
"""The share of a pattern, or of the lightest pattern's energy, above which a node is there."""


class Reconstructor:
    """Reads trees from vectors. With `nil`, an empty slot is that leaf; without, it is the end."""

    def __init__(self, constructor: Constructor, nil: str | None, max_nodes: int) -> None:
        self.constructor, self.nil, self.max_nodes = constructor, nil, max_nodes
        self.terminals = constructor.label.terminals

    def trees(self, directions: Floats) -> list[Tree]:
        """The best tree for each vector of norm 1 or 0."""
        forest = Forest(len(directions), self.max_nodes)
        nodes = np.arange(len(directions))
        vectors = directions / np.maximum(self._scales(directions), 1e-9)[:, None]
        while len(nodes):
            self._name(forest, nodes, vectors)
            opened = [(nodes[:0], vectors[:0])]
            for slot in self.constructor.slots:
                filled, inner, codes = self._fill(forest, slot, nodes, vectors)
                opened.append((inner, codes))
                nodes, vectors = nodes[filled], vectors[filled]
                if not len(nodes):
                    break
            nodes, vectors = map(np.concatenate, zip(*opened, strict=True))
        return forest.trees()

    def _name(self, forest: Forest, nodes: Indices, vectors: Floats) -> None:
        match = self.constructor.label.read(vectors)
        for node, symbol, amount in zip(nodes.tolist(), *match, strict=True):
            if self.nil is None or amount > PRESENT:
                forest.labels[node] = self.terminals.labels[symbol]

    def _fill(
        self, forest: Forest, slot: Slot, nodes: Indices, vectors: Floats
    ) -> tuple[list[int], Indices, Floats]:
        """Add the child in one slot: the places that had one, the inner children, their codes."""
        symbols, amounts = slot.terminal.read(vectors)
        codes = slot.read(vectors)
        energies = np.square(codes).sum(axis=1)
        leaf_energies = np.where(
            amounts > PRESENT, amounts**2 * self.terminals.energies[symbols], 0
        )
        inner = energies > np.maximum(leaf_energies, PRESENT * self.terminals.least_energy)
        filled, opened = [], {}
        for place, node in enumerate(nodes.tolist()):
            label = self.terminals.labels[symbols[place]] if leaf_energies[place] else self.nil
            label = "" if inner[place] else label
            if label is not None and forest.has_room(node, 1):
                child = forest.add(node, label)
                filled.append(place)
                if inner[place]:
                    opened[place] = child
        return filled, np.array(list(opened.values()), np.intp), codes[list(opened)]

    def _scales(self, vectors: Floats) -> Floats:
        """How much of one pattern each vector holds, which is what it was multiplied by."""
        if self.nil is None:
            return self.constructor.label.read(vectors).amounts
        # The root may be blank, so follow the heaviest child down and keep the strongest pattern.
        slots = self.constructor.slots
        channels = [self.constructor.label, *(slot.terminal for slot in slots)]
        scales = np.zeros(len(vectors))
        for _ in range(self.max_nodes):
            scales = np.max([scales, *(c.read(vectors).amounts for c in channels)], axis=0)
            children = np.stack([slot.read(vectors) for slot in slots])
            energies = np.square(children).sum(axis=2)
            if (energies <= PRESENT * self.terminals.least_energy * scales**2).all():
                break
            vectors = children[energies.argmax(axis=0), np.arange(len(vectors))]
        return scales
