"""Working on single positions and nodes of a tensor product."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.nearest import unit_rows
from treevec.codecs.base import Codec
from treevec.codecs.rows import as_rows
from treevec.codecs.tpr.codebook import LAST, LEAF, Codebook
from treevec.codecs.tpr.roles import ROOT, Roles
from treevec.errors import TreevecError, quoted, whole_number
from treevec.tree import Path, Tree, as_path


class Operations(Codec):
    """The part of `TPRCodec` that needs only its roles and fillers."""

    _shape: tuple[int, int]

    @property
    @abstractmethod
    def _roles(self) -> Roles: ...

    @property
    @abstractmethod
    def _codebook(self) -> Codebook: ...

    def role(self, path: Sequence[int]) -> NDArray[np.float32]:
        """The unit vector of a position, given as child indices from 0. It needs no fit.

        >>> from treevec import TPRCodec
        >>> TPRCodec(role_dim=4, max_arity=2).role((0, 1)).round(3)
        array([ 0.297, -0.926,  0.197,  0.129], dtype=float32)

        Args:
            path: Child indices from 0.

        Returns:
            A vector of width `role_dim`.

        Raises:
            TreevecError: If the path goes beyond `max_arity`.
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
        """The vector of a node without its children: its filler, bound to its position's role.

        >>> from treevec import TPRCodec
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

        Returns:
            A vector of width `dim`. A tree's vector is the sum of those of its nodes.

        Raises:
            TreevecError: If the label is unknown, or the path goes beyond `max_arity`.
        """
        self._require_fit()
        flags = (0 if whole_number("arity", arity, 0) else LEAF) | (LAST if last else 0)
        try:
            number = self._codebook.number(label, flags)
        except (KeyError, TypeError):
            raise TreevecError(unknown_label(str(label))) from None
        return np.outer(self.role(path), self._codebook.vectors[number]).ravel()

    def label_at(self, vector: ArrayLike, path: Sequence[int], *, linear: bool = False) -> str:
        """The label at a path.

        >>> from treevec import TPRCodec
        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.label_at(codec.encode([tree]), (1,), linear=True)
        'fox'

        Args:
            vector: One vector.
            path: Child indices from 0.
            linear: Decode nothing, but unbind the path's role and take the nearest filler, as the
                paper does. Nothing then checks that there is a node at the path.

        Returns:
            The label.

        Raises:
            TreevecError: If the decoded tree has no such path, or the vector is not of this codec.
        """
        if not linear:
            return self._tree(vector).at(path).label
        unbound = self.role(path) @ unit_rows(self._row(vector)).reshape(self._shape)
        [number] = self._codebook.clean_up(unbound[None], 1 / self._shape[0]).tolist()
        return str(self._codebook.labels[number])

    def paths_of(self, vector: ArrayLike, label: str) -> list[Path]:
        """The paths at which a label stands.

        >>> from treevec import TPRCodec
        >>> tree = Tree("NP", [Tree("red"), Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.paths_of(codec.encode([tree]), "red")
        [(0,), (1,)]

        Args:
            vector: One vector, which is decoded.
            label: Any label.

        Returns:
            The paths, in preorder.

        Raises:
            TreevecError: If the vector is not of this codec.
        """
        return [path for path, node in self._tree(vector).walk() if node.label == label]

    def child(self, vector: ArrayLike, index: int) -> NDArray[np.float32]:
        """The vector of one of the root's children.

        >>> from treevec import TPRCodec
        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = TPRCodec().fit([tree])
        >>> codec.decode(codec.child(codec.encode([tree]), 1))[0].tree
        Tree('fox')

        Args:
            vector: One vector. It is decoded, since no linear map takes a role to its parent's.
            index: The child, from 0.

        Returns:
            The vector of that sub-tree, as a tree of its own.

        Raises:
            TreevecError: If the root has no such child, or the vector is not of this codec.
        """
        return np.asarray(self._encode([self._tree(vector).at([index])], 1)[0])

    def _row(self, vector: ArrayLike) -> NDArray[np.floating]:
        self._require_fit()
        rows, _ = as_rows(vector, self.dim)
        if len(rows) != 1:
            raise TreevecError(f"expected one vector, not {len(rows)}: pass a single row")
        return rows

    def _tree(self, vector: ArrayLike) -> Tree:
        return self.decode(self._row(vector), threads=1)[0].tree


def unknown_label(label: str) -> str:
    return (
        f"the label {quoted(label)} was not in the trees that the codec was fitted on: "
        "fit on trees that have it, or use the compact codec"
    )
