"""Beam search with the stepwise head, among well-formed trees.

It keeps only what is within a margin of the best, so an easy source has a beam of one.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from treevec.learning.grammar import derivation
from treevec.learning.grammar.copying import UNREAD
from treevec.learning.grammar.derivation import Derivation, Node, State, Unwritable, Written
from treevec.learning.grammar.rules import Grammar
from treevec.learning.sources import Utterance
from treevec.networks.pointer.likeliest import Chances
from treevec.networks.stepper import NEVER, Floats, Step, Stepper, log_softmax
from treevec.networks.words import Span
from treevec.tree import from_layout

SPANS = 3  # how many starts of a copy each step tries, and how many ends for each


class Reading(NamedTuple):
    """What the network makes of one source, before any tree is given."""

    source: Utterance
    states: Floats  # these three are its rows of the stepwise head's `Source`
    keys: Floats
    span_ends: Floats
    tags: Floats  # (words, tags): the tagging head's log chances
    chances: Chances | None  # the pointer head's


class _Chain(NamedTuple):
    """A node, and the nodes before it in preorder."""

    node: Node
    depth: int
    before: "_Chain | None"


class _Hypothesis(NamedTuple):
    score: float  # of the moves that led to it
    total: float  # its log probability, in which all the spans that give a label count
    state: State
    chain: _Chain | None
    memory: int  # its row of the head's memory


class Beam:
    """The stepwise head over one source."""

    def __init__(self, grammar: Grammar, stepper: Stepper, reading: Reading) -> None:
        self._grammar, self._stepper, self._source = grammar, stepper, reading.source
        self._attended = stepper.attended(reading.states, reading.keys)
        self._index, self._span_ends = grammar.copier.index(reading.source), reading.span_ends

    def trees(self, most_steps: int, width: int, margin: float) -> list[tuple[Written, float]]:
        """Up to `width` trees within `margin` nats of the best, with their log probabilities."""
        live = [_Hypothesis(0, 0, State.first(self._grammar), None, 0)]
        finished: list[_Hypothesis] = []
        memory = self._stepper.first_memory()
        for _ in range(most_steps):
            states = [each.state for each in live]
            context = np.array([state.context() for state in states])
            copied = derivation.copied_words(states, len(self._source))
            step = self._step(context, copied, memory[[each.memory for each in live]])
            best_finished = finished[0].score if finished else NEVER / 2
            found, memory = self._extended(live, step, width, best_finished, margin), step.memory
            finished += [each for each in found if each.state.rule is None]
            finished.sort(key=lambda each: -each.score)
            to_beat = finished[width - 1].score if len(finished) >= width else NEVER
            if not (live := [each for each in found if each.state.rule and each.score > to_beat]):
                break
        near = [each for each in finished[:width] if each.score >= finished[0].score - margin]
        return [(self._written(each.chain), each.total) for each in near]

    def log_probability(self, tree: Derivation) -> float:
        nodes, total = dict(zip(tree.step_of_node, tree.nodes, strict=True)), 0.0
        memory = self._stepper.first_memory()
        for number, (row, copied) in enumerate(zip(tree.steps, tree.copied, strict=True)):
            step = self._step(row[None, :-1], copied[None], memory)
            total, memory = total + self._chance(step, 0, nodes.get(number)), step.memory
        return total

    def _step(self, context: np.ndarray, copied: np.ndarray, memory: Floats) -> Step:
        """With log chances among the actions that each hypothesis's rule allows."""
        action, *rest = self._stepper.step(self._attended, context, copied, memory)
        allowed = self._grammar.allowed[context[:, -1]]
        return Step(log_softmax(np.where(allowed, action, NEVER)), *rest)

    def _extended(
        self, live: list[_Hypothesis], step: Step, width: int, best: float, margin: float
    ) -> list[_Hypothesis]:
        """What the best moves give, leaving out repeats."""
        grammar, found = self._grammar, list[_Hypothesis]()
        seen: set[tuple[int, str | None, bool]] = set()
        # A copy waits here without a label. Its spans are looked at only if its turn comes.
        waiting: list[tuple[float, int, int, int, str | None]] = []
        turn = count()
        for row, actions in enumerate((-step.action).argsort()[:, : width + SPANS**2].tolist()):
            chances = step.action[row].tolist()
            waiting += [(-live[row].score - chances[a], next(turn), row, a, None) for a in actions]
        heapq.heapify(waiting)
        while waiting and len(found) < width and -waiting[0][0] >= best - margin:
            cost, _, row, action, label = heapq.heappop(waiting)
            if action == grammar.close:
                is_inner = False
            elif action < len(grammar.symbols):
                label, is_inner = grammar.symbols[action]
            else:
                pattern, is_inner = grammar.copying(action)
                if label is None:
                    for chance, text in self._copies(step, row, pattern):
                        heapq.heappush(waiting, (cost - chance, next(turn), row, action, text))
                    continue
            if (row, label, is_inner) in seen:
                continue
            seen.add((row, label, is_inner))
            _, total, state, chain, _ = live[row]
            if label is None:
                total, state = total + self._chance(step, row, None), state.after_close(grammar)
            elif label == UNREAD and grammar.are_calls:
                node = Node(label, action, is_inner)
                total, chain = total - cost - live[row].score, _Chain(node, state.open.depth, chain)
                state = state.after_node(grammar, node)
            else:
                try:
                    node = state.node(grammar, self._index, label, is_inner)
                except Unwritable:
                    continue
                total += self._chance(step, row, node)
                chain = _Chain(node, state.open.depth, chain)
                state = state.after_node(grammar, node)
            found.append(_Hypothesis(-cost, total, state, chain, row))
            best = max(best, -cost)
        return found

    def _copies(self, step: Step, row: int, pattern: int) -> Iterator[tuple[float, str]]:
        """The likeliest labels by one pattern, each after its log chance."""
        copier, start = self._grammar.copier, step.start[row]
        if copier.converts(pattern):
            elsewhere = start.copy()
            for (first, last), label in copier.values(self._source, pattern).items():
                yield float(np.logaddexp.reduce(start[first : last + 1])), label
                elsewhere[first : last + 1] = NEVER
            yield float(np.logaddexp.reduce(elsewhere)), UNREAD
            return
        firsts = (-start).argsort()[:SPANS]
        chances = log_softmax(self._span_ends[firsts] + step.end[row]) + start[firsts, None]
        lasts = (-chances).argsort()[:, :SPANS].tolist()
        for first, ends, own in zip(firsts.tolist(), lasts, chances.tolist(), strict=True):
            for last in ends:
                if own[last] > NEVER / 2:
                    yield own[last], copier.label(self._source, (first, last), pattern)

    def _chance(self, step: Step, row: int, node: Node | None) -> float:
        """The log chance of a node, or else of closing one."""
        if node is None or not node.spans:
            return float(step.action[row, self._grammar.close if node is None else node.action])
        converts = self._grammar.converts(node.action)

        def of(span: Span) -> float:
            if converts:
                return float(np.logaddexp.reduce(step.start[row, span[0] : span[1] + 1]))
            ends = log_softmax(self._span_ends[span[0]] + step.end[row])
            return float(step.start[row, span[0]] + ends[span[1]])

        return float(step.action[row, node.action] + np.logaddexp.reduce([*map(of, node.spans)]))

    def _written(self, last: _Chain | None) -> Written:
        nodes, arities = list[Node](), list[int]()
        children_at_depth: defaultdict[int, int] = defaultdict(int)
        while last is not None:
            nodes.append(last.node)
            arities.append(children_at_depth.pop(last.depth + 1, 0))
            children_at_depth[last.depth] += 1
            last = last.before
        tree = from_layout(tuple(node.label for node in nodes[::-1]), tuple(arities[::-1]))
        return Written(self._source, tree, nodes[::-1])
