"""A compact codec's fillers and maps as tensors, and the way back to a codec."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from treevec.codecs.compact import CompactCodec
from treevec.codecs.compact.alphabet import FIRST_LABEL
from treevec.codecs.compact.certificate import separation_of
from treevec.codecs.compact.geometry import Floats
from treevec.errors import TreevecError, quoted

LEAST_SEPARATION = 1e-4


class Codebook(nn.Module):
    """The fillers and maps of a fitted `CompactCodec`, for the other modules to share.

    Args:
        codec: It is not changed; `to_codec` gives a new one.
        learn: Whether the fillers are a parameter. They are kept at unit length.
        word_vectors: Fillers for leaves, by label. Wider ones are cut to their main components;
            words that the codec was not fitted on are passed over.
    """

    _fillers: Tensor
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
        self._codec, self._model = copy(codec), codec._model
        arrays = dict(vars(self._model.geometry))
        fillers = arrays.pop("fillers").copy()
        if word_vectors is not None:
            _start_from(word_vectors, self._model.alphabet.labels, fillers[FIRST_LABEL:])
        if learn:
            self._fillers = nn.Parameter(torch.from_numpy(fillers))
        else:
            self.register_buffer("_fillers", torch.from_numpy(fillers))
        for name, array in arrays.items():
            tensor = torch.tensor(array, dtype=torch.long if "sources" in name else torch.float32)
            self.register_buffer(f"_{name}", tensor, persistent=False)

    def to_codec(self) -> CompactCodec:
        """A codec with today's fillers, which saves and decodes like any other."""
        fillers = self._unit_fillers(slice(None)).detach().cpu().float().numpy().copy()
        if not np.isfinite(fillers).all():
            raise TreevecError("the fillers hold NaN or infinity: train with a lower learning rate")
        separation = separation_of(fillers)
        if separation < LEAST_SEPARATION:
            raise TreevecError(
                f"two labels' fillers are {separation:.1g} apart, and under {LEAST_SEPARATION} "
                "they cannot be told apart: give distinct word vectors, or train with a loss that "
                "separates labels, such as cross-entropy on LabelScores"
            )
        geometry = replace(self._model.geometry, fillers=fillers)
        model = replace(self._model, geometry=geometry, separation=separation)
        return copy(self._codec)._adopt(model)

    def _unit_fillers(self, symbols: Tensor | slice | int) -> Tensor:
        return nn.functional.normalize(self._fillers[symbols], dim=-1)

    def _matrices(self, vectors: Tensor) -> Tensor:
        """Vectors as (..., n, d), if their width, type and device are the codebook's."""
        dim, (n, d), own = self._model.dim, self._model.geometry.shape, self._fillers
        if not isinstance(vectors, Tensor):
            raise TreevecError(
                f"expected a Tensor, not {type(vectors).__name__}: use torch.as_tensor"
            )
        if vectors.shape[-1:] != (dim,):
            raise TreevecError(
                f"the vectors have shape {tuple(vectors.shape)}, but the codec's width is {dim}: "
                "the last axis must have that length"
            )
        for what in ("dtype", "device"):
            if getattr(vectors, what) != getattr(own, what):
                raise TreevecError(
                    f"the vectors have {what} {getattr(vectors, what)}, but the module has "
                    f"{getattr(own, what)}: move one of them with .to()"
                )
        return vectors[..., : n * d].reshape(*vectors.shape[:-1], n, d)

    def _vectors(self, matrices: Tensor) -> Tensor:
        flat = matrices.flatten(-2)
        return nn.functional.pad(flat, (0, self._model.dim - flat.shape[-1]))

    def _bind(self, matrices: Tensor, slot: int) -> Tensor:
        """`Geometry.bind` for one slot."""
        weights = self._gains[slot] * self._row_weights[slot, :, :, None]
        mixed = (matrices[..., self._row_sources[slot], :] * weights).sum(-2)
        return mixed[..., self._column_sources[slot]] * self._column_signs[slot]

    def _unbind(self, matrices: Tensor, slots: Sequence[int]) -> Tensor:
        """`Geometry.unbind`."""
        for slot in slots:
            matrices = (matrices * self._column_signs[slot])[
                ..., self._column_sources[slot].argsort()
            ]
            spread = (
                matrices.unsqueeze(-2) * self._row_weights[slot, :, :, None] / self._gains[slot]
            )
            rows = self._row_sources[slot].flatten()
            matrices = torch.zeros_like(matrices).index_add(-2, rows, spread.flatten(-3, -2))
        return matrices


def _as_array(vector: ArrayLike) -> Floats:
    return np.asarray(vector.tolist() if isinstance(vector, Tensor) else vector, np.float64)


def _start_from(word_vectors: Mapping[str, ArrayLike], labels: list[str], fillers: Floats) -> None:
    found = [index for index, label in enumerate(labels) if label in word_vectors]
    if not found:
        raise TreevecError(
            f"word_vectors has none of the codec's labels, such as {quoted(labels[-1])}: "
            "key it by label, and fit the codec on trees with those words"
        )
    rows = [_as_array(word_vectors[labels[index]]) for index in found]
    width, shape = fillers.shape[1], rows[0].shape
    for index, row in zip(found, rows, strict=True):
        if row.shape != shape or row.ndim != 1 or len(row) < width:
            raise TreevecError(
                f"the vector of {quoted(labels[index])} has shape {row.shape}, but all must have "
                f"one length, of at least filler_dim, {width}"
            )
        if not (np.isfinite(row).all() and row.any()):
            raise TreevecError(
                f"the vector of {quoted(labels[index])} is zero or not finite: drop it"
            )
    matrix = np.array(rows)
    if shape[0] > width:
        matrix = matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -width:]
    fillers[found] = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
