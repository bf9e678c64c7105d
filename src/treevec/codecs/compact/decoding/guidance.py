"""Holding a decode to some labels, or to the grammar seen in `fit`.

The core takes guidance as changes to its priors, so that it steers the search. It may still end
at a tree that breaks the rules, as a guess for a slot that it could not see into. `conform`
then makes the tree keep them.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Any, Literal

import numpy as np

from treevec.codecs.arguments import label_sets
from treevec.codecs.compact.cores.interface import CoreGuidance, SymbolTrees
from treevec.codecs.compact.encoding.alphabet import FIRST_LABEL, Alphabet, Symbols
from treevec.codecs.compact.encoding.slots import FAN
from treevec.codecs.compact.state.model import Model
from treevec.errors import TreevecError
from treevec.tree import Tree, from_layout, from_nodes

Labels = Literal["known"] | Iterable[str] | Iterable[Iterable[str]] | None


@dataclass(frozen=True)
class Guidance:
    label_sets: Sequence[Collection[str]]
    """One for all rows, or one for each; none if labels are free."""
    grammar: bool

    @classmethod
    def asked(cls, labels: Any, grammar: Any, alphabet: Alphabet, rows: int) -> "Guidance":
        if not isinstance(grammar, bool | np.bool_):
            raise TreevecError(f"grammar must be True or False, not {grammar!r}")
        if labels is None:
            return cls([], bool(grammar))
        if isinstance(labels, str) and labels == "known":
            return cls([alphabet.label_index], bool(grammar))
        return cls(label_sets(labels, rows), bool(grammar))

    def __bool__(self) -> bool:
        return self.grammar or bool(self.label_sets)

    def of_rows(self, rows: Sequence[int]) -> "Guidance":
        if len(self.label_sets) < 2:
            return self
        return Guidance([self.label_sets[row] for row in rows], self.grammar)

    def guide(self, model: Model, rows: int, oldest: Model | None = None) -> CoreGuidance:
        """The same in the model's symbols. Labels may also be spelled as `oldest` spelled them."""
        grammar = model.grammar.keys if self.grammar else None
        if not self.label_sets:
            return CoreGuidance(grammar=grammar)

        def written(labels: Collection[str]) -> Symbols:
            if labels is model.alphabet.label_index:
                own = np.arange(FIRST_LABEL, FIRST_LABEL + len(labels), dtype=np.int32)
            else:
                own = model.core.leaf_symbols(labels)
            older = oldest.core.leaf_symbols(labels) if oldest else own[:0]
            return np.concatenate([own, older[older < FIRST_LABEL]]) if oldest else own

        symbols, starts = SymbolTrees.joined(map(written, self.label_sets))
        spans = np.broadcast_to(np.column_stack([starts[:-1], starts[1:]]), (rows, 2))
        return CoreGuidance(symbols, np.array(spans, np.int32, order="C"), grammar)

    def conform(self, tree: Tree, row: int, model: Model) -> Tree:
        """The tree itself if it keeps the rules; else with the nearest labels, and pruned."""
        labels, arities = tree.preorder()
        if self.label_sets:
            allowed = self.label_sets[row if len(self.label_sets) > 1 else 0]
            if not all(map(allowed.__contains__, labels)):
                labels = tuple(x if x in allowed else _nearest(x, allowed) for x in labels)
                tree = from_layout(labels, arities)
        return _pruned(tree, model.grammar.edges) if self.grammar else tree


def _nearest(label: str, allowed: Collection[str]) -> str:
    """The most alike in spelling, of the first few hundred that begin the same or are as long."""
    alike = (x for x in allowed if len(x) == len(label) and x[:1] == label[:1])
    choices = list(islice(alike, 200 if len(allowed) > 200 else 0)) or list(islice(allowed, 200))
    return get_close_matches(label[:200], choices, 1, 0)[0]


def _pruned(tree: Tree, edges: Collection[tuple[str | None, int, str]]) -> Tree:
    """Each inner node that the grammar does not allow where it stands becomes a leaf."""
    nodes: list[tuple[str, int]] = []
    waiting: list[tuple[str | None, int]] = []
    dropping = 0
    for label, arity in zip(*tree.preorder(), strict=True):
        if dropping:
            dropping += arity - 1
            continue
        if waiting and (edge := waiting.pop()) and arity and (*edge, label) not in edges:
            dropping, arity = arity, 0
        nodes.append((label, arity))
        waiting += [(label, i) if i < FAN else (None, FAN) for i in reversed(range(arity))]
    return tree if len(nodes) == tree.size else from_nodes(nodes)
