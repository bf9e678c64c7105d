"""The paper's proposal, tried: does the parser do better with vectors in place of its stack?"""

from itertools import product

import numpy as np

from treevec._plumbing.plots import Figure, panels
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.flackett.common import draw_f1, split, trial

NEEDS = ("masc",)

NAMES = {"symbolic": "symbolic", "sraam": "(S)RAAM", "compact": "compact"}
PAPER_SENTENCES = 654


def measure(run: Run) -> Numbers:
    training, test = split(run)
    test = test[:: run.pick(tiny=1, quick=25, full=1)]
    few = test[::10]  # for taught vectors, which are slow to give up on
    wanted = run.pick(tiny=[24], quick=[200], full=[PAPER_SENTENCES, len(training)])
    sizes = sorted({min(size, len(training)) for size in wanted})
    seeds = range(run.seed, run.seed + run.pick(tiny=1, quick=1, full=3))
    options: Numbers = run.pick(tiny={"epochs": 2, "dim": 128}, quick={"epochs": 5}, full={})

    def scored(point: tuple[str, int, int], taught: bool) -> Numbers:
        state, size, seed = point
        # Each seed draws its own sentences, and every state gets the same ones.
        chosen = np.sort(run.rng(f"sentences {seed}").permutation(len(training))[:size])
        settings = options | {"state": state, "seed": seed, "predict_vectors": taught}
        tests = {"test": few if taught else test}
        return trial(run, [training[i] for i in chosen], tests, **settings)

    trials = run.sweep("parser", product(NAMES, sizes, seeds), lambda p, _: scored(p, False))
    points = product(list(NAMES)[1:], sizes[:1], seeds[:1])
    taught = run.sweep("taught", points, lambda point, _: scored(point, True))
    return {"test": len(test), "few": len(few), "sizes": sizes, "trials": trials, "taught": taught}


def _stacks(numbers: Numbers, size: int) -> dict[str, Table]:
    return {NAMES[s]: Table(numbers["trials"]).where(state=s, sentences=size) for s in NAMES}


def _compared(stacks: dict[str, Table], name: str) -> tuple[str, verdicts.Interval]:
    """Each stack's mean score, and what (S)RAAM adds to the symbolic one's, seed by seed."""
    scores = {stack: trials.column("test", name) for stack, trials in stacks.items()}
    listed = ", ".join(f"{stack} {each.mean():.1f}" for stack, each in scores.items())
    return listed, verdicts.mean(scores["(S)RAAM"] - scores["symbolic"])


def claims(numbers: Numbers) -> list[Claim]:
    found = []
    for size in numbers["sizes"]:
        stacks = _stacks(numbers, size)
        choices, choice_gain = _compared(stacks, "reductions_f1")
        trees, tree_gain = _compared(stacks, "f1")
        decoded = stacks["(S)RAAM"].column("test", "decoded").mean()
        found += [
            Claim(
                "(S)RAAM vectors aid the parser's decisions",
                f"F1 of the reductions after {size:,} sentences: {choices}",
                "The gain over the symbolic stack is above 0, over seeds",
                choice_gain.above(0),
            ),
            Claim(
                "(S)RAAM vectors may replace the parse stack",
                f"F1 of the trees read from the last state: {trees}. "
                f"{decoded:.0f}% of (S)RAAM's vectors decode",
                "F1 is within a point of the symbolic stack's, or better, over seeds",
                tree_gain.above(-1),
            ),
        ]
    taught, count = Table(numbers["taught"]), numbers["few"]
    most = verdicts.share(taught.column("test", "decoded").max() * count / 100, count).above(0.5)
    template = "{state}: reductions F1 {test[reductions_f1]:.1f}, {test[decoded]:.0f}% decode"
    last = Claim(
        "The recogniser can be taught to output the vector",
        taught.listed(template, "; "),
        f"Most final vectors of either codec decode, after {PAPER_SENTENCES} sentences",
        verdicts.given(numbers["sizes"][0] >= PAPER_SENTENCES, most),
    )
    return [*found, last]


def draw(numbers: Numbers, figure: Figure) -> None:
    for axes, size in zip(panels(figure, len(numbers["sizes"])), numbers["sizes"], strict=True):
        draw_f1(axes, _stacks(numbers, size), "test")
        axes.set(title=f"{size:,} training sentences", xlabel="parse state")
    figure.axes[0].legend(loc="upper left", ncols=2, handlelength=1.5)
