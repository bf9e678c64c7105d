"""The 540 trees, and what small networks can read from their vectors without decoding them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import torch_threads
from treevec._plumbing.plots import Figure
from treevec.codecs.base import Codec, Vectors
from treevec.codecs.raam import RAAM, SimplifiedRAAM
from treevec.errors import needs_extra
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run
from treevec.experiments.flackett.common import NIL, letter_trees, share_back

PROBES = ("depth", "balance", "last leaf", "second last leaf", "initial state")
CODECS = ("(S)RAAM", "RAAM")
TRAINING_TREES, HIDDEN, RAAM_WIDTH = 300, 12, 12


def answer(probe: str, balance: str, letters: tuple[str, ...]) -> str | None:
    """What a probe should say of a tree; None if a balanced tree has no answer."""
    if probe in ("depth", "balance"):
        return balance if probe == "balance" else str(len(letters))
    place = {"last leaf": -1, "second last leaf": -2, "initial state": 0}[probe]
    return None if balance == "balanced" else letters[place]


def probe_errors(
    vectors: Vectors, answers: list[str], orders: NDArray[np.intp], steps: int, seed: int
) -> Numbers:
    """Train one network for each order of the trees, side by side, and count its wrong answers."""
    with needs_extra("torch"):
        import torch

    names, classes = np.unique(answers, return_inverse=True)
    # One scale for all elements, so that both codecs' vectors are as easy to learn from.
    inputs, truth = torch.tensor(vectors[orders] / vectors.std()), torch.tensor(classes[orders])
    random = torch.Generator().manual_seed(seed)
    shapes = (vectors.shape[1], HIDDEN), (1, HIDDEN), (HIDDEN, len(names)), (1, len(names))
    weights = [0.1 * torch.randn(len(orders), *shape, generator=random) for shape in shapes]
    first, first_bias, second, second_bias = [w.requires_grad_() for w in weights]

    def scores(rows: Any) -> Any:
        return ((rows @ first + first_bias).sigmoid() @ second + second_bias).transpose(1, 2)

    optimiser = torch.optim.Adam(weights, 0.03)
    for _ in range(steps):
        optimiser.zero_grad()
        taught = scores(inputs[:, :TRAINING_TREES]), truth[:, :TRAINING_TREES]
        torch.autograd.backward(torch.nn.functional.cross_entropy(*taught))
        optimiser.step()
    wrong = (scores(inputs).argmax(dim=1) != truth).numpy()
    training, test = (part.sum(axis=1) for part in np.hsplit(wrong, [TRAINING_TREES]))
    return {"tested": len(answers) - TRAINING_TREES, "training_errors": training, "errors": test}


def measure(run: Run) -> Numbers:
    labelled = letter_trees()
    trees = [tree for tree, _, _ in labelled]
    networks, steps = run.pick(tiny=(1, 60), quick=(3, 300), full=(10, 1000))
    raam = RAAM(RAAM_WIDTH, run.seed, epochs=run.pick(tiny=10, quick=1000, full=8000))
    codecs: dict[str, Codec] = dict(zip(CODECS, [SimplifiedRAAM(nil=NIL), raam], strict=True))

    def study(name: str, rng: np.random.Generator) -> Numbers:
        codec = codecs[name].fit(trees)
        vectors, found = codec.encode(trees, lossy=True), {}
        for probe in PROBES:
            answers = [answer(probe, balance, letters) for _, balance, letters in labelled]
            asked, same_for_both = [a is not None for a in answers], run.rng(probe)
            orders = np.array([same_for_both.permutation(sum(asked)) for _ in range(networks)])
            given = list(filter(None, answers))
            with torch_threads(1):  # on networks this small, more threads only wait for each other
                found[probe] = probe_errors(vectors[asked], given, orders, steps, run.seed)
        return {"width": codec.dim, "back": share_back(codec, trees, run.threads), "probes": found}

    return dict(zip(CODECS, run.sweep("codec", CODECS, study), strict=True))


def claims(numbers: Numbers) -> list[Claim]:
    ours, theirs = (numbers[name] for name in CODECS)
    errors = {(c, p): np.array(numbers[c]["probes"][p]["errors"]) for c in CODECS for p in PROBES}
    last = ours["probes"]["last leaf"]
    are_learnt = not any(last["training_errors"])

    def compared(what: str, probes: tuple[str, ...]) -> Claim:
        gaps = sum(errors["RAAM", probe] / 2 - errors["(S)RAAM", probe] for probe in probes)
        means = (f"{p} " + ", ".join(f"{errors[c, p].mean():.1f}" for c in CODECS) for p in probes)
        return Claim(
            f"The probes of {what} do much better on (S)RAAM than on RAAM",
            f"Mean test errors, (S)RAAM against RAAM: {'; '.join(means)}",
            "They make under half the errors, over networks, against a RAAM that holds every tree",
            verdicts.given(theirs["back"] == 100, verdicts.mean(gaps).above(0)),
        )

    return [
        Claim(
            "(S)RAAM finds a width of 36, and all 540 trees come back",
            f"Width {ours['width']}, and {ours['back']:.0f}% come back; "
            f"from a RAAM of width {theirs['width']}, {theirs['back']:.0f}%",
            "Both hold exactly",
            (ours["width"], ours["back"]) == (36, 100),
        ),
        compared("shape", PROBES[:2]),
        compared("leaves", PROBES[2:]),
        Claim(
            "31 to 40 of 204 last leaves are misread from (S)RAAM",
            f"{min(last['errors'])} to {max(last['errors'])} of {last['tested']}",
            "The mean is in that range, over networks that learnt all their training trees",
            verdicts.given(are_learnt, verdicts.mean(last["errors"]).within(31, 40)),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    axes = figure.subplots()
    for name, shift in zip(CODECS, (-0.18, 0.18), strict=True):
        errors = np.array([numbers[name]["probes"][probe]["errors"] for probe in PROBES])
        spread = np.linspace(-0.12, 0.12, errors.shape[1])
        places = np.arange(len(PROBES))[:, None] + shift + spread
        label = f"{name}, width {numbers[name]['width']}"
        axes.plot(places.ravel(), errors.ravel(), linestyle="", fillstyle="none", label=label)
    paper: Numbers = {"facecolor": "none", "edgecolor": "black", "hatch": "///"}
    axes.bar(PROBES.index("last leaf") - 0.18, 9, 0.3, 31, label="the paper's (S)RAAM", **paper)
    tested = [numbers["RAAM"]["probes"][probe]["tested"] for probe in PROBES]
    axes.set_xticks(range(len(PROBES)), map("{}\n({} test trees)".format, PROBES, tested))
    axes.set(xlabel="probe", ylabel="test trees misread, by each network")
    axes.use_sticky_edges = False
    axes.legend(loc="upper left")
