"""The commands' `--scheduler`: batches go to a Dask cluster, and results come back in order.

Files stay on this machine, so the workers need treevec but no shared disk.
"""

import asyncio
import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from treevec.codecs.base import Codec, SplittingCodec
from treevec.codecs.compact import CompactCodec
from treevec.corpus.workers import Items, Result, Workers, placing_errors, tree_batches, with_starts
from treevec.errors import TreevecError, needs_extra
from treevec.integrations.dask.bags import merged
from treevec.tree import Tree

with needs_extra("dask"):
    import distributed
    from distributed.comm.core import CommClosedError

_untyped: Any = distributed  # its annotations stop short of connecting

CONNECT_SECONDS = 5
BATCHES_A_THREAD = 2  # one running and one waiting keep a thread busy, and memory flat


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler, whose failures become `TreevecError`."""
    try:
        asyncio.run(asyncio.wait_for(_greet(address), CONNECT_SECONDS))
        client = _untyped.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # what is not a scheduler can fail the handshake in any way
        cause = str(error) or f"waited {CONNECT_SECONDS} s"
        raise TreevecError(
            f"no Dask scheduler answers at {address} ({cause}): start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786"
        ) from None
    with client:
        try:
            _check_workers(client, address)
            yield client
        except distributed.KilledWorker:
            raise TreevecError(
                "one batch killed several Dask workers in turn: give them more memory"
            ) from None
        except (CancelledError, CommClosedError):
            raise TreevecError(f"lost the Dask scheduler at {address}: check it") from None


async def _greet(address: str) -> None:
    """Dask's own timeout spares the handshake, so a silent listener would hold it for ever."""
    security = _untyped.Security().get_connection_args("client")
    comm = await _untyped.comm.connect(address, **security)
    await comm.close()


def _check_workers(client: Any, address: str) -> None:
    if not client.nthreads():
        message = "the scheduler has no workers yet: waiting for `dask worker %s`"
        logging.getLogger("treevec").warning(message, address)
        client.wait_for_workers(1)
    # A lambda travels by value, so it runs without treevec; and a spec may not survive pickling.
    for worker, found in client.run(lambda: find_spec("treevec") is not None).items():
        if not found:
            raise TreevecError(f"the Dask worker at {worker} has no treevec: install it there")


class ClusterWorkers(Workers):
    """Dask's workers, each task on one thread unless `threads` says otherwise."""

    def __init__(self, client: Any, threads: int | None, effort: float | None) -> None:
        super().__init__(threads or 1, effort)
        self._client = client

    def fit(self, codec: Codec, trees: Iterable[Tree]) -> None:
        """Count on the workers; a codec whose fit does not divide is fitted here."""
        if not isinstance(codec, SplittingCodec):
            return super().fit(codec, trees)
        counts = self._in_order(partial(self._submit, CompactCodec.summarise), tree_batches(trees))
        codec.fit_summary(merged(part for _, part in counts))

    def map(
        self, work: Callable[[Codec, Items], Result], codec: Codec, batches: Iterable[Items]
    ) -> Iterator[tuple[Items, Result]]:
        """Each batch with the result of `work` on it, in order."""
        # As a task's result, the codec reaches each worker once; and unlike scattered data, it
        # can be made again if the workers that hold it die.
        shared = self._submit(pickle.loads, pickle.dumps(codec))
        return self._in_order(partial(self._submit, work, shared), batches)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _in_order(
        self, submit: Callable[[Items], Any], batches: Iterable[Items]
    ) -> Iterator[tuple[Items, Any]]:
        running: deque[tuple[int, Items, Any]] = deque()

        def oldest() -> tuple[Items, Any]:
            start, batch, future = running.popleft()
            with placing_errors(batch, start):
                return batch, future.result()

        for start, batch in with_starts(batches):
            running.append((start, batch, submit(batch)))
            if len(running) > BATCHES_A_THREAD * sum(self._client.nthreads().values()):
                yield oldest()
        while running:
            yield oldest()
