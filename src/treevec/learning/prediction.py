"""What a transducer gives back."""

from dataclasses import dataclass

from treevec.codecs.base import Decoded
from treevec.tree import Tree


@dataclass(frozen=True, slots=True)
class Prediction(Decoded):
    """A tree that a transducer wrote: a `Decoded` that also says why it may be wrong.

    >>> Prediction(Tree("stop"), False, 0.7, 0.3, ("it leaves out 'now'",)).reasons
    ("it leaves out 'now'",)

    Attributes:
        tree: The tree.
        exact: Always False: there is no vector to check the tree against.
        residual: 1 - `confidence`.
        confidence: From 0 to 1, how likely the whole tree is to be right.
        reasons: The signs of trouble in words, such as which words the tree leaves out.
    """

    reasons: tuple[str, ...] = ()


def prediction(tree: Tree, confidence: float, *reasons: str) -> Prediction:
    return Prediction(tree, False, 1 - confidence, confidence, reasons)
