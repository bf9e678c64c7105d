"""From a network's own probability to the chance of being right, by Platt scaling."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_LOG_ODDS = 9.0
"""Beyond this, a network's probability says no more."""

LEAST_HELD_OUT = 20
"""Fewer sentences say too little, so a parser that has fewer to spare is not calibrated."""

UNCALIBRATED = 0.5
"""The confidence of such a parser is this share of its networks' probability."""

PRIOR = np.array([0.6, -0.5])
PRIOR_PRECISION = np.diag([10.0, 0.5])
"""Networks are too sure of themselves. With few validation items, this belief prevails."""


class Calibration(NamedTuple):
    """A line from a network's log odds to the log odds of being right."""

    slope: float
    offset: float

    @classmethod
    def fitted(cls, log_probabilities: Sequence[float], right: Sequence[bool]) -> "Calibration":
        """Logistic regression with a Gaussian prior, by Newton's method."""
        inputs = np.array([(_log_odds(each), 1) for each in log_probabilities]).reshape(-1, 2)
        line = PRIOR.copy()
        for _ in range(50):
            chances = (1 + np.tanh(inputs @ line / 2)) / 2
            gradient = inputs.T @ (chances - right) + PRIOR_PRECISION @ (line - PRIOR)
            curvature = (inputs.T * chances * (1 - chances)) @ inputs + PRIOR_PRECISION
            line -= np.linalg.solve(curvature, gradient).clip(-0.25, 0.25)
        return cls(max(float(line[0]), 0.05), float(line[1]))

    def confidence(self, log_probability: float) -> float:
        return 1 / (1 + math.exp(-self.slope * _log_odds(log_probability) - self.offset))


def _log_odds(log_probability: float) -> float:
    doubt = max(-math.expm1(min(log_probability, 0)), math.exp(-MOST_LOG_ODDS))
    return max(log_probability - math.log(doubt), -MOST_LOG_ODDS)
