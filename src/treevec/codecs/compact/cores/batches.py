"""Running a core on many trees or vectors, in chunks on threads.

Decoding has two passes. Every row gets a quick first attempt, and the few that it does not finish
get later attempts, one row to a task, since each may take a thousand times as long.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import map_in_threads
from treevec.codecs.compact.cores.interface import ANSWER, STRAIN, Answers, Core, Request, Vectors
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.tree import Tree

ENCODE_CHUNK = 128
DECODE_CHUNK = 64  # larger chunks cost less in Python, and leave threads idle for longer at the end

CLEARLY_WORSE = 50
"""In nats. The two passes use different priors, so their costs for one tree differ a little."""

RowNumbers = NDArray[np.intp]
RowsAt = Callable[[RowNumbers], Vectors]


def encode_batch(
    core: Core, trees: list[Tree], threads: int, safe_crowding: float
) -> tuple[Vectors, NDArray[Any]]:
    """The trees' vectors, and their strains as `Core.encode` gives them."""
    vectors = np.empty((len(trees), core.dim), np.float32)
    strains = np.empty(len(trees), STRAIN)
    chunks = _chunks(len(trees), ENCODE_CHUNK)

    def encode_chunk(chunk: slice) -> None:
        strains[chunk] = core.encode(core.symbols_of(trees[chunk]), vectors[chunk], safe_crowding)

    # Labels are looked up under the GIL, so threads repay their start only on many trees.
    list(map_in_threads(encode_chunk, chunks, threads if len(chunks) > 2 else 1))
    return vectors, strains


def decode_batch(core: Core, rows: Vectors, request: Request, threads: int) -> Answers:
    """A first attempt at every row and, unless the effort is 0, later ones where needed."""
    first_request = request._replace(effort=0.0)
    if len(rows) == 1 and core.is_fast:
        first = core.decode(rows, first_request)
    else:
        size = max(1, min(DECODE_CHUNK, 2**16 // core.dim, len(rows) // (4 * threads)))
        first = _decode_chunks(core, rows, first_request, _chunks(len(rows), size), threads)
    if not request.effort:
        return first
    return retry_unfinished(core, first, rows.__getitem__, request, threads)


def retry_unfinished(
    core: Core, first: Answers, rows_at: RowsAt, request: Request, threads: int
) -> Answers:
    """Decode again the rows that `first` left unfinished, and that still have time."""
    if first.figures["finished"].all():
        return first
    in_time = first.figures["seconds"] < (request.seconds or np.inf)
    hard = np.flatnonzero((first.figures["finished"] == 0) & in_time)
    if not hard.size:
        return first
    spent = first.figures["seconds"][hard]
    request = request._replace(guide=request.guide.of_rows(hard))
    later = _decode_chunks(core, rows_at(hard), request, _chunks(len(hard), 1), threads, spent)
    later.figures["start"] += len(first.symbols)
    later.figures["seconds"] += spent
    is_worse = later.figures["cost"] > first.figures["cost"][hard] + CLEARLY_WORSE
    is_kept = ~is_worse | (later.figures["exact"] != 0)
    first.figures[hard[is_kept]] = later.figures[is_kept]
    return Answers(first.figures, np.concatenate([first.symbols, later.symbols]))


def joined(parts: Sequence[Answers]) -> Answers:
    offset = 0
    for part in parts:
        part.figures["start"] += offset
        offset += len(part.symbols)
    # NumPy joins bytes far faster than records.
    figures = np.concatenate([np.zeros(0, "u1"), *(part.figures.view("u1") for part in parts)])
    symbols = np.concatenate([np.zeros(0, np.int32), *(part.symbols for part in parts)])
    return Answers(figures.view(ANSWER), symbols)


def _decode_chunks(
    core: Core,
    rows: Vectors,
    request: Request,
    chunks: list[slice],
    threads: int,
    seconds_spent: Floats | None = None,
) -> Answers:
    core.prepare(request.effort)
    stop = np.zeros(1, np.uint8) if request.stop is None else request.stop

    def decode_chunk(chunk: slice) -> Answers:
        seconds = request.seconds
        if seconds and seconds_spent is not None:
            seconds = max(seconds - float(seconds_spent[chunk].max()), 1e-9)
        guide = request.guide.of_rows(chunk)
        return core.decode(rows[chunk], request._replace(guide=guide, seconds=seconds, stop=stop))

    # Slow work goes to another thread even if there is only one, so that this one sees Ctrl-C.
    runs_here = threads == 1 and core.is_fast and not request.effort
    halt = None if runs_here else lambda: stop.fill(1)
    return joined(list(map_in_threads(decode_chunk, chunks, threads, stop=halt)))


def _chunks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
