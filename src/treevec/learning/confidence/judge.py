"""How likely a tree is to be right, and the reasons to doubt it.

Logistic regression on the validation pairs weighs the network's scores and the *signs* of trouble.
But validation is like training, and a network is sure of itself on sources that are not. So a sign
starts with a heavy weight, which only evidence can lighten. And a *hazard*, which could make a
program do harm, cuts the confidence whatever validation shows.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treevec.errors import quoted
from treevec.learning.calls.shape import ROOT, name_in
from treevec.learning.confidence.experience import COPY, Experience
from treevec.learning.confidence.opposites import ASKS, NEGATES, UNDOES
from treevec.learning.grammar.derivation import Derivation, Written
from treevec.learning.search.beam import Beam, Reading
from treevec.learning.search.candidates import Candidate, HeadScores, Search
from treevec.networks.calibration import log_odds, logistic, regression
from treevec.tree import Tree

PRIORS = {
    "constant": (-0.5, 0.5),
    "odds": (0.6, 10.0),
    "lead": (0.0, 30.0),
    "left out": (-5.0, 0.3),
    "made up": (-5.0, 0.3),
    "disagreement": (-4.0, 0.3),
    "new children": (-5.0, 0.3),
    "guess": (-2.0, 0.5),
    "new words": (-3.5, 0.5),
    "no call": (0.0, 1.0),
}
"""Each input's weight before validation is seen, and the precision of that belief."""


HAZARD, OPPOSITE = 0.5, 0.2  # what the confidence is multiplied by
SURE = 0.9
UNFAMILIAR = "the wording is unlike that of the examples"
UNCLEAR = "the words can be read in more than one way"

LEAST_VALIDATION = 10
UNCALIBRATED = "there were too few examples to tell how far to trust it"

USUAL_SHARE, LEAST_NOVELTY, NOVELTY_WITHOUT_VALIDATION = 0.97, 0.3, 0.75
"""A source is unfamiliar if it is more novel than this share of the validation sources."""

NOVELTY_COST = 16.0
"""In nats, what a call loses against no call, times the request's novelty beyond the usual."""

_OPPOSITES = {
    NEGATES: "{} may mean that this should not be done",
    UNDOES: "{} may ask to undo this, and not to do it",
    ASKS: "{} may ask about this, and not for it",
}
_NUMBER = re.compile(r"(?:(?<![\w)])[-+\u2212\u2013])?(?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*")


@dataclass(frozen=True)
class Judge:
    """Each method takes one source's candidates, best first, and judges the first."""

    weights: HeadScores
    line: dict[str, float]  # a weight for each input
    most_novelty: float
    validated: int  # on how many sources

    @classmethod
    def fitted(
        cls,
        weights: HeadScores,
        experience: Experience,
        ranked: Sequence[Sequence[Candidate]],
        right: Sequence[bool],
    ) -> "Judge":
        """From each validation source's candidates, and whether the first is right."""
        rows = [_inputs(each, weights, experience)[0] for each in ranked]
        inputs = np.array([[row[name] for name in PRIORS] for row in rows]).reshape(-1, len(PRIORS))
        line = dict(zip(PRIORS, regression(inputs, right, PRIORS.values()), strict=True))
        best = [each[0].written for each in ranked]
        novelties = [experience.novelty(each) for each in best if not _is_no_call(each)]
        most_novelty = NOVELTY_WITHOUT_VALIDATION
        if len(novelties) >= LEAST_VALIDATION:
            most_novelty = max(float(np.quantile(novelties, USUAL_SHARE)), LEAST_NOVELTY)
        return cls(weights, line, most_novelty, len(ranked))

    def verdict(
        self, ranked: Sequence[Candidate], search: Search, lacking: list[str]
    ) -> tuple[float, list[str]]:
        """The confidence, and the reasons if it is not high. `lacking` has those of the schemas."""
        inputs, signs = _inputs(ranked, self.weights, search.experience)
        odds = sum(self.line[name] * value for name, value in inputs.items())
        # However well validation went, a small one cannot show that errors are rare.
        confidence = logistic(odds) * (self.validated + 1.5) / (self.validated + 2)
        hazards = {reason: factor for factor, reason in self._hazards(ranked[0].written, search)}
        confidence *= math.prod(hazards.values()) * (HAZARD if lacking else 1)
        if lacking:  # the other signs would say that again
            signs = {name: signs[name] for name in ("left out", "new words") if name in signs}
        reasons = [*dict.fromkeys([*lacking, *hazards, *signs.values()])] or [UNCLEAR]
        return confidence, reasons if confidence <= SURE else []

    def off_topic(self, best: Candidate, reading: Reading, search: Search) -> float:
        """The chance that there is no call, where the request is too novel to trust the network."""
        if (excess := search.experience.novelty(best.written) - self.most_novelty) <= 0:
            return 0
        no_call = Derivation.of(search.grammar, reading.source, Tree(ROOT))
        chance = Beam(search.grammar, search.stepper, reading).log_probability(no_call)
        return logistic(chance + NOVELTY_COST * excess - best.score(self.weights))

    def _hazards(self, tree: Written, search: Search) -> Iterator[tuple[float, str]]:
        experience = search.experience
        for cue in experience.opposites(tree)[:1]:
            yield OPPOSITE, _OPPOSITES[cue.kind].format(quoted(cue.word))
        for number in _cut_numbers(tree, search):
            yield HAZARD, f"it uses only a part of the number {quoted(number)}"
        if values := experience.unused_values(tree, search.grammar.copier.conversions):
            yield HAZARD, f"it leaves out {_listed(values)}"
        if not _is_no_call(tree) and experience.novelty(tree) > self.most_novelty:
            yield HAZARD, UNFAMILIAR
        if self.validated < LEAST_VALIDATION:
            yield HAZARD, UNCALIBRATED

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Judge":
        weights = HeadScores(*stored["weights"])
        if "line" in stored:
            return cls(weights, stored["line"], stored["most_novelty"], stored["validated"])
        # Format version 2 has a line for the odds alone, and does not say how many pairs gave it.
        slope, offset = stored["calibration"]
        line = {name: weight for name, (weight, _) in PRIORS.items()}
        line |= {"odds": slope, "constant": offset, "new words": 0}
        return cls(weights, line, stored["most_novelty"], 0 if (slope, offset) == (1, 0) else 100)


