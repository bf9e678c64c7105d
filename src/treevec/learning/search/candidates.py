"""Finding candidate trees for sources, and scoring them by every head."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from treevec.errors import ItemError
from treevec.learning.confidence.experience import Experience
from treevec.learning.grammar.derivation import Derivation, Unwritable
from treevec.learning.neural.network import Network, Reading
from treevec.learning.search.beam import beam_search
from treevec.learning.sources import MOST_NODES
from treevec.networks.pointer.likeliest import likeliest
from treevec.networks.reading import batches_by_length
from treevec.networks.words import Words

NARROW, WIDE = (4, 5.0), (10, 10.0)
"""A search keeps so many trees, within so many nats of the best. The wide one is for sources of
which every tree from the narrow one leaves a word out."""

LEFT_OUT_COST, MADE_UP_COST = 3.5, 2.0
"""In nats, for each word that a tree should have used, and each label that lacks its word."""

LEAST_SCORE = -25.0
"""One head's log probability counts as at least this, so that no head has a veto."""

BATCH, BATCH_WORDS = 96, 1200


class HeadScores(NamedTuple):
    """A number for each head."""

    pointer: float
    stepwise: float
    tagger: float


class Candidate(NamedTuple):
    """A well-formed tree for a source."""

    derivation: Derivation
    scores: HeadScores
    """Its log probability by each head."""
    left_out: list[str]
    made_up: list[str]

    def score(self, weights: HeadScores) -> float:
        """What candidates are ranked by. With weights that sum to 1, it is a log probability."""
        scores = (max(score, LEAST_SCORE) for score in self.scores)
        mean = sum(weight * score for weight, score in zip(weights, scores, strict=True))
        return mean - LEFT_OUT_COST * len(self.left_out) - MADE_UP_COST * len(self.made_up)


@dataclass
class Search:
    """Finds the stepwise head's beam of trees and the pointer head's tree, and scores them all."""

    network: Network
    experience: Experience
    most_nodes: int
    """In any training tree."""
    nodes_per_word: float
    """The most in any training pair."""

    def thorough(
        self,
        sources: Sequence[Words],
        with_pointer: bool,
        advance: Callable[[int], None] = lambda _: None,
    ) -> list[list[Candidate]]:
        """Candidates from a narrow search, and from a wide one where that looks too narrow."""
        found = self.candidates(sources, with_pointer, *NARROW, advance)
        rows = [row for row, own in enumerate(found) if all(each.left_out for each in own)]
        again = self.candidates([sources[row] for row in rows], with_pointer, *WIDE)
        for row, own in zip(rows, again, strict=True):
            found[row] = own or found[row]
        return found

    @torch.inference_mode()
    def candidates(
        self,
        sources: Sequence[Words],
        with_pointer: bool,
        beam: int,
        margin: float,
        advance: Callable[[int], None] = lambda _: None,
    ) -> list[list[Candidate]]:
        """For each source, in no order. A list is empty if the search finished no tree."""
        self.network.eval()
        lengths, found = [len(source) for source in sources], dict[int, list[Candidate]]()
        for rows in batches_by_length(np.argsort(lengths).tolist(), lengths, BATCH, BATCH_WORDS):
            batch = [sources[row] for row in rows]
            inputs = [self.network.encoder.prepare(source) for source in batch]
            reading = self.network.read(inputs, with_pointer)
            if broken := (~reading.states.whole.flatten(1).sum(1).isfinite()).nonzero().tolist():
                problem = "the network gives NaN or infinity for it: train the model again"
                raise ItemError("source", rows[broken[0][0]], problem)
            found.update(zip(rows, self._scored(batch, reading, beam, margin), strict=True))
            advance(len(rows))
        return [found[row] for row in range(len(sources))]

    def _scored(
        self, sources: list[Words], reading: Reading, beam: int, margin: float
    ) -> list[list[Candidate]]:
        most_steps = [2 * self._most_nodes_for(source) for source in sources]
        trees = beam_search(self.network, reading.source, sources, most_steps, beam, margin)
        if reading.choices is not None:
            name = partial(
                self._pointer_label, sources, reading.source.span_ends.argmax(-1).tolist()
            )
            at_once = likeliest(reading.choices, [len(source) for source in sources], name)
            for found, tree in zip(trees, at_once, strict=True):
                found += [tree] * (tree.size <= MOST_NODES)
        rows, derivations = list[int](), list[Derivation]()
        for row, found in enumerate(trees):
            for tree in dict.fromkeys(found):
                with suppress(Unwritable):
                    derivations.append(Derivation.of(self.network.grammar, sources[row], tree))
                    rows.append(row)
        scores = self.network.scores(reading, derivations, rows).tolist() if rows else []
        candidates: list[list[Candidate]] = [[] for _ in sources]
        for row, each, own in zip(rows, derivations, scores, strict=True):
            faults = self.experience.left_out(each), self.experience.made_up(each)
            candidates[row].append(Candidate(each, HeadScores(*own), *faults))
        return candidates

    def _most_nodes_for(self, source: Words) -> int:
        return min(max(2 * self.most_nodes, int(self.nodes_per_word * len(source))), MOST_NODES)

    def _pointer_label(
        self, sources: list[Words], span_ends: list[list[int]], row: int, place: int, choice: int
    ) -> str:
        grammar = self.network.grammar
        if choice < len(grammar.symbols):
            return grammar.symbols[choice][0]
        if place >= len(sources[row]):  # a free place has nothing to copy
            return ""
        span = place, span_ends[row][place]
        return grammar.copier.label(sources[row], span, choice - len(grammar.symbols))
