"""Encoding: one walk over the symbols, folding each finished sub-tree into its parent."""

from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.kernels.jit import entry_point, inlined
from treevec.codecs.compact.kernels.lanes import LANES, load, store
from treevec.codecs.compact.kernels.rows import Array
from treevec.codecs.compact.kernels.tables import Code

NEGLIGIBLE = 2.0**-60
"""Lighter nodes cannot move a float32, and skipping them bounds the stack."""

LEVEL = np.dtype([("slot", np.int32), ("end_slot", np.int32), ("weight", np.float64)])


class Stack(NamedTuple):
    """The open nodes, from the root down.

    Column maps commute with row maps, so each filler is twisted by its whole path at once, and
    only rows are mixed on the way up.
    """

    levels: Array  # LEVEL records; `slot` is the one being filled
    sums: Array  # (depth, n, padded d): the terms of each open node so far
    twists: Array  # (depth, d): a path's column map, as indices into [filler, -filler]
    filler: Array  # the current node's, twisted

    @classmethod
    def allocate(cls, code: Code, symbol_count: int) -> "Stack":
        steps = np.log(NEGLIGIBLE) / min(np.log(float(code.gains.max())), -1e-9)
        depth, width = int(min(symbol_count, steps)) + 2, code.fillers.shape[1]
        return cls(
            np.empty(depth, LEVEL),
            np.empty((depth, len(code.root), width), np.float32),
            np.empty((depth, code.filler_dim), np.uint32),
            np.zeros(width, np.float32),
        )


@entry_point
def encoder(code: Code, stack: Stack, symbols: Array, vectors: Array, lightest: Array) -> None:
    """Encode the trees in `symbols`, and note the weight of each one's lightest node."""
    position = 0
    for row in range(len(vectors)):
        position, lightest[row] = _encode_tree(code, stack, symbols, position)
        _write_out(stack.sums[0], code.filler_dim, vectors[row])


@inlined
def _encode_tree(code: Code, stack: Stack, symbols: Array, position: int) -> tuple[int, float]:
    for j in range(code.filler_dim):
        stack.twists[0, j] = j
    _twist_filler(code, stack, symbols[position], 0)
    _open(code, stack, symbols[position], 0, 1.0)
    position, depth, lightest = position + 1, 0, 1.0
    while True:
        level = stack.levels[depth]
        level.slot += 1
        if level.slot == level.end_slot:
            if depth == 0:
                return position, lightest
            depth -= 1
            _fold(code, stack.levels[depth].slot, stack.sums[depth + 1], stack.sums[depth])
            continue
        symbol, weight = symbols[position], level.weight * code.gains[level.slot]
        lightest = min(lightest, weight)
        if weight < NEGLIGIBLE:
            position = _skip(code, symbols, position)
            continue
        position += 1
        for j in range(code.filler_dim):
            stack.twists[depth + 1, j] = code.twists[level.slot, stack.twists[depth, j]]
        _twist_filler(code, stack, symbol, depth + 1)
        if code.first_slot[symbol] == code.end_slot[symbol]:
            _add_leaf(code.leaf_roles[level.slot], stack.filler, stack.sums[depth])
        else:
            depth += 1
            _open(code, stack, symbol, depth, weight)


@inlined
def _twist_filler(code: Code, stack: Stack, symbol: int, depth: int) -> None:
    filler, twist = code.fillers[symbol], stack.twists[depth]
    for j in range(code.filler_dim):
        stack.filler[j] = filler[code.twist_columns[twist[j]]] * code.twist_signs[twist[j]]


@inlined
def _open(code: Code, stack: Stack, symbol: int, depth: int, weight: float) -> None:
    level, sums = stack.levels[depth], stack.sums[depth]
    level.slot, level.end_slot = code.first_slot[symbol] - 1, code.end_slot[symbol]
    level.weight = weight
    for j in range(0, len(stack.filler), LANES):
        filler = load(stack.filler, j)
        for k in range(len(code.root)):
            store(sums[k], j, filler * code.root[k])


@inlined
def _add_leaf(role: Array, twisted: Array, parent: Array) -> None:
    for j in range(0, len(twisted), LANES):
        filler = load(twisted, j)
        for k in range(len(role)):
            store(parent[k], j, load(parent[k], j) + filler * role[k])


@inlined
def _fold(code: Code, slot: int, child: Array, parent: Array) -> None:
    """parent += gain Q child."""
    sources, weights = code.row_sources[slot], code.scaled_weights[slot]
    for j in range(0, parent.shape[1], LANES):
        for k in range(len(parent)):
            first, second = load(child[sources[k, 0]], j), load(child[sources[k, 1]], j)
            mixed = first * weights[k, 0] + second * weights[k, 1]
            store(parent[k], j, load(parent[k], j) + mixed)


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
def _write_out(matrix: Array, d: int, vector: Array) -> None:
    whole = d - d % LANES
    for k in range(len(matrix)):
        for j in range(0, whole, LANES):
            store(vector, k * d + j, load(matrix[k], j))
        for j in range(whole, d):
            vector[k * d + j] = matrix[k, j]
    for j in range(len(matrix) * d, len(vector)):
        vector[j] = 0
