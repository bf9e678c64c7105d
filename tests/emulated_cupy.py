"""As much of CuPy as treevec uses, over NumPy and tests/native/emulator.cpp."""

import ctypes
import subprocess
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

NATIVE = Path(__file__).with_name("native")


def compiled_emulator(folder, compiler):
    flags = "-std=c++17 -O1 -shared -fPIC -ffp-contract=off -U_FORTIFY_SOURCE -Wall -Wextra -Werror"
    names = (
        "-DTEAM=warp",
        "-DTREEVEC_EMULATED_WARP",
        f"-I{NATIVE}",
        f"-I{NATIVE.parents[1] / 'native'}",
    )
    library = folder / "emulator.so"
    subprocess.run(
        [compiler, *flags.split(), *names, NATIVE / "emulator.cpp", "-o", library], check=True
    )
    return ctypes.CDLL(library)


def on_card(function):
    def call(*arguments, **options):
        result = function(
            *[a.held if isinstance(a, CardArray) else a for a in arguments], **options
        )
        return tuple(map(CardArray, result)) if isinstance(result, tuple) else CardArray(result)

    return call


class CardArray:
    """Like a CuPy array, it will not turn into a NumPy one unasked."""

    def __init__(self, held):
        self.held = np.asarray(held)
        self.shape, self.ndim, self.dtype = self.held.shape, self.held.ndim, self.held.dtype

    def __array__(self, *_, **__):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, **options):
        return self.held.__dlpack__(**options)

    def get(self):
        return self.held.copy()

    def __len__(self):
        return len(self.held)

    def __int__(self):
        return int(self.held)

    def __bool__(self):
        return bool(self.held)


for name in "__getitem__ __abs__ __neg__ __gt__ __mul__ all argmin max reshape".split():  # noqa: SIM905
    setattr(CardArray, name, on_card(getattr(np.ndarray, name)))


class Device(nullcontext):
    attributes = {"MultiProcessorCount": 2}  # noqa: RUF012


class Stream(nullcontext):
    def synchronize(self):
        pass

    @classmethod
    def from_external(cls, stream):
        return cls()


class EmulatedCupy:
    """Lanes take their turns in rising order, or with `backwards` in falling order."""

    __version__ = "14.0.0"

    def __init__(self, library, backwards=False, free_bytes=2**26):
        self.library, self.backwards = library, backwards
        self.floats_to_host, self.launches = 0, []
        for name in "ascontiguousarray empty frexp from_dlpack isfinite ldexp zeros".split():  # noqa: SIM905
            setattr(self, name, on_card(getattr(np, name)))
        self.asarray = on_card(np.array)
        runtime = SimpleNamespace(
            CUDARuntimeError=OSError,
            getDeviceCount=lambda: 1,
            getDevice=lambda: 0,
            memGetInfo=lambda: (free_bytes, free_bytes),
        )
        memory = SimpleNamespace(OutOfMemoryError=MemoryError)
        self.cuda = SimpleNamespace(
            runtime=runtime, memory=memory, Device=Device, Stream=Stream, get_current_stream=Stream
        )
        self.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=lambda: 0)

    def asnumpy(self, array):
        self.floats_to_host += array.held.size * (array.dtype.kind == "f")
        return array.held.copy()

    def RawModule(self, code, options):
        return self

    def compile(self):
        self.launches.append("compile")

    def get_function(self, name):
        def launch(grid, block, arguments):
            self.launches.append(name)
            numbers = [
                a.held.ctypes.data if isinstance(a, CardArray) else int(a) for a in arguments
            ]
            given = (ctypes.c_longlong * len(numbers))(*numbers)
            parted = getattr(self.library, f"launch_{name}")(*grid, *block, given, self.backwards)
            assert not parted, "some lanes ended while others waited for them"

        return launch
