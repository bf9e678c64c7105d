"""What "well formed" means: the roots, edges and numbers of children that `fit` saw."""

from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec.codecs.compact.priors.counts import Rows, tally
from treevec.search.counting import Keys, label_keys
from treevec.tree import Preorder, parents

Node = tuple[int, int]  # a label's number, and an arity


@dataclass(frozen=True)
class Grammar:
    """One more label, the `top`, stands above the root, so a root is a child like any other."""

    labels: list[str]
    nodes: Rows  # sorted rows of a label, an arity and a count
    edges: Rows  # sorted rows of a parent's label, a child's and a count

    @classmethod
    def of(cls, summary: Any) -> Self:
        """From the compact codec's summary of a corpus."""
        counts = summary.nodes()
        labels = sorted({label for label, _ in counts})
        numbers = {label: number for number, label in enumerate(labels)}
        rows = [(numbers[label], arity, count) for (label, arity), count in counts.items()]
        nodes = np.array([*rows, (len(labels), 1, summary.trees)], np.int64)
        edges = summary.edges()[:, [0, 2, -1]]
        edges[:, :2] = nodes[edges[:, :2], 0]  # a root's parent is -1, and so becomes the top
        return cls(labels, tally(nodes), tally(edges))

    @property
    def top(self) -> int:
        return len(self.labels)

    @cached_property
    def least_arities(self) -> list[int]:
        return [int(a) for a in self.nodes[np.unique(self.nodes[:, 0], return_index=True)[1], 1]]

    @cached_property
    def smallest(self) -> dict[int, tuple[int, int]]:
        """For each label, the size of its smallest sub-tree, and the child that it repeats."""
        holders: list[list[int]] = [[] for _ in range(self.top + 1)]
        for parent, child in self.edges[:, :2].tolist():
            holders[child].append(parent)
        found: dict[int, tuple[int, int]] = {}
        heap = [(1, label, label) for label, arity in enumerate(self.least_arities) if not arity]
        while heap:
            size, label, child = heappop(heap)
            if found.setdefault(label, (size, child)) == (size, child):
                for parent in (parent for parent in holders[label] if parent not in found):
                    heappush(heap, (1 + self.least_arities[parent] * size, parent, label))
        return found

    @cached_property
    def smallest_tree(self) -> list[Node]:
        """In preorder, from the top."""
        nodes, waiting = [], [self.top]
        while waiting:
            label = waiting.pop()
            nodes.append((label, self.least_arities[label]))
            waiting += [self.smallest[label][1]] * self.least_arities[label]
        return nodes

    @cached_property
    def usual_surprise(self) -> float:
        """The mean, over the corpus's nodes, of the surprises of a node and of its edge."""
        total = sum(surprises(rows) @ rows[:, 2] for rows in (self.nodes, self.edges))
        return float(total / self.edges[:, 2].sum())

    @cached_property
    def node_surprises(self) -> dict[Node, float]:
        return _by_pair(self.nodes)

    @cached_property
    def edge_surprises(self) -> dict[tuple[int, int], float]:
        return _by_pair(self.edges)

    def surprise(self, nodes: list[Node]) -> float:
        """Minus the log of a tree's probability: infinite if it is not well formed."""
        above = parents([arity for _, arity in nodes])
        edges = [(nodes[above[node]][0], nodes[node][0]) for node in range(1, len(nodes))]
        of_nodes = sum(self.node_surprises.get(node, np.inf) for node in nodes)
        return of_nodes + sum(self.edge_surprises.get(edge, np.inf) for edge in edges)

    def arity_from(self, label: int, least: int) -> int:
        """A label's least arity of at least this, or -1."""
        arities = self.nodes[slice(*self.nodes[:, 0].searchsorted([label, label + 1])), 1]
        return next((arity for arity in arities.tolist() if arity >= least), -1)

    def keys(self, seed: int) -> Keys:
        """Each label's, and 0 for the top."""
        return np.append(label_keys(seed).of([tuple(self.labels)]), np.uint64(0))

    def preorder(self, nodes: list[Node]) -> Preorder:
        """The tree under the top."""
        return tuple(self.labels[label] for label, _ in nodes[1:]), tuple(a for _, a in nodes[1:])

    def tensors(self) -> Tensors:
        tables = {"grammar.nodes": self.nodes, "grammar.edges": self.edges}
        return pack_labels("grammar.labels", self.labels) | tables

    @classmethod
    def restored(cls, tensors: Tensors) -> Self:
        """Checked, since the native core trusts it."""
        labels = unpack_labels("grammar.labels", tensors)
        nodes, edges = (tally(tensors[f"grammar.{key}"].astype("i8")) for key in ("nodes", "edges"))
        grammar, every = cls(labels, nodes, edges), np.arange(len(labels) + 1)
        if not (
            nodes.shape[1:] == edges.shape[1:] == (3,)
            and min(nodes.min(), edges.min(), nodes[:, 2].min() - 1, edges[:, 2].min() - 1) >= 0
            and len(set(labels)) == len(labels) > edges[:, 1].max()
            and np.array_equal(np.unique(nodes[:, 0]), every)
            and np.array_equal(np.unique(edges[:, 0]), np.unique(nodes[nodes[:, 1] > 0, 0]))
            and nodes[:, 1].max() < 2**31
            and nodes[nodes[:, 0] == grammar.top, 1].tolist() == [1]
            and len(grammar.smallest) == len(every)
            and max(size for size, _ in grammar.smallest.values()) <= edges[:, 2].sum() + 1 < 2**62
        ):
            raise ValueError("its grammar does not agree with itself")
        return grammar


def surprises(rows: Rows) -> NDArray[np.float32]:
    """For each row of `nodes` or `edges`, minus the log of its probability given its label."""
    totals = np.bincount(rows[:, 0], rows[:, 2])
    return np.log(totals[rows[:, 0]] / rows[:, 2]).astype(np.float32)


def _by_pair(rows: Rows) -> dict[tuple[int, int], float]:
    return dict(zip(map(tuple, rows[:, :2].tolist()), surprises(rows).tolist(), strict=True))
