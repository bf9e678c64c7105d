"""Working on trees through their matrices alone."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet, group_symbols
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.encoding.slots import FAN, route
from treevec.tree import Path, as_path

Matrix = TypeVar("Matrix")
"""A NumPy array or a torch tensor."""


def slots_of(path: Sequence[int]) -> list[int]:
    """The slots that lead to a path.

    >>> slots_of((0, 31)), slots_of((32,))
    ([1, 32], [33, 34, 1])

    Args:
        path: Child indices, from 0.

    Returns:
        One slot for each index under 32, and several for any other.

    Raises:
        TreevecError: If it is not a sequence of whole numbers from 0.
    """
    return [slot for index in as_path(path) for slot in route(index)]


def compose(
    alphabet: Alphabet,
    label: str,
    children: Sequence[Matrix],
    own_term: Callable[[int], Matrix],
    bind: Callable[[Matrix, int], Matrix],
) -> Matrix:
    """A parent's matrix from its children's, in any array library.

    >>> import treevec
    >>> codec = treevec.CompactCodec(dim=64).fit([treevec.Tree("fox")])
    >>> compose(codec.alphabet, "den", [1], own_term=lambda symbol: 1, bind=lambda x, slot: x)
    6

    Args:
        alphabet: The codec's.
        label: The parent's.
        children: Their matrices, or anything else that adds up.
        own_term: A symbol's matrix: the root's role times its filler.
        bind: What a matrix adds to its parent's from a slot.

    Returns:
        The sum for the parent, its spelling and any bundles included.
    """
    parts: list[int | Matrix] = [*alphabet.node_symbols(label, len(children))]
    for index, child in enumerate(children):
        parts += [*group_symbols(index, len(children)), child]
    done: list[Any] = []
    for part in reversed(parts):
        if isinstance(part, int):
            below: list[Any] = [bind(done.pop(), slot) for slot in alphabet.slots(part)]
            done.append(sum([own_term(part), *below]))
        else:
            done.append(part)
    parent: Matrix = done[0]
    return parent


def nearest_node(alphabet: Alphabet, geometry: Geometry, matrix: Floats) -> tuple[str, int]:
    """The label and arity that lie nearest to a matrix's root, with every other node as noise."""
    filler = geometry.root @ matrix
    filler = (filler / max(np.abs(filler).max(), 1e-300)).astype(np.float32)
    symbol = FIRST_LABEL + int((geometry.fillers[FIRST_LABEL:] @ filler).argmax())
    return alphabet.labels[alphabet.label_of[symbol]], int(alphabet.arity[symbol])


def unbind_nodes(
    alphabet: Alphabet, geometry: Geometry, matrix: Floats
) -> Iterator[tuple[Path, str]]:
    """Paths and labels, breadth first, each read alone. Noise has children too, so it is capped."""
    waiting: deque[tuple[Path, Floats]] = deque([((), matrix)])
    for _ in range(matrix.size // 4):
        if not waiting:
            return
        path, below = waiting.popleft()
        label, arity = nearest_node(alphabet, geometry, below)
        yield path, label
        for index in range(min(arity, FAN)):
            waiting.append(((*path, index), geometry.unbind(below, route(index))))
