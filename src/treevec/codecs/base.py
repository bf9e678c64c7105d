"""The interface that every codec shares. docs/architecture.md says how to write one."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.parallel import batches, thread_count
from treevec._plumbing.storage import Storable, Stored, Tensors, as_pickle, digest
from treevec.codecs.rows import as_rows
from treevec.errors import TreevecError
from treevec.tree import Tree, each_tree, naming_origins

Vectors = NDArray[np.float32]
Mask = NDArray[np.bool_]

NUMBERS_AT_ONCE = 2**22
MOST_NAMED = 10
OTHERWISE = "For a row all the same, pass lossy=True"

DEFINED_KINDS: dict[str, type["Codec"]] = {}
"""Each codec class that has been imported, by the name in its files."""


@dataclass(frozen=True, slots=True)
class Decoded:
    """What one vector decoded to.

    >>> codec = treevec.CompactCodec(dim=64).fit([Tree("fox")])
    >>> codec.decode(codec.encode([Tree("fox")]))
    [Decoded(tree=Tree('fox'), exact=True, residual=0.0, confidence=1.0)]

    Attributes:
        tree: The best tree found.
        exact: True only if the vector is this tree's, and passed a check against all others.
        residual: The share of the vector's norm that the tree leaves unexplained.
        confidence: From 0 to 1, how likely the tree is to be right. Codecs with no such measure
            give 1 when `exact`, and 0 otherwise.
    """

    tree: Tree
    exact: bool
    residual: float
    confidence: float


class Risks(NamedTuple):
    """Which trees must be decoded to be sure of, and which are not even worth that."""

    doubted: Mask
    hopeless: Mask


class Codec(Storable):
    """Trees into vectors and back: `fit` once, then `encode` and `decode`.

    >>> isinstance(treevec.CompactCodec(), Codec)
    True

    A subclass sets `_kind`, and writes `dim`, `_fit`, `_encode`, `_decode`, `_state` and
    `_restore`. Those names are as lasting as the public ones; they are for treevec to call.
    """

    _kind: ClassVar[str]
    """The name in stored files."""

    _format_version: ClassVar[int] = 1
    """Of the files that `save` writes. `treevec.load` refuses later ones."""

    _compares = False
    """Whether near vectors are near trees, so that search needs no fragment vectors beside them."""

    _always_lossy = False
    """Whether the user made this codec with `lossy=True`."""

    _fitted = False
    _fingerprint: str | None = None

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):
            DEFINED_KINDS[cls._kind] = cls

    @property
    @abstractmethod
    def dim(self) -> int:
        """The width of the vectors."""

    def fit(self, trees: Iterable[Tree], *, progress: bool = False) -> Self:
        """Learn from trees, forgetting any earlier fit, and return the codec.

        >>> treevec.CompactCodec(dim="auto").fit([Tree("fox")]).dim
        64

        Args:
            trees: They are read once, so a generator will do.
            progress: Whether a slow fit draws a bar on the terminal.

        Raises:
            TreevecError: If there are no trees, or this kind of codec cannot hold them.
        """
        stream = each_tree(trees)
        first = next(stream, None)
        if first is None:
            raise TreevecError("there are no trees to fit on: give at least one")
        self._fit(chain([first], stream), progress)
        self._fitted, self._fingerprint = True, None
        return self

    def encode(
        self, trees: Iterable[Tree], *, lossy: bool = False, threads: int | None = None
    ) -> NDArray[np.float32]:
        """A float32 row for each tree, from which it will come back.

        >>> treevec.TPRCodec(20, 10).fit([Tree("fox")]).encode([Tree("fox")] * 3).shape
        (3, 200)

        Args:
            trees: Any number of trees, or one.
            lossy: Give a row for every tree, whatever becomes of it, and check none. A tree that
                the codec cannot write at all gets zeros.
            threads: By default, one for each core.

        Raises:
            TreevecError: If the codec is not fitted, or some trees would not come back. It names
                them, and what to change.
        """
        self._require_fit()
        batch, count = list(each_tree(trees)), thread_count(threads)
        if lossy or self._always_lossy:
            return self._encode_lossily(batch, count)
        with naming_origins(batch):
            vectors, returns = self._tried(batch, count)
        self._refuse_lost(batch, returns)
        return vectors

    def decode(self, vectors: ArrayLike, *, threads: int | None = None) -> list[Decoded]:
        """Turn vectors back into trees, with one `Decoded` for each row.

        >>> codec = treevec.TPRCodec(20, 10).fit([Tree("fox")])
        >>> codec.decode(3 * codec.encode([Tree("fox")]))[0].tree
        Tree('fox')

        Args:
            vectors: Rows of an array, list or tensor, or one row, at any positive scale.
            threads: By default, one for each core.
        """
        self._require_fit()
        return self._decode(*as_rows(vectors, self.dim), thread_count(threads))

    def will_return(self, trees: Iterable[Tree]) -> NDArray[np.bool_]:
        """Whether each tree would come back from its vector, found by trying it.

        >>> codec = treevec.TPRCodec(20, 10).fit([Tree("fox")])
        >>> codec.will_return([Tree("fox"), Tree("unseen")]).tolist()
        [True, False]

        Args:
            trees: Any number of trees, or one.

        Returns:
            True for each that comes back `exact`, or for a lossy codec, equal. A tree that the
            codec refuses to encode is False.
        """
        self._require_fit()
        answers, threads = [np.zeros(0, bool)], thread_count(None)
        for batch in batches(each_tree(trees), max(1, NUMBERS_AT_ONCE // self.dim)):
            answers.append(self._tried(batch, threads, every=True, lossy=True)[1])
        return np.concatenate(answers)

    def diagnose(self, tree: Tree) -> str:
        """Say in a sentence or two whether a tree comes back and, if not, why and what to change.

        >>> codec = treevec.CompactCodec(dim=64).fit([Tree("fox")])
        >>> codec.diagnose(Tree("fox")), codec.diagnose(Tree("fox" * 20)).partition(":")[0]
        ('none: it comes back exactly', 'spelling')

        Args:
            tree: The original, not what a vector decoded to.

        Returns:
            "none", or for the compact codec another cause (size, depth, spelling or roles), then a
            colon and what to do. The tree came back when tried at any width that this suggests.
        """
        if not self.will_return([tree])[0]:
            return self._obstacle(tree)
        how = ", though a lossy codec never reports exact" if is_lossy(self) else " exactly"
        return f"none: it comes back{how}"

    @property
    def fingerprint(self) -> str:
        """A hash of all that encoding depends on: codecs that share it give the same vectors."""
        self._require_fit()
        if self._fingerprint is None:
            parameters, tensors = self._encoding_state()
            self._fingerprint = digest({"kind": self._kind, "parameters": parameters}, tensors)
        return self._fingerprint

    @property
    def ancestors(self) -> tuple[str, ...]:
        """The fingerprints of the codecs that this one extends, whose vectors it reads too."""
        return ()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A class of the user's own is pickled as usual, so that unpickling imports it."""
        if self._fitted and type(self).__module__.startswith("treevec."):
            return as_pickle(self._as_stored())
        return super().__reduce_ex__(protocol)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _as_stored(self) -> Stored:
        self._require_fit()
        parameters, tensors = self._state()
        return Stored(self._kind, parameters, self.fingerprint, tensors, self._format_version)

    def _require_fit(self) -> None:
        if not self._fitted:
            kind = type(self).__name__
            raise TreevecError(f"this {kind} is not fitted: call fit(trees), or use treevec.load")

    def _doubts(self, trees: list[Tree]) -> NDArray[np.bool_]:
        """Which trees `encode` must decode to be sure of; a cheap, wary guess."""
        return np.ones(len(trees), bool)

    def _encode_warily(self, trees: list[Tree], threads: int) -> tuple[Vectors, Risks]:
        """`_encode` and `_doubts`, for a codec that does both in one pass."""
        return self._encode(trees, threads), Risks(self._doubts(trees), np.zeros(len(trees), bool))

    def _tried(
        self, trees: list[Tree], threads: int, *, every: bool = False, lossy: bool = False
    ) -> tuple[Vectors, Mask]:
        """The trees' vectors, and whether each comes back. `every` decodes the safe ones too."""
        try:
            vectors, (doubted, hopeless) = self._encode_warily(trees, threads)
        except TreevecError:
            if not lossy:
                raise
            vectors = self._encode_lossily(trees, threads)
            doubted, hopeless = np.ones(len(trees), bool), ~np.asarray(vectors.any(axis=1))
        risks = Risks(doubted | every, hopeless)
        return vectors, self._come_back(trees, vectors.__getitem__, risks, threads)

    def _come_back(
        self, trees: list[Tree], rows_at: Callable[[Any], Vectors], risks: Risks, threads: int
    ) -> Mask:
        returns = ~risks.hopeless
        tried = np.flatnonzero(returns & risks.doubted).tolist()
        for rows in batches(tried, max(1, NUMBERS_AT_ONCE // self.dim)):
            results = self._decode_own(rows_at(np.array(rows)), threads)
            returns[rows] = list(map(self._gives, results, (trees[row] for row in rows)))
        return returns

    def _decode_own(self, vectors: Vectors, threads: int) -> list[Decoded]:
        """`decode`, where only a tree that comes back is of any use."""
        return self.decode(vectors, threads=threads)

    def _gives(self, result: Decoded, tree: Tree) -> bool:
        """Whether this is the tree come back: as `exact`, unless the codec never says so."""
        return result.tree == tree and (result.exact or is_lossy(self))

    def _encode_lossily(self, trees: list[Tree], threads: int) -> Vectors:
        try:
            return self._encode(trees, threads)
        except TreevecError:
            if len(trees) == 1:
                return np.zeros((1, self.dim), np.float32)
        return np.concatenate([self._encode_lossily([tree], 1) for tree in trees])

    def _refuse_lost(
        self, trees: list[Tree], returns: NDArray[np.bool_], start: int = 0, other: str = OTHERWISE
    ) -> None:
        """Raise if any tree is lost. The trees are numbered from `start`."""
        if not (lost := np.flatnonzero(~returns).tolist()):
            return
        origins = ((start + row, trees[row].origin) for row in lost[:MOST_NAMED])
        named = ", ".join(f"tree {n} ({at})" if at else f"tree {n}" for n, at in origins)
        more = f" and {len(lost) - MOST_NAMED:,} more" * (len(lost) > MOST_NAMED)
        remedy = self._remedy([trees[row] for row in lost])
        raise TreevecError(f"{named}{more} would not come back: {remedy}. {other}")

    def _remedy(self, lost: list[Tree]) -> str:
        """Why these trees are lost, and what to change. It must be quick."""
        return self._why_lost(lost[0])

    def _why_lost(self, tree: Tree) -> str:
        """`diagnose`, for a tree that is known not to come back, and so need not be tried."""
        is_own = type(self).diagnose is not Codec.diagnose
        return self.diagnose(tree) if is_own else self._obstacle(tree)

    def _obstacle(self, tree: Tree) -> str:
        return f"its {tree.size} nodes are beyond this codec: widen it, or use the compact codec"

    def _why_inexact(self, vector: ArrayLike, result: Decoded, is_own: bool) -> str:
        """Why a vector gave this inexact result. `is_own` says that this codec surely made it."""
        foreign = "" if is_own else " is another codec's,"
        return f"it was changed after encoding,{foreign} or its tree was too large"

    @abstractmethod
    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        """Learn from at least one tree."""

    @abstractmethod
    def _encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        """Encode any number of trees, none too; raise `ItemError` for one that cannot be."""

    @abstractmethod
    def _decode(self, rows: NDArray[np.floating], precision: float, threads: int) -> list[Decoded]:
        """Decode finite rows whose elements have a relative rounding error of `precision`."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], Tensors]:
        """What `save` stores: JSON parameters, and tensors."""

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        """The part of `_state` that vectors depend on."""
        return self._state()

    @classmethod
    @abstractmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        """The codec that had this `_state`."""


class SplittingCodec(Codec):
    """A codec that fits on summaries, and writes a tree of any size in parts."""

    @abstractmethod
    def fit_summary(self, summary: Any, *, progress: bool = False) -> Self:
        """`fit` on trees that were counted elsewhere, to the same codec.

        >>> summary = treevec.CompactCodec.summarise([Tree("fox")])
        >>> treevec.CompactCodec("auto").fit_summary(summary).dim
        64

        Args:
            summary: What `CompactCodec.summarise` gave for at least one tree.
            progress: Whether a slow fit draws a bar on the terminal.
        """

    def encode_parts(self, tree: Tree) -> Vectors:
        """As many rows as a tree needs, for `decode_parts`. One that fits gets `encode`'s row.

        Each part is decoded before it is given out, so this takes as long as decoding does.
        In a `TreeSpace`, each compares as the whole tree does.

        >>> codec = treevec.CompactCodec(dim=256).fit([Tree("fox")])
        >>> len(codec.encode_parts(Tree("fox"))), len(codec.encode_parts(Tree("fox" * 999))) > 1
        (1, True)

        Args:
            tree: One tree.

        Raises:
            TreevecError: If the codec's gains are so steep that not even one node fits a part.
        """
        self._require_fit()
        vectors, returns = self._tried(list(each_tree([tree])), 1)
        return vectors if returns[0] else self._split(tree)

    @abstractmethod
    def decode_parts(
        self, vectors: ArrayLike, *, threads: int | None = None, effort: float = 1.0
    ) -> Decoded:
        """The tree of some parts. It is never exact if one is missing, repeated, moved or foreign.

        >>> codec = treevec.CompactCodec(dim=256).fit([Tree("fox")])
        >>> parts = codec.encode_parts(Tree("fox" * 999))
        >>> codec.decode_parts(parts).exact, codec.decode_parts(parts[1:]).exact
        (True, False)

        Args:
            vectors: All the rows that `encode_parts` gave, in order.
            threads: By default, one for each core.
            effort: As for `decode`.
        """

    @abstractmethod
    def _split(self, tree: Tree) -> Vectors:
        """At least two parts, for a tree that does not come back from one."""


def is_lossy(codec: Codec) -> bool:
    """Whether the codec can never report `exact`."""
    return bool(getattr(codec, "lossy", False))


def as_codec(codec: object) -> Codec:
    if not isinstance(codec, Codec):
        remedy = "open one with treevec.load, and check the order of the arguments"
        raise TreevecError(f"expected a codec, not {type(codec).__name__}: {remedy}")
    return codec
