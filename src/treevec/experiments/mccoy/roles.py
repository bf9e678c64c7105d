"""Which role scheme accounts for the vectors of GRUs that copy, reverse and sort digits?"""

import warnings
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from treevec._plumbing.parallel import torch_threads
from treevec._plumbing.plots import Figure, paired_bars, panels
from treevec.analysis import RoleDecomposition
from treevec.analysis.schemes import SEQUENCE_SCHEMES
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.mccoy.network import DIGITS, LONGEST, Digits, trained

TASKS: dict[str, Callable[[Digits], Digits]] = {
    "copying": lambda digits: digits,
    "reversing": lambda digits: digits[::-1],
    "sorting": lambda digits: tuple(sorted(digits)),
}
LEARNT = 95  # the accuracy, in percent, under which a network says nothing of its task
HIGH = 90
TRAINED = f"three networks or more, each {LEARNT}% right itself"


def distinct_sequences(count: int, rng: np.random.Generator) -> list[Digits]:
    found: dict[Digits, None] = {}
    while len(found) < count:
        found[tuple(rng.integers(DIGITS, size=rng.integers(LONGEST) + 1).tolist())] = None
    listed = list(found)
    return [listed[row] for row in rng.permutation(count)]


def measure(run: Run) -> Numbers:
    count, steps = run.pick(tiny=(300, 20), quick=(2700, 600), full=(45_000, 4000))
    sequences = distinct_sequences(count, run.rng("sequences"))
    test, training = sequences[: count // 9], sequences[count // 9 :]

    def study(point: tuple[str, int], rng: np.random.Generator) -> Numbers:
        task, seed = TASKS[point[0]], int(rng.integers(2**32))
        with torch_threads(1):
            network = trained(training, [task(digits) for digits in training], steps, seed)
        seen, unseen = network.vectors(training), network.vectors(test)
        outputs = [task(digits) for digits in test]
        found: Numbers = {"r_squared": {}, "substitution": {}, "edits": {}}
        for scheme in SEQUENCE_SCHEMES:
            model = RoleDecomposition(scheme, seed=seed).fit(training, seen)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # they are scored
                found["r_squared"][scheme] = model.score(test, unseen)
                found["substitution"][scheme] = network.accuracy(model.predict(test), outputs)
            if scheme == "bidirectional":
                edited, moved = _edited(model, test, unseen, rng)
                found["edits"] = network.accuracy(moved, [task(digits) for digits in edited])
        return found | {"task": point[0], "accuracy": network.accuracy(unseen, outputs)}

    networks = run.sweep("network", product(TASKS, range(run.pick(tiny=1, quick=1, full=3))), study)
    return {"training": len(training), "test": len(test), "networks": networks}


def _edited(
    model: RoleDecomposition, sequences: list[Digits], vectors: Any, rng: np.random.Generator
) -> tuple[list[Digits], Any]:
    """Each sequence with one digit changed, and the network's vector moved to match."""
    edited, moved, known = [], [], model.role_vectors
    for digits, vector in zip(sequences, vectors, strict=True):
        place = int(rng.integers(len(digits)))
        old, role = model.bindings(digits)[place]
        new = (digits[place] + int(rng.integers(1, DIGITS))) % DIGITS
        edited.append((*digits[:place], new, *digits[place + 1 :]))
        moved.append(model.replace(vector, (old, role), (new, role)) if role in known else vector)
    return edited, np.array(moved)


def claims(numbers: Numbers) -> list[Claim]:
    networks = {task: Table(numbers["networks"]).where(task=task) for task in TASKS}

    def listed(task: str, schemes: Sequence[str]) -> str:
        return "; ".join(
            f"{scheme} {networks[task].column('substitution', scheme).mean():.1f}% "
            f"(R squared {networks[task].column('r_squared', scheme).mean():.2f})"
            for scheme in schemes
        )

    def exceeds(task: str, scheme: str, rival: str | None) -> verdicts.Answer:
        ours = networks[task].column("substitution", scheme)
        limit = networks[task].column("substitution", rival) if rival else HIGH
        learnt = networks[task].column("accuracy").min() >= LEARNT
        return verdicts.given(learnt, verdicts.mean(ours - limit).above(0))

    def accounts(paper: str, task: str, scheme: str) -> Claim:
        own = f"{networks[task].column('accuracy').mean():.1f}%"
        ours = f"The network is {own} right. Substituted: {listed(task, [*SEQUENCE_SCHEMES])}"
        test = f"Substitution accuracy with {scheme} roles is above {HIGH}%, over {TRAINED}"
        return Claim(paper, ours, test, exceeds(task, scheme, None))

    def leans(task: str, scheme: str, rival: str) -> Claim:
        paper = f"For {task}, {scheme} roles do better than {rival} ones"
        test = f"The gap in substitution accuracy is above 0, over {TRAINED}"
        return Claim(paper, listed(task, [scheme, rival]), test, exceeds(task, scheme, rival))

    edits = ", ".join(f"{task} {networks[task].column('edits').mean():.1f}%" for task in TASKS)
    return [
        accounts("Bidirectional roles account for a copying GRU", "copying", "bidirectional"),
        leans("copying", "left-to-right", "right-to-left"),
        accounts("Bidirectional roles account for a reversing GRU", "reversing", "bidirectional"),
        leans("reversing", "right-to-left", "left-to-right"),
        accounts("A bag accounts for a sorting GRU", "sorting", "bag"),
        Claim("Editing is not in the paper", f"Right output with one binding replaced: {edits}"),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    schemes = list(SEQUENCE_SCHEMES)
    for axes, task in zip(panels(figure, len(TASKS)), TASKS, strict=True):
        column = Table(numbers["networks"]).where(task=task).column
        pair = {
            "R squared x 100": [100 * column("r_squared", name).mean() for name in schemes],
            "substitution accuracy (%)": [column("substitution", name).mean() for name in schemes],
        }
        paired_bars(axes, schemes, pair, "%.0f", across=True)
        axes.set(title=task, xlim=(0, 112))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
