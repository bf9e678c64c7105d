"""`TreeSpace`. A vector is the layout's columns, then a checksum, then a light compact vector."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.parallel import map_in_threads, thread_count
from treevec._plumbing.storage import Tensors
from treevec.codecs.base import Decoded, Risks, SplittingCodec
from treevec.codecs.compact import CompactCodec
from treevec.codecs.compact.decoding.pipeline import checked_effort
from treevec.codecs.rows import FLOAT32_PRECISION, Rows, as_rows
from treevec.errors import whole_number
from treevec.search.counting import mixed
from treevec.space.grammar import Grammar
from treevec.space.layout import Layout, Vectors
from treevec.space.nearest import Nearest
from treevec.tree import Tree

COMPACT_SCALE = 2.0**-5  # light enough to move no distance, and heavy enough for float16
DIGITS, DIGIT_BITS, DIGIT_STEP = 8, 5, 2.0**-12
"""The checksum's digits are odd multiples of the step, which bfloat16 holds exactly."""
ROUNDINGS = 6  # of a vector's norm in float32: what a scaler and its inverse may add to any element
TREES_PER_CHUNK = 256


class TreeSpace(SplittingCodec):
    """Vectors that compare, average and predict as trees do, and still decode.

    Near vectors are near trees, by Euclidean distance. A tree's own vector gives it back, `exact`.
    Any other gives the nearest well-formed tree: one whose root, edges and numbers of children all
    occurred in `fit`.

    >>> trees = treevec.loads("(S (N dogs) (V bark)) (S (N cats) (V purr)) (S (N dogs) (V purr))")
    >>> space = TreeSpace().fit(trees)
    >>> first, second, third = space.encode(trees)
    >>> own, analogy = space.decode([first, first + second - third])
    >>> own.exact, treevec.dumps(analogy.tree), analogy.exact
    (True, '(S (N cats) (V bark))\\n', False)

    Args:
        dim: The width of the vectors, from 128 up. Three eighths of it hold the tree itself.
        seed: Chooses the hashes.
    """

    _kind = "space"
    _compares = True
    _compact: CompactCodec
    _layout: Layout
    _nearest: Nearest

    def __init__(self, dim: int = 1024, seed: int = 0) -> None:
        self._dim, self._seed = whole_number("dim", dim, 128), whole_number("seed", seed, 0)
        self._compact_start = self._dim - max(64, 3 * self._dim // 128 * 16)
        self._digits = slice(self._compact_start - DIGITS, self._compact_start)

    @property
    def dim(self) -> int:
        """The width of the vectors."""
        return self._dim

    def fit_summary(self, summary: Any, *, progress: bool = False) -> Self:
        compact = CompactCodec(self._dim - self._compact_start, self._seed)
        compact.fit_summary(summary, progress=progress)
        sample = [tree.preorder() for tree in summary.typical()]
        layout = Layout.of(sample, self._digits.start, self._seed)
        return self._adopt(compact, layout, Grammar.of(summary))

    def decode(
        self, vectors: ArrayLike, *, threads: int | None = None, effort: float = 1.0
    ) -> list[Decoded]:
        """Give each vector's own tree, `exact`, or else the nearest well-formed tree.

        >>> space = TreeSpace().fit([Tree("fox"), Tree("dog")])
        >>> [result.tree for result in space.decode(space.encode([Tree("fox")]) + 0.01)]
        [Tree('fox')]

        Args:
            vectors: Rows of an array, list or tensor, or one row. Their length counts: it says
                how large a tree is.
            threads: By default, one for each core.
            effort: Scales the budget of counted work for each vector.
        """
        self._require_fit()
        rows, precision = as_rows(vectors, self._dim)
        return self._decode(rows, precision, thread_count(threads), checked_effort(effort))

    def decode_parts(
        self, vectors: ArrayLike, *, threads: int | None = None, effort: float = 1.0
    ) -> Decoded:
        self._require_fit()
        rows, _ = as_rows(vectors, self._dim)
        if len(rows) == 1:
            return self.decode(rows, threads=threads, effort=effort)[0]
        parts = rows[:, self._compact_start :]
        return self._compact.decode_parts(parts, threads=threads, effort=effort)

    def __repr__(self) -> str:
        return f"TreeSpace(dim={self._dim}, seed={self._seed})"

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        self.fit_summary(CompactCodec.summarise(trees), progress=progress)

    def _encode(self, trees: list[Tree], threads: int) -> Vectors:
        return self._around(trees, self._compact._encode(trees, threads), threads)

    def _encode_warily(self, trees: list[Tree], threads: int) -> tuple[Vectors, Risks]:
        compact, risks = self._compact._encode_warily(trees, threads)
        return self._around(trees, compact, threads), risks

    def _split(self, tree: Tree) -> Vectors:
        parts = self._compact._split(tree)
        rows = self._around([tree], parts[:1], 1).repeat(len(parts), axis=0)
        rows[:, self._digits], rows[:, self._compact_start :] = 0, COMPACT_SCALE * parts
        return rows

    def _around(self, trees: list[Tree], compact: Vectors, threads: int) -> Vectors:
        """The whole vectors of trees that have these compact ones."""
        vectors, sums = np.empty((len(trees), self._dim), np.float32), np.empty(len(trees), "u8")

        def encode_from(start: int) -> None:
            chunk = slice(start, start + TREES_PER_CHUNK)
            sums[chunk] = self._layout.encode([t.preorder() for t in trees[chunk]], vectors[chunk])

        starts = range(0, len(trees), TREES_PER_CHUNK)
        list(map_in_threads(encode_from, starts, threads if len(starts) > 2 else 1))
        shifts = DIGIT_BITS * np.arange(DIGITS, dtype="u8")
        digits = (mixed(sums)[:, None] >> shifts) % 2**DIGIT_BITS
        vectors[:, self._digits] = (2.0 * digits + 1 - 2**DIGIT_BITS) * DIGIT_STEP
        np.multiply(compact, COMPACT_SCALE, out=vectors[:, self._compact_start :])
        return vectors

    def _decode(
        self, rows: Rows, precision: float, threads: int, effort: float = 1.0
    ) -> list[Decoded]:
        results = self._own_trees(rows, precision, threads, effort)
        if others := [row for row in range(len(rows)) if row not in results]:
            results |= zip(others, self._nearest.decode(rows[others], effort, threads), strict=True)
        return [results[row] for row in range(len(rows))]

    def _decode_own(self, vectors: Vectors, threads: int) -> list[Decoded]:
        results = self._own_trees(vectors, FLOAT32_PRECISION, threads, 1.0)
        return [results.get(row, Decoded(Tree(""), False, 1, 0)) for row in range(len(vectors))]

    def _own_trees(
        self, rows: Rows, precision: float, threads: int, effort: float
    ) -> dict[int, Decoded]:
        """The rows that are some tree's own, within their rounding.

        The compact decoder only proposes: a tree is `exact` if all its vector is the row. Its
        fragments and checksum see every node, however light that is in the compact vector.
        """
        digits = rows[:, self._digits].astype(float).clip(-1, 1) / DIGIT_STEP
        numbers = np.flatnonzero((np.abs(digits % 2 - 1) < 0.01).all(axis=1))
        given = rows if len(numbers) == len(rows) else rows[numbers]
        compact = given[:, self._compact_start :]
        found = self._compact.decode(compact, threads=threads, effort=effort)
        own = self._encode([result.tree for result in found], threads)
        errors = np.abs(given - own) - 2 * precision * np.abs(own)
        slack = ROUNDINGS * FLOAT32_PRECISION * np.linalg.norm(own, axis=1)
        fits = errors.max(axis=1, initial=0) <= slack
        tried = zip(numbers.tolist(), found, fits.tolist(), strict=True)
        return {row: Decoded(r.tree, True, r.residual, 1.0) for row, r, fit in tried if fit}

    def _obstacle(self, tree: Tree) -> str:
        return (
            f"its {tree.size:,} nodes, with any labels that fit did not see, are too many or too "
            f"deep for a space of {self._dim:,} dimensions. Fit with a larger dim, or write it in "
            "parts, as encode_file and `treevec encode` do"
        )

    def _why_inexact(self, vector: ArrayLike, result: Decoded, is_own: bool) -> str:
        return f"it is no tree's own, so this is the nearest; confidence {result.confidence:.2f}"

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        compact, tensors = self._compact._state()
        return self._parameters(compact), tensors | self._nearest.grammar.tensors()

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        return self._parameters(self._compact.fingerprint), {}

    def _parameters(self, compact: object) -> dict[str, Any]:
        layout = self._layout.stored()
        return {"dim": self._dim, "seed": self._seed, "layout": layout, "compact": compact}

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        space = cls(parameters["dim"], parameters["seed"])
        compact = CompactCodec._restore(parameters["compact"], tensors)
        if compact.dim != space._dim - space._compact_start:
            raise ValueError("its compact codec has another width")
        layout = Layout.restored(parameters["layout"], space._digits.start, space._seed)
        return space._adopt(compact, layout, Grammar.restored(tensors))

    def _adopt(self, compact: CompactCodec, layout: Layout, grammar: Grammar) -> Self:
        self._compact, self._layout, self._nearest = compact, layout, Nearest(layout, grammar)
        self._fitted, self._fingerprint = True, None
        return self
