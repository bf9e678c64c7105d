"""The part of a vector that compares: a tree's size, and two sums of its fragments.

Stored vectors depend on all of this. The twin of native/space/layout.h.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.cores import native_module
from treevec._plumbing.forest import Forest
from treevec.search import counting
from treevec.search.counting import KeyedForest, Keys
from treevec.search.vocabulary import Vocabulary
from treevec.tree import Preorder

Vectors = NDArray[np.float32]

SIZE_WEIGHT = 0.75  # of the size's square root, which grows as the other columns' norm does
PLACED_SHARE = 0.45
FRAGMENTS = counting.placed_fragments, counting.free_fragments


@dataclass(frozen=True)
class Layout:
    """Column 0 is the size. The placed fragments follow, and then the free ones."""

    seed: int
    widths: tuple[int, ...]  # of those two blocks
    vocabularies: tuple[Vocabulary, ...]
    """For each block, the common fragments, which have a column of their own."""

    @classmethod
    def of(cls, sample: list[Preorder], dim: int, seed: int) -> Self:
        placed, forest = int(PLACED_SHARE * dim), KeyedForest(sample, seed)
        widths = placed, dim - 1 - placed
        vocabularies = [
            Vocabulary.of([forest.counted(fragments(forest))], width, False, most=width)
            for fragments, width in zip(FRAGMENTS, widths, strict=True)
        ]
        return cls(seed, widths, tuple(vocabularies))

    def stored(self) -> dict[str, Any]:
        return {"widths": self.widths, "vocabularies": [own.stored() for own in self.vocabularies]}

    @classmethod
    def restored(cls, stored: dict[str, Any], dim: int, seed: int) -> Self:
        """Checked, since the native core trusts it."""
        widths = tuple(stored["widths"])
        vocabularies = tuple(map(Vocabulary.restored, stored["vocabularies"]))
        blocks = zip(FRAGMENTS, widths, vocabularies, strict=True)
        if 1 + sum(widths) != dim or any(own.entries["value"].max() >= w for _, w, own in blocks):
            raise ValueError("its columns do not agree with its width")
        return cls(seed, widths, vocabularies)

    @property
    def dim(self) -> int:
        return 1 + sum(self.widths)

    @cached_property
    def native(self) -> Any:
        """This layout in the native core, or None if the NumPy one is in use."""
        if not (core := native_module()):
            return None
        starts = 1, 1 + self.widths[0]
        blocks = [
            core.SpaceBlock(at, width, own.entries["key"].copy(), own.entries["value"].astype("i8"))
            for at, width, own in zip(starts, self.widths, self.vocabularies, strict=True)
        ]
        return core.SpaceLayout(*blocks)

    def encode(self, trees: list[Preorder], out: Vectors) -> Keys:
        """Write at least one tree to the first columns of `out`, and give their checksums."""
        if self.native is None:
            return self.encode_in_numpy(trees, out)
        forest, sums = Forest.of([arities for _, arities in trees]), np.empty(len(trees), np.uint64)
        keys = counting.label_keys(self.seed).of(labels for labels, _ in trees)
        self.native.encode(keys, forest.arities, forest.starts, out, sums)
        return sums

    def encode_in_numpy(self, trees: list[Preorder], out: Vectors) -> Keys:
        forest = KeyedForest(trees, self.seed)
        blocks: list[NDArray[Any]] = [SIZE_WEIGHT * np.sqrt(forest.sizes[:, None], dtype="f4")]
        for fragments, width, own in zip(FRAGMENTS, self.widths, self.vocabularies, strict=True):
            counted = forest.counted(fragments(forest))
            amounts = counted.amounts / counting.CELLS_PER_FRAGMENT**0.5
            blocks.append(counting.summed(counted, amounts, width, own.find(counted.keys)))
        out[:, : self.dim] = np.hstack(blocks)
        return counting.checksums(forest)

    def along(self, keys: Keys, vector: Vectors) -> NDArray[np.float64]:
        """The vector's component along the code of each of these free fragments."""
        width, lengths = self.widths[1], np.full(len(keys), counting.CELLS_PER_FRAGMENT**-0.5)
        columns, weights = counting.cells(keys, lengths, width, self.vocabularies[1].find(keys))
        return np.asarray(np.sum(vector[-width:][columns] * weights, axis=1))
