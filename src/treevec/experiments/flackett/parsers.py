"""Training and scoring the parser, for the two experiments on its stack."""

import time
import warnings
from itertools import groupby
from typing import Any

from treevec._plumbing.plots import Axes, paired_bars
from treevec.experiments.base import Numbers, Run, Table
from treevec.parsing import Parser
from treevec.tree import Tree

BARS = {"the reductions chosen": "reductions_f1", "the tree read from the last state": "f1"}


def split(run: Run) -> tuple[list[Tree], list[Tree]]:
    """Training and test trees. The test has every tenth file or, of few files, tree."""
    trees = run.data.trees
    files = [
        list(part) for _, part in groupby(trees, lambda tree: tree.origin and tree.origin.file)
    ]
    parts = files if len(files) >= 10 else [[tree] for tree in trees]
    training = [tree for index, part in enumerate(parts) if index % 10 for tree in part]
    return training, [tree for part in parts[::10] for tree in part]


def trial(run: Run, training: list[Tree], tests: dict[str, list[Tree]], **options: Any) -> Numbers:
    """Train one parser, and score it on each of the tests. Times are the processor's."""
    start = time.process_time()
    parser = Parser(**options).fit(training)
    found = options | {"seconds": time.process_time() - start, "sentences": len(training)}
    for name, trees in tests.items():
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # fallbacks are scored
            result = parser.evaluate(trees, threads=run.threads)
        found[name] = {
            "f1": result.trees.f1,
            "exact": result.trees.exact,
            "reductions_f1": result.reductions.f1,
            "reductions_exact": result.reductions.exact,
            "decoded": result.decoded,
        }
    return found | {"width": parser.codec.dim if parser.codec else 0}


def draw_f1(axes: Axes, stacks: dict[str, Table], test: str) -> None:
    """Both kinds of F1 for each stack, as the mean of its trials."""
    means = {bar: [s.column(test, BARS[bar]).mean() for s in stacks.values()] for bar in BARS}
    paired_bars(axes, list(stacks), means, "%.1f")
    axes.set(ylabel="labelled F1", ylim=(0, 108))
    axes.label_outer()
