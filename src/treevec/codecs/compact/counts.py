"""How often each symbol fills each slot of each parent: what the decoder's priors are made from."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.alphabet import BUNDLE, MARKER, TEXT, Alphabet
from treevec.codecs.compact.census import Census, Node
from treevec.codecs.compact.slots import FAN, MORE, NAME
from treevec.hashing import utf8

Counts = NDArray[np.int64]
"""Sorted rows of (parent symbol or -1 for the root, slot, child symbol, count)."""


def familiar_alphabet(census: Census) -> Alphabet:
    """The alphabet without what occurred once, so that the corpus looks as new trees will."""
    nodes = census.nodes()
    labels: Counter[str] = Counter()
    for (label, _), count in nodes.items():
        labels[label] += count
    return Alphabet.of(
        (label, arity if count > 1 else 0)
        for (label, arity), count in nodes.items()
        if labels[label] > 1
    )


def count_symbols(census: Census, alphabet: Alphabet, familiar: Alphabet | None = None) -> Counts:
    """Count a census. Nodes outside `familiar` count twice: as they are, and as if unseen."""
    nodes = census.nodes()
    known = np.array([alphabet.symbol_of(*node) for node in nodes])
    usual = known if familiar is None else np.array([familiar.symbol_of(*node) for node in nodes])
    fallback = np.array([_fallback(node) for node in nodes])
    actual = np.where(known < 0, fallback, known)
    as_if_unseen = np.where(usual < 0, fallback, known)

    position = {node: index for index, node in enumerate(nodes)}
    edges = np.array(
        [
            (-1 if parent is None else position[parent], index, position[child], count)
            for (parent, index, child), count in census.edges.items()
        ]
    )
    seen, unseen = _symbol_edges(edges, actual), _symbol_edges(edges, as_if_unseen)
    rare = [node for node, symbol in zip(nodes, usual.tolist(), strict=True) if symbol < 0]
    return add_counts(seen, unseen[(seen != unseen).any(axis=1)], _name_edges(rare, alphabet))


def add_counts(*parts: Counts) -> Counts:
    """One table with the counts of all."""
    rows = np.concatenate(parts)
    rows = rows[np.lexsort(rows[:, 2::-1].T)]
    starts = np.flatnonzero(np.r_[True, (rows[1:, :3] != rows[:-1, :3]).any(axis=1)])
    return np.column_stack([rows[starts, :3], np.add.reduceat(rows[:, 3], starts)])


def _fallback(node: Node) -> int:
    label, arity = node
    return MARKER + min(arity, MORE) if arity else TEXT + min(len(utf8(label)), MORE)


def _symbol_edges(edges: Counts, symbols: NDArray[np.integer]) -> Counts:
    parent, index, child, count = edges.T
    bundled = index == FAN
    above = np.where(bundled, BUNDLE + FAN, np.where(parent < 0, -1, symbols[parent]))
    return np.column_stack([above, np.where(bundled, 1, 1 + index), symbols[child], count])


def _name_edges(nodes: list[Node], alphabet: Alphabet) -> Counts:
    """What these nodes put in a marker's NAME slot, and the bytes that their labels are made of."""
    names = Counter(alphabet.node_symbols(label, 0)[0] for label, arity in nodes if arity)
    spelled = Counter(b"".join(utf8(label) for label, _ in nodes))
    rows = [(MARKER + 1, NAME, symbol, count) for symbol, count in names.items()]
    rows += [(TEXT + 1, 1, byte, count) for byte, count in spelled.items()]
    return np.array(rows, np.int64).reshape(-1, 4)
