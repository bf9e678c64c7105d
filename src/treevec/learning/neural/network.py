"""A transducer's network: one encoder under three heads, each of which scores a tree.

The pointer head writes a tree at once from nearby words, and so carries over to deeper trees; calls
and other flat JSON gain nothing from it, and go without. The stepwise head writes one node after
another, and sees the whole source and the tree so far. The tagging head writes no tree: it says of
each word under which parent it is copied, if at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from treevec.learning.grammar.derivation import NOT_COPIED, Derivation
from treevec.learning.grammar.rules import Grammar
from treevec.networks.encoder import States, WordEncoder
from treevec.networks.graphs import Graph
from treevec.networks.pointer.head import Choices, PointerHead
from treevec.networks.pointer.likelihood import LabelSources, log_likelihood
from treevec.networks.pointer.routes import TINY, levels
from treevec.networks.reading import Input, stacked
from treevec.networks.stepper import NEVER
from treevec.networks.stepwise import Context, Scores, Source, SpanEnds, StepwiseHead
from treevec.networks.words import TREE_LINKS

MOST_POINTER_WORK = 6_000_000
"""Training leaves the pointer head out of a batch whose levels x places x nodes are more."""


@dataclass(frozen=True)
class PointerSizes:
    """See `PointerHead`."""

    kinds: int
    free: int

    def suit(self, wanted: Derivation) -> bool:
        places = len(wanted.source) + self.free
        return levels(wanted.tree) * places**2 * self.kinds <= MOST_POINTER_WORK


class Network(nn.Module):
    _allowed: Tensor

    def __init__(self, encoder: WordEncoder, grammar: Grammar, sizes: PointerSizes | None) -> None:
        super().__init__()
        self.encoder, self.grammar, self.sizes = encoder, grammar, sizes
        width, patterns = encoder.sizes.width, len(grammar.copier.patterns)
        self.register_buffer("_allowed", torch.from_numpy(grammar.allowed), persistent=False)
        links = TREE_LINKS if encoder.sizes.reads_trees else 0
        self.pointer = None
        if sizes is not None:
            local, fixed = encoder.sizes.local_width, len(grammar.symbols)
            self.pointer = PointerHead(local, fixed, sizes.kinds, sizes.free, patterns, links)
        self.span_ends = SpanEnds(width)
        self.stepwise = StepwiseHead(width, grammar.actions, encoder.sizes.dropout)
        self.tagger = nn.Linear(width, 1 + 2 * len(grammar.arities))

    def graphs(self) -> dict[str, Graph]:
        """They give the arrays of the search's `Reading`, for a batch."""

        def heads(states: States) -> tuple[Tensor, ...]:
            source, choices = self._source(states), self._choices(states)
            pointing = choices.tensors() if choices else ()
            return source.states, source.keys, source.span_ends, self._tags(states), *pointing

        return self.encoder.graphs(self, heads)

    def loss(self, inputs: Sequence[Input], wanted: Sequence[Derivation], apart: bool) -> Tensor:
        """The heads' summed losses. `apart` adds the penalty for two sub-trees on one node."""
        return -self.scores(inputs, wanted, apart).sum(1).mean()

    def scores(self, inputs: Sequence[Input], trees: Sequence[Derivation], apart: bool) -> Tensor:
        """(trees, 3): the log probabilities by the pointer head, or 0, and by the other two."""
        states, copies = self.encoder(inputs), _copies(self.grammar, trees)
        source = self._source(states)
        stepwise = self._stepwise_score(source, trees, copies)
        pointer = torch.zeros_like(stepwise)
        sizes = self.sizes
        if sizes and all(map(sizes.suit, trees)) and (choices := self._choices(states)):
            tree, first, last = map(self._tensor, (copies.tree, copies.first, copies.last))
            weight = (source.span_ends[tree, first, last] * (last >= 0)).exp()
            actions = np.array([node.action for each in trees for node in each.nodes])
            fixed = np.where(actions < len(self.grammar.symbols), actions, -1)
            labels = LabelSources(fixed, copies.node, copies.first, copies.pattern, weight)
            pointer = log_likelihood(choices, [each.tree for each in trees], labels, apart)
        tags = self._tensor(stacked([each.tags(self.grammar) for each in trees], NOT_COPIED))
        tagger = (self._tags(states).gather(-1, tags[..., None])[..., 0] * states.mask).sum(1)
        return torch.stack([pointer, stepwise, tagger], 1)

    def _source(self, states: States) -> Source:
        may_go_on = states.mask if self.grammar.spans_hold_blanks else states.joined
        span_ends = self.span_ends(states.whole, may_go_on)
        return self.stepwise.source(states.whole, states.mask, span_ends)

    def _choices(self, states: States) -> Choices | None:
        if self.pointer is None:
            return None
        offered = states.mask[..., None].expand(-1, -1, self.pointer.copies)
        links = states.links if self.encoder.sizes.reads_trees else None
        choices: Choices = self.pointer(states.local, states.mask, offered, links)
        return choices

    def _tags(self, states: States) -> Tensor:
        chances: Tensor = self.tagger(self.encoder.dropout(states.whole)).log_softmax(-1)
        return chances

    def _stepwise_score(
        self, source: Source, derivations: Sequence[Derivation], copies: "_Copies"
    ) -> Tensor:
        lengths = self._tensor(np.array([len(each.steps) for each in derivations]))
        is_step = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        steps = self._tensor(stacked([each.steps for each in derivations], 0))
        *context, rules, actions = steps.unbind(-1)
        copied = np.zeros((*is_step.shape, source.absent.shape[1]), bool)
        for table, each in zip(copied, derivations, strict=True):
            table[: len(each.steps), : len(each.source)] = each.copied
        scores: Scores = self.stepwise(source, Context(*context), self._tensor(copied))
        allowed = scores.action.masked_fill(~self._allowed[rules], NEVER).log_softmax(-1)
        own = allowed.gather(-1, actions[..., None])[..., 0]

        # Equal spans give the same label, so their chances add up.
        tree, _, step, _, first, last = map(self._tensor, copies)
        ends = (source.span_ends[tree, first] + scores.end[tree, step]).log_softmax(-1)
        ending = ends.gather(1, last.clamp(min=0)[:, None])[:, 0] * (last >= 0)
        chances = (scores.start[tree, step, first] + ending).exp()
        spans = torch.zeros_like(own).index_put((tree, step), chances, accumulate=True)
        is_copy = torch.zeros_like(is_step).index_put((tree, step), is_step.new_ones(()))
        return (own * is_step + (spans + TINY).log() * is_copy).sum(1)

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self._allowed.device)


class _Copies(NamedTuple):
    """A column for each fact about the spans from which a batch's nodes can be copied."""

    tree: NDArray[np.int64]
    node: NDArray[np.int64]  # counted through the batch
    step: NDArray[np.int64]
    pattern: NDArray[np.int64]
    first: NDArray[np.int64]
    last: NDArray[np.int64]


def _copies(grammar: Grammar, derivations: Sequence[Derivation]) -> _Copies:
    firsts = accumulate((len(each.nodes) for each in derivations), initial=0)
    rows = [
        (tree, first + node, each.step_of_node[node], *rest)
        for tree, (each, first) in enumerate(zip(derivations, firsts, strict=False))
        for node, *rest in each.copies(grammar)
    ]
    return _Copies(*np.array(rows, np.int64).reshape(-1, len(_Copies._fields)).T.copy())
