"""Strain: how hard a tree is for a codec, judged from its symbols' weights and without decoding.

A symbol's weight is the product of the gains on its path, and its energy is that squared. Strain
is two numbers:

    crowding   The most, over the symbols, that the energy of all symbols no heavier than one
               comes to, in units of that one's own. The decoder must tell it from all those.
    share      The lightest symbol's weight, over the vector's norm. Float32 must hold it.

A core measures strain at its own gains. This module does so at any gains, for `fit` to choose.
Vectors' bits depend on that choice, and so on this arithmetic.
"""

from collections.abc import Callable

import numpy as np

from treevec._plumbing.forest import Forest, stable_order
from treevec.codecs.compact.cores.native import symbols_of
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.encoding.slots import SIBLING_STEPS
from treevec.codecs.compact.priors.counts import tally
from treevec.tree import Tree


class WeightProfiles:
    """For each tree, how many of its symbols have the weight decay ** depth * sibling ** steps."""

    def __init__(self, alphabet: Alphabet, trees: list[Tree]) -> None:
        symbols, starts = symbols_of(alphabet, trees)
        first_slots = alphabet.first_slot[symbols]
        forest = Forest((alphabet.end_slot[symbols] - first_slots).astype(np.int64), starts)
        is_child = (forest.parents >= 0).astype(np.int64)
        slots = first_slots[forest.parents] + forest.child_indices
        depths = forest.path_sums(is_child)
        steps = forest.path_sums(SIBLING_STEPS[slots] * is_child)
        rows = tally(np.column_stack([forest.owners, depths, steps, np.ones_like(steps)]))
        self._tree, self._depth, self._steps, self._repeats = rows.T.copy()
        self._starts = np.flatnonzero(np.diff(self._tree, prepend=-1))
        keys, self._kind = np.unique(self._depth << 32 | self._steps, return_inverse=True)
        self._kinds = np.divmod(keys, 2**32)  # the distinct depths and steps, which are few

    def total(self, decay: float, sibling: float, of: Callable[[Floats], Floats]) -> Floats:
        """For each tree, the sum of some function of its symbols' shares of its energy."""
        energy = decay ** (2 * self._depth) * sibling ** (2 * self._steps)
        shares = energy / np.add.reduceat(energy * self._repeats, self._starts)[self._tree]
        return np.asarray(np.add.reduceat(of(shares) * self._repeats, self._starts))

    def strain(self, decay: float, sibling: float) -> tuple[Floats, Floats]:
        log_weight = self._kinds[0] * np.log(decay) + self._kinds[1] * np.log(sibling)
        log_weight[log_weight < -100] = -130  # too light to matter, yet well within the 300 below
        order = stable_order(np.unique(log_weight, return_inverse=True)[1][self._kind])
        order = order[stable_order(self._tree[order])]
        log_energy = 2 * log_weight[self._kind[order]]
        # One running sum serves all trees: each is made e^300 times heavier than the one before.
        lifted = log_energy + 300 * self._tree
        lighter = np.logaddexp.accumulate(lifted + np.log(self._repeats[order])) - lifted
        ends = np.r_[self._starts[1:], len(order)] - 1
        log_share = (log_energy[self._starts] - lighter[ends]) / 2
        lighter[log_energy < -200] = 0
        return np.exp(np.maximum.reduceat(lighter, self._starts)), np.exp(log_share)
