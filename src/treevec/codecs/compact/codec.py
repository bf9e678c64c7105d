"""`CompactCodec`: the public face of this package."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import reduce
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.codecs.base import Codec, Decoded
from treevec.codecs.compact import algebra
from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.census import Census
from treevec.codecs.compact.counts import add_counts, count_symbols
from treevec.codecs.compact.diagnosis import diagnose
from treevec.codecs.compact.fitting import Settings, fit_model
from treevec.codecs.compact.geometry import Floats, Geometry
from treevec.codecs.compact.model import Model
from treevec.codecs.rows import as_rows
from treevec.errors import TreevecError
from treevec.parallel import thread_count
from treevec.storage import Tensors, pack_labels, unpack_labels
from treevec.tree import Path, Tree, each_tree


class CompactCodec(Codec):
    """Whole trees, exactly, from a few hundred dimensions. Any label, branching or depth encodes.

    >>> import treevec
    >>> codec = CompactCodec(dim=256).fit(treevec.loads("(S (NP dogs) (VP bark))"))
    >>> [result] = codec.decode(codec.encode(treevec.loads("(S (NP 猫) (VP bark))")))
    >>> result.tree.at((0, 0)), result.exact
    (Tree('猫'), True)

    Args:
        dim: The width of the vectors, from 64 up; "auto" finds one at which the corpus comes back.
        seed: Picks the fillers and the maps.
        decay: A child's weight against its parent's. Lower values fit larger trees into a width;
            higher ones stand more noise and depth. By default `fit` chooses.
        sibling: A child's weight against that of the one before it, likewise.
        filler_dim: The length of a label's vector. By default it follows from `dim`.
    """

    _kind = "compact"
    _fitted_model: Model

    def __init__(
        self,
        dim: int | Literal["auto"] = 1024,
        seed: int = 0,
        *,
        decay: float | None = None,
        sibling: float | None = None,
        filler_dim: int | None = None,
    ) -> None:
        self._settings = Settings(dim, seed, decay, sibling, filler_dim).checked()

    @property
    def dim(self) -> int:
        """The width of the vectors; with "auto", known after `fit`."""
        return self._model.dim if self._settings.dim == "auto" else self._settings.dim

    @property
    def decay(self) -> float:
        """The weight of a first child against its parent's, once fitted."""
        return self._model.geometry.decay_and_sibling[0]

    @property
    def sibling(self) -> float:
        """The weight of a child against that of the one before it, once fitted."""
        return self._model.geometry.decay_and_sibling[1]

    @property
    def filler_dim(self) -> int:
        """The length of a label's vector, once fitted."""
        return self._model.geometry.shape[1]

    def partial_fit(self, trees: Iterable[Tree]) -> Self:
        """Learn what to expect from more trees. No vector changes, so new labels stay spelled out.

        On a codec that is not fitted yet, this is `fit`.
        """
        if not self._fitted:
            return self.fit(trees)
        census, model = Census.of(each_tree(trees)), self._model
        if census.edges:
            counts = add_counts(model.counts, count_symbols(census, model.alphabet))
            self._fitted_model = replace(model, counts=counts)
        return self

    def decode(
        self, vectors: ArrayLike, *, threads: int | None = None, effort: float = 1.0
    ) -> list[Decoded]:
        """One result for each row of a float array or tensor, at any positive scale, noisy or not.

        `effort` scales the attempts and the work that a hard vector gets; 0 is one quick try.
        """
        if not isinstance(effort, Real) or not 0 <= effort <= 1000:
            raise TreevecError(f"effort must be a number from 0 to 1000, not {effort!r}")
        rows, precision = as_rows(vectors, self._model.dim)
        return self._decode(rows, precision, thread_count(threads), float(effort))

    def diagnose(self, tree: Tree) -> str:
        """Whether size, depth or spelling keeps a tree from coming back, and what to change."""
        return diagnose(self._model, next(each_tree([tree])))

    def compose(self, label: str, child_vectors: ArrayLike) -> NDArray[np.float32]:
        """The vector of a parent, from its children's as `encode` gave them (not rescaled).

        >>> parent = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([parent])
        >>> composed = codec.compose("NP", codec.encode(parent.children))
        >>> np.allclose(composed, codec.encode([parent])[0], atol=1e-6)
        True
        """
        alphabet, geometry = self._model.alphabet, self._model.geometry
        children = list(geometry.matrices(as_rows(child_vectors, self.dim)[0].astype(np.float64)))
        parent = algebra.compose(
            alphabet, Tree(label).label, children, geometry.own_term, geometry.bind
        )
        return geometry.vectors(parent, self.dim)

    def replace(
        self, vector: ArrayLike, path: Sequence[int], old: ArrayLike, new: ArrayLike
    ) -> NDArray[np.float32]:
        """A tree's vector with the sub-tree at `path`, whose vector is `old`, changed to `new`.

        Nothing is decoded, so nothing checks that `old` is what stands there.
        """
        geometry = self._model.geometry
        change: Floats = self._matrix(new) - self._matrix(old)
        change = reduce(geometry.bind, reversed(algebra.slots_of(path)), change)
        return geometry.vectors(self._matrix(vector) + change, self.dim)

    def child(self, vector: ArrayLike, index: int, *, linear: bool = False) -> NDArray[np.float32]:
        """The vector of one of the root's children.

        With `linear`, nothing is decoded, and the rest of the tree stays in the result as noise.
        """
        geometry, slots = self._model.geometry, algebra.slots_of([index])
        if linear:
            return geometry.vectors(geometry.unbind(self._matrix(vector), slots), self.dim)
        return np.asarray(self.encode([self._tree(vector).at([index])])[0])

    def label_at(self, vector: ArrayLike, path: Sequence[int], *, linear: bool = False) -> str:
        """The label at a path.

        With `linear`, nothing is decoded: it is the fitted label that lies nearest, a rough guess.
        """
        model, slots = self._model, algebra.slots_of(path)
        if not linear:
            return self._tree(vector).at(path).label
        below = model.geometry.unbind(self._matrix(vector), slots)
        return algebra.nearest_node(model.alphabet, model.geometry, below)[0]

    def paths_of(self, vector: ArrayLike, label: str, *, linear: bool = False) -> list[Path]:
        """The paths at which a label stands, in preorder.

        With `linear`, the tree is walked by the rough guesses of `label_at`.
        """
        if linear:
            model = self._model
            nodes = algebra.unbind_nodes(model.alphabet, model.geometry, self._matrix(vector))
            return sorted(path for path, found in nodes if found == label)
        return [path for path, node in self._tree(vector).walk() if node.label == label]

    def __repr__(self) -> str:
        asked = asdict(self._settings).items()
        return f"CompactCodec({', '.join(f'{k}={v!r}' for k, v in asked if v is not None)})"

    @property
    def _model(self) -> Model:
        self._require_fit()
        return self._fitted_model

    def _row(self, vector: ArrayLike) -> Floats:
        rows, _ = as_rows(vector, self._model.dim)
        if len(rows) != 1:
            raise TreevecError(f"expected one vector, not {len(rows)}: pass a single row")
        return rows

    def _matrix(self, vector: ArrayLike) -> Floats:
        return self._model.geometry.matrices(self._row(vector)[0].astype(np.float64))

    def _tree(self, vector: ArrayLike) -> Tree:
        return self.decode(self._row(vector), threads=1)[0].tree

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        self._fit_census(Census.of(trees), progress)

    def _fit_census(self, census: Census, progress: bool = False) -> Self:
        return self._adopt(fit_model(census, self._settings, progress))

    def _adopt(self, model: Model) -> Self:
        self._fitted_model, self._fitted, self._fingerprint = model, True, None
        return self

    def _encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        return self._model.encode(trees, threads)

    def _decode(
        self, rows: Floats, precision: float, threads: int, effort: float = 1.0
    ) -> list[Decoded]:
        return self._model.decode(rows, precision, effort, threads)

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        model = self._model
        alphabet = pack_labels("labels", model.alphabet.labels) | {"pairs": model.alphabet.pairs}
        return {"dim": model.dim}, alphabet | vars(model.geometry)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        parameters, tensors = self._encoding_state()
        parameters |= {"settings": asdict(self._settings), "separation": self._model.separation}
        return parameters, tensors | {"counts": self._model.counts}

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        alphabet = Alphabet(unpack_labels("labels", tensors), tensors["pairs"])
        geometry = Geometry(**{name: tensors[name] for name in Geometry.__dataclass_fields__})
        counts, separation = tensors["counts"], parameters["separation"]
        model = Model(parameters["dim"], alphabet, geometry, counts, separation)
        return cls(**parameters["settings"])._adopt(model)
