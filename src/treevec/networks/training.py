"""The training loop's schedule, time limit and progress, and batches of sources of like length."""

import logging
import math
import sys
import time
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from treevec._plumbing.progress import progress_bar
from treevec.errors import TreevecError
from treevec.networks.reading import batches_by_length
from treevec.networks.torch_state import give_way

ADAMW: dict[str, Any] = dict(beta1=0.9, beta2=0.98, eps=1e-8, amsgrad=False, maximize=False)  # noqa: C408
WARM_UP = 0.05
PRETRAINED_RATE = 2.5e-4
"""For a pretrained model of width 384. Wider ones need a lower rate."""

SLACK = 0.05  # training may fall this far behind its time limit before the clock sets the pace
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
        self._rates, self._decay = _rates(network, rate), weight_decay
        self._moments = {
            each: (torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()))
            for each in self._weights
        }

    @property
    def done(self) -> float:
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
            remedy = "try another seed, or another encoder"
            raise TreevecError(f"training gave NaN or infinity at step {self.taken + 1}: {remedy}")
        for rate, group in self._rates:
            self._update(group, rate * min(warmed, 1 - self.done))
        self.taken += 1
        give_way()
        return loss.item()

    @torch.no_grad()
    def _update(self, group: list[nn.Parameter], rate: float) -> None:
        """torch's own class for AdamW starts CUDA, even for a CPU's weights."""
        if rows := [(w, w.grad, *self._moments[w]) for w in group if w.grad is not None]:
            weights, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
            settings: Any = ADAMW | {"lr": rate, "weight_decay": self._decay}
            adamw(weights, gradients, means, squares, [], steps, fused=True, **settings)

    def _line(self, loss: float) -> str:
        at_this_pace = self._spent * (1 - self.done) / self.done
        left = max(min(at_this_pace, self._seconds - self._spent), 0)
        times = f"after {self._spent:.0f} s, about {left:.0f} s left"
        return f"Training: {self.done:.0%} {times}; step {self.taken:,}, loss {loss:.3f}"


def _rates(network: nn.Module, rate: float) -> list[tuple[float, list[nn.Parameter]]]:
    """The weights that learn at each rate. A pretrained model's get a lower one."""
    own = [each for name, each in network.named_parameters() if "pretrained." not in name]
    return [(rate, own)] + [
        (PRETRAINED_RATE * min(1, (384 / module.width) ** 2), list(module.parameters()))
        for name, module in network.named_modules()
        if name.endswith("pretrained")
    ]


def report(message: str, progress: bool) -> None:
    """Log a message. If progress is wanted and nothing listens to the log, print it instead."""
    log = logging.getLogger("treevec")
    if progress and not log.isEnabledFor(logging.INFO):
        print(message, file=sys.stderr, flush=True)
    log.info("%s", message)


def shuffled_batches(
    rows: Sequence[int], lengths: Sequence[int], most_rows: int, most_words: int, chance: Random
) -> list[list[int]]:
    """One pass over the rows, with sources of roughly one length together."""
    ordered = sorted(rows, key=lambda row: lengths[row] * chance.uniform(1, 1.5))
    found = batches_by_length(ordered, lengths, most_rows, most_words)
    return chance.sample(found, len(found))
