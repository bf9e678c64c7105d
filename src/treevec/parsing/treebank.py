"""Treebank trees as the parser takes them: cleaned, and with words apart from structure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from treevec.tree import Tree, each_tree, from_layout

EMPTY_ELEMENT = "-NONE-"
UNTAGGED = "XX"
FUNCTION_TAGS = re.compile(r"(?<=[^-=])[-=].*", re.DOTALL)

ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"})


class Example(NamedTuple):
    skeleton: Tree
    """A tree with tags as its leaves."""
    words: list[str]


def split_words(tree: Tree) -> Example | None:
    """A tree with tags as its leaves, and its words; None if it has no words.

    Function tags, indices and empty elements go, and so do phrases that held nothing else.

    >>> split_words(treevec.loads("(S (NP-SBJ-1 (-NONE- *)) (VP-TPC=2 (VB Go)))")[0])
    Example(skeleton=Tree('S', [Tree('VP', [Tree('VB')])]), words=['Go'])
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
    return None if built[0] is None else Example(from_layout(*built[0].preorder()), words[::-1])


def sentences_of(trees: Iterable[Tree]) -> Iterator[Example]:
    """`split_words` of each tree that has words."""
    return filter(None, map(split_words, each_tree(trees)))


def leaves(tree: Tree) -> list[str]:
    return [label for label, arity in zip(*tree.preorder(), strict=True) if not arity]


def with_words(skeleton: Tree, words: Iterable[str]) -> Tree:
    """The tree with a word under each tag. Round brackets are spelled as treebanks spell them."""
    labels: list[str] = []
    arities: list[int] = []
    unread = iter(words)
    for label, arity in zip(*skeleton.preorder(), strict=True):
        labels += [label] if arity else [label, next(unread)]
        arities += [arity] if arity else [1, 0]
    if "(" in (text := "".join(labels)) or ")" in text:
        labels = [label.translate(ESCAPES) for label in labels]
    return from_layout(tuple(labels), tuple(arities))


def extents(arities: Sequence[int]) -> list[int]:
    """For each node in preorder, the first node after its sub-tree."""
    ends = list(range(1, len(arities) + 1))
    for node in reversed(range(len(arities))):
        for _ in range(arities[node]):
            ends[node] = ends[ends[node]]
    return ends
