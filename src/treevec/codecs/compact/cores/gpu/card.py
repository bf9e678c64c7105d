"""Encoding and decoding on one GPU.

The card makes the first attempt at each vector, with its certificate and confidence. The few that
need more go to the CPU, while the card goes on to the next rows.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.cores import built_module
from treevec.codecs.compact.cores import interface, native_tables
from treevec.codecs.compact.cores.batches import joined, retry_unfinished
from treevec.codecs.compact.cores.interface import Answers, Core, Request, Strains, Vectors
from treevec.codecs.compact.cores.native import Limits, NativeCore
from treevec.codecs.rows import (
    FLOAT16_PRECISION,
    FLOAT32_PRECISION,
    as_rows,
    card_holding,
    in_common_type,
)
from treevec.errors import ItemError, TreevecError, counting_from
from treevec.tree import Tree

LANES = 32
TEAMS_A_PROCESSOR = 16  # as `__launch_bounds__` in native/cuda.cu has it

MOST_ROWS = 16384
"""In one launch: enough to fill a card, and few enough for the CPU's share to overlap."""

MEMORY_SHARE = 0.25
"""Of the card's free memory: for the teams, and as much again for a launch's rows."""

DEEPEST = 48  # levels that a team has room to certify; a deeper tree goes to the CPU
Array = Any  # a CuPy array
Arguments = tuple[Any, ...]


