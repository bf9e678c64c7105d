"""torch's global settings, which a model sets while it works and then puts back."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from treevec._plumbing.parallel import torch_threads
from treevec.errors import TreevecError

CPU = torch.device("cpu")


def usable_device(name: str | None) -> torch.device:
    """By default a GPU, if there is one."""
    if name is None:
        return torch.device("cuda", 0) if torch.cuda.is_available() else CPU
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise TreevecError(f"cannot use the device {name!r} ({cause}): try cpu") from None


_TURN, _NEXT_TURN = threading.Lock(), threading.Lock()


class _Draws(threading.local):
    """All threads share torch's generators and default type, so those that train take turns."""

    generators: tuple[torch.Generator, ...] = ()
    theirs: tuple[torch.Tensor, ...] = ()
    their_type = torch.float32

    def take(self) -> None:
        with _NEXT_TURN:  # so that a thread which gives way cannot overtake one that waits
            _TURN.acquire()
        self._swap()

    def give(self) -> None:
        self._swap()
        _TURN.release()

    def _swap(self) -> None:
        states = tuple(generator.get_state() for generator in self.generators)
        for generator, state in zip(self.generators, self.theirs, strict=True):
            generator.set_state(state)
        default_type = torch.get_default_dtype()
        torch.set_default_dtype(self.their_type)
        self.theirs, self.their_type = states, default_type


_DRAWS = _Draws()


@contextmanager
def seeded(seed: int, threads: int | None, device: torch.device = CPU) -> Iterator[None]:
    """Train from this seed on so many threads. No device but the CPU and this one is touched."""
    if _DRAWS.generators:  # it is this thread's turn already
        yield
        return
    generators = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()  # type: ignore[no-untyped-call]
        generators.append(torch.cuda.default_generators[device.index])
    fresh = (torch.Generator(each.device).manual_seed(seed % 2**63) for each in generators)
    _DRAWS.generators, _DRAWS.theirs = tuple(generators), tuple(g.get_state() for g in fresh)
    _DRAWS.their_type = torch.float32
    _DRAWS.take()
    try:
        with torch_threads(threads), torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        _DRAWS.give()
        _DRAWS.generators = ()


def running(threads: int | None) -> AbstractContextManager[None]:
    """Run a network on so many threads. It takes a turn only to change the default type."""
    is_usual = torch.get_default_dtype() == torch.float32
    return torch_threads(threads) if is_usual else seeded(0, threads)


def give_way() -> None:
    """Let any other thread that trains or loads a model have its turn."""
    if _DRAWS.generators and _NEXT_TURN.locked():
        _DRAWS.give()
        _DRAWS.take()
