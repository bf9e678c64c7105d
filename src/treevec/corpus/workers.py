"""Who does the work, and the batches that it comes in."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from tempfile import TemporaryFile
from typing import Any, TypeVar

from treevec._plumbing.parallel import map_ahead, thread_count
from treevec.codecs.base import Codec
from treevec.errors import counting_from
from treevec.tree import Tree, naming_origins
from treevec.vectors.base import Batch, batch_rows

BATCH_NODES = 500_000

Items = TypeVar("Items", list[Tree], Batch)
Result = TypeVar("Result")


class Workers:
    """Who does the work: this process, on `threads` threads, unless a subclass sends it away."""

    def __init__(self, threads: int | None = None, effort: float | None = None) -> None:
        self.threads = threads
        self.decoding: dict[str, Any] = {"threads": threads}
        if effort is not None:
            self.decoding["effort"] = effort

    def fit(self, codec: Codec, trees: Iterable[Tree]) -> None:
        """Fit the codec."""
        codec.fit(trees, progress=True)

    def map(
        self, work: Callable[[Codec, Items], Result], codec: Codec, batches: Iterable[Items]
    ) -> Iterator[tuple[Items, Result]]:
        """Each batch with the result of `work` on it, in order."""

        def run(placed: tuple[int, Items]) -> tuple[Items, Result]:
            start, batch = placed
            with placing_errors(batch, start):
                return batch, work(codec, batch)

        # Only these are known to be safe on several threads, and quick to stop.
        on_cpus = thread_count(self.threads) > 1 and "device" not in self.decoding
        mapper = map_ahead if on_cpus and codec._kind in ("compact", "space") else map
        return mapper(run, with_starts(batches))


def with_starts(batches: Iterable[Items]) -> Iterator[tuple[int, Items]]:
    """Each batch after the number of its first item."""
    start = 0
    for batch in batches:
        yield start, batch
        start += len(batch)


@contextmanager
def placing_errors(batch: list[Tree] | Batch, start: int) -> Iterator[None]:
    """Give an error in a batch its number in the whole stream and, for a tree, its origin."""
    with counting_from(start), naming_origins(batch) if isinstance(batch, list) else nullcontext():
        yield


def tree_batches(trees: Iterable[Tree], most: int = batch_rows(1)) -> Iterator[list[Tree]]:
    """Batches of `most` trees, or of fewer where trees are large."""
    batch: list[Tree] = []
    nodes = 0
    for tree in trees:
        batch.append(tree)
        nodes += tree.size
        if len(batch) == most or nodes >= BATCH_NODES:
            yield batch
            batch, nodes = [], 0
    if batch:
        yield batch


class Spool:
    """Trees parked in a nameless file, so that input, even a pipe, is parsed only once."""

    def __init__(self, trees: Iterable[Tree]) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._batches = self.count = 0
        try:
            for batch in tree_batches(trees):
                pickle.dump(batch, self._file)
                self._batches += 1
                self.count += len(batch)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Tree]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
