"""The parser with a lossless (S)RAAM as its stack, and with fewer and fewer of its components."""

from itertools import product
from typing import Any

import numpy as np

from treevec._plumbing.plots import Figure, panels
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.flackett.common import draw_f1, split, trial
from treevec.parsing.treebank import EMPTY_ELEMENT
from treevec.tree import Tree

NEEDS = ("masc",)

LONGEST = 20
"""Words. With this limit a lossless (S)RAAM has three or four elements for each sentence."""
PARTS = {"seen": "training sentences", "unseen": "unseen sentences"}


def measure(run: Run) -> Numbers:
    training, test = ([tree for tree in part if _is_short(tree)] for part in split(run))
    count, seeds = run.pick(tiny=(12, 1), quick=(60, 1), full=(300, 4))
    dims: list[Any] = run.pick(tiny=[8], quick=[32], full=[16, 128])
    epochs = run.pick(tiny=2, quick=10, full=None)
    test = [test[row] for row in run.rng("test").permutation(len(test))[:count]]

    def scored(point: tuple[Any, int], _: np.random.Generator) -> Numbers:
        dim, seed = point
        # Each seed draws its own sentences, and every stack gets the same ones.
        rows = run.rng(f"sentences {seed}").permutation(len(training))[:count]
        seen = [training[row] for row in rows]
        options = {"state": "symbolic"} if dim is None else {"state": "sraam", "dim": dim}
        return trial(run, seen, {"seen": seen, "unseen": test}, **options, epochs=epochs, seed=seed)

    points = product([None, *dims, "auto"], range(run.seed, run.seed + seeds))
    trials = run.sweep("parser", points, scored)
    stacks = [trials[start : start + seeds] for start in range(0, len(trials), seeds)]
    return {"sentences": min(count, len(training)), "test": len(test), "stacks": stacks}


def _is_short(tree: Tree) -> bool:
    labels, arities = tree.preorder()
    return 0 < arities.count(0) - labels.count(EMPTY_ELEMENT) <= LONGEST


def _width(trials: Table) -> str:
    return f"{trials.column('width').mean():,.0f}"


def claims(numbers: Numbers) -> list[Claim]:
    symbolic, *dropped, lossless = map(Table, numbers["stacks"])
    found = []
    for part, sentences in PARTS.items():
        ours, theirs = lossless.column(part, "f1"), symbolic.column(part, "f1")
        found.append(
            Claim(
                f"A lossless (S)RAAM may replace the parse stack ({sentences})",
                f"At width {_width(lossless)}, {lossless.column(part, 'decoded').mean():.0f}% "
                f"of final vectors decode. F1 is {ours.mean():.1f}, against {theirs.mean():.1f}",
                "F1 of the trees is within a point of the symbolic stack's, or better, over seeds",
                verdicts.mean(ours - theirs).above(-1),
            )
        )
    ours, theirs = (trials.column("unseen", "reductions_f1") for trials in (lossless, symbolic))
    narrow = ", ".join(
        f"{trials.column('unseen', 'reductions_f1').mean():.1f} at width {_width(trials)}"
        for trials in [*dropped, lossless]
    )
    return [
        *found,
        Claim(
            "Its vectors aid the parser's decisions",
            f"F1 of the reductions on unseen sentences: {ours.mean():.1f}, "
            f"against {theirs.mean():.1f}",
            "The gain is above 0, over seeds",
            verdicts.mean(ours - theirs).above(0),
        ),
        Claim("Open: what the parser learns with components dropped", f"The same F1: {narrow}"),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    symbolic, *dropped, lossless = map(Table, numbers["stacks"])
    stacks = {"symbolic": symbolic} | {_width(trials): trials for trials in dropped}
    stacks[f"{_width(lossless)}\n(lossless)"] = lossless
    for axes, (part, title) in zip(panels(figure, 2), PARTS.items(), strict=True):
        draw_f1(axes, stacks, part)
        axes.set(title=title, xlabel="stack, or (S)RAAM's width")
    figure.axes[1].legend(loc="upper left")
