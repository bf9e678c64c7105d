"""The trees that several of the paper's experiments use, and their trials of the parser."""

import time
import warnings
from collections.abc import Iterable
from functools import reduce
from itertools import groupby, product
from typing import Any

from treevec._plumbing.plots import Axes, paired_bars
from treevec.codecs.base import Codec
from treevec.experiments.base import Numbers, Run, Table
from treevec.parsing import Parser
from treevec.parsing.treebank import sentences_of
from treevec.tree import Tree

LETTERS = "abcdef"
NIL = "nil"
SENTENCES_USED = 6000

BARS = {"the reductions chosen": "reductions_f1", "the tree read from the last state": "f1"}


def pair(left: Tree, right: Tree) -> Tree:
    return Tree("", [left, right])


def left_branching(leaves: Iterable[str]) -> Tree:
    """Such as `((nil b) d)`."""
    return reduce(pair, map(Tree, leaves))


def letter_trees() -> list[tuple[Tree, str, tuple[str, ...]]]:
    """Boden and Niklasson's 540 trees, each with its balance and its letters, innermost first."""
    nil, found = Tree(NIL), []
    for letters in [*product(LETTERS, repeat=2), *product(LETTERS, repeat=3)]:
        leaves = [Tree(letter) for letter in letters]
        found.append((left_branching([NIL, *letters]), "left", letters))
        found.append((reduce(lambda inner, leaf: pair(leaf, inner), leaves, nil), "right", letters))
        if len(letters) == 2:
            found.append((pair(pair(nil, leaves[0]), pair(leaves[1], nil)), "balanced", letters))
    return found


def shuffled_sentences(run: Run) -> list[tuple[Tree, list[str]]]:
    """MASC's trees with tags as terminals, and their words, in the run's random order."""
    order = run.rng("sentences").permutation(len(run.data.trees))
    return list(sentences_of(run.data.trees[i] for i in order[:SENTENCES_USED]))


def share_back(codec: Codec, trees: list[Tree], threads: int | None) -> float:
    results = codec.decode(codec.encode(trees, lossy=True, threads=threads), threads=threads)
    return 100 * sum(r.tree == tree for r, tree in zip(results, trees, strict=True)) / len(trees)


def split(run: Run) -> tuple[list[Tree], list[Tree]]:
    """Training and test trees. The test has every tenth file or, of few files, tree."""
    trees = run.data.trees
    files = [[*part] for _, part in groupby(trees, lambda tree: tree.origin and tree.origin.file)]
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
        whole, steps = result.trees, result.reductions
        figures = {"f1": whole.f1, "exact": whole.exact, "decoded": result.decoded}
        found[name] = figures | {"reductions_f1": steps.f1, "reductions_exact": steps.exact}
    return found | {"width": parser.codec.dim if parser.codec else 0}


def draw_f1(axes: Axes, stacks: dict[str, Table], test: str) -> None:
    """Both kinds of F1 for each stack, as the mean of its trials."""
    means = {bar: [s.column(test, BARS[bar]).mean() for s in stacks.values()] for bar in BARS}
    paired_bars(axes, list(stacks), means, "%.1f")
    axes.set(ylabel="labelled F1", ylim=(0, 108))
    axes.label_outer()
