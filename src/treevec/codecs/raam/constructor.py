"""(S)RAAM's one linear map, kept in blocks because most of it is zeros.

The constructor multiplies by the blocks. The reconstructor multiplies by their transposes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from treevec._plumbing.storage import Tensors
from treevec.codecs.raam.subtrees import Floats, Forest, Indices, Subtrees
from treevec.codecs.raam.terminals import ZERO, Terminals
from treevec.tree import Tree

PRESENT = 0.5
"""The share of a pattern, or of the lightest pattern's energy, above which a node is there."""


class Match(NamedTuple):
    """The label that each vector holds in a channel."""

    symbols: Indices
    amounts: Floats
    """The multiple of the label's pattern that is there: the vector's scale, or 0 for none."""


class Channel:
    """The rows that take one label's pattern. Only the elements in `used` have a non-zero row."""

    def __init__(self, terminals: Terminals, used: Indices, weights: Floats) -> None:
        self.terminals, self.used, self.weights = terminals, used, weights

    def write(self, symbols: Indices) -> Floats:
        codes = np.zeros((len(symbols), self.weights.shape[1]))
        if self.terminals.patterns is not None:
            codes += self.terminals.patterns[symbols] @ self.weights
        elif len(self.used):
            rows = np.searchsorted(self.used[:-1], symbols)
            codes += self.weights[rows] * (self.used[rows] == symbols)[:, None]
        return codes

    def read(self, vectors: Floats) -> Match:
        if not len(self.used):
            return Match(np.zeros(len(vectors), np.intp), np.zeros(len(vectors)))
        overlaps, symbols = vectors @ self.weights.T, self.used
        if self.terminals.patterns is not None:
            overlaps = overlaps @ self.terminals.patterns[:ZERO].T
            symbols = np.arange(overlaps.shape[1])
        energies = self.terminals.energies[symbols]
        best = (overlaps / np.sqrt(energies)).argmax(axis=1)
        return Match(symbols[best], overlaps[np.arange(len(best)), best] / energies[best])

    def matrix(self) -> Floats:
        dense = np.zeros((self.terminals.width, self.weights.shape[1]))
        dense[self.used] = self.weights
        return dense


@dataclass(frozen=True)
class Slot:
    """The rows for one child: a channel for a leaf, and the factors of a matrix for a code."""

    terminal: Channel
    factors: list[Floats]

    def write(self, codes: Floats) -> Floats:
        return reduce(np.matmul, self.factors, codes)

    def read(self, vectors: Floats) -> Floats:
        return reduce(np.matmul, [factor.T for factor in reversed(self.factors)], vectors)


@dataclass(frozen=True)
class Constructor:
    """A node's vector is its label through `label`, plus each child through its slot."""

    label: Channel
    slots: list[Slot]

    @property
    def width(self) -> int:
        return int(self.label.weights.shape[1])

    def codes(self, table: Subtrees) -> Floats:
        """The vector of each sub-tree. Unknown labels, and children with no slot, add nothing."""
        symbols = self.label.terminals.indices(table.labels)
        codes = self.label.write(symbols)
        for level in table.levels():
            for slot, (places, children) in zip(self.slots, table.slots(level), strict=False):
                parents, leaf = level[places], children < table.leaves
                codes[parents[leaf]] += slot.terminal.write(symbols[children[leaf]])
                codes[parents[~leaf]] += slot.write(codes[children[~leaf]])
        return codes

    def parent(self, label: str, children: Sequence[str | Floats]) -> Floats:
        """One node's vector, from the labels of its leaves and the codes of its other children."""
        indices = self.label.terminals.indices
        code = self.label.write(indices([label]))[0]
        for slot, child in zip(self.slots, children, strict=False):
            if isinstance(child, str):
                code += slot.terminal.write(indices([child]))[0]
            else:
                code += slot.write(child)
        return code  # type: ignore[no-any-return]

    def contribution(self, tree: Tree, path: Sequence[int]) -> Floats:
        """What a sub-tree at `path` adds to the vector of the whole."""
        if any(step >= len(self.slots) for step in path):
            return np.zeros(self.width)
        slots, code = [self.slots[step] for step in path], self.codes(Subtrees.of([tree]))[-1:]
        if slots and tree.size == 1:
            code = slots.pop().terminal.write(self.label.terminals.indices([tree.label]))
        for slot in reversed(slots):
            code = slot.write(code)
        return code[0]  # type: ignore[no-any-return]

    def blocks(self) -> list[Floats]:
        """The whole map, as dense blocks of rows."""
        blocks = [self.label.matrix()]
        for slot in self.slots:
            blocks += [slot.terminal.matrix(), reduce(np.matmul, slot.factors)]
        return blocks

    def tensors(self) -> Tensors:
        tensors: Tensors = {}
        for i, channel in enumerate([self.label, *(slot.terminal for slot in self.slots)]):
            tensors[f"channel.{i}.used"] = channel.used.astype(np.int64)
            tensors[f"channel.{i}.weights"] = channel.weights
        for i, slot in enumerate(self.slots):
            tensors |= {f"slot.{i}.{j}": factor for j, factor in enumerate(slot.factors)}
        return tensors

    @classmethod
    def restore(cls, terminals: Terminals, valence: int, tensors: Tensors) -> "Constructor":
        label, *channels = [
            Channel(terminals, tensors[f"channel.{i}.used"], tensors[f"channel.{i}.weights"])
            for i in range(valence + 1)
        ]
        slots = [
            Slot(channel, [tensors[key] for j in (0, 1) if (key := f"slot.{i}.{j}") in tensors])
            for i, channel in enumerate(channels)
        ]
        return cls(label, slots)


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
        leaf_energies = (amounts > PRESENT) * amounts**2 * self.terminals.energies[symbols]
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
