"""Whether a call runs on a GPU. Nothing here imports CuPy unless it does."""

import re
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from treevec._plumbing.cores import native_kernels
from treevec.codecs.compact.cores.gpu.arrays import card_holding
from treevec.errors import TreevecError

if TYPE_CHECKING:
    from treevec.codecs.compact.cores.gpu.card import Gpu


def _goes_to_host(vectors: Any) -> bool:
    """A torch tensor on a GPU has always decoded, so it must without the means to do so there."""
    is_equipped = ("cupy" in sys.modules or find_spec("cupy")) and native_kernels()
    return hasattr(vectors, "cpu") and not is_equipped


def gpu_for(vectors: Any, device: Any) -> "Gpu | None":
    """The GPU that `device` names, or by default the one that the vectors are on."""
    held = card_holding(vectors)
    if device is None and (held is None or _goes_to_host(vectors)):
        return None
    named = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device or "cuda"))
    if not named:
        raise TreevecError(f'device must be "cpu", "cuda" or such as "cuda:1", not {device!r}')
    if named[0] == "cpu":
        return None
    number = int(named[1]) if named[1] else held
    if held not in (None, number):
        raise TreevecError(
            f"the vectors are on cuda:{held}, not {device}: move them, or leave device out"
        )
    from treevec.codecs.compact.cores.gpu.card import Gpu

    return Gpu(number, vectors)
