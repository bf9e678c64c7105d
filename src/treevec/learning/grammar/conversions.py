"""Which conversion explains the values under each parent, such as `minutes` under `duration`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from treevec.learning.grammar.copying import Copier, Pattern, cuts
from treevec.learning.sources import Pair, Utterance
from treevec.learning.values import CONVERSIONS, language_of
from treevec.tree import nodes_with_parents

SAMPLE = 1500  # conversions are chosen on at most this many values under a parent

LEAST_GAIN, LEAST_EXPLAINED = 0.02, 0.5
"""The shares of a parent's values that each conversion must add, and that all must explain."""

LEAST_NAMED, LEAST_AGREEMENT = 3, 0.9
"""A word names a number if it comes with it this often, and in this share of its uses."""


class _Use(NamedTuple):
    source: Utterance
    label: str


def is_numeric(label: str) -> bool:
    """Whether a label may be a value: a number, a time, a date or a duration."""
    return any(map(str.isdigit, label))


def is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "", 1).isdigit()


def with_conversions(copier: Copier, pairs: Sequence[Pair]) -> Copier:
    if pairs[0][0].is_tree:
        return copier
    copier = replace(copier, language=language_of(source for source, _ in pairs))
    leaves: defaultdict[str | None, list[_Use]] = defaultdict(list)
    for source, tree in pairs:
        for label, arity, above, _ in nodes_with_parents(tree):
            if not arity:
                leaves[above].append(_Use(source, label))
    numbers = {pattern: number for number, pattern in enumerate(copier.patterns)}
    converting, named = {}, dict[str, dict[str, str]]()
    for above, uses in leaves.items():
        values = [use for use in uses if is_numeric(use.label)][:SAMPLE]
        chosen, unexplained = _cover(copier, values, 2 * len(values) >= len(uses))
        if chosen and (names := _names(uses[:SAMPLE], unexplained)):
            named[form := f"named {len(named)}"] = names
            chosen.append(Pattern("", form, ""))
        if chosen:
            converting[above] = tuple(numbers.setdefault(each, len(numbers)) for each in chosen)
    return replace(copier, patterns=list(numbers), named=named, converting=converting)


def _cover(copier: Copier, uses: list[_Use], are_usual: bool) -> tuple[list[Pattern], list[_Use]]:
    """Greedy set cover, in which conversions compete with plain copies; and the uses left over.

    Of two that explain as much, a duration wins over a number, so `10 minutes` teaches `2 hours`.
    A conversion beats a copy, but a number in quotes may be a name, as `007` is.
    """
    ways = [set(_explanations(copier, use)) for use in uses]
    order = {form: number for number, form in enumerate(CONVERSIONS)}

    def preference(pattern: Pattern) -> tuple[object, ...]:
        kind, around = CONVERSIONS.get(pattern.form), len(pattern.before + pattern.after)
        is_weak = not are_usual or (kind == "number" and around > 0)
        rank = order.get(pattern.form)
        return 2 * is_weak if kind else 1, kind != "duration", around, rank, pattern

    chosen, left = list[Pattern](), list(zip(uses, ways, strict=True))
    while gains := Counter(pattern for _, each in left for pattern in each):
        # `item` reads no number in words and cuts 1,250 in two, so it must win clearly.
        gains.subtract({p: int(LEAST_GAIN * len(uses)) for p in gains if p.form == "item"})
        most = max(gains.values())
        if most < max(min(2, len(uses)), LEAST_GAIN * len(uses)):
            break
        chosen.append(min((each for each in gains if gains[each] == most), key=preference))
        left = [(use, each) for use, each in left if chosen[-1] not in each]
    chosen = [pattern for pattern in chosen if pattern.form in CONVERSIONS]
    if sum(not each.isdisjoint(chosen) for each in ways) < LEAST_EXPLAINED * len(uses):
        return [], uses
    numbers_last = sorted(chosen, key=lambda pattern: CONVERSIONS[pattern.form] == "number")
    return numbers_last, [use for use, each in left if not each]


def _explanations(copier: Copier, use: _Use) -> Iterator[Pattern]:
    """Each pattern that gives the label. The forms of a copy all count as one."""
    index = copier.index(use.source)
    for number, pattern in enumerate(copier.patterns):
        if copier.spans(index, use.label, number):
            yield pattern._replace(form="typed")
    around = {middle: (before, after) for before, middle, after in cuts(use.label)}
    for value in use.source.values(copier.language, tuple(CONVERSIONS)):
        if value.text in around:
            before, after = around[value.text]
            yield Pattern(before, value.conversion, after)


def _names(uses: list[_Use], unexplained: list[_Use]) -> dict[str, str]:
    """The words that stand for numbers here, as `full` may for 100."""
    counts = Counter(word for use in uses for word in set(use.source.wording()))
    left = [use for use in unexplained if is_number(use.label)]
    names: dict[str, str] = {}
    while True:
        together = Counter((word, use.label) for use in left for word in set(use.source.wording()))
        named = {key: n for key, n in together.items() if n >= LEAST_NAMED}
        fitting = [(n, *key) for key, n in named.items() if n >= LEAST_AGREEMENT * counts[key[0]]]
        if not fitting:
            return names
        _, word, names[word] = max(fitting)
        left = [use for use in left if word not in use.source.wording()]
