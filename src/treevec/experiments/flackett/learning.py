"""The paper's open question: does dropping components harm what a network learns from vectors?"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import torch_threads
from treevec._plumbing.plots import Figure
from treevec.codecs.raam import SimplifiedRAAM
from treevec.errors import needs_extra
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.flackett.common import share_back, shuffled_sentences
from treevec.tree import Tree, leaves

NEEDS = ("masc",)

QUESTIONS: dict[str, Callable[[Tree], str]] = {
    "label": lambda phrase: phrase.label,
    "last child": lambda phrase: phrase.children[-1].label,
    "first tag": lambda phrase: leaves(phrase)[0],
    "last tag": lambda phrase: leaves(phrase)[-1],
    "depth": lambda phrase: str(min(phrase.depth, 8)),
}
HIDDEN, BATCH, CHECK_EVERY = 64, 128, 50
Rows = list[NDArray[Any]]  # for training, for choosing when to stop, and for the test


def accuracies(vectors: Rows, answers: Rows, steps: int, seed: int) -> list[float]:
    """Train a network on each question, side by side, and test each at its best step."""
    with needs_extra("torch"):
        import torch
    from torch.nn import functional

    # One length for the average vector, so that every width is as easy to learn from.
    length = np.linalg.norm(vectors[0], axis=1).mean()
    inputs = [torch.tensor(rows / length, dtype=torch.float32) for rows in vectors]
    truths = [torch.tensor(rows) for rows in answers]
    random = torch.Generator().manual_seed(seed)
    classes = 1 + max(int(rows.max()) for rows in answers)
    shapes = (inputs[0].shape[1], HIDDEN), (1, HIDDEN), (HIDDEN, classes), (1, classes)
    weights = [0.1 * torch.randn(len(QUESTIONS), *shape, generator=random) for shape in shapes]
    first, first_bias, second, second_bias = [w.requires_grad_() for w in weights]

    def scores(rows: Any) -> Any:
        return ((rows @ first + first_bias).relu() @ second + second_bias).transpose(1, 2)

    def right(part: int) -> NDArray[np.float32]:
        return np.asarray((scores(inputs[part]).argmax(dim=1) == truths[part]).float().mean(dim=1))

    optimiser, checks = torch.optim.AdamW(weights, 0.01, fused=True), []
    for step in range(1, steps + 1):
        batch = torch.randint(len(inputs[0]), (BATCH,), generator=random)
        optimiser.zero_grad()
        loss = functional.cross_entropy(scores(inputs[0][batch]), truths[0][:, batch])
        torch.autograd.backward(loss)
        optimiser.step()
        if step % CHECK_EVERY == 0:
            checks.append((right(1), right(2)))
    chosen_on, tested = np.array(checks).swapaxes(0, 1)
    return [100 * float(tested[step, i]) for i, step in enumerate(chosen_on.argmax(axis=0))]


def _phrases(sentences: list[Tree]) -> list[Tree]:
    nodes = (node for tree in sentences for _, node in tree.walk() if node.children)
    return list(dict.fromkeys(nodes))


def measure(run: Run) -> Numbers:
    count, networks, steps = run.pick(tiny=(12, 1, 50), quick=(60, 1, 300), full=(300, 3, 600))
    dims: list[Any] = run.pick(tiny=[4], quick=[16, 128], full=[16, 64, 256, 1024])
    sentences = list(dict.fromkeys(skeleton for skeleton, _ in shuffled_sentences(run)))
    seen = sentences[: min(count, len(sentences) // 2)]
    taught = _phrases(seen)
    others = _phrases([*seen, *sentences[len(seen) : 3 * len(seen)]])[len(taught) :]
    parts = [taught, others[: len(others) // 4], others[len(others) // 4 :]]
    said = [[ask(phrase) for part in parts for phrase in part] for ask in QUESTIONS.values()]
    classes = np.array([np.unique(row, return_inverse=True)[1] for row in said])
    answers = np.split(classes, np.cumsum([len(part) for part in parts[:2]]), axis=1)

    def scored(dim: Any, rng: np.random.Generator) -> Numbers:
        codec = SimplifiedRAAM(dim, lossy=True).fit(seen)
        vectors = [codec.encode(part, threads=run.threads) for part in parts]
        seeds = rng.integers(2**32, size=networks).tolist()
        with torch_threads(1):
            found = np.array([accuracies(vectors, answers, steps, seed) for seed in seeds])
        accuracy = dict(zip(QUESTIONS, found.T, strict=True))
        back = share_back(codec, taught, run.threads)
        return {"width": len(codec.spectrum), "back": back, "accuracy": accuracy}

    commonest = [Counter(row.tolist()).most_common(1)[0][0] for row in answers[0]]
    guessed = 100 * (answers[2] == np.array(commonest)[:, None]).mean(axis=1)
    sizes = {"taught": len(taught), "tested": len(parts[2])}
    guesses = dict(zip(QUESTIONS, guessed, strict=True))
    return sizes | {"commonest": guesses, "widths": run.sweep("width", [*dims, "auto"], scored)}


def claims(numbers: Numbers) -> list[Claim]:
    def by_width(question: str) -> str:
        points = Table(numbers["widths"])
        means = zip(points.column("accuracy", question).mean(axis=1), points, strict=True)
        return ", ".join(f"{mean:.0f}% at {point['width']:,}" for mean, point in means)

    return [
        Claim(
            f"Open: whether a phrase's {question} can be learnt with components dropped",
            f"Right on {numbers['tested']:,} unseen phrases, by width: {by_width(question)}. "
            f"The commonest answer gets {numbers['commonest'][question]:.0f}%",
        )
        for question in QUESTIONS
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7, 3.6)
    axes, points = figure.subplots(), Table(numbers["widths"])
    widths = points.column("width")
    for question in QUESTIONS:
        axes.semilogx(widths, points.column("accuracy", question).mean(axis=1), label=question)
    axes.semilogx(widths, points.column("back"), label="(training phrases back)")
    axes.set(xlabel="components kept (the last point has all)", ylabel="unseen phrases right (%)")
    axes.set_ylim(0, 103)
    figure.legend(loc="outside right center", title="a network is asked for")
