"""What a network is told about each word: the word, its first and last letters, and its shape."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from treevec.networks.words import Words

UNKNOWN = 0

HIDING = (0.12, 0.12, 0.10, 0.09, 0.05, 0.0)
"""For each of a word's features, how often training hides it even if it is common."""


class Features:
    """Numbers for the features that training shows more than once. No other is kept."""

    def __init__(self, counts: dict[str, int]) -> None:
        self.counts = counts
        self._numbers = {feature: number for number, feature in enumerate(counts, UNKNOWN + 1)}

    @classmethod
    def of(cls, sources: Iterable[Words]) -> "Features":
        return cls.counted(Counter(word for source in sources for word in source.words))

    @classmethod
    def counted(cls, word_counts: Mapping[str, int]) -> "Features":
        counts = Counter[str]()
        for word, count in word_counts.items():
            counts.update(dict.fromkeys(_features(word), count))
        kept = {feature: count for feature, count in sorted(counts.items()) if count > 1}
        return cls(kept | {"joined": sum(word_counts.values())})

    @property
    def word_counts(self) -> dict[str, int]:
        """The words that it knows, in lower case."""
        parts = ((*feature.partition(" "), count) for feature, count in self.counts.items())
        return {word: count for kind, _, word, count in parts if kind == "word"}

    def table(self, source: Words, read_as: Sequence[str] | None = None) -> NDArray[np.int64]:
        """A row of numbers for each word. The last says that no blank comes before it."""
        numbers, joined = self._numbers, self._numbers["joined"]
        rows = [
            [numbers.get(each, UNKNOWN) for each in _features(word)]
            + [joined * source.is_joined(at)]
            for at, word in enumerate(read_as or source.words)
        ]
        return np.array(rows, np.int64)


def _features(word: str) -> tuple[str, ...]:
    lower = word.lower()
    shape = word[:1].isupper(), word.isupper(), word.isalpha(), word.isalnum(), word[:1].isdigit()
    return (
        f"word {lower}",
        f"start {lower[:4]}",
        f"long ending {lower[-3:]}",
        f"ending {lower[-2:]}",
        "shape " + "".join(["ny"[flag] for flag in (*shape, "-" in word)]),
    )
