"""How much of each tree came back."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

from treevec.errors import TreevecError
from treevec.tree import Tree, each_tree

BIN_WIDTH = 10


class Score:
    """A running comparison of trees with what came back; `treevec.score` makes one.

    >>> total = Score()
    >>> total.add(Tree("fox"), Tree("fox"))
    >>> total
    Score(trees=1, whole=1, error=0)
    """

    def __init__(self) -> None:
        self._trees: Counter[int] = Counter()
        self._whole: Counter[int] = Counter()
        self._pairs: Counter[int] = Counter()
        self._shared: Counter[int] = Counter()

    def add(self, original: Tree, returned: Tree) -> None:
        """Count one more tree.

        >>> total = Score()
        >>> total.add(Tree("fox"), Tree("dog"))
        >>> total.trees, total.whole
        (1, 0)

        Args:
            original: The tree that was encoded.
            returned: What came back.
        """
        size, whole = original.size, original == returned
        start = size - size % BIN_WIDTH
        self._trees[start] += 1
        self._whole[start] += whole
        self._pairs[start] += size + returned.size
        self._shared[start] += size if whole else _shared_pairs(original, returned)

    @property
    def trees(self) -> int:
        """The number of trees compared."""
        return self._trees.total()

    @property
    def whole(self) -> int:
        """The number of trees that came back whole."""
        return self._whole.total()

    @property
    def error(self) -> float:
        """Haley and Smolensky's 1 - F, over all (position, label) pairs."""
        return 1 - 2 * self._shared.total() / self._pairs.total() if self.trees else 0.0

    def by_size(self) -> dict[int, "Score"]:
        """The score of each bin of ten sizes that holds a tree, by its first size: 0, 10, 20, ...

        >>> score([Tree("fox")], [Tree("fox")]).by_size()
        {0: Score(trees=1, whole=1, error=0)}
        """
        bins = {start: Score() for start in sorted(self._trees)}
        for start, part in bins.items():
            part._trees[start], part._whole[start] = self._trees[start], self._whole[start]
            part._pairs[start], part._shared[start] = self._pairs[start], self._shared[start]
        return bins

    def __repr__(self) -> str:
        return f"Score(trees={self.trees}, whole={self.whole}, error={self.error:.4g})"


def score(originals: Iterable[Tree], returned: Iterable[Tree]) -> Score:
    """Compare trees with what came back for them: the counts, and the error over all nodes.

    >>> score([Tree("A", [Tree("b")])], [Tree("A", [Tree("c")])])
    Score(trees=1, whole=0, error=0.5)

    Args:
        originals: The trees that were encoded.
        returned: What came back for each.
    """
    total = Score()
    for original, tree in zip_longest(each_tree(originals), each_tree(returned)):
        if original is None or tree is None:
            raise TreevecError(
                f"one list ends after {total.trees} trees: give one returned tree for each original"
            )
        total.add(original, tree)
    return total


def _shared_pairs(first: Tree, second: Tree) -> int:
    shared, waiting = 0, [(first, second)]
    while waiting:
        left, right = waiting.pop()
        shared += left.label == right.label
        waiting += zip(left.children, right.children, strict=False)
    return shared
