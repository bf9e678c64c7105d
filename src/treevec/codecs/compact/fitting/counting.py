"""From a corpus's summary, which counts labels, to the decoder's counts, which count symbols."""

from collections import Counter
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.hashing import utf8
from treevec.codecs.compact.encoding.alphabet import BUNDLE, MARKER, TEXT, Alphabet
from treevec.codecs.compact.encoding.slots import FAN, MORE, NAME
from treevec.codecs.compact.fitting.summary import Node, Summary
from treevec.codecs.compact.priors.counts import NOBODY, Counts, Rows, tally


def familiar_alphabet(summary: Summary, too_few: Counter[Node | str] | None = None) -> Alphabet:
    """The alphabet without what occurred once, so that the corpus looks as new trees will.

    `too_few` may give a node or a label a higher count that it must exceed.
    """
    nodes, labels, floor = summary.nodes(), Counter[str](), (too_few or Counter[Node | str]()).get
    for (label, _), count in nodes.items():
        labels[label] += count
    return Alphabet.of(
        (label, arity if count > floor((label, arity), 1) else 0)
        for (label, arity), count in nodes.items()
        if labels[label] > floor(label, 1)
    )


def count_symbols(summary: Summary, alphabet: Alphabet, *familiar: Alphabet) -> Counts:
    """Count a corpus in an alphabet's symbols.

    A node that no `familiar` alphabet has is counted twice: as its own symbol, and as the marker
    or spelling that it would be if it were unseen. That teaches the decoder where new labels occur.
    """
    nodes = summary.nodes()
    known = np.array([alphabet.symbol_of(*node) for node in nodes])
    usual = np.max([[a.symbol_of(*node) for node in nodes] for a in familiar or [alphabet]], axis=0)
    usual[known < 0] = -1
    rare = list(compress(nodes, (usual < 0).tolist()))
    fallback = np.zeros(len(nodes), np.int64)
    fallback[usual < 0] = list(map(_fallback, rare))

    edges = summary.edges()
    seen = _in_symbols(edges, np.where(known < 0, fallback, known), alphabet)
    as_if_unseen = _in_symbols(edges, np.where(usual < 0, fallback, known), alphabet)
    neighbours = tally(seen, as_if_unseen[(seen != as_if_unseen)[:, :3].any(axis=1)])
    plain = tally(neighbours[:, [0, 1, 2, -1]], _name_edges(rare, alphabet))
    return Counts(plain, neighbours, _marked_edges(edges, list(nodes), known < 0, alphabet))


def _fallback(node: Node) -> int:
    label, arity = node
    return MARKER + min(arity, MORE) if arity else TEXT + min(len(utf8(label)), MORE)


def _in_symbols(edges: Rows, symbols: NDArray[np.integer], alphabet: Alphabet) -> Rows:
    parent, index, child, left, grandparent, count = edges.T
    families, bundled = np.r_[alphabet.families[symbols], NOBODY], index == FAN
    above = np.where(bundled, BUNDLE + FAN, np.r_[symbols, NOBODY][parent])
    slot = np.where(bundled, 1, 1 + index)
    history = families[left], families[grandparent]
    return np.column_stack([above, slot, symbols[child], *history, count])


def _marked_edges(
    edges: Rows, nodes: list[Node], is_unseen: NDArray[np.bool_], alphabet: Alphabet
) -> Rows:
    parent, index, child, *_, count = edges[edges[:, 0] != NOBODY].T
    leaves = np.array([alphabet.symbol_of(label, 0) if arity else -1 for label, arity in nodes])
    wanted = (is_unseen[parent] | is_unseen[child]) & (leaves[parent] >= 0) & (leaves[child] >= 0)
    above = np.where(index == FAN, NOBODY, leaves[parent])
    return tally(np.column_stack([above, 1 + index, leaves[child], count])[wanted])


def _name_edges(nodes: list[Node], alphabet: Alphabet) -> Rows:
    """What these nodes put in a marker's NAME slot, and the bytes that their labels are made of."""
    names = Counter(alphabet.node_symbols(label, 0)[0] for label, arity in nodes if arity)
    spelled = Counter(b"".join(utf8(label) for label, _ in nodes))
    rows = [(MARKER + 1, NAME, symbol, count) for symbol, count in names.items()]
    rows += [(TEXT + 1, 1, byte, count) for byte, count in spelled.items()]
    return np.array(rows, np.int64).reshape(-1, 4)
