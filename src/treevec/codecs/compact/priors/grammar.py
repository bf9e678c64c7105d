"""The edges that `fit` saw, to which `decode(grammar=True)` holds a tree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treevec.codecs.compact.encoding.alphabet import BUNDLE, FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.slots import FAN, MORE
from treevec.codecs.compact.priors.contexts import Integers
from treevec.codecs.compact.priors.counts import NOBODY, Counts


def edge_keys(parent: ArrayLike, slot: ArrayLike, child: ArrayLike) -> Integers:
    """One number for each parent's family, slot and child's family."""
    return np.asarray((np.asarray(parent, np.int64) << 6 | slot) << 28 | child)  # type: ignore[operator]


@dataclass(frozen=True)
class Grammar:
    """The edges to inner nodes that `fit` saw."""

    keys: Integers  # for the core, sorted
    edges: frozenset[tuple[str | None, int, str]]
    """Each as the parent's label, the child's index and the child's label. Children past the 32nd
    were counted without their parent, so there it is None, and the index is 32."""

    @classmethod
    def of(cls, alphabet: Alphabet, counts: Counts) -> "Grammar":
        is_inner = counts.edges[:, 2] >= FIRST_LABEL + len(alphabet.labels)
        parent, slot, child, _ = counts.edges[is_inner].T
        bundled, families = parent == BUNDLE + FAN, alphabet.families
        above, slots = np.where(bundled, NOBODY, families[parent]), np.where(bundled, MORE, slot)
        seen = np.column_stack([above, slots, families[child]])
        rows = np.r_[seen[bundled | (parent >= FIRST_LABEL)], counts.marked[:, :3]]
        names = dict(enumerate(alphabet.labels, FIRST_LABEL))
        edges = [(names.get(up), at - 1, names.get(down, "")) for up, at, down in rows.tolist()]
        return cls(np.unique(edge_keys(*rows[rows[:, 0] != NOBODY].T)), frozenset(edges))
