"""The stored trees nearest to a query, from a vector file and its codec alone."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.nearest import unit_rows
from treevec._plumbing.parallel import batches
from treevec.codecs.base import Codec, Decoded, as_codec
from treevec.errors import ItemError, TreevecError, whole_number
from treevec.formats.reading import options_like
from treevec.formats.table import by_extension
from treevec.search.edits import nearest_by_edits
from treevec.search.fragments import FragmentEmbedding
from treevec.search.ignoring import without
from treevec.search.neighbours import exact_neighbours, faiss_neighbours
from treevec.tree import Origin, Tree, each_tree
from treevec.vectors.base import FRAGMENTS, batch_rows
from treevec.vectors.files import naming, open_vectors

METRICS = ("cosine", "euclidean")
SAMPLE = 200
CANDIDATES_AT_A_TIME = 2**14

Points = NDArray[np.float32]
Ranking = list[tuple[float, int]]  # distances, least first, each with its tree's number in the file


@dataclass(frozen=True, slots=True)
class Hit:
    """A stored tree that is near a query.

    >>> hit = Hit(7, 0.25, Tree("fox"), True, Origin("fables.mrg", 12))
    >>> print(hit.origin, hit.tree)
    fables.mrg:12 Tree('fox')

    Attributes:
        row: Its number among the file's trees, from 0, which is its row in `load_vectors`.
        distance: Between the vectors compared: 1 minus their cosine, or the Euclidean distance.
            After `rerank`, the tree edit distance.
        tree: What its stored vector decodes to.
        exact: As for `Decoded`: whether that is certainly the tree that was stored.
        origin: The file, line and id that the tree was read from, if the vector file holds them.
    """

    row: int
    distance: float
    tree: Tree
    exact: bool
    origin: Origin | None = None


class TreeIndex:
    """Searches a vector file, and decodes only the hits.

    A `TreeSpace`'s vectors are compared themselves, and other codecs' by their fragment vectors.

    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (PP in (N May))")
    >>> codec, fragments = treevec.TPRCodec().fit(trees), FragmentEmbedding().encode(trees)
    >>> path = folder / "trees.vectors"
    >>> treevec.save_vectors(codec.encode(trees), path, codec, fragments=fragments)
    >>> [[hit]] = TreeIndex(path, codec).search(treevec.loads("(PP in (N June))"), k=1)
    >>> hit.row, hit.tree
    (1, Tree('PP', [Tree('in'), Tree('N', [Tree('May')])]))

    Args:
        path: What `treevec encode` or `save_vectors` wrote.
        codec: The codec that made the vectors.
        metric: "cosine", or "euclidean", which also prefers trees of the query's size. By
            default, the one that the file's vectors were made for.
        faiss_path: Search approximately, with a FAISS index that is kept in this file. It is
            built when the file is missing, or is that of other vectors or another metric.
        threads: For encoding and decoding; by default, all cores.

    Attributes:
        metric: The one in use.
    """

    def __init__(
        self,
        path: FilePath,
        codec: Codec,
        *,
        metric: str | None = None,
        faiss_path: FilePath | None = None,
        threads: int | None = None,
    ) -> None:
        if metric not in (None, *METRICS):
            raise TreevecError(f"there is no metric {metric!r}: choose {' or '.join(METRICS)}")
        self._path, self._codec, self._threads = path, as_codec(codec), threads
        self._file, self._stamp = open_vectors(path, codec), self._file_stamp()
        self._starts = self._file.starts()  # A split tree has a run of rows.
        stored, self._embedding = self._file.matrices.get(FRAGMENTS), None
        if stored is not None:
            self._embedding = self._stored_embedding(stored.shape[1])
        elif codec._compares:
            stored = self._file.vectors
        else:
            self._embedding = FragmentEmbedding()
        if stored is None:
            fragments = self._fragments_by_decoding()
        else:
            firsts = slice(None) if self._file.parts is None else self._starts[:-1].tolist()
            fragments = stored[firsts]
        follows_edits = self._embedding is None or self._embedding._weights == "edits"
        self.metric = metric or ("euclidean" if follows_edits else "cosine")
        self._points = self._placed(fragments)
        if faiss_path is None:
            self._neighbours = exact_neighbours(self._points)
        else:
            self._neighbours = faiss_neighbours(self._points, faiss_path)

    def __len__(self) -> int:
        return len(self._points)

    def search(
        self, queries: Iterable[Tree], *, k: int = 10, rerank: int | None = None
    ) -> list[list[Hit]]:
        """For each query, the stored trees that are most like it, nearest first.

        >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (PP in (N May))")
        >>> codec, fragments = treevec.TPRCodec().fit(trees), FragmentEmbedding().encode(trees)
        >>> path = folder / "trees.vectors"
        >>> treevec.save_vectors(codec.encode(trees), path, codec, fragments=fragments)
        >>> [hits] = TreeIndex(path, codec).search(treevec.loads("(PP in June)"), rerank=100)
        >>> [(hit.row, hit.distance) for hit in hits]
        [(1, 2.0), (0, 5.0)]

        Args:
            queries: Trees, with any labels.
            k: How many hits to give for each.
            rerank: Decode this many candidates, or `k` if that is more, and rank them again by
                tree edit distance. What the file's embedding ignores does not count there either.

        Raises:
            TreevecError: If the file has changed or does not agree with itself, or if a query and
                a candidate are both too large for an edit distance.
        """
        k = whole_number("k", k, 1)
        wanted = k if rerank is None else max(k, whole_number("rerank", rerank, 1))
        wanted, trees = min(wanted, max(len(self), 1)), list(each_tree(queries))
        asked = zip(trees, self._encoded(trees), strict=True)
        chunks = batches(asked, max(1, CANDIDATES_AT_A_TIME // wanted))
        return [hits for own in chunks for hits in self._search(own, k, wanted, rerank is not None)]

    @property
    def _formats(self) -> Sequence[str]:
        """Those that the trees were read from, as far as the file says."""
        return list(self._file.header.parameters.get("formats", ()))

    def _reading(self) -> dict[str, Any]:
        """The options of `read` that give a query the shape of the file's trees.

        Where the file does not say how they were read, some of them show it.
        """
        if (recorded := self._file.header.parameters.get("reading")) is not None:
            return dict(recorded)
        numbers = list(range(0, len(self), 1 + len(self) // SAMPLE))
        origins = self._file.origins_of(self._starts[numbers].tolist())
        files = [origin.file for origin in origins if origin and origin.file]
        formats = self._formats or [kind.name for file in files for kind in by_extension(file)]
        like = options_like((result.tree for result in self._decoded(numbers).values()), formats)
        return {"columns": like.columns, "branch_lengths": like.branch_lengths}

    def _search(
        self, queries: list[tuple[Tree, Points]], k: int, wanted: int, rerank: bool
    ) -> list[list[Hit]]:
        found = self._neighbours(np.array([point for _, point in queries]), wanted)
        decoded = self._decoded(np.unique(found[found >= 0]).tolist())
        rankings = []
        for (query, point), candidates in zip(queries, found, strict=True):
            ranking = self._by_vector(point, candidates[candidates >= 0].tolist())
            rankings.append(self._by_edits(query, ranking, decoded, k) if rerank else ranking)
        shown = {number: decoded[number] for ranking in rankings for _, number in ranking}
        if self._embedding:
            self._check_fragments({n: result.tree for n, result in shown.items() if result.exact})
        origins = self._file.origins_of(self._starts[list(shown)].tolist())
        hits = {
            number: Hit(number, 0.0, result.tree.with_origin(origin), result.exact, origin)
            for (number, result), origin in zip(shown.items(), origins, strict=True)
        }
        return [[replace(hits[n], distance=far) for far, n in ranking] for ranking in rankings]

    def _by_vector(self, point: Points, numbers: list[int]) -> Ranking:
        squares = np.square(self._points[numbers] - point).sum(axis=1)
        distances = squares / 2 if self.metric == "cosine" else squares**0.5
        return sorted(zip(distances.tolist(), numbers, strict=True))

    def _by_edits(
        self, query: Tree, ranking: Ranking, decoded: dict[int, Decoded], k: int
    ) -> Ranking:
        ignore = self._embedding._ignore if self._embedding else ()
        candidates = [without(decoded[number].tree, ignore) for _, number in ranking]
        nearest = nearest_by_edits(without(query, ignore), candidates, k)
        return [(float(edits), ranking[place][1]) for edits, place in nearest]

    def _placed(self, fragments: NDArray[np.floating]) -> Points:
        """On the unit sphere, the nearest row is the one with the highest cosine."""
        if self.metric == "cosine":
            return unit_rows(fragments)
        return fragments.astype(np.float32, copy=False)

    def _encoded(self, trees: Iterable[Tree]) -> Points:
        return self._placed(self._compared(trees))

    def _compared(self, trees: Iterable[Tree]) -> Points:
        if self._embedding is None:
            return self._codec.encode(trees, lossy=True, threads=self._threads)
        return self._embedding.encode(trees, threads=self._threads)

    def _decoded(self, numbers: list[int]) -> dict[int, Decoded]:
        if self._file_stamp() != self._stamp:
            raise TreevecError(f"{os.fspath(self._path)} has changed: open it in a new TreeIndex")
        runs = {number: range(*self._starts[number : number + 2]) for number in numbers}
        decoded: dict[int, Decoded] = {}
        in_one_row = (number for number in numbers if len(runs[number]) == 1)
        for batch in batches(in_one_row, batch_rows(self._codec.dim)):
            rows = self._file.vectors[self._starts[batch].tolist()]
            with naming(self._path), _numbered(self._starts[batch]):
                results = self._codec.decode(rows, threads=self._threads)
            decoded.update(zip(batch, results, strict=True))
        codec: Any = self._codec  # Only a codec that splits trees can have made such a file.
        split = runs.keys() - decoded.keys()
        return decoded | {n: codec.decode_parts(self._file.vectors[runs[n]]) for n in split}

    def _check_fragments(self, trees: dict[int, Tree]) -> None:
        expected = self._encoded(trees.values())
        if not np.allclose(expected, self._points[list(trees)], rtol=0.01, atol=0.01):
            raise TreevecError(
                f"the fragment vectors in {os.fspath(self._path)} are not those of its trees: save "
                "it again with fragments=embedding.encode(trees) and embedding=embedding"
            )

    def _file_stamp(self) -> tuple[int, int]:
        status = os.stat(self._path)  # noqa: PTH116
        return status.st_ino, status.st_mtime_ns

    def _stored_embedding(self, width: int) -> FragmentEmbedding:
        stored = {"dim": width} | self._file.header.parameters.get(FRAGMENTS, {})
        if stored["dim"] != width:
            raise TreevecError(
                f"{os.fspath(self._path)} holds fragment vectors of width {width}, and an "
                f"embedding of width {stored['dim']}: save it again with the right one"
            )
        return FragmentEmbedding._restored(stored)

    def _fragments_by_decoding(self) -> Points:
        warnings.warn(
            f"{os.fspath(self._path)} holds no fragment vectors, so all of it is being decoded: "
            "write it with `treevec encode`, or pass fragments= to save_vectors",
            stacklevel=3,
        )
        parts = [self._compared([])]
        for batch in batches(range(len(self._starts) - 1), batch_rows(self._codec.dim)):
            decoded = self._decoded(batch)
            parts.append(self._compared([decoded[n].tree for n in batch]))
        return np.concatenate(parts)


@contextmanager
def _numbered(rows: NDArray[np.intp]) -> Iterator[None]:
    """Give an error in one of some rows its number in the file."""
    try:
        yield
    except ItemError as error:
        raise ItemError(error.noun, int(rows[error.index]), error.problem) from None
