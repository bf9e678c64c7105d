"""Any tree as an unlabelled tree of fixed valence, which is all that a RAAM can hold, and back.

The ways back accept whatever a poorly trained network may give, and always make some tree.
"""

from treevec.tree import Tree, from_nodes

BOTTOM = ""
"""The empty stack that a sequence is pushed onto. No symbol is empty."""


def own_valence(tree: Tree) -> set[int]:
    """The numbers of children that a tree's inner nodes have, with 0 for any that has a label."""
    return {0 if label else arity for label, arity in zip(*tree.preorder(), strict=True) if arity}


def curried(tree: Tree) -> Tree:
    """`(A b c)` as the pairs `((A b) c)`.

    >>> curried(Tree("A", [Tree("b")]))
    Tree('', [Tree('A'), Tree('b')])
    """
    nodes = zip(*tree.preorder(), strict=True)
    return from_nodes(node for label, arity in nodes for node in [("", 2)] * arity + [(label, 0)])


def uncurried(pairs: Tree) -> Tree:
    nodes, run = [], 0
    for label, arity in zip(*pairs.preorder(), strict=True):
        if arity:
            run += 1
        else:
            nodes.append((label, run))
            run = 0
    return _mended(nodes)


def stacked(tree: Tree) -> Tree:
    """A tree's nodes as symbols such as `2 NP`, pushed last to first onto an empty stack."""
    symbols = [(f"{arity} {label}", 0) for label, arity in zip(*tree.preorder(), strict=True)]
    return from_nodes([("", 2)] * len(symbols) + [(BOTTOM, 0), *reversed(symbols)])


def unstacked(tree: Tree) -> Tree:
    symbols = [label.partition(" ") for label in reversed(tree.preorder()[0]) if label != BOTTOM]
    return _mended([(label, int(arity)) for arity, _, label in symbols] or [("", 0)])


def _mended(nodes: list[tuple[str, int]]) -> Tree:
    """The tree that starts a preorder list, less any children that the list promises but lacks."""
    built: list[Tree] = []
    for label, arity in reversed(nodes):
        built.append(Tree(label, [built.pop() for _ in range(min(arity, len(built)))]))
    return built[-1]
