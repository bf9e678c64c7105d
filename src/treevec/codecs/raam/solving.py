"""Fitting (S)RAAM: the paper's iteration, and the closed form that it converges to."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from treevec.codecs.raam import components
from treevec.codecs.raam.constructor import Channel, Constructor, Slot
from treevec.codecs.raam.subtrees import Floats, Indices, Subtrees
from treevec.codecs.raam.terminals import ZERO, Terminals
from treevec.errors import TreevecError

EXACT_UP_TO = 2000
"""With `dim`, a matrix with a side this short still gets all its components, exactly."""
TALLEST = 500
SETTLED = 1e-7
BYTES_AN_ENTRY = 40
"""Of the codes or the inner products: a fit holds up to five such float64 matrices at once."""


class TrainingMatrix:
    """A row for each distinct inner sub-tree, and for each tree that is a lone leaf.

    A row holds its label's pattern and, for each child, a terminal's pattern or a sub-tree's code.
    """

    def __init__(self, table: Subtrees, terminals: Terminals, weighted: bool) -> None:
        self.table, self.terminals = table, terminals
        self.symbols = terminals.indices(table.labels)
        self.rows = np.union1d(table.roots, np.arange(table.leaves, len(table)))
        self.weights = np.ones(len(self.rows))
        if weighted:
            self.weights = np.sqrt(table.counts / table.sizes)[self.rows]
        self.terminal_slots: list[tuple[Indices, Indices]] = []
        """For each child index: the rows with a leaf there, and its label."""
        self.code_slots: list[tuple[Indices, Indices]] = []
        """For each child index: the rows with a sub-tree there, and that sub-tree's row."""
        for parents, children in table.slots(self.rows):
            leaf = children < table.leaves
            self.terminal_slots.append((parents[leaf], self.symbols[children[leaf]]))
            self.code_slots.append((parents[~leaf], np.searchsorted(self.rows, children[~leaf])))

    def closed_form(self, dim: int | None) -> Floats:
        """The rows' codes, from one decomposition of the fully unrolled matrix."""
        rows = len(self.rows)
        per_node = 1 if self.terminals.patterns is None else self.terminals.width
        require_memory(48 * per_node * int(self.table.sizes[self.rows].sum()), rows, dim)
        if dim is None and BYTES_AN_ENTRY * rows**2 > machine_memory():
            # The tallest rows alone may have too many columns: then refuse without the rest.
            columns = self._unrolled(np.arange(rows)[-TALLEST:]).shape[1]
            if BYTES_AN_ENTRY * rows * columns > machine_memory():
                require_memory(BYTES_AN_ENTRY * rows**2, rows, dim)
        unrolled = sparse.diags_array(self.weights) @ self._unrolled(np.arange(rows))
        side = min(unrolled.shape)
        if dim is None or side <= max(EXACT_UP_TO, 3 * dim):
            require_memory(BYTES_AN_ENTRY * rows * side, side, dim)
            codes = components.of_all(unrolled)
        else:
            require_memory(BYTES_AN_ENTRY * rows * (dim + components.SPARE_COMPONENTS), side, dim)
            codes = components.of_strongest(unrolled, dim)
        codes /= self.weights[:, None]
        return codes

    def iteration(self, advance: Callable[[int], None]) -> Floats:
        """The rows' codes, by putting each round's codes into the next round's matrix.

        The basis is canonical, so the codes stop moving once they have seen the deepest leaf.
        """
        require_memory(56 * len(self.rows) ** 2, len(self.rows), None)
        fixed = sparse.hstack([self._patterns_at(*inputs) for inputs in self._channels()]).tocsr()
        codes = np.zeros((len(self.rows), 0))
        for _ in range(len(self.table.level_ends) + 1):
            # The matrix is wide and mostly zeros, so PCA works from its rows' inner products.
            gram, products = (fixed @ fixed.T).toarray(), codes @ codes.T
            for parents, children in self.code_slots:
                gram[np.ix_(parents, parents)] += products[np.ix_(children, children)]
            gram *= np.outer(self.weights, self.weights)
            previous, codes = codes, components.from_gram(gram) / self.weights[:, None]
            advance(1)
            if previous.shape == codes.shape and np.allclose(previous, codes, 0, SETTLED):
                break
        return codes

    def spectrum(self, codes: Floats) -> Floats:
        """The singular values behind `codes`."""
        return np.sqrt(np.einsum("i,ij,ij->j", self.weights**2, codes, codes))  # type: ignore[no-any-return]

    def constructor(self, codes: Floats) -> Constructor:
        """The principal axes: for a matrix X with codes Z, they are X'Z over the eigenvalues."""
        duals = codes * self.weights[:, None] ** 2 / self.spectrum(codes) ** 2
        label, *terminals = [self._channel(*inputs, duals) for inputs in self._channels()]
        factors = (_code_factors(codes, duals, *links) for links in self.code_slots)
        slots = [Slot(*each) for each in zip(terminals, factors, strict=True)]
        return Constructor(label, slots)

    def _channels(self) -> list[tuple[Indices, Indices]]:
        return [(np.arange(len(self.rows)), self.symbols[self.rows]), *self.terminal_slots]

    def _channel(self, rows: Indices, symbols: Indices, duals: Floats) -> Channel:
        inputs = self._patterns_at(rows, symbols)
        used = np.arange(self.terminals.width)
        if self.terminals.patterns is None:
            used = np.unique(inputs.indices).astype(np.intp)
        return Channel(self.terminals, used, inputs[:, used].T @ duals)

    def _patterns_at(self, rows: Indices, symbols: Indices, places: Any = 0) -> Any:
        """A sparse matrix with each symbol's pattern in its row, in the block of its place."""
        known = symbols != ZERO
        rows, symbols = rows[known], symbols[known]
        starts = np.broadcast_to(places, known.shape)[known] * self.terminals.width
        shape = len(self.rows), (int(np.max(places, initial=0)) + 1) * self.terminals.width
        if self.terminals.patterns is None:
            return sparse.csr_array((np.ones(len(rows)), (rows, starts + symbols)), shape)
        patterns = self.terminals.patterns[symbols]
        node, element = patterns.nonzero()
        entries = patterns[node, element], (rows[node], starts[node] + element)
        return sparse.csr_array(entries, shape)

    def _unrolled(self, rows: Indices) -> Any:
        """Some rows with their codes expanded all the way down: a pattern at each path."""
        table = self.table
        arities = np.array([len(children) for children in table.children])
        firsts = np.cumsum(arities) - arities
        links = np.array([child for children in table.children for child in children], np.intp)
        nodes = self.rows[rows]
        places, next_place = np.zeros_like(rows), 1
        found = []
        while len(rows):
            found.append((rows, self.symbols[nodes], places))
            counts = arities[nodes]
            parent = np.repeat(np.arange(len(nodes)), counts)
            slots = np.arange(len(parent)) - (np.cumsum(counts) - counts)[parent]
            rows, nodes = rows[parent], links[firsts[nodes[parent]] + slots]
            steps = (places[parent] * len(self.code_slots) + slots) * 2 + (nodes < table.leaves)
            distinct, places = np.unique(steps, return_inverse=True)
            places, next_place = places + next_place, next_place + len(distinct)
        wide = self._patterns_at(*map(np.concatenate, zip(*found, strict=True)))
        used, columns = np.unique(wide.indices, return_inverse=True)
        return sparse.csr_array((wide.data, columns, wide.indptr), (len(self.rows), len(used)))


def _code_factors(
    codes: Floats, duals: Floats, parents: Indices, children: Indices
) -> list[Floats]:
    """One slot's square matrix or, where few sub-trees ever fill the slot, two thin factors."""
    distinct, which = np.unique(children, return_inverse=True)
    shape = len(distinct), len(codes)
    sums = sparse.csr_array((np.ones(len(parents)), (which, parents)), shape) @ duals
    inward = np.ascontiguousarray(codes[distinct].T)
    return [inward, sums] if 2 * len(distinct) < codes.shape[1] else [inward @ sums]


def machine_memory() -> float:
    """The bytes of memory in this machine, or in this container if it has less."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_memory(needed: int, width: int, dim: int | None) -> None:
    if needed > (memory := machine_memory()):
        remedy = "a smaller dim=" if dim else "dim= (--dim) to drop minor components"
        raise TreevecError(
            f"these trees have a lossless width of up to {width:,}, and fitting them would take "
            f"about {needed / 1e9:,.1f} GB of the {memory / 1e9:,.1f} GB here: give {remedy}, "
            "fit on fewer trees, or use CompactCodec, whose width does not grow with the corpus"
        )
