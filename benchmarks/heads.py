"""What each of the transducer's three heads earns: train without it, and score again.

    python benchmarks/heads.py FOLDER [--tests dev] [--folds 5] [--seed 0]
    python benchmarks/heads.py --quick

FOLDER has train.tsv, and the files that --tests names. With --folds, each part of train.tsv is
scored in turn instead. A head that is left out has no part in the loss, the search or the ranking.
Every run has the pointer head unless it is the one left out, though flat JSON goes without by
default. The benchmark reaches into private modules, since no option takes a head out.
"""

import argparse
import random
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from common import timed
from transduce import shares_right

from treevec.learning import Transducer, read_pairs
from treevec.learning.neural import training
from treevec.learning.neural.network import Network
from treevec.learning.search.beam import Beam
from treevec.learning.search.candidates import HeadScores


def without(head):
    """A context in which transducers lack this head, or none."""
    kept, stack = np.array([name != head for name in HeadScores._fields]), ExitStack()

    def loss(network, *batch):
        return -network.scores(*batch)[:, kept].sum(1).mean()

    stack.enter_context(patch.object(Network, "loss", loss))
    stack.enter_context(patch.object(training, "FLAT_DEPTH", 0))
    for name in ("ALL_HEADS", "POINTER_LEADS"):
        weights = kept * getattr(training, name)
        stack.enter_context(patch.object(training, name, HeadScores(*weights / weights.sum())))
    if head == "pointer":
        stack.enter_context(patch.object(training, "_pointer_sizes", return_value=None))
    if head == "stepwise":
        stack.enter_context(patch.object(Beam, "trees", lambda *_: []))
    return stack


def rows_of(path):
    pairs = read_pairs(path)
    categories = pairs.categories or [""] * len(pairs.sources)
    return list(zip(pairs.sources, pairs.trees, categories, strict=True))


def splits(rows, tests, folds):
    """Rows to train on, with rows to score."""
    if not folds:
        return [(rows, [row for path in tests for row in rows_of(path)])]
    rows = random.Random(0).sample(rows, len(rows))
    return [
        ([row for at, row in enumerate(rows) if at % folds != fold], rows[fold::folds])
        for fold in range(folds)
    ]


def score(parts, seed, steps):
    right, categories = [], []
    for seen, held_out in parts:
        transducer = Transducer(seed=seed, steps=steps, minutes=1000, device="cpu")
        transducer.fit([row[0] for row in seen], [row[1] for row in seen], threads=1)
        sources, trees, kinds = map(list, zip(*held_out, strict=True))
        right += transducer.evaluate(sources, trees, threads=1).right
        categories += kinds
    return np.array(right), categories


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tests", nargs="+", default=["dev"], help="the files to score")
    parser.add_argument("--folds", type=int, help="cross-validate on train.tsv instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few steps on made-up pairs")
    options = parser.parse_args(arguments)
    if options.quick:
        rows = rows_of(Path(__file__).parents[1] / "examples" / "requests.csv")
        parts = [(rows[:16], rows[-4:])]
    elif options.folder is None:
        parser.error("give a folder, or --quick")
    else:
        torch.set_num_threads(1)
        tests = [options.folder / f"{name}.tsv" for name in options.tests]
        parts = splits(rows_of(options.folder / "train.tsv"), tests, options.folds)
    with_all = None
    for head in (None, *HeadScores._fields):
        with without(head):
            (right, categories), seconds = timed(
                lambda: score(parts, options.seed, 2 if options.quick else None),
                clock=time.process_time,
            )
        with_all = right if with_all is None else with_all
        title = f"without the {head} head" if head else "all three heads"
        print(
            f"{title}: {seconds:.0f} s; of {len(right):,} trees, "
            f"{(with_all & ~right).sum()} are lost and {(right & ~with_all).sum()} gained"
        )
        for name, share in shares_right("all", right, categories):
            print(f"{share:9.1f}  {name}", flush=True)


if __name__ == "__main__":
    main()
