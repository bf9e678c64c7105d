"""What the decoder expects in a slot before it looks at the vector.

Each slot has a context, whose distribution is smoothed as a back-off n-gram model's is: most of
its mass follows its own counts, and the rest follows a broader context's. From narrow to broad,
the contexts are (parent, slot), the parent's label, and all nodes.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.codecs.compact.encoding.alphabet import (
    BUNDLE,
    FIRST_LABEL,
    HOLE,
    MARKER,
    QUOTE,
    SHELF,
    TEXT,
    Alphabet,
)
from treevec.codecs.compact.encoding.slots import FAN, MORE, NAME
from treevec.codecs.compact.priors.counts import Rows

# The broadest contexts, each with a dense distribution.
ANYTHING, NODES, NAMES, BYTES, GROUPS = range(5)
BROADEST = 5
ROOT = BROADEST

MOST_CONTEXTS = 2048  # for each of the two narrower levels; it bounds the decoder's tables

LEAST_COUNT = 3

# Each count gives up DISCOUNT to the broader context, and each kind of symbol seen NOVELTY more.
# Higher values are safer on unfamiliar trees. Chosen by the log loss on MASC's development split.
DISCOUNT, NOVELTY, MOST_TRUST = 0.4, 0.5, 0.99

Integers = NDArray[np.int64]


class ContextPriors:
    """Distributions over symbols, one for each context.

    Attributes:
        broadest: The dense distributions.
        starts, symbols, shares: For each context, the mass that it gives its own counts, as
            compressed rows with sorted symbols.
        broader, leftover: For each context, the one that it backs off to, and the mass left for it.
        first_entry, contexts: The context of a symbol's slot is
            `contexts[first_entry[symbol] + slot]`.
    """

    def __init__(self, alphabet: Alphabet, counts: Rows, for_parts: bool = False) -> None:
        """`for_parts` also expects what only the parts of a split tree hold."""
        self.broadest = _broadest(alphabet, counts)
        if for_parts:
            _expect_parts(self.broadest)
            counts = np.r_[counts[counts[:, 0] >= 0], _roots_of_parts()]
        filled = alphabet.end_slot - alphabet.first_slot
        self.first_entry = (np.cumsum(filled) - filled - alphabet.first_slot).astype(np.int32)
        owners = np.arange(len(alphabet)).repeat(filled)
        contexts = _broadest_context(owners, np.arange(len(owners)) - self.first_entry[owners])

        parent, slot, child, count = counts.T
        inner = (parent >= 0) & (_broadest_context(parent, slot) == NODES)
        entry = self.first_entry[parent[inner]] + slot[inner]
        broader = [np.full(ROOT + 1, NODES)]
        rows = [np.column_stack([np.full(len(child), ROOT), child, count])[parent < 0]]
        open_to_nodes = contexts == NODES
        for group in (_parent_groups(alphabet)[owners], np.arange(len(owners))):
            # The groups with most counts get contexts of their own, below those they had.
            totals = np.bincount(group[entry], count[inner], group.max() + 1)
            kept = np.argsort(-totals, kind="stable")[:MOST_CONTEXTS]
            kept = kept[totals[kept] >= LEAST_COUNT]
            new, above = np.full(len(totals), -1), np.zeros(len(totals), int)
            new[kept] = sum(map(len, broader)) + np.arange(len(kept))
            above[group[open_to_nodes]] = contexts[open_to_nodes]
            broader.append(above[kept])
            contexts = np.where(open_to_nodes & (new[group] >= 0), new[group], contexts)
            counted = np.column_stack([new[group[entry]], child[inner], count[inner]])
            rows.append(counted[counted[:, 0] >= 0])
        self.contexts = contexts.astype(np.int32)
        self.broader = np.concatenate(broader).astype(np.int32)
        self._share_out(np.concatenate(rows), len(alphabet))
        if for_parts:  # any symbol may head a piece
            self.contexts[(owners > BUNDLE) & (owners < SHELF) & (contexts != GROUPS)] = ANYTHING

    def __len__(self) -> int:
        return len(self.broader)

    def _share_out(self, rows: Integers, symbol_count: int) -> None:
        """Witten-Bell: a context that has seen many different symbols expects more."""
        self._keys, merged = np.unique(rows[:, 0] * symbol_count + rows[:, 1], return_inverse=True)
        count = np.bincount(merged, rows[:, 2])
        context, symbols = np.divmod(self._keys, symbol_count)
        total = np.bincount(context, count, len(self))
        variety = np.bincount(context, minlength=len(self))
        self.symbols = symbols.astype(np.int32)
        self.starts = np.r_[0, np.cumsum(variety)].astype(np.int32)
        self.shares = MOST_TRUST * (count - DISCOUNT) / (total + NOVELTY * variety)[context]
        self.leftover = 1 - np.bincount(context, self.shares, len(self))

    def context(self, parent: ArrayLike, slot: ArrayLike) -> NDArray[np.int32]:
        """The context of each symbol's filled slot."""
        return np.asarray(self.contexts[self.first_entry[np.asarray(parent)] + slot])

    def owners(self) -> Integers:
        """The context of each of `symbols` and `shares`."""
        return np.arange(len(self)).repeat(np.diff(self.starts))

    def levels(self) -> list[Integers]:
        """The contexts but the broadest, in two groups; the second backs off to the first."""
        narrow = np.arange(BROADEST, len(self))
        is_direct = self.broader[narrow] < BROADEST
        return [narrow[is_direct], narrow[~is_direct]]

    def probabilities(self, contexts: Integers, symbols: Integers) -> NDArray[np.float64]:
        """The probability of each symbol in the context beside it."""
        own, share = np.zeros(len(symbols)), np.ones(len(symbols))
        while (narrow := np.flatnonzero(contexts >= BROADEST)).size:
            place, is_counted = self._find(contexts[narrow], symbols[narrow])
            own[narrow] += share[narrow] * self.shares[place] * is_counted
            share[narrow] *= self.leftover[contexts[narrow]]
            contexts = np.where(contexts >= BROADEST, self.broader[contexts], contexts)
        return np.asarray(own + share * self.broadest[contexts, symbols])

    def has_counted(self, contexts: Integers, symbols: Integers) -> NDArray[np.bool_]:
        """Whether each symbol was seen in the context beside it."""
        return self._find(contexts, symbols)[1]

    def _find(self, contexts: Integers, symbols: Integers) -> tuple[Integers, NDArray[np.bool_]]:
        keys = contexts * np.int64(self.broadest.shape[1]) + symbols
        place = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return place, self._keys[place] == keys

    def distribution(self, context: int) -> NDArray[np.float64]:
        """The probability of every symbol in one context."""
        if context < BROADEST:
            return np.asarray(self.broadest[context])
        counted = slice(self.starts[context], self.starts[context + 1])
        whole = self.leftover[context] * self.distribution(self.broader[context])
        whole[self.symbols[counted]] += self.shares[counted]
        return np.asarray(whole)


