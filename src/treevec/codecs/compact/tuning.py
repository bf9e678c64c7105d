"""Choosing the filler width and the gains from a sample of trees, without decoding any.

The decoder takes nodes roughly from the heaviest down, and each must stand out from all lighter
ones. Steep gains see to that; but they sink deep nodes below noise, and at last below float32.
So the gains are the flattest at which the trees are not crowded.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np

from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.geometry import Floats
from treevec.codecs.compact.slots import SIBLING_STEPS
from treevec.tree import Tree

Gains = tuple[float, float]
"""The decay and the sibling gain."""

# Measured on parts of MASC's training split, at widths from 64 to 512.
FAILING_CROWDING = 0.11
"""Crowding for each dimension at which about half of all trees fail."""

SAFE_CROWDING = 0.065
"""And at which hardly any do."""

FAILING_SHARE = 2e-7
"""The lightest node's share of the norm at which float32 loses it about half of the time."""

CHECKABLE_SHARE = 2e-5
"""And above which the certificate can vouch for it, however many labels there are."""

NOISE_PRICE = 0.02
"""The share of trees worth giving up for 8.7 dB more tolerance of noise, where width is ample."""

FLATNESS_PRICE = 0.03
"""The same, for going flatter than usual: trees to come may be larger than those fitted on."""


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


def choose_gains(
    samples: Sequence[tuple[Outlines, float]], dim: int, decay: float | None, sibling: float | None
) -> Gains:
    """The gains that the user left open. Each sample comes with the price of losing all of it."""
    # Gains usually fall by these nats a step: enough, for parse trees, to hold dim / 4 nodes.
    usual = np.array([0.055, 0.04]) * max(1024 / dim, (dim / 1024) ** 0.2)
    noise_price = NOISE_PRICE * min(1, dim / 1024) ** 2 / len(samples)

    def gains_at(steps: tuple[int, ...]) -> Gains:
        chosen = np.exp(-usual * 2 ** (np.array(steps) / 4)).round(5).tolist()
        return decay or chosen[0], sibling or chosen[1]

    @cache
    def cost(steps: tuple[int, ...]) -> float:
        total = FLATNESS_PRICE * sum(np.tanh(-min(step, 0) / 4) for step in steps)
        for outlines, price in samples:
            crowding, share = outlines.strain(*gains_at(steps))
            lost = _risk(np.log(crowding / dim / FAILING_CROWDING) / 0.13)
            lost += _risk(np.log(FAILING_SHARE / share) / 0.5)
            lost += _risk(np.log(CHECKABLE_SHARE / share) / 0.3) / 10
            # Rare giants may be given up; losing whole percents must cost more than in proportion.
            total += price * lost.mean() * (1 + min(25 * lost.mean(), 3))
            total -= noise_price * np.log(share).clip(min=-12).mean()
        return float(total)

    return gains_at(_descend(cost))


def _risk(excess: Floats) -> Floats:
    """A logistic curve that keeps a little slope, so that a hopeless start finds its way out."""
    return np.asarray((1 + np.tanh(excess / 2)) / 2 + 0.01 * np.log1p(excess.clip(min=0)))


def _descend(cost: Callable[[tuple[int, ...]], float]) -> tuple[int, ...]:
    """A local minimum on a bounded grid of two coordinates, by ever smaller steps."""
    best: tuple[int, ...] = (0, 0)
    for stride in (8, 3, 1):
        while True:
            near = product(*([x, max(x - stride, -20), min(x + stride, 12)] for x in best))
            if (nearest := min(near, key=cost)) == best:
                break
            best = nearest
    return best
