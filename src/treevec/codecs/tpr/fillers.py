"""Labelled filler vectors, and clean-up: from a noisy vector to the nearest label."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.hashing import unit_vectors, utf8
from treevec._plumbing.nearest import largest_products, unit_rows
from treevec._plumbing.parallel import batches
from treevec.codecs.rows import as_rows
from treevec.codecs.tpr.binding import as_matrices
from treevec.errors import TreevecError, quoted, whole_number


class Fillers:
    """Labels and their vectors: your own, such as word vectors, or `Fillers.random`.

    >>> compass = Fillers(["east", "north", "west"], [[1, 0], [0, 1], [-1, 0]])
    >>> compass.nearest([[0.9, 0.2]], k=2)
    [['east', 'north']]

    Args:
        labels: Each one once.
        vectors: A row for each label. They are scaled to length 1, so that no filler drowns
            another.

    Raises:
        TreevecError: If a label is repeated, or its row is missing or all zeros.
    """

    def __init__(self, labels: Iterable[str], vectors: ArrayLike) -> None:
        self._labels = _checked(labels)
        self._rows = {label: row for row, label in enumerate(self._labels)}
        if len(self._rows) < len(self._labels):
            [(label, count)] = Counter(self._labels).most_common(1)
            raise TreevecError(f"the label {quoted(label)} is there {count} times: keep one")
        matrix = as_matrices("vectors", vectors)
        if matrix.ndim != 2 or len(matrix) != len(self._labels) or not matrix.size:
            raise TreevecError(
                f"there are {len(self._labels)} labels, but the vectors have shape "
                f"{matrix.shape}: give at least one label, and one row for each"
            )
        for row in np.flatnonzero(~matrix.any(axis=1)):
            raise TreevecError(
                f"the vector of {quoted(self._labels[row])} is all zeros: leave that label out"
            )
        self._vectors = unit_rows(matrix)

    @classmethod
    def random(cls, labels: Iterable[str], dim: int, *, seed: int = 0) -> Self:
        """Each distinct label at a point of the unit sphere, fixed by the label and the seed.

        >>> Fillers.random(["to", "be", "or", "not", "to", "be"], dim=50).labels
        ('to', 'be', 'or', 'not')

        Args:
            labels: They may repeat.
            dim: The width of a filler.
            seed: Chooses the points.
        """
        distinct, seed = list(dict.fromkeys(_checked(labels))), whole_number("seed", seed, 0)
        keys = [b"filler %d %b" % (seed, utf8(label)) for label in distinct]
        return cls(distinct, hashed_rows(keys, whole_number("dim", dim, 1)))

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order given."""
        return self._labels

    def __contains__(self, label: object) -> bool:
        return label in self._rows

    def vectors(self, labels: Iterable[str]) -> NDArray[np.float32]:
        """The unit vector of each label, one a row.

        >>> Fillers(["east", "north"], [[2, 0], [0, 2]]).vectors(["north"]).tolist()
        [[0.0, 1.0]]

        Args:
            labels: Any of `labels`.
        """
        try:
            return self._vectors[[self._rows[label] for label in _checked(labels)]]
        except KeyError as error:
            raise TreevecError(
                f"the label {quoted(error.args[0])} has no filler: give it one, or leave it out"
            ) from None

    def nearest(self, vectors: ArrayLike, *, k: int = 1) -> list[list[str]]:
        """For each row, the `k` labels whose vectors have the highest cosine, best first.

        >>> Fillers(["east", "north"], [[1, 0], [0, 1]]).nearest([[1, 5], [5, 1]])
        [['north'], ['east']]

        Args:
            vectors: One a row, at any scale.
            k: How many labels to give for each.
        """
        rows, _ = as_rows(vectors, self._vectors.shape[1])
        _, best = largest_products(unit_rows(rows), self._vectors, whole_number("k", k, 1))
        return [[self._labels[row] for row in ranking] for ranking in best.tolist()]


def hashed_rows(keys: list[bytes], dim: int) -> NDArray[np.float32]:
    """`unit_vectors` in float32, a block at a time so that its workings stay in the cache."""
    rows, step = np.empty((len(keys), dim), np.float32), 256
    for number, block in enumerate(batches(keys, step)):
        rows[number * step : (number + 1) * step] = unit_vectors(block, dim)
    return rows


def _checked(labels: Iterable[str]) -> tuple[str, ...]:
    if isinstance(labels, str):
        raise TreevecError(f"expected a list of labels, not the text {quoted(labels)}: split it")
    listed = tuple(labels)
    if not all(isinstance(label, str) for label in listed):
        raise TreevecError("every label must be a str: convert them with str()")
    return listed
