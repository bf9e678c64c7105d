"""How likely `Choices` make given trees, by the inside algorithm.

A *target* is a node of a wanted tree, and a *node* is one that the head offers. A *placing* puts
each target on a node. A tree's probability is the sum over all its placings, which the inside
algorithm (Baker 1979) finds from the leaves up:

    inside[target, node] = own[target, node] * product over the targets that it points to of
                           sum over other nodes of pointer[node, other] * inside[that target, other]

Here `own` is the chance that the node writes the target's label, and that its spare pointers stop.
The marginals, the chance that each target is on each node, come by differentiation: they are the
gradient of the log probability with respect to log `own` (Eisner 2016).

For T targets, P places and K kinds, so P * K nodes, a pass takes time T * P^2 * K^2, and memory
P^2 * K + T * P * K. It is one matrix product for each level of the deepest tree.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treevec.networks.pointer.head import Choices
from treevec.networks.pointer.routes import NEXT, POINTERS, TINY, routes_of
from treevec.tree import Tree, links

Numbers = NDArray[np.int64]

CLASH = 5.0  # in nats, the penalty for placing a sub-tree on a node that a different one has taken


class LabelSources(NamedTuple):
    """How each target's label can be written. Targets are numbered tree after tree, in preorder."""

    fixed: Numbers  # (targets,): the number of its fixed label, or -1
    target: Numbers  # (copies,): a target that can be copied,
    place: Numbers  # from this token,
    way: Numbers  # in this way,
    weight: Tensor | None = None  # and a factor for that copy's chance


def log_likelihood(
    choices: Choices, trees: Sequence[Tree], labels: LabelSources, apart: bool = False
) -> Tensor:
    """The log probability of the wanted tree for each source, of shape (trees,).

    `apart` penalises placings in which different sub-trees share a node. Without that, training
    can settle on one node that writes two sub-trees, each half of the time.
    """
    targets = _Targets(choices, trees)
    own = targets.own_scores(labels)
    if apart and torch.is_grad_enabled():
        own = own - CLASH * targets.clashes(targets.marginals(own))
    return targets.inside(own)


class _Level(NamedTuple):
    """The targets at one distance from their roots.

    Those that hang on the same pointer of the same source are a group, and share a matrix product.
    Every group is padded to `width` rows.
    """

    kind: Tensor  # (targets, kinds, nodes): the chance that each node's pointer picks each kind
    padded_row: Tensor  # (targets,): group * width + the target's rank in its group
    origin: Tensor  # (targets,): the origin's number within the level above
    width: int


