"""A codec's constants, laid out for the native core. native/interface.h says what each is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.priors import shortlists
from treevec.codecs.compact.priors.contexts import ANYTHING, BROADEST, ContextPriors
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors
from treevec.codecs.compact.priors.shortlists import Lists, Reals

Tables = dict[str, Any]

NEVER = -1e30  # the log of no chance
BYTE_ZERO, BYTE_UNIT, TABLED_SLOTS = 128, 127, 4  # as in native/interface.h

MOST_TABLED_DEPTH, MOST_TABLED_FLOATS = 5, 2**16
"""The latter is for the deepest level. A larger table of roles would not stay in the cache."""

CELL_SIZE = 1 / 3
"""Of the square root of the symbols' number. Larger cells miss fewer symbols, and read slower."""


def geometry_tables(alphabet: Alphabet, geometry: Geometry, dim: int, lanes: int) -> Tables:
    rows, columns = geometry.shape
    weights = geometry.row_weights.transpose(0, 2, 1)
    sources = _padded(geometry.column_sources, lanes)
    sources[:, columns:] = np.arange(columns, sources.shape[1])
    return {
        "dim": dim,
        "rows": rows,
        "columns": columns,
        "role_length": _whole_lanes(rows, lanes),
        "filler_length": _whole_lanes(columns, lanes),
        "symbol_count": len(alphabet),
        "first_slot": alphabet.first_slot.astype(np.uint8),
        "end_slot": alphabet.end_slot.astype(np.uint8),
        "root": _padded(geometry.root, lanes),
        "fillers": _padded(geometry.fillers, lanes),
        "gains": geometry.gains.copy(),
        "row_sources": _padded(geometry.row_sources.transpose(0, 2, 1), lanes),
        "row_weights": _padded(weights, lanes),
        "gained_weights": _padded(weights * geometry.gains[:, None, None], lanes),
        "column_sources": sources,
        "column_targets": sources.argsort(axis=1).astype(np.int32),
        "column_signs": _padded(geometry.column_signs, lanes),
        "child_roles": _padded(geometry.roles_below(()), lanes),
        "grandchild_roles": _padded(geometry.roles_below((1,)), lanes),
        **_tabled_roles(geometry, lanes),
    }


def _tabled_roles(geometry: Geometry, lanes: int) -> Tables:
    """The roles of short paths, in the order that native/interface.h gives."""
    sources = geometry.row_sources[1 : 1 + TABLED_SLOTS]
    weights = geometry.row_weights[1 : 1 + TABLED_SLOTS]
    levels = [geometry.root[None]]
    while len(levels) <= MOST_TABLED_DEPTH and levels[-1].size * TABLED_SLOTS <= MOST_TABLED_FLOATS:
        mixed = levels[-1][:, sources] * weights
        levels.append((mixed[..., 0] + mixed[..., 1]).reshape(-1, len(geometry.root)))
    return {"tabled_roles": _padded(np.concatenate(levels), lanes), "tabled_depth": len(levels) - 1}


def prior_tables(decoder_priors: DecoderPriors, lanes: int) -> Tables:
    """What the first attempt at decoding needs too."""
    alphabet, priors, lists = decoder_priors.alphabet, decoder_priors.plain, decoder_priors.lists
    fillers = decoder_priors.fillers
    mass, slots = shortlists.unlisted(alphabet, priors, lists)
    columns, first_pair = fillers.shape[1], FIRST_LABEL + len(alphabet.labels)
    inner = alphabet.pairs[:, 0].searchsorted(np.arange(len(alphabet.labels) + 1))
    pairs = _as_byte_pairs(fillers)
    return {
        "for_parts": int(decoder_priors.for_parts),
        "search_noise": 1 / (columns * (len(alphabet) ** (2 / columns) - 1)),
        "first_entry": priors.first_entry,
        "entry_contexts": priors.contexts,
        **_in_blocks("likeliest", lists, len(priors), pairs, lanes),
        "log_unlisted": _log(mass),
        "unlisted_slots": _padded(slots.astype(np.float32), lanes),
        "likeliest_leaves": shortlists.likeliest_leaves(alphabet, priors, lists).astype(np.int32),
        **_counts_by_symbol(priors, len(alphabet)),
        "broader": priors.broader,
        "leftover": priors.leftover.astype(np.float32),
        "broadest": priors.broadest.astype(np.float32),
        **_index(priors.broadest[ANYTHING], fillers, pairs, lanes),
        "families": alphabet.families,
        "first_inner": (first_pair + inner).astype(np.int32),
    }


