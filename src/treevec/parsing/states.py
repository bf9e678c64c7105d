"""Phrases as vectors while a sentence is parsed. A symbolic parser needs no such state."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.base import Codec
from treevec.codecs.registry import codec_class
from treevec.tree import Tree, from_layout

STATES = ("symbolic", "sraam", "compact")
SRAAM_SENTENCES = 5000
"""The principal components come from this many sentences at most, to save time."""

Vector = NDArray[np.float32]
Item = Any  # a word's tag as a str, a (tag, word) pair, or a phrase as its state holds it


class VectorState:
    """A phrase is its vector and nothing else, and a reduction is the codec's constructor."""

    def __init__(self, codec: Any, tags: list[str]) -> None:
        self.codec, self.dim = codec, codec.dim
        vectors = codec.encode(map(Tree, tags), lossy=True)
        self._tag_vectors = dict(zip(tags, vectors, strict=True))

    def reduce(self, label: str, children: Sequence[Item]) -> Item:
        # (S)RAAM takes leaves by their labels, in a channel of their own.
        by_label = self.codec._kind == "sraam"
        return self.codec.compose(label, children if by_label else self.whole(children))

    def vectors(self, items: Sequence[Item]) -> Vector:
        """What the networks see of each item, beside its label."""
        none = np.zeros(self.dim, np.float32)
        return np.array([none if isinstance(item, str) else item for item in items])

    def whole(self, items: Sequence[Item]) -> Vector:
        """Each item's vector as a tree of its own."""
        rows = [self._tag_vectors[item] if isinstance(item, str) else item for item in items]
        return np.array(rows, np.float32).reshape(-1, self.dim)


class EncodedState:
    """For word parsers of format 3, whose networks see the vector of each phrase's whole tree."""

    def __init__(self, codec: Codec) -> None:
        self.codec, self.dim = codec, codec.dim

    def reduce(self, label: str, children: Sequence[Item]) -> Item:
        layouts = (c.preorder() if isinstance(c, Tree) else (c, (1, 0)) for c in children)
        labels, arities = zip(*layouts, strict=True)
        return from_layout((label, *chain(*labels)), (len(children), *chain(*arities)))

    def vectors(self, items: Sequence[Item]) -> Vector:
        rows = [row for row, item in enumerate(items) if isinstance(item, Tree)]
        vectors = np.zeros((len(items), self.dim), np.float32)
        vectors[rows] = self.codec.encode([items[row] for row in rows], lossy=True, threads=1)
        return vectors


ParseState = VectorState | EncodedState


def fitted_codec(kind: str, trees: list[Tree], dim: int | str, seed: int) -> Codec:
    """The codec behind a parser's vectors. It has to take any tree that the parser may build."""
    options: dict[str, Any] = {"dim": dim, "seed": seed}
    if kind == "sraam":
        options |= {"lossy": True, "weighted": True}
        trees = trees if dim == "auto" else trees[:SRAAM_SENTENCES]
    return codec_class(kind)(**options).fit(trees)
