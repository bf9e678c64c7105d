"""What a transducer gives back."""

from dataclasses import dataclass, field

from treevec.codecs.base import Decoded
from treevec.errors import TreevecError
from treevec.learning.calls.shape import Call, calls_in
from treevec.tree import Tree

PLACEHOLDER = Tree("?")
BLANK, NO_TREE = "there are no words", "no well-formed tree was found"


@dataclass(frozen=True, slots=True)
class Prediction(Decoded):
    """A tree that a transducer wrote: a `Decoded` that also says why it may be wrong.

    >>> Prediction(Tree("stop"), False, 0.7, 0.3, ("it leaves out 'now'",)).reasons
    ("it leaves out 'now'",)

    Attributes:
        tree: The tree. Where there is none it is `?`, or for calls `[]`, with a confidence of 0.
        exact: Always False: there is no vector to check the tree against.
        residual: 1 - `confidence`.
        confidence: From 0 to 1, how likely the whole tree is to be right.
        reasons: The signs of trouble in words, such as which words the tree leaves out.
    """

    reasons: tuple[str, ...] = ()

    @property
    def calls(self) -> list[Call]:
        """The tree as a list of `{"name": ..., "arguments": {...}}`, in the order asked."""
        try:
            return [] if self.tree == PLACEHOLDER else calls_in(self.tree)
        except TreevecError as error:
            raise TreevecError(f"this tree holds no calls, so use .tree: {error}") from None


@dataclass(frozen=True)
class Evaluation:
    """How well a transducer did on some pairs.

    >>> Evaluation(50.0, 75.0, [True, False], [])
    Evaluation(exact_match=50.0, node_f1=75.0)

    Attributes:
        exact_match: The share of the trees that are wholly right, in percent.
        node_f1: In percent. A node is right if the labels from the root down to it are.
        right: For each pair, whether its tree is right.
        predictions: For each pair, what was written.
    """

    exact_match: float
    node_f1: float
    right: list[bool] = field(repr=False)
    predictions: list[Prediction] = field(repr=False)


def prediction(tree: Tree, confidence: float, *reasons: str) -> Prediction:
    return Prediction(tree, False, 1 - confidence, confidence, reasons)


def no_tree(are_calls: bool, reason: str) -> Prediction:
    return prediction(Tree("[]") if are_calls else PLACEHOLDER, 0.0, reason)
