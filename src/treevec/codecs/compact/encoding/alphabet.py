"""Trees as sequences of symbols, and back.

A symbol stands for one filler, and says which slots below it are filled, so a tree of symbols is
written in preorder with nothing else. The first symbols are the same in every codec, and let any
tree be written; the rest are the labels and (label, arity) pairs seen in `fit`.

Every stored vector's bits depend on this module: what it computes may never change.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.hashing import utf8
from treevec._plumbing.storage import pack_labels
from treevec.codecs.compact.encoding.slots import (
    FAN,
    MORE,
    NAME,
    SHELVED,
    SLOTS,
    Slots,
    groups_opened,
)
from treevec.tree import Tree, from_layout, links

Symbols = NDArray[np.int32]

ARITIES = MORE + 1  # symbols tell arities 0 to 32 apart; 33 stands for every larger one

# Symbols 0 to 255 are bytes. Each kind below is followed by one symbol for each arity.
TEXT = 256  # a leaf that is spelled out: its children are its UTF-8 bytes
MARKER = TEXT + ARITIES  # an inner node whose label sits, as a leaf, in the NAME slot
BUNDLE = MARKER + ARITIES  # up to 32 children of a wide node
SHELF = BUNDLE + ARITIES  # up to 32 bundles or shelves
FIRST_LABEL = SHELF + ARITIES

HOLE, QUOTE = BUNDLE, MARKER
"""A bundle and a marker of no children occur in no tree, so decoding/parts.py gives them a use."""


class Alphabet:
    """The symbols of one codec: the built-in ones, a leaf for each label, then each inner pair.

    Attributes:
        labels: The labels that have fillers.
        pairs: A row (index in `labels`, arity) for each inner node that has a filler, sorted.
        arity, label_of: For each symbol; `label_of` is -1 for a built-in one.
        first_slot, end_slot: The run of slots that each symbol fills.
    """

    def __init__(self, labels: Sequence[str], pairs: NDArray[np.int32]) -> None:
        self.labels, self.pairs = list(labels), pairs
        built_in = np.r_[np.zeros(TEXT, int), np.tile(np.arange(ARITIES), 4)]
        self.arity = np.r_[built_in, np.zeros(len(labels), int), pairs[:, 1]].astype(np.int32)
        self.label_of = np.r_[np.full(FIRST_LABEL, -1), np.arange(len(labels)), pairs[:, 0]]
        self.first_slot = np.ones(len(self), np.int32)
        self.first_slot[SHELF:FIRST_LABEL] = SHELVED
        self.end_slot = np.minimum(self.first_slot + self.arity, SLOTS)
        self.first_slot[MARKER:BUNDLE] = NAME

    @cached_property
    def families(self) -> Symbols:
        """For each symbol, one that stands for it at any arity: for a label, its leaf."""
        built_in = np.r_[np.arange(TEXT), np.arange(TEXT, FIRST_LABEL, ARITIES).repeat(ARITIES)]
        return np.array(np.r_[built_in, FIRST_LABEL + self.label_of[FIRST_LABEL:]], np.int32)

    @cached_property
    def label_index(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def label_array(self) -> NDArray[np.object_]:
        return np.array(self.labels, object)

    @cached_property
    def packed(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The labels' bytes joined, and where each one ends."""
        packed = pack_labels("labels", self.labels)
        return packed["labels.bytes"], packed["labels.ends"]

    @cached_property
    def _pair_symbols(self) -> dict[tuple[int, int], int]:
        numbered = enumerate(self.pairs.tolist(), len(self) - len(self.pairs))
        return {(label, arity): symbol for symbol, (label, arity) in numbered}

    @classmethod
    def of(cls, seen: Iterable[tuple[str, int]]) -> "Alphabet":
        """The alphabet for these (label, arity) pairs, whatever their order."""
        distinct = {(label, min(arity, MORE)) for label, arity in seen}
        labels = sorted({label for label, _ in distinct})
        index = {label: position for position, label in enumerate(labels)}
        pairs = sorted((index[label], arity) for label, arity in distinct if arity)
        return cls(labels, np.array(pairs, np.int32).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.arity)

    def slots(self, symbol: int) -> range:
        """The slots that are filled below a symbol."""
        return range(self.first_slot[symbol], self.end_slot[symbol])

    def paths(self, symbols: Iterable[int]) -> Iterator[Slots]:
        """Where each of a tree's symbols sits."""
        waiting: list[Slots] = [()]
        for symbol in symbols:
            path = waiting.pop()
            yield path
            waiting += [(*path, slot) for slot in reversed(self.slots(symbol))]

    def keys(self) -> list[bytes]:
        """A name for each symbol that does not depend on the rest of the alphabet."""
        labels = map(self.labels.__getitem__, self.label_of[FIRST_LABEL:].tolist())
        named = zip(self.arity[FIRST_LABEL:].tolist(), labels, strict=True)
        built_in = [b"symbol %d" % symbol for symbol in range(FIRST_LABEL)]
        return built_in + [b"label %d %b" % (arity, utf8(label)) for arity, label in named]

    def symbol_of(self, label: str, arity: int) -> int:
        """The symbol for a (label, arity), or -1 if it has none."""
        index = self.label_index.get(label, -1)
        if arity:
            return self._pair_symbols.get((index, min(arity, MORE)), -1)
        return FIRST_LABEL + index if index >= 0 else -1

    def node_symbols(self, label: str, arity: int) -> list[int]:
        """The symbols that a node is written as, before those of its children."""
        if (symbol := self.symbol_of(label, arity)) >= 0:
            return [symbol]
        return [MARKER + min(arity, MORE), *self.node_symbols(label, 0)] if arity else spell(label)

    def symbols(self, tree: Tree) -> list[int]:
        """A tree's symbols in preorder."""
        labels, arities = tree.preorder()
        written: list[int] = []
        for label, arity, (parent, index) in zip(labels, arities, links(arities), strict=True):
            if index >= FAN:
                written += group_symbols(index, arities[parent])
            written += self.node_symbols(label, arity)
        return written

    def tree(self, symbols: Symbols) -> Tree:
        """The tree that symbols spell. A damaged vector may give any, so every sequence has one."""
        names = [self.labels[label] if label >= 0 else "" for label in self.label_of[symbols]]
        filled = (self.end_slot[symbols] - self.first_slot[symbols]).tolist()
        return _unspell(symbols.tolist(), names, filled)


