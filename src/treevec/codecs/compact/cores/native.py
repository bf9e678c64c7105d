"""The native core: the way from Python into native/python.cpp."""

from collections.abc import Iterable
from functools import cached_property
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.cores import built_module, native_module
from treevec._plumbing.parallel import single_threaded_blas
from treevec.codecs.compact.cores import interface, native_tables
from treevec.codecs.compact.cores.interface import Answers, Layouts, Request, SymbolTrees, Vectors
from treevec.codecs.compact.encoding.alphabet import Alphabet, Symbols
from treevec.codecs.compact.encoding.geometry import NEGLIGIBLE, Geometry
from treevec.codecs.compact.priors.contexts import Integers
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors
from treevec.tree import Tree

LANES = 16

LATER_ATTEMPTS = 8  # at effort 1

WORK = 2e9
"""The multiplications, roughly, that one vector of width 1,024 may get at effort 1. Less loses
large trees under noise; more makes hopeless vectors slower. Chosen with `benchmarks/noise.py
--development`."""

MOST_SYMBOLS = 2**17  # in one decoded tree, however wide the vector
MOST_FLOATS = 2**26  # in each of a thread's stores of roles and of partial sums
LARGEST_BLOCK = 384

WIDEST_FAST = 4096  # see `Core.is_fast`


class Limits(NamedTuple):
    """The sizes that a team's memory is laid out for, as in native/interface.h."""

    positions: int
    cached_roles: int
    block: int  # the most positions that are observed together
    depth: int


def symbols_of(alphabet: Alphabet, trees: list[Tree]) -> SymbolTrees:
    """As `Core.symbols_of`, for an alphabet that has no core yet."""
    if module := native_module():
        lexicon = module.Lexicon(*alphabet.packed, alphabet.pairs)
        return SymbolTrees(*lexicon.write_trees([tree.preorder() for tree in trees]))
    return SymbolTrees.joined(map(alphabet.symbols, trees))


class NativeCore:
    """The `Core` in C++."""

    def __init__(
        self,
        kernels: Any,
        dim: int,
        geometry: Geometry,
        decoder_priors: DecoderPriors,
        separation: float,
    ) -> None:
        self.dim, self.geometry = dim, geometry
        self.decoder_priors, self.separation = decoder_priors, separation
        self.is_fast = dim <= WIDEST_FAST
        self._kernels, self._module = kernels, built_module()
        alphabet = decoder_priors.alphabet
        self._lexicon = self._module.Lexicon(*alphabet.packed, alphabet.pairs)
        self._geometry_tables = native_tables.geometry_tables(alphabet, geometry, dim, LANES)
        self.encoding = self._module.Tables(self._geometry_tables)
        self.limits = self._limits()
        self.on_cards: dict[Any, Any] = {}  # the tables that gpu/card.py has copied to each GPU
        self._grammar: tuple[Any, Integers | None, int] = None, None, 0

    def symbols_of(self, trees: list[Tree]) -> SymbolTrees:
        return SymbolTrees(*self._lexicon.write_trees([tree.preorder() for tree in trees]))

    def leaf_symbols(self, labels: Iterable[str]) -> Symbols:
        symbols: Symbols = self._lexicon.write_leaves(labels)
        return symbols

    def encode(
        self, trees: SymbolTrees, vectors: Vectors | None, safe_crowding: float
    ) -> interface.Strains:
        strains, depth = self.measure(trees, safe_crowding)
        if vectors is not None:
            self._kernels.encode(self.encoding, *trees, depth, vectors)
        return strains

    def measure(self, trees: SymbolTrees, safe_crowding: float) -> tuple[NDArray[Any], int]:
        """Each tree's strain, and the depth that an encoder needs for them."""
        strains = np.empty(len(trees.starts) - 1, interface.STRAIN)
        return strains, self.encoding.measure(*trees, safe_crowding, strains.view(np.float64))

    def prepare(self, effort: float) -> Any:
        return self._later_tables if effort else self._first_tables

    def decode(self, rows: Vectors, request: Request) -> Answers:
        figures, guide = np.empty(len(rows), interface.ANSWER), request.guide
        grammar, bits = self.hashed_grammar(guide.grammar)
        arrays = rows, guide.spans, guide.labels, grammar
        asked = self.native_request(request, self.limits, *arrays, bits)
        prepared = self.prepare(request.effort)
        return Answers(figures, self._kernels.decode(prepared, asked, figures.view(np.uint8)))

    def layouts_of(self, answers: Answers) -> Layouts:
        return Layouts(*self._lexicon.read_trees(answers.symbols, answers.figures.view(np.uint8)))

    def native_request(self, request: Request, limits: Limits, rows: Any, *guide: Any) -> Any:
        """The request as the core takes it. It points into the arrays, so keep them alive."""
        growth = (self.dim / 1024) ** (1.25 if self.dim > 1024 else 0.6)
        work = max(request.effort, 0.2) * WORK * growth
        budget = ceil(LATER_ATTEMPTS * request.effort), work, request.seconds
        rounding = request.precision, request.smallest
        return self._module.Request(rows, *rounding, *budget, limits, request.stop, *guide)

    def hashed_grammar(self, keys: Integers | None) -> tuple[Integers | None, int]:
        """The keys as the hash set that `in_grammar` reads, and its size in bits."""
        if keys is None:
            return None, 0
        if (latest := self._grammar)[0] is not keys:
            bits = 2 + len(keys).bit_length()
            homes = (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
            order, steps = homes.argsort(), np.arange(len(keys))
            table = np.zeros(2**bits + len(keys) + 1, np.int64)
            # In order of their homes, each key takes the first free place from its own.
            table[np.maximum.accumulate(homes[order].astype(int) - steps) + steps] = keys[order]
            self._grammar = latest = keys, table, bits
        return latest[1], latest[2]

    @cached_property
    def _first_tables(self) -> Any:
        return self._module.Tables(self._geometry_tables | self.prior_tables(LANES))

    @cached_property
    def _later_tables(self) -> Any:
        histories = self.decoder_priors.laid_out(native_tables.history_tables, LANES)
        return self._module.Tables(self._geometry_tables | self.prior_tables(LANES) | histories)

    def prior_tables(self, lanes: int) -> native_tables.Tables:
        """What the first attempt needs, beside the geometry."""
        with single_threaded_blas():
            tables = self.decoder_priors.laid_out(native_tables.prior_tables, lanes)
        return tables | {"separation": self.separation}

    def _limits(self) -> Limits:
        rows = self._geometry_tables["role_length"]
        matrix = self._geometry_tables["rows"] * self._geometry_tables["filler_length"]
        positions = min(2048 + self.dim, MOST_SYMBOLS)
        block = min(3 * self.geometry.shape[0], LARGEST_BLOCK, MOST_FLOATS // rows)
        levels = log(NEGLIGIBLE / 2) / min(log(self.geometry.gains.max()), -1e-9) + 4
        depth = min(positions + 1, int(levels), max(4 * MOST_FLOATS // matrix, 8))
        return Limits(positions, min(positions, MOST_FLOATS // rows), block, depth)
