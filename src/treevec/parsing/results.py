"""What the parser gives back."""

from dataclasses import dataclass, field
from functools import cached_property

from treevec.codecs.base import Codec
from treevec.errors import TreevecError
from treevec.parsing.evalb import BracketScore
from treevec.parsing.states import Vector
from treevec.tree import Tree, with_place

NO_SENTENCE = Tree("-NONE-", [Tree("*")])
"""A treebank's empty element. It stands for a blank line, so that later lines keep their places."""


@dataclass(frozen=True, eq=False)
class Parse:
    """One parsed sentence.

    >>> Parse(Tree("UH", [Tree("Oh")]), 0.9).tree.label
    'UH'

    Attributes:
        tree: A tree over all the words, each under its tag. `(` and `)` are -LRB- and -RRB-.
        confidence: From 0 to 1, how likely all the brackets are to be right.
        reason: Why a parser of tags has no parse, so that `tree` is a flat stand-in; else "".
    """

    tree: Tree
    confidence: float
    reason: str = ""
    _codec: Codec | None = field(default=None, repr=False)
    _row: Vector | None = field(default=None, repr=False)
    _lossy: bool = field(default=False, repr=False)

    @property
    def fallback(self) -> bool:
        """Whether `tree` is a flat stand-in."""
        return bool(self.reason)

    @cached_property
    def vector(self) -> Vector | None:
        """That of the whole tree, or for a parser of tags, of the tree with tags as leaves.

        It is None for a symbolic parser. Unless `parse` was given `lossy=True`, asking for a
        vector that would not give its tree back raises a `TreevecError`.
        """
        if self._codec is not None and self.fallback and not self._lossy:
            remedy = "For a vector all the same, use --lossy (lossy=True in parse)"
            problem = f"this parse has no vector, as {self.reason}. {remedy}"
            raise TreevecError(with_place(self.tree, problem))
        if self._codec is None or self._row is not None:
            return self._row
        try:
            return self._codec.encode([self.tree], lossy=self._lossy)[0]  # type: ignore[no-any-return]
        except TreevecError as error:
            raise TreevecError(
                f"a parse of {self.tree.size:,} nodes would not come back from one vector: store "
                "it with treevec.encode_file, train with a larger dim, or parse with lossy=True"
            ) from error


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
