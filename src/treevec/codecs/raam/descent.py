"""Training a RAAM by gradient descent, against a moving target."""

from collections.abc import Iterator

import numpy as np

from treevec.codecs.raam.network import Network
from treevec.codecs.raam.subtrees import Floats, Subtrees
from treevec.errors import needs_extra

with needs_extra("torch"):
    import torch

LEARNING_RATE = 0.02
WIDENING = 4
NOISE = 0.25
"""The norm of the noise on each code in training. Without it, errors grow at each unfolding."""


def descend(
    table: Subtrees, patterns: Floats, valence: int, epochs: int, seed: int
) -> Iterator[Network]:
    """The network after each epoch.

    As in Pollack's RAAM, an epoch's inputs and targets are the codes that the network gives at
    that moment. No gradient flows through them, so each step moves what the next one aims at.
    """
    dim = patterns.shape[1]
    random = torch.Generator().manual_seed(seed % 2**63)

    def layer(inputs: int, outputs: int, spread: float) -> torch.Tensor:
        weights = spread * torch.randn(inputs, outputs, generator=random)
        return torch.cat([weights, torch.zeros(1, outputs)]).requires_grad_()

    layers = encoder, hidden, decoder = (
        layer(valence * dim, dim, (valence * dim) ** -0.5),
        layer(dim, WIDENING * dim, 1),
        layer(WIDENING * dim, valence * dim, 0.25 / dim),
    )

    def network() -> Network:
        return Network(*(weights.detach().numpy().astype(np.float64) for weights in layers))

    optimiser = torch.optim.Adam(layers, LEARNING_RATE, (0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    children, current = np.array(table.children[table.leaves :], np.intp), network()
    for _ in range(epochs):
        targets = torch.from_numpy(current.codes(table, patterns)[children]).float()
        noise = NOISE / dim**0.5 * torch.randn(len(targets), dim, generator=random)
        with torch.enable_grad():
            codes = torch.nn.functional.normalize(_affine(targets.flatten(1), encoder).tanh())
            outputs = _affine(_affine(codes + noise, hidden).tanh(), decoder)
            optimiser.zero_grad()
            torch.autograd.backward((outputs.view_as(targets) - targets).square().sum(2).mean())
        optimiser.step()
        schedule.step()
        yield (current := network())


def _affine(rows: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    return torch.addmm(matrix[-1], rows, matrix[:-1])
