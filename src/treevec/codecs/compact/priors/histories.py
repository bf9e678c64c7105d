"""Sharper priors, from a position's neighbours.

A history is a context followed by up to three neighbours, nearest first: the position's left
sibling (for a byte, up to three of them), and then its grandparent. A history that was seen often
enough has a distribution of its own, over the symbols of the context's short list and one more
outcome that stands for all other symbols.
"""

import numpy as np

from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.slots import FAN, NAME, Slots
from treevec.codecs.compact.priors.contexts import BYTES, ContextPriors, Integers
from treevec.codecs.compact.priors.counts import NOBODY, Counts, Rows, tally
from treevec.codecs.compact.priors.shortlists import LEAST_UNLISTED, SHORT_LIST, Lists, Reals

BYTES_REMEMBERED = 3

LEAST_COUNT = 3
MOST_HISTORIES = 16384  # for each length of history; it bounds the decoder's tables

# A history's own counts each give up DISCOUNT, and PSEUDO_COUNT more goes to the history that it
# refines. More of either is safer on unfamiliar trees, and gains less on familiar ones. Chosen
# by the log loss on MASC's development split.
DISCOUNT, PSEUDO_COUNT, MOST_TRUST = 0.8, 4.0, 0.98


class Histories:
    """A trie of histories. History h counts as context `len(priors) + h`.

    Attributes:
        starts, neighbours: For each context, the neighbours that refine it, as compressed rows.
            A neighbour's place there numbers the history. A grandparent is ~its family.
        listed: For each history, the priors of its context's short list.
        rest: And the factor on the priors of all other symbols.
    """

    def __init__(
        self, alphabet: Alphabet, priors: ContextPriors, lists: Lists, counts: Counts
    ) -> None:
        symbols, listed = lists.table(len(priors))
        plain = np.column_stack([listed, np.maximum(1 - listed.sum(axis=1), LEAST_UNLISTED)])
        both = _node_columns(priors, counts.neighbours), _byte_columns(alphabet, counts.edges)
        context, child, count, *neighbours = map(np.concatenate, zip(*both, strict=True))
        outcome, outcomes = _places_in(symbols, context, child, len(alphabet)), SHORT_LIST + 1

        # Each level's histories refine those of the level before, whose numbers start at `first`.
        shares, roots, refined, added, first = [plain], [np.arange(len(priors))], [], [], 0
        rows = np.arange(len(context))
        for neighbour in neighbours:
            goes_on = neighbour[rows] != NOBODY
            rows, context = rows[goes_on], context[goes_on]
            keys, history = _common(context << 32 | neighbour[rows] + 2**31, count[rows])
            rows, context, before = rows[history >= 0], history[history >= 0], keys >> 32
            cells = context * outcomes + outcome[rows]
            seen = np.bincount(cells, count[rows], len(keys) * outcomes)
            refined.append(first + before)
            first += len(shares[-1])
            shares.append(_smoothed(seen.reshape(-1, outcomes), shares[-1][before]))
            roots.append(roots[-1][before])
            added.append(keys % 2**32 - 2**31)

        refinements = np.bincount(np.concatenate(refined), None, sum(map(len, shares)))
        self.starts, self.neighbours = np.r_[0, np.cumsum(refinements)], np.concatenate(added)
        self._symbols, self._roots = symbols, np.concatenate(roots[1:])
        table = np.concatenate(shares[1:])
        self.listed, self.rest = table[:, :-1], table[:, -1] / plain[self._roots, -1]

    def find(self, context: int, neighbours: list[int]) -> int:
        """The longest history that refines a context by the first of these neighbours, or -1."""
        history = -1
        for neighbour in neighbours:
            first, end = self.starts[context : context + 2]
            if not (places := np.flatnonzero(self.neighbours[first:end] == neighbour)).size:
                break
            history = int(first + places[0])
            context = len(self.starts) - 1 - len(self.rest) + history
        return history

    def symbols(self, history: int) -> Integers:
        """The short list that a history has priors for."""
        listed = self._symbols[self._roots[history]]
        return np.asarray(listed[listed >= 0])

    def refined(self, history: int, symbol: int, prior: float) -> float:
        """A symbol's probability after a history, given that in the plain context."""
        places = np.flatnonzero(self.symbols(history) == symbol)
        return float(self.listed[history, places[0]] if places.size else prior * self.rest[history])


def left_siblings(path: Slots, context: int) -> list[Slots]:
    """The paths of the siblings that a history starts with, nearest first."""
    last = path[-1] - 1 - (BYTES_REMEMBERED if context == BYTES else 1)
    return [(*path[:-1], slot) for slot in range(path[-1] - 1, max(last, NAME), -1)]


def _node_columns(priors: ContextPriors, counts: Rows) -> list[Integers]:
    """Columns of a context, a child, a count, and then a history's neighbours."""
    parent, slot, child, left, grandparent, count = counts[counts[:, 0] != NOBODY].T
    above = np.where(grandparent == NOBODY, NOBODY, ~grandparent)
    first, second = np.where(left == NOBODY, [above, left], [left, above])
    padding = [np.full(len(child), NOBODY)] * (BYTES_REMEMBERED - 2)
    return [priors.context(parent, slot).astype(int), child, count, first, second, *padding]


def _byte_columns(alphabet: Alphabet, edges: Rows) -> list[Integers]:
    """The same for the known leaves, spelled out. Each counts once under each parent's label."""
    data, ends = alphabet.packed
    parent, child = edges[:, 0], edges[:, 2] - FIRST_LABEL
    leaves = (parent != NOBODY) & (child >= 0) & (child < len(ends))
    pairs = np.column_stack([alphabet.families[parent], child, edges[:, -1]])
    family, label, _ = tally(pairs[leaves]).T
    starts = np.r_[0, ends[:-1]][label]
    lengths = np.minimum(ends[label] - starts, FAN)
    index = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)
    place, above = starts.repeat(lengths) + index, ~family.repeat(lengths)
    # Each byte follows the one before it; the first follows its parent, and nothing comes earlier.
    neighbours = [np.where(index > 0, data[place - 1], above)]
    while len(neighbours) < BYTES_REMEMBERED:
        neighbours.append(np.where(index > 0, np.roll(neighbours[-1], 1), NOBODY))
    ones = np.ones(len(place), np.int64)
    return [BYTES * ones, data[place].astype(int), ones, *neighbours]


def _places_in(table: Integers, rows: Integers, symbols: Integers, symbol_count: int) -> Integers:
    """Each symbol's place in its row of the table, or the row's length if it is not there."""
    keys = (np.arange(len(table))[:, None] * (symbol_count + 1) + table).ravel()
    order, wanted = keys.argsort(), rows * (symbol_count + 1) + symbols
    found = order[keys[order].searchsorted(wanted).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found % SHORT_LIST, SHORT_LIST)


def _common(keys: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """The keys that have the most counts, sorted; and each row's place among them, or -1."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    totals = np.bincount(inverse, counts, len(distinct))
    kept = np.argsort(-totals, kind="stable")[:MOST_HISTORIES]
    kept = np.sort(kept[totals[kept] >= LEAST_COUNT])
    place = np.full(len(distinct), -1)
    place[kept] = np.arange(len(kept))
    return distinct[kept], place[inverse]


def _smoothed(seen: Reals | Integers, broader: Reals) -> Reals:
    own = np.maximum(seen - DISCOUNT, 0)
    own *= (MOST_TRUST / (seen.sum(axis=1) + PSEUDO_COUNT))[:, None]
    own += (1 - own.sum(axis=1, keepdims=True)) * broader
    return np.asarray(own)
