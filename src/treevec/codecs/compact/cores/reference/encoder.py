"""Encoding: one outer product for each symbol, in the order of float32 steps that vectors fix.

Every stored vector's bits depend on that order: it may never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import NEGLIGIBLE, Floats, Geometry


@dataclass
class _Level:
    """A node that is not finished."""

    slots: list[int]  # those still to fill, last first
    weight: float
    columns: Floats  # its whole path's column map
    filler: Floats  # mapped by that
    below: Floats  # what its finished slots add up to


class Encoder:
    """The sum, folding each finished sub-tree into its parent, to the native core's bits."""

    def __init__(self, alphabet: Alphabet, geometry: Geometry) -> None:
        self._alphabet, self._geometry = alphabet, geometry
        self._roles, self._word_roles = geometry.roles_below(()), geometry.roles_below((1,))
        self._weights = geometry.row_weights * geometry.gains[:, None, None]

    def matrix(self, symbols: Sequence[int]) -> Floats:
        waiting = list(reversed(symbols))
        stack = [self._enter(waiting.pop(), 1.0, np.eye(self._geometry.shape[1], dtype=np.float32))]
        while len(stack) > 1 or stack[0].slots:
            level = stack[-1]
            if not level.slots:
                self._fold(stack.pop(), stack[-1])
            elif level.weight < NEGLIGIBLE:
                self._skip(waiting, level)
            elif not self._add_if_small(child := self._descend(level, waiting), level, waiting):
                stack.append(child)
        return stack[0].below + np.outer(self._geometry.root, stack[0].filler)

    def _enter(self, symbol: int, weight: float, columns: Floats) -> _Level:
        filler = (self._geometry.fillers[symbol, :, None] * columns).sum(axis=0)
        nothing = np.zeros(self._geometry.shape, np.float32)
        return _Level(list(self._alphabet.slots(symbol))[::-1], weight, columns, filler, nothing)

    def _descend(self, level: _Level, waiting: list[int]) -> _Level:
        geometry, slot = self._geometry, level.slots[-1]
        columns = np.empty_like(level.columns)
        signs = geometry.column_signs[slot, :, None]
        columns[geometry.column_sources[slot]] = level.columns * signs
        return self._enter(waiting.pop(), level.weight * float(geometry.gains[slot]), columns)

    def _add_if_small(self, child: _Level, level: _Level, waiting: list[int]) -> bool:
        """A leaf, or a tag over a word, is added term by term."""
        is_tag = child.slots == [1] and not self._alphabet.slots(waiting[-1])
        if child.slots and not is_tag:
            return False
        slot = level.slots.pop()
        level.below += np.outer(self._roles[slot], child.filler)
        if is_tag:
            level.below += np.outer(self._word_roles[slot], self._descend(child, waiting).filler)
        return True

    def _fold(self, child: _Level, level: _Level) -> None:
        slot = level.slots.pop()
        rows = child.below[self._geometry.row_sources[slot]] * self._weights[slot, :, :, None]
        level.below += rows[:, 0] + rows[:, 1] + np.outer(self._roles[slot], child.filler)

    def _skip(self, waiting: list[int], level: _Level) -> None:
        level.slots.pop()
        unread = 1
        while unread:
            unread += len(self._alphabet.slots(waiting.pop())) - 1


def weights_of(alphabet: Alphabet, geometry: Geometry, symbols: Sequence[int]) -> Floats:
    """The product of the gains on each symbol's path."""
    gains, weights, waiting = geometry.gains.tolist(), [], [1.0]
    for symbol in symbols:
        weights.append(weight := waiting.pop())
        waiting += [weight * gains[slot] for slot in reversed(alphabet.slots(symbol))]
    return np.array(weights)


def strain_of(weights: Floats) -> tuple[float, float, int]:
    """A tree's crowding and lightest share, as fitting/strain.py defines them, and its size."""
    energies = np.sort(weights**2)
    lighter, heard = np.cumsum(energies), energies > 1e-87
    crowding = (lighter[heard] / energies[heard]).max()
    return crowding, np.sqrt(energies[0] / lighter[-1]), len(weights)