class Gpu:
    """One card with its compiled kernels, and the stream that `vectors` are being worked on in."""

    def __init__(self, cupy: Any, number: int, kernels: Any, vectors: Any = None) -> None:
        self._cupy, self._number, self._kernels = cupy, number, kernels
        self._torch_stream = None
        if type(vectors).__module__.startswith("torch") and card_holding(vectors) is not None:
            import torch

            handle = torch.cuda.current_stream(self._number).cuda_stream
            self._torch_stream = SimpleNamespace(__cuda_stream__=lambda: (0, handle))

    def rows(self, vectors: Any, dim: int) -> tuple[Any, Request]:
        """The caller's vectors as rows, left where they are, and how they were rounded."""
        if card_holding(vectors) is None:
            return interface.core_input(*as_rows(vectors, dim))
        precision = FLOAT32_PRECISION
        if hasattr(vectors, "detach"):
            vectors, precision = in_common_type(vectors)
        try:
            with self._current():
                rows = self._cupy.from_dlpack(vectors)
        except (BufferError, TypeError):  # a type that CuPy lacks, such as JAX's bfloat16
            return interface.core_input(*as_rows(vectors, dim))
        rows = rows.reshape(1, dim) if rows.shape == (dim,) else rows
        if rows.ndim != 2 or rows.shape[1] != dim or rows.dtype.kind not in "fiu":
            raise TreevecError(
                f"the vectors have shape {rows.shape} and type {rows.dtype}, but the codec takes "
                f"rows of {dim} real numbers: use the codec that made them, with one vector a row"
            )
        precision = FLOAT16_PRECISION if rows.dtype == np.float16 else precision
        return rows, interface.request_for(precision)

    def fetcher(self, rows: Any) -> Callable[[Any], Vectors]:
        def fetch(wanted: Any) -> Vectors:
            if isinstance(rows, np.ndarray):
                return np.asarray(rows[wanted])
            with self._current():
                chosen = self._in_float32(rows[self._cupy.asarray(wanted)])
                return np.asarray(self._cupy.asnumpy(chosen))

        return fetch

    def decode(self, given: Core, rows: Any, request: Request, threads: int) -> Answers:
        """As `decode_batch`."""
        core, fetch, stop = _native(given), self.fetcher(rows), np.zeros(1, np.uint8)
        pool, finishing = ThreadPoolExecutor(1), list[Future[Answers]]()
        try:
            size = self._rows_a_launch(4 * (3 * core.dim + _limits(core).positions))
            for start in range(0, len(rows), size):
                chunk = slice(start, start + size)
                asked = request._replace(guide=request.guide.of_rows(chunk), stop=stop)
                with counting_from(start):
                    first = self.first_attempt(core, rows[chunk], asked)
                # These go to the CPU even at effort 0: the card may only have lacked the memory.
                hard = np.flatnonzero(first.figures["finished"] == 0)
                at = partial(_numbered_rows, fetch(start + hard), hard)
                finishing.append(pool.submit(retry_unfinished, core, first, at, asked, threads))
            return joined([future.result() for future in finishing])
        finally:
            stop.fill(1)
            pool.shutdown(cancel_futures=True)

    def first_attempt(self, core: NativeCore, rows: Any, request: Request) -> Answers:
        """The card's own answers, in one launch, with no help from the CPU."""
        with self._current():
            return self._attempt(core, self._checked(rows), request, _limits(core))

    def encode(self, given: Core, trees: list[Tree], safe_crowding: float) -> tuple[Array, Strains]:
        """As `encode_batch`, with the vectors on the card."""
        core, cupy = _native(given), self._cupy
        written = core.symbols_of(trees)
        strains, depth = core.measure(written, safe_crowding)
        with self._current():
            vectors = cupy.empty((len(trees), core.dim), np.float32)
            if trees:
                held, levels = self._tables(core, decoding=False), np.int32(depth)
                work = *map(cupy.asarray, written), np.int32(len(trees)), levels
                size = self._size("encoder_bytes", held, levels)
                self._launch("encode", len(trees), size, (held, *work), (vectors,))
        return vectors, strains

    @contextmanager
    def _current(self) -> Iterator[None]:
        cuda = self._cupy.cuda
        with cuda.Device(self._number):
            torch = self._torch_stream
            stream = cuda.Stream.from_external(torch) if torch else cuda.get_current_stream()
            try:
                with stream:
                    yield
            except cuda.memory.OutOfMemoryError as error:
                raise TreevecError(
                    f"the GPU is out of memory ({error}): free some, or use device cpu"
                ) from None

    def _free_bytes(self) -> int:
        pool = self._cupy.get_default_memory_pool()
        return int(self._cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes())

    def _rows_a_launch(self, row_bytes: int) -> int:
        with self._current():  # symbols are numbered in 32 bits
            room = min(int(MEMORY_SHARE * self._free_bytes()), 2**32)
        return max(1, min(MOST_ROWS, room // row_bytes))

    def _in_float32(self, rows: Array) -> Array:
        if rows.dtype == np.float64:  # as `core_input` does
            exponents = self._cupy.frexp(abs(rows).max(axis=1, keepdims=True))[1]
            rows = self._cupy.ldexp(rows, -exponents * (abs(exponents) > 60))
        return self._cupy.ascontiguousarray(rows, np.float32)

    def _checked(self, rows: Any) -> Array:
        rows = self._cupy.asarray(rows)
        if not (finite := self._cupy.isfinite(rows).all(axis=1)).all():
            row = int(finite.argmin())
            raise ItemError("row", row, "it holds NaN or infinity: remove or mend it")
        return self._in_float32(rows)

    def _attempt(self, core: NativeCore, rows: Array, request: Request, limits: Limits) -> Answers:
        cupy, guide, held = self._cupy, request.guide, self._tables(core, decoding=True)
        grammar, bits = core.hashed_grammar(guide.grammar)
        given = guide.spans, guide.labels, grammar
        arrays = [None if array is None else cupy.asarray(array) for array in given]
        first = request._replace(effort=0.0, stop=None)
        asked = self._uploaded(core.native_request(first, limits, rows, *arrays, bits))
        figures = cupy.empty(len(rows) * interface.ANSWER.itemsize, np.uint8)
        symbols = cupy.empty(len(rows) * limits.positions, np.int32)
        work, size = (held, asked, np.int32(len(rows))), self._size("decoder_bytes", held, asked)
        written = int(self._launch("decode", len(rows), size, work, (figures, symbols))[1])
        on_host = cupy.asnumpy(figures).view(interface.ANSWER)
        return Answers(on_host, cupy.asnumpy(symbols[:written]))

    def _tables(self, core: NativeCore, decoding: bool) -> Array:
        """The card's copy of the tables, which lives as long as the core does."""
        if (key := (self._number, decoding)) not in core.on_cards:
            alphabet, move = core.decoder_priors.alphabet, self._cupy.asarray
            named = native_tables.geometry_tables(alphabet, core.geometry, core.dim, LANES)
            named |= core.prior_tables(LANES) if decoding else {}
            moved = {k: move(v) if isinstance(v, np.ndarray) else v for k, v in named.items()}
            bound = built_module().Tables(moved)
            held = self._uploaded(bound)
            self._cupy.cuda.get_current_stream().synchronize()  # other streams will read them
            core.on_cards[key] = bound, held
        return core.on_cards[key][1]

    def _uploaded(self, struct: Any) -> Array:
        return self._cupy.asarray(np.frombuffer(bytes(struct), np.uint8))

    def _size(self, kernel: str, *arguments: Any) -> int:
        size = self._cupy.zeros(1, np.int64)
        self._kernels.get_function(kernel)((1,), (1,), (*arguments, size))
        return int(size[0])

    def _launch(
        self, kernel: str, rows: int, team_bytes: int, inputs: Arguments, outputs: Arguments
    ) -> Array:
        """Run as many teams as are of use and have memory. Returns the counters that they share."""
        cupy = self._cupy
        processors = cupy.cuda.Device(self._number).attributes["MultiProcessorCount"]
        room = int(MEMORY_SHARE * self._free_bytes()) // team_bytes
        teams = max(1, min(rows, TEAMS_A_PROCESSOR * processors, room))
        memory, counters = cupy.empty(teams * team_bytes, np.uint8), cupy.zeros(2, np.int32)
        arguments = *inputs, memory, np.int64(team_bytes), counters, *outputs
        self._kernels.get_function(kernel)((teams,), (LANES,), arguments)
        return counters


def _native(core: Core) -> NativeCore:
    if not isinstance(core, NativeCore):
        problem = "a GPU needs the native core, and this codec was first used with the slow one"
        raise TreevecError(f"{problem}: load it again")
    return core


def _limits(core: NativeCore) -> Limits:
    """A card runs thousands of teams, so each has less memory than a CPU's thread."""
    positions, cached_roles, block, depth = core.limits
    positions = min(positions, 256 + core.dim // 2)
    return Limits(positions, min(cached_roles, positions), min(block, 96), min(depth, DEEPEST))


def _numbered_rows(rows: Vectors, numbers: NDArray[np.intp], wanted: NDArray[np.intp]) -> Vectors:
    return rows[numbers.searchsorted(wanted)]
