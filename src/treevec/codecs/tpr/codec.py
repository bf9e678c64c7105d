"""Haley and Smolensky's invertible tree embedding."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.nearest import unit_rows
from treevec._plumbing.parallel import batches, map_in_threads, single_threaded_blas, thread_count
from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec.codecs.arguments import label_sets, one_row
from treevec.codecs.base import Codec, Decoded
from treevec.codecs.rows import Rows, as_rows
from treevec.codecs.tpr.codebook import FLAG_SETS, LAST, LEAF, Codebook, flags_of
from treevec.codecs.tpr.inversion import Inversion, judge
from treevec.codecs.tpr.roles import ROOT, ChainedRoles, Roles
from treevec.errors import ItemError, TreevecError, quoted, whole_number
from treevec.tree import Path, Tree, as_path

TREES_PER_CHUNK = 128
NODES_PER_PRODUCT = 512
SURE_WIDTH, SURE_LOAD = 100, 0.2
"""With both widths this large, a tree of so few nodes for each role dimension is not at risk."""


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
        chained: Make each address a hash of its parent's. Time is then linear in depth, where the
            paper's addresses make it quadratic from a few thousand levels. The roles differ.
    """

    _kind = "tpr"
    _labels: list[str]
    _counts: NDArray[np.int64]

    def __init__(
        self,
        role_dim: int = 200,
        filler_dim: int = 150,
        max_arity: int = 127,
        seed: int = 0,
        *,
        chained: bool = False,
    ) -> None:
        self._parameters = {
            "role_dim": whole_number("role_dim", role_dim, 1),
            "filler_dim": whole_number("filler_dim", filler_dim, 1),
            "max_arity": whole_number("max_arity", max_arity, 1),
            "seed": whole_number("seed", seed, 0),
        }
        if chained:  # Left out otherwise, since the parameters are part of the fingerprint.
            self._parameters["chained"] = True
        self._shape = self._parameters["role_dim"], self._parameters["filler_dim"]

    @property
    def dim(self) -> int:
        """The width of the vectors: `role_dim` times `filler_dim`."""
        return math.prod(self._shape)

    def decode(
        self,
        vectors: ArrayLike,
        *,
        threads: int | None = None,
        labels: Iterable[str] | Iterable[Iterable[str]] | None = None,
    ) -> list[Decoded]:
        """Turn vectors back into trees, with one `Decoded` for each row.

        >>> codec = TPRCodec().fit([Tree("cat"), Tree("dog"), Tree("yak")])
        >>> cat, dog = codec.encode([Tree("cat"), Tree("dog")])
        >>> [result] = codec.decode(2 * cat + dog, labels=["dog", "yak"])
        >>> result.tree, result.exact
        (Tree('dog'), False)

        Args:
            vectors: Rows of an array, list or tensor, or one row, at any positive scale.
            threads: By default, one for each core.
            labels: Compare each position with these labels' fillers alone: one collection for all
                rows, or one for each row. "known" changes nothing, since all fillers are known.

        Raises:
            TreevecError: If the codec is not fitted, a row has another width or is not finite, or
                `fit` saw none of a row's labels.
        """
        if labels is None or (isinstance(labels, str) and labels == "known"):
            return super().decode(vectors, threads=threads)
        self._require_fit()
        (rows, precision), count = as_rows(vectors, self.dim), thread_count(threads)
        results: list[Decoded] = []
        sets = label_sets(labels, len(rows))
        for row, given in enumerate(sets):
            if not (allowed := [label for label in given if label in self._codebook]):
                raise ItemError("row", row, "fit saw none of its labels: allow one that it saw")
            counts = self._counts[[bisect_left(self._labels, label) for label in allowed]]
            among = Codebook(allowed, counts, self._shape[1], self._parameters["seed"])
            results += self._decode(rows[[row]] if sets[1:] else rows, precision, count, among)
        return results

    def role(self, path: Sequence[int]) -> NDArray[np.float32]:
        """The unit vector of a position within `max_arity`, of width `role_dim`. It needs no fit.

        >>> TPRCodec(role_dim=4, max_arity=2).role((0, 1)).round(3)
        array([ 0.297, -0.926,  0.197,  0.129], dtype=float32)

        Args:
            path: Child indices from 0.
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

    def filler(
        self, label: str, arity: int, *, path: Sequence[int] = (), last: bool = True
    ) -> NDArray[np.float32]:
        """A node's filler, bound to its position's role. A tree's vector is the sum of these.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> red = codec.filler("red", 0, path=(0,), last=False)
        >>> nodes = codec.filler("NP", 2) + red + codec.filler("fox", 0, path=(1,))
        >>> np.allclose(nodes, codec.encode([tree])[0], atol=1e-6)
        True

        Args:
            label: A label that `fit` saw.
            arity: The node's number of children. Only whether it is 0 counts.
            path: Where the node stands, as child indices from 0.
            last: Whether it is a last child, as the root is.
        """
        self._require_fit()
        flags = (0 if whole_number("arity", arity, 0) else LEAF) | (LAST if last else 0)
        try:
            number = self._codebook.number(label, flags)
        except (KeyError, TypeError):
            raise TreevecError(_unknown_label(str(label))) from None
        return np.outer(self.role(path), self._codebook.vectors[number]).ravel()

    def label_at(self, vector: ArrayLike, path: Sequence[int], *, linear: bool = False) -> str:
        """The label at a path. It is an error if there is no node there.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.label_at(codec.encode([tree]), (1,), linear=True)
        'fox'

        Args:
            vector: One vector.
            path: Child indices from 0.
            linear: Decode nothing, but unbind the path's role and take the nearest filler, as the
                paper does. Nothing then checks that there is a node at the path.
        """
        self._require_fit()
        if not linear:
            return self._tree(vector).at(path).label
        unbound = self.role(path) @ unit_rows(one_row(vector, self.dim)[0]).reshape(self._shape)
        [number] = self._codebook.clean_up(unbound[None], 1 / self._shape[0]).tolist()
        return str(self._codebook.labels[number])

    def paths_of(self, vector: ArrayLike, label: str) -> list[Path]:
        """The paths at which a label stands, in preorder.

        >>> tree = Tree("NP", [Tree("red"), Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.paths_of(codec.encode([tree]), "red")
        [(0,), (1,)]

        Args:
            vector: One vector, which is decoded.
            label: Any label.
        """
        return [path for path, node in self._tree(vector).walk() if node.label == label]

    def child(self, vector: ArrayLike, index: int) -> NDArray[np.float32]:
        """The vector of one of the root's children. It is an error if there is no such child.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.decode(codec.child(codec.encode([tree]), 1))[0].tree
        Tree('fox')

        Args:
            vector: One vector. It is decoded, since no linear map takes a role to its parent's.
            index: The child, from 0.
        """
        return np.asarray(self._encode([self._tree(vector).at([index])], 1)[0])

    def diagnose(self, tree: Tree) -> str:
        return super().diagnose(tree) if self._fitted else self._obstacle(tree)

    def _obstacle(self, tree: Tree) -> str:
        labels = tree.preorder()[0] if self._fitted else ()
        if unknown := [label for label in labels if label not in self._codebook]:
            return _unknown_label(unknown[0])
        if max(tree.preorder()[1]) > self._roles.max_arity:
            return f"a node has more than {self._roles.max_arity} children: raise max_arity"
        role_dim, filler_dim = self._shape
        if filler_dim < 100 and tree.size < role_dim / 2:
            return f"fillers of width {filler_dim} are easily confused: raise filler_dim to 150"
        remedy = f"raise role_dim to {2 * max(tree.size, role_dim)}, or use the compact codec"
        return f"its {tree.size} nodes intrude on each other in roles of width {role_dim}: {remedy}"

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self._parameters.items())
        return f"TPRCodec({settings})"

    @cached_property
    def _roles(self) -> Roles:
        kind = ChainedRoles if self._parameters.get("chained") else Roles
        return kind(self._shape[0], self._parameters["max_arity"])

    @cached_property
    def _codebook(self) -> Codebook:
        return Codebook(self._labels, self._counts, self._shape[1], self._parameters["seed"])

    def _tree(self, vector: ArrayLike) -> Tree:
        return self.decode(one_row(vector, self.dim)[0], threads=1)[0].tree

    def _doubts(self, trees: list[Tree]) -> NDArray[np.bool_]:
        role_dim, filler_dim = self._shape
        surely_held = SURE_LOAD * role_dim if min(role_dim, filler_dim) >= SURE_WIDTH else 0
        return np.array([tree.size > surely_held for tree in trees], bool)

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
            problem = f"the node {quoted(labels[arities.index(widest)])} has {widest} children"
            remedy = "raise max_arity (--max-arity), or use the compact codec"
            raise ItemError("tree", index, f"{problem}, but max_arity is {limit}: {remedy}")

    def _encode_lossily(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        """Fillers are hashed, so a new label has one too, though the decoder will not know it."""
        vectors = np.zeros((len(trees), self.dim), np.float32)
        fits = [max(tree.preorder()[1]) <= self._roles.max_arity for tree in trees]
        labels, codebook = {label for tree in trees for label in tree.preorder()[0]}, self._codebook
        if not all(label in codebook for label in labels):
            counts = np.ones((len(labels), FLAG_SETS), np.int64)
            codebook = Codebook(sorted(labels), counts, self._shape[1], self._parameters["seed"])
        vectors[fits] = self._encode(list(compress(trees, fits)), threads, codebook)
        return vectors

    def _encode(
        self, trees: list[Tree], threads: int, among: Codebook | None = None
    ) -> NDArray[np.float32]:
        matrices = np.empty((len(trees), *self._shape), np.float32)
        codebook = among or self._codebook

        def encode_chunk(indices: list[int]) -> None:
            for index in indices:
                self._check_arity(index, *trees[index].preorder())
                try:
                    self._bind(trees[index], codebook, matrices[index])
                except KeyError as error:
                    raise ItemError("tree", index, _unknown_label(error.args[0])) from None

        chunks = batches(range(len(trees)), TREES_PER_CHUNK)
        with single_threaded_blas():
            list(map_in_threads(encode_chunk, chunks, threads))
        return matrices.reshape(len(trees), self.dim)

    def _bind(self, tree: Tree, codebook: Codebook, out: NDArray[np.float32]) -> None:
        labels, arities = tree.preorder()
        places = batches(self._roles.in_preorder(arities), NODES_PER_PRODUCT)
        nodes = batches(codebook.numbers(labels, arities), NODES_PER_PRODUCT)
        for block, (addresses, numbers) in enumerate(zip(places, nodes, strict=True)):
            roles, fillers = self._roles.vectors(addresses), codebook.vectors[numbers]
            if block:
                out += roles.T @ fillers
            else:
                np.matmul(roles.T, fillers, out=out)

    def _decode(
        self, rows: Rows, precision: float, threads: int, among: Codebook | None = None
    ) -> list[Decoded]:
        codebook = self._codebook

        def decode_chunk(start: int) -> list[Decoded]:
            units = unit_rows(rows[start : start + TREES_PER_CHUNK])
            matrices = units.reshape(-1, *self._shape)
            trees = Inversion(matrices, self._roles, among or codebook).trees()
            own, results = np.empty(self._shape, np.float32), []
            for tree, unit in zip(trees, units, strict=True):
                self._bind(tree, codebook, own)
                results.append(judge(tree, own, unit, precision, self._counts.size))
            return results

        with single_threaded_blas():
            chunks = map_in_threads(decode_chunk, range(0, len(rows), TREES_PER_CHUNK), threads)
            return [result for chunk in chunks for result in chunk]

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


def _unknown_label(label: str) -> str:
    problem = f"the label {quoted(label)} was not in the trees that the codec was fitted on"
    return f"{problem}: fit on trees that have it, or use the compact codec"
