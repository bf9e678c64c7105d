"""The way into the kernels from Python."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.alphabet import Alphabet, Symbols
from treevec.codecs.compact.counts import Counts
from treevec.codecs.compact.geometry import Floats, Geometry
from treevec.codecs.compact.kernels.decode import ANSWER, Decoder, decoder
from treevec.codecs.compact.kernels.encode import Stack, encoder
from treevec.codecs.compact.kernels.jit import is_compiled
from treevec.codecs.compact.kernels.state import Algebra, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts, Index
from treevec.codecs.compact.kernels.temperaments import temperaments
from treevec.codecs.compact.kernels.transcribe import Transcriber
from treevec.codecs.compact.priors import Priors
from treevec.tree import Tree

ATTEMPTS = 5
"""After the first, at effort 1."""

WORK = 2e9
"""The multiplications, roughly, that one vector of width 1,024 may get at effort 1."""


class Engine:
    """One codec's tables, and the kernels that run on them. Any number of threads may share it."""

    def __init__(self, alphabet: Alphabet, geometry: Geometry, counts: Counts) -> None:
        self._alphabet, self._geometry, self._counts = alphabet, geometry, counts
        self._code, self._transcriber = Code.of(alphabet, geometry), Transcriber(alphabet)

    def encode(self, trees: Sequence[Tree], vectors: NDArray[np.float32]) -> Floats:
        """Fill `vectors` from at least one tree. Returns each tree's lightest weight."""
        symbols, lightest = self._transcriber.symbols(trees), np.empty(len(vectors))
        encoder(self._code, Stack.allocate(self._code, len(symbols)), symbols, vectors, lightest)
        return lightest

    def prepare(self, decoding: bool) -> None:
        """Build tables and compile kernels on this thread, where Ctrl-C can stop it."""
        width = len(self._code.root) * self._code.filler_dim
        if not is_compiled(encoder):
            self.encode([Tree("")], np.empty((1, width), np.float32))
        if decoding and not (is_compiled(decoder) and "_tables" in vars(self)):
            self.decode(np.zeros((0, width)), 0, np.zeros(1, np.bool_))

    def decode(
        self, rows: Floats, effort: float, stop: NDArray[np.bool_]
    ) -> tuple[list[Symbols], Floats]:
        """Each row's best symbols, and the confidence in them. Setting `stop[0]` cuts it short."""
        n, d = self._geometry.shape
        contexts, index = self._tables
        beliefs = Beliefs.allocate(self._code)
        state = Decoder(
            self._code,
            contexts,
            index,
            beliefs,
            Algebra.allocate(beliefs, block=min(3 * n, 384)),
            Rivals.allocate(beliefs, len(index.centres.columns)),
            temperaments(1 + int(np.ceil(ATTEMPTS * effort)), d, len(self._alphabet)),
            budget=max(effort, 0.2) * WORK * max(1, n * d / 1024) ** 1.25,
            stop=stop,
        )
        # A power of two brings any input into float32's range without rounding it.
        matrices = self._geometry.matrices(rows.astype(np.promote_types(rows.dtype, np.float32)))
        exponents = np.frexp(np.abs(matrices).max(axis=(1, 2)))[1]
        matrices = np.ldexp(matrices, -exponents[:, None, None]).astype(np.float32, order="C")
        symbols = np.empty((len(rows), len(beliefs.positions)), np.int32)
        answers = np.zeros(len(rows), ANSWER)
        decoder(state, matrices, np.ldexp(1.0, exponents.clip(-500, 500)), symbols, answers)
        lengths = answers["length"].tolist()
        return [row[:end] for row, end in zip(symbols, lengths, strict=True)], answers["confidence"]

    @cached_property
    def _tables(self) -> tuple[Contexts, Index]:
        priors, fillers = Priors(self._alphabet, self._counts), self._geometry.fillers
        return Contexts.of(self._alphabet, priors, fillers), Index.of(priors, fillers)
