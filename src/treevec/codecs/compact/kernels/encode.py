"""Encoding: one walk over the symbols, folding each finished sub-tree into its parent."""

from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.kernels.jit import entry_point, inlined
from treevec.codecs.compact.kernels.lanes import LANES, load, store
from treevec.codecs.compact.kernels.rows import Array, aligned, fill
from treevec.codecs.compact.kernels.tables import Code
from treevec.codecs.compact.kernels.twists import twist

ONE = np.float32(1)

NEGLIGIBLE = 2.0**-60
"""Lighter nodes cannot move a float32, and skipping them bounds the stack."""

LEVEL = np.dtype(
    [
        ("symbol", np.int32),
        ("slot", np.int32),  # the one being filled
        ("weight", np.float64),
    ]
)


class Stack(NamedTuple):
    """The open nodes, from the root down.

    Column maps commute with row maps, so each filler is twisted by its whole path at once, and
    only rows are mixed on the way up.
    """

    levels: Array  # LEVEL records
    sums: Array  # (depth, n * padded d): what each open node's finished slots add up to
    twists: Array  # (depth, d): the column map of each open node's path
    filler: Array  # the current node's, twisted

    @classmethod
    def allocate(cls, code: Code, symbol_count: int) -> "Stack":
        steps = np.log(NEGLIGIBLE) / min(np.log(float(code.gains.max())), -1e-9)
        depth, width = int(min(symbol_count, steps)) + 2, code.fillers.shape[1]
        return cls(
            np.empty(depth, LEVEL),
            aligned((depth, len(code.root) * width)),
            np.empty((depth, code.filler_dim), np.uint32),
            np.zeros(width, np.float32),
        )


@entry_point
def encoder(code: Code, stack: Stack, symbols: Array, vectors: Array, lightest: Array) -> None:
    """Encode the trees in `symbols`, and note the weight of each one's lightest node."""
    position = np.intp(0)
    for row in range(len(vectors)):
        position, lightest[row] = _sum_slots(code, stack, symbols, position)
        _add_own_term(code, stack, 0, code.root, stack.sums[0])
        _write_out(stack.sums[0], code.filler_dim, len(stack.filler), vectors[row])


@inlined
def _sum_slots(code: Code, stack: Stack, symbols: Array, position: int) -> tuple[int, float]:
    """Walk one tree, leaving all but the root's own term in `sums[0]`."""
    for j in range(code.filler_dim):
        stack.twists[0, j] = j
    depth, lightest = np.intp(0), 1.0
    _open(code, stack, depth, symbols[position], 1.0)
    position += 1
    fill(stack.sums[0], 0)
    while True:
        level = stack.levels[depth]
        level.slot += 1
        if level.slot < code.end_slot[level.symbol]:
            weight = level.weight * code.gains[level.slot]
            lightest = min(lightest, weight)
            if weight < NEGLIGIBLE:
                position = _skip(code, symbols, position)
                continue
            for j in range(code.filler_dim):
                stack.twists[depth + 1, j] = code.twists[level.slot, stack.twists[depth, j]]
            depth += 1
            _open(code, stack, depth, symbols[position], weight)
            position += 1
        elif depth == 0:
            return position, lightest
        else:
            slot, parent = stack.levels[depth - 1].slot, stack.sums[depth - 1]
            if code.first_slot[level.symbol] == code.end_slot[level.symbol]:
                _add_own_term(code, stack, depth, code.slot_roles[slot], parent)
            else:
                _fold(code, stack, depth, slot, parent)
            depth -= 1


@inlined
def _open(code: Code, stack: Stack, depth: int, symbol: int, weight: float) -> None:
    level = stack.levels[depth]
    level.symbol, level.slot, level.weight = symbol, code.first_slot[symbol] - 1, weight
    if code.first_slot[symbol] < code.end_slot[symbol]:
        fill(stack.sums[depth], 0)


@inlined
def _add_own_term(code: Code, stack: Stack, depth: int, role: Array, target: Array) -> None:
    """target += role (x) filler."""
    filler, width = stack.filler, len(stack.filler)
    twist(code, stack.twists[depth], code.fillers[stack.levels[depth].symbol], ONE, filler)
    for j in range(0, width, LANES):
        lanes = load(filler, j)
        for k in range(len(role)):
            store(target, k * width + j, load(target, k * width + j) + lanes * role[k])


@inlined
def _fold(code: Code, stack: Stack, depth: int, slot: int, parent: Array) -> None:
    """parent += gain Q (root (x) filler + the node's own sum), in one pass."""
    filler, width, below = stack.filler, len(stack.filler), stack.sums[depth]
    twist(code, stack.twists[depth], code.fillers[stack.levels[depth].symbol], ONE, filler)
    role, starts, weights = code.slot_roles[slot], code.row_starts[slot], code.scaled_weights[slot]
    for j in range(0, width, LANES):
        lanes = load(filler, j)
        for k in range(len(role)):
            first, second = load(below, starts[k, 0] + j), load(below, starts[k, 1] + j)
            term = first * weights[k, 0] + second * weights[k, 1] + lanes * role[k]
            store(parent, k * width + j, load(parent, k * width + j) + term)


@inlined
def _skip(code: Code, symbols: Array, position: int) -> int:
    """The position after the sub-tree that starts here."""
    waiting = 1
    while waiting:
        symbol = symbols[position]
        waiting += code.end_slot[symbol] - code.first_slot[symbol] - 1
        position += 1
    return position


@inlined
def _write_out(matrix: Array, d: int, width: int, vector: Array) -> None:
    """Copy a matrix without its padding; the elements left over are zero."""
    rows, whole = len(matrix) // width, d - d % LANES
    for k in range(rows):
        for j in range(0, whole, LANES):
            store(vector, k * d + j, load(matrix, k * width + j))
        for j in range(whole, d):
            vector[k * d + j] = matrix[k * width + j]
    for j in range(rows * d, len(vector)):
        vector[j] = 0
