"""Two ways to find the rows nearest to each query by Euclidean distance, as row numbers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.nearest import largest_products
from treevec._plumbing.storage import Stored, digest, read_stored, require_kind, write_stored
from treevec.errors import needs_extra

Rows = NDArray[np.float32]
Neighbours = Callable[[Rows, int], NDArray[np.intp]]

FAISS_KIND = "faiss-index"
GRAPH = {"links": 32, "breadth": 80}
SEARCH_BREADTH = 128


def exact_neighbours(rows: Rows) -> Neighbours:
    """Compare each query with every row: the nearest has the largest q.x - x.x / 2."""
    extended = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows) / -2])

    def neighbours(queries: Rows, k: int) -> NDArray[np.intp]:
        ones = np.ones(len(queries), np.float32)
        return largest_products(np.column_stack([queries, ones]), extended, k)[1]

    return neighbours


def faiss_neighbours(rows: Rows, path: FilePath) -> Neighbours:
    """Walk an HNSW graph, which is kept in a file. Where it finds too few rows it gives -1."""
    with needs_extra("search"):
        import faiss

    fingerprint = digest(GRAPH, {"rows": rows})
    kept = _kept_graph(path, fingerprint)
    if kept is not None:
        graph = faiss.deserialize_index(kept)
    else:
        graph = faiss.IndexHNSWFlat(rows.shape[1], GRAPH["links"])
        graph.hnsw.efConstruction = GRAPH["breadth"]
        graph.add(rows)
        tensors = {"index": faiss.serialize_index(graph)}
        write_stored(path, Stored(FAISS_KIND, GRAPH, fingerprint, tensors))

    def neighbours(queries: Rows, k: int) -> NDArray[np.intp]:
        breadth = faiss.SearchParametersHNSW()
        breadth.efSearch = max(SEARCH_BREADTH, k)
        found: NDArray[np.intp] = graph.search(queries, k, params=breadth)[1]
        return found

    return neighbours


def _kept_graph(path: FilePath, fingerprint: str) -> NDArray[Any] | None:
    """The graph in the file, unless it is of other rows. No other file may be written over."""
    if not Path(path).exists():
        return None
    stored = read_stored(path)
    require_kind(path, stored.kind, FAISS_KIND, "a FAISS index", "name a new file for it")
    return stored.tensors["index"] if stored.fingerprint == fingerprint else None
