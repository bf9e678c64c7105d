"""Running the transducers of format version 1, which must go on writing the same trees.

Such a model splits a sentence at blanks, and has the pointer head alone. Nothing here trains.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from treevec._plumbing.storage import Tensors, unpack_labels
from treevec.learning.confidence.judge import HAZARD
from treevec.learning.results import Prediction, prediction
from treevec.networks import weights
from treevec.networks.encoder import BothWays, LocalLayers
from treevec.networks.pointer.head import PointerHead
from treevec.networks.pointer.offers import Offers
from treevec.networks.reading import batches_by_length, stacked
from treevec.networks.words import TREE_LINKS, Words

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained

LAYERS = 3
LEAST_SHARED = 3
LEAST_ENDINGS = 3
BATCH, BATCH_WORDS = 128, 1200


class _Lexicon:
    """The labels that a word offers: each pattern around its stem, itself or its lower case."""

    def __init__(self, stems: dict[str, str], patterns: list[tuple[str, int, str]]) -> None:
        self._stems, self._stemmed, self.patterns = stems, sorted(stems), patterns
        pairs = ((word, stem, _shared(word, stem)) for word, stem in sorted(stems.items()))
        changes = Counter((word[shared:], stem[shared:]) for word, stem, shared in pairs if shared)
        common = (change for change, count in changes.most_common() if count >= LEAST_ENDINGS)
        self._endings = dict(reversed(list(common)))

    def copies(self, word: str, guess: bool) -> tuple[str, ...]:
        stem = (guess and self._guessed_stem(word)) or self._stems.get(word, word)
        forms = stem, word, word.lower()
        return tuple(before + forms[form] + after for before, form, after in self.patterns)

    def _guessed_stem(self, word: str) -> str | None:
        """That of a word spelled nearly alike, or else by a common ending."""
        at = bisect(self._stemmed, word)
        near = self._stemmed[max(at - 1, 0) : at + 1]
        shared, alike = max(((_shared(word, other), other) for other in near), default=(0, ""))
        if shared >= max(LEAST_SHARED, len(word) - 1):
            return self._stems[alike]
        longest = max(map(len, self._endings), default=0)
        for cut in range(max(LEAST_SHARED, len(word) - longest), len(word)):
            if word[cut:] in self._endings:
                return word[:cut] + self._endings[word[cut:]]
        return None


class _Network(LocalLayers):
    def __init__(self, design: dict[str, Any], features: int, labels: int, patterns: int) -> None:
        width, known = design["width"], design["pretrained_dim"]
        super().__init__(width, LAYERS, design["reads_trees"])
        self.embed = nn.Embedding(1 + features, width)
        self.project = nn.Linear(known, width) if known else None
        self.recurrent = BothWays(width) if design["recurrent"] else None
        self.has_stem = nn.Linear(width, 1)
        links = TREE_LINKS if design["reads_trees"] else 0
        self.chooser = PointerHead(width, labels, design["kinds"], design["free"], patterns, links)


class Version1Model:
    """It offers what `Model` does."""

    version = 1
    are_calls = False

    def __init__(self, parameters: dict[str, Any], tensors: Tensors, file: str) -> None:
        self._stored, self.formats = (parameters, tensors), parameters["formats"]
        self.reads_trees: bool = parameters["design"]["reads_trees"]
        stems = zip(*(unpack_labels(name, tensors) for name in ("stemmed", "stems")), strict=True)
        self._lexicon = _Lexicon(dict(stems), parameters["patterns"])
        self._labels = unpack_labels("labels", tensors)
        self._words = set(words := unpack_labels("words", tensors))
        counts = Counter[str]()
        for word, count in zip(words, tensors["counts"].tolist(), strict=True):
            counts.update(dict.fromkeys(_features(word), count))
        common = sorted(feature for feature, count in counts.items() if count > 1)
        self._numbers = {feature: number for number, feature in enumerate(common, 1)}

        sizes = len(common), len(self._labels), len(self._lexicon.patterns)
        self._network = _Network(parameters["design"], *sizes)
        weights.load_weights(self._network, "network.", tensors, file)
        self.pretrained = weights.stored_pretrained(tensors, file)
        if self.pretrained:
            prefix = "encoder.encoder." if self.pretrained.had_decoder else "encoder."
            weights.load_weights(self.pretrained.model, prefix, tensors, file)
        self.network = nn.ModuleList(filter(None, [self._network, self.pretrained]))

    @staticmethod
    def split(text: str) -> Words:
        return Words.given(text.split())

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        return self._stored

    def predict(self, sources: Sequence[Words], advance: Callable[[int], None]) -> list[Prediction]:
        lengths, found = [len(source) for source in sources], dict[int, Prediction]()
        for rows in batches_by_length(np.argsort(lengths).tolist(), lengths, BATCH, BATCH_WORDS):
            found.update(zip(rows, self._batch([sources[row] for row in rows]), strict=True))
            advance(len(rows))
        return [found[row] for row in range(len(sources))]

    def candidates(self, source: Words, k: int) -> list[Prediction]:
        return self._batch([source])

    @torch.inference_mode()
    def _batch(self, sources: Sequence[Words]) -> list[Prediction]:
        network = self._network
        lengths = torch.tensor([len(each) for each in sources], device=network.embed.weight.device)
        mask = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        links = lengths.new_tensor(stacked([source.links for source in sources], -1))
        features = [
            np.array([[self._numbers.get(f, 0) for f in _features(word)] for word in source.words])
            for source in sources
        ]
        hidden = network.embed(lengths.new_tensor(stacked(features, 0))).sum(-2)
        if self.pretrained and network.project:
            states = [_pretrained_states(self.pretrained, source) for source in sources]
            hidden = hidden + 0.1 * network.project(pad_sequence(states, batch_first=True))
        recurrent = partial(network.recurrent, lengths=lengths) if network.recurrent else None
        hidden = network(hidden, links, recurrent)

        # A new word stands for a guessed stem where its context calls for one.
        has_stem = (network.has_stem(hidden)[..., 0] > 0).tolist()
        copies = [
            [
                self._lexicon.copies(word, wanted and word not in self._words)
                for word, wanted in zip(source.words, row, strict=False)
            ]
            for source, row in zip(sources, has_stem, strict=True)
        ]
        offers = Offers(self._labels, copies, network.chooser.copies)
        tree_links = links if self.reads_trees else None
        choices = network.chooser(hidden, mask, offers.offered(mask), tree_links)
        reason, found = "its confidence was never calibrated", offers.predictions(choices)
        return [prediction(each.tree, HAZARD * each.confidence, reason) for each in found]


def _pretrained_states(pretrained: "Pretrained", source: Words) -> Tensor:
    """Each word is tokenized by itself. Its state is the standardised sum of its tokens'."""
    words = [word.encode(errors="replace").decode() for word in source.words]
    first = pretrained.tokenizer.encode(words, is_pretokenized=True)
    device = next(pretrained.parameters()).device
    sums = torch.zeros(len(words) + 1, pretrained.width, device=device)  # the last takes [CLS]
    for window in filter(len, (first, *first.overflowing)):
        places = [len(words) if place is None else place for place in window.word_ids]
        states = pretrained.token_states(torch.tensor([window.ids], device=device))[0]
        sums.index_add_(0, torch.tensor(places, device=device), states)
    return torch.layer_norm(sums[:-1], sums.shape[1:])


def _features(word: str) -> tuple[str, str, str]:
    shape = (word[:1].isupper(), word.isupper(), word.isalpha(), word.isalnum(), word.isdigit())
    return f"word {word}", f"ending {word[-2:]}", "shape " + "".join("ny"[flag] for flag in shape)


def _shared(word: str, other: str) -> int:
    """How many letters two words start with in common."""
    return sum(takewhile(bool, map(eq, word, other)))
