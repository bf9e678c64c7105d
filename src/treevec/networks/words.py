"""Text, lists of words and trees as the same thing: words, each linked to its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.errors import needs_extra
from treevec.tree import links

Span = tuple[int, int]  # the first and the last of a run of words
OFFSETS = np.array([-2, -1, 1, 2])  # where a word's neighbours are in a sentence
TREE_NEIGHBOURS = 5
TREE_LINKS = 9

# Scripts that put no blanks between words. Each of their characters counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=Complex_Context}"
_NUMBER = r"\d+(?:[.,]\d+)*"
_WORD = rf"{_NUMBER}|[\w--[{_UNSPACED}]]+|(?=\S)\X"


@dataclass(frozen=True, slots=True)
class Words:
    """A source's words, and where each starts in its text. A tree's are its labels in preorder."""

    words: tuple[str, ...]
    text: str
    starts: tuple[int, ...]
    arities: tuple[int, ...] | None = None

    @classmethod
    def split(cls, text: str) -> "Words":
        """Raw text as words, numbers and single symbols.

        >>> Words.split("It's $9.50 at 5pm, 東京").words
        ('It', "'", 's', '$', '9.50', 'at', '5', 'pm', ',', '東', '京')
        """
        found = list(compiled(_WORD).finditer(text))
        return cls(tuple(word[0] for word in found), text, tuple(word.start() for word in found))

    @classmethod
    def given(cls, words: Sequence[str], arities: tuple[int, ...] | None = None) -> "Words":
        """Words that are split already."""
        starts = tuple(accumulate((len(word) + 1 for word in words), initial=0))
        return cls(tuple(words), " ".join(words), starts[:-1], arities)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def is_tree(self) -> bool:
        return self.arities is not None

    def end(self, place: int) -> int:
        return self.starts[place] + len(self.words[place])

    def typed(self, first: int, last: int) -> str:
        return self.text[self.starts[first] : self.end(last)]

    def is_joined(self, place: int) -> bool:
        """Whether a word follows the one before it with no blank between."""
        return place > 0 and self.starts[place] == self.end(place - 1)

    def replaced(self, span: Span, other: "Words", other_span: Span) -> "Words":
        """This sentence with a run of another's words in place of a run of its own."""
        (first, last), (other_first, other_last) = span, other_span
        start, end, inserted = self.starts[first], self.end(last), other.typed(*other_span)
        taken = slice(other_first, other_last + 1)
        starts = (
            *self.starts[:first],
            *(at - other.starts[other_first] + start for at in other.starts[taken]),
            *(at - end + start + len(inserted) for at in self.starts[last + 1 :]),
        )
        words = self.words[:first] + other.words[taken] + self.words[last + 1 :]
        return Words(words, self.text[:start] + inserted + self.text[end:], starts)

    @property
    def links(self) -> NDArray[np.int64]:
        """For each word, the places of its neighbours, or -1."""
        return _sentence_links(len(self)) if self.arities is None else _tree_links(self.arities)


@cache
def compiled(pattern: str) -> Any:
    """By the `regex` package, which knows Unicode's scripts and properties."""
    with needs_extra("text"):
        import regex
    return regex.compile(pattern, regex.VERSION1)


@lru_cache(maxsize=1000)
def _sentence_links(length: int) -> NDArray[np.int64]:
    places = np.arange(length)[:, None] + OFFSETS
    return np.where((places >= 0) & (places < length), places, -1)


@lru_cache(maxsize=2**14)
def _tree_links(arities: tuple[int, ...]) -> NDArray[np.int64]:
    """Parent, both siblings, first and last child; then two more children from either end."""
    table = np.full((len(arities), TREE_LINKS), -1)
    children: list[list[int]] = [[] for _ in arities]
    for node, (parent, index) in enumerate(links(arities)):
        table[node, 0] = parent
        if index:
            table[node, 1], table[children[parent][-1], 2] = children[parent][-1], node
        if node:
            children[parent].append(node)
    for node, below in enumerate(children):
        ends = [child for pair in zip(below[:3], below[::-1], strict=False) for child in pair]
        table[node, 3 : 3 + len(ends)] = ends
    return table
