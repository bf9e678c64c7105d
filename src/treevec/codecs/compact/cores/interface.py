"""The one interface to a core: trees to symbols to vectors, and back.

`native.py` implements it with the C++ in native/, and `reference/` in plain NumPy. A core deals
in symbols and arrays. `Decoded` objects, ancestors and users' arguments belong to `decoding/`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.codecs.compact.encoding.alphabet import Alphabet, Symbols
from treevec.codecs.compact.encoding.geometry import Floats
from treevec.codecs.rows import FLOAT16_PRECISION, FLOAT32_PRECISION
from treevec.tree import Tree

Vectors = NDArray[np.float32]
Starts = NDArray[np.int64]
Strains = NDArray[Any]  # of STRAIN

STRAIN = np.dtype([("crowding", np.float64), ("share", np.float64), ("symbols", np.float64)])
"""How hard a tree is for a codec, judged without decoding: its crowding, its lightest symbol's
share of the norm, and its number of symbols. fitting/strain.py defines the first two."""

ANSWER = np.dtype(
    [
        ("start", np.int32),  # of the row's symbols among the batch's
        ("length", np.int32),
        ("exact", np.int32),
        ("finished", np.int32),  # whether more attempts would be wasted
        ("cost", np.float32),  # in nats, against the view that the vector is nothing but noise
        ("residual", np.float32),
        ("confidence", np.float32),
        ("seconds", np.float32),  # spent, if there was a limit
    ]
)


class SymbolTrees(NamedTuple):
    """Trees as symbols in preorder. Tree k is `symbols[starts[k] : starts[k + 1]]`."""

    symbols: Symbols
    starts: Starts

    def of(self, row: int) -> Symbols:
        return self.symbols[self.starts[row] : self.starts[row + 1]]

    @classmethod
    def joined(cls, trees: Iterable[ArrayLike]) -> "SymbolTrees":
        arrays = [np.asarray(tree, np.int32) for tree in trees]
        starts = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
        return cls(np.concatenate([np.zeros(0, np.int32), *arrays]), starts)


class CoreGuidance(NamedTuple):
    """What a decode is held to: the user's `Guidance`, in one codec's symbols."""

    labels: Symbols | None = None  # allowed labels, each written as a leaf
    spans: NDArray[np.int32] | None = None
    """For each row, where its own start and end in `labels`. None allows all."""
    grammar: NDArray[np.int64] | None = None
    """Sorted keys of the allowed edges, from `grammar.edge_keys`. None allows all."""

    def of_rows(self, rows: Any) -> "CoreGuidance":
        return self if self.spans is None else self._replace(spans=self.spans[rows])


class Request(NamedTuple):
    precision: float  # the relative rounding error of each element
    smallest: float  # the size below which that error stops shrinking with the element
    effort: float = 1.0  # 0 is the first attempt alone, with the plain priors
    seconds: float = 0.0  # for each row; 0 is no limit
    guide: CoreGuidance = CoreGuidance()
    stop: NDArray[np.uint8] | None = None
    """An array of one byte, which another thread may set to end the call early."""


AS_ENCODED = Request(FLOAT32_PRECISION, float(np.finfo(np.float32).smallest_normal))
"""The request for float32 vectors, just as `encode` gave them."""


def request_for(precision: float) -> Request:
    """The default request for rows whose elements have this relative rounding error."""
    kind = np.float16 if precision == FLOAT16_PRECISION else np.float32
    return Request(precision, float(np.finfo(kind).smallest_normal))


def core_input(rows: Floats, precision: float) -> tuple[Vectors, Request]:
    """Rows in float32, as a core takes them, and a request that says how they were rounded."""
    if rows.itemsize > 4:
        # A power of two brings a row into float32's range without rounding it.
        exponents = np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1]
        rows = np.ldexp(rows, np.where(np.abs(exponents) > 60, -exponents, 0))
    rows = np.ascontiguousarray(rows, np.float32)
    return rows if rows.flags.aligned else rows.copy(), request_for(precision)


class Answers(NamedTuple):
    """What a core decoded: for each row, `figures` has an `ANSWER` that points into `symbols`."""

    figures: NDArray[Any]
    symbols: Symbols

    def of(self, row: int) -> Symbols:
        start, length = self.figures[["start", "length"]][row]
        return self.symbols[start : start + length]


class Layouts(NamedTuple):
    """Trees as flat arrays. Label numbers run through the alphabet's labels, then `spelled`."""

    labels: NDArray[np.int32]
    arities: NDArray[np.int32]
    starts: Starts
    spelled: list[str]

    @classmethod
    def of(cls, trees: Iterable[Tree], alphabet: Alphabet) -> "Layouts":
        numbers, layouts = dict(alphabet.label_index), [tree.preorder() for tree in trees]
        rows = ([numbers.setdefault(label, len(numbers)) for label in own] for own, _ in layouts)
        labels = SymbolTrees.joined(rows)
        arities = SymbolTrees.joined(list(counts) for _, counts in layouts).symbols
        return cls(labels.symbols, arities, labels.starts, list(numbers)[len(alphabet.labels) :])


class Core(Protocol):
    """One codec's hot loops. Any number of threads may share it."""

    dim: int

    is_fast: bool
    """Whether first attempts at a chunk of rows end so soon that Ctrl-C can wait for them."""

    def symbols_of(self, trees: list[Tree]) -> SymbolTrees:
        """Trees as symbols."""

    def leaf_symbols(self, labels: Iterable[str]) -> Symbols:
        """The symbols of labels, each as a leaf."""

    def encode(self, trees: SymbolTrees, vectors: Vectors | None, safe_crowding: float) -> Strains:
        """Fill `vectors`, if given, and return each tree's `STRAIN`.

        Crowding takes a sort to measure, and is never more than a tree's number of symbols. Where
        that number is `safe_crowding` or less, it is given in place of the crowding.
        """

    def prepare(self, effort: float) -> None:
        """Work out the tables that `decode` needs, on this thread, where Ctrl-C can stop it."""

    def decode(self, rows: Vectors, request: Request) -> Answers:
        """The best tree for each finite row."""

    def layouts_of(self, answers: Answers) -> Layouts:
        """The trees that the symbols spell."""
