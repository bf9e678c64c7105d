"""The roles of the "path" scheme, numbered in memory that is linear in a tree's depth."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from treevec.errors import TreevecError

Link = tuple[int, int]  # a parent, or -1 above the root, and an index among its children

MOST_STEPS = 100_000_000  # in all the paths that are written out as tuples: 800 MB
ROOT: Link = (-1, 0)


class PathNumbering(Mapping[Hashable, int]):
    """Each path's number. A path is stored as its parent's number and its last step: a trie."""

    def __init__(self) -> None:
        self._numbers: dict[Link, int] = {}

    def numbers(self, links: Iterable[Any], unseen: int | None) -> list[int]:
        """The number of each node's path. A new path gets `unseen`, or the next number if None."""
        known, numbers = self._numbers, list[int]()
        for parent, index in links:
            if parent >= 0 and numbers[parent] == unseen:
                numbers.append(numbers[parent])
                continue
            link = (numbers[parent], index) if parent >= 0 else ROOT
            if unseen is None:
                numbers.append(known.setdefault(link, len(known)))
            else:
                numbers.append(known.get(link, unseen))
        return numbers

    def __getitem__(self, path: Hashable) -> int:
        if not isinstance(path, tuple):
            raise KeyError(path)
        number = self._numbers[ROOT]
        for index in path:
            number = self._numbers[number, index]
        return number

    def __iter__(self) -> Iterator[Hashable]:
        return iter(as_tuples(list(self._numbers)))

    def __len__(self) -> int:
        return len(self._numbers)


def as_tuples(links: list[Link]) -> list[tuple[int, ...]]:
    """Each node's path. A link's parent is an earlier place in the list."""
    depths: list[int] = []
    for parent, _ in links:
        depths.append(depths[parent] + 1 if parent >= 0 else 0)
    if sum(depths) > MOST_STEPS:
        raise TreevecError(
            f"these paths have {sum(depths):,} steps in all, and at most {MOST_STEPS:,} can be "
            "listed: use the 'depth' scheme. fit, predict and score have no such limit"
        )
    paths: list[tuple[int, ...]] = []
    for parent, index in links:
        paths.append((*paths[parent], index) if parent >= 0 else ())
    return paths
