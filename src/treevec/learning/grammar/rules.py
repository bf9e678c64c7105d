"""Which trees are well formed, and the actions that write them.

A *place* is a child of some parent, such as the second child of `cityid`. A *keyword* is an inner
label that is never copied. Each keyword has places of its own, and all copied parents share theirs.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from treevec.learning.grammar.copying import Copier, Pattern

ABOVE_ROOT, COPIED_PARENT, FIRST_KEYWORD = range(3)  # the numbers of parents

Place = tuple[int, int]
"""A parent's number, and the child's index. Where the arity is free, all but the first are 1."""

Symbol = tuple[str, bool]  # a label that needs no copy, and whether it has children


class Options(NamedTuple):
    """The leaves, or else the inner nodes, that may stand at a place."""

    patterns: tuple[int, ...]  # how they may be copied
    labels: frozenset[str] | None  # if the place is closed, the only labels that it takes
    copies_any: bool = False  # whether `labels` limits only what is written without a copy


NOTHING = Options((), frozenset())


class Rule(NamedTuple):
    options: tuple[Options, Options]  # for leaves, and for inner nodes
    number: int  # its row of `Grammar.allowed`


@dataclass
class Grammar:
    """Actions are numbered: the symbols, a leaf by each pattern, an inner node by each, `close`."""

    copier: Copier
    symbols: list[Symbol]
    outright: frozenset[str]
    """The leaves that training wrote without a copy, at places that hold open text."""
    keywords: list[str]
    arities: list[tuple[int, ...] | None]
    """For each parent, the numbers of children that it may have; None for any."""
    places: dict[Place, tuple[Options, Options]]
    elsewhere: tuple[Options, Options]  # for places that training did not show
    spans_hold_blanks: bool
    are_calls: bool = False
    """Then a keyword is an inner node even with no children, and no key comes twice."""

    def __post_init__(self) -> None:
        self.symbol_numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self._parents = {label: number for number, label in enumerate(self.keywords, FIRST_KEYWORD)}
        self.close = len(self.symbols) + 2 * len(self.copier.patterns)
        self.actions = self.close + 1
        self._rules: dict[Place, Rule] = {}
        numbers: dict[tuple[tuple[Options, Options], bool], int] = {}
        for parent, arities in enumerate(self.arities):
            for index in range(max(arities) if arities else 2):
                options = self.places.get((parent, index), self.elsewhere)
                may_close = index in arities if arities else index > 0 or self.are_calls
                number = numbers.setdefault((options, may_close), len(numbers))
                self._rules[parent, index] = Rule(options, number)
        self.allowed = np.array([self._allowed(*each) for each in numbers])

    def parent(self, label: str) -> int:
        return self._parents.get(label, COPIED_PARENT)

    def is_inner(self, label: str, arity: int) -> bool:
        return arity > 0 or (self.are_calls and label in self._parents)

    def rule(self, parent: int, children: int) -> Rule | None:
        """For a node that has so many children already; None if it can take no more."""
        return self._rules.get((parent, children if self.arities[parent] else min(children, 1)))

    def copy_action(self, pattern: int, is_inner: bool) -> int:
        return len(self.symbols) + is_inner * len(self.copier.patterns) + pattern

    def copying(self, action: int) -> tuple[int, bool]:
        """The pattern of a copy action, and whether it opens a node."""
        is_inner, pattern = divmod(action - len(self.symbols), len(self.copier.patterns))
        return pattern, bool(is_inner)

    def converts(self, action: int) -> bool:
        return self.copier.converts(self.copying(action)[0])

    def _allowed(self, options: tuple[Options, Options], may_close: bool) -> list[bool]:
        def takes(label: str, is_inner: bool) -> bool:
            patterns, labels, _ = options[is_inner]
            if labels is not None:
                return label in labels
            return is_inner or not patterns or label in self.outright

        numbers = range(len(self.copier.patterns))
        copies = [pattern in each.patterns for each in options for pattern in numbers]
        return [*(takes(*symbol) for symbol in self.symbols), *copies, may_close]

    def stored(self) -> dict[str, Any]:
        """For JSON, in which a set is a sorted list."""
        copier = self.copier
        own = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        own["places"] = [[*place, options] for place, options in self.places.items()]
        values = [copier.language, copier.named]
        return own | {"patterns": copier.patterns, "stems": copier.stems, "values": values}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Grammar":
        def options(plain: list[Any]) -> tuple[Options, Options]:
            leaves, inner = (
                Options(tuple(patterns), None if labels is None else frozenset(labels), *rest)
                for patterns, labels, *rest in plain
            )
            return leaves, inner

        patterns = [Pattern(*pattern) for pattern in stored["patterns"]]
        return cls(
            Copier(patterns, stored["stems"], *stored.get("values", [])),
            [(label, is_inner) for label, is_inner in stored["symbols"]],
            frozenset(stored["outright"]),
            stored["keywords"],
            [arities and tuple(arities) for arities in stored["arities"]],
            {(parent, index): options(plain) for parent, index, plain in stored["places"]},
            options(stored["elsewhere"]),
            stored["spans_hold_blanks"],
            stored.get("are_calls", False),
        )
