"""A transducer's network: one encoder under three heads, each of which scores a tree.

The pointer head writes a tree at once from nearby words, and so carries over to deeper trees. The
stepwise head writes one node after another, and sees the whole source and the tree so far. The
tagging head writes no tree: it says of each word under which parent it is copied, if at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from treevec.learning.grammar.derivation import Derivation
from treevec.learning.grammar.rules import ABOVE_ROOT, Grammar
from treevec.networks.encoder import States, WordEncoder, padded
from treevec.networks.pointer.head import Choices, PointerHead
from treevec.networks.pointer.likelihood import TINY, LabelSources, levels, log_likelihood
from treevec.networks.reading import Input
from treevec.networks.stepwise import NEVER, Context, Scores, Source, SpanEnds, StepwiseHead
from treevec.networks.words import TREE_LINKS

MOST_POINTER_WORK = 6_000_000
"""Training leaves the pointer head out of a batch whose levels x places x nodes are more."""

NOT_COPIED = 0


@dataclass(frozen=True)
class PointerSizes:
    """See `PointerHead`."""

    kinds: int
    free: int


class Reading(NamedTuple):
    """What the heads make of a batch of sources, before any tree is given."""

    states: States
    source: Source
    choices: Choices | None


class Network(nn.Module):
    _allowed: Tensor

    def __init__(self, encoder: WordEncoder, grammar: Grammar, sizes: PointerSizes) -> None:
        super().__init__()
        self.encoder, self.grammar, self.sizes = encoder, grammar, sizes
        width, patterns = encoder.sizes.width, len(grammar.copier.patterns)
        self.register_buffer("_allowed", torch.from_numpy(grammar.allowed), persistent=False)
        links = TREE_LINKS if encoder.sizes.reads_trees else 0
        self.pointer = PointerHead(
            encoder.sizes.local_width,
            len(grammar.symbols),
            sizes.kinds,
            sizes.free,
            patterns,
            links,
        )
        self.span_ends = SpanEnds(width)
        self.stepwise = StepwiseHead(width, grammar.actions, encoder.sizes.dropout)
        self.tagger = nn.Linear(width, 1 + 2 * len(grammar.arities))

    def read(self, inputs: Sequence[Input], with_pointer: bool) -> Reading:
        states: States = self.encoder(inputs)
        may_go_on = states.mask if self.grammar.spans_hold_blanks else states.joined
        span_ends = self.span_ends(states.whole, may_go_on)
        source = self.stepwise.source(states.whole, states.mask, span_ends)
        if not with_pointer:
            return Reading(states, source, None)
        offered = states.mask[..., None].expand(-1, -1, self.pointer.copies)
        links = states.links if self.encoder.sizes.reads_trees else None
        return Reading(states, source, self.pointer(states.local, states.mask, offered, links))

    def loss(self, inputs: Sequence[Input], wanted: Sequence[Derivation], apart: bool) -> Tensor:
        """The sum of the heads' mean negative log probabilities.

        `apart` adds the pointer head's penalty for two sub-trees on one node.
        """
        reading = self.read(inputs, all(map(self.suits_pointer, wanted)))
        return -self.scores(reading, wanted, range(len(wanted)), apart).sum(1).mean()

    def suits_pointer(self, wanted: Derivation) -> bool:
        places = len(wanted.source) + self.sizes.free
        return levels(wanted.tree) * places**2 * self.sizes.kinds <= MOST_POINTER_WORK

    def scores(
        self,
        reading: Reading,
        derivations: Sequence[Derivation],
        rows: Sequence[int],
        apart: bool = False,
    ) -> Tensor:
        """(trees, 3): each tree's log probability by the pointer, stepwise and tagging heads.

        `rows` says which source each tree is for. Where the pointer head is left out, it gives 0.
        """
        copies = _copies(self.grammar, derivations)
        at = self._tensor(np.array(rows))
        stepwise = self._stepwise_score(reading.source.rows(at), derivations, copies)
        pointer = torch.zeros_like(stepwise)
        if reading.choices is not None:
            span = (self._tensor(part) for part in (copies.first, copies.last))
            weight = reading.source.span_ends[at[self._tensor(copies.tree)], *span].exp()
            actions = np.array([node.action for each in derivations for node in each.nodes])
            fixed = np.where(actions < len(self.grammar.symbols), actions, -1)
            labels = LabelSources(fixed, copies.node, copies.first, copies.pattern, weight)
            trees = [each.tree for each in derivations]
            pointer = log_likelihood(reading.choices, trees, labels, rows, apart)
        return torch.stack([pointer, stepwise, self._tagger_score(reading, derivations, at)], 1)

    def action_chances(self, scores: Scores, rules: Tensor) -> Tensor:
        """Log chances, among the actions that each step's rule allows."""
        return scores.action.masked_fill(~self._allowed[rules], NEVER).log_softmax(-1)

    def _stepwise_score(
        self, source: Source, derivations: Sequence[Derivation], copies: "_Copies"
    ) -> Tensor:
        lengths = self._tensor(np.array([len(each.steps) for each in derivations]))
        is_step = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        *context, rules, actions = padded([d.steps for d in derivations], is_step, 0).unbind(-1)
        copied = np.zeros((*is_step.shape, source.absent.shape[1]), bool)
        for table, each in zip(copied, derivations, strict=True):
            table[: len(each.steps), : len(each.source)] = each.copied
        scores: Scores = self.stepwise(source, Context(*context), self._tensor(copied))
        own = self.action_chances(scores, rules).gather(-1, actions[..., None])[..., 0]

        # Equal spans give the same label, so their chances add up.
        tree, step, first, last = map(
            self._tensor, (copies.tree, copies.step, copies.first, copies.last)
        )
        ends = (source.span_ends[tree, first] + scores.end[tree, step]).log_softmax(-1)
        chances = (scores.start[tree, step, first] + ends.gather(1, last[:, None])[:, 0]).exp()
        spans = torch.zeros_like(own).index_put((tree, step), chances, accumulate=True)
        is_copy = torch.zeros_like(is_step).index_put((tree, step), is_step.new_ones(()))
        return (own * is_step + (spans + TINY).log() * is_copy).sum(1)

    def _tagger_score(
        self, reading: Reading, derivations: Sequence[Derivation], at: Tensor
    ) -> Tensor:
        mask = reading.states.mask[at]
        tags = padded([_tags(self.grammar, each) for each in derivations], mask, NOT_COPIED)
        states = self.encoder.dropout(reading.states.whole)
        chances: Tensor = self.tagger(states).log_softmax(-1).index_select(0, at)
        return (chances.gather(-1, tags)[..., 0] * mask).sum(1)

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
    nodes = (
        (tree, node, step)
        for tree, each in enumerate(derivations)
        for node, step in zip(each.nodes, each.step_of_node, strict=True)
    )
    rows = [
        (tree, number, step, grammar.copying(node.action)[0], *span)
        for number, (tree, node, step) in enumerate(nodes)
        for span in node.spans
    ]
    return _Copies(*np.array(rows, np.int64).reshape(-1, len(_Copies._fields)).T.copy())


def _tags(grammar: Grammar, derivation: Derivation) -> NDArray[np.int64]:
    """(words, 1): NOT_COPIED, or one of two tags for each parent: a copy begins, or goes on."""
    tags, nodes = np.full((len(derivation.source), 1), NOT_COPIED), derivation.nodes
    for node, above in reversed(list(zip(nodes, derivation.parents(), strict=True))):
        if node.span:
            parent = grammar.parent(nodes[above].label) if above >= 0 else ABOVE_ROOT
            tags[node.span[0] : node.span[1] + 1] = 2 * parent + 2
            tags[node.span[0]] = 2 * parent + 1
    return tags
