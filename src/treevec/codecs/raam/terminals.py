"""The patterns that stand for labels at (S)RAAM's input."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.hashing import unit_vectors, utf8
from treevec.codecs.raam.subtrees import Floats, Indices
from treevec.errors import TreevecError, quoted

ENCODINGS = ("one-hot", "binary", "dense")
DENSE_DIM = 16
LEAST_SEPARATION = 1e-2
ZERO = -1
"""The index of a label that has no pattern. Tables of patterns end in a row of zeros for it."""


class Terminals:
    """The known labels, each with a non-zero pattern. `patterns` is None for one-hot ones."""

    def __init__(self, labels: list[str], patterns: Floats | None) -> None:
        self.labels = labels
        self.index = {label: i for i, label in enumerate(labels)}
        self.patterns = None
        self.width = len(labels)
        self.energies = np.append(np.ones(len(labels)), 0)  # each pattern's squared norm
        if patterns is not None:
            self.width = patterns.shape[1]
            self.patterns = np.vstack([patterns, np.zeros(self.width)])
            self.energies = np.square(self.patterns).sum(axis=1)
        self.least_energy = float(self.energies[:ZERO].min())

    @classmethod
    def of(cls, labels: list[str], encoding: str | Mapping[str, Floats], seed: int) -> "Terminals":
        """Patterns for `labels`, by one of `ENCODINGS` or from the user's own."""
        if not labels:
            raise TreevecError("every label in these trees is nil or empty: leave out nil=")
        if encoding == "one-hot":
            return cls(labels, None)
        if encoding == "binary":
            numbers = np.arange(1, len(labels) + 1)[:, None]
            return cls(labels, (numbers >> np.arange(len(labels).bit_length()) & 1).astype(float))
        if isinstance(encoding, str):
            keys = [b"sraam %d " % seed + utf8(label) for label in labels]
            return cls(labels, unit_vectors(keys, DENSE_DIM))
        for label in labels:
            if label not in encoding:
                remedy = "give one for every label, those of inner nodes too"
                raise TreevecError(f"terminals has no pattern for {quoted(label)}: {remedy}")
        terminals = cls(labels, np.array([encoding[label] for label in labels]))
        terminals._refuse_lookalikes()
        return terminals

    def indices(self, labels: Iterable[str]) -> Indices:
        """Each label's index, or `ZERO`."""
        return np.array([self.index.get(label, ZERO) for label in labels], np.intp)

    @cached_property
    def separation(self) -> float:
        """The least distance from a pattern to any positive multiple of another, or to zero."""
        cosine = self._closest_pair[0]
        return float(np.sqrt(self.least_energy * max(0, 1 - cosine**2)))

    @cached_property
    def _closest_pair(self) -> tuple[float, int, int]:
        best = (0.0, 0, 0)
        if self.patterns is None:
            return best
        units = self.patterns[:ZERO] / np.sqrt(self.energies[:ZERO, None])
        for start in range(0, len(units), 512):
            cosines = np.triu(units[start : start + 512] @ units[start:].T, 1)
            row, column = divmod(int(cosines.argmax()), cosines.shape[1])
            best = max(best, (float(cosines[row, column]), start + row, start + column))
        return best

    def _refuse_lookalikes(self) -> None:
        # Vectors decode at any scale, so length alone cannot tell two patterns apart.
        cosine, first, second = self._closest_pair
        if 1 - cosine**2 < LEAST_SEPARATION**2:
            both = f"the patterns of {quoted(self.labels[first])} and {quoted(self.labels[second])}"
            raise TreevecError(f"{both} point the same way: give each label a direction of its own")


def own_patterns(
    given: Mapping[str, ArrayLike], nil: str | None
) -> tuple[dict[str, Floats], str | None]:
    """The user's patterns, checked, and the nil label: one given as zeros is taken for it."""
    patterns: dict[str, Floats] = {}
    for label, values in given.items():
        try:
            pattern = np.array(values, np.float64)
        except (TypeError, ValueError):
            pattern = np.array(np.nan)
        shape = next(iter(patterns.values()), pattern).shape
        if pattern.ndim != 1 or pattern.shape != shape or not np.isfinite(pattern).all():
            remedy = "give every label a list of finite numbers, all of one length"
            raise TreevecError(f"the pattern of {label!r} is unusable: {remedy}")
        if not pattern.any() and label not in ("", nil):
            if nil is not None:
                raise TreevecError(f"{nil!r} and {label!r} are both zeros: keep that for nil alone")
            nil = label
        patterns[label] = pattern
    if nil is None and "" in patterns and not patterns[""].any():
        nil = ""
    return patterns, nil
