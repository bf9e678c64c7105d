"""The training loop's schedule, time limit and progress, and batches of sources of like length."""

import logging
import math
import random
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from treevec._plumbing.progress import progress_bar
from treevec._plumbing.torch_threads import torch_threads
from treevec.errors import TreevecError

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
        groups = _groups(network, rate)
        self._rates = [group["lr"] for group in groups]
        self._optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True
        )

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
                    return

    def _step(self, loss: Tensor) -> float:
        warmed = (self.done * self.steps + 1) / (WARM_UP * self.steps + 1)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * min(warmed, 1 - self.done)
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        norm = nn.utils.clip_grad_norm_(self._weights, 1.0)
        if not (loss + norm).isfinite():
            raise TreevecError(
                f"training gave NaN or infinity at step {self.taken + 1}: "
                "try another seed, or another encoder"
            )
        self._optimizer.step()
        self.taken += 1
        return loss.item()

    def _line(self, loss: float) -> str:
        at_this_pace = self._spent * (1 - self.done) / self.done
        left = max(min(at_this_pace, self._seconds - self._spent), 0)
        return (
            f"Training: {self.done:.0%} after {self._spent:.0f} s, about {left:.0f} s left; "
            f"step {self.taken:,}, loss {loss:.3f}"
        )


def _groups(network: nn.Module, rate: float) -> list[dict[str, Any]]:
    """The weights to train. A pretrained model's get a lower rate."""
    pretrained = next(
        (m for name, m in network.named_modules() if name.endswith("pretrained")), None
    )
    gentle = [each for each in pretrained.parameters() if each.requires_grad] if pretrained else []
    taken = set(gentle)
    own = [each for each in network.parameters() if each.requires_grad and each not in taken]
    groups: list[dict[str, Any]] = [{"params": own, "lr": rate}]
    if pretrained and gentle:
        scale = min(1, (384 / pretrained.width) ** 2)
        groups.append({"params": gentle, "lr": PRETRAINED_RATE * scale})
    return groups


def report(message: str, progress: bool) -> None:
    """Log a message. If progress is wanted and nothing listens to the log, print it instead."""
    log = logging.getLogger("treevec")
    if progress and not log.isEnabledFor(logging.INFO):
        print(message, file=sys.stderr, flush=True)
    log.info("%s", message)


@contextmanager
def seeded(seed: int, threads: int | None) -> Iterator[None]:
    """Train from this seed on so many threads, and leave torch's own state as it was."""
    gpus = range(torch.cuda.device_count())
    with torch_threads(threads), torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed % 2**63)
        yield


def batches_by_length(
    rows: Iterable[int], lengths: Sequence[int], most_rows: int, most_words: int
) -> list[list[int]]:
    """Rows in runs, which are shorter where sources are long. Padding counts as words."""
    found: list[list[int]] = []
    longest = 0
    for row in rows:
        longest = max(longest, lengths[row])
        if not found or len(found[-1]) == most_rows or (len(found[-1]) + 1) * longest > most_words:
            found.append([])
            longest = lengths[row]
        found[-1].append(row)
    return found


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
