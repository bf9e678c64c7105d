"""The codec's fillers: four for each label, since a node may be a leaf, a last child, or both."""

from collections.abc import Sequence
from itertools import count, pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.hashing import utf8
from treevec._plumbing.nearest import largest_products, unit_rows
from treevec.codecs.tpr.fillers import hashed_rows

LEAF, LAST = 1, 2
FLAG_SETS = 4
COMMON = 512
"""How many fillers every position is compared with; each further tier is `GROWTH` times longer."""
GROWTH = 4


def flags_of(arities: Sequence[int]) -> list[int]:
    """Each node's flags, in preorder. The root counts as a last child."""
    flags, waiting = [], [LAST]
    for arity in arities:
        flags.append(waiting.pop() | (0 if arity else LEAF))
        if arity:
            waiting += [LAST] + [0] * (arity - 1)
    return flags


class Codebook:
    """Filler vectors, commonest first. A filler's number is its row here."""

    def __init__(self, labels: list[str], counts: NDArray[np.int64], dim: int, seed: int) -> None:
        order = np.argsort(-counts.ravel(), kind="stable")
        self.labels = [labels[row] for row in (order // FLAG_SETS).tolist()]
        self.flags: list[int] = (order % FLAG_SETS).tolist()
        nodes = zip(self.labels, self.flags, strict=True)
        keys = [b"node %d %d %b" % (seed, flags, utf8(label)) for label, flags in nodes]
        self.vectors = hashed_rows(keys, dim)
        numbers = np.argsort(order).reshape(-1, FLAG_SETS).tolist()
        self._numbers: dict[str, list[int]] = dict(zip(labels, numbers, strict=True))
        self._seen = int(np.count_nonzero(counts))
        growing = takewhile(self._seen.__gt__, (COMMON * GROWTH**tier for tier in count()))
        self._tiers = sorted({0, *growing, self._seen, len(keys)})
        # A filler is taken without a look at rarer ones when it holds over half of the unbound
        # vector's power, and the odds that any unrelated filler comes as close are under 1e-6.
        chance = 1 - (1e-6 / len(keys)) ** (2 / max(dim - 1, 1))
        self._sure_cosine = max(0.5, chance) ** 0.5

    def __contains__(self, label: str) -> bool:
        return label in self._numbers

    def number(self, label: str, flags: int) -> int:
        return self._numbers[label][flags]

    def numbers(self, labels: Sequence[str], arities: Sequence[int]) -> list[int]:
        """The filler of each node of a tree; an unknown label raises `KeyError`."""
        known = self._numbers
        return [known[label][flags] for label, flags in zip(labels, flags_of(arities), strict=True)]

    def clean_up(
        self, unbound: NDArray[np.float32], intrusion: float, *, common_only: bool = False
    ) -> NDArray[np.intp]:
        """The filler with the highest cosine to each row.

        Flags that a label never had in fitting are tried only on a row that keeps well over
        `intrusion`, the power expected of other nodes, once its best known filler is taken out.
        With `common_only`, a row that would need a search of the rarer fillers gets -1.
        """
        queries = unit_rows(unbound)
        cosines, best = np.full(len(queries), -1.0), np.zeros(len(queries), np.intp)
        unsure = np.arange(len(queries))
        for start, end in pairwise(self._tiers):
            if start == self._seen:
                left = np.square(unbound[unsure]).sum(axis=1) * (1 - cosines[unsure].clip(0) ** 2)
                unsure = unsure[left > 1.5 * intrusion]
            if not len(unsure) or (common_only and start >= COMMON):
                best[unsure] = -1
                break
            found, numbers = largest_products(queries[unsure], self.vectors[start:end], 1)
            better = found[:, 0] > cosines[unsure]
            cosines[unsure[better]] = found[better, 0]
            best[unsure[better]] = numbers[better, 0] + start
            unsure = unsure[cosines[unsure] < self._sure_cosine]
        return best