class _Targets:
    """The nodes of some wanted trees, sorted by level. Every (targets, nodes) tensor is so too."""

    def __init__(self, choices: Choices, trees: Sequence[Tree]) -> None:
        self.choices, self.trees = choices, trees
        sizes = np.array([tree.size for tree in trees])
        routes = np.concatenate([routes_of(tree.preorder()[1]) for tree in trees])
        tree_of = np.repeat(np.arange(len(trees)), sizes)
        first_of_tree = (sizes.cumsum() - sizes)[tree_of]
        groups = (tree_of * POINTERS + routes["pointer"]) * (routes["level"] > 0)

        self.order = np.lexsort([groups, routes["level"]])
        self.sorted_number = self.order.argsort()
        origins = self.sorted_number[routes["origin"] + first_of_tree][self.order]
        self.routes, groups = routes[self.order], groups[self.order]
        self.tree_of = tree_of[self.order]
        self.number_in_tree = self.order - first_of_tree[self.order]

        level = self.routes["level"]
        counts = np.bincount(level)
        starts = counts.cumsum() - counts
        keys = level * (groups.max() + 1) + groups
        ranks = np.arange(len(keys)) - np.searchsorted(keys, keys)
        widths = np.maximum.reduceat(ranks, starts) + 1
        kind = choices.kind.flatten(0, 1).mT.index_select(0, self._tensor(groups))
        padded_row = self._tensor(groups * widths[level] + ranks)
        origin = self._tensor(origins - starts[level - 1])
        self.counts = counts.tolist()
        parts = (torch.split(part, self.counts) for part in (kind, padded_row, origin))
        self.levels = list(map(_Level, *parts, widths.tolist()))

    def own_scores(self, labels: LabelSources) -> Tensor:
        """(targets, nodes): the log chance that a node has the target's label, and its stops."""
        # NO_POINTER picks a row of zeros.
        stops = torch.nn.functional.pad(_log(self.choices.stop), (0, 0, 0, 1)).flatten(0, 1)
        first_stop = self.tree_of * (POINTERS + 1)
        own = _log(self._label_chances(labels))
        for column in ("child_stop", "sibling_stop"):
            own = own + stops.index_select(0, self._tensor(first_stop + self.routes[column]))
        return own

    def inside(self, own: Tensor, place: Tensor | None = None) -> Tensor:
        """(trees,): each tree's log probability."""
        place = (self.choices.place if place is None else place).flatten(0, 1).mT
        owns = torch.split(own, self.counts)
        inside: Tensor = owns[-1]
        for number in range(len(owns) - 1, 0, -1):
            level = self.levels[number]
            inside = owns[number - 1].index_add(0, level.origin, _pointed_to(place, level, inside))
        return (inside + _log(self.choices.root)).logsumexp(-1)

    def marginals(self, own: Tensor) -> Tensor:
        """(targets, nodes): the chance that each target is on each node."""
        probe = own.detach().requires_grad_()
        total = self.inside(probe, self.choices.place.detach()).sum()
        return torch.autograd.grad(total, probe)[0]

    def clashes(self, marginals: Tensor) -> Tensor:
        """(targets, nodes): how much of a node the tree's earlier, different targets have taken."""
        subtrees = torch.nn.utils.rnn.pad_sequence([_subtrees(tree) for tree in self.trees], True)
        earlier = (subtrees[:, :, None] != subtrees[:, None]).tril().to(marginals)
        at = self._tensor(self.tree_of), self._tensor(self.number_in_tree)
        by_tree = marginals.new_zeros(*subtrees.shape, marginals.shape[1])
        by_tree[at] = marginals
        return (earlier @ by_tree)[at]

    def _label_chances(self, labels: LabelSources) -> Tensor:
        choices, kinds, places = self.choices, self.choices.kinds, self.choices.place.shape[-1]
        by_choice = choices.label.mT.reshape(-1, places * kinds)  # (batch * label choices, nodes)
        first_choice = self.tree_of * choices.label.shape[-1]

        fixed = labels.fixed[self.order]
        chances = by_choice.index_select(0, self._tensor(first_choice + fixed.clip(min=0)))
        chances = chances * self._tensor(fixed >= 0)[:, None]

        target = self.sorted_number[labels.target]
        choice = first_choice[target] + choices.fixed + labels.way
        copied = by_choice.view(-1, kinds)[self._tensor(choice * places + labels.place)]
        if labels.weight is not None:
            copied = copied * labels.weight[:, None]
        at = self._tensor(target * places + labels.place)
        return chances.view(-1, kinds).index_add(0, at, copied).view_as(chances)

    def _tensor(self, numbers: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(numbers).to(self.choices.root.device)


def _pointed_to(place: Tensor, level: _Level, inside: Tensor) -> Tensor:
    """(targets, nodes): the log chance that a node's pointer leads to the target's sub-tree."""
    (groups, places, nodes), kinds = place.shape, level.kind.shape[1]
    scale = inside.detach().amax(-1, keepdim=True)
    chances = (inside - scale).exp().view(-1, places, kinds).mT
    padded = chances.new_zeros(groups * level.width, kinds, places)
    padded = padded.index_copy(0, level.padded_row, chances)
    with torch.autocast(place.device.type, enabled=False):
        reached = (padded.view(groups, -1, places) @ place).view(-1, kinds, nodes)
    return _log((reached.index_select(0, level.padded_row) * level.kind).sum(1)) + scale


def _log(chances: Tensor) -> Tensor:
    return (chances + TINY).log()


@lru_cache(maxsize=2**15)
def _subtrees(tree: Tree) -> Tensor:
    """A number for each node, the same where labels, children and chained siblings all agree."""
    labels, arities = tree.preorder()
    nodes = list(zip(labels, arities, links(arities), strict=True))
    numbers: dict[tuple[object, ...], int] = {}
    waiting: list[int] = []
    found: list[int] = []
    for label, arity, (parent, index) in reversed(nodes):
        children = [waiting.pop() for _ in range(arity)]
        following = waiting[-1] if NEXT <= index + 1 < arities[parent] else None
        waiting.append(numbers.setdefault((label, following, *children), len(numbers)))
        found.append(waiting[-1])
    return torch.from_numpy(np.array(found[::-1], np.int32))
