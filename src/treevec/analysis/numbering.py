"""Numbering fillers and roles, and counting those that were not seen in fitting."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from treevec.analysis.paths import PathNumbering
from treevec.analysis.products import FILLERS, ROLES, Table
from treevec.analysis.schemes import Scheme, Structure, each_bindings
from treevec.errors import ItemError

UNSEEN = -1

Numbering = dict[Hashable, int] | PathNumbering


@dataclass(frozen=True)
class Unseen:
    """How much of some structures a `RoleDecomposition` did not see in `fit`.

    >>> from treevec.analysis import RoleDecomposition
    >>> model = RoleDecomposition("bag").fit([["a"], ["b"]] * 5, [[0], [1]] * 5)
    >>> model.unseen([["a", "z"]])
    Unseen(bindings=2, fillers=1, roles=0)

    Attributes:
        bindings: The number of bindings in all.
        fillers: How many of them have an unseen filler.
        roles: How many of them have an unseen role.
    """

    bindings: int
    fillers: int
    roles: int


def table_of(
    scheme: str | Scheme, structures: Iterable[Structure], numberings: list[Numbering], grow: bool
) -> Table:
    """The structures' bindings as numbers. A new value is numbered if `grow`, else `UNSEEN`."""
    roles, fillers = numberings
    numbers: list[list[int]] = [[], []]
    lengths: list[int] = []
    for bindings in each_bindings(scheme, structures, isinstance(roles, PathNumbering)):
        try:
            numbers[ROLES] += _numbered([role for _, role in bindings], roles, grow)
            numbers[FILLERS] += _numbered([filler for filler, _ in bindings], fillers, grow)
        except TypeError as error:
            problem = f"{error}: make each filler and role a str, number or tuple"
            raise ItemError("structure", len(lengths), problem) from None
        lengths.append(len(bindings))
    return Table(np.array(numbers, np.intp), np.array(lengths, np.intp))


def _numbered(values: list[Hashable], numbering: Numbering, grow: bool) -> list[int]:
    if isinstance(numbering, PathNumbering):
        return numbering.numbers(values, unseen=None if grow else UNSEEN)
    if grow:
        return [numbering.setdefault(value, len(numbering)) for value in values]
    return [numbering.get(value, UNSEEN) for value in values]


def unseen_in(table: Table) -> Unseen:
    counts = (table.numbers == UNSEEN).sum(axis=1).tolist()
    return Unseen(table.numbers.shape[1], counts[FILLERS], counts[ROLES])
