"""A codec's constants, laid out for the kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.geometry import Floats, Geometry
from treevec.codecs.compact.kernels.lanes import LANES, WIDE, padded
from treevec.codecs.compact.kernels.rows import Array, aligned
from treevec.codecs.compact.priors import ANYTHING, BROADEST, BYTES, GROUPS, Priors
from treevec.codecs.compact.slots import SLOTS, Slots
from treevec.parallel import single_threaded_blas

SHORT_LIST = 64
"""Symbols scored one by one in a context; all others count as one Gaussian."""

LONGEST_LIST = 256
"""Bytes and groups are few enough to list whole."""

NEVER = np.float32(-1e30)
"""The log prior of padding."""

SLOT_ROW = padded(SLOTS)


class Code(NamedTuple):
    """The geometry and the symbols' slots."""

    filler_dim: int
    root: Array
    fillers: Array  # (symbols, padded d)
    first_slot: Array
    end_slot: Array
    gains: Array
    row_sources: Array
    row_weights: Array
    scaled_weights: Array  # row_weights times the slot's gain
    row_starts: Array  # row_sources, as offsets into a flat, padded matrix
    slot_roles: Array  # (slots, n): gain Q root
    only_child_roles: Array  # the same for the first child of the node in each slot
    twists: Array  # (slots, 2 d): what a parent's twist index becomes in a slot
    twist_columns: Array
    twist_signs: Array

    @classmethod
    def of(cls, alphabet: Alphabet, geometry: Geometry) -> "Code":
        d = geometry.shape[1]
        twists = geometry.column_sources + d * (geometry.column_signs < 0)

        def roles_below(path: Slots) -> Floats:
            return np.array([geometry.place((slot, *path))[0] for slot in range(SLOTS)], np.float32)

        return cls(
            filler_dim=d,
            root=geometry.root.copy(),
            fillers=np.pad(geometry.fillers, ((0, 0), (0, padded(d) - d))),
            first_slot=alphabet.first_slot.astype(np.int8),
            end_slot=alphabet.end_slot.astype(np.int8),
            gains=geometry.gains.copy(),
            row_sources=geometry.row_sources.astype(np.uint32),
            row_weights=geometry.row_weights.copy(),
            scaled_weights=geometry.row_weights * geometry.gains[:, None, None],
            row_starts=(geometry.row_sources * padded(d, WIDE)).astype(np.int32),
            slot_roles=roles_below(()),
            only_child_roles=roles_below((1,)),
            twists=np.hstack([twists, (twists + d) % (2 * d)]).astype(np.uint32),
            twist_columns=np.tile(np.arange(d, dtype=np.uint32), 2),
            twist_signs=np.repeat([1, -1], d).astype(np.float32),
        )


class Lists(NamedTuple):
    """Lists of symbols in blocks of eight, so that eight are scored at once."""

    starts: Array  # each list's first block
    symbols: Array  # (blocks, 8)
    log_priors: Array  # (blocks, 8)
    columns: Array  # (blocks, d * 8): the fillers, transposed

    @classmethod
    def of(cls, lists: list[tuple[NDArray[np.integer], Floats]], fillers: Floats) -> "Lists":
        starts = np.cumsum([0] + [padded(len(listed)) for listed, _ in lists])
        symbols = np.zeros(starts[-1], np.int32)
        log_priors = np.full(starts[-1], NEVER)
        for start, (listed, prior) in zip(starts, lists, strict=False):
            symbols[start : start + len(listed)] = listed
            log_priors[start : start + len(listed)] = np.log(prior)
        blocks = symbols.reshape(-1, LANES)
        columns = fillers[blocks].transpose(0, 2, 1).reshape(len(blocks), -1)
        return cls(
            starts // LANES, blocks, log_priors.reshape(-1, LANES), aligned(columns.shape, columns)
        )


