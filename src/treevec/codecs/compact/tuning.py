"""Choosing the filler width and the gains from a sample of trees, without decoding any.

The decoder takes nodes roughly from the heaviest down, and each must stand out from all lighter
ones. Steep gains see to that; but they sink deep nodes below noise, and at last below float32.
So the gains are the flattest at which the trees are not crowded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.geometry import Floats
from treevec.codecs.compact.slots import SIBLING_STEPS
from treevec.tree import Tree

MOST_CROWDING = 0.06
"""The energy of all lighter nodes over a node's own, for each dimension, at which half fail."""

LEAST_WEIGHT = 3e-6
"""Of the vector's norm: lighter nodes are lost in float32."""


def filler_dim_for(dim: int) -> int:
    """Narrow vectors need their rows more than their columns; wide ones can spare some."""
    return 8 if dim < 512 else 16 if dim <= 16384 else 32


class Outlines:
    """Trees reduced to what their symbols' weights depend on."""

    def __init__(self, alphabet: Alphabet, trees: Sequence[Tree]) -> None:
        slot_steps = SIBLING_STEPS.tolist()
        first, end = alphabet.first_slot.tolist(), alphabet.end_slot.tolist()
        rows: list[tuple[int, int, int]] = []
        for number, tree in enumerate(trees):
            waiting = [(number, 0, 0)]
            for symbol in alphabet.symbols(tree):
                _, depth, steps = row = waiting.pop()
                rows.append(row)
                below = slot_steps[first[symbol] : end[symbol]]
                waiting += [(number, depth + 1, steps + step) for step in reversed(below)]
        distinct, self._repeats = np.unique(rows, axis=0, return_counts=True)
        self._tree, self._depth, self._steps = distinct.T
        self._starts = np.flatnonzero(np.diff(self._tree, prepend=-1))

    def strain(self, decay: float, sibling: float) -> tuple[Floats, Floats]:
        """For each tree: its worst crowding, and its lightest node's share of the norm."""
        log_weight = self._depth * np.log(decay) + self._steps * np.log(sibling)
        log_weight = log_weight.clip(min=-100)
        order = np.lexsort((log_weight, self._tree))
        log_energy = 2 * log_weight[order]
        # Lifting each tree far above the one before restarts the running sum.
        lifted = log_energy + 300 * self._tree
        lighter = np.logaddexp.accumulate(lifted + np.log(self._repeats[order])) - lifted
        ends = np.r_[self._starts[1:], len(order)] - 1
        log_share = (log_energy[self._starts] - lighter[ends]) / 2
        return np.exp(np.maximum.reduceat(lighter, self._starts)), np.exp(log_share)


@dataclass(frozen=True)
class Gains:
    decay: float
    sibling: float


def choose_gains(outlines: Outlines, dim: int, decay: float | None, sibling: float | None) -> Gains:
    d, s = (
        (0.7, 0.75)
        if dim < 256
        else (0.7, 0.85)
        if dim < 512
        else (0.8, 0.9)
        if dim < 1024
        else (0.9, 0.96)
    )
    return Gains(decay or d, sibling or s)
