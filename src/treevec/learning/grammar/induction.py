"""Learning a `Grammar` from pairs: which places are closed, which hold open text, and arities."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any, NamedTuple

from treevec.learning.calls.shape import KEY, holds_children
from treevec.learning.grammar import rules
from treevec.learning.grammar.conversions import is_number, is_numeric
from treevec.learning.grammar.copying import Copier
from treevec.learning.grammar.rules import Grammar, Options, Place
from treevec.learning.sources import Pair
from treevec.tree import Tree, nodes_with_parents

FEW, LEAST_USES, USES_EACH, MOST_SINGLE_SHARE = 16, 20, 10, 0.01
"""A place is closed if it shows few labels again and again. The share of its uses that go to a
label seen once is the Good-Turing estimate of the chance that the next one is new."""

LEAST_KEYWORD_USES = 100
"""Keywords combine in new ways far more often than leaves do, so a choice among them needs more."""

LEAST_CONSTANT_USES = 3
"""Where values are computed, a number that no word gives, such as the 100 of a percentage, is
written only if training shows it this often. In a call it never is."""

FEW_ARITIES = 4
LEAST_COPIED = 0.9
"""An inner label that can be copied in this share of its uses may be text, and no keyword."""


_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d/\d\d?/\d{4}")
"""A call never recalls one, even where a wrong `now` leaves them all unexplained."""


class _Use(NamedTuple):
    """A node of a training tree."""

    label: str
    arity: int
    parent: str | None
    position: int
    pattern: int | None  # the first that copies it
    holds_blank: bool


def induced_grammar(pairs: Sequence[Pair], copier: Copier) -> Grammar:
    """A grammar that allows these trees, but for values that no words give."""
    uses = Counter(use for pair in pairs for use in _uses(pair, copier))
    keywords = _keywords(uses)
    parents: dict[str | None, int] = {None: rules.ABOVE_ROOT}
    parents |= {label: number for number, label in enumerate(keywords, rules.FIRST_KEYWORD)}
    arities = _arities(uses, parents)

    by_place: defaultdict[tuple[Place, bool], Counter[_Use]] = defaultdict(Counter)
    for use, count in uses.items():
        parent = parents.get(use.parent, rules.COPIED_PARENT)
        place = parent, use.position if arities[parent] else min(use.position, 1)
        is_keyword = use.arity > 0 and use.label in parents
        by_place[place, use.arity > 0][use._replace(pattern=None) if is_keyword else use] += count
    options = {key: _options(seen, is_inner=key[1]) for key, seen in by_place.items()}
    unsaid = Counter(use.label for use in uses.elements() if use.pattern is None)
    constants = {each for each, n in unsaid.items() if n >= LEAST_CONSTANT_USES and is_number(each)}
    for key, seen in by_place.items():
        if not key[1] and any(use.parent in copier.converting for use in seen):
            options[key] = _computing(seen, copier, constants) or options[key]

    symbols = {(label, True) for label in keywords}
    outright: set[str] = set()
    spans_hold_blanks = False
    for (place, is_inner), seen in by_place.items():
        patterns, labels, _ = options[place, is_inner]
        uncopied = {use.label for use in seen if use.pattern not in patterns}
        symbols.update((label, is_inner) for label in (uncopied if labels is None else labels))
        if patterns and labels is None and not is_inner:
            outright |= uncopied
        spans_hold_blanks |= any(use.holds_blank and use.pattern in patterns for use in seen)

    def anywhere(is_inner: bool) -> Options:
        used = {p for key, each in options.items() if key[1] == is_inner for p in each.patterns}
        return Options(tuple(sorted(used)), None)

    sides = defaultdict(lambda: rules.NOTHING, options)
    places = {place: (sides[place, False], sides[place, True]) for place, _ in sorted(options)}
    elsewhere, written = (anywhere(False), anywhere(True)), (sorted(symbols), frozenset(outright))
    return Grammar(copier, *written, keywords, arities, places, elsewhere, spans_hold_blanks)


def grammar_of_calls(pairs: Sequence[Pair], copier: Copier) -> Grammar:
    """A grammar for calls in their short shape. Each tool has its own keys, in any order.

    A value that can be copied is, even where training shows only a few. So one that the schema
    forbids is seen, and is not swapped for another.
    """
    below: defaultdict[str | None, Counter[_Use]] = defaultdict(Counter)
    for use in (use for pair in pairs for use in _uses(pair, copier)):
        below[use.parent][use] += 1
    labels = {use.label for uses in below.values() for use in uses}
    keywords = sorted(filter(holds_children, labels))
    places, symbols = {}, {(label, True) for label in keywords}
    for number, parent in [(rules.ABOVE_ROOT, None), *enumerate(keywords, rules.FIRST_KEYWORD)]:
        uses = Counter({use: n for use, n in below[parent].items() if use.label not in keywords})
        inner = Options((), frozenset(use.label for use in below[parent].keys() - uses.keys()))
        leaves = _computing(uses, copier, set()) or _copying(uses)
        symbols.update((label, False) for label in leaves.labels or ())
        places[number, 0] = places[number, 1] = leaves, inner
    arities: list[tuple[int, ...] | None] = [(1,), (1,)]
    arities += [(1,) if label.startswith(KEY) else None for label in keywords]
    nowhere = rules.NOTHING, rules.NOTHING
    return Grammar(
        copier, sorted(symbols), frozenset(), keywords, arities, places, nowhere, True, True
    )


def widened(grammar: Grammar, trees: Sequence[Tree]) -> Grammar:
    """The grammar that also allows these trees' numbers of children, and their keywords' places."""
    arities, places = list(grammar.arities), dict(grammar.places)
    for tree in trees:
        for label, count, above, index in nodes_with_parents(tree):
            if not count:
                continue
            own = grammar.parent(label)
            if (known := arities[own]) and count not in known:
                arities[own] = tuple(sorted({*known, count}))
            parent = rules.ABOVE_ROOT if above is None else grammar.parent(above)
            place = parent, index if arities[parent] else min(index, 1)
            leaves, (patterns, closed, _) = places.get(place, grammar.elsewhere)
            if own != rules.COPIED_PARENT and closed is not None and label not in closed:
                places[place] = leaves, Options(patterns, closed | {label})
    return replace(grammar, arities=arities, places=places)


def _uses(pair: Pair, copier: Copier) -> Iterable[_Use]:
    source, index = pair[0], copier.index(pair[0])
    for label, arity, above, position in nodes_with_parents(pair[1]):
        pattern, spans = copier.first_way(index, label, above)
        first, last = (0, 0) if pattern is None or copier.converts(pattern) else spans[0]
        holds_blank = not all(map(source.is_joined, range(first + 1, last + 1)))
        yield _Use(label, arity, above, position, pattern, holds_blank)


def _keywords(uses: Counter[_Use]) -> list[str]:
    """All inner labels, unless most of them come from the source and they are not a closed set."""
    counts, copied = Counter[str](), Counter[str]()
    for use, count in uses.items():
        if use.arity:
            counts[use.label] += count
            copied[use.label] += count * (use.pattern is not None)
    text = Counter({label: n for label, n in counts.items() if copied[label] >= LEAST_COPIED * n})
    are_copied = 2 * len(text) >= len(counts) and not _is_closed(text)
    return sorted(counts.keys() - text.keys() if are_copied else counts)


def _arities(uses: Counter[_Use], parents: dict[str | None, int]) -> list[tuple[int, ...] | None]:
    """A parent keeps to the arities that it had, unless those suggest that it holds a list."""
    seen: list[Counter[int]] = [Counter() for _ in range(len(parents) + 1)]
    for use, count in uses.items():
        if use.arity:
            seen[parents.get(use.label, rules.COPIED_PARENT)][use.arity] += count
    # Where many parents hold lists, only a common one with one arity is taken not to.
    lists_are_common = 4 * sum(len(counts) > 2 for counts in seen) > len(seen)

    def is_free(counts: Counter[int]) -> bool:
        if lists_are_common and (len(counts) > 1 or counts.total() < LEAST_KEYWORD_USES):
            return True
        is_unsettled = len(counts) > 1 and _single_share(counts) > MOST_SINGLE_SHARE
        return is_unsettled or not 0 < len(counts) <= FEW_ARITIES

    return [(1,), *(None if is_free(each) else tuple(sorted(each)) for each in seen[1:])]


def _options(uses: Counter[_Use], is_inner: bool) -> Options:
    labels, copied = Counter[str](), Counter[str]()
    for use, count in uses.items():
        labels[use.label] += count
        if use.pattern is not None:
            copied[use.label] += count
    # A few leaves that happen to be words of their sources are no reason to copy.
    copies = is_inner or 2 * copied.total() >= labels.total() or 2 * len(copied) >= len(labels)
    patterns = {use.pattern for use in uses if use.pattern is not None} if copies else set()
    # Inner labels are copied only if they are open-ended as a whole, however few one place shows.
    may_be_closed = not is_inner or (not patterns and labels.total() >= LEAST_KEYWORD_USES)
    is_closed = may_be_closed and _is_closed(labels)
    return Options(tuple(sorted(patterns)), frozenset(labels) if is_closed else None)


def _copying(uses: Counter[_Use]) -> Options:
    """For leaves that are copied where they can be. A pattern that fits by chance is left out."""
    counts = Counter(use.pattern for use in uses.elements())
    least = min(2, uses.total() / 2)
    patterns = sorted(p for p, count in counts.items() if p is not None and count >= least)
    labels = {use.label for use in uses if use.pattern not in patterns}
    return Options(tuple(patterns), frozenset(filterfalse(_DATE.search, labels)), copies_any=True)


def _computing(uses: Counter[_Use], copier: Copier, constants: set[str]) -> Options | None:
    """For leaves of which some are computed. Then no value is recalled, but for the constants."""
    used = {use.pattern for use in uses}
    ordered = (pattern for use in uses for pattern in copier.converting.get(use.parent, ()))
    if not (computing := tuple(dict.fromkeys(each for each in ordered if each in used))):
        return None
    others = Counter(use for use in uses.elements() if use.pattern not in computing)
    patterns, labels, _ = _copying(others)
    kept = frozenset(label for label in labels or () if label in constants or not is_numeric(label))
    return Options(computing + patterns, kept, copies_any=True)


def _is_closed(counts: Counter[str]) -> bool:
    often = counts.total() >= max(LEAST_USES, USES_EACH * len(counts))
    return often and len(counts) <= FEW and _single_share(counts) <= MOST_SINGLE_SHARE


def _single_share(counts: Counter[Any]) -> float:
    return sum(count == 1 for count in counts.values()) / counts.total()
