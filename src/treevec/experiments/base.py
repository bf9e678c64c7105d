"""What an experiment is given to run with, and what it gives."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from treevec import __version__
from treevec._plumbing.atomic import replacing
from treevec._plumbing.hashing import hashed_bytes
from treevec._plumbing.progress import progress_bar
from treevec.experiments.data import Data

Point = TypeVar("Point")
Value = TypeVar("Value")
Numbers = dict[str, Any]
Size = Literal["tiny", "quick", "full"]


@dataclass(frozen=True)
class Claim:
    """What a paper says, what was measured, and the test that decides between them.

    `agrees` is None where the run cannot tell. Where the paper claims nothing there is no test.
    """

    paper: str
    ours: str
    test: str = ""
    agrees: bool | None = None

    @property
    def verdict(self) -> str:
        if self.agrees is None:
            return "cannot tell" if self.test else "no claim"
        return "agrees" if self.agrees else "differs"


class Table(list[Numbers]):
    """Rows of measurements.

    >>> Table([{"n": 1, "k": 5}, {"n": 2, "k": 7}]).where(n=2).column("k").tolist()
    [7]
    """

    def where(self, **wanted: object) -> "Table":
        return Table(row for row in self if all(row[key] == wanted[key] for key in wanted))

    def column(self, *keys: str) -> NDArray[Any]:
        """Each row's value under a key, or under several in turn."""
        return np.array([reduce(getitem, keys, row) for row in self])

    def listed(self, template: str, separator: str = ", ") -> str:
        """The template, filled in from each row."""
        return separator.join(map(template.format_map, self))


@dataclass
class Run:
    """One experiment's settings, and its finished steps. "tiny" is the size for tests."""

    size: Size = "full"
    seed: int = 0
    data: Data = field(default_factory=Data)
    threads: int | None = None
    progress: bool = False
    journal: Path | None = None
    """The file that keeps finished steps, so that an interrupted run carries on."""
    inputs: str = ""  # tells apart the data that steps were measured on

    def __post_init__(self) -> None:
        self._settings = [__version__, self.size, self.seed, self.inputs]
        self._done: dict[str, Any] = {}
        if self.journal and (kept := read_json(self.journal)).get("settings") == self._settings:
            self._done = kept["steps"]

    def pick(self, *, tiny: Value, quick: Value, full: Value) -> Value:
        """The value for this run's size."""
        return {"tiny": tiny, "quick": quick, "full": full}[self.size]

    def rng(self, name: str) -> np.random.Generator:
        """A generator fixed by the seed and the name, whatever ran before."""
        return np.random.default_rng([self.seed, *hashed_bytes([name.encode()], 8)[0].tolist()])

    def sweep(
        self, name: str, points: Iterable[Point], work: Callable[[Point, np.random.Generator], Any]
    ) -> list[Any]:
        """`work(point, rng)` for each point, as JSON gives it back; each is one resumable step."""
        listed, results = list(points), []
        with progress_bar(name, len(listed), self.progress) as advance:
            for point in listed:
                key = f"{name} {to_json(point)}"
                if key not in self._done:
                    self._done[key] = json.loads(to_json(work(point, self.rng(key))))
                    if self.journal:
                        write_json(self.journal, {"settings": self._settings, "steps": self._done})
                results.append(self._done[key])
                advance(1)
        return results

    def step(self, name: str, work: Callable[[np.random.Generator], Any]) -> Any:
        return self.sweep(name, [None], lambda _, rng: work(rng))[0]


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON, with NumPy's arrays and scalars as lists and numbers."""
    return json.dumps(value, indent=indent, allow_nan=False, default=lambda array: array.tolist())


def write_json(path: Path, value: Any) -> None:
    """Write atomically, so that an interruption leaves the file as it was."""
    with replacing(path) as draft:
        draft.write_text(to_json(value, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """What an earlier run wrote; empty if it is missing or unreadable, and so to be done anew."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
