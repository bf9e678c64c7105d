"""How often each symbol fills each slot of each parent: what the decoder's priors are made from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

NOBODY = -1  # in place of a parent, a left sibling or a grandparent that a node does not have


@dataclass(frozen=True)
class Counts:
    """Rows whose last column is a count. Rows that are otherwise equal add up.

    A symbol's family is its label at any arity: see `Alphabet.families`.
    """

    edges: Rows  # the parent's symbol, the slot, and the child's symbol
    neighbours: Rows
    """The same, then the families of the child's left sibling and grandparent. Codecs of format
    version 1 have none."""
    marked: Rows
    """The parent's family, the slot, and the family of an inner child, for the edges in which a
    known label had a new arity, and so was written as a marker. Only the grammar reads them. Past
    the 32nd child the parent is NOBODY."""

    def rows(self) -> tuple[int, int]:
        return len(self.edges), len(self.neighbours)

    def first(self, rows: tuple[int, int]) -> "Counts":
        return Counts(self.edges[: rows[0]], self.neighbours[: rows[1]], self.marked)

    def plus(self, other: "Counts", kept: tuple[int, int] = (0, 0)) -> "Counts":
        """The counts of both. The first `kept` rows, which are an ancestor's, stay as they are."""
        edges = np.r_[self.edges[: kept[0]], tally(self.edges[kept[0] :], other.edges)]
        more = tally(self.neighbours[kept[1] :], other.neighbours)
        neighbours = np.r_[self.neighbours[: kept[1]], more]
        return Counts(edges, neighbours, tally(self.marked, other.marked))

    def renumbered(self, symbols: NDArray[np.integer]) -> "Counts":
        """The counts with `symbols[s]` in place of each symbol s. Families keep their numbers."""
        tables, new = [self.edges.copy(), self.neighbours.copy()], np.r_[symbols, NOBODY]
        for table in tables:
            table[:, [0, 2]] = new[table[:, [0, 2]]]
        return Counts(tables[0], tables[1], self.marked)


def tally(*tables: Rows) -> Rows:
    """One sorted table with the counts of all. No element may be under NOBODY."""
    rows = np.concatenate(tables) if len(tables) > 1 else tables[0]
    if not len(rows):
        return rows
    keys = _sort_keys(rows[:, :-1])
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    distinct = rows.take(order[starts], axis=0)
    distinct[:, -1] = np.add.reduceat(rows[:, -1][order], starts)
    return distinct


def _sort_keys(rows: Rows) -> NDArray[np.int64]:
    """One number for each row, in the rows' order: sorting those is far faster than `lexsort`."""
    keys, key_count = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        digits = column - NOBODY
        base = int(digits.max()) + 1
        if key_count * base >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            key_count = len(distinct)
        keys, key_count = keys * base + digits, key_count * base
    return keys
