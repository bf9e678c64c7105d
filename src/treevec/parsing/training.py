"""Teaching the networks a treebank's decisions and, if they read words, its tags and spans."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from treevec.networks.base import Fitting
from treevec.networks.calibration import Calibration
from treevec.networks.encoder import EncoderSizes, WordEncoder
from treevec.networks.reading import Features, Input, Numbers
from treevec.networks.training import Trainer, shuffled_batches
from treevec.networks.words import Words
from treevec.parsing.evalb import score_skeletons
from treevec.parsing.examples import Table, phrase_vectors, table_of
from treevec.parsing.model import Model
from treevec.parsing.networks import Networks, WordFeatures, WordReader
from treevec.parsing.sentences import plainly_spelled
from treevec.parsing.states import VectorState, fitted_codec
from treevec.parsing.tags import CHILDREN_SEEN, MEMORY_WIDTH, NOTHING, TagDatabase
from treevec.parsing.treebank import Example, with_words
from treevec.tree import Tree, leaves

FROM_SCRATCH = EncoderSizes(96, 1, 192, 2, dropout=0.25, hiding=0.5, embedding_gain=5)
ON_PRETRAINED = EncoderSizes(64, 1, 128, 1, dropout=0.1, hiding=0.25, embedding_gain=5)
SPAN_WEIGHT = 0.4

WEIGHT_DECAY = 0.1
WORDS_PER_SENTENCE = 30  # a batch of longer sentences has fewer of them

HELD_OUT_SHARE, LEAST_HELD_OUT, MOST_HELD_OUT = 0.05, 20, 400
"""Fewer sentences say too little, so a parser that has fewer to spare is not calibrated."""

TRAINING_TIME = 0.95  # training gets this share of the time that remains when it starts


def trained(
    examples: list[Example], options: dict[str, Any], fitting: Fitting, progress: bool
) -> Model:
    chance, reads_words = random.Random(options["seed"]), options["words"]
    database = TagDatabase.of(skeleton for skeleton, _ in examples)
    examples = chance.sample(examples, len(examples))
    model = Model(database, None, None, SPAN_WEIGHT * reads_words)
    if options["state"] != "symbolic":
        trees = _disguised(examples, chance) if reads_words else [tree for tree, _ in examples]
        model.codec = fitted_codec(options["state"], trees, options["dim"], options["seed"])
        model.state = None if reads_words else VectorState(model.codec, database.tags)
    taught, held_out = _split(examples)

    reader, inputs = None, []
    if reads_words:
        sources = [Words.given(plainly_spelled(words)) for _, words in taught]
        sizes = ON_PRETRAINED if fitting.pretrained else FROM_SCRATCH
        encoder = WordEncoder(sizes, Features.of(sources), fitting.pretrained)
        reader = WordReader(encoder, len(database.tags), scores_spans=True)
        inputs = [encoder.reader.prepare(source) for source in sources]
    networks = Networks(model, options["predict_vectors"], reader).to(fitting.device)
    if fitting.pretrained:
        fitting.pretrained.train_in_bfloat16_if_fast()

    tables = [table_of(skeleton, database) for skeleton, _ in taught]
    vectors = torch.from_numpy(phrase_vectors(taught, tables, model.state)).to(fitting.device)
    # Tags need no padding, and learn better in batches of mixed lengths.
    lengths = [each.cost for each in inputs] or [1] * len(taught)
    rate, size, epochs = _recipe(len(taught), reads_words, bool(fitting.pretrained))

    # A mean over each batch would give the nodes of short sentences too much weight.
    usual_nodes = size * sum(map(len, tables)) / len(tables)

    def one_pass() -> list[list[int]]:
        rows = range(len(taught))
        return shuffled_batches(rows, lengths, size, size * WORDS_PER_SENTENCE, chance)

    def losses() -> Iterator[Tensor]:
        while True:
            for rows in one_pass():
                batch = [tables[row] for row in rows]
                total = loss(networks, batch, [inputs[row] for row in rows if inputs], vectors)
                yield total / usual_nodes

    steps = (options["epochs"] or epochs) * len(one_pass())
    seconds = TRAINING_TIME * (fitting.deadline - time.monotonic())
    trainer = Trainer(networks.train(), steps, rate, WEIGHT_DECAY, seconds)
    trainer.run(losses(), progress)
    model.use(networks)
    if held_out:
        model.calibration = _calibration(model, held_out)
    return model


def _disguised(examples: list[Example], chance: random.Random) -> list[Tree]:
    """Whole trees for a codec, which stores its labels. So words seen once get random letters."""
    counts = Counter(word for _, words in examples for word in words)
    rare = [word for word, count in counts.items() if count == 1]
    letters = "".join(rare)
    decoys = {word: "".join(chance.choices(letters, k=len(word))) for word in rare}
    return [with_words(tree, (decoys.get(w, w) for w in words)) for tree, words in examples]


def _split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those to calibrate on. No sentence is in both."""
    distinct = {tuple(each.words): each for each in examples}
    count = min(int(HELD_OUT_SHARE * len(distinct)), MOST_HELD_OUT)
    held_out = dict(list(distinct.items())[: count if count >= LEAST_HELD_OUT else 0])
    return [each for each in examples if tuple(each.words) not in held_out], [*held_out.values()]


