"""The one exception, and the checks that several modules share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

TINY, HUGE = sys.float_info.min, sys.float_info.max  # for "above 0", and for "finite"
SHARE = TINY, 1, "above 0 and at most 1"


class TreevecError(ValueError):
    """Something is wrong with the input; the message says what, where, and what to do.

    Any call raises it for an argument of the wrong type, shape or range, for NaN, for an object
    that is not fitted yet, and for a file that is missing, damaged, foreign or cannot be written.
    A docstring's `Raises` lists only the causes beyond those.

    >>> try:
    ...     treevec.CompactCodec(dim=8)
    ... except treevec.TreevecError as error:
    ...     print(error)
    dim (or "auto") must be a whole number of at least 64, not 8
    """


class ItemError(TreevecError):
    """An error in one tree or row of a batch, which can be renumbered for the whole stream."""

    def __init__(self, noun: str, index: int, problem: str) -> None:
        super().__init__(noun, index, problem)
        self.noun, self.index, self.problem = noun, index, problem

    def __str__(self) -> str:
        return f"{self.noun} {self.index}: {self.problem}"


@contextmanager
def counting_from(offset: int) -> Iterator[None]:
    """Renumber errors from a batch that starts at item `offset` of its stream."""
    try:
        yield
    except ItemError as error:
        raise ItemError(error.noun, error.index + offset, error.problem) from None


class MissingExtraError(TreevecError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into one line on how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the treevec folder'
        ) from None


def callers_level() -> int:
    """The `stacklevel` at which a warning points to the first frame outside treevec."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("treevec."):
        frame, level = frame.f_back, level + 1
    return level


def whole_number(name: str, value: object, least: int) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise TreevecError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, least: float, most: float, wanted: str) -> float:
    """`value` as a float, if it is in this range, which `wanted` puts in words."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        raise TreevecError(f"{name} must be {wanted}, not {value!r}")
    return float(value if value < HUGE else HUGE)


def quoted(text: str, limit: int = 60) -> str:
    """A user's text, short and with control characters escaped, for use in a message."""
    return repr(text) if len(text) <= limit else f"{text[:limit]!r}..."
