"""The three connectionist modules of Tepper's parser, and what they share.

An *item* is a word's tag or a reduced phrase. The parse stack holds what lies to the right of the
place that the parser has reached, with the leftmost item on top.

A parser that reads words is shown no tags, since its own may be wrong. It sees the states of each
item's first and last words instead, from which the tags are predicted too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from treevec.networks.encoder import Input, WordEncoder

LOOK_BACK = 6
"""How many of the tags still on the input stack the networks see."""
TAG_WIDTH = 16
ITEM_WIDTH = 64
MEMORY_WIDTH = 96
HIDDEN_WIDTH = 160
CHILDREN_SEEN = 3
"""How many of a phrase's children lend their vectors to a recogniser that outputs its vector."""


class WordFeatures(NamedTuple):
    """What words add to the networks' inputs. Each is of shape (sentences, words, ...)."""

    first: Tensor  # to an item that starts at this word
    last: Tensor  # to an item that ends at it
    context: Tensor  # to the RLD's hidden layer, from this word and the one before it
    tags: Tensor  # the log chance of each tag


class WordReader(nn.Module):
    """From the words of a batch of sentences to their `WordFeatures`."""

    def __init__(self, encoder: WordEncoder, tags: int) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.sizes.width
        self.ends, self.context = (
            nn.Linear(width, 2 * ITEM_WIDTH),
            nn.Linear(2 * width, HIDDEN_WIDTH),
        )
        self.tags = nn.Linear(width, tags)

    def forward(self, inputs: Sequence[Input]) -> WordFeatures:
        states = self.encoder.dropout(self.encoder(inputs).whole)
        with_previous = torch.cat([nn.functional.pad(states[:, :-1], (0, 0, 1, 0)), states], -1)
        first, last = self.ends(states).chunk(2, -1)
        return WordFeatures(
            first, last, self.context(with_previous), self.tags(states).log_softmax(-1)
        )


class RightToLeftDelimiter(nn.Module):
    """The RLD: reads each item as it is shifted, and says whether a phrase starts there.

    Its memory is kept beside each item of the parse stack, so a reduction rewinds it.
    """

    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.cell = nn.GRUCell(ITEM_WIDTH, MEMORY_WIDTH)
        self.tags = nn.Embedding(symbols, TAG_WIDTH)
        self.hidden = nn.Linear(MEMORY_WIDTH + ITEM_WIDTH + LOOK_BACK * TAG_WIDTH, HIDDEN_WIDTH)
        self.starts = nn.Linear(HIDDEN_WIDTH, 1)

    def forward(
        self, memory: Tensor, item: Tensor, look_back: Tensor, words: Tensor | float = 0
    ) -> tuple[Tensor, Tensor]:
        """The log odds of a start, and the context that the other two modules begin from."""
        seen = torch.cat([memory, item, self.tags(look_back).flatten(1)], dim=1)
        context = (self.hidden(seen) + words).relu()
        return self.starts(context)[:, 0], context


class LeftToRightDelimiter(nn.Module):
    """The LRD: reads down the parse stack from a phrase's start, and says where it ends."""

    def __init__(self) -> None:
        super().__init__()
        self.begin = nn.Sequential(nn.Linear(HIDDEN_WIDTH, MEMORY_WIDTH), nn.Tanh())
        self.cell = nn.GRUCell(ITEM_WIDTH, MEMORY_WIDTH)
        self.ends = nn.Sequential(
            nn.Linear(2 * MEMORY_WIDTH, MEMORY_WIDTH), nn.ReLU(), nn.Linear(MEMORY_WIDTH, 1)
        )

    def forward(self, memory: Tensor, beyond: Tensor) -> Tensor:
        """The log odds of an end, given the RLD's memory of all that lies beyond it."""
        odds: Tensor = self.ends(torch.cat([memory, beyond], dim=1))
        return odds[:, 0]


class PhraseRecogniser(nn.Module):
    """The PSR: names the phrase that the delimiters found and, if taught to, gives its vector."""

    def __init__(self, phrases: int, vector_dim: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(HIDDEN_WIDTH + 2 * MEMORY_WIDTH, HIDDEN_WIDTH)
        self.labels = nn.Linear(HIDDEN_WIDTH, phrases)
        inputs = HIDDEN_WIDTH + CHILDREN_SEEN * vector_dim
        self.vectors = nn.Linear(inputs, vector_dim) if vector_dim else None

    def forward(self, context: Tensor, phrase: Tensor, beyond: Tensor) -> tuple[Tensor, Tensor]:
        """The score of each label, and the hidden layer, for `vector`."""
        hidden = self.hidden(torch.cat([context, phrase, beyond], dim=1)).relu()
        return self.labels(hidden), hidden

    def vector(self, hidden: Tensor, children: Tensor) -> Tensor:
        assert self.vectors is not None
        guess: Tensor = self.vectors(torch.cat([hidden, children.flatten(1)], dim=1))
        return guess


class Networks(nn.Module):
    """The three modules, and the reading of an item from its label and its vector."""

    def __init__(
        self, symbols: int, phrases: int, dim: int, predict_vectors: bool, words: WordReader | None
    ) -> None:
        super().__init__()
        self.words = words
        self.symbols = nn.Embedding(symbols, ITEM_WIDTH)
        self.reader = nn.Linear(dim, ITEM_WIDTH, bias=False) if dim else None
        self.rld = RightToLeftDelimiter(symbols)
        self.lrd = LeftToRightDelimiter()
        self.psr = PhraseRecogniser(phrases, dim if predict_vectors else 0)

    def read(self, symbols: Tensor, vectors: Tensor) -> Tensor:
        items: Tensor = self.symbols(symbols)
        if self.reader is not None:
            # Unit vectors spread over many elements would be drowned by the label.
            items = items + self.reader(nn.functional.normalize(vectors) * vectors.shape[1] ** 0.5)
        return items
