"""What `fit` learns: how many trees hold each common fragment, or which column it gets."""

import base64
import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.search.counting import Counted, Keys

MOST_KEPT = 2**16
MOST_COUNTED = 2**20
"""Beyond this many distinct fragments the rarest are forgotten, so that memory stays flat."""
ENTRY = np.dtype([("key", "<u8"), ("value", "<u4")])


@dataclass(frozen=True)
class Vocabulary:
    """The number of trees, and an `ENTRY` for each of their commonest fragments, by key.

    An entry's value is its number of trees if it was made `by_rarity`, and otherwise its column.
    """

    trees: int
    entries: NDArray[np.void]

    @classmethod
    def of(
        cls, batches: Iterable[Counted], dim: int, by_rarity: bool, most: int | None = None
    ) -> "Vocabulary":
        total, tallies = 0, [(np.empty(0, np.uint64), np.empty(0), np.empty(0))]
        for batch in batches:
            total += int(batch.trees[-1]) + 1
            tallies.append((batch.keys, np.ones(len(batch.keys)), batch.amounts))
            if sum(len(keys) for keys, _, _ in tallies) > 2 * MOST_COUNTED:
                tallies = [_merged(tallies, MOST_COUNTED)]
        keys, counts, amounts = _merged(tallies, most or MOST_KEPT)
        entries = np.empty(len(keys), ENTRY)
        entries["key"], entries["value"] = keys, counts if by_rarity else _spread(amounts, dim)
        return cls(total, entries)

    def find(self, keys: Keys) -> tuple[NDArray[np.bool_], NDArray[np.uint32]]:
        entries = self.entries[np.searchsorted(self._keys[:-1], keys)]
        known = entries["key"] == keys
        return known, entries["value"][known]

    @cached_property
    def _keys(self) -> Keys:
        return np.ascontiguousarray(self.entries["key"])

    def stored(self) -> dict[str, Any]:
        return {"trees": self.trees, "entries": base64.b64encode(self.entries.tobytes()).decode()}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Vocabulary":
        return cls(stored["trees"], np.frombuffer(base64.b64decode(stored["entries"]), ENTRY))


def rarity(counts: NDArray[Any], total: int) -> NDArray[np.float64]:
    """The inverse document frequency, smoothed as scikit-learn does."""
    return np.asarray(1 + np.log((1 + total) / (1.0 + counts)))


Tally = tuple[Keys, NDArray[Any], NDArray[Any]]


def _merged(tallies: list[Tally], most: int) -> Tally:
    """Each key once, in order, with the sums of its trees and amounts; the `most` commonest."""
    every, counts, amounts = map(np.concatenate, zip(*tallies, strict=True))
    keys, places = np.unique(every, return_inverse=True)
    counts, amounts = np.bincount(places, counts), np.bincount(places, amounts)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    return keys[kept], counts[kept], amounts[kept]


def _spread(loads: NDArray[np.float64], dim: int) -> list[int]:
    """The heaviest fragment first, each to the emptiest column, so that heavy ones never meet."""
    # Rounded, so that neither the order of the trees nor a last bit decides a tie.
    rounded = loads.astype(np.float32)
    columns, heap = [0] * len(loads), [(0.0, column) for column in range(min(dim, len(loads)))]
    for fragment in np.argsort(-rounded, kind="stable").tolist():
        load, columns[fragment] = heap[0]
        heapq.heapreplace(heap, (load + float(rounded[fragment]), columns[fragment]))
    return columns
