"""How (S)RAAM's width and fitting time grow with the corpus, beside a trained RAAM's."""

import time

import numpy as np

from treevec._plumbing.plots import Figure
from treevec.codecs.raam import RAAM, SimplifiedRAAM
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.flackett.common import share_back, shuffled_sentences

NEEDS = ("masc",)

PAPER = {"sentences": 654, "subtrees": 3706, "width": 1800, "seconds": 14 * 24 * 3600}
LONGEST = 30
"""Words. With this limit, 654 of MASC's sentences have about as many sub-trees as the paper's."""
METHODS = {
    "closed-form": "(S)RAAM, closed form",
    "iteration": "(S)RAAM, iteration",
    "raam": "RAAM of width 64",
}


def measure(run: Run) -> Numbers:
    skeletons = [skeleton for skeleton, words in shuffled_sentences(run) if len(words) <= LONGEST]
    counts = {
        "closed-form": run.pick(tiny=[5, 20], quick=[10, 50, 200], full=[5, 20, 80, 200, 400, 654]),
        "iteration": run.pick(tiny=[5], quick=[10, 50], full=[5, 20, 80, 200]),
        "raam": run.pick(tiny=[2], quick=[3, 10], full=[2, 5, 10, 20, 40]),
    }
    epochs = run.pick(tiny=10, quick=500, full=2000)

    def fitted(point: tuple[str, int], rng: np.random.Generator) -> Numbers:
        method, trees = point[0], skeletons[: point[1]]
        RAAM(epochs=1).fit(trees[:1])  # so that no import is timed
        SimplifiedRAAM().fit(trees[:1])
        start = time.process_time()
        trained = RAAM(64, run.seed, epochs=epochs)
        codec = (trained if method == "raam" else SimplifiedRAAM(solver=method)).fit(trees)
        return {
            "seconds": time.process_time() - start,
            "method": method,
            "sentences": len(trees),
            "subtrees": len({node for tree in trees for _, node in tree.walk() if node.children}),
            "width": codec.dim,
            "back": share_back(codec, trees, run.threads),
        }

    points = run.sweep("fit", [(m, count) for m in METHODS for count in counts[m]], fitted)
    return {method: Table(points).where(method=method) for method in METHODS}


def claims(numbers: Numbers) -> list[Claim]:
    largest, iterated, raam = (numbers[method][-1] for method in METHODS)
    ratio = largest["width"] / largest["subtrees"]
    is_full = largest["sentences"] >= PAPER["sentences"]
    return [
        Claim(
            "654 sentences, with 3,706 sub-trees, are learnt perfectly",
            f"{largest['back']:.0f}% of {largest['sentences']} sentences, "
            f"with {largest['subtrees']:,} sub-trees, come back",
            "Every one of 654 sentences comes back",
            verdicts.given(is_full, largest["back"] == 100),
        ),
        Claim(
            "The width is about 1,800: 0.49 for each sub-tree",
            f"{largest['width']:,}: {ratio:.2f} for each sub-tree",
            "It is within 0.05 of that, on 654 sentences",
            verdicts.given(is_full, abs(ratio - PAPER["width"] / PAPER["subtrees"]) < 0.05),
        ),
        Claim(
            "Fitting takes just under two weeks",
            f"{largest['seconds']:.1f} s in closed form; the iteration takes "
            f"{iterated['seconds']:.1f} s for {iterated['sentences']} sentences",
            "It takes over a tenth of that, on 654 sentences",
            verdicts.given(is_full, largest["seconds"] > PAPER["seconds"] / 10),
        ),
        Claim(
            "The task would be unthinkable for a RAAM",
            f"After {raam['seconds']:.0f} s on {raam['sentences']} sentences, "
            f"{raam['back']:.0f}% come back",
            "Under half of the trees come back, from a RAAM that was trained on 654 sentences",
            verdicts.given(raam["sentences"] >= PAPER["sentences"], raam["back"] < 50),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    widths, times = figure.subplots(1, 2)
    closed = Table(numbers["closed-form"])
    for name, label, marker in ("subtrees", "distinct sub-trees", "P"), ("width", "width", "*"):
        [line] = widths.plot(closed.column("sentences"), closed.column(name), label=label)
        style = {"marker": marker, "markersize": 9, "linestyle": "", "color": line.get_color()}
        widths.plot(PAPER["sentences"], PAPER[name], label=f"the paper's {label}", **style)
    widths.set(xlabel="sentences", ylabel="count", title="(S)RAAM's lossless width")
    widths.legend()
    for method, label in METHODS.items():
        points = Table(numbers[method])
        times.loglog(points.column("sentences"), points.column("seconds"), label=label)
    for point in numbers["raam"]:
        place = point["sentences"], point["seconds"]
        note = f"{point['back']:.0f}%"
        times.annotate(note, place, (0, 6), textcoords="offset points", ha="center", fontsize=8)
    times.set(xlabel="sentences", ylabel="processor seconds to fit")
    times.set_title("Time, and the share of RAAM's trees that come back")
    times.margins(y=0.1)
    times.legend(loc="lower right")
