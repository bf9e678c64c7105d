"""A compact codec's fillers and maps as tensors, and the way back to a codec."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from treevec._plumbing.storage import digest
from treevec.codecs.compact import FIRST_LABEL, CompactCodec, compose, slots_of
from treevec.errors import TreevecError, quoted, whole_number
from treevec.tree import Tree

MAPS = ("root", "gains", "row_sources", "row_weights", "column_sources", "column_signs")


class Codebook(nn.Module):
    """The fillers and maps of a fitted `CompactCodec`, for the other modules to share.

    A tree's vector is its root's `filler` plus what `bind` makes of each child's vector:

    >>> book = Codebook(treevec.CompactCodec(dim=128).fit(treevec.loads("(NP red fox)")))
    >>> red, fox = book.filler("red", 0), book.filler("fox", 0)
    >>> book.to_codec().decode(book.filler("NP", 2) + book.bind(fox, 0) + book.bind(red, 1))[0].tree
    Tree('NP', [Tree('fox'), Tree('red')])

    Args:
        codec: It is not changed; `to_codec` gives a new one.
        learn: Whether the fillers are a parameter. They are kept at unit length.
        word_vectors: Fillers for leaves, by label. Wider ones are cut to their main components;
            words that the codec was not fitted on are passed over.

    Raises:
        TreevecError: If the codec is not a fitted compact one, or the word vectors do not fit it;
            from `load_state_dict`, if the weights are another codec's.
    """

    _fillers: Tensor
    _codec_fillers: Tensor
    _identity: Tensor
    _root: Tensor
    _gains: Tensor
    _row_sources: Tensor
    _row_weights: Tensor
    _column_sources: Tensor
    _column_signs: Tensor

    def __init__(
        self,
        codec: CompactCodec,
        *,
        learn: bool = False,
        word_vectors: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(codec, CompactCodec):
            raise TreevecError(f"expected a CompactCodec, not a {type(codec).__name__}")
        self._codec, self._alphabet, self._dim = copy(codec), codec.alphabet, codec.dim
        arrays = {name: getattr(codec.geometry, name) for name in MAPS}
        fillers = codec.geometry.fillers
        symbols = [self._alphabet.label_of.tolist(), self._alphabet.arity.tolist()]
        identity = digest({"labels": self._alphabet.labels, "symbols": symbols}, arrays)
        self.register_buffer("_identity", torch.tensor([*bytes.fromhex(identity)]).byte())
        for name, array in (arrays | {"codec_fillers": fillers}).items():
            tensor = torch.tensor(array, dtype=torch.long if "sources" in name else torch.float32)
            self.register_buffer(f"_{name}", tensor, persistent=False)
        fillers = fillers.copy()
        if word_vectors is not None:
            _start_from(word_vectors, self._alphabet.labels, fillers[FIRST_LABEL:])
        if learn:
            self._fillers = nn.Parameter(torch.from_numpy(fillers))
        else:
            self.register_buffer("_fillers", torch.from_numpy(fillers))

    def filler(self, label: str, arity: int) -> Tensor:
        """The vector of a node without its children, as `CompactCodec.filler`.

        >>> book = Codebook(CompactCodec(dim=64).fit([Tree("fox")]))
        >>> book.filler("NP", 2).shape
        torch.Size([64])

        Args:
            label: Any label, whether `fit` saw it or not.
            arity: How many children the node has.
        """
        nothing = self._root.new_zeros(self._shape)
        return self._vectors(self._compose(label, [nothing] * whole_number("arity", arity, 0)))

    def bind(self, vectors: Tensor, index: int) -> Tensor:
        """What subtrees add to their parents as child `index`, as `CompactCodec.bind`.

        >>> book = Codebook(CompactCodec(dim=64).fit([Tree("fox")]))
        >>> book.bind(torch.ones(5, 3, 64), 1).shape
        torch.Size([5, 3, 64])

        Args:
            vectors: The subtrees' vectors, of shape (..., dim).
            index: The place among the parent's children, from 0.
        """
        matrices = self._matrices(vectors)
        for slot in reversed(slots_of([index])):
            matrices = self._bind(matrices, slot)
        return self._vectors(matrices)

    def unbind(self, vectors: Tensor, index: int) -> Tensor:
        """The inverse of `bind`. Of a whole tree, it gives a child with the rest as noise.

        >>> book = Codebook(CompactCodec(dim=64).fit([Tree("fox")]))
        >>> fox = book.filler("fox", 0)
        >>> torch.allclose(book.unbind(book.bind(fox, 1), 1), fox, atol=1e-6)
        True

        Args:
            vectors: Of shape (..., dim).
            index: The place among the parent's children, from 0.
        """
        return self._vectors(self._unbind(self._matrices(vectors), slots_of([index])))

    def to_codec(self) -> CompactCodec:
        """A new codec with today's fillers, which later training does not change.

        >>> book = Codebook(CompactCodec(dim=64).fit([Tree("fox")]), learn=True)
        >>> book.to_codec().decode(book.filler("fox", 0))[0].tree
        Tree('fox')

        Raises:
            TreevecError: If the fillers are not finite, or two of them are nearly the same.
        """
        return copy(self._current_codec())

    def _codec_is_current(self) -> bool:
        return torch.equal(self._fillers, self._codec_fillers)

    def _current_codec(self) -> CompactCodec:
        """The codec of today's fillers, made again only when they have changed."""
        if not self._codec_is_current():
            rows = nn.functional.normalize(self._fillers.detach().cpu().float(), dim=-1)
            self._codec = self._codec.with_fillers(rows.numpy())
            self._codec_fillers = self._fillers.detach().clone()
        return self._codec

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        theirs = state_dict.get(f"{prefix}_identity")  # torch itself reports one that is missing
        if theirs is not None and theirs.tolist() != self._identity.tolist():
            raise TreevecError(
                f"{prefix}_fillers belongs to a codec with other labels, gains, width or seed: "
                "build the module on the codec that it was trained with, from treevec.load"
            )
        super()._load_from_state_dict(state_dict, prefix, *rest)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._root), self._fillers.shape[1]

    def _unit_fillers(self, symbols: Tensor | slice | int) -> Tensor:
        return nn.functional.normalize(self._fillers[symbols], dim=-1)

    def _full_precision(self) -> torch.autocast:
        """A block without autocast: half precision would round away a tree's light nodes."""
        return torch.autocast(self._root.device.type, enabled=False)

    def _matrices(self, vectors: Tensor) -> Tensor:
        """Vectors as (..., n, d), if their width, type and device are the codebook's."""
        (n, d), own = self._shape, self._fillers
        if not isinstance(vectors, Tensor):
            raise TreevecError(
                f"expected a Tensor, not {type(vectors).__name__}: use torch.as_tensor"
            )
        if vectors.shape[-1:] != (self._dim,):
            both = f"shape {tuple(vectors.shape)}, but the codec's width is {self._dim}"
            raise TreevecError(f"the vectors have {both}: the last axis must have that length")
        if vectors.is_floating_point() and torch.is_autocast_enabled(own.device.type):
            vectors = vectors.to(own.dtype)
        for what in ("dtype", "device"):
            if getattr(vectors, what) != getattr(own, what):
                both = f"{getattr(vectors, what)}, but the module has {getattr(own, what)}"
                raise TreevecError(f"the vectors have {what} {both}: move one of them with .to()")
        return vectors[..., : n * d].reshape(*vectors.shape[:-1], n, d)

    def _vectors(self, matrices: Tensor) -> Tensor:
        flat = matrices.flatten(-2)
        return nn.functional.pad(flat, (0, self._dim - flat.shape[-1]))

    def _compose(self, label: str, children: Sequence[Tensor]) -> Tensor:
        def own_term(symbol: int) -> Tensor:
            return torch.outer(self._root, self._unit_fillers(symbol))

        return compose(self._alphabet, Tree(label).label, children, own_term, self._bind)

    def _bind(self, matrices: Tensor, slot: int) -> Tensor:
        """`Geometry.bind` for one slot."""
        weights = self._gains[slot] * self._row_weights[slot, :, :, None]
        rows = matrices.index_select(-2, self._row_sources[slot].flatten())
        mixed = (torch.unflatten(rows, -2, (-1, 2)) * weights).sum(-2)
        columns = self._column_sources[slot].expand_as(mixed)
        return mixed.gather(-1, columns) * self._column_signs[slot]

    def _unbind(self, matrices: Tensor, slots: Sequence[int]) -> Tensor:
        """`Geometry.unbind`."""
        for slot in slots:
            columns = self._column_sources[slot].argsort()
            matrices = (matrices * self._column_signs[slot])[..., columns]
            weights = self._row_weights[slot, :, :, None]
            spread = matrices.unsqueeze(-2) * weights / self._gains[slot]
            rows = self._row_sources[slot].flatten()
            matrices = torch.zeros_like(matrices).index_add(-2, rows, spread.flatten(-3, -2))
        return matrices


def _start_from(
    word_vectors: Mapping[str, ArrayLike], labels: list[str], fillers: NDArray[np.floating]
) -> None:
    found = [index for index, label in enumerate(labels) if label in word_vectors]
    if not found:
        problem = f"word_vectors has none of the codec's labels, such as {quoted(labels[-1])}"
        raise TreevecError(f"{problem}: key it by label, and fit the codec on those words")
    given = [word_vectors[labels[index]] for index in found]
    rows = [np.asarray(v.tolist() if isinstance(v, Tensor) else v, np.float64) for v in given]
    width, shape = fillers.shape[1], rows[0].shape
    for index, row in zip(found, rows, strict=True):
        if row.shape != shape or row.ndim != 1 or len(row) < width:
            problem = f"the vector of {quoted(labels[index])} has shape {row.shape}, but all must"
            raise TreevecError(f"{problem} have one length, of at least filler_dim, {width}")
        if not (np.isfinite(row).all() and row.any()):
            raise TreevecError(f"{quoted(labels[index])} has a zero or non-finite vector: drop it")
    matrix = np.array(rows)
    if shape[0] > width:
        matrix = matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -width:]
    fillers[found] = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
