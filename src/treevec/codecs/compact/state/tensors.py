"""What a compact codec's file holds, by name, and the checks that keep a bad table from the core.

A checksum shows only that a file is as it was written, and the core trusts every index.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.storage import Tensors, unpack_labels
from treevec.codecs.compact.encoding import geometry as bounds
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.slots import MORE, SLOTS
from treevec.codecs.compact.priors.counts import NOBODY, Counts, Rows
from treevec.codecs.compact.state.model import Ancestor, Lineage, Model
from treevec.errors import TreevecError

MOST_COUNT = 2**53
COUNTS = {"counts": 4, "neighbour_counts": 6, "marked_counts": 4}
"""The tensor of each field of `Counts`, and its width. Format version 1 has only the first."""


def encoding_state(model: Model) -> tuple[dict[str, Any], Tensors]:
    """What vectors depend on."""
    (data, ends), pairs = model.alphabet.packed, model.alphabet.pairs
    alphabet: Tensors = {"labels.bytes": data, "labels.ends": ends, "pairs": pairs}
    return {"dim": model.dim}, alphabet | vars(model.geometry)


def whole_state(lineage: Lineage) -> tuple[dict[str, Any], Tensors]:
    """That, and what only decoding depends on."""
    model = lineage.newest
    parameters, tensors = encoding_state(model)
    ancestors = [ancestor._asdict() for ancestor in lineage.ancestors]
    counts = dict(zip(COUNTS, vars(model.counts).values(), strict=True))
    return parameters | {"separation": model.separation, "ancestors": ancestors}, tensors | counts


def restored(parameters: dict[str, Any], tensors: Tensors) -> Lineage:
    """The lineage that had this `whole_state`, or the state of format version 1."""
    dim = parameters["dim"]
    _require(type(dim) is int and bounds.LEAST_DIM <= dim <= bounds.MOST_DIM, "dim", "a width")
    alphabet = _alphabet(tensors)
    geometry = _geometry(tensors, dim, len(alphabet))
    tensors = {name: np.zeros((0, width), np.int64) for name, width in COUNTS.items()} | tensors
    counts = Counts(*(_tensor(tensors, name, "int64", None, n) for name, n in COUNTS.items()))
    _require(_within(counts.marked[:, :3], NOBODY, len(alphabet)), "marked_counts", "of symbols")
    _check_counts(counts.edges, "counts", alphabet)
    _check_counts(counts.neighbours, "neighbour_counts", alphabet)
    model = Model(dim, alphabet, geometry, counts, _separation(parameters["separation"]))
    ancestors = tuple(Ancestor(**fields) for fields in parameters.get("ancestors", ()))
    _require(bool((counts.edges[:, 0] == NOBODY).any()), "counts", "counts of some tree's")
    for ancestor in ancestors:
        _check_ancestor(ancestor, model)
    return Lineage(model, ancestors)


def _require(holds: object, name: str, what: str) -> None:
    if not holds:
        raise TreevecError(f"its {name!r} must be {what}")


def _tensor(tensors: Tensors, name: str, dtype: str, *shape: int | None) -> NDArray[Any]:
    tensor = tensors[name]
    wanted = tuple(size or own for size, own in zip(shape, tensor.shape, strict=False))
    fits = tensor.ndim == len(shape) and tensor.shape == wanted and tensor.dtype == dtype
    _require(fits, name, f"{dtype} of shape {shape}".replace("None", "any"))
    return tensor


def _within(values: NDArray[Any], least: float, most: float) -> bool:
    return not values.size or bool(least <= values.min() and values.max() <= most)


def _has_unit_rows(rows: Floats) -> bool:
    squares = np.einsum("...i,...i", rows, rows) if _within(rows, -1.001, 1.001) else np.zeros(1)
    return _within(squares, 0.999, 1.001)


def _separation(value: Any) -> float:
    _require(isinstance(value, Real) and 0 <= float(value) <= 2, "separation", "from 0 to 2")
    return float(value)


def _alphabet(tensors: Tensors) -> Alphabet:
    data = _tensor(tensors, "labels.bytes", "uint8", None)
    ends = _tensor(tensors, "labels.ends", "int64", None)
    in_order = _within(ends, 0, len(data)) and _within(np.diff(ends), 0, len(data))
    _require(len(ends) and in_order and ends[-1] == len(data), "labels.ends", "rising, to the end")
    labels, pairs = unpack_labels("labels", tensors), _tensor(tensors, "pairs", "int32", None, 2)
    _require(len(set(labels)) == len(labels), "labels", "distinct")
    in_range = _within(pairs[:, 0], 0, len(labels) - 1) and _within(pairs[:, 1], 1, MORE)
    is_sorted = _within(np.diff(pairs @ np.array([MORE + 1, 1])), 1, np.inf)
    _require(in_range and is_sorted, "pairs", "distinct labels and arities, sorted")
    alphabet = Alphabet(labels, pairs)
    alphabet.packed = data, ends
    return alphabet


def _geometry(tensors: Tensors, dim: int, symbol_count: int) -> Geometry:
    fillers = _tensor(tensors, "fillers", "float32", symbol_count, None)
    d = fillers.shape[1]
    fits = bounds.LEAST_COLUMNS <= d <= dim // bounds.LEAST_ROWS
    _require(fits and _has_unit_rows(fillers), "fillers", "unit rows")
    n = dim // d
    geometry = Geometry(
        root=_tensor(tensors, "root", "float32", n),
        fillers=fillers,
        gains=_tensor(tensors, "gains", "float32", SLOTS),
        row_sources=_tensor(tensors, "row_sources", "int32", SLOTS, n, 2),
        row_weights=_tensor(tensors, "row_weights", "float32", SLOTS, n, 2),
        column_sources=_tensor(tensors, "column_sources", "int32", SLOTS, d),
        column_signs=_tensor(tensors, "column_signs", "float32", SLOTS, d),
    )
    rows = np.sort(geometry.row_sources.reshape(SLOTS, -1))
    columns = np.sort(geometry.column_sources)
    _require(_has_unit_rows(geometry.root[None]), "root", "of unit length")
    _require(_within(geometry.gains, 0, 1) and geometry.gains[1] > 1e-3, "gains", "from 0 to 1")
    _require((rows == np.arange(n).repeat(2)).all(), "row_sources", "each row twice")
    partners = np.minimum(np.arange(n) ^ 1, n - 1)
    first, second = geometry.row_sources[..., 0], geometry.row_sources[..., 1]
    _require((second == first[:, partners]).all(), "row_sources", "the same for a pair of rows")
    _require(n % 2 == 0 or not geometry.row_weights[:, -1, 1].any(), "row_weights", "0 for no pair")
    _require(_has_unit_rows(geometry.row_weights), "row_weights", "pairs of unit length")
    _require((columns == np.arange(d)).all(), "column_sources", "each column once")
    _require((np.abs(geometry.column_signs) == 1).all(), "column_signs", "1 or -1")
    return geometry


def _check_counts(counts: Rows, name: str, alphabet: Alphabet) -> None:
    parent, slot, child, count = counts[:, 0], counts[:, 1], counts[:, 2], counts[:, -1]
    last, relatives = len(alphabet) - 1, np.column_stack([parent, counts[:, 3:-1]])
    are_symbols = _within(child, 0, last) and _within(relatives, NOBODY, last)
    _require(are_symbols and _within(count, 1, MOST_COUNT), name, "symbols and their counts")
    has_slot = (alphabet.first_slot[parent] <= slot) & (slot < alphabet.end_slot[parent])
    _require(np.where(parent == NOBODY, slot == 1, has_slot).all(), name, "of filled slots")


def _check_ancestor(ancestor: Ancestor, model: Model) -> None:
    alphabet, (fingerprint, *sizes, separation) = model.alphabet, ancestor
    most = len(alphabet.labels), len(alphabet.pairs), *model.counts.rows()
    fits = all(type(n) is int and 0 <= n <= whole for n, whole in zip(sizes, most, strict=True))
    _require(fits and ancestor.labels and isinstance(fingerprint, str), "ancestors", "parts of it")
    _separation(separation)
    counts = model.counts.first((ancestor.edge_rows, ancestor.neighbour_rows))
    symbols = np.r_[counts.edges[:, [0, 2]], counts.neighbours[:, [0, 2]]] - FIRST_LABEL
    pairs = symbols - len(alphabet.labels)
    are_its_own = ((symbols < ancestor.labels) | ((pairs >= 0) & (pairs < ancestor.pairs))).all()
    are_its_own &= _within(alphabet.pairs[: ancestor.pairs, 0], 0, ancestor.labels - 1)
    has_root = (counts.edges[:, 0] == NOBODY).any()
    _require(are_its_own and has_root, "ancestors", "whole in themselves")
