"""Tepper's tag database, and the sizes that the networks and the search agree on."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from treevec.errors import TreevecError
from treevec.tree import Tree

NOTHING = 0  # the number of what lies beyond the start of a sentence
LOOK_BACK = 6  # how many of the tags still on the input stack the networks see

CHILDREN_SEEN = 3
"""How many of a phrase's children lend their vectors to a recogniser that outputs its vector."""

ITEM_WIDTH, MEMORY_WIDTH, HIDDEN_WIDTH = 64, 96, 160


class TagDatabase:
    """Every word tag and phrase label, each commonest first, with the number that networks see."""

    def __init__(self, tags: list[str], phrases: list[str]) -> None:
        self.tags, self.phrases = tags, phrases
        self.first_phrase = 1 + len(tags)
        self.tag_numbers = {tag: number for number, tag in enumerate(tags, 1)}
        self.phrase_numbers = {label: i for i, label in enumerate(phrases, self.first_phrase)}

    def __len__(self) -> int:
        return self.first_phrase + len(self.phrases)

    def label(self, symbol: int) -> str:
        """That of a phrase."""
        return self.phrases[symbol - self.first_phrase]

    @classmethod
    def of(cls, skeletons: Iterable[Tree]) -> "TagDatabase":
        tags, phrases = Counter[str](), Counter[str]()
        for tree in skeletons:
            for label, arity in zip(*tree.preorder(), strict=True):
                (phrases if arity else tags)[label] += 1
        if not phrases:
            remedy = "give trees with tags over their words, such as (S (NP (NNS dogs)) (VBP bark))"
            raise TreevecError(f"there are no phrases to learn from: {remedy}")
        return cls(*([label for label, _ in counts.most_common()] for counts in (tags, phrases)))


def look_back(tags: NDArray[np.integer]) -> NDArray[np.int64]:
    """For each word of a sentence, the tags just before it."""
    padded = np.concatenate([np.full(LOOK_BACK, NOTHING), tags])
    return np.take(padded, np.arange(len(tags))[:, None] + np.arange(LOOK_BACK))
