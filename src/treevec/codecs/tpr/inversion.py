"""Breadth-first inversion, for the open positions of many trees at once."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.tpr.codebook import LAST, LEAF, Codebook
from treevec.codecs.tpr.roles import ROOT, Roles
from treevec.tree import Tree, from_layout

SPARE_NODES = 16


class Position(NamedTuple):
    """A place that the flags read so far say is filled."""

    tree: int
    address: bytes
    parent: bytes
    child_index: int


class Inversion:
    """Reads the trees of a batch of (role_dim, filler_dim) matrices, each of norm 1 or 0."""

    def __init__(self, matrices: NDArray[np.float32], roles: Roles, codebook: Codebook) -> None:
        self._matrices, self._roles, self._codebook = matrices, roles, codebook
        self._labels: list[dict[bytes, str]] = [{} for _ in matrices]
        self._children: list[dict[bytes, list[bytes]]] = [{} for _ in matrices]
        self._room: list[int] = []

    def trees(self) -> list[Tree]:
        """The tree that the flags spell out in each matrix."""
        positions = [Position(tree, ROOT, b"", 0) for tree in range(len(self._matrices))]
        unbound = self._unbind(positions)
        fillers = self._codebook.clean_up(unbound)
        self._room = self._node_limits(unbound, fillers)
        while positions := self._settle(positions, fillers):
            positions, unbound = self._settle_common(positions)
            fillers = self._codebook.clean_up(unbound)
        return [self._assemble(tree) for tree in range(len(self._matrices))]

    def _settle_common(
        self, positions: list[Position]
    ) -> tuple[list[Position], NDArray[np.float32]]:
        """Go as far as common fillers lead; returns the positions left, and their unbindings.

        Those wait so that they can share one pass over the whole vocabulary.
        """
        waiting, waiting_rows = [], []
        while positions:
            unbound = self._unbind(positions)
            fillers = self._codebook.clean_up(unbound, common_only=True)
            rare = [row for row, filler in enumerate(fillers) if filler < 0]
            waiting += [positions[row] for row in rare]
            waiting_rows.append(unbound[rare])
            positions = self._settle(positions, fillers)
        return waiting, np.concatenate(waiting_rows)

    def _unbind(self, positions: list[Position]) -> NDArray[np.float32]:
        roles = self._roles.vectors([position.address for position in positions])
        unbound = np.empty((len(positions), self._matrices.shape[2]), np.float32)
        start = 0
        for tree, group in groupby(positions, attrgetter("tree")):
            end = start + len(list(group))
            np.matmul(roles[start:end], self._matrices[tree], out=unbound[start:end])
            start = end
        return unbound

    def _node_limits(self, roots: NDArray[np.float32], fillers: list[int]) -> list[int]:
        """How many nodes each tree may open: one wrong flag can start a growth without end.

        Every node has the root's weight, so a tree of norm 1 has about 1 / weight² nodes.
        """
        weights = np.einsum("ij,ij->i", roots, self._codebook.vectors[fillers])
        most = self._matrices[0].size / 16  # Clean-up is down to chance before this many.
        limits = 2 / np.maximum(np.square(weights), 2 / most) + SPARE_NODES
        return [int(limit) for limit in limits]

    def _settle(self, positions: list[Position], fillers: list[int]) -> list[Position]:
        """Record each filler that is known; returns the positions that their flags open."""
        opened = []
        labels, all_flags, roles = self._codebook.labels, self._codebook.flags, self._roles
        for (tree, address, parent, index), filler in zip(positions, fillers, strict=True):
            if filler < 0:
                continue
            self._labels[tree][address] = labels[filler]
            self._children[tree].setdefault(parent, []).append(address)
            flags = all_flags[filler]
            if not flags & LAST and parent and index + 1 < roles.max_arity and self._room[tree]:
                self._room[tree] -= 1
                opened.append(Position(tree, roles.child(parent, index + 1), parent, index + 1))
            if not flags & LEAF and self._room[tree]:
                self._room[tree] -= 1
                opened.append(Position(tree, roles.child(address, 0), address, 0))
        return opened

    def _assemble(self, tree: int) -> Tree:
        labels, arities, waiting = [], [], [ROOT]
        while waiting:
            address = waiting.pop()
            children = self._children[tree].get(address, ())
            labels.append(self._labels[tree][address])
            arities.append(len(children))
            waiting += reversed(children)
        return from_layout(tuple(labels), tuple(arities))