class Contexts(NamedTuple):
    """The priors: a short list for each context, a summary of the rest, and `Priors`' own rows."""

    lists: Lists
    log_rest: Array  # the log of the mass that is not listed
    rest_opens: Array  # (contexts, slots): how likely an unlisted symbol is to fill each slot
    likeliest_leaf: Array
    first_entry: Array
    of_entry: Array
    starts: Array
    symbols: Array
    shares: Array
    broader: Array
    leftover: Array
    broadest: Array

    @classmethod
    def of(cls, alphabet: Alphabet, priors: Priors, fillers: Floats) -> "Contexts":
        lists = _short_lists(priors)
        rest, rest_opens = _unlisted(alphabet, priors, lists)
        is_leaf = alphabet.first_slot == alphabet.end_slot
        any_leaf = int((priors.broadest[ANYTHING] * is_leaf).argmax())
        leaves = [next(iter(listed[is_leaf[listed]]), any_leaf) for listed, _ in lists]
        return cls(
            Lists.of(lists, fillers),
            np.log(rest).astype(np.float32),
            rest_opens.astype(np.float32),
            np.array(leaves, np.int32),
            priors.first_entry,
            priors.contexts,
            priors.starts,
            priors.symbols,
            priors.shares,
            priors.broader,
            priors.leftover,
            priors.broadest,
        )


class Index(NamedTuple):
    """The whole alphabet, in cells around centres, so that a search reads only the nearest."""

    centres: Lists  # one list, whose symbols number the cells
    cells: Lists

    @classmethod
    def of(cls, priors: Priors, fillers: Floats) -> "Index":
        prior = priors.broadest[ANYTHING]
        legal = np.flatnonzero(prior)
        centres = fillers[legal[:: max(1, int(np.sqrt(len(legal)) / 3))]]
        with single_threaded_blas():
            parts = np.array_split(fillers[legal], 1 + len(legal) // 2048)
            cell = np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts])
        ends = np.cumsum(np.bincount(cell, minlength=len(centres)))
        members = np.split(legal[cell.argsort(kind="stable")], ends[:-1])
        return cls(
            Lists.of([(np.arange(len(centres)), np.ones(len(centres)))], centres),
            Lists.of([(symbols, prior[symbols]) for symbols in members], fillers),
        )


def _short_lists(priors: Priors) -> list[tuple[NDArray[np.integer], Floats]]:
    """Each context's likeliest symbols, likeliest first, with their probabilities."""
    lists: list[tuple[NDArray[np.integer], Floats]] = []
    for context in range(len(priors)):
        if context < BROADEST:
            symbols = np.flatnonzero(priors.broadest[context])
        else:
            symbols = np.union1d(priors.counted(context)[0], lists[priors.broader[context]][0])
        prior = priors.probabilities(context, symbols)
        length = LONGEST_LIST if context in (ANYTHING, BYTES, GROUPS) else SHORT_LIST
        best = np.argsort(-prior, kind="stable")[:length]
        lists.append((symbols[best], prior[best]))
    return lists


def _unlisted(
    alphabet: Alphabet, priors: Priors, lists: list[tuple[NDArray[np.integer], Floats]]
) -> tuple[Floats, Floats]:
    def opens(symbols: NDArray[np.integer], mass: Floats) -> Floats:
        begun = np.bincount(alphabet.first_slot[symbols], mass, SLOT_ROW)
        return np.cumsum(begun - np.bincount(alphabet.end_slot[symbols], mass, SLOT_ROW))

    whole = [opens(np.arange(len(alphabet)), prior) for prior in priors.broadest]
    for context in range(BROADEST, len(priors)):
        inherited = priors.leftover[context] * whole[priors.broader[context]]
        whole.append(opens(*priors.counted(context)) + inherited)
    # Some mass is always left, to stand for a belief that is simply wrong.
    rest = np.maximum([1 - prior.sum() for _, prior in lists], 1e-4)
    unlisted = np.array(whole) - [opens(*listed) for listed in lists]
    # Rounding must not pass for a chance: enough filled slots would multiply it up to certainty.
    return rest, np.where(unlisted > 1e-12, unlisted / rest[:, None], 0).clip(max=1)
