"""`Alphabet.symbols` for many trees at once.

Labels must be looked up in Python, holding the GIL, and that is what limits encoding. So one call
looks all of them up as if they were leaves, and a kernel then puts the arities in.
"""

from array import array
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from treevec.codecs.compact.alphabet import FIRST_LABEL, MARKER, Alphabet, Symbols, spell
from treevec.codecs.compact.kernels.jit import entry_point
from treevec.codecs.compact.kernels.rows import Array
from treevec.codecs.compact.slots import FAN
from treevec.tree import Tree


class _Leaves(dict[str, bytes]):
    """Each label's symbols as a leaf, packed as int32."""

    def __missing__(self, label: str) -> bytes:
        return array("i", spell(label)).tobytes()


class Transcriber:
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        packed = np.arange(FIRST_LABEL, len(alphabet), dtype=np.int32).view("V4").tolist()
        self._leaves = _Leaves(zip(alphabet.labels, packed, strict=False))
        self._filled = alphabet.end_slot - alphabet.first_slot

    def symbols(self, trees: Sequence[Tree]) -> Symbols:
        """The symbols of at least one tree, joined."""
        labels: list[str] = []
        counts = bytearray()
        try:
            for names, arities in map(Tree.preorder, trees):
                labels += names
                counts.extend(arities)
        except ValueError:  # an arity that is too large for a byte
            return self._with_wide_nodes(trees)
        narrow = np.frombuffer(counts, np.uint8)
        if narrow.max() > FAN:
            return self._with_wide_nodes(trees)
        # With two labels or more, itemgetter gives a tuple; the kernel never reads the extra one.
        leaves = np.frombuffer(b"".join(itemgetter(*labels, "")(self._leaves)), np.int32)
        written = np.empty(len(leaves) + len(labels), np.int32)
        tables = self._filled, self._alphabet.pair_row, self._alphabet.pair_table
        return written[: transcriber(*tables, leaves, narrow, written)]

    def _with_wide_nodes(self, trees: Sequence[Tree]) -> Symbols:
        parts: list[Symbols] = []
        for wide, run in groupby(trees, lambda tree: max(tree.preorder()[1]) > FAN):
            if wide:
                parts += [np.array(self._alphabet.symbols(tree), np.int32) for tree in run]
            else:
                parts.append(self.symbols(list(run)))
        return np.concatenate(parts)


@entry_point
def transcriber(
    filled: Array, pair_row: Array, pair_table: Array, leaves: Array, arities: Array, out: Array
) -> int:
    """Write each node's symbols to `out`, and return their number."""
    read = written = 0
    for node in range(len(arities)):
        arity, leaf = arities[node], leaves[read]
        if arity:
            pair = pair_table[pair_row[leaf - FIRST_LABEL], arity] if leaf >= FIRST_LABEL else -1
            out[written] = pair if pair >= 0 else MARKER + arity
            written += 1
            if pair >= 0:
                read += 1
                continue
        waiting = 1
        while waiting:
            out[written] = leaves[read]
            waiting += filled[leaves[read]] - 1
            read, written = read + 1, written + 1
    return written
