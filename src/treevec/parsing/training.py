"""Teaching the networks a treebank's decisions, with early stopping."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from treevec._plumbing.parallel import batches
from treevec.networks.training import Trainer
from treevec.parsing.examples import Examples, Table
from treevec.parsing.networks import CHILDREN_SEEN, MEMORY_WIDTH, Networks, WordFeatures

HELD_OUT_SHARE = 0.05
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.1
PATIENCE = 5
"""Training stops after this many epochs that do not lower the loss on the held-out part."""


def default_epochs(sentences: int) -> int:
    """A small treebank needs more passes than a large one."""
    return int(np.clip(round(300 / sentences**0.5), 3, 30))


def train(
    networks: Networks, examples: Examples, epochs: int, seconds: float, progress: bool
) -> None:
    """Train in place, on shuffled examples, keeping the epoch that does best on the last few."""
    split = len(examples.tables) - int(HELD_OUT_SHARE * len(examples.tables))
    taught, held_out = examples.tables[:split], examples.tables[split:] or examples.tables
    vectors = torch.from_numpy(examples.vectors)
    size = int(np.clip(split // 40, 4, 64))
    trainer = Trainer(networks, epochs * -(-split // size), LEARNING_RATE, WEIGHT_DECAY, seconds)
    best_loss, best_epoch, best = float("inf"), 0, copy.deepcopy(networks.state_dict())
    for epoch in range(epochs):
        shuffled = _joined([taught[i] for i in torch.randperm(split).tolist()], size)
        trainer.run((loss(networks, each, vectors) / len(each) for each in shuffled), progress)
        with torch.no_grad():
            total = sum(float(loss(networks, b, vectors)) for b in _joined(held_out, 256))
        if total < best_loss:
            best_loss, best_epoch, best = total, epoch, copy.deepcopy(networks.state_dict())
        if epoch - best_epoch >= PATIENCE or trainer.done == 1:
            break
    networks.load_state_dict(best)


def loss(
    networks: Networks, nodes: Table, vectors: Tensor, words: WordFeatures | None = None
) -> Tensor:
    """The summed loss of every decision in some sentences' joined tables.

    Any `words` have a row for each word of the batch, by the numbers in the table.
    """
    here = np.arange(len(nodes))
    symbols, seen = _tensor(nodes["symbol"]), vectors[_tensor(nodes["vector"])]
    items, from_words = networks.read(symbols, seen), torch.zeros(())
    if words is not None:
        first, last = _tensor(nodes["first_word"]), _tensor(nodes["last_word"])
        items = items + words.first.index_select(0, first) + words.last.index_select(0, last)
        from_words = words.context.index_select(0, first)
    is_child = nodes["to_parent"] != 0
    is_first = is_child & (nodes["child_index"] == 0)

    below = np.where(nodes["to_below"], here + nodes["to_below"], len(nodes))
    blank = torch.zeros(len(nodes), MEMORY_WIDTH)
    memory = _unrolled(networks.rld.cell, items, blank, below, nodes["stack_depth"])
    beyond = functional.pad(memory, (0, 0, 0, 1))[below]
    start_odds, context = networks.rld(memory, items, _tensor(nodes["look_back"]), from_words)

    begun = blank.index_put((_tensor(here[is_first]),), networks.lrd.begin(context[is_first]))
    left = here + nodes["to_left_sibling"]
    phrase = _unrolled(networks.lrd.cell, items, begun, left, nodes["child_index"])
    end_odds = networks.lrd(phrase, beyond)[is_child]

    lasts = here[is_child & nodes["is_last"]]
    parents = lasts + nodes["to_parent"][lasts]
    scores, hidden = networks.psr(context[parents + 1], phrase[lasts], beyond[lasts])
    first_phrase = networks.symbols.num_embeddings - scores.shape[1]

    total = _log_loss(start_odds, is_first) + _log_loss(end_odds, nodes["is_last"][is_child])
    total += functional.cross_entropy(scores, symbols[parents] - first_phrase, reduction="sum")
    if networks.psr.vectors is not None:
        children = torch.zeros(len(nodes), CHILDREN_SEEN, seen.shape[1])
        shown = here[is_child & (nodes["child_index"] < CHILDREN_SEEN)]
        children[shown + nodes["to_parent"][shown], nodes["child_index"][shown]] = seen[shown]
        total += (networks.psr.vector(hidden, children[parents]) - seen[parents]).square().sum()
    return total


def _unrolled(
    cell: nn.Module,
    inputs: Tensor,
    initial: Tensor,
    previous: NDArray[np.integer],
    steps: NDArray[np.integer],
) -> Tensor:
    """A recurrent cell's state at each node, which follows `previous` and is `steps` from a start.

    All nodes at the same step run together.
    """
    order = np.argsort(steps, kind="stable")
    rank = np.argsort(order)
    sizes = np.bincount(steps).tolist()
    states: list[Tensor] = []
    start = 0
    for part in inputs.index_select(0, _tensor(order)).split(sizes):  # type: ignore[no-untyped-call]
        nodes = order[start : start + len(part)]
        source, rows = initial, nodes
        if states:
            source, rows = states[-1], rank[previous[nodes]] - start + len(states[-1])
        states.append(cell(part, source.index_select(0, _tensor(rows))))
        start += len(part)
    return torch.cat(states).index_select(0, _tensor(rank))


def _joined(tables: list[Table], size: int) -> Iterator[Table]:
    return map(np.concatenate, batches(tables, size))


def _tensor(numbers: NDArray[np.integer]) -> Tensor:
    return torch.from_numpy(numbers.astype(np.int64))


def _log_loss(odds: Tensor, truth: NDArray[np.bool_]) -> Tensor:
    targets = torch.from_numpy(truth.astype(np.float32))
    return functional.binary_cross_entropy_with_logits(odds, targets, reduction="sum")
