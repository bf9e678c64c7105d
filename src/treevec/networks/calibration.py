"""From a network's own probability to the chance of being right, by Platt scaling."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

MOST_LOG_ODDS = 9.0  # beyond this, a network's probability says no more

PRIORS = (0.6, 10.0), (-0.5, 0.5)
"""Networks are too sure of themselves. With few validation items, this belief prevails."""


class Calibration(NamedTuple):
    """A line from a network's log odds to the log odds of being right."""

    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fitted(cls, log_probabilities: Sequence[float], right: Sequence[bool]) -> "Calibration":
        inputs = np.array([(log_odds(each), 1) for each in log_probabilities]).reshape(-1, 2)
        slope, offset = regression(inputs, right, PRIORS)
        return cls(max(slope, 0.05), offset)

    def confidence(self, log_probability: float) -> float:
        return logistic(self.slope * log_odds(log_probability) + self.offset)


def log_odds(log_probability: float) -> float:
    doubt = max(-math.expm1(min(log_probability, 0)), math.exp(-MOST_LOG_ODDS))
    return max(log_probability - math.log(doubt), -MOST_LOG_ODDS)


def logistic(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def regression(
    inputs: np.ndarray, right: Sequence[bool], priors: Iterable[tuple[float, float]]
) -> list[float]:
    """Logistic regression by Newton's method. Each weight has a prior mean, and its precision."""
    mean, precision = np.array([*priors]).T
    line = mean.copy()
    for _ in range(60):
        chances = (1 + np.tanh(inputs @ line / 2)) / 2
        gradient = inputs.T @ (chances - right) + precision * (line - mean)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(precision)
        step = np.linalg.solve(curvature, gradient)
        line -= step / max(1, 2 * np.abs(step).max())
    return list(map(float, line))
