"""Treebank trees as the parser takes them: cleaned, and with words apart from structure."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treevec.tree import Tree, each_tree, from_layout, from_nodes

EMPTY_ELEMENT = "-NONE-"
UNTAGGED = "XX"
FUNCTION_TAGS = re.compile(r"(?<=[^-=])[-=].*", re.DOTALL)

ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"})


class Example(NamedTuple):
    skeleton: Tree  # a tree with tags as its leaves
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
    return filter(None, map(split_words, each_tree(trees)))


def with_words(skeleton: Tree, words: Iterable[str]) -> Tree:
    """The tree with a word under each tag. Round brackets are spelled as treebanks spell them."""
    nodes, unread = list[tuple[str, int]](), iter(words)
    for label, arity in zip(*skeleton.preorder(), strict=True):
        nodes += [(label, arity)] if arity else [(label, 1), (next(unread), 0)]
    return from_nodes((label.translate(ESCAPES), arity) for label, arity in nodes)
