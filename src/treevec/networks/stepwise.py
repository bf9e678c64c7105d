"""The stepwise head, which writes a tree one action at a time, in preorder.

An action writes a fixed label, copies a span of the source as a label, or closes the open node.
Two LSTM layers, each followed by attention over the source, read the actions so far. Attention
knows where each word is relative to the *cursor*, the word after the last copy, and whether it has
been copied. That makes reading from left to right easy to learn, but does not demand it.

This form scores whole trees, for training. Its twin in `stepper` takes one step, for the search.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from treevec.networks.encoder import picked
from treevec.networks.stepper import AHEAD, BEHIND, HEADS, LAYERS, MOST_INDEX, NEVER


class Context(NamedTuple):
    """What is known before each step. Each is of shape (batch, steps).

    `State.context` in learning/grammar/derivation.py gives these numbers, in this order.
    """

    previous: Tensor  # the action before
    parent: Tensor  # the action that opened the open node
    sibling: Tensor  # the action that began its latest child
    children: Tensor  # how many children it has
    cursor: Tensor
    copy_start: Tensor  # where the action before began to copy, or -1


class Source(NamedTuple):
    """What the head needs of a batch's states, computed once for all steps."""

    states: Tensor  # (batch, words + 1, width), ending in zeros
    keys: Tensor  # (batch, words, ...): keys and values for each layer, then for a copy's two ends
    absent: Tensor  # (batch, words): NEVER at padding
    span_ends: Tensor  # (batch, words, words): see `SpanEnds`


class Scores(NamedTuple):
    """For each step."""

    action: Tensor  # (batch, steps, actions), not normalised
    start: Tensor  # (batch, steps, words): the log chance that a copy starts there
    end: Tensor  # (batch, steps, words): added to `Source.span_ends` before normalising


class SpanEnds(nn.Module):
    """Where a copied span ends, given its start: at the first word that does not go on with it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.goes_on = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, states: Tensor, may_go_on: Tensor) -> Tensor:
        """(batch, start, end) log chances. `may_go_on` is true at words that can extend a span."""
        pairs = torch.cat([states, functional.pad(states[:, 1:], (0, 0, 0, 1))], -1)
        is_last = ~functional.pad(may_go_on[:, 1:], (0, 1))
        odds = (self.goes_on(pairs)[..., 0] - 1).masked_fill(is_last, 0)
        going_on, ending = (-functional.softplus(x) * ~is_last for x in (-odds, odds))
        reached, run = going_on.cumsum(1) - going_on, is_last.long().cumsum(1) - is_last.long()
        possible = (run[:, None] == run[:, :, None]).long().triu() > 0
        return ((reached + ending)[:, None] - reached[:, :, None]).masked_fill(~possible, NEVER)


class StepwiseHead(nn.Module):
    """The action numbered `actions` stands for none, as before the first step."""

    def __init__(self, width: int, actions: int, dropout: float) -> None:
        super().__init__()
        self.width, self.dropout = width, nn.Dropout(dropout)
        embeddings = [nn.Embedding(actions + 1, width) for _ in range(3)]
        self.previous, self.parent, self.sibling = embeddings
        self.index = nn.Embedding(MOST_INDEX + 1, width)
        for embedding in (self.previous, self.parent, self.sibling, self.index):
            nn.init.normal_(embedding.weight, std=0.3)
        self.words = nn.Linear(2 * width, width)
        self.keys = nn.Linear(width, (2 * LAYERS + 2) * width)
        self.position = nn.Embedding(2 * (BEHIND + 1 + AHEAD), LAYERS * HEADS + 1)
        nn.init.zeros_(self.position.weight)
        self.layers = nn.ModuleList(_Layer(width, dropout) for _ in range(LAYERS))
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
        self.norm = nn.LayerNorm(width)
        self.action, self.copy = nn.Linear(width, actions), nn.Linear(width, 2 * width)

    def source(self, states: Tensor, mask: Tensor, span_ends: Tensor) -> Source:
        states = states * mask[..., None]
        keys = self.keys(self.dropout(states))
        absent = NEVER * (~mask).float()
        return Source(functional.pad(states, (0, 0, 0, 1)), keys, absent, span_ends)

    def forward(self, source: Source, context: Context, copied: Tensor) -> Scores:
        """`copied` is (batch, steps, words), true at the words copied before each step."""
        words = copied.shape[-1]
        at = context.cursor, context.copy_start % (words + 1)
        hidden = (
            self.previous(context.previous)
            + self.parent(context.parent)
            + self.sibling(context.sibling)
            + self.index(context.children.clamp(max=MOST_INDEX))
            + self.words(torch.cat([picked(source.states, places) for places in at], -1))
        )
        hidden = self.dropout(hidden)

        distance = torch.arange(words, device=copied.device) - context.cursor[..., None]
        position = 2 * (distance.clamp(-BEHIND, AHEAD) + BEHIND) + copied
        # The factor lets these few weights move as fast as scores that sum over many.
        biases = (5 * self.position(position)).permute(0, 3, 1, 2) + source.absent[:, None, None]
        *layer_biases, start_bias = biases.split(HEADS, 1)
        *layer_keys, copy_keys = source.keys.chunk(LAYERS + 1, -1)

        for layer, keys, bias in zip(self.layers, layer_keys, layer_biases, strict=True):
            hidden = layer(hidden, keys, bias)
        hidden = self.norm(hidden + self.dropout(self.mix(hidden)))

        queries = (self.copy(hidden) / self.width**0.5).chunk(2, -1)
        start, end = (q @ k.mT for q, k in zip(queries, copy_keys.chunk(2, -1), strict=True))
        start = (start + start_bias[:, 0]).log_softmax(-1)
        return Scores(self.action(hidden), start, end)


class _Layer(nn.Module):
    """An LSTM over the steps, then attention over the source."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.lstm, self.dropout = nn.LSTM(width, width, batch_first=True), nn.Dropout(dropout)
        self.lstm_norm, self.attention_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, hidden: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        recalled: Tensor = self.lstm(self.lstm_norm(hidden))[0]
        hidden = hidden + recalled
        parts = self.query(self.attention_norm(hidden)), *keys.chunk(2, -1)
        query, key, value = (torch.unflatten(p, -1, (HEADS, -1)).transpose(1, 2) for p in parts)
        weights = (query @ key.mT / query.shape[-1] ** 0.5 + bias).softmax(-1)
        attended = (weights @ value).transpose(1, 2).flatten(2)
        update: Tensor = self.dropout(self.output(attended))
        return hidden + update
