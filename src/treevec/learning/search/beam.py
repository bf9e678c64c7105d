"""Beam search with the stepwise head, among well-formed trees."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from treevec.learning.grammar.copying import SpanIndex
from treevec.learning.grammar.derivation import State, Unwritable, copied_words
from treevec.learning.grammar.rules import Grammar
from treevec.learning.neural.network import Network
from treevec.networks.stepwise import NEVER, Context, Memory, Scores, Source
from treevec.networks.words import Span, Words
from treevec.tree import Tree, from_layout

SPANS = 3
"""How many starts of a copy each step tries, and how many ends for each."""


class _Written(NamedTuple):
    """A node, and the nodes before it in preorder."""

    label: str
    depth: int
    before: "_Written | None"


class _Hypothesis(NamedTuple):
    score: float
    row: int
    """Its source."""
    state: State
    written: _Written | None
    memory: int
    """Its row of the head's memory."""


class _Move(NamedTuple):
    score: float
    hypothesis: int
    action: int
    span: Span


def beam_search(
    network: Network,
    source: Source,
    words: Sequence[Words],
    most_steps: Sequence[int],
    width: int,
    margin: float,
) -> list[list[Tree]]:
    """For each source, up to `width` trees within `margin` nats of the best, best first."""
    grammar = network.grammar
    indices = [grammar.copier.index(each) for each in words]
    live = [_Hypothesis(0, row, State.first(grammar), None, row) for row in range(len(words))]
    finished: list[list[_Hypothesis]] = [[] for _ in words]
    memory: Memory | None = None
    for step in range(max(most_steps)):
        moves, memory = _moves(network, source, live, memory, width, margin)
        extended = []
        for row, options in moves.items():
            best_finished = max((each.score for each in finished[row]), default=NEVER / 2)
            found = _best(grammar, indices[row], live, options, width, best_finished, margin)
            finished[row] += [each for each in found if each.state.rule is None]
            if step + 1 < most_steps[row]:
                scores = sorted((each.score for each in finished[row]), reverse=True)
                to_beat = scores[width - 1] if len(scores) >= width else NEVER
                extended += [each for each in found if each.state.rule and each.score > to_beat]
        if not (live := extended):
            break
    ranked = [sorted(row, key=lambda each: -each.score)[:width] for row in finished]
    return [
        [_tree(each.written) for each in row if each.score >= row[0].score - margin]
        for row in ranked
    ]


def _moves(
    network: Network,
    source: Source,
    live: list[_Hypothesis],
    memory: Memory | None,
    width: int,
    margin: float,
) -> tuple[dict[int, list[_Move]], Memory]:
    """One step of the head. For each source, the likeliest moves of its hypotheses."""
    device, grammar = source.keys.device, network.grammar
    table = torch.tensor([(h.row, h.memory, *h.state.context()) for h in live], device=device)
    rows, remembered, *context, rules = table[:, :, None].unbind(1)
    source = source.rows(rows[:, 0])
    copied = copied_words([each.state for each in live], source.absent.shape[1])
    if memory is not None:
        memory = [(state[:, remembered[:, 0]], cell[:, remembered[:, 0]]) for state, cell in memory]
    scores: Scores = network.stepwise(
        source, Context(*context), torch.from_numpy(copied).to(device)[:, None], memory
    )
    actions = network.action_chances(scores, rules)[:, 0]
    span_scores, firsts, lasts = _likeliest_spans(source, scores)

    # A copy action comes once for each span. The others come once, with a span that is ignored.
    numbers = torch.arange(grammar.actions, device=device)
    is_copy = (numbers >= len(grammar.symbols)) & (numbers != grammar.close)
    spans = torch.arange(span_scores.shape[1], device=device)
    action_of = torch.cat([numbers[~is_copy], numbers[is_copy].repeat_interleave(len(spans))])
    span_of = torch.cat([0 * numbers[~is_copy], spans.repeat(int(is_copy.sum()))])
    totals = actions[:, action_of] + span_scores[:, span_of] * is_copy[action_of]
    best, chosen = totals.topk(min(width + SPANS**2, totals.shape[1]))
    columns = (
        best,
        action_of[chosen],
        *(ends.gather(1, span_of[chosen]) for ends in (firsts, lasts)),
    )

    moves: dict[int, list[_Move]] = defaultdict(list)
    for number, row in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        # At a closed place the best move may be a copy that is refused, so the margin is waived.
        rule = live[number].state.rule
        is_closed = rule and any(each.patterns and each.labels for each in rule.options)
        moves[live[number].row] += [
            _Move(live[number].score + score, number, action, (first, last))
            for score, action, first, last in zip(*row, strict=True)
            if score >= row[0][0] - margin or is_closed
        ]
    return moves, scores.memory


def _likeliest_spans(source: Source, scores: Scores) -> tuple[Tensor, Tensor, Tensor]:
    """The log chances, first words and last words of a few spans, each (hypotheses, spans)."""
    count = min(SPANS, scores.start.shape[-1])
    start_scores, firsts = scores.start[:, 0].topk(count)
    rows = torch.arange(len(firsts), device=firsts.device)[:, None]
    end_scores, lasts = (source.span_ends[rows, firsts] + scores.end).log_softmax(-1).topk(count)
    totals = start_scores[..., None] + end_scores
    return totals.flatten(1), firsts.repeat_interleave(count, 1), lasts.flatten(1)


def _best(
    grammar: Grammar,
    index: SpanIndex,
    live: list[_Hypothesis],
    moves: list[_Move],
    width: int,
    best_finished: float,
    margin: float,
) -> list[_Hypothesis]:
    """The hypotheses that one source's best moves give, leaving out repeats."""
    found: list[_Hypothesis] = []
    seen: set[tuple[int, str | None, bool]] = set()
    for move in sorted(moves, reverse=True):
        best = max(best_finished, found[0].score) if found else best_finished
        if len(found) == width or move.score < best - margin:
            break
        _, row, state, written, _ = live[move.hypothesis]
        label, is_inner = _label(grammar, index.source, move)
        if (move.hypothesis, label, is_inner) in seen:
            continue
        seen.add((move.hypothesis, label, is_inner))
        if label is None:
            state = state.after_close(grammar)
        else:
            try:
                node = state.node(grammar, index, label, is_inner)
            except Unwritable:
                continue
            written = _Written(label, state.open.depth, written)
            state = state.after_node(grammar, node)
        found.append(_Hypothesis(move.score, row, state, written, move.hypothesis))
    return found


def _label(grammar: Grammar, source: Words, move: _Move) -> tuple[str | None, bool]:
    """The label that a move writes, or None if it closes a node; and whether it opens one."""
    if move.action == grammar.close:
        return None, False
    if move.action < len(grammar.symbols):
        return grammar.symbols[move.action]
    pattern, is_inner = grammar.copying(move.action)
    return grammar.copier.label(source, move.span, pattern), is_inner


def _tree(last: _Written | None) -> Tree:
    labels: list[str] = []
    arities: list[int] = []
    children_at_depth: defaultdict[int, int] = defaultdict(int)
    while last is not None:
        labels.append(last.label)
        arities.append(children_at_depth.pop(last.depth + 1, 0))
        children_at_depth[last.depth] += 1
        last = last.before
    return from_layout(tuple(labels[::-1]), tuple(arities[::-1]))
