"""The input's unknown scale: guessed from the root, then refitted in every round."""

from math import log, sqrt

from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.lanes import LANES, fused, load, spread, total
from treevec.codecs.compact.kernels.observe import energy
from treevec.codecs.compact.kernels.rows import Array, add_scaled, dot, fill
from treevec.codecs.compact.kernels.state import Beliefs
from treevec.codecs.compact.kernels.tables import Code

FLOAT32_NOISE = (3 * 2.0**-24) ** 2
"""Relative to the vector's power: the rounding of encoding, and of subtracting nodes again."""


@kernel
def guess_scale(code: Code, beliefs: Beliefs, scratch: Array) -> None:
    """Scale the input so that the root's filler has unit length, and make that the remainder."""
    status, n = beliefs.status[0], len(code.root)
    fill(scratch, 0)
    for k in range(n):
        add_scaled(scratch, beliefs.given[k], code.root[k], len(scratch))
        fill(beliefs.remainder[k], 0)
    whole, along = energy(beliefs.given), dot(scratch, scratch)
    stray = max(whole - along, 0.0) / (n - 1)
    root = max(along - stray, stray / 2, 1e-30)
    status.scale, status.scale_variance = 0, stray / code.filler_dim / root + 1e-12
    _set_scale(beliefs, 1 / sqrt(root))
    power = status.scale**2 * whole / (n * code.filler_dim)
    status.noise, status.least_noise = power, max(FLOAT32_NOISE * power, 1e-30)


@kernel
def refit_scale(beliefs: Beliefs, error: Array, noise: float) -> None:
    """Add the settled positions' say to the open ones', and take one Newton step."""
    status = beliefs.status[0]
    along, power = spread(0), spread(0)
    for k in range(len(error)):
        for j in range(0, error.shape[1], LANES):
            settled = load(beliefs.given[k], j) * status.scale - load(beliefs.remainder[k], j)
            along, power = fused(settled, load(error[k], j), along), fused(settled, settled, power)
    status.scale_pull += total(along) / noise
    status.scale_weight += total(power) / noise


@inlined
def apply_scale(beliefs: Beliefs) -> None:
    status = beliefs.status[0]
    if status.scale_weight > 1:
        status.scale_variance = 1 / status.scale_weight
        excess = min(max(status.scale_pull / status.scale_weight, -0.3), 0.3)
        _set_scale(beliefs, status.scale / (1 + excess))
    status.scale_pull, status.scale_weight = 0, 0


@inlined
def _set_scale(beliefs: Beliefs, scale: float) -> None:
    """Most vectors are as they were encoded: keep to that until the evidence is against it."""
    status = beliefs.status[0]
    if log(status.natural_scale / scale) ** 2 < min(9 * status.scale_variance, 0.5):
        scale = status.natural_scale
    if scale != status.scale:
        for k in range(len(beliefs.given)):
            row = beliefs.remainder[k]
            add_scaled(row, beliefs.given[k], scale - status.scale, len(row))
        status.scale = scale
