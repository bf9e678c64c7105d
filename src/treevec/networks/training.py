"""The training loop's schedule, time limit and progress, and batches of sources of like length."""

import logging
import math
import random
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from treevec._plumbing.progress import progress_bar
from treevec.errors import TreevecError
from treevec.networks.reading import batches_by_length
from treevec.networks.torch_state import give_way

WARM_UP = 0.05
PRETRAINED_RATE = 2.5e-4
"""For a pretrained model of width 384. Wider ones need a lower rate."""

SLACK = 0.05
"""Training may fall this far behind its time limit before the clock sets the pace."""

SECONDS_BETWEEN_LINES = 10


class Trainer:
    """AdamW with a rate that warms up and then falls to zero, by the last step or the time limit.

    Unless the limit sets the pace, the same seed gives the same weights.
    """

    def __init__(
        self,
        network: nn.Module,
        steps: int,
        rate: float,
        weight_decay: float,
        seconds: float = math.inf,
    ) -> None:
        self.steps, self.taken, self._seconds, self._spent = steps, 0, max(seconds, 1e-3), 0.0
        self._last_line = 0.0
        self._weights = [weights for weights in network.parameters() if weights.requires_grad]
        self._optimizers = _optimizers(network, rate, weight_decay)

    @property
    def done(self) -> float:
        """The share of training that is over, from 0 to 1."""
        by_time = (self._spent / self._seconds - SLACK) / (1 - SLACK)
        return min(max(self.taken / self.steps, by_time), 1)

    def run(self, losses: Iterable[Tensor], progress: bool, until: float = 1) -> None:
        """Take a step for each loss, until they run out or this share of training is `done`."""
        last = time.monotonic()
        recent: list[float] = []
        with progress_bar("Training", self.steps, progress) as advance:
            advance(shown := round(self.done * self.steps))
            for loss in losses:
                recent.append(self._step(loss))
                now = time.monotonic()
                self._spent, last = self._spent + now - last, now
                advance(round(self.done * self.steps) - shown)
                shown = round(self.done * self.steps)
                if self.done == 1 or self._spent - self._last_line >= SECONDS_BETWEEN_LINES:
                    if progress and not sys.stderr.isatty():
                        print(self._line(sum(recent) / len(recent)), file=sys.stderr, flush=True)
                    recent, self._last_line = [], self._spent
                if self.done >= until:
                    break
        if self.done == 1 and self.taken < self.steps:
            report(f"The time limit allowed {self.taken:,} of {self.steps:,} steps", progress)

    def _step(self, loss: Tensor) -> float:
        warmed = (self.done * self.steps + 1) / (WARM_UP * self.steps + 1)
        for weights in self._weights:
            weights.grad = None
        torch.autograd.backward(loss)
        norm = nn.utils.clip_grad_norm_(self._weights, 1.0)
        if not (loss + norm).isfinite():
            raise TreevecError(
                f"training gave NaN or infinity at step {self.taken + 1}: "
                "try another seed, or another encoder"
            )
        for optimizer in self._optimizers:
            optimizer.step(min(warmed, 1 - self.done))
        self.taken += 1
        give_way()
        return loss.item()

    def _line(self, loss: float) -> str:
        at_this_pace = self._spent * (1 - self.done) / self.done
        left = max(min(at_this_pace, self._seconds - self._spent), 0)
        return (
            f"Training: {self.done:.0%} after {self._spent:.0f} s, about {left:.0f} s left; "
            f"step {self.taken:,}, loss {loss:.3f}"
        )


class _AdamW:
    """Weights that learn at one rate. torch's own class starts CUDA, even for a CPU's weights."""

    def __init__(self, weights: list[nn.Parameter], rate: float, decay: float) -> None:
        self.rate, self._decay = rate, decay
        self._moments = {
            each: (torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()))
            for each in weights
        }

    @torch.no_grad()
    def step(self, share_of_rate: float) -> None:
        if rows := [(w, w.grad, *m) for w, m in self._moments.items() if w.grad is not None]:
            weights, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
            settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.98, "eps": 1e-8, "fused": True}
            settings |= {"lr": self.rate * share_of_rate, "weight_decay": self._decay}
            settings |= {"amsgrad": False, "maximize": False}
            adamw(weights, gradients, means, squares, [], steps, **settings)


def _optimizers(network: nn.Module, rate: float, decay: float) -> list[_AdamW]:
    """A pretrained model's weights get a lower rate."""
    modules = network.named_modules()
    pretrained = next((module for name, module in modules if name.endswith("pretrained")), None)
    gentle = [each for each in pretrained.parameters() if each.requires_grad] if pretrained else []
    taken = set(gentle)
    own = [each for each in network.parameters() if each.requires_grad and each not in taken]
    scale = min(1, (384 / pretrained.width) ** 2) if pretrained else 1
    return [_AdamW(own, rate, decay), _AdamW(gentle, PRETRAINED_RATE * scale, decay)]


def report(message: str, progress: bool) -> None:
    """Log a message. If progress is wanted and nothing listens to the log, print it instead."""
    log = logging.getLogger("treevec")
    if progress and not log.isEnabledFor(logging.INFO):
        print(message, file=sys.stderr, flush=True)
    log.info("%s", message)


def shuffled_batches(
    rows: Sequence[int],
    lengths: Sequence[int],
    most_rows: int,
    most_words: int,
    chance: random.Random,
) -> list[list[int]]:
    """One pass over the rows, with sources of roughly one length together."""
    ordered = sorted(rows, key=lambda row: lengths[row] * chance.uniform(1, 1.5))
    found = batches_by_length(ordered, lengths, most_rows, most_words)
    return chance.sample(found, len(found))
