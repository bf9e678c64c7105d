"""From any vector to the nearest well-formed tree, by whichever core is in use."""

from functools import cached_property
from typing import Any

import numpy as np

from treevec._plumbing.cores import native_module
from treevec._plumbing.parallel import map_in_threads
from treevec.codecs.base import Decoded
from treevec.space.grammar import Grammar, surprises
from treevec.space.layout import Layout, Vectors
from treevec.tree import from_layout

BUDGET = 3_000_000  # the nodes of all the trees that are tried for one vector, at an effort of 1
LEAST_EFFORT = 0.02
LARGEST = 1e9  # elements are cut to this, so that no sum of squares overflows
SHARPNESS = 12  # a rival that costs a twelfth more is e times less likely
CAUTION = 1.5
"""The power that makes a middling confidence match how often regressors' trees are right."""


class Nearest:
    """The search, with the tables that it needs."""

    def __init__(self, layout: Layout, grammar: Grammar) -> None:
        self.layout, self.grammar = layout, grammar

    def decode(self, rows: Any, effort: float, threads: int) -> list[Decoded]:
        """For rows that start with the layout's columns."""
        targets = np.clip(rows[:, : self.layout.dim].astype(float), -LARGEST, LARGEST).astype("f4")
        budget, stop = int(BUDGET * max(effort, LEAST_EFFORT)), np.zeros(1, np.uint8)
        native, start = self._native, np.array(self.grammar.smallest_tree, np.int64)

        def nearest(target: Vectors) -> Decoded:
            if native:
                nodes, costs = self.layout.native.nearest(native, target, start, budget, stop)
            else:
                from treevec.space.search import Search

                beam = Search(self.layout, self.grammar, target, budget).run()
                nodes, costs = beam[0].nodes, [found.cost for found in beam]
            preorder, own = self.grammar.preorder(nodes), np.empty((1, len(target)), np.float32)
            self.layout.encode([preorder], own)
            off = np.linalg.norm(target - own) / (np.linalg.norm(target) + 1e-20)
            residual = min(1.0, float(off))
            return Decoded(from_layout(*preorder), False, residual, _confidence(costs, residual))

        halt = (lambda: stop.fill(1)) if native else None
        return list(map_in_threads(nearest, targets, threads if native else 1, stop=halt))

    @cached_property
    def _native(self) -> Any:
        if self.layout.native is None:
            return None
        grammar = self.grammar
        smallest = np.array([grammar.smallest[label][0] for label in range(grammar.top + 1)])
        return native_module().SpaceGrammar(
            self.layout.native,
            grammar.keys(self.layout.seed),
            smallest,
            *(grammar.nodes[:, :2].copy(), surprises(grammar.nodes)),
            *(grammar.edges[:, :2].copy(), surprises(grammar.edges)),
            grammar.usual_surprise,
        )


def _confidence(costs: list[float], residual: float) -> float:
    """The best tree's share among its rivals, times the share of the energy that it explains."""
    rivals = np.exp(-SHARPNESS * (np.array(costs[1:]) / max(costs[0], 1e-9) - 1).clip(0)).sum()
    return min(0.999, float((1 - residual**2) / (1 + rivals)) ** CAUTION)
