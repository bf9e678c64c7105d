"""Fillers, roles and a linear map, fitted to another model's vectors."""

import warnings
from collections.abc import Hashable, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.progress import progress_bar
from treevec.analysis.numbering import UNSEEN, Numbering, Unseen, table_of, unseen_in
from treevec.analysis.paths import PathNumbering
from treevec.analysis.products import FILLERS, ROLES, Floats, Model, Table
from treevec.analysis.scaling import in_original_units, standardised
from treevec.analysis.schemes import SCHEMES, Binding, Scheme, Structure, each_bindings, is_binding
from treevec.codecs.rows import as_rows
from treevec.errors import TreevecError, quoted, whole_number

FEWEST_ROWS = 4


class RoleDecomposition:
    """Explains vectors as a linear map of tensor products, after McCoy et al. (2019).

    >>> from itertools import product
    >>> numbers = list(product(range(10), repeat=2))
    >>> vectors = [[10 * tens + units] for tens, units in numbers]
    >>> for roles in "left-to-right", "bag":
    ...     print(round(RoleDecomposition(roles).fit(numbers, vectors).score(numbers, vectors), 1))
    1.0
    0.6

    Args:
        roles: The role scheme. "bag" gives every token or node one role. "left-to-right",
            "right-to-left", "bidirectional" and "wickel" (the two neighbours) are for tokens, or a
            tree's leaves. "path", "depth" and "parent" are for all the nodes of a tree. Or a
            function from a structure to its (filler, role) pairs, of any hashable values.
        filler_dim: The width of a filler's vector.
        role_dim: The width of a role's vector.
        seed: Chooses the first fillers and roles, and the validation rows.
    """

    def __init__(
        self, roles: str | Scheme = "path", filler_dim: int = 32, role_dim: int = 20, seed: int = 0
    ) -> None:
        if not (roles in SCHEMES if isinstance(roles, str) else callable(roles)):
            raise TreevecError(
                f"there is no role scheme {roles!r}: choose one of {', '.join(SCHEMES)}, "
                "or give a function from a structure to its (filler, role) pairs"
            )
        self._scheme, self._seed = roles, whole_number("seed", seed, 0)
        role_dim = whole_number("role_dim", role_dim, 1)
        self._dims = [role_dim, whole_number("filler_dim", filler_dim, 1)]
        self._fitted: tuple[Model, list[Numbering]] | None = None

    def fit(
        self, structures: Iterable[Structure], vectors: ArrayLike, *, progress: bool = False
    ) -> Self:
        """Find the fillers, roles and map that fit these vectors by least squares.

        >>> model = RoleDecomposition("bag").fit([["a"], ["b"]] * 5, [[0], [1]] * 5)
        >>> list(model.fillers), model.map.shape
        (['a', 'b'], (20, 32, 1))

        Args:
            structures: Trees, or sequences of tokens.
            vectors: An array or tensor of any width, with a row for each structure.
            progress: Draw a bar on the terminal.

        Raises:
            TreevecError: If there are under four rows, they are all equal, or their number is
                not that of the structures.
        """
        from treevec.analysis.solving import solve  # only fitting needs SciPy

        numberings: list[Numbering] = [PathNumbering() if self._scheme == "path" else {}, {}]
        table = table_of(self._scheme, structures, numberings, grow=True)
        rows = _rows(vectors, None, table)
        if (filled := np.count_nonzero(table.lengths)) < FEWEST_ROWS:
            raise TreevecError(
                f"{filled} structures with bindings are too few to fit: give at least {FEWEST_ROWS}"
            )
        standard, counts = standardised(rows), [len(numbering) for numbering in numberings]
        with progress_bar("fitting", None, progress) as advance:
            model = solve(table, standard.rows, counts, self._dims, self._seed, advance)
        self._fitted = in_original_units(model, standard), numberings
        return self

    def predict(self, structures: Iterable[Structure]) -> NDArray[np.float32]:
        """The vector that the decomposition gives each structure.

        >>> model = RoleDecomposition("bag").fit([["a"], ["b"]] * 5, [[2], [6]] * 5)
        >>> model.predict([["b"], ["a"]]).round(2).tolist()
        [[6.0], [2.0]]

        The mean filler or role stands in for an unseen one, and a warning counts those.

        Args:
            structures: Trees, or sequences of tokens.

        Returns:
            One row for each structure. They are float32, unless the fitted vectors were too large,
            too small or too far from 0 for that.
        """
        return self._predict(self._known_table(structures, warn=True))

    def score(self, structures: Iterable[Structure], vectors: ArrayLike) -> float:
        """R squared: the share of the vectors' variance, over all elements, that is explained.

        >>> model = RoleDecomposition("bag").fit([["a"], ["b"]] * 5, [[2], [6]] * 5)
        >>> round(model.score([["a"], ["b"]], [[0], [8]]), 2)
        0.75

        Args:
            structures: Trees, or sequences of tokens. For a fair figure, not those given to `fit`.
            vectors: A row for each structure.

        Returns:
            1 for a perfect fit, 0 for one no better than the rows' mean, and less for a worse one.

        Raises:
            TreevecError: If the rows are all the same, or not one for each structure.
        """
        table = self._known_table(structures, warn=True)
        rows = _rows(vectors, len(self._model.bias), table)
        deviation = standardised(rows).deviation
        errors = (self._predict(table) - rows) / deviation
        return 1 - float(np.square(errors).mean())

    def unseen(self, structures: Iterable[Structure]) -> Unseen:
        """Count the bindings whose filler or role `fit` did not see.

        >>> model = RoleDecomposition("left-to-right").fit([["a"], ["b"]] * 5, [[0], [1]] * 5)
        >>> model.unseen([["a", "b", "z"]])
        Unseen(bindings=3, fillers=1, roles=2)

        Args:
            structures: Trees, or sequences of tokens.
        """
        return unseen_in(self._known_table(structures, warn=False))

    def bindings(self, structure: Structure) -> list[Binding]:
        """A structure's (filler, role) pairs in order, as `replace` takes them. It needs no fit.

        >>> RoleDecomposition("wickel").bindings(["dogs", "bark"])
        [('dogs', (None, 'bark')), ('bark', ('dogs', None))]

        Args:
            structure: A tree, or a sequence of tokens.
        """
        return next(each_bindings(self._scheme, [structure]))

    def replace(
        self, vectors: ArrayLike, old: Binding | None, new: Binding | None
    ) -> NDArray[np.floating]:
        """The other model's vectors, moved by taking one binding out and putting another in.

        >>> model = RoleDecomposition("left-to-right").fit([["a"], ["b"]] * 5, [[2], [6]] * 5)
        >>> model.replace([2.5], ("a", 0), ("b", 0)).round(2).tolist()
        [6.5]

        The residual of each vector is kept. Nothing checks that `old` is there.

        Args:
            vectors: One vector, or one a row.
            old: The (filler, role) to take out, or None.
            new: The (filler, role) to put in, or None.

        Raises:
            TreevecError: If `fit` did not see a filler or role, or the width is not the fitted one.
        """
        rows, _ = as_rows(vectors, len(self._model.bias))
        moved = rows + (self._bound(new) - self._bound(old))
        return np.asarray(moved[0] if len(rows) == 1 and np.ndim(vectors) == 1 else moved)

    @property
    def fillers(self) -> dict[Hashable, NDArray[np.float32]]:
        """The vector of each filler that `fit` saw."""
        return self._vectors(FILLERS)

    @property
    def role_vectors(self) -> dict[Hashable, NDArray[np.float32]]:
        """The vector of each role that `fit` saw."""
        return self._vectors(ROLES)

    @property
    def map(self) -> NDArray[np.float32]:
        """Of shape (role_dim, filler_dim, width): a binding adds `einsum("r,f,rfw", r, f, map)`."""
        used = [side.shape[1] for side in self._model.sides]
        spare = [(0, dim - width) for dim, width in zip(self._dims, used, strict=True)]
        return np.pad(self._model.map.reshape(*used, -1), [*spare, (0, 0)])

    @property
    def bias(self) -> NDArray[np.float32]:
        """The vector of a structure with no bindings."""
        return self._model.bias.copy()

    def __repr__(self) -> str:
        dims = f"filler_dim={self._dims[FILLERS]}, role_dim={self._dims[ROLES]}"
        return f"RoleDecomposition(roles={self._scheme!r}, {dims}, seed={self._seed})"

    @property
    def _model(self) -> Model:
        return self._require_fit()[0]

    def _require_fit(self) -> tuple[Model, list[Numbering]]:
        if self._fitted is None:
            raise TreevecError("this RoleDecomposition is not fitted: call fit first")
        return self._fitted

    def _role_count(self) -> int:
        """`len(role_vectors)`, without writing out any paths."""
        return len(self._require_fit()[1][ROLES])

    def _vectors(self, side: int) -> dict[Hashable, Floats]:
        model, numberings = self._require_fit()
        rows = model.sides[side][:UNSEEN]
        padded = np.pad(rows, [(0, 0), (0, self._dims[side] - rows.shape[1])])
        return dict(zip(numberings[side], padded, strict=True))

    def _bound(self, binding: Binding | None) -> Floats:
        model, numberings = self._require_fit()
        if binding is None:
            return np.zeros_like(model.bias)
        if not is_binding(binding):
            raise TreevecError(f"a binding is a (filler, role) pair, not {quoted(repr(binding))}")
        parts = []
        for side, noun, value in (ROLES, "role", binding[1]), (FILLERS, "filler", binding[0]):
            try:
                parts.append(model.sides[side][numberings[side][value]])
            except (KeyError, TypeError):
                raise TreevecError(
                    f"fit did not see the {noun} {value!r}: give one as `bindings` lists them"
                ) from None
        return np.asarray(np.outer(*parts).ravel() @ model.map)

    def _known_table(self, structures: Iterable[Structure], warn: bool) -> Table:
        table = table_of(self._scheme, structures, self._require_fit()[1], grow=False)
        if warn and (table.numbers == UNSEEN).any():
            unseen = unseen_in(table)
            warnings.warn(
                f"of {unseen.bindings:,} bindings, {unseen.fillers:,} have an unseen filler and "
                f"{unseen.roles:,} an unseen role: the mean one stands in for each",
                stacklevel=3,
            )
        return table

    def _predict(self, table: Table) -> Floats:
        rows = np.empty((len(table.lengths), len(self._model.bias)), self._model.bias.dtype)
        for block in table.blocks(np.arange(len(rows))):
            rows[block.rows] = self._model.predict(block)
        return rows


def _rows(vectors: ArrayLike, width: int | None, table: Table) -> NDArray[np.floating]:
    rows, _ = as_rows(vectors, width)
    if len(rows) != len(table.lengths):
        problem = f"there are {len(table.lengths):,} structures but {len(rows):,} vectors"
        raise TreevecError(f"{problem}: give one row for each structure, in the same order")
    return rows
