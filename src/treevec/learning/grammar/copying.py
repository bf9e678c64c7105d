"""How labels are copied from a source, learned from the pairs alone.

A *pattern* makes a label of a span of words: fixed text, the span in some *form*, and fixed text.
`Virginia` becomes `'virginia'` by a quote, the lower-case form, and a quote.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from treevec.learning.sources import Pair
from treevec.networks.words import Span, Words

STEM = "stem"
"""The form that is a word's stem, such as `bake` for `baked`."""

FORMS: dict[str, Callable[[str], str]] = {
    "typed": str,
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "snake": lambda text: "_".join(text.lower().split()),
}

MOST_PATTERNS = 12
MOST_AROUND = 3
"""The most words of fixed text on each side of a copy."""

SAMPLE = 4000
"""Patterns are found in at most this many pairs."""

LEAST_SHARED = 3
"""A word starts with at least this many letters of its stem, and with all but the last."""

MOST_ENDING = 5
"""A new form of a stem has fewer letters than this after that start."""

LEAST_AGREEMENT = 0.9
"""A word's stem must be a leaf in this share of the pairs where the word itself is not."""


class Pattern(NamedTuple):
    before: str
    form: str
    after: str


class SpanIndex:
    """Finds a source's spans by their text, whatever its case, blanks and underscores."""

    def __init__(self, source: Words, stem: Callable[[str], str]) -> None:
        self.source = source
        self._single: defaultdict[str, list[Span]] = defaultdict(list)
        keys = [_key(word) for word in source.words]
        for place, (word, key) in enumerate(zip(source.words, keys, strict=True)):
            for each in {key, _key(stem(word))}:
                self._single[each].append((place, place))
        self._joined = "" if source.is_tree else "".join(keys)
        ends = list(accumulate(map(len, keys)))
        self._first_at = {end - len(keys[place]): place for place, end in enumerate(ends)}
        self._last_at = {end: place for place, end in reversed(list(enumerate(ends)))}

    def like(self, text: str) -> list[Span]:
        key = _key(text)
        spans = list(self._single.get(key, ()))
        at = self._joined.find(key) if key else -1
        while at >= 0:
            first, last = self._first_at.get(at), self._last_at.get(at + len(key))
            if first is not None and last is not None and first < last:
                spans.append((first, last))
            at = self._joined.find(key, at + 1)
        return sorted(spans)


@dataclass(frozen=True)
class Copier:
    """The patterns, and the stems: leaves spelled like a word that nearly always come with it."""

    patterns: list[Pattern]
    stems: dict[str, str]

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Copier":
        plain = cls([Pattern("", "typed", "")], _stems(pairs))
        sample = pairs[:: len(pairs) // SAMPLE + 1]
        return cls(plain.patterns + plain._further_patterns(sample), plain.stems)

    def index(self, source: Words) -> SpanIndex:
        return SpanIndex(source, self._stem)

    def label(self, source: Words, span: Span, pattern: int) -> str:
        """The label that a pattern makes of a span."""
        before, form, after = self.patterns[pattern]
        return before + self._formed(source.typed(*span), form) + after

    def spans(self, index: SpanIndex, label: str, pattern: int) -> list[Span]:
        """The spans of which a pattern makes this label."""
        before, form, after = self.patterns[pattern]
        if not (label.startswith(before) and label.endswith(after)):
            return []
        return self._spans_of(index, label[len(before) : len(label) - len(after)], form)

    def _spans_of(self, index: SpanIndex, text: str, form: str) -> list[Span]:
        typed = index.source.typed
        return [span for span in index.like(text) if self._formed(typed(*span), form) == text]

    def _formed(self, text: str, form: str) -> str:
        return self._stem(text) if form == STEM else FORMS[form](text)

    def _stem(self, word: str) -> str:
        """A new form of a known stem gets that stem. No stem is ever made up."""
        if word in self.stems or not self.stems:
            return self.stems.get(word, word)
        starts = (word[:end] for end in range(len(word), max(len(word) - MOST_ENDING, 0), -1))
        return next(filter(None, map(self._stem_starting.get, starts)), word)

    @cached_property
    def _stem_starting(self) -> dict[str, str]:
        return {_start(stem): stem for stem in sorted(self.stems.values())}

    def _further_patterns(self, pairs: Sequence[Pair]) -> list[Pattern]:
        """Greedy set cover: again and again, the pattern that explains the most labels left."""
        left: set[tuple[str, frozenset[Pattern]]] = set()
        for source, tree in pairs:
            index = self.index(source)
            for label in set(tree.preorder()[0]):
                if not self.spans(index, label, 0):
                    left.add((label, frozenset(self._explanations(index, label))))
        explained = {(pattern, label) for label, patterns in left for pattern in patterns}
        rank = {form: number for number, form in enumerate([*FORMS, STEM])}
        found: list[Pattern] = []
        while explained and len(found) < MOST_PATTERNS:
            gains = Counter(pattern for pattern, _ in explained)
            best = min(gains, key=lambda p: (-gains[p], len(p.before + p.after), rank[p.form], p))
            if gains[best] < 2:
                break
            found.append(best)
            left = {(label, patterns) for label, patterns in left if best not in patterns}
            explained = {(pattern, label) for label, patterns in left for pattern in patterns}
        return found

    def _explanations(self, index: SpanIndex, label: str) -> Iterator[Pattern]:
        for before, middle, after in _cuts(label):
            if index.like(middle):
                for form in (*FORMS, STEM):
                    if self._spans_of(index, middle, form):
                        yield Pattern(before, form, after)


def _key(text: str) -> str:
    return "".join(text.casefold().replace("_", "").split())


@lru_cache(maxsize=2**14)
def _cuts(label: str) -> list[tuple[str, str, str]]:
    """The ways to cut a label into fixed text, a middle that has a letter or digit, fixed text."""
    words = Words.split(label)
    starts = {0, *words.starts[: MOST_AROUND + 1]}
    ends = {len(label), *map(words.end, range(len(words))[-MOST_AROUND - 1 :])}
    return [
        (label[:start], label[start:end], label[end:])
        for start, end in product(starts, ends)
        if any(map(str.isalnum, label[start:end]))
    ]


def _stems(pairs: Sequence[Pair]) -> dict[str, str]:
    """Such as `bake` for `baked`, and `study` for `studied`."""
    alone, together = Counter[str](), Counter[tuple[str, str]]()
    for source, tree in pairs:
        leaves = (label for label, arity in zip(*tree.preorder(), strict=True) if not arity)
        pieces = {piece for label in leaves for piece in _words_of(label)}
        spare = pieces.difference(source.words, map(str.lower, source.words))
        for word in set(source.words) - pieces:
            alone[word] += 1
            together.update((word, piece) for piece in spare if _is_like_a_stem(word, piece))
    return {
        word: piece
        for (word, piece), count in sorted(together.items(), key=lambda item: item[::-1])
        if count >= LEAST_AGREEMENT * alone[word]
    }


@lru_cache(maxsize=2**14)
def _words_of(label: str) -> tuple[str, ...]:
    return tuple(filter(str.isalpha, Words.split(label).words))


def _is_like_a_stem(word: str, piece: str) -> bool:
    return len(piece) >= LEAST_SHARED and word.startswith(_start(piece))


def _start(stem: str) -> str:
    """What every form of a stem starts with."""
    return stem[: max(LEAST_SHARED, len(stem) - 1)]
