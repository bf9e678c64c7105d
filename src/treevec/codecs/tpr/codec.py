"""Haley and Smolensky's invertible tree embedding."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.base import Codec, Decoded
from treevec.codecs.rows import FLOAT32_PRECISION
from treevec.codecs.tpr.codebook import FLAG_SETS, Codebook, flags_of
from treevec.codecs.tpr.inversion import Inversion
from treevec.codecs.tpr.roles import ROOT, Roles
from treevec.errors import ItemError, TreevecError, quoted, whole_number
from treevec.nearest import unit_rows
from treevec.parallel import batches, map_in_threads, single_threaded_blas
from treevec.storage import Tensors, pack_labels, unpack_labels
from treevec.tree import Tree, as_path

TREES_PER_CHUNK = 128
NODES_PER_PRODUCT = 512
COINCIDENCE_ODDS = 1e-9


class TPRCodec(Codec):
    """Trees as tensor products with hashed roles, after Haley and Smolensky (2020).

    >>> tree = Tree("S", [Tree("NP", [Tree("dogs")]), Tree("VP", [Tree("bark")])])
    >>> codec = TPRCodec().fit([tree])
    >>> vectors = codec.encode([tree])
    >>> [result] = codec.decode(vectors)
    >>> vectors.shape, result.tree == tree, result.exact
    ((1, 30000), True, True)

    Args:
        role_dim: The width of a position's vector. Trees come back up to about 0.75 nodes for
            each of these dimensions.
        filler_dim: The width of a label's vector.
        max_arity: The most children that a node may have.
        seed: Chooses the fillers. Roles depend on the position alone.
    """

    _kind = "tpr"
    _labels: list[str]
    _counts: NDArray[np.int64]

    def __init__(
        self, role_dim: int = 200, filler_dim: int = 150, max_arity: int = 127, seed: int = 0
    ) -> None:
        self._parameters = {
            "role_dim": whole_number("role_dim", role_dim, 1),
            "filler_dim": whole_number("filler_dim", filler_dim, 1),
            "max_arity": whole_number("max_arity", max_arity, 1),
            "seed": whole_number("seed", seed, 0),
        }
        self._shape = self._parameters["role_dim"], self._parameters["filler_dim"]

    @property
    def dim(self) -> int:
        """The width of the vectors: `role_dim` times `filler_dim`."""
        return math.prod(self._shape)

    def role(self, path: Sequence[int]) -> NDArray[np.float32]:
        """The unit vector of a position, given as child indices from 0. It needs no fit.

        >>> TPRCodec(role_dim=4, max_arity=2).role((0, 1)).round(3)
        array([ 0.297, -0.926,  0.197,  0.129], dtype=float32)
        """
        address, limit = ROOT, self._roles.max_arity
        for index in as_path(path):
            if index >= limit:
                raise TreevecError(
                    f"the path {tuple(path)} takes child {index}, but with max_arity={limit} "
                    f"children count from 0 to {limit - 1}: raise max_arity"
                )
            address = self._roles.child(address, index)
        role: NDArray[np.float32] = self._roles.vectors([address])[0].copy()
        return role

    def diagnose(self, tree: Tree) -> str:
        """The likely cause, and what to change, for a tree that does not come back exactly."""
        role_dim, filler_dim = self._shape
        if filler_dim < 100 and tree.size < role_dim / 2:
            return f"fillers of width {filler_dim} are easily confused: raise filler_dim to 150"
        return (
            f"its {tree.size} nodes intrude on each other in roles of width {role_dim}: "
            f"raise role_dim to {2 * max(tree.size, role_dim)}, or use the compact codec"
        )

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self._parameters.items())
        return f"TPRCodec({settings})"

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_roles", "_codebook")
        return {name: value for name, value in vars(self).items() if name not in derived}

    @cached_property
    def _roles(self) -> Roles:
        return Roles(self._shape[0], self._parameters["max_arity"])

    @cached_property
    def _codebook(self) -> Codebook:
        return Codebook(self._labels, self._counts, self._shape[1], self._parameters["seed"])

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        seen: Counter[tuple[str, int]] = Counter()
        for index, tree in enumerate(trees):
            labels, arities = tree.preorder()
            self._check_arity(index, labels, arities)
            seen.update(zip(labels, flags_of(arities), strict=True))
        self._labels = sorted({label for label, _ in seen})
        counts = [[seen[label, flags] for flags in range(FLAG_SETS)] for label in self._labels]
        self._counts = np.array(counts, np.int64)
        vars(self).pop("_codebook", None)

    def _check_arity(self, index: int, labels: Sequence[str], arities: Sequence[int]) -> None:
        widest, limit = max(arities), self._roles.max_arity
        if widest > limit:
            raise ItemError(
                "tree",
                index,
                f"the node {quoted(labels[arities.index(widest)])} has {widest} children, but "
                f"max_arity is {limit}: raise max_arity (--max-arity), or use the compact codec",
            )

    def _encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        matrices = np.empty((len(trees), *self._shape), np.float32)
        codebook = self._codebook

        def encode_chunk(indices: list[int]) -> None:
            for index in indices:
                self._check_arity(index, *trees[index].preorder())
                try:
                    self._bind(trees[index], codebook, matrices[index])
                except KeyError as error:
                    raise ItemError(
                        "tree",
                        index,
                        f"the label {quoted(error.args[0])} was not in the trees that the codec "
                        "was fitted on: fit on trees that have it, or use the compact codec",
                    ) from None

        chunks = batches(range(len(trees)), TREES_PER_CHUNK)
        with single_threaded_blas():
            list(map_in_threads(encode_chunk, chunks, threads))
        return matrices.reshape(len(trees), self.dim)

    def _bind(self, tree: Tree, codebook: Codebook, out: NDArray[np.float32]) -> None:
        labels, arities = tree.preorder()
        blocks = zip(
            batches(self._roles.in_preorder(arities), NODES_PER_PRODUCT),
            batches(codebook.numbers(labels, arities), NODES_PER_PRODUCT),
            strict=True,
        )
        for block, (addresses, numbers) in enumerate(blocks):
            roles, fillers = self._roles.vectors(addresses), codebook.vectors[numbers]
            if block:
                out += roles.T @ fillers
            else:
                np.matmul(roles.T, fillers, out=out)

    def _decode(self, rows: NDArray[np.floating], precision: float, threads: int) -> list[Decoded]:
        codebook = self._codebook

        def decode_chunk(start: int) -> list[Decoded]:
            units = unit_rows(rows[start : start + TREES_PER_CHUNK])
            trees = Inversion(units.reshape(-1, *self._shape), self._roles, codebook).trees()
            return [self._judge(*pair, precision) for pair in zip(trees, units, strict=True)]

        with single_threaded_blas():
            chunks = map_in_threads(decode_chunk, range(0, len(rows), TREES_PER_CHUNK), threads)
            return [result for chunk in chunks for result in chunk]

    def _judge(self, tree: Tree, unit: NDArray[np.float32], precision: float) -> Decoded:
        """Encode the tree again, and see whether rounding alone parts it from the vector."""
        own = np.empty(self.dim, np.float32)
        self._bind(tree, self._codebook, own.reshape(self._shape))
        power, overlap = float(own @ own), float(own @ unit)
        if overlap <= 0 or not power:
            return Decoded(tree, False, 1.0, 0.0)
        left = unit - np.float32(overlap / power) * own
        left -= np.float32(own @ left / power) * own  # Long float32 sums leave the scale inexact.
        residual = min(float(np.linalg.norm(left)), 1.0)
        tolerance = precision + (8 + math.sqrt(tree.size)) * FLOAT32_PRECISION
        exact = residual <= tolerance and self._has_no_twin(tree, 2 * tolerance * math.sqrt(power))
        return Decoded(tree, exact, residual, float(exact))

    def _has_no_twin(self, tree: Tree, blur: float) -> bool:
        """Whether another tree within `blur` of this one's vector is too unlikely to matter.

        It would take two fillers, or two roles, that close; in very few dimensions that happens.
        """
        pairs = tree.size * (tree.size + self._counts.size)
        return blur < 0.5 and pairs * blur ** (min(self._shape) - 1) < COINCIDENCE_ODDS

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        return dict(self._parameters), pack_labels("labels", self._labels)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        parameters, tensors = self._encoding_state()
        return parameters, tensors | {"counts": self._counts}

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        codec = cls(**parameters)
        codec._labels, codec._counts = unpack_labels("labels", tensors), tensors["counts"]
        return codec