def _roots_of_parts() -> Rows:
    """The root of a part is a bundle of pieces."""
    return np.array([(-1, 1, BUNDLE + pieces, 1000) for pieces in range(1, FAN + 1)])


def _expect_parts(broadest: NDArray[np.float64]) -> None:
    broadest *= 0.9
    broadest[:, HOLE] += 0.09
    broadest[:, QUOTE] += 0.01


def _broadest_context(parent: Integers, slot: Integers) -> Integers:
    is_text = (parent >= TEXT) & (parent < MARKER)
    return np.select([slot == NAME, slot >= MORE, is_text], [NAMES, GROUPS, BYTES], NODES)


def _parent_groups(alphabet: Alphabet) -> Integers:
    """A number for each group of parents whose children are alike: markers, bundles, each label."""
    groups: Integers = alphabet.label_of + 2
    groups[MARKER:BUNDLE] = 0
    return groups


def _broadest(alphabet: Alphabet, counts: Rows) -> NDArray[np.float64]:
    """Counts mixed with what the grammar of symbols allows, so that nothing legal is ruled out."""
    parent, slot, child, count = counts.T
    symbol, arity = np.arange(len(alphabet)), alphabet.arity
    context = np.where(parent < 0, NODES, _broadest_context(parent, slot))

    def kind(first: int, least: int, most: int) -> NDArray[np.bool_]:
        return (symbol >= first + least) & (symbol <= first + most)

    def seen(wanted: int) -> NDArray[np.float64]:
        return np.bincount(child, count * (context == wanted), len(alphabet)).astype(float)

    def mix(*parts: tuple[float, NDArray[Any]]) -> NDArray[np.float64]:
        total = sum(share * part / max(part.sum(), 1e-9) for share, part in parts)
        return np.asarray(total / np.sum(total))

    labels = symbol >= FIRST_LABEL
    text = kind(TEXT, 0, FAN) + 10 * kind(TEXT, MORE, MORE)  # one symbol for all longer lengths
    markers, shelves = kind(MARKER, 1, MORE) / (1 + arity), kind(SHELF, 1, FAN) / (1 + arity)
    bundles = kind(BUNDLE, 1, FAN) | kind(TEXT, 1, FAN)
    printable = (symbol >= ord(" ")) & (symbol <= ord("~"))
    # A symbol that has stood in many kinds of place is the likelier in one more.
    varied = np.bincount(child, context == NODES, len(alphabet))
    nodes = mix((0.33, seen(NODES)), (0.6, varied), (0.03, labels), (0.02, text), (0.02, markers))
    names = mix((0.5, seen(NAMES)), (0.25, labels & (arity == 0)), (0.25, text))
    spelled = mix((0.7, seen(BYTES)), (0.1, printable), (0.2, symbol < TEXT))
    groups = mix((0.5, bundles & (arity == FAN)), (0.25, bundles), (0.25, shelves))
    anything = mix((0.85, nodes), (0.02, names), (0.12, spelled), (0.01, groups))
    return np.stack([anything, nodes, names, spelled, groups])
