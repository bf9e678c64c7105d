"""A small network learns active to passive from vector to vector; its outputs are decoded.

    python examples/passive.py                  noun phrases from a recursive toy grammar
    python examples/passive.py --masc FOLDER    noun phrases from a treebank

The network never sees a tree. Sentences in the test are not in the training set.
"""

import argparse
import random

import torch
from torch import nn

import treevec
from treevec import Tree

PARTICIPLES = {
    "ate": "eaten", "saw": "seen", "took": "taken", "chased": "chased", "wrote": "written",
    "found": "found", "drew": "drawn", "hid": "hidden", "bit": "bitten", "knew": "known",
    "threw": "thrown", "chose": "chosen", "broke": "broken", "stole": "stolen", "held": "held",
}  # fmt: skip
WORDS = {
    "DT": "the a every some",
    "JJ": "red old small quiet clever young tall green",
    "NN": "dog cat fox bird child judge poet river letter garden stone king",
    "IN": "near with behind under",
}


def node(label, *children):
    return Tree(label, [Tree(child) if isinstance(child, str) else child for child in children])


def toy_phrase(chance, depth=0):
    def word(tag):
        return node(tag, chance.choice(WORDS[tag].split()))

    phrase = node("NP", word("DT"), *[word("JJ") for _ in range(chance.randrange(3))], word("NN"))
    if depth < 3 and chance.random() < 0.35:
        return node("NP", phrase, node("PP", word("IN"), toy_phrase(chance, depth + 1)))
    return phrase


def treebank_phrases(trees, largest=30):
    subtrees = (subtree for tree in trees for _, subtree in tree.walk())
    return [phrase for phrase in subtrees if phrase.label == "NP" and phrase.size <= largest]


def sentences(phrase, chance, count, avoid=()):
    """A dictionary from active sentences to their passives."""
    pairs = {}
    while len(pairs) < count:
        agent, patient, verb = phrase(), phrase(), chance.choice(list(PARTICIPLES))
        active = node("S", agent, node("VP", node("VBD", verb), patient))
        done = node("VP", node("VBN", PARTICIPLES[verb]), node("PP", node("IN", "by"), agent))
        if active not in avoid:
            pairs[active] = node("S", patient, node("VP", node("VBD", "was"), done))
    return pairs


def make_task(masc, count, tests):
    """Training and test sentences. A treebank's test phrases come from trees of their own."""
    chance = random.Random(0)
    if masc:
        trees = treevec.read(masc)
        seen = treebank_phrases(tree for index, tree in enumerate(trees) if index % 5)
        unseen = treebank_phrases(trees[::5])
        phrases = lambda: chance.choice(seen), lambda: chance.choice(unseen)
    else:
        phrases = (lambda: toy_phrase(chance),) * 2
    training = sentences(phrases[0], chance, count)
    return training, sentences(phrases[1], chance, tests, avoid=training)


class Passivizer(nn.Module):
    """A linear path can move the noun phrases; a hidden layer changes the verb's form."""

    def __init__(self, inputs, hidden=256):
        super().__init__()
        # Rare positions have little variance. Whitened, they are learned as fast as common ones.
        self.mean, dim = inputs.mean(0), inputs.shape[1]
        variances, axes = torch.linalg.eigh(torch.cov(inputs.T))
        self.whiten = axes / (variances + 1e-3 * variances.mean()).sqrt() / dim**0.5
        self.move = nn.Linear(dim, dim)
        self.inflect = nn.Sequential(nn.Linear(dim, hidden), nn.ReLU(), nn.Linear(hidden, dim))
        nn.init.zeros_(self.move.weight)

    def forward(self, vectors):
        centred = vectors - self.mean
        return self.move(centred @ self.whiten) + self.inflect(centred)


def train(inputs, targets, epochs, batch=256):
    torch.manual_seed(0)
    network = Passivizer(inputs)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    steps = epochs * -(-len(inputs) // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=steps, pct_start=0.1
    )
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(batch):
            optimizer.zero_grad()
            nn.functional.mse_loss(network(inputs[rows]), targets[rows], reduction="sum").backward()
            optimizer.step()
            schedule.step()
    return network


def learn_passive(training, test, dim, epochs):
    """What the trained network's outputs for the test sentences decode to."""
    # The codec knows the test's words, as a network's vocabulary would; the network sees no test.
    vocabulary = [
        *training,
        *training.values(),
        *map(Tree, {w for t in test for w in t.preorder()[0]}),
    ]
    codec = treevec.CompactCodec(dim, filler_dim=8).fit(vocabulary)
    inputs, targets, questions = (
        torch.from_numpy(codec.encode(trees, lossy=True))
        for trees in (training, training.values(), test)
    )
    return codec.decode(train(inputs, targets, epochs)(questions))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--masc", help="a treebank to take noun phrases from")
    parser.add_argument("--sentences", type=int, default=40_000)
    parser.add_argument("--tests", type=int, default=1000)
    parser.add_argument("--dim", type=int, default=2048)
    parser.add_argument("--epochs", type=int, default=4)
    options = parser.parse_args(arguments)

    training, test = make_task(options.masc, options.sentences, options.tests)
    results = learn_passive(training, test, options.dim, options.epochs)
    print(treevec.dumps([next(iter(test)), results[0].tree], format="brackets"), end="")
    right = sum(
        result.tree == passive for result, passive in zip(results, test.values(), strict=True)
    )
    print(f"{right} of {len(test)} unseen sentences exactly right")
    return right / len(test)


if __name__ == "__main__":
    main()
