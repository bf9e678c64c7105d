"""The encoder and decoder in plain NumPy, to be read beside the maths in docs/how-it-works.md.

The decoder is expectation propagation over a growing set of positions. It takes the vector at its
own scale, scores every symbol everywhere, and never settles a node; `kernels` adds the shortcuts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit, logsumexp

from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.geometry import Floats, Geometry
from treevec.codecs.compact.priors import ANYTHING, ROOT, Priors
from treevec.codecs.compact.slots import SLOTS, Slots

ROUNDS = 60
STEP = 0.7
OPENING = 0.1


@dataclass
class Belief:
    """A Gaussian over one position's filler, and what was last concluded from it."""

    role: Floats  # (n,), with the path's gain
    twist: Floats  # (d, d)
    mean: Floats
    variance: float
    best: int = -1
    sure: float = 0.0
    opens: Floats = field(default_factory=lambda: np.zeros(SLOTS))


def encode(alphabet: Alphabet, geometry: Geometry, symbols: Sequence[int]) -> Floats:
    """The sum of one outer product for each symbol."""
    matrix = np.zeros(geometry.shape)
    for path, symbol in zip(alphabet.paths(symbols), symbols, strict=True):
        role, twist = geometry.place(path)
        matrix += np.outer(role, geometry.fillers[symbol] @ twist)
    return matrix


def decode(alphabet: Alphabet, geometry: Geometry, priors: Priors, Y: Floats) -> list[int] | None:
    """The symbols that encode to Y, or None if they are not found."""
    d = geometry.shape[1]
    beliefs: dict[Slots, Belief] = {(): Belief(*geometry.place(()), np.zeros(d), 1 / d)}
    for _ in range(ROUNDS):
        known = list(beliefs.values())
        seen, noises = observe(Y, known, likeliest_noise(Y, known))
        for (path, belief), z, tau in zip(list(beliefs.items()), seen, noises, strict=True):
            chance, context = _expectation(alphabet, priors, beliefs, path)
            prior = chance * priors.probabilities(context, np.arange(len(alphabet)))
            weights = posterior(z, tau, geometry.fillers, prior)
            update(belief, alphabet, geometry.fillers, weights, z, tau)
            for slot in np.flatnonzero(belief.opens > OPENING).tolist():
                if (child := (*path, slot)) not in beliefs:
                    beliefs[child] = Belief(
                        *geometry.place(child), np.zeros(d), belief.opens[slot] / d
                    )
        symbols = _read_off(alphabet, beliefs)
        if symbols and np.allclose(encode(alphabet, geometry, symbols), Y, rtol=0, atol=1e-6):
            return symbols
    return None


def likeliest_noise(Y: Floats, beliefs: list[Belief]) -> float:
    """The s, for damage and for nodes not found yet, that makes the error most likely."""
    E, covariance = _error(Y, beliefs)
    spread, axes = np.linalg.eigh(covariance)
    grid = np.mean(Y**2) * np.geomspace(1e-9, 2, 100)
    total = spread.clip(min=0) + grid[:, None]
    cost = np.log(total) + np.mean((axes.T @ E) ** 2, axis=1) / total
    return float(grid[cost.sum(axis=1).argmin()])


def observe(Y: Floats, beliefs: list[Belief], noise: float) -> tuple[Floats, Floats]:
    """Each position's filler z, as seen through Gaussian noise of variance tau."""
    E, covariance = _error(Y, beliefs)
    R = np.array([belief.role for belief in beliefs])
    filters = R @ np.linalg.inv(covariance + noise * np.eye(len(Y)))
    a = np.sum(filters * R, axis=1)
    shifts = filters @ E / a[:, None]
    z = [b.mean + b.twist @ shift for b, shift in zip(beliefs, shifts, strict=True)]
    return np.array(z), np.maximum(1 / a - [belief.variance for belief in beliefs], 1e-5)


def posterior(z: Floats, tau: float, fillers: Floats, prior: Floats) -> Floats:
    """Each symbol's probability. What `prior` and the result lack of 1 is for an empty position."""
    scores = np.log(prior + 1e-300) + (fillers @ z - 0.5) / tau
    filled = logsumexp(scores)
    exists = expit(filled - np.log(prior.sum()) + logit(prior.sum().clip(1e-4, 1 - 1e-4)))
    return np.asarray(exists * np.exp(scores - filled))


def update(
    belief: Belief, alphabet: Alphabet, fillers: Floats, weights: Floats, z: Floats, tau: float
) -> None:
    """Match the posterior's moments, divide the observation out again, and take a damped step."""
    belief.best, belief.sure = int(weights.argmax()), float(weights.max())
    begun = np.bincount(alphabet.first_slot, weights, SLOTS + 1)
    belief.opens = np.cumsum(begun - np.bincount(alphabet.end_slot, weights, SLOTS + 1))[:SLOTS]
    mean = weights @ fillers
    variance = max((weights.sum() - mean @ mean) / len(z), 1e-9)
    if variance <= 0.9 * tau:
        cavity = 1 / (1 / variance - 1 / tau)
        mean, variance = cavity * (mean / variance - z / tau), cavity
    step = 1 if belief.sure > 0.999 else STEP
    belief.mean = belief.mean + step * (mean - belief.mean)
    belief.variance += step * (variance - belief.variance)


def _error(Y: Floats, beliefs: list[Belief]) -> tuple[Floats, Floats]:
    """E = Y - R mu, and the covariance R diag(v) R' that all of its columns share."""
    R = np.array([belief.role for belief in beliefs]).T
    means = np.array([belief.mean @ belief.twist for belief in beliefs])
    return Y - R @ means, R * [belief.variance for belief in beliefs] @ R.T


def _expectation(
    alphabet: Alphabet, priors: Priors, beliefs: dict[Slots, Belief], path: Slots
) -> tuple[float, int]:
    """The chance that a position is filled, and its context."""
    if not path:
        return 1.0, ROOT
    parent, slot = beliefs[path[:-1]], path[-1]
    trusted = parent.sure > 0.6 and slot in alphabet.slots(parent.best)
    return max(parent.opens[slot], 1e-4), priors.context(parent.best, slot) if trusted else ANYTHING


def _read_off(alphabet: Alphabet, beliefs: dict[Slots, Belief]) -> list[int] | None:
    symbols: list[int] = []
    waiting: list[Slots] = [()]
    while waiting:
        path = waiting.pop()
        if path not in beliefs or beliefs[path].best < 0:
            return None
        symbols.append(beliefs[path].best)
        waiting += [(*path, slot) for slot in reversed(alphabet.slots(symbols[-1]))]
    return symbols
