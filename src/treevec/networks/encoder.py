"""The one way to read words, which the transducer and the parser share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, int64, nn
from torch.nn import functional

from treevec.networks.graphs import Arrays, Graph
from treevec.networks.reading import HIDING, UNKNOWN, Features, Input, Reader, joined
from treevec.networks.words import OFFSETS, TREE_NEIGHBOURS

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained

RARITY = 3
"""A feature seen this often is hidden half of the time in training, so rare words act as new."""

NOISE = 0.05

Update = Callable[[Tensor], Tensor]
Heads = Callable[["States"], tuple[Tensor, ...]]


@dataclass(frozen=True)
class EncoderSizes:
    """The layers that see a word's neighbours, and the recurrent ones that see the whole source."""

    local_width: int
    local_layers: int
    width: int
    recurrent_layers: int
    dropout: float
    hiding: float = 1.0  # scales how often training hides a word's features
    embedding_gain: float = 1.0
    """Scales how fast embeddings learn. A rare word's get few updates."""
    reads_trees: bool = False


class States(NamedTuple):
    local: Tensor  # (batch, words, local_width): from nearby words and any pretrained model
    whole: Tensor  # (batch, words, width): from the whole source
    mask: Tensor  # (batch, words): true at words
    joined: Tensor  # (batch, words): true where no blank comes before
    links: Tensor  # (batch, words, links): places of neighbours, or -1


class TorchGraph:
    """A `Graph`, from a function of tensors that uses a network's weights.

    To be exported, the function must do the same operations for inputs of any size and value.
    """

    def __init__(self, network: nn.Module, function: Callable[..., tuple[Tensor, ...]]) -> None:
        self.network, self.function = network, function
        self._weights = next(network.parameters())

    def __call__(self, *arrays: NDArray[Any]) -> Arrays:
        device = self._weights.device
        with torch.no_grad():
            results = self.function(*(torch.as_tensor(each, device=device) for each in arrays))
        return tuple(each.numpy(force=True) for each in results)


class WordEncoder(nn.Module):
    """Embeddings and any pretrained states, then gated convolutions, then bidirectional LSTMs."""

    _hiding: Tensor

    def __init__(
        self, sizes: EncoderSizes, features: Features, pretrained: "Pretrained | None"
    ) -> None:
        super().__init__()
        self.sizes, self.features, self.pretrained = sizes, features, pretrained
        self.reader = Reader(features, pretrained and pretrained.tokenizer)
        local, width = sizes.local_width, sizes.width
        counts = torch.tensor([0, *features.counts.values()])
        rarity = RARITY * sizes.hiding
        self.register_buffer("_hiding", rarity / (rarity + counts), persistent=False)
        self.embed = nn.Embedding(len(counts), local, padding_idx=UNKNOWN)
        with torch.no_grad():
            self.embed.weight *= 0.04 / sizes.embedding_gain
        self.project = nn.Linear(pretrained.width, local + width) if pretrained else None
        self.local = LocalLayers(local, sizes.local_layers, sizes.reads_trees)
        self.widen = nn.Linear(2 * local, width)
        self.recurrent = nn.ModuleList(BothWays(width) for _ in range(sizes.recurrent_layers))
        self.norm, self.dropout = nn.LayerNorm(width), QuickDropout(sizes.dropout)

    def graphs(self, network: nn.Module, heads: Heads) -> dict[str, Graph]:
        """For `Reader.read`. `network` holds this encoder and the weights of the `heads`."""
        found: dict[str, Graph] = {"words": TorchGraph(network, lambda *a: heads(self.read(*a)))}
        if pretrained := self.pretrained:
            found["tokens"] = TorchGraph(pretrained, lambda rows: (pretrained.token_states(rows),))
        return found

    def forward(self, inputs: Sequence[Input]) -> States:
        features, links, lengths = (self._hiding.new_tensor(a, dtype=int64) for a in joined(inputs))
        sums = self.pretrained(inputs, features.shape[1]) if self.pretrained else None
        return self.read(features, links, lengths, sums)

    def read(self, features: Tensor, links: Tensor, lengths: Tensor, sums: Tensor | None) -> States:
        """`sums` has, for each word, the sum of the pretrained model's states of its tokens."""
        mask = torch.arange(features.shape[1], device=lengths.device) < lengths[:, None]
        embedded, known = self._embedded(features), self._hiding.new_zeros(())
        if self.project is not None and sums is not None:
            states = torch.layer_norm(sums, [self.project.in_features])
            projected = self.project(functional.dropout(states, 0.1, self.training))
            near, known = projected.split([self.sizes.local_width, self.sizes.width], -1)
            embedded = embedded + 0.3 * near
        local = self.local(embedded, links)

        seen = torch.cat([functional.layer_norm(embedded, [self.sizes.local_width]), local], -1)
        whole = self.widen(self.dropout(seen)) + known
        for layer in self.recurrent:
            whole = whole + self.dropout(layer(whole, lengths))
        return States(local, self.norm(whole), mask, features[..., -1] != UNKNOWN, links)

    def _embedded(self, features: Tensor) -> Tensor:
        if self.training:
            # One draw for each word, so that a hidden ending means a hidden word too.
            draws = torch.rand(*features.shape[:2], 1, device=features.device)
            chances = self._hiding[features] + self.sizes.hiding * draws.new_tensor(HIDING)
            features = features.masked_fill(draws < chances, UNKNOWN)
        embedded: Tensor = self.sizes.embedding_gain * self.embed(features).sum(-2)
        return embedded + NOISE * torch.randn_like(embedded) if self.training else embedded


