"""What a network is told about each word: the word, its first and last letters, and its shape."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from treevec.networks.words import Words

UNKNOWN = 0

HIDING = (0.12, 0.12, 0.10, 0.09, 0.05, 0.0)
"""For each of a word's features, how often training hides it even if it is common."""


class Features:
    """Numbers for the features that training shows more than once."""

    def __init__(self, word_counts: dict[str, int]) -> None:
        self.word_counts = word_counts
        counts = Counter[str]()
        for word, count in word_counts.items():
            counts.update(dict.fromkeys(_features(word), count))
        self.counts = {feature: count for feature, count in sorted(counts.items()) if count > 1}
        self.counts["joined"] = sum(word_counts.values())
        self._numbers = {feature: number for number, feature in enumerate(self.counts, UNKNOWN + 1)}
        self._known = {word: self._numbered(word) for word in word_counts}

    @classmethod
    def of(cls, sources: Iterable[Words]) -> "Features":
        counts = Counter(word for source in sources for word in source.words)
        return cls(dict(sorted(counts.items())))

    def table(self, source: Words) -> NDArray[np.int64]:
        """A row of numbers for each word. The last says that no blank comes before it."""
        joined = self._numbers["joined"]
        rows = [
            (*(self._known.get(word) or self._numbered(word)), joined * source.is_joined(place))
            for place, word in enumerate(source.words)
        ]
        return np.array(rows, np.int64)

    def _numbered(self, word: str) -> tuple[int, ...]:
        return tuple(self._numbers.get(feature, UNKNOWN) for feature in _features(word))


def _features(word: str) -> tuple[str, ...]:
    lower = word.lower()
    shape = word[:1].isupper(), word.isupper(), word.isalpha(), word.isalnum(), word[:1].isdigit()
    return (
        f"word {lower}",
        f"start {lower[:4]}",
        f"long ending {lower[-3:]}",
        f"ending {lower[-2:]}",
        "shape " + "".join("ny"[flag] for flag in (*shape, "-" in word)),
    )
