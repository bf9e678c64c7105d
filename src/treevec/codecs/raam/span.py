"""Which trees a (S)RAAM holds without loss, and when a vector can belong to one tree only.

Unrolled, a tree is a pattern at each of its paths, and two trees lie at least 0.7 of the terminals'
separation apart, at any scale. The constructor never lengthens a vector, and keeps the length of
just those in the training span. So among trees that keep their length it keeps distances too.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.raam.constructor import Constructor
from treevec.codecs.raam.subtrees import Floats, Subtrees
from treevec.errors import ItemError, quoted
from treevec.tree import Tree, links

ROUNDINGS = 16
"""How many times a vector may have been rounded, by scaling or composing, and still be exact."""


class Span:
    """The trees of up to `max_nodes` nodes that pass through a constructor unharmed."""

    def __init__(self, constructor: Constructor, nil: str | None, max_nodes: int) -> None:
        self.constructor, self.nil, self.max_nodes = constructor, nil, max_nodes
        self.terminals = constructor.label.terminals

    @property
    def slack(self) -> float:
        """The loss of squared length that is put down to rounding: far too little to mislead."""
        return 1e-4 * self.terminals.separation**2

    def project(self, trees: Sequence[Tree]) -> tuple[Floats, NDArray[np.bool_]]:
        """Each tree's vector, and whether the tree is held."""
        table = Subtrees.of(trees)
        codes = self.constructor.codes(table)[table.roots]
        energies = self.terminals.energies[self.terminals.indices(table.labels)].tolist()
        for node, children in enumerate(table.children):
            energies[node] += sum([energies[child] for child in children])
        lost = np.array(energies)[table.roots] - np.square(codes).sum(axis=1)
        held = np.abs(lost) <= self.slack
        held[held] = [self._flaw(trees[i]) is None for i in np.flatnonzero(held).tolist()]
        return codes, held

    def holds_parent(self, label: str, children: Sequence[str | Floats], code: Floats) -> bool:
        """Whether one step of the constructor, which gave `code`, lost nothing."""
        # Only the shape around a sub-tree matters here, so any known label may stand in for it.
        stand_in = Tree(self.terminals.labels[0])
        node = Tree(label, [Tree(c) if isinstance(c, str) else stand_in for c in children])
        symbols = self.terminals.indices([label, *(c for c in children if isinstance(c, str))])
        energy = self.terminals.energies[symbols].sum()
        energy += sum(c @ c for c in children if not isinstance(c, str))
        return self._flaw(node) is None and bool(energy - code @ code <= self.slack)

    def singles_out(self, codes: Floats, residuals: Floats, precision: float) -> NDArray[np.bool_]:
        """Whether each vector is a held tree's code within rounding, and could be no other's."""
        tolerance = max(2 * precision, ROUNDINGS * 2.0**-24)
        blur = tolerance * np.linalg.norm(codes, axis=1)
        return (residuals <= tolerance) & (3 * blur < self.terminals.separation)  # type: ignore[no-any-return]

    def obstacle(self, tree: Tree) -> str:
        cause = self._flaw(tree) or "is no linear combination of the training sub-trees"
        return f"the {quoted(tree.label)} tree of {tree.size} nodes {cause}"

    def _flaw(self, tree: Tree) -> str | None:
        """What a tree loses that its vector's length does not show."""
        labels, arities = tree.preorder()
        zeros = () if self.nil is None else ("", self.nil)
        for label in labels:
            if label not in self.terminals.index and label not in zeros:
                return f"has the unseen label {quoted(label)}"
        if len(labels) > self.max_nodes:
            return "is far larger than any training tree"
        valence = len(self.constructor.slots)
        if self.nil is not None:
            return _nil_flaw(tree, self.nil, valence)
        if max(arities) > valence:
            return f"has a node with {max(arities)} children, more than any training tree"
        return None


def require_fixed_valence(trees: Iterable[Tree], nil: str) -> Iterator[Tree]:
    """The trees, refusing one that could not be read back with `nil` as zeros."""
    valence = 0
    for index, tree in enumerate(trees):
        valence = valence or tree.preorder()[1][0]
        if flaw := _nil_flaw(tree, nil, valence):
            raise ItemError("tree", index, f"it {flaw}: change it, or leave out nil=")
        yield tree


def _nil_flaw(tree: Tree, nil: str, valence: int) -> str | None:
    """Zeros read as nil in a leaf and as the empty label in an inner node, and as nothing else."""
    labels, arities = tree.preorder()
    if len(labels) == 1:
        return "is a lone leaf, which looks like a node over nothing but nil"
    nodes = zip(links(arities), labels, arities, strict=True)
    has_content = {parent for (parent, _), label, arity in nodes if arity or label != nil}
    for node, (label, arity) in enumerate(zip(labels, arities, strict=True)):
        if arity not in (0, valence):
            return f"has a node with {arity} children, where nil as zeros needs {valence} in each"
        if label in ("", nil) and label != ("" if arity else nil):
            return f"has {quoted(label)} as {'an inner label' if arity else 'a leaf'}, all zeros"
        if arity and not label and node not in has_content:
            return "has an unlabelled node over nothing but nil, all zeros"
    return None
