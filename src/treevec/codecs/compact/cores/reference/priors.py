"""A position's prior over all symbols: from its parent, its neighbours, and any guidance."""

from functools import lru_cache

import numpy as np

from treevec.codecs.compact.cores.reference.propagation import Belief
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, MARKER, Symbols
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.encoding.slots import FAN, Slots
from treevec.codecs.compact.priors.contexts import ANYTHING, ROOT, Integers
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors, edge_keys
from treevec.codecs.compact.priors.histories import left_siblings

# native/decoder/ says what these trade off.
TRUSTED, REPEATING_LABELS = 0.4, 700
NEVER = -1e30


class RowPriors:
    def __init__(
        self,
        decoder_priors: DecoderPriors,
        with_histories: bool,
        labels: Symbols | None,
        grammar: Integers | None,
    ) -> None:
        self._decoder_priors = decoder_priors
        self._alphabet, self._priors = decoder_priors.alphabet, decoder_priors.plain
        self._with_histories, self._grammar = with_histories, grammar
        self._bias = np.zeros(len(self._alphabet)) if labels is None else self._bias_for(labels)
        self._plain = lru_cache(64)(lambda c: np.log(self._priors.distribution(c) + 1e-30))

    def log_prior(self, beliefs: dict[Slots, Belief], path: Slots) -> Floats:
        """Given the parent's best symbol, if that mostly accounts for the slot's being filled."""
        if not path:
            return np.asarray(self._plain(ROOT) + self._bias)
        parent, slot = beliefs[path[:-1]], path[-1]
        is_trusted = parent.probability >= TRUSTED * parent.filled[slot]
        if not is_trusted or slot not in self._alphabet.slots(parent.best):
            return np.asarray(self._plain(ANYTHING) + self._bias)
        context = int(self._priors.context(parent.best, slot))
        log_prior = self._plain(context) + self._bias
        if self._with_histories:
            log_prior = self._refined(log_prior, context, self._neighbours(beliefs, path, context))
        families = self._alphabet.families
        inner = slice(FIRST_LABEL + len(self._alphabet.labels), None)
        if self._grammar is not None and parent.best >= FIRST_LABEL and slot <= FAN:
            keys = edge_keys(families[parent.best], slot, families[inner])
            log_prior[inner] += NEVER * ~np.isin(keys, self._grammar)
        return np.asarray(log_prior)

    def _neighbours(self, beliefs: dict[Slots, Belief], path: Slots, context: int) -> list[int]:
        """The nearest left siblings, then the grandparent, as far as they are known."""
        found: list[int] = []
        for other in left_siblings(path, context) + [path[:-2]] * (len(path) > 1):
            if other not in beliefs or beliefs[other].probability < TRUSTED:
                break
            family = int(self._alphabet.families[beliefs[other].best])
            found.append(family if len(other) == len(path) else ~family)
        return found

    def _refined(self, log_prior: Floats, context: int, neighbours: list[int]) -> Floats:
        histories = self._decoder_priors.histories
        history = histories.find(context, neighbours)
        if history < 0:
            return log_prior
        listed = histories.symbols(history)
        log_prior = log_prior + np.log(histories.rest[history])
        log_prior[listed] = np.log(histories.listed[history, : len(listed)]) + self._bias[listed]
        return np.asarray(log_prior)

    def _bias_for(self, labels: Symbols) -> Floats:
        """Only these labels. That a rare one is among few allowed is evidence that it occurs."""
        families = np.r_[np.arange(FIRST_LABEL), self._alphabet.families[FIRST_LABEL:]]
        frequency = np.bincount(families, self._priors.broadest[ANYTHING])[families]
        nodes = len(labels) * (1 + len(labels) / REPEATING_LABELS)
        expected = (frequency * nodes).clip(1e-9, 1)
        bias = np.where(np.isin(families, labels), -np.log(expected), NEVER)
        bias[MARKER:FIRST_LABEL] = 0
        return bias
