"""How labels are copied from a source, learned from the pairs alone.

A *pattern* makes a label of a span of words: fixed text, the span in some *form*, and fixed text.
`Virginia` becomes `'virginia'` by a quote, the lower-case form, and a quote. A form may also be
a conversion, which computes a value: `"17:30"` is a quote, the `time` of `half past five`, a quote.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from treevec.learning.sources import Pair, Utterance
from treevec.learning.values import CONVERSIONS, Value
from treevec.networks.words import Span, Words
from treevec.tree import leaves

STEM = "stem"  # the form that is a word's stem, such as `bake` for `baked`

FORMS: dict[str, Callable[[str], str]] = {
    "typed": str,
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "snake": lambda text: "_".join(text.lower().split()),
}

MOST_PATTERNS = 12
MOST_AROUND = 3  # the most words of fixed text on each side of a copy
MOST_SPANS = 50  # a label is looked for in at most this many runs of several words
UNREAD = ""  # what a conversion makes of words in which it finds no value
SAMPLE = 4000  # patterns are found in at most this many pairs

LEAST_SHARED = 3
"""A word starts with at least this many letters of its stem, and with all but the last."""

MOST_ENDING = 5  # a new form of a stem has fewer letters than this after that start

LEAST_AGREEMENT = 0.9
"""A word's stem must be a leaf in this share of the pairs where the word itself is not."""


class Pattern(NamedTuple):
    before: str
    form: str
    after: str


class SpanIndex:
    """Finds a source's spans by their text, whatever its case, blanks and underscores."""

    def __init__(self, source: Utterance, stem: Callable[[str], str]) -> None:
        self.source = source
        self._single: defaultdict[str, list[Span]] = defaultdict(list)
        keys = [_key(word) for word in source.words]
        for place, (word, key) in enumerate(zip(source.words, keys, strict=True)):
            for each in {key, _key(stem(word))}:
                self._single[each].append((place, place))
        self._joined = "" if source.is_tree else "".join(keys)
        ends = list(accumulate(map(len, keys)))
        self._first_at = {end - len(keys[place]): place for place, end in enumerate(ends)}
        self._starts = [*self._first_at, len(self._joined)]
        self._last_at = {end: place for place, end in reversed(list(enumerate(ends)))}

    def like(self, text: str) -> list[Span]:
        key = _key(text)
        spans = list(self._single.get(key, ()))
        at = self._joined.find(key) if key else -1
        most = len(spans) + MOST_SPANS
        while at >= 0 and len(spans) < most:
            first, last = self._first_at.get(at), self._last_at.get(at + len(key))
            if first is not None and last is not None and first < last:
                spans.append((first, last))
            at = self._joined.find(key, self._starts[bisect(self._starts, at)])
        return sorted(spans)


