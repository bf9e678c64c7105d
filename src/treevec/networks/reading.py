"""From words to the features and tokens that a network reads, in batches. It needs no torch."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.storage import Tensors, unpack_labels
from treevec.errors import needs_extra
from treevec.networks.graphs import Arrays, Graph
from treevec.networks.words import Words

UNKNOWN = 0

HIDING = (0.12, 0.12, 0.10, 0.09, 0.05, 0.0)
"""For each of a word's features, how often training hides it even if it is common."""

Numbers = NDArray[np.int64]

TOKENS_AT_ONCE = 768  # the most that a pretrained model reads together, padding included
NO_TOKEN = -1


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


class Window(NamedTuple):
    """Tokens that a pretrained model reads together, and each token and word that overlap."""

    tokens: list[int]
    overlaps: list[tuple[int, int]]


class Input(NamedTuple):
    features: Numbers
    links: Numbers
    windows: list[Window]

    @property
    def cost(self) -> int:
        """Its length in words, or in a pretrained model's tokens if those are more."""
        return max(len(self.features), sum(len(window.tokens) for window in self.windows))


@dataclass(frozen=True)
class Reader:
    features: Features
    tokenizer: Any  # that of the pretrained model, or None

    @classmethod
    def restored(cls, tensors: Tensors) -> "Reader":
        """That of an exported file."""
        if not (description := unpack_labels("pretrained", tensors)):
            return cls(stored_features(tensors), None)
        with needs_extra("onnx"):
            from tokenizers import Tokenizer
        return cls(stored_features(tensors), Tokenizer.from_str(description[1]))

    def prepare(self, source: Words, read_as: Sequence[str] | None = None) -> Input:
        """`read_as` stands in for the words, except before a pretrained model."""
        windows = [] if self.tokenizer is None else windows_of(source, self.tokenizer)
        return Input(self.features.table(source, read_as), source.links, windows)

    def read(self, inputs: Sequence[Input], graphs: Mapping[str, Graph]) -> Arrays:
        """What the graphs of `WordEncoder.graphs` make of a batch."""
        features, links, lengths = joined(inputs)
        count, longest, _ = features.shape
        sums = np.zeros((count * longest, 0), np.float32)
        for rows, tokens, words in token_batches(inputs, longest):
            [states] = graphs["tokens"](rows)
            if not sums.size:
                sums = np.zeros((len(sums), states.shape[-1]), np.float32)
            summed, starts = np.unique(words, return_index=True)
            sums[summed] += np.add.reduceat(states.reshape(rows.size, -1)[tokens], starts)
        return graphs["words"](features, links, lengths, sums.reshape(count, longest, -1))


def stored_features(tensors: Tensors) -> Features:
    """A file lists the features, or the words from which they were counted."""
    name = "features" if "features.ends" in tensors else "words"
    counts = dict(zip(unpack_labels(name, tensors), tensors["counts"].tolist(), strict=True))
    return Features(counts) if name == "features" else Features.counted(counts)


def windows_of(source: Words, tokenizer: Any) -> list[Window]:
    # The tokenizer refuses lone surrogates. A question mark keeps the offsets.
    encoding = tokenizer.encode(source.text.encode(errors="replace").decode())
    ends = [source.end(place) for place in range(len(source))]
    windows = []
    for window in (encoding, *encoding.overflowing):
        overlaps = [
            (token, word)
            for token, (start, end) in enumerate(window.offsets)
            for word in range(bisect_right(ends, start), bisect_left(source.starts, end))
        ]
        windows.append(Window(window.ids or [0], overlaps))
    return windows


def joined(inputs: Sequence[Input]) -> tuple[Numbers, Numbers, Numbers]:
    """A batch's features and links, padded, and its lengths."""
    features, links = [each.features for each in inputs], [each.links for each in inputs]
    return stacked(features, UNKNOWN), stacked(links, -1), np.array([*map(len, features)])


def token_batches(inputs: Sequence[Input], longest: int) -> Iterator[tuple[Numbers, ...]]:
    """Windows of like length, padded; and each token and word that overlap, in order of words.

    Both are counted through their batch, in which each source has room for `longest` words.
    """
    windows = [(row, window) for row, each in enumerate(inputs) for window in each.windows]
    lengths = [len(window.tokens) for _, window in windows]
    order = sorted(range(len(windows)), key=lengths.__getitem__)
    for batch in batches_by_length(order, lengths, len(order), TOKENS_AT_ONCE):
        rows = stacked([np.array(windows[at][1].tokens) for at in batch], NO_TOKEN)
        pairs = sorted(
            (windows[at][0] * longest + word, number * rows.shape[1] + token)
            for number, at in enumerate(batch)
            for token, word in windows[at][1].overlaps
        )
        words, tokens = np.array(pairs, np.int64).reshape(-1, 2).T
        yield rows, tokens, words


def stacked(tables: Sequence[NDArray[Any]], padding: int) -> NDArray[Any]:
    """Tables of any lengths, as one array."""
    shape = len(tables), max(map(len, tables)), *tables[0].shape[1:]
    whole = np.full(shape, padding, tables[0].dtype)
    for row, table in zip(whole, tables, strict=True):
        row[: len(table)] = table
    return whole


def batches_by_length(
    rows: Iterable[int], lengths: Sequence[int], most_rows: int, most_words: int
) -> list[list[int]]:
    """Rows in runs, which are shorter where sources are long. Padding counts as words."""
    found: list[list[int]] = []
    longest = 0
    for row in rows:
        longest = max(longest, lengths[row])
        if not found or len(found[-1]) == most_rows or (len(found[-1]) + 1) * longest > most_words:
            found.append([])
            longest = lengths[row]
        found[-1].append(row)
    return found
