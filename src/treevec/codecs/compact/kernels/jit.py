"""How kernels are compiled and cached."""

import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

Function = TypeVar("Function", bound=Callable[..., Any])


class _WithoutUnrolling(Lower):  # type: ignore[misc]
    """Loops here are short and already in lanes. Unrolled, they run slower and compile for ages."""

    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [(_Lowering if p is NativeLowering else p, n) for p, n in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "treevec_lowering"
    lowering_class = _WithoutUnrolling


# Kernels allocate nothing, so numba's reference counts are off: threads would fight over them.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}

_CONSTANTS = "alphabet", "geometry", "priors", "slots"  # modules whose constants are compiled in
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), *(_HERE.parent / f"{name}.py" for name in _CONSTANTS)]
_SOURCE_HASH = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Function, forceinline: bool = False) -> Function:
    """Compile a function that only kernels call."""
    compiled = njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    template_for = compiled.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        """Numba would compile anew for every constant, and for every size of integer."""
        plain = [types.intp if isinstance(kind, types.Integer) else kind for kind in arguments]
        return template_for(plain, keywords)

    compiled.get_call_template = widened
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Like `kernel`, for a function so short that calling it would cost more than running it."""
    return kernel(function, forceinline=True)


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk where a folder is writable."""
    # The cache watches one file, but is named after the function: so name it after all of them.
    function.__qualname__ += f"_{_SOURCE_HASH}"
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    event.register("numba:compile", _Announcer(compiled, function.__name__))
    return cast(Function, compiled)


def is_compiled(entry: Any) -> bool:
    return bool(entry.overloads)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal why the first call is slow."""

    def __init__(self, compiled: object, name: str) -> None:
        self.compiled, self.name = compiled, name

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self.compiled and sys.stderr and sys.stderr.isatty():
            print(f"treevec: compiling the {self.name} for this machine, once...", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass
