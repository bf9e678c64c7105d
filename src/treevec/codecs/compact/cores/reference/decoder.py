"""Decoding one vector: rounds over a growing set of positions, then a review of the tree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.cores.reference import propagation
from treevec.codecs.compact.cores.reference.priors import RowPriors
from treevec.codecs.compact.cores.reference.propagation import Belief
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.slots import SLOTS, Slots

# native/decoder/ says what each of these trades off.
MOST_EVIDENCE, MOST_LOG_ODDS, UNSEEN_SURPRISE, SCALE_COST = 12.0, 9.2, 10.0, 5.0
NOISE_DEVIATIONS, TELLING_MISFIT, STRUCTURE_AS_NOISE = 4.0, 0.1, 2.0
MISSED_CHILD, MOSTLY_UNEXPLAINED = 1e-3, 0.64


class Schedule(NamedTuple):
    """How boldly an attempt goes. native/decoder/schedule.h says what each field is."""

    step: float
    opening: float
    visibility: float
    settling: float
    patience: int


SCHEDULES = [
    Schedule(step=0.9, opening=0.3, visibility=8, settling=1 - 1e-5, patience=3),
    Schedule(step=0.7, opening=0.1, visibility=2, settling=1 - 1e-7, patience=6),
    Schedule(step=0.5, opening=0.02, visibility=0.5, settling=1 - 1e-9, patience=10),
]


class Verdict(NamedTuple):
    cost: float  # in nats, against the view that the vector is nothing but noise
    confidence: float
    symbols: list[int]


@dataclass
class Attempt:
    """One attempt at a matrix Y, of unknown scale."""

    alphabet: Alphabet
    geometry: Geometry
    priors: RowPriors
    Y: Floats
    schedule: Schedule

    def run(self, must_stop: Callable[[], bool]) -> Verdict:
        """Rounds until nothing moves, and then the best tree."""
        self.fillers = self.geometry.fillers.astype(np.float64)
        self.beliefs: dict[Slots, Belief] = {}
        self._open((), 1.0)
        self._guess_scale()
        idle, lowest = 0, np.inf
        while idle < self.schedule.patience and (active := self._active()):
            noise = self._round(active)
            progress = noise < 0.9 * lowest or any(not b.variance for b in active.values())
            idle, lowest = 0 if progress else idle + 1, min(lowest, noise)
            if must_stop():
                break
            self._grow(noise)
        return self._review(self._commit())

    def _active(self) -> dict[Slots, Belief]:
        return {path: belief for path, belief in self.beliefs.items() if belief.variance}

    def _error(self) -> Floats:
        return np.asarray(self.Y - sum(belief.term() for belief in self.beliefs.values()))

    def _open(self, path: Slots, chance: float) -> None:
        d = self.geometry.shape[1]
        self.beliefs[path] = Belief(*self.geometry.place(path), np.zeros(d), chance / d)

    def _chance(self, path: Slots) -> float:
        parent = self.beliefs.get(path[:-1])
        return float(parent.filled[path[-1]] if parent else 0) if path else 1.0

    def _guess_scale(self) -> None:
        """Scale Y so that the root's filler has unit length, unless it is near that already."""
        along = float(np.sum((self.geometry.root @ self.Y) ** 2))
        stray = (float(np.sum(self.Y**2)) - along) / (len(self.Y) - 1)
        root = max(along - stray, stray / 2, 1e-300)
        if np.log(root) ** 2 / 4 > min(9 * stray / self.Y.shape[1] / root, 0.5):
            self.Y = self.Y / np.sqrt(root)

    def _refit_scale(self) -> None:
        """Rescale Y to fit the settled nodes, if it is over two standard errors off."""
        settled = [belief for belief in self.beliefs.values() if not belief.variance]
        if not settled:
            return
        E, known = self._error(), sum(belief.term() for belief in settled)
        beliefs = list(self.beliefs.values())
        noise = propagation.likeliest_noise(E, beliefs)
        C = propagation.covariance(beliefs) + noise * np.eye(len(E))
        whitened = np.linalg.solve(C, known)
        slope, curvature = np.sum(whitened * E), np.sum(whitened * known)
        if slope**2 > 4 * curvature:
            self.Y = self.Y / (1 + np.clip(slope / curvature, -0.3, 0.3))

    def _round(self, active: dict[Slots, Belief]) -> float:
        self._refit_scale()
        E, beliefs = self._error(), list(active.values())
        noise = propagation.likeliest_noise(E, beliefs)
        for path, z, tau in zip(active, *propagation.observe(E, beliefs, noise), strict=True):
            belief, (weights, log_evidence) = active[path], self._weigh(path, z, tau)
            weights *= self._existence(path, log_evidence)
            step = self.schedule.step
            propagation.revise(belief, self.alphabet, self.fillers, weights, (z, tau), step)
            if belief.probability > self.schedule.settling:
                propagation.settle(belief, self.alphabet, self.fillers)
        return noise

    def _weigh(self, path: Slots, z: Floats, tau: float) -> tuple[Floats, float]:
        log_prior = self.priors.log_prior(self.beliefs, path)
        if self.beliefs[path].evidence.any():
            evidence = propagation.evidence_for_symbols(self.beliefs[path], self.alphabet)
            log_prior = log_prior + evidence
        return propagation.weigh(z, tau, self.fillers, log_prior)

    def _existence(self, path: Slots, log_evidence: float) -> float:
        """The probability that a position is filled. Tells the parent what the vector says."""
        if not path:
            return 1.0
        told, chance = self.beliefs[path[:-1]].evidence, np.clip(self._chance(path), 1e-9, 1 - 1e-9)
        odds = np.log(chance / (1 - chance)) - told[path[-1]]
        odds = np.clip(odds, -MOST_LOG_ODDS, MOST_LOG_ODDS)
        told[path[-1]] = np.clip(log_evidence, -MOST_EVIDENCE, MOST_EVIDENCE)
        return float(1 / (1 + np.exp(min(-log_evidence - odds, 50))))

    def _grow(self, noise: float) -> None:
        """Close the positions that have become unlikely, and open the likely, visible ones."""
        for path in sorted(self.beliefs, key=len):
            if self._chance(path) < self.schedule.opening / 8:
                del self.beliefs[path]
        for path, belief in list(self.beliefs.items()):
            energies = belief.filled * (belief.role @ belief.role) * self.geometry.gains**2
            is_visible = energies > self.schedule.visibility * noise
            wanted = (belief.filled > self.schedule.opening) & is_visible
            for slot in np.flatnonzero(wanted).tolist():
                if (*path, slot) not in self.beliefs and len(self.beliefs) < 400 + self.Y.size:
                    self._open((*path, slot), belief.filled[slot])

    def _commit(self) -> list[int]:
        """Settle the best tree and drop all else. A slot never seen into gets a likely leaf."""
        symbols: list[int] = []
        tree: dict[Slots, Belief] = {}
        waiting: list[Slots] = [()]
        while waiting:
            path = waiting.pop()
            if path not in self.beliefs or self.beliefs[path].best < 0:
                log_prior = self.priors.log_prior(tree, path)
                is_leaf = self.alphabet.end_slot == self.alphabet.first_slot
                symbols.append(int(np.where(is_leaf, log_prior, -np.inf).argmax()))
                continue
            belief = tree[path] = self.beliefs[path]
            propagation.settle(belief, self.alphabet, self.fillers)
            symbols.append(belief.best)
            waiting += [(*path, slot) for slot in reversed(self.alphabet.slots(belief.best))]
        self.beliefs = tree
        self._refit_scale()
        return symbols

    def _review(self, symbols: list[int]) -> Verdict:
        """Weigh each node given all the others, and look for structure in what is left."""
        E, unseen = self._error(), UNSEEN_SURPRISE * (len(symbols) - len(self.beliefs))
        power = max(float(np.mean(self.Y**2)), 1e-280)
        noise = max(float(np.mean(E**2)), 3e-14 * power)
        cost, doubt = E.size / 2 * np.log(noise / power) + unseen, unseen
        for path, belief in reversed(self.beliefs.items()):
            log_prior = self.priors.log_prior(self.beliefs, path)[belief.best]
            cost += min(-log_prior, 10 * UNSEEN_SURPRISE)
            doubt += self._doubt_of_next_slot(path, E, noise)
            z, tau, excess = _misfit(E, noise, belief.role, belief.columns)
            tau += STRUCTURE_AS_NOISE * excess / len(z)
            weights, log_evidence = self._weigh(path, belief.mean + z, tau)
            self._existence(path, log_evidence)
            doubt += np.log1p((excess / TELLING_MISFIT) ** 2) - np.log(weights[belief.best])
        doubt += np.logaddexp(0, cost + SCALE_COST)
        doubt += np.logaddexp(0, 12 * np.log(noise / power / MOSTLY_UNEXPLAINED))
        return Verdict(cost, np.exp(-doubt), symbols)

    def _doubt_of_next_slot(self, path: Slots, E: Floats, noise: float) -> float:
        """In nats: that the first slot which a node leaves empty holds a child after all."""
        belief = self.beliefs[path]
        if (slot := int(self.alphabet.end_slot[belief.best])) == SLOTS:
            return 0.0
        z, tau, excess = _misfit(E, noise, *self.geometry.place((*path, slot)))
        d = len(z)
        evidence = z @ z / 2 * (1 / tau - 1 / (tau + 1 / d)) - d / 2 * np.log1p(1 / (d * tau))
        belief.evidence[slot] = np.clip(evidence, -MOST_EVIDENCE, MOST_EVIDENCE)
        missed = np.logaddexp(0, evidence + np.log(MISSED_CHILD))
        return float(np.log1p((excess / TELLING_MISFIT) ** 2) + missed)


def _misfit(E: Floats, noise: float, role: Floats, columns: Floats) -> tuple[Floats, float, float]:
    """What is left at a place, the noise on that, and the energy that noise cannot account for."""
    energy = max(float(role @ role), 1e-200)
    z, tau = columns @ (role @ E) / energy, noise / energy
    return z, tau, max(z @ z - tau * (len(z) + NOISE_DEVIATIONS * np.sqrt(2 * len(z))), 0.0)
