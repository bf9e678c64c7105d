"""Many structures' tensor products at once, from numbered fillers and roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]

ROLES, FILLERS = 0, 1  # the two sides of a binding, in the order of a product's axes
BINDINGS_PER_BLOCK = 2**13
ROWS_PER_BLOCK = 512


class Block(NamedTuple):
    """Structures with equally many bindings, so that their products are one batched `matmul`."""

    rows: Numbers
    numbers: Numbers  # of shape (side, row, binding)

    def products(self, roles: Floats, fillers: Floats) -> Floats:
        """Each structure's sum of outer products, flattened to a row."""
        sums: Floats = roles[self.numbers[ROLES]].swapaxes(1, 2) @ fillers[self.numbers[FILLERS]]
        return sums.reshape(len(self.rows), -1)

    def unbound(self, side: int, other: Floats, products: Floats) -> Floats:
        """For each binding, its row of `products` unbound by its vector of the other side."""
        if side == FILLERS:
            matrices = products.reshape(len(self.rows), other.shape[1], -1)
        else:
            matrices = products.reshape(len(self.rows), -1, other.shape[1]).swapaxes(1, 2)
        unbound: Floats = other[self.numbers[1 - side]] @ matrices
        return unbound.reshape(-1, matrices.shape[2])


@dataclass(frozen=True)
class Table:
    """The bindings of some structures, concatenated, and how many each structure has."""

    numbers: Numbers  # of shape (side, binding)
    lengths: Numbers

    def blocks(self, rows: Numbers) -> Iterator[Block]:
        """These structures, grouped into blocks by their number of bindings."""
        starts, lengths = np.cumsum(self.lengths) - self.lengths, self.lengths[rows]
        for length in np.unique(lengths).tolist():
            alike = rows[lengths == length]
            step = max(1, min(ROWS_PER_BLOCK, BINDINGS_PER_BLOCK // max(length, 1)))
            for start in range(0, len(alike), step):
                part = alike[start : start + step]
                yield Block(part, self.numbers[:, starts[part, None] + np.arange(length)])


@dataclass(frozen=True)
class Model:
    """A vector is `bias + products @ map`. Each side's last row stands in for all unseen ones."""

    sides: tuple[Floats, Floats]
    map: Floats
    bias: Floats

    def predict(self, block: Block) -> Floats:
        return block.products(*self.sides) @ self.map + self.bias
