"""Tepper's tag database."""

from collections import Counter
from collections.abc import Iterable

from treevec.errors import TreevecError
from treevec.tree import Tree

NOTHING = 0
"""The number of what lies beyond the start of a sentence."""


class TagDatabase:
    """Every word tag and phrase label, each commonest first, with the number that networks see."""

    def __init__(self, tags: list[str], phrases: list[str]) -> None:
        self.tags, self.phrases = tags, phrases
        self.first_phrase = 1 + len(tags)
        self.tag_numbers = {tag: number for number, tag in enumerate(tags, 1)}
        self.phrase_numbers = {label: i for i, label in enumerate(phrases, self.first_phrase)}

    def __len__(self) -> int:
        return self.first_phrase + len(self.phrases)

    @classmethod
    def of(cls, skeletons: Iterable[Tree]) -> "TagDatabase":
        tags: Counter[str] = Counter()
        phrases: Counter[str] = Counter()
        for tree in skeletons:
            for label, arity in zip(*tree.preorder(), strict=True):
                (phrases if arity else tags)[label] += 1
        if not phrases:
            raise TreevecError(
                "there are no phrases to learn from: give trees with tags over their words, "
                "such as (S (NP (NNS dogs)) (VP (VBP bark)))"
            )
        return cls(*([label for label, _ in counts.most_common()] for counts in (tags, phrases)))
