"""The well-formed tree nearest to a vector. The twin of native/space/search.h.

A beam holds the best trees so far. The best one that has nodes still to be edited gives up its
next node, and every edit there is tried; a better tree takes over at once, and goes on from the
same place. New labels are proposed by the residual: the vector less the tree's own.

The native search differs only in ranking a label of very many children less often.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from treevec.search.counting import EDGE, EDGE_WEIGHT, NODE, NODE_WEIGHT, paired
from treevec.space.grammar import Grammar, Node, surprises
from treevec.space.layout import SIZE_WEIGHT, Layout, Vectors
from treevec.tree import extents, parents

BEAM, TRIED, RANKED, MOST_SPROUTED = 20, 3, 32, 2048
PLACED_METRIC = 0.125
"""Places make distances follow edits, but a model predicts them poorly, so here they count less."""
PRIOR = 4
"""How much an unlikely tree costs. Without it, rare words are picked to fit the noise."""
SIZE_ERROR = 2.5
"""How much the wrong size costs. Without it, a vector far from all trees gives a small one."""
BULK = 0.07  # what each child of a proposed node is expected to cost
FREE_DEPTH = 2  # below this depth, a new sub-tree must head for the leaves

Nodes = list[Node]


@dataclass
class Found:
    """A tree in the beam, whose first node is the grammar's top."""

    nodes: Nodes
    cost: float
    next: int
    unvisited: int


class Search:
    """For one vector. `budget` counts the nodes of the trees that are tried."""

    def __init__(self, layout: Layout, grammar: Grammar, target: Vectors, budget: int) -> None:
        self.layout, self.grammar, self.target, self.budget = layout, grammar, target, budget
        self.metric = np.repeat([0, PLACED_METRIC, 1], [1, *layout.widths])
        self.beam: list[Found] = []
        self.seen: set[tuple[Node, ...]] = set()

    def run(self) -> list[Found]:
        self.consider([self.grammar.smallest_tree], 1)
        edited = None
        while self.budget > 0 and (found := next((f for f in self.beam if f.unvisited), None)):
            if edited is None or edited.nodes is not found.nodes:
                [error] = self.errors([found.nodes])
                edited = Edits(self, found.nodes, error)
            node = found.next
            found.next, found.unvisited = node % (len(found.nodes) - 1) + 1, found.unvisited - 1
            self.consider(list(edited.at(node)), node)
        return self.beam

    def errors(self, trees: list[Nodes]) -> Vectors:
        vectors = np.empty((len(trees), self.layout.dim), np.float32)
        self.layout.encode_in_numpy([self.grammar.preorder(nodes) for nodes in trees], vectors)
        return self.target - vectors

    def consider(self, trees: list[Nodes], node: int) -> None:
        """Put in the beam the trees that are new, well formed and good enough."""
        self.budget -= sum(map(len, trees))
        new = [list(tree) for tree in dict.fromkeys(map(tuple, trees)) if tree not in self.seen]
        self.seen.update(map(tuple, new))
        if not (new := [tree for tree in new if self.grammar.surprise(tree) < np.inf]):
            return
        wanted = max(1.0, float(self.target[0]) / SIZE_WEIGHT) ** 2
        for tree, distance in zip(new, self.errors(new) ** 2 @ self.metric, strict=True):
            size = len(tree) - 1
            excess = self.grammar.surprise(tree) - self.grammar.usual_surprise * min(size, wanted)
            prior = np.exp(np.clip(PRIOR * excess / self.layout.widths[1], -100, 100))
            cost = distance * prior * (1 + SIZE_ERROR * (size / wanted - 1) ** 2)
            self.beam.append(Found(tree, cost, min(node, size), size))
        self.beam = sorted(self.beam, key=lambda found: found.cost)[:BEAM]


