"""Which core does the hot loops: the native one, or its NumPy reference."""

import os
from functools import cache
from importlib import import_module
from typing import Any

from treevec.errors import TreevecError

VARIABLE = "TREEVEC_CORE"
HOW_TO_BUILD = (
    "to get the fast one, install a C++ compiler (GCC or Clang), then treevec again with "
    "pip install --force-reinstall --no-cache-dir"
)


@cache
def built_module() -> Any:
    """The module `treevec._core`, or None if treevec was installed without it."""
    try:
        return import_module("treevec._core")
    except ModuleNotFoundError:
        return None


def native_kernels() -> Any:
    """The native core's kernels for this processor, or None if the reference is to be used."""
    return _kernels(os.environ.get(VARIABLE, "").strip().lower(), built_module())


@cache  # choosing takes longer than writing a tree
def _kernels(asked: str, module: Any) -> Any:
    if asked == "numpy" or (module is None and not asked):
        return None
    if module is None:
        problem = f"{VARIABLE} is {asked!r}, but only the slow core is installed"
        raise TreevecError(f"{problem}: {HOW_TO_BUILD}")
    runnable = {kernels.instruction_set: kernels for kernels in module.runnable_kernels()}
    if not runnable:  # `make demo` builds for one processor alone
        raise TreevecError(f"the native core was built for another processor: {HOW_TO_BUILD}")
    if asked in ("", "native"):
        return next(iter(runnable.values()))
    if asked not in runnable:
        choices = ", ".join(["native", *runnable, "numpy"])
        raise TreevecError(f"{VARIABLE} is {asked!r}: unset it, or make it one of {choices}")
    return runnable[asked]


def native_module() -> Any:
    """The module `treevec._core`, or None if the reference is to be used."""
    return native_kernels() and built_module()


def core_name() -> str:
    """Such as "native core, avx2"."""
    kernels = native_kernels()
    return f"native core, {kernels.instruction_set}" if kernels else "numpy core"
