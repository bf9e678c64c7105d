"""The auto-associator of a trained RAAM. Running it takes NumPy alone."""

from dataclasses import dataclass

import numpy as np

from treevec._plumbing.hashing import unit_vectors, utf8
from treevec._plumbing.nearest import unit_rows
from treevec.codecs.raam.subtrees import Floats, Forest, Subtrees
from treevec.tree import Tree

TERMINAL_COSINE = 0.8
"""The terminal test: a slot that comes this close to a terminal's pattern is that terminal."""
TERMINAL_WIDTH = 16


def terminal_patterns(symbols: list[str], dim: int, seed: int) -> Floats:
    """A random unit vector for any symbol, padded with zeros to leave room for sub-trees."""
    width = min(TERMINAL_WIDTH, dim // 2)
    patterns = unit_vectors([b"raam %d " % seed + utf8(symbol) for symbol in symbols], width)
    return np.pad(patterns, [(0, 0), (0, dim - width)])


@dataclass(frozen=True)
class Network:
    """Children's codes, side by side, through a tanh layer to a unit code, and back by another.

    Codes have norm 1 so that a vector decodes the same at any scale. Each matrix ends in a row of
    biases.
    """

    encoder: Floats
    hidden: Floats
    decoder: Floats

    @property
    def dim(self) -> int:
        return int(self.encoder.shape[1])

    def codes(self, table: Subtrees, leaf_patterns: Floats) -> Floats:
        """The code of each sub-tree of some unlabelled trees of the network's valence."""
        codes = np.zeros((len(table), self.dim))
        codes[: table.leaves] = leaf_patterns
        for level in table.levels():
            children = codes[np.array(table.children[level[0] : level[-1] + 1])]
            hidden = np.tanh(_affine(children.reshape(len(level), -1), self.encoder))
            codes[level] = hidden / np.linalg.norm(hidden, axis=1, keepdims=True)
        return codes

    def slots(self, codes: Floats) -> Floats:
        """The children's codes that each code unfolds to."""
        outputs = _affine(np.tanh(_affine(codes, self.hidden)), self.decoder)
        return outputs.reshape(len(codes), -1, self.dim)

    def largest_error(self, table: Subtrees, leaf_patterns: Floats) -> float:
        """The farthest that any sub-tree's code unfolds from one of its children's."""
        codes = self.codes(table, leaf_patterns)
        misses = self.slots(codes[table.leaves :]) - codes[np.array(table.children[table.leaves :])]
        return float(np.linalg.norm(misses, axis=2).max())

    def trees(
        self, codes: Floats, symbols: list[str], patterns: Floats, max_nodes: int
    ) -> list[Tree]:
        """Unfold unit codes until every branch passes the terminal test, or its tree is full."""
        forest = Forest(len(codes), max_nodes)
        nodes = list(range(len(codes)))
        while nodes:
            cosines = codes @ patterns.T
            inner = cosines.max(axis=1) < TERMINAL_COSINE
            slots = self.slots(codes)
            opened: dict[int, Floats] = {}
            for place, node in enumerate(nodes):
                if inner[place] and forest.has_room(node, slots.shape[1]):
                    opened |= {forest.add(node): slot for slot in slots[place]}
                else:
                    forest.labels[node] = symbols[cosines[place].argmax()]
            nodes = list(opened)
            codes = unit_rows(np.reshape([*opened.values()], (-1, self.dim)), float)
        return forest.trees()


def _affine(rows: Floats, matrix: Floats) -> Floats:
    return rows @ matrix[:-1] + matrix[-1]  # type: ignore[no-any-return]
