"""`Model`, the tables of one fitted codec with its core, and `Lineage`, which adds its ancestors.

An ancestor spelled out the labels that it did not know. Its symbols are all still there, so the
newest model reads its vectors too. But that model expects other things, and may miss a hard
vector that the ancestor could read; so each ancestor is kept, as a prefix of the newest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.cores import native_kernels
from treevec.codecs.compact.cores.batches import decode_batch, encode_batch
from treevec.codecs.compact.cores.interface import AS_ENCODED, Answers, Core, Request, Vectors
from treevec.codecs.compact.cores.native import NativeCore
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.geometry import Geometry
from treevec.codecs.compact.encoding.separation import checked_fillers, has_endless_run
from treevec.codecs.compact.priors.contexts import Integers
from treevec.codecs.compact.priors.counts import Counts
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors, Grammar
from treevec.tree import Tree


@dataclass(frozen=True)
class Model:
    dim: int
    alphabet: Alphabet
    geometry: Geometry
    counts: Counts
    separation: float  # a lower bound on the distance between two fillers
    for_parts: bool = False
    """Whether the decoder expects the parts of split trees, in place of trees."""

    @cached_property
    def decoder_priors(self) -> DecoderPriors:
        return DecoderPriors(self.alphabet, self.counts, self.geometry.fillers, self.for_parts)

    @cached_property
    def certain_separation(self) -> float:
        """`separation`, or 0 if no tree of this codec can be told from all others."""
        return 0.0 if has_endless_run(self.geometry) else self.separation

    @cached_property
    def core(self) -> Core:
        parts = self.dim, self.geometry, self.decoder_priors, self.certain_separation
        if kernels := native_kernels():
            return NativeCore(kernels, *parts)
        from treevec.codecs.compact.cores.reference.core import ReferenceCore

        return ReferenceCore(*parts)

    @cached_property
    def seen_edges(self) -> NDArray[np.int64]:
        """The symbols of each parent and child that `fit` saw, as one number; sorted."""
        return np.sort(self.counts.edges[:, 0] << 32 | self.counts.edges[:, 2])

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar.of(self.alphabet, self.counts)

    @cached_property
    def of_parts(self) -> "Model":
        """The same model, with a decoder that expects the parts of split trees."""
        return replace(self, for_parts=True)

    def resized(self, dim: int, gains: tuple[float, float], seed: int) -> "Model":
        """A model of another width with the same fillers. It shares the priors, which are slow."""
        fillers = self.geometry.fillers
        geometry = Geometry.draw(fillers, dim // fillers.shape[1], *gains, seed)
        model = replace(self, dim=dim, geometry=geometry)
        vars(model)["decoder_priors"] = self.decoder_priors
        return model

    def with_fillers(self, given: ArrayLike) -> "Model":
        """The same model with a caller's fillers."""
        fillers, separation = checked_fillers(given, self.geometry.fillers.shape)
        geometry = replace(self.geometry, fillers=fillers)
        return replace(self, geometry=geometry, separation=separation)

    def encode(
        self, trees: list[Tree], threads: int, safe_crowding: float = np.inf
    ) -> tuple[Vectors, NDArray[Any]]:
        """The trees' vectors, and their strains as `Core.encode` gives them."""
        return encode_batch(self.core, trees, threads, safe_crowding)

    def decode(self, rows: Vectors, request: Request, threads: int) -> Answers:
        """The best symbols for each row."""
        return decode_batch(self.core, rows, request, threads)

    def decodes_exactly(self, vectors: Vectors, threads: int) -> NDArray[np.bool_]:
        return np.asarray(self.decode(vectors, AS_ENCODED, threads).figures["exact"] != 0)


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
