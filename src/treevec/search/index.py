"""The stored trees nearest to a query, from a vector file and its codec alone."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treevec.atomic import FilePath
from treevec.codecs.base import Codec, Decoded
from treevec.errors import TreevecError, counting_from, whole_number
from treevec.nearest import unit_rows
from treevec.parallel import batches
from treevec.search.fragments import FragmentEmbedding
from treevec.search.neighbours import exact_neighbours, faiss_neighbours
from treevec.tree import Tree
from treevec.vectors.base import FRAGMENTS, batch_rows
from treevec.vectors.files import naming, open_vectors

METRICS = ("cosine", "euclidean")


@dataclass(frozen=True, slots=True)
class Hit:
    """A stored tree that is near a query.

    Attributes:
        row: Its row in the vector file, from 0.
        distance: Between the fragment vectors: 1 minus their cosine, or the Euclidean distance.
        tree: What its stored vector decodes to.
        exact: As for `Decoded`: whether that is certainly the tree that was stored.
    """

    row: int
    distance: float
    tree: Tree
    exact: bool


class TreeIndex:
    """Searches a vector file by the fragment vectors in it, and decodes only the hits.

    >>> import tempfile, treevec
    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (PP in (N May))")
    >>> codec, fragments = treevec.TPRCodec().fit(trees), FragmentEmbedding().encode(trees)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/trees.vectors"
    ...     treevec.save_vectors(codec.encode(trees), path, codec, fragments=fragments)
    ...     [[hit]] = TreeIndex(path, codec).search(treevec.loads("(PP in (N June))"), k=1)
    >>> hit.row, hit.tree
    (1, Tree('PP', [Tree('in'), Tree('N', [Tree('May')])]))

    Args:
        path: What `treevec encode` or `save_vectors` wrote.
        codec: The codec that made the vectors.
        metric: "cosine", or "euclidean", which also prefers trees of the query's size.
        faiss_path: Search approximately, with a FAISS index that is kept in this file. It is
            built when the file is missing, or is that of other vectors or another metric.
        threads: For encoding and decoding; by default, all cores.
    """

    def __init__(
        self,
        path: FilePath,
        codec: Codec,
        *,
        metric: str = "cosine",
        faiss_path: FilePath | None = None,
        threads: int | None = None,
    ) -> None:
        if metric not in METRICS:
            raise TreevecError(f"there is no metric {metric!r}: choose {' or '.join(METRICS)}")
        if not isinstance(codec, Codec):
            raise TreevecError(f"expected a codec, not {type(codec).__name__}: use treevec.load")
        self._path, self._codec, self._metric, self._threads = path, codec, metric, threads
        file = open_vectors(path, codec)
        self._vectors, self._stamp = file.vectors, self._file_stamp()
        stored = file.matrices.get(FRAGMENTS)
        fragments = self._fragments_by_decoding() if stored is None else stored[:]
        self._embedding, self._rows = FragmentEmbedding(fragments.shape[1]), self._placed(fragments)
        self._neighbours = (
            exact_neighbours(self._rows)
            if faiss_path is None
            else faiss_neighbours(self._rows, faiss_path)
        )

    def __len__(self) -> int:
        return len(self._rows)

    def search(self, queries: Iterable[Tree], *, k: int = 10) -> list[list[Hit]]:
        """For each query, the `k` nearest stored trees, nearest first. Any labels will do."""
        k = min(whole_number("k", k, 1), max(len(self), 1))
        points = self._points(queries)
        found = [rows[rows >= 0].tolist() for rows in self._neighbours(points, k)]
        decoded = self._decoded(sorted(set().union(*found)))
        results = []
        for point, rows in zip(points, found, strict=True):
            ranked = sorted(zip(self._distances(point, rows), rows, strict=True))
            results.append(
                [Hit(row, far, decoded[row].tree, decoded[row].exact) for far, row in ranked]
            )
        return results

    def _placed(self, fragments: NDArray[np.floating]) -> NDArray[np.float32]:
        """On the unit sphere, the nearest row is the one with the highest cosine."""
        if self._metric == "cosine":
            return unit_rows(fragments)
        return fragments.astype(np.float32, copy=False)

    def _points(self, trees: Iterable[Tree]) -> NDArray[np.float32]:
        return self._placed(self._embedding.encode(trees, threads=self._threads))

    def _distances(self, point: NDArray[np.float32], rows: list[int]) -> list[float]:
        squares = np.square(self._rows[rows] - point).sum(axis=1)
        distances: list[float] = (
            squares / 2 if self._metric == "cosine" else squares**0.5
        ).tolist()
        return distances

    def _decoded(self, rows: list[int]) -> dict[int, Decoded]:
        if self._file_stamp() != self._stamp:
            raise TreevecError(f"{os.fspath(self._path)} has changed: open it in a new TreeIndex")
        decoded: dict[int, Decoded] = {}
        for batch in batches(rows, batch_rows(self._codec.dim)):
            results = self._codec.decode(self._vectors[batch], threads=self._threads)
            decoded.update(zip(batch, results, strict=True))
        sure = [row for row in rows if decoded[row].exact]
        expected = self._points(decoded[row].tree for row in sure)
        if not np.allclose(expected, self._rows[sure], rtol=0.01, atol=0.01):
            raise TreevecError(
                f"the fragment vectors in {os.fspath(self._path)} are not those of its trees: "
                "save it again with FragmentEmbedding(seed=0).encode(trees), in the same order"
            )
        return decoded

    def _file_stamp(self) -> tuple[int, int]:
        status = os.stat(self._path)  # noqa: PTH116
        return status.st_ino, status.st_mtime_ns

    def _fragments_by_decoding(self) -> NDArray[np.float32]:
        warnings.warn(
            f"{os.fspath(self._path)} holds no fragment vectors, so all of it is being decoded: "
            "write it with `treevec encode`, or pass fragments= to save_vectors",
            stacklevel=3,
        )
        embedding = FragmentEmbedding()
        parts = [embedding.encode([])]
        for batch in self._vectors.batches(batch_rows(self._codec.dim)):
            with naming(self._path), counting_from(sum(map(len, parts))):
                results = self._codec.decode(batch, threads=self._threads)
            parts.append(embedding.encode([each.tree for each in results], threads=self._threads))
        return np.concatenate(parts)
