"""The paper's proposal, tried: does the parser do better with vectors in place of its stack?"""

import time
import warnings
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Experiment, Numbers, Run
from treevec.formats import read
from treevec.formats.folders import tree_files
from treevec.parsing import Parser
from treevec.parsing.states import STATES
from treevec.tree import Tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAMES = {"symbolic": "symbolic", "sraam": "(S)RAAM", "compact": "compact"}
PAPER_SENTENCES = 654
MEASURES = ("f1", "reductions_f1", "exact", "decoded", "train_seconds", "parse_seconds")
BARS = [
    ("reductions_f1", "the reductions chosen", -0.2, "white"),
    ("f1", "the tree read from the last state", 0.2, "#999999"),
]


def split(run: Run) -> tuple[list[Tree], list[Tree]]:
    """Training and test trees. The test has every tenth file or, of few files, tree."""
    path = run.data.locate("masc")
    files = list(tree_files(path, None, None)) if path.is_dir() else []
    parts = [read(file) for file in files] if len(files) >= 10 else [[t] for t in run.data.trees]
    training = [tree for index, part in enumerate(parts) if index % 10 for tree in part]
    return training, [tree for part in parts[::10] for tree in part]


def trial(training: list[Tree], test: list[Tree], threads: int | None, **options: Any) -> Numbers:
    """Train one parser and score it. Times are the processor's."""
    start = time.process_time()
    parser = Parser(**options).fit(training)
    trained = time.process_time()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # fallbacks are scored
        result = parser.evaluate(test, threads=threads)
    return {
        "f1": result.trees.f1,
        "reductions_f1": result.reductions.f1,
        "exact": result.trees.exact,
        "decoded": result.decoded,
        "width": parser.codec.dim if parser.codec else 0,
        "train_seconds": trained - start,
        "parse_seconds": time.process_time() - trained,
    }


def measure(run: Run) -> Numbers:
    training, test = split(run)
    test = test[:: run.pick(tiny=1, quick=25, full=1)]
    wanted = run.pick(tiny=[24], quick=[100, 400], full=[PAPER_SENTENCES, len(training)])
    sizes = sorted({min(size, len(training)) for size in wanted})
    seeds = range(run.seed, run.seed + run.pick(tiny=1, quick=1, full=3))
    options: Numbers = run.pick(tiny={"epochs": 2, "dim": 128}, quick={"epochs": 5}, full={})

    def scored(point: tuple[str, int, int], taught: bool) -> Numbers:
        state, size, seed = point
        # Each seed draws its own sentences, and every state gets the same ones.
        chosen = np.sort(run.rng(f"sentences {seed}").permutation(len(training))[:size])
        trees = [training[i] for i in chosen]
        settings = options | {"state": state, "seed": seed, "predict_vectors": taught}
        return {"state": state, "sentences": size} | trial(trees, test, run.threads, **settings)

    trials = run.sweep("parser", product(STATES, sizes, seeds), lambda p, _: scored(p, False))
    points = product(STATES[1:], sizes[:1], seeds[:1])
    taught = run.sweep("taught", points, lambda point, _: scored(point, True))
    rows = [_summary(trials[i : i + len(seeds)]) for i in range(0, len(trials), len(seeds))]
    return {"test": len(test), "sizes": sizes, "rows": rows, "trials": trials, "taught": taught}


def _summary(trials: list[Numbers]) -> Numbers:
    row = trials[0] | {name: np.mean([trial[name] for trial in trials]) for name in MEASURES}
    for name in "f1", "reductions_f1":
        row[f"{name}_range"] = [pick(trial[name] for trial in trials) for pick in (min, max)]
    return row


def claims(numbers: Numbers) -> list[Claim]:
    found = []
    for size in numbers["sizes"]:
        rows = {row["state"]: row for row in numbers["rows"] if row["sentences"] == size}
        sraam = rows["sraam"]
        choices = ", ".join(f"{NAMES[s]} {row['reductions_f1']:.1f}" for s, row in rows.items())
        trees = ", ".join(f"{NAMES[s]} {row['f1']:.1f}" for s, row in rows.items())
        found += [
            Claim(
                "(S)RAAM vectors aid the parser's decisions",
                f"F1 of the reductions after {size:,} sentences: {choices}",
                "The gain over the symbolic stack is above 0, over seeds",
                _gain(numbers, size, "reductions_f1").above(0),
            ),
            Claim(
                "(S)RAAM vectors may replace the parse stack",
                f"F1 of the trees read from the last state: {trees}. "
                f"{sraam['decoded']:.0f}% of (S)RAAM's vectors decode",
                "F1 is within a point of the symbolic stack's, or better, over seeds",
                _gain(numbers, size, "f1").above(-1),
            ),
        ]
    taught = "; ".join(
        f"{NAMES[row['state']]}: reductions F1 {row['reductions_f1']:.1f}, "
        f"{row['decoded']:.0f}% decode"
        for row in numbers["taught"]
    )
    best, count = max(numbers["taught"], key=lambda row: row["decoded"]), numbers["test"]
    most = verdicts.share(best["decoded"] * count / 100, count).above(0.5)
    last = Claim(
        "The recogniser can be taught to output the vector",
        taught,
        f"Most final vectors of either codec decode, after {PAPER_SENTENCES} sentences",
        verdicts.given(best["sentences"] >= PAPER_SENTENCES, most),
    )
    return [*found, last]


def _gain(numbers: Numbers, size: int, name: str) -> verdicts.Interval:
    """What (S)RAAM's state adds to a score of the symbolic one, seed by seed."""
    trials = [trial for trial in numbers["trials"] if trial["sentences"] == size]
    sraam, symbolic = ([t[name] for t in trials if t["state"] == s] for s in ("sraam", "symbolic"))
    return verdicts.mean(np.subtract(sraam, symbolic))


def draw(numbers: Numbers, figure: "Figure") -> None:
    [panels] = figure.subplots(1, len(numbers["sizes"]), sharey=True, squeeze=False)
    for axes, size in zip(panels, numbers["sizes"], strict=True):
        rows = [row for row in numbers["rows"] if row["sentences"] == size]
        for name, label, shift, shade in BARS:
            means = np.array([row[name] for row in rows])
            spread = np.abs(np.array([row[f"{name}_range"] for row in rows]).T - means)
            places = np.arange(len(rows)) + shift
            drawn = axes.bar(places, means, 0.4, color=shade, edgecolor="black", label=label)
            axes.errorbar(places, means, spread, fmt="none", ecolor="black", capsize=3)
            axes.bar_label(drawn, fmt="%.1f", padding=5)
        axes.set_xticks(range(len(rows)), [NAMES[row["state"]] for row in rows])
        axes.set(title=f"{size:,} training sentences", xlabel="parse state", ylim=(0, 100))
    panels[0].set_ylabel("labelled F1 (mean and range of seeds)")
    panels[0].legend(loc="upper left", ncols=2, handlelength=1.5)


EXPERIMENT = Experiment(
    "Flackett et al.: the parser with vectors in place of its stack",
    measure,
    claims,
    draw,
    needs=("masc",),
)
