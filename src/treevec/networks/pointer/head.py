"""From a network's hidden states to a distribution over trees.

Each token offers a few nodes. A node chooses its label, and has pointers that choose other nodes:
one for each of its first children, and one for the sibling after it, which gives the rest. All
choices are made at once and apart from each other, so a tree is read off by following pointers.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from treevec.errors import ItemError
from treevec.networks.pointer.routes import POINTERS

KEY_DIM = 16
NEVER = -1e4

STOP, STAY, LEFT, RIGHT, FIRST_LINK = range(5)
"""The ways that a pointer can go. From FIRST_LINK on: along a link, then to a free place."""


@dataclass(frozen=True)
class Choices:
    """Probabilities for a batch.

    A place is a token or a free place, and each offers one node of each kind. A node's label is
    one of the `fixed` labels, or after those one of the ways to copy its token.
    """

    fixed: int
    root: Tensor  # (batch, nodes)
    label: Tensor  # (batch, nodes, fixed + copies)
    stop: Tensor  # (batch, pointers, nodes): that the pointer chooses nothing
    place: Tensor  # (batch, pointers, nodes, places): sums to 1 - stop
    kind: Tensor  # (batch, pointers, nodes, kinds): which of that place's nodes

    @property
    def kinds(self) -> int:
        return self.kind.shape[-1]

    def tensors(self) -> tuple[Tensor, ...]:
        """In the order of the fields of `Chances`."""
        return self.root, self.label, self.stop, self.place, self.kind

    def require_finite(self) -> None:
        parts = self.root, self.label, self.stop, self.kind
        totals = torch.stack([part.detach().flatten(1).sum(1) for part in parts]).sum(0)
        if bad := (~totals.isfinite()).nonzero().flatten().tolist():
            problem = "its states or the head's weights hold NaN or infinity"
            raise ItemError("source", bad[0], f"{problem}: check the encoder, or train again")


class PointerHead(nn.Module):
    """From states to `Choices`. Time and memory grow with the square of the number of tokens."""

    def __init__(
        self,
        hidden_dim: int,
        fixed: int,  # how many labels need no token
        kinds: int,  # how many nodes each place offers
        free: int,  # how many places stand on no token
        copies: int,  # in how many ways a token can be copied
        links: int,  # how many neighbours, in a source tree, a pointer can go straight to
    ) -> None:
        super().__init__()
        self.fixed, self.kinds, self.copies, self.links = fixed, kinds, copies, links
        self.label = nn.Linear(hidden_dim, kinds * (fixed + copies))
        self.root = nn.Linear(hidden_dim, 1 + kinds)
        self.key = nn.Linear(hidden_dim, POINTERS * KEY_DIM)
        self.sizes = [KEY_DIM, kinds, FIRST_LINK + links + free]
        self.pointer = nn.Linear(hidden_dim, kinds * POINTERS * sum(self.sizes))
        self.free = nn.Parameter(torch.randn(free, hidden_dim))
        self.summary = nn.Linear(hidden_dim, hidden_dim) if free else None
        with torch.no_grad():
            # A token's first node starts as its copy, and the free places as a last resort.
            self.label.bias.view(kinds, -1)[0, fixed:] += 2 + math.log(1 + fixed)
            ways = self.pointer.bias.view(kinds * POINTERS, -1)[:, -self.sizes[-1] :]
            ways[:, FIRST_LINK + links :] -= 2
            # In a tree, a link holds at any size where a search among the words may not.
            ways[:, [LEFT, RIGHT]] -= 2 * bool(links)

    def forward(
        self,
        hidden: Tensor,  # (batch, tokens, hidden_dim)
        mask: Tensor,  # (batch, tokens): true at tokens
        offered: Tensor,  # (batch, tokens, copies): true where a token can be copied in that way
        links: Tensor | None = None,  # (batch, tokens, links): tokens, or -1
    ) -> Choices:
        (batch, tokens), free = mask.shape, len(self.free)
        hidden = self._with_free_places(hidden.masked_fill(~mask[..., None], 0), mask)
        absent = ~pad(mask, (0, free))
        nodes = (tokens + free) * self.kinds

        pointer = self.pointer(hidden).view(batch, nodes, POINTERS, -1).transpose(1, 2)
        query, kind, way = pointer.split(self.sizes, -1)
        key = self.key(hidden).view(batch, -1, POINTERS, KEY_DIM).permute(0, 2, 3, 1)
        match = _widened(query @ (key / KEY_DIM**0.5)) + (absent * NEVER - 1)[:, None, None]
        way = _softmax(_widened(way))
        own = torch.arange(nodes, device=mask.device) // self.kinds
        place, stop = _nearest(match, way, own, tokens)
        if self.links or free:
            targets = self._targets(links, batch, tokens)[:, None, own].expand(-1, POINTERS, -1, -1)
            direct = way[..., FIRST_LINK:]
            place = place.scatter_add(-1, targets.clamp(min=0), direct * (targets >= 0))
            stop = stop + (direct * (targets < 0)).sum(-1)

        label = _widened(self.label(hidden)).view(batch, tokens + free, self.kinds, -1)
        barred = pad(~pad(offered, (0, 0, 0, free)), (self.fixed, 0))
        label = _softmax(label + NEVER * barred[:, :, None]).flatten(1, 2)
        root = self._root(hidden, mask)
        return Choices(self.fixed, root, label, stop, place, _softmax(_widened(kind)))

    def _with_free_places(self, hidden: Tensor, mask: Tensor) -> Tensor:
        if self.summary is None:
            return hidden
        weights = self.free @ hidden.transpose(1, 2) / self.free.shape[1]
        summary = self.summary(weights.masked_fill(~mask[:, None], NEVER).softmax(-1) @ hidden)
        return torch.cat([hidden, nn.functional.gelu(summary + self.free)], 1)

    def _targets(self, links: Tensor | None, batch: int, tokens: int) -> Tensor:
        """For each place, where its links lead, and then the free places."""
        free = torch.arange(len(self.free), device=self.free.device) + tokens
        targets = free.expand(batch, tokens + len(free), -1)
        if links is None:
            return targets
        return torch.cat([pad(links, (0, 0, 0, len(free)), value=-1), targets], -1)

    def _root(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """The chance that each node is the root, which stands on the first token that matches."""
        scores = _widened(self.root(hidden))
        match = (scores[..., 0] - 1).masked_fill(pad(~mask, (0, len(self.free))), NEVER)
        place = (match - softplus(match).cumsum(-1)).softmax(-1)
        return (place[..., None] * _softmax(scores[..., 1:])).flatten(1)


def _nearest(match: Tensor, way: Tensor, own: Tensor, tokens: int) -> tuple[Tensor, Tensor]:
    """The chance that a pointer goes to each place, and the chance that it goes nowhere.

    A pointer stays at its own place, or goes left or right to the nearest place that matches.
    Nothing here depends on a distance, so what is learned on short sources holds on long ones.
    """
    # Free places look rightwards from before the first token, and leftwards from after the last.
    gap = torch.arange(match.shape[-1], device=own.device) - own[:, None]
    left, right = (gap < 0).to(match), ((gap > 0) | (own >= tokens)[:, None]).to(match)
    miss = -softplus(match)  # exported, a log-sigmoid can be infinite
    rightwards, on_left = (miss * right).cumsum(-1), miss * left
    leftwards = on_left.flip(-1).cumsum(-1).flip(-1)
    place = (match + rightwards).mul_(right).exp_() * (way[..., RIGHT, None] * right)
    place = place.addcmul((match + leftwards).mul_(left).exp_(), way[..., LEFT, None] * left)
    place = place.addcmul(way[..., STAY, None], (gap == 0).to(place))
    none_right, none_left = rightwards[..., -1].exp(), leftwards[..., 0].exp()
    return place, way[..., STOP] + (none_right * way[..., RIGHT] + none_left * way[..., LEFT])


def _softmax(scores: Tensor) -> Tensor:
    """Over the last axis. On a CPU, torch's own is several times as slow for so short a one."""
    last = scores.ndim - 1  # ONNX takes no -1 here
    return scores.movedim(last, 0).softmax(0).movedim(0, last)


def _widened(scores: Tensor) -> Tensor:
    """Products of many probabilities need more than half precision."""
    return scores.to(torch.promote_types(scores.dtype, torch.float32))