@dataclass(frozen=True)
class Copier:
    """The patterns, and the stems: leaves spelled like a word that nearly always come with it."""

    patterns: list[Pattern]
    stems: dict[str, str]
    language: str = "en"
    named: dict[str, dict[str, str]] = field(default_factory=dict)
    """The conversions that were learned: for each, the words that stand for numbers."""
    converting: dict[str | None, tuple[int, ...]] = field(default_factory=dict, compare=False)
    """For each parent's label, the patterns that compute its values. Only training needs it."""

    @classmethod
    def of(cls, pairs: Sequence[Pair], leaves_only: bool = False) -> "Copier":
        plain = cls([Pattern("", "typed", "")], _stems(pairs))
        sample = pairs[:: len(pairs) // SAMPLE + 1]
        return cls(plain.patterns + plain._further_patterns(sample, leaves_only), plain.stems)

    @cached_property
    def conversions(self) -> tuple[str, ...]:
        return tuple(sorted({form for _, form, _ in self.patterns if form in CONVERSIONS}))

    def converts(self, pattern: int) -> bool:
        form = self.patterns[pattern].form
        return form in CONVERSIONS or form in self.named

    def parted(self, source: Utterance) -> Utterance:
        """The source in the words that the network reads."""
        return source.parted_at_commas() if "item" in self.conversions else source

    def disguised(self, source: Utterance) -> tuple[str, ...]:
        """The words, with those of a value named by its kind: all dates look alike to a network.

        A duration keeps its last word, since a tree may name the unit.
        """
        words = list(source.words)
        values = source.values(self.language, self.conversions) if self.conversions else []
        for first, last, form, _ in sorted(values, key=_plainest_of_longest_last):
            last -= CONVERSIONS[form] == "duration" and first < last
            words[first : last + 1] = [f"<{CONVERSIONS[form]}>"] * (last + 1 - first)
        return tuple(words)

    def index(self, source: Utterance) -> SpanIndex:
        return SpanIndex(source, self._stem)

    def label(self, source: Utterance, span: Span, pattern: int) -> str:
        """The label that a pattern makes of a span. A conversion reads the value at its start."""
        if self.converts(pattern):
            values = self.values(source, pattern).items()
            at_start = (text for (first, last), text in values if first <= span[0] <= last)
            return next(at_start, UNREAD)
        before, form, after = self.patterns[pattern]
        return before + self._formed(source.typed(*span), form) + after

    def values(self, source: Utterance, pattern: int) -> dict[Span, str]:
        before, form, after = self.patterns[pattern]
        if names := self.named.get(form):
            words = enumerate(source.wording())
            return {(place, place): names[word] for place, word in words if word in names}
        values = source.values(self.language, self.conversions)
        return {(v.first, v.last): before + v.text + after for v in values if v.conversion == form}

    def spans(self, index: SpanIndex, label: str, pattern: int) -> list[Span]:
        before, form, after = self.patterns[pattern]
        if not (label.startswith(before) and label.endswith(after)):
            return []
        if self.converts(pattern):
            return [s for s, text in self.values(index.source, pattern).items() if text == label]
        return self._spans_of(index, label[len(before) : len(label) - len(after)], form)

    def first_way(
        self, index: SpanIndex, label: str, parent: str | None
    ) -> tuple[int | None, list[Span]]:
        """The first pattern that gives a label under this parent, and its spans."""
        for pattern in (*self.converting.get(parent, ()), *self._copying):
            if spans := self.spans(index, label, pattern):
                return pattern, spans
        return None, []

    @cached_property
    def _copying(self) -> list[int]:
        return [number for number in range(len(self.patterns)) if not self.converts(number)]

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

    def _further_patterns(self, pairs: Sequence[Pair], leaves_only: bool) -> list[Pattern]:
        """Greedy set cover: again and again, the pattern that explains the most labels left."""
        left: set[tuple[str, frozenset[Pattern]]] = set()
        for source, tree in pairs:
            index = self.index(source)
            nodes = zip(*tree.preorder(), strict=True)
            for label in {label for label, arity in nodes if not (arity and leaves_only)}:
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
        for before, middle, after in cuts(label):
            if index.like(middle):
                for form in (*FORMS, STEM):
                    if self._spans_of(index, middle, form):
                        yield Pattern(before, form, after)


def _plainest_of_longest_last(value: Value) -> tuple[int, bool]:
    return value.last - value.first, CONVERSIONS[value.conversion] == "number"


def _key(text: str) -> str:
    return "".join(text.casefold().replace("_", "").split())


@lru_cache(maxsize=2**14)
def cuts(label: str) -> list[tuple[str, str, str]]:
    """The ways to cut a label into fixed text, a middle that has a letter or digit, fixed text."""
    words = Words.split(label)
    starts = {0, *words.starts[: MOST_AROUND + 1]}
    ends = {len(label), *map(words.end, range(len(words))[-MOST_AROUND - 1 :])}
    splits = ((label[:a], label[a:b], label[b:]) for a, b in product(starts, ends))
    return [split for split in splits if any(map(str.isalnum, split[1]))]


def _stems(pairs: Sequence[Pair]) -> dict[str, str]:
    """Such as `bake` for `baked`. Of a word that was typed once, only the stem is kept."""
    alone, together = Counter[str](), Counter[tuple[str, str]]()
    for source, tree in {source.words: (source, tree) for source, tree in pairs}.values():
        pieces = {piece for label in leaves(tree) for piece in _words_of(label)}
        spare = pieces.difference(source.words, map(str.lower, source.words))
        for word in set(source.words) - pieces:
            alone[word] += 1
            together.update((word, piece) for piece in spare if _is_like_a_stem(word, piece))
    return {
        word if count > 1 else piece: piece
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
