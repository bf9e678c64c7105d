"""One round of expectation propagation, step by step, with every symbol scored exactly."""

from dataclasses import dataclass, field

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.compact.encoding.slots import SLOTS


@dataclass
class Belief:
    """A Gaussian over one position's filler, and what was last concluded from it."""

    role: Floats  # (n,), with the path's gain
    columns: Floats  # (d, d)
    mean: Floats
    variance: float  # 0 once the position is settled
    best: int = -1
    probability: float = 0.0  # of `best`
    filled: Floats = field(default_factory=lambda: np.zeros(SLOTS))  # the chance for each slot
    evidence: Floats = field(default_factory=lambda: np.zeros(SLOTS))  # log odds, from below

    def term(self) -> Floats:
        return np.outer(self.role, self.mean @ self.columns)


def covariance(beliefs: list[Belief]) -> Floats:
    """R diag(v) R', which all columns of the error share."""
    R = np.array([belief.role for belief in beliefs]).T
    return np.asarray(R * [belief.variance for belief in beliefs] @ R.T)


def likeliest_noise(E: Floats, beliefs: list[Belief]) -> float:
    """The s, for damage and for nodes not found yet, that makes the error E most likely."""
    spread, axes = np.linalg.eigh(covariance(beliefs))
    grid = (np.mean(E**2) + 1e-30) * np.geomspace(1e-6, 2, 60) + 1e-9 * spread[-1]
    total = spread.clip(min=0) + grid[:, None]
    cost = np.log(total) + np.mean((axes.T @ E) ** 2, axis=1) / total
    return float(grid[cost.sum(axis=1).argmin()])


def observe(E: Floats, beliefs: list[Belief], noise: float) -> tuple[Floats, Floats]:
    """Each position's cavity: its filler z, as seen through Gaussian noise of variance tau."""
    R = np.array([belief.role for belief in beliefs])
    filters = np.linalg.solve(covariance(beliefs) + noise * np.eye(len(E)), R.T).T
    a = np.sum(filters * R, axis=1)
    shifts = filters @ E / a[:, None]
    z = [b.mean + b.columns @ shift for b, shift in zip(beliefs, shifts, strict=True)]
    return np.array(z), np.maximum(1 / a - [belief.variance for belief in beliefs], 1e-9)


def weigh(z: Floats, tau: float, fillers: Floats, log_prior: Floats) -> tuple[Floats, float]:
    """Each symbol's probability if the position is filled, and the log evidence that it is."""
    scores = log_prior + (fillers @ z - 0.5) / tau
    weights = np.exp((scores - scores.max()).clip(min=-50))
    return weights / weights.sum(), float(scores.max() + np.log(weights.sum()))


def evidence_for_symbols(belief: Belief, alphabet: Alphabet) -> Floats:
    """What the positions below say for each symbol: the sum over the slots that it fills."""
    running = np.r_[0, np.cumsum(belief.evidence)]
    return np.asarray(running[alphabet.end_slot] - running[alphabet.first_slot])


def revise(
    belief: Belief,
    alphabet: Alphabet,
    fillers: Floats,
    weights: Floats,
    cavity: tuple[Floats, float],
    step: float,
) -> None:
    """Match the posterior's moments, divide the cavity out again, and take a damped step."""
    z, tau = cavity
    likely = np.flatnonzero(weights > 1e-7 * weights.max())
    belief.best, belief.probability = int(weights.argmax()), float(weights.max())
    begun = np.bincount(alphabet.first_slot[likely], weights[likely], SLOTS + 1)
    ended = np.bincount(alphabet.end_slot[likely], weights[likely], SLOTS + 1)
    belief.filled = np.cumsum(begun - ended)[:SLOTS].clip(0, 1)
    mean = weights[likely] @ fillers[likely]
    variance = max((weights.sum() - mean @ mean) / len(z), 1e-9)
    if variance <= 0.9 * tau:
        kept = 1 / (1 - variance / tau)
        mean, variance = kept * mean + (1 - kept) * z, kept * variance
    belief.mean = belief.mean + step * (mean - belief.mean)
    belief.variance += step * (variance - belief.variance)


def settle(belief: Belief, alphabet: Alphabet, fillers: Floats) -> None:
    """Decide on a position's best symbol."""
    belief.mean, belief.variance, belief.probability = fillers[belief.best], 0.0, 1.0
    belief.filled = np.isin(np.arange(SLOTS), alphabet.slots(belief.best)).astype(float)
