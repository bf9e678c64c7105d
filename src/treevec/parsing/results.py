"""What the parser gives back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treevec.parsing.evalb import BracketScore
from treevec.tree import Tree


@dataclass(frozen=True, eq=False)
class Parse:
    """One parsed sentence.

    >>> Parse(Tree("UH", [Tree("Oh")]), None, False).tree.label
    'UH'

    Attributes:
        tree: A tree over all the words, each under its tag.
        vector: The final vector; None for a symbolic parser. It is that of the whole tree if the
            parser reads words, and else that of the tree with tags as leaves.
        fallback: True if the vector gave no tree over the sentence's tags, so that `tree` is flat.
        confidence: From 0 to 1, how likely all the brackets are to be right. It is calibrated if
            the parser reads words, and else is the networks' own probability.
    """

    tree: Tree
    vector: NDArray[np.float32] | None
    fallback: bool
    confidence: float = 0.0


@dataclass(frozen=True)
class Evaluation:
    """How well a parser does on a treebank: from its words if it reads words, else from its tags.

    >>> score = BracketScore(1, 0, 4, 4, 3)
    >>> Evaluation(score, score, 100.0, 0).trees.f1
    75.0

    Attributes:
        trees: The score of the trees that `parse` gives, fallbacks included.
        reductions: The score of the phrases that the networks chose, whether or not they decoded.
        decoded: The percentage of sentences whose final state gave back just those phrases.
        fallbacks: The number of sentences that got a flat tree.
        tags: The percentage of words that got the right tag.
    """

    trees: BracketScore
    reductions: BracketScore
    decoded: float
    fallbacks: int
    tags: float = 100.0