def _inputs(
    ranked: Sequence[Candidate], weights: HeadScores, experience: Experience
) -> tuple[dict[str, float], dict[str, str]]:
    """What the regression weighs, and the signs among it in words."""
    best, signs = ranked[0], {}
    tree, score = best.written, min(best.score(weights), 0)
    if best.left_out:
        signs["left out"] = f"it leaves out {_listed(best.left_out)}"
    if best.made_up:
        signs["made up"] = f"no word stands for {_listed(best.made_up)}"
    heads = [head for head, weight in enumerate(weights[:2]) if weight]
    if len({id(max(ranked, key=lambda each: each.scores[head])) for head in heads}) > 1:
        signs["disagreement"] = UNCLEAR
    if families := experience.new_families(tree):
        parent, *children = ("text" if name == COPY else quoted(name) for name in families[0])
        signs["new children"] = f"no example has {parent} with {', '.join(children)}"
    if guesses := experience.guesses(tree):
        signs["guess"] = f"the value of {_listed(guesses.values())} is a guess"
    if new_words := experience.new_words(tree):
        signs["new words"] = f"no example of this has {_listed(new_words[:3])}"
    inputs = {name: float(name in signs) for name in PRIORS} | {
        "constant": 1.0,
        "odds": log_odds(score),
        "lead": min([6.0, *(score - each.score(weights) for each in ranked[1:2])]) - 6,
        "new words": math.sqrt(len(new_words)),
        "no call": float(_is_no_call(tree)),
    }
    return inputs, signs


def _is_no_call(tree: Written) -> bool:
    return tree.tree.label == ROOT and tree.tree.size == 1


def _cut_numbers(tree: Written, search: Search) -> Iterator[str]:
    """The numbers that a plain copy takes without their sign, their point or some digits."""
    source, grammar = tree.source, search.grammar
    numbers = [] if source.is_tree else list(_NUMBER.finditer(source.text))
    copied, converted = set[int](), set[int]()
    for node in tree.nodes if numbers else ():
        if node.span:
            characters = range(source.starts[node.span[0]], source.end(node.span[1]))
            (converted if grammar.converts(node.action) else copied).update(characters)
    for number in numbers:
        # Several copies may share it, as an hour and a minute share `5:30`.
        needed = {at for at in range(*number.span()) if source.text[at] not in ",:/"}
        if needed & copied and needed - copied - converted:
            yield number[0]


def _listed(labels: Iterable[str]) -> str:
    return ", ".join(map(quoted, dict.fromkeys(map(name_in, labels))))
