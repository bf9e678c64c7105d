"""`Lineage`: the newest model of a codec, and those of the codecs that it extends.

An ancestor spelled out the labels that it did not know. Its symbols are all still there, so the
newest model reads its vectors too. But that model expects other things, and may miss a hard
vector that the ancestor could read; so each ancestor is kept, as a prefix of the newest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet
from treevec.codecs.compact.priors.contexts import Integers
from treevec.codecs.compact.state.model import Model


class Ancestor(NamedTuple):
    """How much of the newest model an ancestor had."""

    fingerprint: str
    labels: int
    pairs: int
    edge_rows: int
    neighbour_rows: int
    separation: float


@dataclass(frozen=True)
class Lineage:
    """All that a fitted `CompactCodec` holds."""

    newest: Model
    ancestors: tuple[Ancestor, ...] = ()  # oldest first
    _models: dict[int, Model] = field(default_factory=dict, init=False)

    def models(self) -> Iterator[Model]:
        """The newest model, then each ancestor's, back to the oldest."""
        yield self.newest
        yield from map(self.ancestor_model, reversed(range(len(self.ancestors))))

    def oldest(self) -> Model | None:
        """The first ancestor's model, if there is one."""
        return self.ancestor_model(0) if self.ancestors else None

    def ancestor_model(self, number: int) -> Model:
        """The model of `ancestors[number]`, cut from the newest when it is first needed."""
        if number not in self._models:
            self._models[number] = self._model_of(self.ancestors[number])
        return self._models[number]

    def _model_of(self, ancestor: Ancestor) -> Model:
        whole = self.newest.alphabet
        alphabet = Alphabet(whole.labels[: ancestor.labels], whole.pairs[: ancestor.pairs])
        kept = symbols_of_prefix(whole, ancestor.labels, ancestor.pairs)
        numbers = np.zeros(len(whole), np.int64)
        numbers[kept] = np.arange(len(kept))
        counts = self.newest.counts.first((ancestor.edge_rows, ancestor.neighbour_rows))
        geometry = replace(self.newest.geometry, fillers=self.newest.geometry.fillers[kept])
        counts = counts.renumbered(numbers)
        return Model(self.newest.dim, alphabet, geometry, counts, ancestor.separation)


def symbols_of_prefix(alphabet: Alphabet, labels: int, pairs: int) -> Integers:
    """The symbols of the alphabet's first so many labels and pairs."""
    first_pair = FIRST_LABEL + len(alphabet.labels)
    return np.concatenate([np.arange(FIRST_LABEL + labels), first_pair + np.arange(pairs)])
