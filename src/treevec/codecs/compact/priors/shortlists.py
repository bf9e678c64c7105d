"""Each context's likeliest symbols, which are scored one by one, and a summary of the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.slots import SLOTS
from treevec.codecs.compact.priors.contexts import (
    ANYTHING,
    BROADEST,
    BYTES,
    GROUPS,
    ContextPriors,
    Integers,
)

Reals = NDArray[np.float64]

SHORT_LIST = 64  # longer lists make every round slower, and leave fewer symbols to be searched for
LONGEST_LIST = 256  # bytes and groups are few enough to list whole
LEAST_UNLISTED = 1e-4  # some mass is always left, to stand for a belief that is simply wrong


@dataclass(frozen=True)
class Lists:
    """Lists of symbols with their priors, joined in the order of their owners."""

    owners: Integers
    symbols: Integers
    priors: Reals

    def places(self) -> Integers:
        counts = np.bincount(self.owners)
        return np.arange(len(self.owners)) - (np.cumsum(counts) - counts)[self.owners]

    def best(self, count: int) -> Self:
        """The likeliest `count` of each list, likeliest first."""
        # ContextPriors lie between 0 and 1, so this orders by owner first.
        ranked = self.picked((self.owners + np.log(self.priors) / -1000).argsort(kind="stable"))
        return ranked.picked(ranked.places() < count)

    def picked(self, entries: NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        return type(self)(self.owners[entries], self.symbols[entries], self.priors[entries])

    def table(self, owner_count: int) -> tuple[Integers, Reals]:
        """The first `SHORT_LIST` symbols and priors of each list as rows, padded with -1 and 0."""
        shape = owner_count, SHORT_LIST
        symbols, priors = np.full(shape, -1), np.zeros(shape)
        kept = (places := self.places()) < SHORT_LIST
        at = self.owners[kept], places[kept]
        symbols[at], priors[at] = self.symbols[kept], self.priors[kept]
        return symbols, priors

    def __add__(self, other: Self) -> Self:
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, columns))


def likeliest(priors: ContextPriors) -> Lists:
    """A list for each context: the best of what it has counted, and of its broader one's list."""
    lists = Lists(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    for context, prior in enumerate(priors.broadest):
        length = LONGEST_LIST if context in (ANYTHING, BYTES, GROUPS) else SHORT_LIST
        best = np.argpartition(-prior, length)[:length]
        best = best[prior[best] > 0]
        lists += Lists(np.full(len(best), context), best, prior[best]).best(length)

    counted = Lists(priors.owners(), priors.symbols.astype(int), priors.shares).best(SHORT_LIST)
    for contexts in priors.levels():
        own = counted.picked(np.isin(counted.owners, contexts, kind="table"))
        inherited = priors.probabilities(priors.broader[own.owners].astype(int), own.symbols)
        own = Lists(own.owners, own.symbols, own.priors + priors.leftover[own.owners] * inherited)
        above = priors.broader[contexts]
        symbols, shares = lists.table(len(priors))
        symbols, shares = symbols[above], shares[above]
        shares *= priors.leftover[contexts, None]
        others = Lists(contexts.repeat(SHORT_LIST), symbols.ravel(), shares.ravel())
        is_new = (others.symbols >= 0) & ~priors.has_counted(others.owners, others.symbols)
        lists += (own + others.picked(is_new)).best(SHORT_LIST)
        lists = lists.picked(lists.owners.argsort(kind="stable"))
    return lists


def unlisted(alphabet: Alphabet, priors: ContextPriors, lists: Lists) -> tuple[Reals, Reals]:
    """For each context: the mass that its list leaves, and how likely that is to fill each slot."""

    def slot_masses(owners: Integers, symbols: Integers, masses: Reals) -> Reals:
        inner = np.flatnonzero((alphabet.end_slot > alphabet.first_slot)[symbols])
        rows, symbols, size = owners[inner] * (SLOTS + 1), symbols[inner], len(priors) * (SLOTS + 1)
        begun = np.bincount(rows + alphabet.first_slot[symbols], masses[inner], size)
        ended = np.bincount(rows + alphabet.end_slot[symbols], masses[inner], size)
        return np.cumsum((begun - ended).reshape(len(priors), -1), axis=1)[:, :SLOTS]

    whole = slot_masses(priors.owners(), priors.symbols.astype(int), priors.shares)
    owners, symbols = np.nonzero(priors.broadest)
    whole[:BROADEST] = slot_masses(owners, symbols, priors.broadest[owners, symbols])[:BROADEST]
    for contexts in priors.levels():
        whole[contexts] += priors.leftover[contexts, None] * whole[priors.broader[contexts]]
    mass = np.maximum(1 - np.bincount(lists.owners, lists.priors, len(priors)), LEAST_UNLISTED)
    slots = whole - slot_masses(lists.owners, lists.symbols, lists.priors)
    # Rounding errors are set to 0, or the evidence of many filled slots would blow them up.
    return mass, np.where(slots > 1e-12, slots / mass[:, None], 0).clip(max=1)


def likeliest_leaves(alphabet: Alphabet, priors: ContextPriors, lists: Lists) -> Integers:
    """For each context, the leaf to guess for a slot that the vector says nothing of."""
    is_leaf = alphabet.first_slot == alphabet.end_slot
    leaves = np.full(len(priors), (priors.broadest[ANYTHING] * is_leaf).argmax())
    listed = lists.picked(is_leaf[lists.symbols])
    first = listed.picked(listed.places() == 0)
    leaves[first.owners] = first.symbols
    return leaves
