"""Working on trees through their matrices alone."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.codecs.arguments import one_row
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet, group_symbols
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.slots import FAN, route
from treevec.codecs.rows import as_rows, as_stacked_rows, in_float64
from treevec.tree import Path, Tree, as_path

Matrix = TypeVar("Matrix")  # a NumPy array or a torch tensor


def slots_of(path: Sequence[int]) -> list[int]:
    """The slots that lead to a path: one for each index under 32, and several for any other.

    >>> slots_of((0, 31)), slots_of((32,))
    ([1, 32], [33, 34, 1])

    Args:
        path: Child indices, from 0.
    """
    return [slot for index in as_path(path) for slot in route(index)]


def compose(
    alphabet: Alphabet,
    label: str,
    children: Sequence[Matrix],
    own_term: Callable[[int], Matrix],
    bind: Callable[[Matrix, int], Matrix],
) -> Matrix:
    """A parent's matrix from its children's, with its spelling and bundles, in any array library.

    >>> codec = treevec.CompactCodec(dim=64).fit([treevec.Tree("fox")])
    >>> compose(codec.alphabet, "den", [1], own_term=lambda symbol: 1, bind=lambda x, slot: x)
    6

    Args:
        alphabet: The codec's.
        label: The parent's.
        children: Their matrices, or anything else that adds up.
        own_term: A symbol's matrix: the root's role times its filler.
        bind: What a matrix adds to its parent's from a slot.
    """
    parts: list[int | Matrix] = [*alphabet.node_symbols(label, len(children))]
    for index, child in enumerate(children):
        parts += [*group_symbols(index, len(children)), child]
    done: list[Any] = []
    for part in reversed(parts):
        if isinstance(part, int):
            below: list[Any] = [bind(done.pop(), slot) for slot in alphabet.slots(part)]
            done.append(sum([own_term(part), *below]))
        else:
            done.append(part)
    parent: Matrix = done[0]
    return parent


class Algebra(NamedTuple):
    """One codec's linear operations, on a caller's vectors. `CompactCodec` describes each."""

    dim: int
    alphabet: Alphabet
    geometry: Geometry

    def filler(self, label: str, arity: int) -> NDArray[np.float32]:
        return self._parent(label, [np.zeros(self.geometry.shape)] * arity)

    def compose(self, label: str, child_vectors: ArrayLike) -> NDArray[np.float32]:
        rows = in_float64(as_rows(child_vectors, self.dim)[0])
        return self._parent(label, list(self.geometry.matrices(rows)))

    def bind(self, vectors: ArrayLike, index: int) -> NDArray[np.float32]:
        return self.geometry.vectors(self._bound(self._matrices(vectors), [index]), self.dim)

    def unbind(self, vectors: ArrayLike, index: int) -> NDArray[np.float32]:
        below = self.geometry.unbind(self._matrices(vectors), slots_of([index]))
        return self.geometry.vectors(below, self.dim)

    def replace(
        self, vector: ArrayLike, path: Sequence[int], old: ArrayLike, new: ArrayLike
    ) -> NDArray[np.float32]:
        change = self._bound(self._matrix(new) - self._matrix(old), path)
        return self.geometry.vectors(self._matrix(vector) + change, self.dim)

    def label_at(self, vector: ArrayLike, path: Sequence[int]) -> str:
        return self._nearest_node(self.geometry.unbind(self._matrix(vector), slots_of(path)))[0]

    def paths_of(self, vector: ArrayLike, label: str) -> list[Path]:
        """Breadth first, with each node read alone. Noise has children too, so it is capped."""
        whole, paths = self._matrix(vector), []
        waiting: deque[tuple[Path, Floats]] = deque([((), whole)])
        for _ in range(whole.size // 4):
            if not waiting:
                break
            path, below = waiting.popleft()
            found, arity = self._nearest_node(below)
            paths += [path] if found == label else []
            for index in range(min(arity, FAN)):
                waiting.append(((*path, index), self.geometry.unbind(below, route(index))))
        return sorted(paths)

    def _nearest_node(self, matrix: Floats) -> tuple[str, int]:
        """The label and arity that lie nearest to a matrix's root, with all else as noise."""
        filler, alphabet = self.geometry.root @ matrix, self.alphabet
        filler = (filler / max(np.abs(filler).max(), 1e-300)).astype(np.float32)
        symbol = FIRST_LABEL + int((self.geometry.fillers[FIRST_LABEL:] @ filler).argmax())
        return alphabet.labels[alphabet.label_of[symbol]], int(alphabet.arity[symbol])

    def _parent(self, label: str, children: list[Floats]) -> NDArray[np.float32]:
        own_term, bind = self.geometry.own_term, self.geometry.bind
        parent = compose(self.alphabet, Tree(label).label, children, own_term, bind)
        return self.geometry.vectors(parent, self.dim)

    def _bound(self, matrices: Floats, path: Sequence[int]) -> Floats:
        return reduce(self.geometry.bind, reversed(slots_of(path)), matrices)

    def _matrices(self, vectors: ArrayLike) -> Floats:
        return self.geometry.matrices(as_stacked_rows(vectors, self.dim))

    def _matrix(self, vector: ArrayLike) -> Floats:
        return self.geometry.matrices(in_float64(one_row(vector, self.dim)[0])[0])
