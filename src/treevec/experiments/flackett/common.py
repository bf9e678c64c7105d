"""The trees that several of the paper's experiments use."""

from collections.abc import Iterable
from functools import reduce
from itertools import product

from treevec.codecs.base import Codec
from treevec.experiments.base import Run
from treevec.parsing.treebank import sentences_of
from treevec.tree import Tree

LETTERS = "abcdef"
NIL = "nil"
SENTENCES_USED = 6000


def pair(left: Tree, right: Tree) -> Tree:
    return Tree("", [left, right])


def left_branching(leaves: Iterable[str]) -> Tree:
    """Such as `((nil b) d)`."""
    return reduce(pair, map(Tree, leaves))


def letter_trees() -> list[tuple[Tree, str, tuple[str, ...]]]:
    """Boden and Niklasson's 540 trees, each with its balance and its letters, innermost first."""
    nil, found = Tree(NIL), []
    for letters in [*product(LETTERS, repeat=2), *product(LETTERS, repeat=3)]:
        leaves = [Tree(letter) for letter in letters]
        found.append((left_branching([NIL, *letters]), "left", letters))
        found.append((reduce(lambda inner, leaf: pair(leaf, inner), leaves, nil), "right", letters))
        if len(letters) == 2:
            found.append((pair(pair(nil, leaves[0]), pair(leaves[1], nil)), "balanced", letters))
    return found


def shuffled_sentences(run: Run) -> list[tuple[Tree, list[str]]]:
    """MASC's trees with tags as terminals, and their words, in the run's random order."""
    order = run.rng("sentences").permutation(len(run.data.trees))
    return list(sentences_of(run.data.trees[i] for i in order[:SENTENCES_USED]))


def share_back(codec: Codec, trees: list[Tree], threads: int | None) -> float:
    """The percentage of trees that come back whole."""
    results = codec.decode(codec.encode(trees, lossy=True, threads=threads), threads=threads)
    return 100 * sum(r.tree == tree for r, tree in zip(results, trees, strict=True)) / len(trees)