def history_tables(decoder_priors: DecoderPriors, lanes: int) -> Tables:
    """What later attempts add."""
    histories, priors = decoder_priors.histories, decoder_priors.plain
    seen = Lists(priors.owners(), priors.symbols.astype(int), priors.shares)
    seen = seen.picked(priors.broader[seen.owners] < BROADEST)
    return {
        "context_count": len(decoder_priors.plain),
        "starts": histories.starts.astype(np.int32),
        "neighbours": histories.neighbours.astype(np.int32),
        "log_priors": _log(histories.listed),
        "log_rest": _log(histories.rest),
        **_in_blocks("seen", seen, len(priors), _as_byte_pairs(decoder_priors.fillers), lanes),
    }


def _counts_by_symbol(priors: ContextPriors, symbol_count: int) -> Tables:
    contexts = priors.owners()
    order = (priors.symbols * np.int64(len(priors)) + contexts).argsort()
    starts = np.r_[0, np.cumsum(np.bincount(priors.symbols, minlength=symbol_count))]
    return {
        "counted_starts": starts.astype(np.int32),
        "counted_contexts": contexts[order].astype(np.int32),
        "counted_shares": priors.shares[order].astype(np.float32),
    }


def _as_byte_pairs(fillers: Floats) -> NDArray[np.uint16]:
    """The fillers in bytes, two columns to an item, and then a filler of zeros for padding."""
    count, columns = fillers.shape
    rounded = np.full((count + 1, columns + columns % 2), BYTE_ZERO, np.uint8)
    rounded[:count, :columns] = np.rint(fillers * BYTE_UNIT + BYTE_ZERO)
    return rounded.view(np.uint16)


def _index(prior: Reals, fillers: Floats, pairs: NDArray[np.uint16], lanes: int) -> Tables:
    """All symbols in cells around some of their number, so that a search reads only the nearest."""
    legal = np.flatnonzero(prior)
    centres = legal[:: max(1, int(CELL_SIZE * np.sqrt(len(legal))))]
    directions = fillers[centres].T.copy()
    parts = np.array_split(fillers[legal], 1 + len(legal) // 256)
    cell = np.concatenate([(part @ directions).argmax(axis=1) for part in parts])
    members = Lists(cell, legal, prior[legal]).picked(cell.argsort(kind="stable"))
    all_centres = Lists(np.zeros(len(centres), int), centres, np.ones(len(centres)))
    tables = {"cell_count": len(centres), **_in_blocks("centres", all_centres, 1, pairs, lanes)}
    return tables | _in_blocks("cells", members, len(centres), pairs, lanes)


def _in_blocks(
    name: str, lists: Lists, count: int, pairs: NDArray[np.uint16], lanes: int
) -> Tables:
    """`count` lists as a `Lists` of native/interface.h. Padding is the symbol -1."""
    starts = np.r_[0, np.cumsum(-(-np.bincount(lists.owners, minlength=count) // lanes))]
    symbols, priors = np.full(starts[-1] * lanes, -1, np.int32), np.zeros(starts[-1] * lanes)
    places = starts[lists.owners] * lanes + lists.places()
    symbols[places], priors[places] = lists.symbols, lists.priors
    blocks = pairs.take(symbols.reshape(-1, lanes), axis=0).transpose(0, 2, 1)
    tables = {"starts": starts.astype(np.int32), "symbols": symbols, "log_priors": _log(priors)}
    tables["fillers"] = _padded(blocks, lanes).view(np.uint8)
    return {f"{name}.{key}": table for key, table in tables.items()}


def _log(values: Floats) -> NDArray[np.float32]:
    logs = np.full(values.shape, NEVER, np.float32)
    return np.log(values, out=logs, where=values > 0, casting="same_kind")


def _whole_lanes(count: int, lanes: int) -> int:
    return -(-count // lanes) * lanes


def _padded(array: NDArray[Any], lanes: int) -> NDArray[Any]:
    """A copy whose rows are whole lanes, and start on cache lines so that no load straddles two."""
    shape = (*array.shape[:-1], _whole_lanes(array.shape[-1], lanes))
    spare = np.zeros(int(np.prod(shape)) + 64, array.dtype)
    start = -spare.ctypes.data % 64 // array.itemsize
    padded = spare[start : start + len(spare) - 64].reshape(shape)
    padded[..., : array.shape[-1]] = array
    return padded
