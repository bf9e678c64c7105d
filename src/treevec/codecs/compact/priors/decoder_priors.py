"""All the priors of one codec, in the form that a core takes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from treevec.codecs.compact.encoding.alphabet import BUNDLE, FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.encoding.slots import FAN, MORE
from treevec.codecs.compact.priors.contexts import ContextPriors, Integers
from treevec.codecs.compact.priors.counts import NOBODY, Counts
from treevec.codecs.compact.priors.histories import Histories
from treevec.codecs.compact.priors.shortlists import Lists, likeliest


@dataclass(frozen=True)
class DecoderPriors:
    """Each table is worked out when it is first needed: most vectors need no histories."""

    alphabet: Alphabet
    counts: Counts
    fillers: Floats
    for_parts: bool = False
    """Whether the vectors are the parts of split trees, in place of whole trees."""
    _layouts: dict[Any, dict[str, Any]] = field(default_factory=dict, init=False)

    def laid_out(
        self, lay_out: Callable[[Self, int], dict[str, Any]], lanes: int
    ) -> dict[str, Any]:
        """`lay_out(self, lanes)`, remembered. Codecs that differ only in width can share it."""
        if (key := (lay_out, lanes)) not in self._layouts:
            self._layouts[key] = lay_out(self, lanes)
        return self._layouts[key]

    @cached_property
    def plain(self) -> ContextPriors:
        """A symbol's probability given its parent and its slot."""
        return ContextPriors(self.alphabet, self.counts.edges, self.for_parts)

    @cached_property
    def lists(self) -> Lists:
        """The likeliest symbols of each of those contexts."""
        return likeliest(self.plain)

    @cached_property
    def histories(self) -> Histories:
        """A symbol's probability given its left sibling and its grandparent too."""
        return Histories(self.alphabet, self.plain, self.lists, self.counts)


def edge_keys(parent: ArrayLike, slot: ArrayLike, child: ArrayLike) -> Integers:
    """One number for each parent's family, slot and child's family."""
    return np.asarray((np.asarray(parent, np.int64) << 6 | slot) << 28 | child)  # type: ignore[operator]


@dataclass(frozen=True)
class Grammar:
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
