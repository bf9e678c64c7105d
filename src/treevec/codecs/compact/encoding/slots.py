"""The 66 slots below a symbol, and where in them a node's children sit.

A child's slots depend on its index alone, never on how many siblings follow it. That is what lets
a sub-tree be replaced knowing only its path.

Every stored vector's bits depend on this module: what it computes may never change.
"""

from collections.abc import Iterator

import numpy as np

Slots = tuple[int, ...]  # a path of slots from the root

FAN = 32
"""The first 32 children sit in slots 1 to 32."""

NAME = 0
"""The slot for the label of a node that has no filler of its own."""

MORE = FAN + 1
"""The slot for all further children. It holds a shelf, whose k-th slot holds 32^k of them."""

SHELVED = MORE + 1
"""The first of a shelf's 32 slots. A shelf holds shelves, or bundles of up to 32 children."""

SLOTS = SHELVED + FAN

SIBLING_STEPS = np.array([0, *range(FAN), FAN // 2, *range(0, 3 * FAN, 3)])
"""A slot's gain is decay * sibling ** steps. Shelves fall faster: each slot holds many nodes."""


def route(index: int) -> list[int]:
    """The slots from a node down to its child `index`.

    >>> route(0), route(31), route(32), route(64), route(97)
    ([1], [32], [33, 34, 1], [33, 35, 34, 1], [33, 35, 35, 2])
    """
    if index < FAN:
        return [1 + index]
    tier, place = _tier(index)
    shelves = [SHELVED + place // FAN**level % FAN for level in range(tier, 0, -1)]
    return [MORE, SHELVED + tier, *shelves, 1 + place % FAN]


def groups_opened(index: int, arity: int) -> Iterator[tuple[bool, int]]:
    """The groups whose first child is `index`, outermost first: (is a shelf, slots filled)."""
    if index < FAN:
        return
    if index == FAN:
        yield True, _tier(arity - 1)[0] + 1
    tier, place = _tier(index)
    for level in range(tier, -1, -1):
        if place % FAN ** (level + 1) == 0:
            yield level > 0, min(FAN, -((index - arity) // FAN**level))


def _tier(index: int) -> tuple[int, int]:
    """Which slot of the top shelf holds a child, and its place among the children there."""
    tier, place = 0, index - FAN
    while place >= FAN ** (tier + 1):
        tier, place = tier + 1, place - FAN ** (tier + 1)
    return tier, place
