"""How hard trees would be on a codec of any gains, from their symbols' weights alone."""

from collections.abc import Callable, Sequence

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.encoding.slots import SIBLING_STEPS
from treevec.tree import Tree


class WeightProfiles:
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

    def total(self, decay: float, sibling: float, of: Callable[[Floats], Floats]) -> Floats:
        """For each tree, the sum of some function of its symbols' shares of its energy."""
        energy = decay ** (2 * self._depth) * sibling ** (2 * self._steps)
        shares = energy / np.add.reduceat(energy * self._repeats, self._starts)[self._tree]
        return np.asarray(np.add.reduceat(of(shares) * self._repeats, self._starts))

    def strain(self, decay: float, sibling: float) -> tuple[Floats, Floats]:
        """For each tree: its crowding, and its lightest node's share of the norm.

        Crowding is the most, over its nodes, that the energy of all nodes no heavier than one
        comes to, in units of that node's own.
        """
        log_weight = self._depth * np.log(decay) + self._steps * np.log(sibling)
        lost = log_weight < -100
        log_weight[lost] = -130  # out of everyone's way, and within the lift below
        order = np.lexsort((log_weight, self._tree))
        log_energy = 2 * log_weight[order]
        # Lifting each tree far above the one before restarts the running sum.
        lifted = log_energy + 300 * self._tree
        lighter = np.logaddexp.accumulate(lifted + np.log(self._repeats[order])) - lifted
        ends = np.r_[self._starts[1:], len(order)] - 1
        log_share = (log_energy[self._starts] - lighter[ends]) / 2
        lighter[lost[order]] = 0
        return np.exp(np.maximum.reduceat(lighter, self._starts)), np.exp(log_share)
