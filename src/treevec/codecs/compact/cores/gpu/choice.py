"""Whether a call runs on a GPU. Nothing here imports CuPy unless it does.

A GPU that the user asked for must work, or the call fails. One that merely holds the vectors is
used if it works, and otherwise the CPU is.
"""

import re
import sys
import threading
import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from treevec._plumbing.cores import native_kernels
from treevec.codecs.rows import card_holding
from treevec.errors import TreevecError, callers_level

if TYPE_CHECKING:
    from treevec.codecs.compact.cores.gpu.card import Gpu

_first_use = threading.Lock()
_checked: dict[tuple[Any, int], Any] = {}
"""For each CuPy and card: its kernels, or else the error, since failing is slow too."""

_warned_of: set[str] = set()


def gpu_for(vectors: Any, device: Any) -> "Gpu | None":
    """The GPU that `device` names, or by default the one that the vectors are on."""
    held = card_holding(vectors)
    if device is None:
        return None if held is None else _if_it_works(held, vectors)
    named = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not named:
        raise TreevecError(f'device must be "cpu", "cuda" or such as "cuda:1", not {device!r}')
    if named[0] == "cpu":
        return None
    number = int(named[1]) if named[1] else held
    if held not in (None, number):
        raise TreevecError(
            f"the vectors are on cuda:{held}, not {device}: move them, or leave device out"
        )
    return _working_gpu(number, vectors)


def _if_it_works(number: int, vectors: Any) -> "Gpu | None":
    has_cupy = sys.modules["cupy"] if "cupy" in sys.modules else find_spec("cupy")
    if not (has_cupy and native_kernels()):
        return None  # the user never set out to decode on a GPU, so nothing is amiss
    try:
        return _working_gpu(number, vectors)
    except TreevecError as error:
        if str(error) not in _warned_of:
            _warned_of.add(str(error))
            message = f"decoding on the CPU instead of the GPU, because {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=callers_level())
        return None


def _working_gpu(number: int | None, vectors: Any) -> "Gpu":
    from treevec.codecs.compact.cores.gpu.card import Gpu
    from treevec.codecs.compact.cores.gpu.kernels import load_cupy

    cupy = load_cupy()
    number = cupy.cuda.runtime.getDevice() if number is None else number
    if number >= (count := cupy.cuda.runtime.getDeviceCount()):
        raise TreevecError(f"there is no cuda:{number} among {count} GPUs: choose another device")
    with _first_use:
        if (cupy, number) not in _checked:
            _checked[cupy, number] = _kernels_or_error(cupy, number)
    if isinstance(kernels := _checked[cupy, number], TreevecError):
        raise kernels
    return Gpu(cupy, number, kernels, vectors)


def _kernels_or_error(cupy: Any, number: int) -> Any:
    from treevec.codecs.compact.cores.gpu import self_check
    from treevec.codecs.compact.cores.gpu.card import Gpu
    from treevec.codecs.compact.cores.gpu.kernels import compiled_kernels

    try:
        kernels = compiled_kernels(cupy, number)
    except TreevecError as error:
        return error
    try:
        fault = self_check.disagreement(Gpu(cupy, number, kernels))
    except TreevecError:
        raise  # such as a lack of memory, which may pass, and so is not remembered
    except Exception as error:  # whatever CuPy or the driver raises
        return TreevecError(f"cuda:{number} cannot run treevec's kernels ({error}): use device cpu")
    if fault:
        remedy = "use device cpu, and report this with the output of make check-gpu"
        return TreevecError(f"cuda:{number} {fault} than the CPU does: {remedy}")
    return kernels
