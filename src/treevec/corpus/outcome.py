"""How the trees of a corpus came back."""

from dataclasses import dataclass, field

from treevec.codecs.base import Decoded
from treevec.scoring import Score
from treevec.tree import Origin, Tree
from treevec.vectors.base import Rows

EXAMPLES = 5


@dataclass
class Outcome:
    """How the trees of a corpus came back."""

    trees: int = 0
    exact: int = 0
    score: Score = field(default_factory=Score)  # against the originals, where there were any
    failed: list[int] = field(default_factory=list)
    """The numbers of the trees that did not come back, or not as `exact`."""
    origins: list[Origin | None] = field(default_factory=list)  # the origin of each of those
    examples: list[tuple[int, Tree, Decoded | None]] = field(default_factory=list)
    """The first few of those: the original, or else what came back, and the result."""
    vectors: list[Rows] = field(default_factory=list)
    """The first few rows of a file that were not exact."""
    rows: int = 0  # how many vectors were written
    noisy: bool = False  # whether noise was added to them
    effort_was_set: bool = False  # whether they were decoded at another effort than the default

    def add(self, result: Decoded, original: Tree | None = None, lossy: bool = False) -> None:
        """Count one result. What is lossy or noisy is never exact, so its original is the judge."""
        back = result.exact
        if original is not None:
            self.score.add(original, result.tree)
            back = (back or lossy) and original == result.tree
        if not back:
            self.fail(self.trees, original or result.tree, result)
        self.trees += 1
        self.exact += result.exact

    def fail(self, number: int, tree: Tree, result: Decoded | None = None) -> None:
        """Note a tree that does not come back."""
        self.failed.append(number)
        self.origins.append(tree.origin)
        if len(self.examples) < EXAMPLES:
            self.examples.append((number, tree, result))
