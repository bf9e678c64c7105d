"""The public TreeHead, trained on its mean vector's squared error alone, and read by the codec."""

import random
from collections import Counter

import torch
from torch import nn

import treevec
from treevec.integrations.torch import TreeHead, collate

WIDTH, LAYERS, DIM = 64, 3, 256
STEPS, BATCH, RATE = 3000, 32, 8e-3
PADDING, UNKNOWN = range(2)


def leaves_for_words(sources, trees):
    """The leaf that a word stands for where that is not the word, such as `eat` for `ate`."""
    uses, leaves, together = Counter(), Counter(), Counter()
    for words, tree in zip(sources, trees, strict=True):
        own = {label for label, arity in zip(*tree.preorder(), strict=True) if not arity}
        uses.update(set(words))
        leaves.update(own)
        together.update((word, leaf) for word in set(words) - own for leaf in own - set(words))
    # Of the leaves that always come with a word, the rarest is its own.
    always = [pair for pair, count in together.items() if count == uses[pair[0]]]
    return dict(sorted(always, key=lambda pair: (-leaves[pair[1]], pair)))


def batches(lengths, chance):
    """Pass after pass, with sources of roughly one length together."""
    while True:
        rows = sorted(range(len(lengths)), key=lambda row: lengths[row] * chance.uniform(1, 1.5))
        found = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]
        yield from chance.sample(found, len(found))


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

        wanted, lengths = (
            torch.from_numpy(self.codec.encode(trees, lossy=True)),
            list(map(len, sources)),
        )

        steps = steps or STEPS
        optimizer = torch.optim.AdamW(self.parameters(), betas=(0.9, 0.98), fused=True)
        for step, rows in zip(range(steps), batches(lengths, chance), strict=False):
            optimizer.param_groups[0]["lr"] = RATE * min(20 * (step + 1) / steps, 1 - step / steps)
            optimizer.zero_grad()
            (self([sources[row] for row in rows]) - wanted[rows]).square().sum(1).mean().backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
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
