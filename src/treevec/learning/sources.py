"""The sources and trees that a user passes, checked against the transducer's limits."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Self

from treevec.errors import ItemError, TreevecError, quoted
from treevec.learning.values import Value, values_in
from treevec.networks.words import Words
from treevec.tree import Tree, each_tree

Source = str | Tree | list[str] | tuple[str, ...]  # raw text, a sentence's words, or a tree

Now = date | Iterable[date | None] | None
"""When the sources were said: one time for all, or one for each. None is the present."""

MOST_WORDS = 1000
MOST_WORD_LENGTH = 10_000
MOST_NODES = 2000
"""Time and memory grow with a source's length times itself, and times its tree's size."""


@dataclass(frozen=True, slots=True)
class Utterance(Words):
    """A source's words, and when they were said."""

    now: datetime = field(default_factory=datetime.now)
    _found: dict[object, list[Value]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def at(cls, words: Words, now: datetime) -> Self:
        return cls(words.words, words.text, words.starts, words.arities, now)

    def values(self, language: str, conversions: tuple[str, ...]) -> list[Value]:
        if (key := (language, conversions)) not in self._found:
            self._found[key] = values_in(self, self.now, language, conversions)
        return self._found[key]

    def wording(self) -> tuple[str, ...]:
        """What copies of a source have in common, whatever their case and blanks."""
        return tuple(map(str.casefold, self.words))

    def parted_at_commas(self) -> "Utterance":
        """With `61,72` as three words, so that a network can see how many items a list has."""
        given, piece = zip(self.words, self.starts, strict=True), ",|[^,]+|^$"
        found = [(m[0], at + m.start()) for word, at in given for m in re.finditer(piece, word)]
        words, starts = zip(*found, strict=True)
        is_same = not len(self) < len(words) <= MOST_WORDS
        return self if is_same else Utterance(words, self.text, starts, None, self.now)


Pair = tuple[Utterance, Tree]


def checked_sources(
    sources: Iterable[Source],
    now: Now = None,
    are_trees: bool | None = None,
    split: Callable[[str], Words] = Words.split,
) -> list[Utterance]:
    """The sources as words. All but blank ones must be of one kind: by default, the first's."""
    if isinstance(sources, str | bytes | Tree) or not isinstance(sources, Iterable):
        problem = f"expected a list of sentences or trees, not one {type(sources).__name__}"
        raise TreevecError(f"{problem}: put it in a list")
    found = [_words(index, source, split) for index, source in enumerate(sources)]
    for index, source in enumerate(found):
        if source and source.is_tree != (found[0].is_tree if are_trees is None else are_trees):
            kinds = ("a tree", "sentences") if source.is_tree else ("a sentence", "trees")
            problem = "it is {}, but this transducer reads {}: give sources of one kind"
            raise ItemError("source", index, problem.format(*kinds))
    return list(map(Utterance.at, found, _times(now, len(found))))


def checked_pairs(
    sources: Iterable[Source], trees: Iterable[Tree], now: Now = None, are_trees: bool | None = None
) -> list[Pair]:
    given = checked_sources(sources, now, are_trees)
    pairs = list(zip(given, checked_trees(trees, len(given)), strict=True))
    for index, (source, tree) in enumerate(pairs):
        if not source:
            raise ItemError("source", index, "it has no words: leave it out")
        if tree.size > MOST_NODES:
            problem = f"it has {tree.size:,} nodes, and the most is {MOST_NODES:,}: split the pair"
            raise ItemError("tree", index, problem)
    return pairs


def checked_trees(trees: Iterable[Tree], sources: int) -> list[Tree]:
    wanted = list(each_tree(trees))
    if not sources or sources != len(wanted):
        remedy = "give one tree for each source, and at least one pair"
        raise TreevecError(f"got {sources} sources and {len(wanted)} trees: {remedy}")
    return wanted


def _times(now: Now, count: int) -> list[datetime]:
    is_list = isinstance(now, Iterable) and not isinstance(now, str)
    given: list[object] = list(now) if is_list else [now] * count  # type: ignore[arg-type]
    if len(given) != count:
        raise TreevecError(f"got {len(given)} times for {count} sources: give one, or one for each")
    present, times = datetime.now(), []
    for each in given:
        if not isinstance(each, date | None):
            raise TreevecError(f"now must be a datetime, not {each!r}: use datetime.fromisoformat")
        each = each or present
        times.append(each if isinstance(each, datetime) else datetime.combine(each, time()))
    return times


def _words(index: int, source: object, split: Callable[[str], Words]) -> Words:
    if isinstance(source, Tree):
        words = Words.given(*source.preorder())
    elif isinstance(source, str):
        words = split(source)
    elif isinstance(source, list | tuple) and all(isinstance(word, str) for word in source):
        words = Words.given(source)
    else:
        problem = f"expected a str, a list of str or a treevec.Tree, not {type(source).__name__}"
        raise ItemError("source", index, f"{problem}: convert it first")
    if len(words) > MOST_WORDS:
        problem = f"it has {len(words):,} words or nodes, and the most is {MOST_WORDS:,}: split it"
        raise ItemError("source", index, problem)
    if len(longest := max(words.words, key=len, default="")) > MOST_WORD_LENGTH:
        problem = f"its word {quoted(longest, 20)} has {len(longest):,} characters"
        raise ItemError("source", index, f"{problem}, and the most is {MOST_WORD_LENGTH:,}: cut it")
    return words
