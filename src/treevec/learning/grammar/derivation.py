"""A tree as the actions that write it from its source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.errors import quoted
from treevec.learning.calls.shape import KEY
from treevec.learning.grammar.copying import SpanIndex
from treevec.learning.grammar.rules import ABOVE_ROOT, COPIED_PARENT, Grammar, Rule
from treevec.learning.sources import Utterance
from treevec.networks.words import Span, Words
from treevec.tree import Tree, parents

NOT_COPIED = 0

NEW_LABEL = "a label that is neither in training nor in the source"
CLOSED_PLACE = "a label that training never shows in that place"
SAME_KEY = "a key that comes twice"
NEW_ARITY = "a number of children that the label never had"


class Unwritable(Exception):
    def __init__(self, cause: str, label: str) -> None:
        super().__init__(f"{cause}, such as {quoted(label)}")
        self.cause = cause


class Node(NamedTuple):
    label: str
    action: int
    is_inner: bool
    span: Span | None = None  # what it copies: of the spans, the first that is not copied yet
    spans: Sequence[Span] = ()  # all the spans that give the same label


class OpenNode(NamedTuple):
    parent: int  # its number in the grammar
    action: int
    children: int
    latest_child: int  # the action that wrote it
    above: "OpenNode | None"
    depth: int
    keys: frozenset[str] = frozenset()  # in a call, its children that are keys


class State(NamedTuple):
    open: OpenNode
    rule: Rule | None
    """What may come next. None once the tree is whole."""
    previous: int
    cursor: int = 0
    copy_start: int = -1
    copied: int = 0  # a bit for each word

    @classmethod
    def first(cls, grammar: Grammar) -> "State":
        none = grammar.actions
        return cls(OpenNode(ABOVE_ROOT, none, 0, none, None, 0), grammar.rule(ABOVE_ROOT, 0), none)

    def after_node(self, grammar: Grammar, node: Node) -> "State":
        parent, action, children, _, above, depth, keys = self.open
        if grammar.are_calls and node.label.startswith(KEY):
            keys |= {node.label}
        open = OpenNode(parent, action, children + 1, node.action, above, depth, keys)
        if node.is_inner:
            parent = grammar.parent(node.label)
            open = OpenNode(parent, node.action, 0, grammar.actions, open, depth + 1)
        if node.span is None:
            return State(*_next_open(grammar, open), node.action, self.cursor, -1, self.copied)
        first, last = node.span
        copied = self.copied | _bits(node.span)
        return State(*_next_open(grammar, open), node.action, last + 1, first, copied)

    def after_close(self, grammar: Grammar) -> "State":
        assert self.open.above is not None
        open, rule = _next_open(grammar, self.open.above)
        return State(open, rule, grammar.close, self.cursor, -1, self.copied)

    def context(self) -> tuple[int, ...]:
        """The fields of the stepwise head's `Context`, and then the rule's number."""
        assert self.rule is not None
        _, action, children, latest_child, *_ = self.open
        known = self.previous, action, latest_child, children, self.cursor, self.copy_start
        return *known, self.rule.number

    def node(self, grammar: Grammar, index: SpanIndex, label: str, is_inner: bool) -> Node:
        """The one way to write this node next: a copy if it can be, and else its symbol."""
        assert self.rule is not None
        patterns, labels, copies_any = self.rule.options[is_inner]
        symbol = grammar.symbol_numbers.get((label, is_inner))
        if labels is not None and label not in labels and not copies_any:
            raise Unwritable(CLOSED_PLACE, label)
        if label in self.open.keys:
            raise Unwritable(SAME_KEY, label)
        if not is_inner or grammar.parent(label) == COPIED_PARENT:
            for pattern in patterns:
                spans = grammar.copier.spans(index, label, pattern)
                if not (grammar.spans_hold_blanks or grammar.copier.converts(pattern)):
                    spans = [span for span in spans if _is_unbroken(index.source, span)]
                if spans:
                    span = next((s for s in spans if not self.copied & _bits(s)), spans[0])
                    action = grammar.copy_action(pattern, is_inner)
                    return Node(label, action, is_inner, span, spans)
        if symbol is None:
            raise Unwritable(NEW_LABEL, label)
        if not grammar.allowed[self.rule.number, symbol]:
            raise Unwritable(CLOSED_PLACE, label)
        return Node(label, symbol, is_inner)


@dataclass(frozen=True, slots=True)
class Written:
    """A well-formed tree for a source, and how each node came about."""

    source: Utterance
    tree: Tree
    nodes: list[Node]  # in preorder

    def parents(self) -> list[int]:
        return parents(self.tree.preorder()[1])

    def copied_places(self) -> set[int]:
        spans = (node.span for node in self.nodes if node.span)
        return {place for first, last in spans for place in range(first, last + 1)}

    def tags(self, grammar: Grammar) -> NDArray[np.int64]:
        """For each word NOT_COPIED, or one of two for each parent: a copy begins, or goes on.

        All the words of a computed value have the first, however many they are.
        """
        tags, nodes = np.full(len(self.source), NOT_COPIED), self.nodes
        for node, above in reversed(list(zip(nodes, self.parents(), strict=True))):
            if node.span:
                parent = grammar.parent(nodes[above].label) if above >= 0 else ABOVE_ROOT
                first, last = node.span
                tags[first : last + 1] = 2 * parent + 2 - grammar.converts(node.action)
                tags[first] = 2 * parent + 1
        return tags

    def copies(self, grammar: Grammar) -> Iterator[tuple[int, int, int, int]]:
        """Each way to copy a node: its number, the pattern, and the first and last word.

        To convert a value it is enough to point at any of its words, and the last is then -1. So a
        network that saw only `720` can read `seven hundred and twenty`.
        """
        for number, node in enumerate(self.nodes):
            pattern = grammar.copying(node.action)[0]
            for first, last in node.spans:
                if grammar.converts(node.action):
                    yield from ((number, pattern, word, -1) for word in range(first, last + 1))
                else:
                    yield number, pattern, first, last


@dataclass(frozen=True, slots=True)
class Derivation(Written):
    """A written tree with its steps, which is all that the heads need to score it."""

    steps: NDArray[np.int64]  # for each step, `State.context` and then the action
    step_of_node: list[int]
    copied: NDArray[np.bool_]  # (steps, words): the words copied before each step

    @classmethod
    def of(cls, grammar: Grammar, source: Utterance, tree: Tree) -> "Derivation":
        """Raises `Unwritable` if the tree is not well formed."""
        index, state = grammar.copier.index(source), State.first(grammar)
        steps: list[tuple[State, int]] = []
        nodes, step_of_node = list[Node](), list[int]()
        waiting = list[tuple[int, bool]]()  # each open node's children to come; if it needs `close`
        for label, arity in zip(*tree.preorder(), strict=True):
            nodes.append(state.node(grammar, index, label, grammar.is_inner(label, arity)))
            step_of_node.append(len(steps))
            steps.append((state, nodes[-1].action))
            state = state.after_node(grammar, nodes[-1])
            if waiting:
                waiting[-1] = waiting[-1][0] - 1, waiting[-1][1]
            if nodes[-1].is_inner:
                allowed = grammar.arities[grammar.parent(label)]
                if allowed and arity not in allowed:
                    raise Unwritable(NEW_ARITY, label)
                waiting.append((arity, not allowed or arity < allowed[-1]))
            while waiting and not waiting[-1][0]:
                if waiting.pop()[1]:
                    steps.append((state, grammar.close))
                    state = state.after_close(grammar)
        table = np.array([(*before.context(), action) for before, action in steps], np.int64)
        copied = copied_words([before for before, _ in steps], len(source))
        return cls(source, tree, nodes, table, step_of_node, copied)


def copied_words(states: Sequence[State], words: int) -> NDArray[np.bool_]:
    """(states, words): true at the words that each has copied."""
    size = words // 8 + 1
    data = b"".join(state.copied.to_bytes(size, "little") for state in states)
    rows = np.frombuffer(data, np.uint8).reshape(-1, size)
    return np.unpackbits(rows, axis=1, count=words, bitorder="little").view(bool)


def _next_open(grammar: Grammar, open: OpenNode) -> tuple[OpenNode, Rule | None]:
    """A node that has as many children as it can closes by itself."""
    while (rule := grammar.rule(open.parent, open.children)) is None and open.above is not None:
        open = open.above
    return open, rule


def _bits(span: Span) -> int:
    return (2 << span[1]) - (1 << span[0])


def _is_unbroken(source: Words, span: Span) -> bool:
    return all(map(source.is_joined, range(span[0] + 1, span[1] + 1)))
