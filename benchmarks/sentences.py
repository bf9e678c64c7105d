"""A treebank's sentences, for the benchmarks of the papers' methods."""

import re

from common import QUICK, synthetic

import treevec
from treevec import Tree


def treebank(path):
    return synthetic(120) if QUICK else treevec.read(path)


def sentences(trees):
    """Each tree with tags as its leaves, and its words. Function tags and empty elements go."""
    for tree in trees:
        words = []
        if skeleton := _skeleton(tree, words):
            yield skeleton, words


def _skeleton(tree, words):
    if tree.label == "-NONE-":
        return None
    if tree.size <= 2:
        words.append(tree.preorder()[0][-1])
        return Tree(tree.label if tree.children else "XX")
    children = list(filter(None, (_skeleton(child, words) for child in tree.children)))
    return Tree(re.sub(r"(?<=[^-=])[-=].*", "", tree.label), children) if children else None
