"""How likely a tree is to be right, and the reasons to doubt it.

The heads' joint probability is calibrated on the validation pairs. But those are like the training
pairs, and a network is sure of itself on sources that are not. So each *sign* of trouble also caps
the confidence, at the share of validation trees with that sign that were right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treevec.errors import quoted
from treevec.learning.confidence.experience import COPY, Experience
from treevec.learning.search.candidates import Candidate, HeadScores
from treevec.networks.calibration import Calibration

LEFT_OUT, MADE_UP, DISAGREEMENT, NEW_CHILDREN, UNFAMILIAR = SIGNS = (
    "left out",
    "made up",
    "disagreement",
    "new children",
    "unfamiliar",
)

PRIOR_RIGHT, PRIOR_TREES = 0.75, 2.25
"""A sign that validation never shows caps the confidence at a third."""

MOST_IF_UNFAMILIAR = 0.5
USUAL_SHARE, LEAST_NOVELTY, NOVELTY_WITHOUT_VALIDATION = 0.95, 0.3, 0.75
"""A source is unfamiliar if it is more novel than this share of the validation sources."""


@dataclass(frozen=True)
class Judge:
    """Each method takes one source's candidates, best first, and judges the first."""

    weights: HeadScores
    calibration: Calibration
    most_novelty: float
    caps: dict[str, float]

    @classmethod
    def fitted(
        cls,
        weights: HeadScores,
        experience: Experience,
        ranked: Sequence[Sequence[Candidate]],
        right: Sequence[bool],
    ) -> "Judge":
        """From each validation source's candidates, and whether the first is right."""
        if ranked:
            novelties = [experience.novelty(each[0].derivation) for each in ranked]
            most_novelty = max(float(np.quantile(novelties, USUAL_SHARE)), LEAST_NOVELTY)
            calibration = Calibration.fitted([_log_probability(e, weights) for e in ranked], right)
        else:
            most_novelty, calibration = NOVELTY_WITHOUT_VALIDATION, Calibration()
        uncapped = cls(weights, calibration, most_novelty, {})
        signs = [uncapped.signs(each, experience) for each in ranked]
        caps = {}
        for sign in SIGNS:
            hits = [hit for hit, shown in zip(right, signs, strict=True) if sign in shown]
            caps[sign] = (sum(hits) + PRIOR_RIGHT) / (len(hits) + PRIOR_TREES)
        caps[UNFAMILIAR] = min(caps[UNFAMILIAR], MOST_IF_UNFAMILIAR)
        return cls(weights, calibration, most_novelty, caps)

    def confidence(self, ranked: Sequence[Candidate], signs: dict[str, str]) -> float:
        calibrated = self.calibration.confidence(_log_probability(ranked, self.weights))
        return min([calibrated, *(self.caps[sign] for sign in signs)])

    def signs(self, ranked: Sequence[Candidate], experience: Experience) -> dict[str, str]:
        """The signs that the first candidate shows, each with the reason in words."""
        best, signs = ranked[0], {}
        if best.left_out:
            words = ", ".join(map(quoted, dict.fromkeys(best.left_out)))
            signs[LEFT_OUT] = f"it leaves out {words}, which training's trees do not"
        if best.made_up:
            labels = ", ".join(map(quoted, dict.fromkeys(best.made_up)))
            signs[MADE_UP] = f"no word stands for {labels}, as one does in training"
        pointer = max(ranked, key=lambda each: each.scores.pointer)
        stepwise = max(ranked, key=lambda each: each.scores.stepwise)
        if self.weights.pointer and pointer is not stepwise:
            signs[DISAGREEMENT] = "the pointer head and the stepwise head prefer different trees"
        if families := experience.new_families(best.derivation):
            parent, *children = ("text" if name == COPY else quoted(name) for name in families[0])
            signs[NEW_CHILDREN] = f"training never shows {parent} over {', '.join(children)}"
        if (novelty := experience.novelty(best.derivation)) > self.most_novelty:
            share = f"{novelty:.0%} of its pairs of neighbouring words are new"
            signs[UNFAMILIAR] = f"the source is unlike those of training: {share}"
        return signs

    def stored(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Judge":
        weights, calibration = HeadScores(*stored["weights"]), Calibration(*stored["calibration"])
        return cls(weights, calibration, stored["most_novelty"], stored["caps"])


def _log_probability(ranked: Sequence[Candidate], weights: HeadScores) -> float:
    return min(ranked[0].score(weights), 0)
