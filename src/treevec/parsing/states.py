"""What a reduced phrase is while a sentence is parsed: a symbolic tree, or a codec's vector."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.parallel import thread_count
from treevec.codecs.base import Codec
from treevec.codecs.registry import codec_class
from treevec.tree import Tree, from_layout

STATES = ("symbolic", "sraam", "compact")
SRAAM_SENTENCES = 5000
"""The principal components come from this many sentences at most, to save time."""

Vector = NDArray[np.float32]
Item = Any
"""A word's tag as a str, a (tag, word) pair, or a phrase as its state holds it."""


class ParseState(Protocol):
    """How phrases are built, shown to the networks, and read back at the end."""

    dim: int

    def reduce(self, label: str, children: Sequence[Item]) -> Item:
        """The phrase over some items."""

    def vectors(self, items: Sequence[Item]) -> Vector:
        """What the networks see of each item, beside its label."""

    def encode(self, phrases: list[Tree], threads: int | None) -> Vector:
        """The vectors that reducing these phrases would give."""

    def trees(self, finals: Sequence[Item], threads: int | None) -> list[Tree]:
        """The tree that each sentence's last item stands for."""


class SymbolicState:
    """Tepper's parse stack of trees. The networks see only their labels."""

    dim = 0

    def reduce(self, label: str, children: Sequence[Item]) -> Item:
        labels, arities = zip(
            *(tree.preorder() for tree in self.trees(children, None)), strict=True
        )
        return from_layout((label, *chain(*labels)), (len(children), *chain(*arities)))

    def vectors(self, items: Sequence[Item]) -> Vector:
        return np.zeros((len(items), 0), np.float32)

    def encode(self, phrases: list[Tree], threads: int | None) -> Vector:
        return self.vectors(phrases)

    def trees(self, finals: Sequence[Item], threads: int | None) -> list[Tree]:
        return [_as_tree(item) for item in finals]


class EncodedState(SymbolicState):
    """The networks see each phrase as its vector, and its tree is kept beside that.

    The vectors are those that composing would give, but a whole batch is encoded in one call. And
    the parse needs no decoding, so a sentence too long for its vector still gets its tree.
    """

    def __init__(self, codec: Any) -> None:
        self.codec, self.dim = codec, codec.dim

    def vectors(self, items: Sequence[Item]) -> Vector:
        rows = [row for row, item in enumerate(items) if isinstance(item, Tree)]
        vectors = np.zeros((len(items), self.dim), np.float32)
        vectors[rows] = self.encode([items[row] for row in rows], 1)
        return vectors

    def encode(self, phrases: list[Tree], threads: int | None) -> Vector:
        # These vectors need not decode, and `encode` would spend time on warning that they may not.
        return self.codec._encode(phrases, thread_count(threads))  # type: ignore[no-any-return]


class VectorState:
    """A phrase is its vector and nothing else, and a reduction is the codec's constructor."""

    def __init__(self, codec: Any, tags: list[str]) -> None:
        self.codec, self.dim = codec, codec.dim
        self._tag_vectors = dict(zip(tags, codec.encode(map(Tree, tags)), strict=True))

    def reduce(self, label: str, children: Sequence[Item]) -> Item:
        # (S)RAAM takes leaves by their labels, in a channel of their own.
        by_label = self.codec._kind == "sraam"
        return self.codec.compose(label, children if by_label else self.whole(children))

    def whole(self, items: Sequence[Item]) -> Vector:
        """Each item's vector as a tree of its own."""
        rows = [self._tag_vectors[item] if isinstance(item, str) else item for item in items]
        return np.array(rows, np.float32).reshape(-1, self.dim)

    def vectors(self, items: Sequence[Item]) -> Vector:
        none = np.zeros(self.dim, np.float32)
        return np.array([none if isinstance(item, str) else item for item in items])

    def encode(self, phrases: list[Tree], threads: int | None) -> Vector:
        return self.codec.encode(phrases, threads=threads)  # type: ignore[no-any-return]

    def trees(self, finals: Sequence[Item], threads: int | None) -> list[Tree]:
        results = self.codec.decode(self.whole(finals), threads=threads)
        return [
            Tree(item) if isinstance(item, str) else result.tree
            for item, result in zip(finals, results, strict=True)
        ]


def codec_of(state: ParseState) -> Codec | None:
    """The codec of a state's vectors, if it has any."""
    return state.codec if isinstance(state, VectorState | EncodedState) else None


def _as_tree(item: Item) -> Tree:
    if isinstance(item, tuple):
        return from_layout(item, (1, 0))
    return Tree(item) if isinstance(item, str) else item


def fitted_codec(kind: str, trees: list[Tree], dim: int | str, seed: int) -> Codec:
    """The codec behind a vector state. It has to take any tree that the parser may build."""
    options: dict[str, Any] = {"dim": dim, "seed": seed}
    if kind == "sraam":
        options |= {"lossy": True, "weighted": True}
        trees = trees if dim == "auto" else trees[:SRAAM_SENTENCES]
    return codec_class(kind)(**options).fit(trees)
