"""Finding candidate trees for a source, and scoring them by every head."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treevec.learning.confidence.experience import Experience
from treevec.learning.grammar.derivation import Derivation, Unwritable, Written
from treevec.learning.grammar.rules import Grammar
from treevec.learning.search.beam import Beam, Reading
from treevec.learning.sources import MOST_NODES
from treevec.networks.stepper import Stepper

NARROW, WIDE = (4, 5.0), (10, 10.0)
"""A search keeps so many trees, within so many nats of the best. The wide one is for sources of
which every tree from the narrow one leaves a word out."""

LEFT_OUT_COST, MADE_UP_COST = 3.5, 2.0
"""In nats, for each word that a tree should have used, and each label that lacks its word."""

LEAST_SCORE = -25.0
"""One head's log probability counts as at least this, so that no head has a veto."""


class HeadScores(NamedTuple):
    pointer: float
    stepwise: float
    tagger: float


class Candidate(NamedTuple):
    written: Written
    scores: HeadScores  # its log probability by each head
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

    grammar: Grammar
    stepper: Stepper
    experience: Experience
    most_nodes: int  # in any training tree
    nodes_per_word: float  # the most in any training pair

    def thorough(self, reading: Reading) -> list[Candidate]:
        """Candidates from a narrow search, or from a wide one where that looks too narrow."""
        found = self.candidates(reading, *NARROW)
        if all(each.left_out for each in found):
            return self.candidates(reading, *WIDE) or found
        return found

    def candidates(self, reading: Reading, width: int, margin: float) -> list[Candidate]:
        """In no order. There are none if the search finished no tree."""
        source, chances = reading.source, reading.chances
        most_nodes = max(2 * self.most_nodes, int(self.nodes_per_word * len(source)))
        beam = Beam(self.grammar, self.stepper, reading)
        found = beam.trees(2 * min(most_nodes, MOST_NODES), width, margin)
        if chances is not None:
            tree = chances.likeliest(len(source), lambda *choice: self._label(reading, *choice))
            if tree.size <= MOST_NODES and all(tree != each.tree for each, _ in found):
                with suppress(Unwritable):
                    at_once = Derivation.of(self.grammar, source, tree)
                    found.append((at_once, beam.log_probability(at_once)))
        candidates = []
        for each, stepwise in found:
            tagger = float(reading.tags[np.arange(len(source)), each.tags(self.grammar)].sum())
            scores = HeadScores(self._pointer_score(reading, each), stepwise, tagger)
            left_out = self.experience.left_out(each)
            if self.grammar.are_calls:
                values = self.experience.unused_values(each, self.grammar.copier.conversions)
                left_out += [value for value in values if value not in left_out]
            candidates.append(Candidate(each, scores, left_out, self.experience.made_up(each)))
        return candidates

    def _label(self, reading: Reading, place: int, choice: int) -> str:
        """What the pointer head writes if a node at this place makes this choice."""
        grammar = self.grammar
        if choice < len(grammar.symbols):
            return grammar.symbols[choice][0]
        if place >= len(reading.source):  # a free place has nothing to copy
            return ""
        span = place, int(reading.span_ends[place].argmax())
        return grammar.copier.label(reading.source, span, choice - len(grammar.symbols))

    def _pointer_score(self, reading: Reading, tree: Written) -> float:
        if (chances := reading.chances) is None:
            return 0.0
        fixed, kinds = len(self.grammar.symbols), chances.kind.shape[-1]
        labelled = np.zeros((len(tree.nodes), len(chances.root)), np.float32)
        for number, node in enumerate(tree.nodes):
            if not node.spans:
                labelled[number] = chances.label[:, node.action]
        for number, pattern, first, last in tree.copies(self.grammar):
            nodes = slice(first * kinds, (first + 1) * kinds)
            ending = 1 if last < 0 else np.exp(reading.span_ends[first, last])
            labelled[number, nodes] += ending * chances.label[nodes, fixed + pattern]
        return chances.log_probability(tree.tree, labelled)
