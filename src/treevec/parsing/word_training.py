"""Teaching a parser that reads words: its tags and its decisions together."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from treevec.networks.encoder import EncoderSizes, Input
from treevec.networks.training import Trainer, shuffled_batches
from treevec.networks.words import Words
from treevec.parsing.examples import Table, phrases_of, table_of
from treevec.parsing.networks import Networks, WordFeatures
from treevec.parsing.states import ParseState
from treevec.parsing.tags import NOTHING, TagDatabase
from treevec.parsing.training import loss
from treevec.tree import Tree

FROM_SCRATCH = EncoderSizes(
    local_width=96,
    local_layers=1,
    width=128,
    recurrent_layers=2,
    dropout=0.2,
    hiding=0.5,
    embedding_gain=5,
)
ON_PRETRAINED = replace(FROM_SCRATCH, local_width=64, recurrent_layers=1, dropout=0.1, hiding=0.25)

LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
WORDS_PER_SENTENCE = 30
"""A batch of longer sentences has fewer of them."""


def default_epochs(sentences: int, is_pretrained: bool) -> int:
    """A small treebank needs more passes than a large one, and a pretrained model far fewer."""
    return int(np.clip(round((700 if is_pretrained else 2500) / sentences**0.5), 2, 40))


def train_on_words(
    networks: Networks,
    database: TagDatabase,
    state: ParseState,
    sentences: Sequence[tuple[Tree, Tree, Words]],
    epochs: int,
    seconds: float,
    progress: bool,
) -> None:
    """Each sentence is its tree with tags as leaves, its whole tree, and its words."""
    reader, chance = networks.words, random.Random(torch.initial_seed())
    assert reader is not None
    tables = [table_of(skeleton, database) for skeleton, _, _ in sentences]
    inputs = [reader.encoder.prepare(words) for _, _, words in sentences]
    lengths = [_length(each) for each in inputs]
    size = int(np.clip(len(sentences) // 40, 4, 24 if reader.encoder.pretrained else 32))

    def one_pass() -> list[list[int]]:
        return shuffled_batches(
            range(len(lengths)), lengths, size, size * WORDS_PER_SENTENCE, chance
        )

    def losses() -> Iterator[Tensor]:
        while True:
            for rows in one_pass():
                trees = (sentences[row][1] for row in rows if state.dim)
                phrases = [phrase for tree in trees for phrase in phrases_of(tree, least_depth=2)]
                vectors = torch.from_numpy(np.pad(state.encode(phrases, 1), [(1, 0), (0, 0)]))
                batch = [tables[row] for row in rows], [inputs[row] for row in rows]
                yield _loss(networks, database, *batch, vectors)

    if reader.encoder.pretrained:
        reader.encoder.pretrained.train_in_bfloat16_if_fast()
    trainer = Trainer(networks, epochs * len(one_pass()), LEARNING_RATE, WEIGHT_DECAY, seconds)
    networks.train()
    trainer.run(losses(), progress)
    networks.eval()


def _length(sentence: Input) -> int:
    """In a pretrained model's tokens, if there is one. One URL would pad a whole batch."""
    return max(len(sentence.features), sum(len(window.tokens) for window in sentence.windows))


def _loss(
    networks: Networks,
    database: TagDatabase,
    tables: list[Table],
    inputs: list[Input],
    vectors: Tensor,
) -> Tensor:
    """The mean loss per node. `vectors` has a row of zeros, then one for each phrase, if any."""
    assert networks.words is not None
    by_sentence: WordFeatures = networks.words(inputs)
    words = WordFeatures(*(part.flatten(0, 1) for part in by_sentence))
    nodes = np.concatenate(tables)
    offsets = by_sentence.tags.shape[1] * np.repeat(range(len(tables)), list(map(len, tables)))
    nodes["first_word"] += offsets
    nodes["last_word"] += offsets

    is_word = nodes["symbol"] < database.first_phrase
    tags = nodes["symbol"][is_word] - 1
    tagging = -words.tags[nodes["first_word"][is_word], tags].sum()
    nodes["symbol"][is_word], nodes["look_back"] = NOTHING, NOTHING
    nodes["vector"][~is_word] = np.arange(1, len(vectors)) if len(vectors) > 1 else 0
    return (tagging + loss(networks, nodes, vectors, words)) / len(nodes)
