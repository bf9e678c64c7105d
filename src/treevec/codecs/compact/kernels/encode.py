"""Encoding: one walk over the symbols, folding each finished sub-tree into its parent."""

from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.geometry import NEGLIGIBLE
from treevec.codecs.compact.kernels.byref import by_reference
from treevec.codecs.compact.kernels.jit import entry_point, inlined
from treevec.codecs.compact.kernels.lanes import LANES, WIDE, load, load_wide, padded, store
from treevec.codecs.compact.kernels.rows import Array, aligned, fill
from treevec.codecs.compact.kernels.tables import Code
from treevec.codecs.compact.kernels.twists import twist

ONE = np.float32(1)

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
        depth, width = int(min(symbol_count, steps)) + 4, padded(code.filler_dim, WIDE)
        return cls(
            np.empty(depth, LEVEL),
            aligned((depth, len(code.root) * width)),
            np.empty((depth, code.filler_dim), np.uint32),
            np.zeros(width, np.float32),
        )


@entry_point
def encoder(whole: Code, room: Stack, symbols: Array, vectors: Array, lightest: Array) -> None:
    """Encode the trees in `symbols`, and note the weight of each one's lightest node."""
    code, stack = by_reference(whole), by_reference(room)
    position = 0
    for row in range(len(vectors)):
        position, lightest[row] = _sum_slots(code, stack, symbols, position)
        _add_term(code, stack, 0, code.root, stack.sums[0])
        _write_out(stack.sums[0], code.filler_dim, len(stack.filler), vectors[row])


@inlined
def _sum_slots(code: Code, stack: Stack, symbols: Array, position: int) -> tuple[int, float]:
    """Walk one tree, leaving all but the root's own term in `sums[0]`."""
    for j in range(code.filler_dim):
        stack.twists[0, j] = j
    root = stack.levels[0]
    root.symbol, root.slot, root.weight = symbols[position], code.first_slot[symbols[position]], 1
    fill(stack.sums[0], 0)
    position, depth, lightest = position + 1, 0, 1.0
    while True:
        level, sums = stack.levels[depth], stack.sums[depth]
        if level.slot == code.end_slot[level.symbol]:
            if depth == 0:
                return position, lightest
            depth -= 1
            _fold(code, stack, depth)
        elif level.weight < NEGLIGIBLE:
            position = _skip(code, symbols, position)
        else:
            symbol = symbols[position]
            lightest = min(lightest, _descend(code, stack, depth, symbol))
            position += 1
            if _is_leaf(code, symbol):
                _add_term(code, stack, depth + 1, code.slot_roles[level.slot], sums)
            elif code.end_slot[symbol] == code.first_slot[symbol] + 1 == 2 and _is_leaf(
                code, symbols[position]
            ):
                # A tag over a word, which is most of a parse tree, needs no sum of its own.
                lightest = min(lightest, _descend(code, stack, depth + 1, symbols[position]))
                position += 1
                _add_term(code, stack, depth + 1, code.slot_roles[level.slot], sums)
                _add_term(code, stack, depth + 2, code.only_child_roles[level.slot], sums)
            else:
                depth += 1
                fill(stack.sums[depth], 0)
                continue
        stack.levels[depth].slot += 1


@inlined
def _is_leaf(code: Code, symbol: int) -> bool:
    return bool(code.first_slot[symbol] == code.end_slot[symbol])


@inlined
def _descend(code: Code, stack: Stack, depth: int, symbol: int) -> float:
    """Put a symbol in the slot that is being filled at `depth`, and return its weight."""
    above, level = stack.levels[depth], stack.levels[depth + 1]
    level.symbol, level.slot = symbol, code.first_slot[symbol]
    level.weight = above.weight * code.gains[above.slot]
    inherited, step, twists = stack.twists[depth], code.twists[above.slot], stack.twists[depth + 1]
    for j in range(len(twists)):
        twists[j] = step[inherited[j]]
    return float(level.weight)


@inlined
def _add_term(code: Code, stack: Stack, depth: int, role: Array, target: Array) -> None:
    """target += role (x) the filler of the node at `depth`."""
    filler, width = stack.filler, len(stack.filler)
    twist(code, stack.twists[depth], code.fillers[stack.levels[depth].symbol], ONE, filler)
    for j in range(0, width, WIDE):
        lanes = load_wide(filler, j)
        for k in range(len(role)):
            store(target, k * width + j, load_wide(target, k * width + j) + lanes * role[k])


@inlined
def _fold(code: Code, stack: Stack, depth: int) -> None:
    """Add gain Q (root (x) filler + sum), of the node just finished, to its parent at `depth`."""
    filler, width, slot = stack.filler, len(stack.filler), stack.levels[depth].slot
    twist(code, stack.twists[depth + 1], code.fillers[stack.levels[depth + 1].symbol], ONE, filler)
    role, starts, weights = code.slot_roles[slot], code.row_starts[slot], code.scaled_weights[slot]
    parent, below = stack.sums[depth], stack.sums[depth + 1]
    for j in range(0, width, WIDE):
        lanes = load_wide(filler, j)
        for k in range(len(role)):
            first, second = load_wide(below, starts[k, 0] + j), load_wide(below, starts[k, 1] + j)
            term = first * weights[k, 0] + second * weights[k, 1] + lanes * role[k]
            store(parent, k * width + j, load_wide(parent, k * width + j) + term)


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
