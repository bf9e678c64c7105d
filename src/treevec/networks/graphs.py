"""A network as its search sees it: named functions of arrays, in torch or in onnxruntime."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import thread_count
from treevec._plumbing.storage import Tensors, damaged
from treevec.errors import needs_extra

Arrays = tuple[NDArray[Any], ...]
Graph = Callable[..., Arrays]

PREFIX = "graph."
_THREADS = ContextVar("threads", default=1)


class OnnxGraph:
    """A graph of an exported model. Its inputs are named by their places among the arguments."""

    def __init__(self, data: bytes, file: str) -> None:
        # ONNX keeps a tensor in another file by naming that file under this key.
        if b"location" in data:
            raise damaged(file, "its network refers to another file")
        self._data, self._file, self._sessions = data, file, dict[int, Any]()
        self._names = [each.name for each in self._session(1).get_inputs()]

    def __call__(self, *arrays: NDArray[Any]) -> Arrays:
        inputs = {name: arrays[int(name.removeprefix("in"))] for name in self._names}
        return tuple(self._session(_THREADS.get()).run(None, inputs))

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            with needs_extra("onnx"):
                import onnxruntime
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 4
            options.add_session_config_entry("session.load_model_format", "ONNX")
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            # Without VNNI, the quick 8-bit products of x86 overflow. With it, this would slow them.
            if "AVX512_ICL" not in str(np.show_config("dicts")["SIMD Extensions"].get("found")):
                options.add_session_config_entry("session.x64quantprecision", "1")
            try:
                providers = ["CPUExecutionProvider"]
                session = onnxruntime.InferenceSession(self._data, options, providers)
            except Exception as error:  # its errors have no base class of their own
                raise damaged(self._file, f"onnxruntime cannot open it ({error})") from error
            self._sessions[threads] = session
        return self._sessions[threads]


def stored_graphs(tensors: Tensors, file: str) -> dict[str, Graph]:
    """Those of an exported file. Any other has none."""
    names = (name for name in tensors if name.startswith(PREFIX))
    return {name.removeprefix(PREFIX): OnnxGraph(tensors[name].tobytes(), file) for name in names}


@contextmanager
def onnx_threads(threads: int | None) -> Iterator[None]:
    token = _THREADS.set(thread_count(threads))
    try:
        yield
    finally:
        _THREADS.reset(token)
