"""The parser with a lossless (S)RAAM as its stack, and with fewer and fewer of its components."""

import warnings
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Experiment, Numbers, Run
from treevec.experiments.flackett.parse_states import BARS, split
from treevec.parsing import Parser
from treevec.parsing.treebank import split_words
from treevec.tree import Tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
        parser = Parser(**options, epochs=epochs, seed=seed).fit(seen)
        found: Numbers = {"dim": dim, "width": parser.codec.dim if parser.codec else 0}
        for part, trees in zip(PARTS, [seen, test], strict=True):
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # they are scored
                result = parser.evaluate(trees, threads=run.threads)
            found[part] = {
                "f1": result.trees.f1,
                "reductions_f1": result.reductions.f1,
                "exact": result.reductions.exact,
                "decoded": result.decoded,
            }
        return found

    points = product([None, *dims, "auto"], range(run.seed, run.seed + seeds))
    trials = run.sweep("parser", points, scored)
    stacks = [trials[start : start + seeds] for start in range(0, len(trials), seeds)]
    return {"sentences": min(count, len(training)), "test": len(test), "stacks": stacks}


def _is_short(tree: Tree) -> bool:
    sentence = split_words(tree)
    return sentence is not None and len(sentence[1]) <= LONGEST


def _figures(trials: list[Numbers], part: str, name: str) -> Any:
    return np.array([trial[part][name] for trial in trials])


def _width(trials: list[Numbers]) -> str:
    return f"{np.mean([trial['width'] for trial in trials]):,.0f}"


def claims(numbers: Numbers) -> list[Claim]:
    symbolic, *dropped, lossless = numbers["stacks"]
    found = []
    for part, sentences in PARTS.items():
        ours, theirs = _figures(lossless, part, "f1"), _figures(symbolic, part, "f1")
        found.append(
            Claim(
                f"A lossless (S)RAAM may replace the parse stack ({sentences})",
                f"At width {_width(lossless)}, {_figures(lossless, part, 'decoded').mean():.0f}% "
                f"of final vectors decode. F1 is {ours.mean():.1f}, against {theirs.mean():.1f}",
                "F1 of the trees is within a point of the symbolic stack's, or better, over seeds",
                verdicts.mean(ours - theirs).above(-1),
            )
        )
    ours, theirs = (_figures(trials, "unseen", "reductions_f1") for trials in (lossless, symbolic))
    narrow = ", ".join(
        f"{_figures(trials, 'unseen', 'reductions_f1').mean():.1f} at width {_width(trials)}"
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


def draw(numbers: Numbers, figure: "Figure") -> None:
    stacks = numbers["stacks"]
    names = ["symbolic", *map(_width, stacks[1:-1]), f"{_width(stacks[-1])}\n(lossless)"]
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (part, title) in zip(panels, PARTS.items(), strict=True):
        for name, label, shift, shade in BARS:
            means = [_figures(trials, part, name).mean() for trials in stacks]
            places = np.arange(len(stacks)) + shift
            drawn = axes.bar(places, means, 0.4, color=shade, edgecolor="black", label=label)
            axes.bar_label(drawn, fmt="%.0f", padding=3)
        axes.set_xticks(range(len(stacks)), names)
        axes.set(title=title, xlabel="stack, or (S)RAAM's width", ylim=(0, 108))
    panels[0].set_ylabel("labelled F1")
    panels[1].legend(loc="upper left")


EXPERIMENT = Experiment(
    "Flackett et al.: the parser with a lossless stack", measure, claims, draw, needs=("masc",)
)
