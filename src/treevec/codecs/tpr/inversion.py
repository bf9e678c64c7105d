"""Breadth-first inversion of many trees at once, and when a tree may be called exact."""

import math
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.base import Decoded, Vectors
from treevec.codecs.rows import FLOAT32_PRECISION
from treevec.codecs.tpr.codebook import LAST, LEAF, Codebook
from treevec.codecs.tpr.roles import ROOT, Roles
from treevec.tree import Tree, from_children

# One wrong flag can start a growth without end. Every node has the same weight, so a tree of
# norm 1 has about 1 / weight² nodes: it may grow to twice that, going by its first nodes' weights,
# but not to a size where clean-up is down to chance.
FIRST_NODES = 16
OVERGROWTH = 2
ELEMENTS_PER_NODE = 16

COINCIDENCE_ODDS = 1e-9


class Position(NamedTuple):
    """A place that the flags read so far say is filled."""

    tree: int
    address: bytes
    parent: bytes
    child_index: int


class Inversion:
    """Reads the trees of a batch of (role_dim, filler_dim) matrices, each of norm 1 or 0."""

    def __init__(self, matrices: Vectors, roles: Roles, codebook: Codebook) -> None:
        self._matrices, self._roles, self._codebook = matrices, roles, codebook
        self._labels: list[dict[bytes, str]] = [{} for _ in matrices]
        self._children: list[dict[bytes, list[bytes]]] = [{} for _ in matrices]
        self._weights = [0.0] * len(matrices)
        self._most_nodes = math.prod(matrices.shape[1:]) // ELEMENTS_PER_NODE
        self._intrusion = 1 / roles.dim

    def trees(self) -> list[Tree]:
        """The tree that the flags spell out in each matrix."""
        positions = [Position(tree, ROOT, b"", 0) for tree in range(len(self._matrices))]
        while positions:
            positions, unbound = self._settle_common(positions)
            fillers = self._codebook.clean_up(unbound, self._intrusion)
            positions = self._settle(positions, unbound, fillers)
        read = zip(self._labels, self._children, strict=True)
        return [from_children(ROOT, labels.__getitem__, children) for labels, children in read]

    def _settle_common(self, positions: list[Position]) -> tuple[list[Position], Vectors]:
        """Go as far as common fillers lead; returns the positions left, and their unbindings.

        Those wait so that they can share one pass over the whole vocabulary.
        """
        waiting, waiting_rows = [], []
        while positions:
            unbound = self._unbind(positions)
            fillers = self._codebook.clean_up(unbound, self._intrusion, common_only=True)
            rare = np.flatnonzero(fillers < 0)
            waiting += [positions[row] for row in rare]
            waiting_rows.append(unbound[rare])
            positions = self._settle(positions, unbound, fillers)
        return waiting, np.concatenate(waiting_rows)

    def _unbind(self, positions: list[Position]) -> Vectors:
        roles = self._roles.vectors([position.address for position in positions])
        unbound = np.empty((len(positions), self._matrices.shape[2]), np.float32)
        start = 0
        for tree, group in groupby(positions, attrgetter("tree")):
            end = start + len(list(group))
            np.matmul(roles[start:end], self._matrices[tree], out=unbound[start:end])
            start = end
        return unbound

    def _settle(
        self, positions: list[Position], unbound: Vectors, fillers: NDArray[np.intp]
    ) -> list[Position]:
        """Record each filler that is known; returns the positions that their flags open."""
        book, roles, opened = self._codebook, self._roles, []
        weights = np.einsum("ij,ij->i", unbound, book.vectors[fillers])
        readings = zip(positions, fillers.tolist(), weights.tolist(), strict=True)
        for (tree, address, parent, index), filler, weight in readings:
            if filler < 0 or self._is_overgrown(tree):
                continue
            if len(self._labels[tree]) < FIRST_NODES:
                self._weights[tree] += weight / FIRST_NODES
            self._labels[tree][address] = book.labels[filler]
            self._children[tree].setdefault(parent, []).append(address)
            flags = book.flags[filler]
            if not flags & LAST and address != ROOT and index + 1 < roles.max_arity:
                opened.append(Position(tree, roles.child(parent, index + 1), parent, index + 1))
            if not flags & LEAF:
                opened.append(Position(tree, roles.child(address, 0), address, 0))
        return opened

    def _is_overgrown(self, tree: int) -> bool:
        size = len(self._labels[tree])
        too_many = size * self._weights[tree] ** 2 > OVERGROWTH or size > self._most_nodes
        return too_many and size > FIRST_NODES


def judge(tree: Tree, matrix: Vectors, unit: Vectors, precision: float, fillers: int) -> Decoded:
    """See whether rounding alone parts a tree's own `matrix` from the vector that it came from."""
    own = matrix.ravel()
    power, overlap = float(own @ own), float(own @ unit)
    if overlap <= 0 or not power:
        return Decoded(tree, False, 1.0, 0.0)
    left = unit - np.float32(overlap / power) * own
    left -= np.float32(own @ left / power) * own  # Long float32 sums leave the scale inexact.
    residual = min(float(np.linalg.norm(left)), 1.0)
    tolerance = precision + (8 + math.sqrt(tree.size)) * FLOAT32_PRECISION
    # Another tree within the blur takes two fillers, or two roles, that close to each other. In
    # very few dimensions that happens.
    blur, pairs = 2 * tolerance * math.sqrt(power), tree.size * (tree.size + fillers)
    has_no_twin = blur < 0.5 and pairs * blur ** (min(matrix.shape) - 1) < COINCIDENCE_ODDS
    exact = residual <= tolerance and has_no_twin
    return Decoded(tree, exact, residual, float(exact))
