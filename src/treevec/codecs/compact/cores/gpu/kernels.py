"""Loading CuPy, and compiling the core's source for a card with NVRTC.

Every failure is a `TreevecError` that says what to install.
"""

import logging
import threading
from hashlib import sha256
from pathlib import Path
from typing import Any

from treevec._plumbing.cores import HOW_TO_BUILD, built_module, native_kernels
from treevec.errors import MissingExtraError, TreevecError, quoted

HOW_TO_INSTALL = (
    'run pip install ".[cuda13]" in the treevec folder, or ".[cuda12]" if your torch or driver '
    "is for CUDA 12"
)

QUIET_SECONDS = 2.0
"""Kernels that CuPy has cached load well within this, and then nothing need be said."""


def source_folder() -> Path:
    return Path(built_module().__file__).with_name("_kernels")


def compiler_options(folder: Path) -> tuple[str, ...]:
    """What CuPy is asked to pass to NVRTC.

    It adds --device-as-default-execution-space, which the source relies on, and -ftz=true. Neither
    may be given here too: NVRTC before 12.9 refuses an option that is repeated.
    """
    # CuPy's cache may see only cuda.cu and the options, so these carry a hash of the headers.
    headers = sha256(b"".join(file.read_bytes() for file in sorted(folder.rglob("*.h"))))
    names = f"-I{folder}", "-DTEAM=warp", f"-DHEADERS=h{headers.hexdigest()[:16]}"
    return "--std=c++17", "--fmad=false", *names


def load_cupy() -> Any:
    """The module `cupy`, if it is new enough and has a driver, and the native core is in use."""
    if not native_kernels():
        problem = "a GPU needs the native core, and the slow one is in use"
        raise TreevecError(f"{problem}: unset TREEVEC_CORE, or, {HOW_TO_BUILD}")
    try:
        import cupy
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise MissingExtraError(f"cupy is not installed: {HOW_TO_INSTALL}") from None
        # CuPy's own message runs to many lines.
        raise TreevecError(
            f"CuPy cannot load CUDA: install NVIDIA's driver, and {HOW_TO_INSTALL}"
        ) from error
    if not hasattr(cupy.cuda.Stream, "from_external"):
        raise TreevecError(f"CuPy {cupy.__version__} is older than 14: {HOW_TO_INSTALL}")
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise TreevecError(
            f"no GPU can be used ({error}): install NVIDIA's driver, or use device cpu"
        ) from None
    return cupy


def compiled_kernels(cupy: Any, number: int) -> Any:
    """native/cuda.cu as a `cupy.RawModule`, compiled for one card or taken from CuPy's cache."""
    folder = source_folder()
    message = "Compiling treevec's GPU kernels. This takes about a minute, the first time only"
    notice = threading.Timer(QUIET_SECONDS, logging.getLogger("treevec").warning, [message])
    notice.start()
    try:
        with cupy.cuda.Device(number):
            source = (folder / "cuda.cu").read_text()
            module = cupy.RawModule(code=source, options=compiler_options(folder))
            module.compile()
    except Exception as error:  # CuPy's errors, NVRTC's and the driver's share no narrower class
        problem = f"the GPU's kernels could not be compiled ({quoted(str(error).strip(), 300)})"
        raise TreevecError(f"{problem}: {HOW_TO_INSTALL}") from error
    finally:
        notice.cancel()
    return module
