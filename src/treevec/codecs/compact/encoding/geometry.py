"""The vectors and linear maps that symbols are encoded with.

A tree is an n x d matrix, a linear function of the matrices in its root's slots:

    Y = root (x) filler + sum over slots s of gain[s] Q[s] Y[s] P[s]

Q[s] shuffles the n rows, flips some, and turns each pair of them; P[s] shuffles and flips the d
columns. Shuffles alone repeat after a few steps, and would give two trees one vector.

Every stored vector's bits depend on this module: what it computes may never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.hashing import hashed_bytes, unit_vectors
from treevec.codecs.compact.encoding.slots import SIBLING_STEPS, SLOTS

Floats = NDArray[np.floating[Any]]

LEAST_DIM, MOST_DIM = 64, 2**22
LEAST_ROWS, LEAST_COLUMNS = 8, 4

COSINE, SINE = 0.6, 0.8  # no number of turns by this angle makes a whole turn

NEGLIGIBLE = 2.0**-60
"""Lighter nodes cannot move a float32, so an encoder may skip them; that bounds its stack."""


@dataclass(frozen=True)
class Geometry:
    """All that encoding needs beside the alphabet. Every array is stored, not derived again."""

    root: NDArray[np.float32]  # (n,)
    fillers: NDArray[np.float32]  # (symbols, d), of unit length
    gains: NDArray[np.float32]  # (slots,)
    row_sources: NDArray[np.int32]  # (slots, n, 2): the two rows that each row of Q Y mixes
    row_weights: NDArray[np.float32]  # (slots, n, 2)
    column_sources: NDArray[np.int32]  # (slots, d): the column of Y that each column of Y P is
    column_signs: NDArray[np.float32]  # (slots, d)

    @classmethod
    def draw(
        cls, fillers: Floats, role_dim: int, decay: float, sibling: float, seed: int
    ) -> "Geometry":
        """Derive the root and each slot's maps from the seed, by hash."""
        rows, row_signs = _signed_shuffles(b"%d rows" % seed, role_dim)
        columns, column_signs = _signed_shuffles(b"%d columns" % seed, fillers.shape[1])
        own = np.arange(role_dim)
        partner = np.minimum(own ^ 1, role_dim - 1)
        turn = np.stack([np.full(role_dim, COSINE), np.where(own % 2, SINE, -SINE)], axis=-1)
        turn[own == partner] = 1, 0
        pair = np.stack([own, partner], axis=-1)
        return cls(
            root=unit_vectors([b"%d root" % seed], role_dim)[0].astype(np.float32),
            fillers=np.ascontiguousarray(fillers, np.float32),
            gains=(decay * sibling**SIBLING_STEPS).astype(np.float32),
            row_sources=np.ascontiguousarray(rows[:, pair]),
            row_weights=np.ascontiguousarray(row_signs[:, pair] * turn, np.float32),
            column_sources=columns,
            column_signs=column_signs,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """(n, d)."""
        return len(self.root), self.fillers.shape[1]

    @property
    def decay_and_sibling(self) -> tuple[float, float]:
        return round(float(self.gains[1]), 6), round(float(self.gains[2] / self.gains[1]), 6)

    def matrices(self, vectors: Floats) -> Floats:
        """Vectors as n x d matrices. The few elements left over are always zero."""
        n, d = self.shape
        return vectors[..., : n * d].reshape(*vectors.shape[:-1], n, d)

    def vectors(self, matrices: Floats, dim: int) -> NDArray[np.float32]:
        """The reverse of `matrices`."""
        n, d = self.shape
        vectors = np.zeros((*matrices.shape[:-2], dim), np.float32)
        vectors[..., : n * d] = matrices.reshape(*matrices.shape[:-2], n * d)
        return vectors

    def place(self, slots: Sequence[int]) -> tuple[Floats, Floats]:
        """The role r and column map P with which a filler f at the end of a path adds r (x) f P."""
        role: Floats = self.root.astype(np.float64)[:, None]
        columns: Floats = np.eye(self.shape[1])
        for slot in reversed(slots):
            role, columns = self._mix_rows(role, slot), self._map_columns(columns, slot)
        return role[:, 0], columns

    def roles_below(self, slots: Sequence[int]) -> NDArray[np.float32]:
        """For each slot, the role at the end of the path that starts with it and goes on so."""
        mixed = (self.place(slots)[0][self.row_sources] * self.row_weights).sum(axis=-1)
        return np.asarray(self.gains[:, None] * mixed, np.float32)

    def own_term(self, symbol: int) -> Floats:
        """root (x) filler."""
        return np.outer(self.root.astype(np.float64), self.fillers[symbol])

    def bind(self, matrices: Floats, slot: int) -> Floats:
        """gain Q Y P: what matrices in a slot add to their parents'."""
        return self._map_columns(self._mix_rows(matrices, slot), slot)

    def unbind(self, matrices: Floats, slots: Sequence[int]) -> Floats:
        """Undo `bind` down a path of slots."""
        for slot in slots:
            # Q is orthogonal, and each row of Y goes into two of Q Y, so Q' mixes two rows too.
            uses = self.row_sources[slot].ravel().argsort(kind="stable").reshape(-1, 2)
            weights = self.row_weights[slot].ravel()[uses] / self.gains[slot]
            matrices = (matrices[..., uses // 2, :] * weights[..., None]).sum(axis=-2)
            columns = self.column_sources[slot].argsort()
            matrices = (matrices * self.column_signs[slot])[..., columns]
        return matrices

    def _mix_rows(self, matrices: Floats, slot: int) -> Floats:
        pairs = matrices[..., self.row_sources[slot], :] * self.row_weights[slot][..., None]
        return np.asarray(self.gains[slot] * pairs.sum(axis=-2))

    def _map_columns(self, matrices: Floats, slot: int) -> Floats:
        return np.asarray(matrices[..., self.column_sources[slot]] * self.column_signs[slot])


def hashed_fillers(keys: Sequence[bytes], filler_dim: int, seed: int) -> Floats:
    """A random unit filler for each symbol's key."""
    return unit_vectors([b"%d %b" % (seed, key) for key in keys], filler_dim)


def _signed_shuffles(key: bytes, size: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    keys = [b"%b %d" % (key, slot) for slot in range(SLOTS)]
    draws = hashed_bytes(keys, 8 * size).view(">u8")
    order = draws.argsort(axis=1, kind="stable").astype(np.int32)
    return order, np.where(draws % 2, -1, 1).astype(np.float32)