def spell(label: str) -> list[int]:
    """A label as a TEXT symbol over its bytes. Long ones are bundled under more TEXT symbols."""
    data = utf8(label)
    written = [TEXT + min(len(data), MORE), *data[:FAN]]
    for start in range(FAN, len(data), FAN):
        written += [*group_symbols(start, len(data), TEXT), *data[start : start + FAN]]
    return written


def group_symbols(index: int, arity: int, bundle: int = BUNDLE) -> list[int]:
    """The symbols that are written before child `index` of a wide node."""
    return [(SHELF if shelf else bundle) + size for shelf, size in groups_opened(index, arity)]


def _unspell(symbols: list[int], names: list[str], filled: list[int]) -> Tree:
    labels: list[str] = []
    arities: list[int] = []
    spellings: dict[int, bytearray] = {}
    waiting = [(-1, False)]  # for each open slot: the node it serves, and whether it is its name
    for symbol, name, count in zip(symbols, names, filled, strict=True):
        owner, naming = waiting.pop()
        if naming:
            spelling = spellings.setdefault(owner, bytearray())
            spelling += bytes([symbol]) if symbol < TEXT else utf8(name)
        elif owner < 0 or not BUNDLE <= symbol < FIRST_LABEL:
            if owner >= 0:
                arities[owner] += 1
            owner, naming = len(labels), TEXT <= symbol < MARKER
            labels.append(name)
            arities.append(0)
        if count:
            waiting += [(owner, naming)] * count
            if MARKER <= symbol < BUNDLE:
                waiting[-1] = (owner, True)
    for node, spelling in spellings.items():
        try:
            labels[node] = spelling.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:  # a misread byte; the certificate will fail
            labels[node] = spelling.decode("utf-8", "replace")
    return from_layout(tuple(labels), tuple(arities))