class Edits:
    """The trees that are one edit from a tree. Not all are well formed."""

    def __init__(self, search: Search, nodes: Nodes, error: Vectors) -> None:
        self.nodes, self.grammar = nodes, (grammar := search.grammar)
        own_arities = [arity for _, arity in nodes]
        self.parents, self.ends = parents(own_arities), extents(own_arities)

        # What adding each node or edge of the grammar would do to the cost, but for a constant.
        layout, keys = search.layout, grammar.keys(search.layout.seed)
        prior, (labels, arities, _) = PRIOR * error**2 @ search.metric, grammar.nodes.T
        costs = prior / layout.widths[1] * surprises(grammar.nodes) + BULK * arities
        costs -= 2 * NODE_WEIGHT * layout.along(paired(keys[labels], NODE, arities), error)
        order = np.lexsort((costs, labels))
        best = order[np.unique(labels[order], return_index=True)[1]]
        self.best_arity: list[int] = arities[best].tolist()
        above, children, _ = grammar.edges.T
        self.costs = prior / layout.widths[1] * surprises(grammar.edges) + costs[best][children]
        edges = paired(keys[above], EDGE, keys[children])
        self.costs -= 2 * EDGE_WEIGHT * layout.along(edges, error)

    def ranked(self, parent: int) -> list[int]:
        rows = slice(*self.grammar.edges[:, 0].searchsorted([parent, parent + 1]))
        return list(self.grammar.edges[rows, 1][self.costs[rows].argsort(kind="stable")].tolist())

    def sprouts(self, label: int, count: int) -> Nodes:
        """New sub-trees that could be `count` children of a label. Huge ones are cut short."""
        smallest, nodes, waiting = self.grammar.smallest, list[Node](), list[tuple[int, int]]()
        arity, depth = count, 0
        while True:
            ranked, is_free = self.ranked(label) if arity else (), depth < FREE_DEPTH
            allowed = (c for c in ranked if is_free or smallest[c][0] < smallest[label][0])
            chosen = islice(cycle(islice(allowed, RANKED)), arity)
            waiting += reversed([(child, depth + 1) for child in chosen])
            if not waiting or len(nodes) > MOST_SPROUTED:
                return nodes
            label, depth = waiting.pop()
            arity = (self.best_arity if depth < FREE_DEPTH else self.grammar.least_arities)[label]
            nodes.append((label, arity))

    def siblings(self, first: int, count: int) -> list[int]:
        """Where `count` siblings start, and then where the last one ends."""
        starts = [first]
        for _ in range(count):
            starts.append(self.ends[starts[-1]])
        return starts

    def replaced(self, node: int, siblings: int, new: Nodes, count: int) -> Nodes:
        """With `count` sub-trees in place of so many siblings, from `node` on."""
        nodes = self.nodes[:node] + new + self.nodes[self.siblings(node, siblings)[-1] :]
        return _with_more_children(nodes, self.parents[node], count - siblings)

    def adopted(self, node: int, siblings: int, first: int, count: int) -> Iterator[Nodes]:
        """With a new parent over `count` siblings from `first` on, and any more that it needs."""
        *starts, end = self.siblings(first, count)
        children, grammar = self.nodes[first:end], self.grammar
        able = (
            label
            for label in self.ranked(self.nodes[self.parents[node]][0])[:RANKED]
            if grammar.arity_from(label, count) >= 0
            and all((label, self.nodes[start][0]) in grammar.edge_surprises for start in starts)
        )
        for label in islice(able, TRIED):
            for arity in grammar.arity_from(label, count), self.best_arity[label]:
                more = self.sprouts(label, max(arity - count, 0))
                if arity >= count and len(more) <= MOST_SPROUTED:
                    yield self.replaced(node, siblings, [(label, arity), *children, *more], 1)
                    yield self.replaced(node, siblings, [(label, arity), *more, *children], 1)

    def moved(self, node: int) -> Iterator[Nodes]:
        """With a sub-tree in the place of each later one of its label, or under another parent."""
        nodes, end, home = self.nodes, self.ends[node], self.parents[node]
        for other in range(end, len(nodes)):
            if nodes[other][0] == nodes[node][0]:
                before = nodes[:node] + nodes[other : self.ends[other]] + nodes[end:other]
                yield before + nodes[node:end] + nodes[self.ends[other] :]
        if (nodes[home][0], nodes[home][1] - 1) not in self.grammar.node_surprises:
            return
        for parent in (*range(1, node), *range(end, len(nodes))):
            if (nodes[parent][0], nodes[node][0]) in self.grammar.edge_surprises:
                new = _with_more_children(_with_more_children(nodes, home, -1), parent, 1)
                for place in self.siblings(parent + 1, nodes[parent][1]):
                    rest, at = new[:node] + new[end:], place - (end - node) * (place >= end)
                    yield rest[:at] + new[node:end] + rest[at:]

    def at(self, node: int) -> Iterator[Nodes]:
        """Delete, unwrap, relabel, hoist, wrap, regroup, move, replace and insert."""
        nodes, end, (label, arity) = self.nodes, self.ends[node], self.nodes[node]
        own, is_last = nodes[node:end], end == self.ends[self.parents[node]]
        yield self.replaced(node, 1, [], 0)
        if arity:
            yield self.replaced(node, 1, own[1:], arity)
            yield from self.adopted(node, 1, node + 1, arity)
        for child in self.siblings(node + 1, arity)[:-1]:
            yield self.replaced(node, 1, nodes[child : self.ends[child]], 1)
        yield from self.adopted(node, 1, node, 1)
        if not is_last:
            right = nodes[end : self.ends[end]]
            yield from self.adopted(node, 2, node, 2)
            yield self.replaced(node, 2, right + own, 2)
            yield self.replaced(node, 2, _with_more_children(own + right, 0, 1), 1)
            yield self.replaced(node, 2, _with_more_children(right[:1] + own + right[1:], 0, 1), 1)
        yield from self.moved(node)
        for new in label, *self.ranked(nodes[self.parents[node]][0])[:TRIED]:
            fresh = [(new, self.best_arity[new]), *self.sprouts(new, self.best_arity[new])]
            if len(fresh) <= MOST_SPROUTED:
                yield self.replaced(node, 1, fresh, 1)
                yield self.replaced(node, 0, fresh, 1)
                if is_last:
                    yield self.replaced(node, 1, own + fresh, 2)


def _with_more_children(nodes: Nodes, node: int, more: int) -> Nodes:
    return [*nodes[:node], (nodes[node][0], nodes[node][1] + more), *nodes[node + 1 :]]
