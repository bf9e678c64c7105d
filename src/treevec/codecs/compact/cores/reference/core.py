"""The `Core` in NumPy, one tree at a time."""

import time
from collections.abc import Iterable
from math import ceil
from typing import Any

import numpy as np

from treevec._plumbing.parallel import single_threaded_blas
from treevec.codecs.compact.cores import interface
from treevec.codecs.compact.cores.interface import Answers, Layouts, Request, SymbolTrees, Vectors
from treevec.codecs.compact.cores.reference.certificate import least_change, match
from treevec.codecs.compact.cores.reference.decoder import SCHEDULES, Attempt, Verdict
from treevec.codecs.compact.cores.reference.encoder import Encoder, strain_of, weights_of
from treevec.codecs.compact.cores.reference.priors import RowPriors
from treevec.codecs.compact.encoding.alphabet import BUNDLE, FIRST_LABEL, Symbols
from treevec.codecs.compact.encoding.geometry import Geometry
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors
from treevec.tree import Tree

CONFIDENT = 0.9


class ReferenceCore:
    """It gives the native core's vectors to the bit, and decodes a few thousand times slower."""

    is_fast = False

    def __init__(
        self, dim: int, geometry: Geometry, decoder_priors: DecoderPriors, separation: float
    ) -> None:
        self.dim, self._geometry, self._decoder_priors = dim, geometry, decoder_priors
        self._alphabet, self._separation = decoder_priors.alphabet, separation
        self._encoder = Encoder(self._alphabet, geometry)

    def symbols_of(self, trees: list[Tree]) -> SymbolTrees:
        return SymbolTrees.joined(map(self._alphabet.symbols, trees))

    def leaf_symbols(self, labels: Iterable[str]) -> Symbols:
        return SymbolTrees.joined(self._alphabet.node_symbols(label, 0) for label in labels).symbols

    def encode(
        self, trees: SymbolTrees, vectors: Vectors | None, safe_crowding: float
    ) -> interface.Strains:
        strains = np.empty(len(trees.starts) - 1, interface.STRAIN)
        for row in range(len(strains)):
            symbols = trees.of(row).tolist()
            strains[row] = strain_of(weights_of(self._alphabet, self._geometry, symbols))
            if vectors is not None:
                vectors[row] = self._vector(symbols)
        return strains

    def prepare(self, effort: float) -> Any:
        return self._decoder_priors.histories if effort else self._decoder_priors.plain

    def decode(self, rows: Vectors, request: Request) -> Answers:
        figures, trees = np.zeros(len(rows), interface.ANSWER), []
        with single_threaded_blas():
            for row, vector in enumerate(rows):
                started = time.monotonic()
                verdict = self._search(vector, request, row, started)
                self._certify(vector, verdict, request, figures[row])
                figures[row]["seconds"] = time.monotonic() - started
                trees.append(verdict.symbols)
        written = SymbolTrees.joined(trees)
        figures["start"], figures["length"] = written.starts[:-1], np.diff(written.starts)
        return Answers(figures, written.symbols)

    def layouts_of(self, answers: Answers) -> Layouts:
        trees = [self._alphabet.tree(answers.of(row)) for row in range(len(answers.figures))]
        return Layouts.of(trees, self._alphabet)

    def _vector(self, symbols: list[int]) -> Vectors:
        return self._geometry.vectors(self._encoder.matrix(symbols), self.dim)

    def _search(self, vector: Vectors, request: Request, row: int, started: float) -> Verdict:
        def must_stop() -> bool:
            is_late = 0 < request.seconds < time.monotonic() - started
            return is_late or (request.stop is not None and bool(request.stop[0]))

        labels, spans, grammar = request.guide
        labels = None if labels is None or spans is None else labels[slice(*spans[row])]
        priors = RowPriors(self._decoder_priors, request.effort > 0, labels, grammar)
        matrix, verdicts = self._geometry.matrices(vector.astype(np.float64)), []
        for schedule in SCHEDULES[: 1 + ceil(2 * request.effort)]:
            attempt = Attempt(self._alphabet, self._geometry, priors, matrix, schedule)
            verdicts.append(attempt.run(must_stop))
            if min(verdicts).confidence > CONFIDENT or must_stop():
                break
        return min(verdicts)

    def _certify(self, vector: Vectors, verdict: Verdict, request: Request, figures: Any) -> None:
        found = match(vector, self._vector(verdict.symbols), request.precision, request.smallest)
        figures["cost"], figures["residual"] = verdict.cost, min(found.residual, 1)
        is_tree = self._decoder_priors.for_parts or not BUNDLE <= verdict.symbols[0] < FIRST_LABEL
        figures["confidence"] = verdict.confidence * (is_tree and found.residual < 1)
        figures["finished"] = verdict.confidence > CONFIDENT
        if is_tree and found.within_rounding:
            needed = 2 * found.allowed / max(self._separation, 1e-30)
            paths = list(self._alphabet.paths(verdict.symbols))
            weights = weights_of(self._alphabet, self._geometry, verdict.symbols)
            change = least_change(self._geometry, paths, weights, needed)
            figures["exact"] = change > needed
            if change > needed:
                figures["confidence"] = 1
            elif not change:  # another tree has the very same vector
                figures["confidence"] = verdict.confidence / 2
            figures["finished"] |= figures["exact"]
