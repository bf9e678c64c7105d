"""Treebank trees as the parser takes them: cleaned, and with words apart from structure."""

import re
from collections.abc import Iterable, Iterator, Sequence

from treevec.tree import Tree, each_tree, from_layout

EMPTY_ELEMENT = "-NONE-"
UNTAGGED = "XX"
FUNCTION_TAGS = re.compile(r"(?<=[^-=])[-=].*", re.DOTALL)

Sentence = Sequence[tuple[str, str]]
"""Each word with its tag."""


def split_words(tree: Tree) -> tuple[Tree, list[str]] | None:
    """A tree with tags as its leaves, and its words; None if it has no words.

    Function tags, indices and empty elements go, and so do phrases that held nothing else.

    >>> import treevec
    >>> split_words(treevec.loads("(S (NP-SBJ-1 (-NONE- *)) (VP-TPC=2 (VB Go)))")[0])
    (Tree('S', [Tree('VP', [Tree('VB')])]), ['Go'])
    """
    labels, arities = tree.preorder()
    words: list[str] = []
    built: list[Tree | None] = []
    for node in reversed(range(len(labels))):
        label, arity = labels[node], arities[node]
        if not arity:
            words.append(label)
            built.append(Tree(UNTAGGED))
        elif arity > 1 or arities[node + 1]:
            children = [child for _ in range(arity) if (child := built.pop()) is not None]
            built.append(Tree(FUNCTION_TAGS.sub("", label), children) if children else None)
        elif label == EMPTY_ELEMENT:
            words.pop()
            built[-1] = None
        else:
            built[-1] = Tree(label)
    return None if built[0] is None else (from_layout(*built[0].preorder()), words[::-1])


def sentences_of(trees: Iterable[Tree]) -> Iterator[tuple[Tree, list[str]]]:
    """`split_words` of each tree that has words."""
    return filter(None, map(split_words, each_tree(trees)))


def leaves(tree: Tree) -> list[str]:
    return [label for label, arity in zip(*tree.preorder(), strict=True) if not arity]


def with_words(skeleton: Tree, sentence: Sentence) -> Tree:
    """A tree whose leaves, in order, have become the sentence's tags over its words."""
    labels: list[str] = []
    arities: list[int] = []
    tagged = iter(sentence)
    for label, arity in zip(*skeleton.preorder(), strict=True):
        labels += [label] if arity else reversed(next(tagged))
        arities += [arity] if arity else [1, 0]
    return from_layout(tuple(labels), tuple(arities))


def without_words(tree: Tree) -> Tree:
    """What `with_words` was given: the tree with its tags as leaves."""
    labels, arities = tree.preorder()
    kept = [node for node, arity in enumerate(arities) if arity]
    new_arities = tuple(arities[node] if arities[node + 1] else 0 for node in kept)
    return from_layout(tuple(labels[node] for node in kept), new_arities)


def extents(arities: Sequence[int]) -> list[int]:
    """For each node in preorder, the first node after its sub-tree."""
    ends = list(range(1, len(arities) + 1))
    for node in reversed(range(len(arities))):
        for _ in range(arities[node]):
            ends[node] = ends[ends[node]]
    return ends