def _recipe(sentences: int, reads_words: bool, is_pretrained: bool) -> tuple[float, int, int]:
    """The learning rate, the sentences in a batch, and the passes: more for a small treebank."""
    root = sentences**0.5
    if not reads_words:
        return 6e-3, min(max(sentences // 40, 4), 64), min(max(round(300 / root), 3), 30)
    most, effort = (24, 700) if is_pretrained else (64, 1950)
    return 4e-3, min(max(int(root / 3), 4), most), min(max(round(effort / root), 2), 40)


def _calibration(model: Model, held_out: list[Example]) -> Calibration:
    outcomes = model.run([words if model.reader else leaves(tree) for tree, words in held_out])
    scores = [score_skeletons([(held_out[row].skeleton, o.chosen)]) for row, o in outcomes.items()]
    right = [score.exact_sentences == score.sentences for score in scores]
    return Calibration.fitted([each.log_probability for each in outcomes.values()], right)


def loss(
    networks: Networks, tables: Sequence[Table], inputs: Sequence[Input], vectors: Tensor
) -> Tensor:
    """The summed loss of some sentences. A parser of tags has no `inputs`."""
    nodes = np.concatenate(tables)
    if networks.words is None:
        return decisions_loss(networks, nodes, vectors, None)
    words: WordFeatures = networks.words(networks.words.encoder(inputs))
    count, longest, _ = words.tags.shape
    sentence = np.repeat(range(count), list(map(len, tables)))
    first, last, is_word = nodes["first_word"], nodes["last_word"], nodes["is_word"]
    total = -words.tags[sentence[is_word], first[is_word], nodes["symbol"][is_word] - 1].sum()

    is_phrase = np.zeros((count, longest, longest), bool)
    is_phrase[sentence, first, last] = True
    lengths = np.bincount(sentence[is_word])[:, None, None]
    is_span = (np.arange(longest) < lengths) & ~np.tri(longest, dtype=bool)
    total += _log_loss(words.starts @ words.ends.mT, is_phrase, is_span)

    nodes["symbol"][is_word], nodes["look_back"] = NOTHING, NOTHING
    nodes["first_word"] += longest * sentence
    nodes["last_word"] += longest * sentence
    return total + decisions_loss(networks, nodes, vectors, words)


def decisions_loss(
    networks: Networks, nodes: Table, vectors: Tensor, words: WordFeatures | None
) -> Tensor:
    """For joined tables, whose words are counted through the padded batch."""
    here, device = np.arange(len(nodes)), vectors.device
    symbols, seen = _tensor(nodes["symbol"], device), _rows(vectors, nodes["vector"])
    items, from_words = networks.read(symbols, seen), torch.zeros(())
    if words is not None:
        first, last = nodes["first_word"], nodes["last_word"]
        items = items + _rows(words.first, first) + _rows(words.last, last)
        from_words = _rows(words.context, first)
    is_child = nodes["to_parent"] != 0
    is_first = is_child & (nodes["child_index"] == 0)

    below = np.where(nodes["to_below"], here + nodes["to_below"], len(nodes))
    blank = items.new_zeros(len(nodes), MEMORY_WIDTH)
    memory = _unrolled(networks.rld.cell, items, blank, below, nodes["stack_depth"])
    beyond = _rows(functional.pad(memory, (0, 0, 0, 1)), below)
    look_back = _tensor(nodes["look_back"], device)
    start_odds, context = networks.rld(memory, items, look_back, from_words)

    begun = networks.lrd.begin(_rows(context, here[is_first]))
    begun = blank.index_copy(0, _tensor(here[is_first], device), begun)
    left = here + nodes["to_left_sibling"]
    phrase = _unrolled(networks.lrd.cell, items, begun, left, nodes["child_index"])
    end_odds = networks.lrd(phrase, beyond)

    lasts = here[is_child & nodes["is_last"]]
    parents = lasts + nodes["to_parent"][lasts]
    known = _rows(context, parents + 1), _rows(phrase, lasts), _rows(beyond, lasts)
    scores, hidden = networks.psr(*known)
    first_phrase = networks.symbols.num_embeddings - scores.shape[1]

    total = _log_loss(start_odds, is_first, here >= 0)
    total += _log_loss(end_odds, nodes["is_last"], is_child)
    total += functional.cross_entropy(scores, symbols[parents] - first_phrase, reduction="sum")
    if networks.psr.vectors is not None:
        children = seen.new_zeros(len(nodes), CHILDREN_SEEN, seen.shape[1])
        shown = here[is_child & (nodes["child_index"] < CHILDREN_SEEN)]
        children[shown + nodes["to_parent"][shown], nodes["child_index"][shown]] = seen[shown]
        total += (networks.psr.vector(hidden, children[parents]) - seen[parents]).square().sum()
    return total


def _unrolled(
    cell: nn.Module, inputs: Tensor, initial: Tensor, previous: Numbers, steps: Numbers
) -> Tensor:
    """A recurrent cell's state at each node, which follows `previous` and is `steps` from a start.

    All nodes at the same step run together.
    """
    order = np.argsort(steps, kind="stable")
    rank = np.argsort(order)
    sizes = np.bincount(steps).tolist()
    states: list[Tensor] = []
    start = 0
    for part in _rows(inputs, order).split(sizes):  # type: ignore[no-untyped-call]
        nodes = order[start : start + len(part)]
        source, rows = initial, nodes
        if states:
            source, rows = states[-1], rank[previous[nodes]] - start + len(states[-1])
        states.append(cell(part, _rows(source, rows)))
        start += len(part)
    return _rows(torch.cat(states), rank)


def _rows(table: Tensor, numbers: NDArray[np.integer]) -> Tensor:
    return table.flatten(0, -2).index_select(0, _tensor(numbers, table.device))


def _tensor(numbers: NDArray[np.integer], device: torch.device) -> Tensor:
    return torch.from_numpy(numbers.astype(np.int64)).to(device)


def _log_loss(odds: Tensor, truth: NDArray[np.bool_], counts: NDArray[np.bool_]) -> Tensor:
    targets, weights = (odds.new_tensor(each.astype(np.float32)) for each in (truth, counts))
    return functional.binary_cross_entropy_with_logits(odds, targets, weights, reduction="sum")
