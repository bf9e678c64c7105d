"""The three connectionist modules of Tepper's parser, and what they share.

An *item* is a word's tag or a reduced phrase. The parse stack holds what lies to the right of the
place that the parser has reached, with the leftmost item on top.

A parser that reads words is shown no tags, since its own may be wrong. It sees the states of each
item's first and last words instead, from which the tags are predicted too, and which
spans are phrases.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from treevec._plumbing.storage import Stored, Tensors
from treevec.networks import weights
from treevec.networks.encoder import States, TorchGraph, WordEncoder
from treevec.networks.graphs import Graph
from treevec.parsing.tags import CHILDREN_SEEN, HIDDEN_WIDTH, ITEM_WIDTH, LOOK_BACK, MEMORY_WIDTH

if TYPE_CHECKING:
    from treevec.parsing.model import Model

TAG_WIDTH, SPAN_WIDTH = 16, 96
LABELS_TRIED = 2


class WordFeatures(NamedTuple):
    """What words add to the networks' inputs. Each is of shape (sentences, words, ...)."""

    first: Tensor  # to an item that starts at this word
    last: Tensor  # to an item that ends at it
    context: Tensor  # to the RLD's hidden layer, from this word and the one before it
    tags: Tensor  # the log chance of each tag
    starts: Tensor  # times the `ends` of a later word, the log odds of a phrase between them
    ends: Tensor


class WordReader(nn.Module):
    """From the encoder's states to `WordFeatures`."""

    def __init__(self, encoder: WordEncoder, tags: int, scores_spans: bool) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.sizes.width
        self.ends = nn.Linear(width, 2 * ITEM_WIDTH)
        self.context = nn.Linear(2 * width, HIDDEN_WIDTH)
        self.tags = nn.Linear(width, tags)
        self.spans = nn.ModuleList(
            _two_layers(2 * width, SPAN_WIDTH, SPAN_WIDTH) for _ in range(2 * scores_spans)
        )

    def forward(self, read: States) -> WordFeatures:
        states = self.encoder.dropout(read.whole) * read.mask[..., None]
        padded = functional.pad(states, (0, 0, 1, 1))
        before, after = (torch.cat([each, states], -1) for each in (padded[:, :-2], padded[:, 2:]))
        first, last = self.ends(states).split(ITEM_WIDTH, -1)
        tags = self.tags(states).log_softmax(-1)
        spans = (self.spans[0](before), self.spans[1](after)) if self.spans else (first, last)
        return WordFeatures(first, last, self.context(before), tags, *spans)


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
        self, memory: Tensor, item: Tensor, look_back: Tensor, words: Tensor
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
        self.ends = _two_layers(2 * MEMORY_WIDTH, MEMORY_WIDTH, 1)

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

    def __init__(self, model: "Model", predict_vectors: bool, words: WordReader | None) -> None:
        super().__init__()
        symbols, phrases = len(model.database), len(model.database.phrases)
        dim = model.state.dim if model.state else 0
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
            scale = self.reader.in_features**0.5
            items = items + self.reader(functional.normalize(vectors) * scale)
        return items

    def graphs(self) -> dict[str, Graph]:
        found = self.words.encoder.graphs(self.words, self.words) if self.words else {}
        found |= {"shift": TorchGraph(self, self._shift), "extend": TorchGraph(self, self._extend)}
        if self.psr.vectors is not None:
            found["vector"] = TorchGraph(self, lambda *given: (self.psr.vector(*given),))
        return found

    def _shift(self, *given: Tensor) -> tuple[Tensor, ...]:
        """Read items on to their stacks, and say whether a phrase starts at each."""
        symbols, vectors, from_ends, below, look_back, from_words = given
        items = self.read(symbols, vectors) + from_ends
        memory = self.rld.cell(items, below)
        odds, context = self.rld(memory, items, look_back, from_words)
        return odds, items, memory, context, self.lrd.begin(context)

    def _extend(self, *given: Tensor) -> tuple[Tensor, ...]:
        """Give phrases one more child each, and say whether they end there, and as what."""
        context, phrase, item, beyond = given
        phrase = self.lrd.cell(item, phrase)
        scores, hidden = self.psr(context, phrase, beyond)
        best = scores.log_softmax(1).topk(min(LABELS_TRIED, self.psr.labels.out_features))
        return phrase, self.lrd(phrase, beyond), *best, hidden

    def stored(self, prefix: str) -> tuple[dict[str, Any], Tensors]:
        sizes, tensors = weights.describe_encoder(self.words.encoder) if self.words else (None, {})
        return {"encoder": sizes}, tensors | weights.weights_of(self, prefix)

    @classmethod
    def restored(cls, model: "Model", stored: Stored, prefix: str, file: str) -> "Networks":
        words = None
        if sizes := stored.parameters.get("encoder"):
            encoder = weights.described_encoder(sizes, stored.tensors, file)
            words = WordReader(encoder, len(model.database.tags), model.span_weight > 0)
        networks = cls(model, stored.parameters["options"]["predict_vectors"], words)
        weights.load_weights(networks, prefix, stored.tensors, file)
        return networks


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
