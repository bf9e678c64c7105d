"""Binding fillers to roles, and getting them back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.hashing import unit_vectors
from treevec.errors import TreevecError, whole_number


def bind(fillers: ArrayLike, roles: ArrayLike) -> NDArray[np.floating]:
    """The sum of each role's outer product with its filler, of shape (..., role_dim, filler_dim).

    >>> bind([[1, 2, 3], [4, 5, 6]], roles=[[0, 1], [1, 0]]).tolist()
    [[4.0, 5.0, 6.0], [1.0, 2.0, 3.0]]

    Args:
        fillers: One vector a row. Any axes before those are a batch.
        roles: One for each filler. Their batch axes broadcast with those of the fillers.
    """
    filler_rows, role_rows = as_matrices("fillers", fillers), as_matrices("roles", roles)
    if filler_rows.shape[-2] != role_rows.shape[-2]:
        problem = f"there are {filler_rows.shape[-2]} fillers but {role_rows.shape[-2]} roles"
        raise TreevecError(f"{problem}: give one role for each filler")
    return _product(role_rows.swapaxes(-1, -2), filler_rows)


def unbind(bound: ArrayLike, roles: ArrayLike, *, exact: bool = False) -> NDArray[np.floating]:
    """The filler of each role, from what `bind` gave, of shape (..., roles, filler_dim).

    >>> roles = [[1, 0], [0.6, 0.8]]
    >>> bound = bind([[10], [20]], roles)
    >>> unbind(bound, roles).round(6).tolist(), unbind(bound, roles, exact=True).round(6).tolist()
    ([[22.0], [26.0]], [[10.0], [20.0]])

    By default a role, of length 1, addresses its own filler, and the other fillers intrude as far
    as their roles overlap with it. With `exact` none intrudes, provided that `roles` holds every
    role that was bound; they must be linearly independent.

    Args:
        bound: Of shape (..., role_dim, filler_dim).
        roles: Those to unbind, one a row.
        exact: Use the roles' duals.

    Raises:
        TreevecError: If the shapes do not agree, or `exact` is asked of dependent roles.
    """
    matrix, role_rows = as_matrices("bound", bound), as_matrices("roles", roles)
    count, dim = role_rows.shape[-2:]
    if matrix.shape[-2] != dim:
        raise TreevecError(
            f"the roles have width {dim}, but the representation has shape {matrix.shape}: "
            "give it as (role_dim, filler_dim), with the roles that it was bound to"
        )
    if exact and count:
        rank = int(np.min(np.linalg.matrix_rank(role_rows)))
        if rank < count:
            problem = f"linearly independent roles, but these {count} span only {rank} dimensions"
            raise TreevecError(f"exact unbinding needs {problem}: use wider roles, or exact=False")
        role_rows = np.linalg.pinv(role_rows).swapaxes(-1, -2)
    return _product(role_rows, matrix)


def position_roles(length: int, dim: int, *, seed: int = 0) -> NDArray[np.float32]:
    """A random unit role, one a row, for each position. A longer sequence starts with the same.

    >>> position_roles(3, dim=25).shape
    (3, 25)

    Args:
        length: The number of positions.
        dim: The width of a role.
        seed: Chooses the roles.
    """
    seed = whole_number("seed", seed, 0)
    keys = [b"position %d %d" % (seed, i) for i in range(whole_number("length", length, 0))]
    return unit_vectors(keys, whole_number("dim", dim, 1)).astype(np.float32)


def as_matrices(name: str, value: ArrayLike) -> NDArray[np.floating]:
    """`value` as finite floats with two axes or more; a lone vector is a matrix of one row."""
    try:
        array: NDArray[Any] = np.atleast_2d(np.asarray(value))
    except (TypeError, ValueError) as error:
        raise TreevecError(f"{name} must be rows of numbers, all of one width: {error}") from error
    if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
        raise TreevecError(f"{name} must hold finite real numbers only: give one vector a row")
    return array.astype(np.result_type(array, np.float32), copy=False)


def _product(left: NDArray[np.floating], right: NDArray[np.floating]) -> NDArray[np.floating]:
    try:
        return left @ right
    except ValueError as error:
        problem = f"batches of shape {left.shape[:-2]} and {right.shape[:-2]} do not broadcast"
        raise TreevecError(f"{problem}: give one set of roles for all, or one for each") from error
