"""torch's global settings, which a model sets while it works and then puts back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from treevec._plumbing.torch_threads import torch_threads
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


def has_fast_bfloat16() -> bool:
    """Whether the processor has instructions for it. Older versions of torch cannot say."""
    can_say = hasattr(torch.cpu, "get_capabilities")
    return can_say and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _Float32:
    """Makes float32 the default type for as long as any thread is inside."""

    def __init__(self) -> None:
        self._lock, self._inside, self._before = threading.Lock(), 0, torch.float32

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._before = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                torch.set_default_dtype(self._before)


_FLOAT32 = _Float32()
_TURN, _NEXT_TURN = threading.Lock(), threading.Lock()


class _Draws(threading.local):
    """torch has one generator for each device, so threads that train take turns with it."""

    generators: tuple[torch.Generator, ...] = ()
    theirs: tuple[torch.Tensor, ...] = ()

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
        self.theirs = states


_DRAWS = _Draws()


@contextmanager
def running(threads: int | None) -> Iterator[None]:
    with _FLOAT32, torch_threads(threads), torch.no_grad():
        yield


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
    _DRAWS.take()
    try:
        with running(threads), torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        _DRAWS.give()
        _DRAWS.generators = ()


def give_way() -> None:
    """Let any other thread that trains or loads a model have its turn."""
    if _DRAWS.generators and _NEXT_TURN.locked():
        _DRAWS.give()
        _DRAWS.take()
