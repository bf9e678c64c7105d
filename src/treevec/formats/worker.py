"""Running another library's parser in a worker process, within limits of time and memory.

Some files make tree-sitter crash, and some make it or the HTML parser take quadratic time or
memory. In a worker, such a file costs only itself, and Ctrl-C works while it is being parsed.
Workers are kept between files, and each thread that is reading has its own.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from treevec.errors import TreevecError
from treevec.formats.limits import Malformed

Result = TypeVar("Result")

# multiprocessing would not do: it forks or imports the user's script, and not from a Dask worker.
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__}; {__name__}.serve()"
_READY = b"the worker is ready\n"
_QUICK_SECONDS = 1.0


@dataclass(frozen=True)
class Budget:
    seconds: float  # processor time
    megabytes: float
    """How much the worker may grow. It is enforced on Linux alone."""
    likely_cause: str  # what the message suggests, if the budget is exceeded

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """For use in the worker: within this block, exceeding the budget ends the process."""
        if sys.platform == "win32":
            yield
            return
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if sys.platform == "linux":
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            allowed = pages * resource.getpagesize() + int(self.megabytes * 1e6)
            if soft == resource.RLIM_INFINITY or allowed < soft:
                resource.setrlimit(resource.RLIMIT_AS, (allowed, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, self.seconds)
        yield  # after an exception the worker ends, so nothing need be undone
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))

    def exceeded(self, exit_status: int) -> Malformed:
        if sys.platform != "win32" and exit_status == -signal.SIGPROF:
            problem = f"the parser needs more than {self.seconds:,.0f} s"
        else:
            problem = f"the parser crashed, or needs more than {self.megabytes:,.0f} MB"
        return Malformed(
            f"{problem}, which is the limit for a file of this size: look for {self.likely_cause}, "
            "or leave the file out with --skip-bad (skip_bad= in Python)"
        )


def call(function: Callable[..., Result], budget: Budget, *arguments: Any) -> Result:
    """`function(budget, *arguments)`, run in a worker. Its exception is raised here."""
    try:
        worker, is_new = _idle.pop(), False
    except IndexError:
        worker, is_new = _Worker(), True
    while True:
        started = time.monotonic()
        reply = worker.ask((function, budget, *arguments))
        was_quick = time.monotonic() - started < _QUICK_SECONDS
        if reply is not None:
            break
        if is_new or not was_quick:
            raise budget.exceeded(worker.process.returncode)
        worker, is_new = _Worker(), True  # an earlier file may have damaged that one

    result: Result = reply[0]
    if was_quick and not isinstance(result, Exception):
        _idle.append(worker)
    else:
        worker.stop()  # which frees the memory of a large file
    if isinstance(result, Exception):
        raise result
    return result


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable or "", "-c", _START, *map(str, sys.path)]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        problem = (
            f"cannot start a process to parse in: check that sys.executable, {sys.executable!r}, "
            "is a Python that imports treevec"
        )
        try:
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere)
        except OSError:
            raise TreevecError(problem) from None
        assert self.process.stdout
        if _READY not in self.process.stdout:  # which passes over what start-up code has printed
            self.stop()
            raise TreevecError(problem)

    def ask(self, request: tuple[Any, ...]) -> tuple[Any] | None:
        """The result of a function and its arguments, in a tuple; None if the worker has ended."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return (pickle.load(self.process.stdout),)
        except BaseException as error:
            self.stop()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                return None
            raise

    def stop(self) -> None:
        with suppress(OSError), self.process:  # which closes the pipes, and waits
            self.process.kill()


def serve() -> None:
    """The worker's loop, which ends when its parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops it on Ctrl-C
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a parser prints is taken for a reply
    replies.write(b"\n" + _READY)
    replies.flush()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, *arguments = pickle.load(sys.stdin.buffer)
        try:
            result = function(*arguments)
        except MemoryError:
            os._exit(1)  # at once, since freeing the objects one by one takes long
        except Exception as error:
            result = error
        pickle.dump(result, replies)
        replies.flush()


_idle: list[_Worker] = []


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


def _leave_workers_to_parent() -> None:
    while _idle:
        with _idle.pop().process:  # in a forked child, this only closes its copies of the pipes
            pass


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_workers_to_parent)
