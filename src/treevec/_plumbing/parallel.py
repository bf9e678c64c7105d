"""Running chunks of work on threads, and holding BLAS and torch to a number of them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from sys import modules
from typing import Any, TypeVar

from treevec.errors import needs_extra, whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number of threads to use: by default, one for each core that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def map_in_threads(
    work: Callable[[Item], Result],
    chunks: Iterable[Item],
    threads: int | None,
    stop: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """`work` on each chunk, in order.

    The pool lives for one call, so it survives a fork, and only a few chunks wait in it, so
    Ctrl-C takes no longer than a chunk. Where a chunk may take long, pass a `stop` that makes
    running work return: the caller's thread then only waits, and calls it if it is stopped.
    """
    count = thread_count(threads)
    if count == 1 and stop is None:
        yield from map(work, chunks)
        return
    pool = ThreadPoolExecutor(count)
    running: deque[Future[Result]] = deque()
    try:
        for chunk in chunks:
            running.append(pool.submit(work, chunk))
            if len(running) > 16 * count:
                yield _result(running.popleft())
        while running:
            yield _result(running.popleft())
    except BaseException:
        if stop is not None:
            stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


_this_thread = threading.local()
"""In a thread of `map_ahead`, its `abandoned` is an event that says that the caller has left."""


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`work` on each item, in order, two at a time in the background.

    Meanwhile the caller makes the next item and uses the last result, so no core waits for
    reading or writing. To be stopped in good time, `work` must spend its time in
    `map_in_threads`, or call `stop_if_abandoned` often.
    """
    abandoned = threading.Event()
    marking = _this_thread, "abandoned", abandoned
    pool = ThreadPoolExecutor(2, initializer=setattr, initargs=marking)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long loops that may run in a thread of `map_ahead`, where Ctrl-C does not reach them."""
    if (abandoned := getattr(_this_thread, "abandoned", None)) and abandoned.is_set():
        raise CancelledError


def _result(future: Future[Result]) -> Result:
    stop_if_abandoned()
    while not future.done() and not wait([future], timeout=0.1).done:
        stop_if_abandoned()
    return future.result()


@lru_cache(1)
def _controller(module_count: int) -> Any:
    """Finding the BLAS libraries takes milliseconds, so look again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _BlasLimit:
    """The limit is global, so overlapping users must share one: the last to leave lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.limit = _controller(len(modules)).limit(limits=1, user_api="blas")
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limit.restore_original_limits()


single_threaded_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_blas.reset)


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Run a block on this many threads, or on all cores for None."""
    with needs_extra("torch"):
        import torch

    before = torch.get_num_threads()
    torch.set_num_threads(thread_count(threads))
    try:
        yield
    finally:
        torch.set_num_threads(before)
