"""To and from `nltk.Tree`, at any depth."""

from typing import Any

from treevec.errors import TreevecError, needs_extra
from treevec.tree import Tree, folded

with needs_extra("nltk"):
    import nltk

__all__ = ["from_nltk", "to_nltk"]


def from_nltk(tree: Any) -> Tree:
    """The same tree, with each of NLTK's strings as a leaf.

    >>> from_nltk(nltk.Tree.fromstring("(NP (DT the) fox)"))
    Tree('NP', [Tree('DT', [Tree('the')]), Tree('fox')])

    A chunker's (word, tag) leaf becomes the tag over the word. A node with no children becomes a
    leaf, and so a string in `to_nltk`.

    Args:
        tree: An `nltk.Tree`, or one of its subclasses.

    Raises:
        TreevecError: If it is no `nltk.Tree`, or a label or a leaf is not a string.
    """
    if not isinstance(tree, nltk.Tree):
        remedy = "convert trees one at a time, and read text with treevec.loads"
        raise TreevecError(f"expected an nltk.Tree, not {type(tree).__name__}: {remedy}")
    nodes: list[tuple[Any, int]] = []
    waiting = [tree]
    while waiting:
        match node := waiting.pop():
            case nltk.Tree():
                nodes.append((node.label(), len(node)))
                waiting += reversed(node)
            case tuple([str(word), str(tag)]):
                nodes += [(tag, 1), (word, 0)]
            case _:
                nodes.append((node, 0))
    for label, _ in nodes:
        if not isinstance(label, str):
            found = f"{label!r}, of type {type(label).__name__}, as a label or a leaf"
            raise TreevecError(f"the tree holds {found}: turn it into a str first")
    return Tree.from_preorder(*zip(*nodes, strict=True))


def to_nltk(tree: Tree) -> Any:
    """The same tree as an `nltk.Tree`, with each leaf below the root as a string.

    >>> print(to_nltk(Tree("NP", [Tree("DT", [Tree("the")]), Tree("fox")])))
    (NP (DT the) fox)

    Args:
        tree: The tree.
    """
    if not isinstance(tree, Tree):
        raise TreevecError(
            f"expected a treevec.Tree, not {type(tree).__name__}: convert trees one at a time"
        )
    root: Any = folded(tree, lambda label, below: nltk.Tree(label, below) if below else label)
    return root if tree.size > 1 else nltk.Tree(tree.label, [])
