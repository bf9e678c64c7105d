"""A fitted codec at work: encoding and decoding many trees, in chunks on threads."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.base import Decoded
from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.certificate import certify
from treevec.codecs.compact.counts import Counts
from treevec.codecs.compact.geometry import Floats, Geometry
from treevec.parallel import map_in_threads
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.codecs.compact.kernels.engine import Engine

ENCODE_CHUNK = 128
DECODE_CHUNK = 64


@dataclass(frozen=True)
class Model:
    """A fitted compact codec."""

    dim: int
    alphabet: Alphabet
    geometry: Geometry
    counts: Counts
    separation: float

    @cached_property
    def _engine(self) -> "Engine":
        from treevec.codecs.compact.kernels.engine import Engine

        return Engine(self.alphabet, self.geometry, self.counts)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        vectors = np.empty((len(trees), self.dim), np.float32)
        chunks = [
            slice(start, start + ENCODE_CHUNK) for start in range(0, len(trees), ENCODE_CHUNK)
        ]

        def encode_chunk(chunk: slice) -> None:
            self._engine.encode(trees[chunk], vectors[chunk])

        self._engine.prepare(decoding=False)
        list(map_in_threads(encode_chunk, chunks, threads if len(chunks) > 1 else 1))
        return vectors

    def decode(self, rows: Floats, precision: float, effort: float, threads: int) -> list[Decoded]:
        self._engine.prepare(decoding=True)
        stop = np.zeros(1, np.bool_)

        def decode_chunk(chunk: Floats) -> list[Decoded]:
            symbols, confidence = self._engine.decode(chunk, effort, stop)
            trees = [self.alphabet.tree(written) for written in symbols]
            encoded = np.empty(chunk.shape, np.float32)
            lightest = self._engine.encode(trees, encoded)
            exact, residual = certify(chunk, encoded, lightest, self.separation, precision)
            confidence = np.where(exact, 1.0, np.where(residual < 1, confidence, 0.0))
            return list(map(Decoded, trees, exact.tolist(), residual.tolist(), confidence.tolist()))

        size = max(1, min(DECODE_CHUNK, 2**16 // self.dim, len(rows) // (4 * threads)))
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        results = map_in_threads(decode_chunk, chunks, threads, stop=lambda: stop.fill(True))
        return [result for chunk in list(results) for result in chunk]
