"""The public TreeHead, trained on its mean vector's squared error alone, and read by the codec."""

import random

import torch
from torch import nn

import treevec
from treevec.integrations.torch import TreeHead, collate
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.copying import Copier
from treevec.learning.grammar.derivation import Derivation
from treevec.learning.grammar.induction import induced_grammar
from treevec.learning.sources import checked_pairs
from treevec.networks.training import Trainer, shuffled_batches

WIDTH, LAYERS, DIM = 64, 3, 256
STEPS, BATCH, RATE = 3000, 32, 8e-3
PADDING, UNKNOWN = range(2)


def leaves_for_words(sources, trees):
    """The leaf that a word stands for where that is not the word, such as `eat` for `ate`."""
    pairs = checked_pairs(sources, trees)
    grammar = induced_grammar(pairs, Copier.of(pairs))
    derivations = [Derivation.of(grammar, *pair) for pair in pairs]
    aligner = Aligner(derivations)
    owners = {word: label for each in derivations for word, label in aligner.owners(each).items()}
    irregular = {word: label for word, label in owners.items() if (label, False) in grammar.symbols}
    return irregular | grammar.copier.stems


class VectorHead(nn.Module):
    def fit(self, sources, trees, seed=0, steps=None):
        torch.manual_seed(seed)
        sources, chance = [source.split() for source in sources], random.Random(seed)
        self.leaves = leaves_for_words(sources, trees)
        known = sorted({word for words in sources for word in words})
        self.numbers = {word: number for number, word in enumerate(known, UNKNOWN + 1)}
        self.codec = treevec.CompactCodec(DIM, filler_dim=16, decay=0.9, sibling=0.95).fit(trees)

        self.embed = nn.Embedding(len(known) + 2, WIDTH)
        nn.init.normal_(self.embed.weight, std=0.1)
        self.layers = nn.ModuleList(
            nn.Conv1d(WIDTH, 2 * WIDTH, 5, padding=2) for _ in range(LAYERS)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(LAYERS + 1))
        inner = {label for tree in trees for label, n in zip(*tree.preorder(), strict=True) if n}
        sizes = {"nodes_per_token": 2, "free_nodes": 0, "mean_depth": 4, "mean_children": 4}
        self.head = TreeHead(self.codec, WIDTH, labels=inner, **sizes)

        wanted, lengths = torch.from_numpy(self.codec.encode(trees)), list(map(len, sources))

        def losses():
            while True:
                for rows in shuffled_batches(range(len(trees)), lengths, BATCH, 1000, chance):
                    yield (
                        (self([sources[row] for row in rows]) - wanted[rows]).square().sum(1).mean()
                    )

        Trainer(self, steps or STEPS, RATE, 0.01).run(losses(), progress=True)
        return self.eval()

    def forward(self, sources):
        numbers = ([self.numbers.get(word, UNKNOWN) for word in words] for words in sources)
        copies = ([self.leaves.get(word, word) for word in words] for words in sources)
        unused = [treevec.Tree("")] * len(sources)
        tokens, mask, copies, _ = collate(list(zip(numbers, copies, unused, strict=True)))
        if self.training:  # so that rare words are read by their context
            tokens = tokens.masked_fill(torch.rand(tokens.shape) < 0.07, UNKNOWN)
        hidden = self.embed(tokens)
        hidden = hidden + 0.05 * self.training * torch.randn_like(hidden)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            hidden = hidden + nn.functional.glu(layer((norm(hidden) * mask[..., None]).mT).mT)
        return self.head(self.norms[-1](hidden), mask, copies)

    @torch.no_grad()
    def predict(self, sources):
        split = [source.split() for source in sources]
        vectors = torch.cat([self(split[at : at + 100]) for at in range(0, len(split), 100)])
        return [result.tree for result in self.codec.decode(vectors, threads=1)]