class LocalLayers(nn.Module):
    """Gated convolutions: each layer mixes a word with its neighbours, in a sentence or a tree."""

    def __init__(self, width: int, layers: int, reads_trees: bool) -> None:
        super().__init__()
        self.neighbours = TREE_NEIGHBOURS if reads_trees else len(OFFSETS)
        inputs = (1 + self.neighbours) * width
        self.layers = nn.ModuleList(nn.Linear(inputs, 2 * width) for _ in range(layers))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers + 1))

    def forward(self, hidden: Tensor, links: Tensor, after_first: Update | None = None) -> Tensor:
        windows = _windows(links[..., : self.neighbours])
        for layer, norm in zip(self.layers, self.norms, strict=False):
            words = functional.pad(norm(hidden).flatten(0, 1), (0, 0, 1, 0))
            around = words.index_select(0, windows).view(*hidden.shape[:2], -1)
            hidden = hidden + functional.glu(layer(around))
            if after_first is not None and layer is self.layers[0]:
                hidden = hidden + after_first(hidden)
        normed: Tensor = self.norms[-1](hidden)
        return normed


class BothWays(nn.Module):
    """A bidirectional LSTM that padding does not reach. Packed sequences are slower on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(width), nn.Linear(2 * width, width)
        self.onwards, self.backwards = (nn.LSTM(width, width, batch_first=True) for _ in range(2))
        for lstm in (self.onwards, self.backwards):
            # Cells start out remembering for 1 to 50 words; by default all forget within a few.
            admit, keep, _, _ = lstm.get_parameter("bias_ih_l0").data.chunk(4)
            admit.copy_(-keep.copy_(torch.linspace(0, 4, width)))

    def forward(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        hidden, places = self.norm(hidden), torch.arange(hidden.shape[1], device=hidden.device)
        mirror = (lengths[:, None] - 1 - places) % hidden.shape[1]
        backwards = picked(self.backwards(picked(hidden, mirror))[0], mirror)
        mixed: Tensor = self.mix(torch.cat([self.onwards(hidden)[0], backwards], -1))
        return mixed


class QuickDropout(nn.Dropout):
    """One draw serves four numbers. torch's own takes a fifth of a training step on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        draws = input.new_empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: input.numel()] >= round(self.p * 2**16) - 2**15
        return input * (kept.view(input.shape).to(input.dtype) / (1 - self.p))


def picked(states: Tensor, places: Tensor) -> Tensor:
    """From (batch, words, width), the states at (batch, count) places. It is a quicker `gather`."""
    batch, words, width = states.shape
    rows = places + words * torch.arange(batch, device=places.device)[:, None]
    return states.reshape(-1, width).index_select(0, rows.flatten()).view(batch, -1, width)


def _windows(neighbours: Tensor) -> Tensor:
    """Each word and its neighbours, as rows of the batch's words after a row of zeros."""
    batch, length, _ = neighbours.shape
    own = 1 + torch.arange(batch * length, device=neighbours.device).view(batch, length, 1)
    return torch.cat([own, (neighbours + own[:, :1]) * (neighbours >= 0)], -1).flatten()
