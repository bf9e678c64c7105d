"""Tests on measured figures. Each gives True, False, or None where the run cannot tell."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

TAIL = 0.025  # every interval is a 95% one
FEWEST_FOR_A_MEAN = 3
FEWEST_WITHOUT_EXCEPTION = 150
"""No exception in this many cases puts the rate of exceptions under 2%."""

Answer = bool | None


class Interval(NamedTuple):
    """Where a true figure lies.

    >>> share(90, 100).above(0.5), share(3, 4).above(0.5), share(10, 100).above(0.5)
    (True, None, False)
    """

    low: float
    high: float

    def above(self, limit: float) -> Answer:
        return True if self.low > limit else False if self.high <= limit else None

    def below(self, limit: float) -> Answer:
        return Interval(-self.high, -self.low).above(-limit)

    def within(self, low: float, high: float) -> Answer:
        return every([self.above(low), self.below(high)])


def share(count: float, total: int) -> Interval:
    """Clopper and Pearson's interval for `count` successes in `total` trials."""
    if not total:
        return Interval(0, 1)
    return Interval(*stats.binomtest(round(count), total).proportion_ci(1 - 2 * TAIL))


def around(value: float, standard_error: float) -> Interval:
    """The interval of a figure whose error is normal."""
    reach = stats.norm.isf(TAIL) * standard_error
    return Interval(value - reach, value + reach)


def mean(values: ArrayLike) -> Interval:
    """Student's interval for the mean of independent trials; too few leave it unbounded."""
    trials = np.asarray(values, float)
    if len(trials) < FEWEST_FOR_A_MEAN:
        return Interval(-math.inf, math.inf)
    reach = stats.t.isf(TAIL, len(trials) - 1) * trials.std(ddof=1) / len(trials) ** 0.5
    return Interval(trials.mean() - reach, trials.mean() + reach)


def gap(first: Interval, second: Interval) -> Interval:
    """How much one figure exceeds another; on the wide side."""
    return Interval(first.low - second.high, first.high - second.low)


def always(successes: float, total: int) -> Answer:
    """One exception refutes it, but it takes many cases to bear it out."""
    return False if round(successes) < total else given(total >= FEWEST_WITHOUT_EXCEPTION, True)


def every(answers: Iterable[Answer]) -> Answer:
    """False if any is, and otherwise True only if all are."""
    listed = list(answers)
    return False if False in listed else None if None in listed or not listed else True


def given(large_enough: bool, answer: Answer) -> Answer:
    """An answer that counts only if the run is as large as the claim."""
    return bool(answer) if large_enough and answer is not None else None
