"""Alternating least squares: the map in closed form, fillers and roles by conjugate gradients.

A rare filler or role could fit any noise, so each is shrunk towards the mean of its side:
the roles, or the fillers. A tenth of the rows is a validation set, which chooses that shrinkage,
the map's ridge penalty and when to stop.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from treevec._plumbing.progress import Advance
from treevec.analysis.products import FILLERS, ROLES, Block, Floats, Model, Numbers, Table

Doubles = NDArray[np.float64]
Operator = Callable[[Floats], Floats]

VALIDATION_SHARE = 0.1
MOST_VALIDATION_ROWS = 2000
FEWEST_ROWS_FOR_A_TEST = 30
MOST_ROUNDS = 100
PATIENCE = 3
"""Fitting stops when this many rounds together have not cut the error by `LEAST_GAIN` of itself."""
LEAST_GAIN = 0.01
NEGLIGIBLE_ERROR = 1e-5  # an error, as a share of the variance, that is not worth cutting
FIRST_ROUNDS, SPARE_DIMS = 3, 4
"""The first rounds use extra dimensions, since a narrow fit can stop in a local minimum."""
LAST_ROUNDS = 2
LEAST_T_STATISTIC = 3
"""Standard errors by which a fit must beat the mean, on the validation set, to be kept."""
GRADIENT_STEPS = 4
FIRST_SPREAD = 0.3
SHRINKAGE = 0.1
"""The penalty on distance from the mean, as a share of the noise; the ridge does the rest."""
RIDGES = np.geomspace(1e-7, 1e4, 45)  # tried for the map, in units of the products' mean variance


@dataclass(frozen=True)
class Fit:
    model: Model
    error: float  # its mean squared error
    ridge: float  # the map's ridge penalty
    noise: float  # the weight of the penalty that shrinks fillers and roles
    t_statistic: float  # its gain over predicting the mean, in standard errors


class Rows:
    """Some structures with their vectors, and the least-squares steps on them."""

    def __init__(self, table: Table, vectors: Floats, rows: Numbers, counts: list[int]) -> None:
        self.blocks, self.vectors, self.size = list(table.blocks(rows)), vectors, len(rows)
        self.numbers = np.hstack([block.numbers.reshape(2, -1) for block in self.blocks])
        owners = np.concatenate([b.rows.repeat(b.numbers.shape[2]) for b in self.blocks])
        self.sums, self.repeats = [], []
        for numbers, count in zip(self.numbers, counts, strict=True):
            ones, places = np.ones(len(numbers), np.float32), np.arange(len(numbers))
            self.sums.append(sparse.csc_array((ones, (numbers, places)), (count + 1, len(ones))))
            _, pair, times = np.unique(owners * count + numbers, False, True, True)
            self.repeats.append(times[pair])

    def moments(self, sides: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        """XᵀX and XᵀY, where X is the tensor products and a column of 1, and Y the vectors."""
        width = sides[ROLES].shape[1] * sides[FILLERS].shape[1] + 1
        gram, cross = np.zeros((width, width)), np.zeros((width, self.vectors.shape[1]))
        for block in self.blocks:
            products = np.ones((len(block.rows), width))
            products[:, :-1] = block.products(*sides)
            gram += products.T @ products
            cross += products.T @ self.vectors[block.rows].astype(np.float64)
        return gram, cross

    def aligned(self, model: Model) -> tuple[tuple[Floats, Floats], Doubles]:
        """Whitened roles and fillers, with axes ordered by the map's weight on them, least first.

        Also gives those weights for the roles. A row that no binding uses becomes its side's mean.
        """
        tensor, whitened = model.map.reshape(*(side.shape[1] for side in model.sides), -1), []
        for side, vectors in enumerate(model.sides):
            counts = self.sums[side].sum(axis=1)
            weighted = vectors * np.sqrt(counts / counts.sum(), dtype=np.float64)[:, None]
            eigenvalues, axes = np.linalg.eigh(weighted.T @ weighted)
            sizes = np.sqrt(eigenvalues.clip(0) + 1e-6 * eigenvalues[-1] + 1e-30)
            whitened.append(vectors @ (axes / sizes))
            whitened[side][counts == 0] = whitened[side][counts > 0].mean(axis=0)
            tensor = np.moveaxis(np.tensordot((axes * sizes).T, tensor, (1, side)), 0, side)
        sides, uses = [], []
        for side, white in enumerate(whitened):
            unfolded = np.moveaxis(tensor, side, 0).reshape(white.shape[1], -1)
            eigenvalues, axes = np.linalg.eigh(unfolded @ unfolded.T)
            sides.append((white @ axes).astype(np.float32))
            uses.append((eigenvalues / max(eigenvalues[-1], 1e-300)).clip(1e-4))
        return (sides[ROLES], sides[FILLERS]), uses[ROLES] ** 0.5

    def improved(self, model: Model, side: int, noise: float) -> Model:
        """The model with one side nearer to its best, given the other side and the map."""
        own, other = model.sides[side], model.sides[1 - side]
        metric = model.map @ model.map.T
        factors = [metric] if 2 * model.map.shape[1] > len(metric) else [model.map, model.map.T]

        def with_own(vectors: Floats) -> tuple[Floats, Floats]:
            return (vectors, other) if side == ROLES else (other, vectors)

        def gathered(of_block: Callable[[Block], Floats]) -> Floats:
            each, start = np.empty((self.numbers.shape[1], own.shape[1]), np.float32), 0
            for block in self.blocks:
                unbound = block.unbound(side, other, of_block(block))
                each[start : start + len(unbound)] = unbound
                start += len(unbound)
            return np.asarray(self.sums[side] @ each)

        def hessian_times(step: Floats) -> Floats:
            sides = with_own(step)
            return gathered(lambda b: reduce(np.matmul, factors, b.products(*sides))) + noise * step

        descent = gathered(lambda b: (self.vectors[b.rows] - model.predict(b)) @ model.map.T)
        descent -= noise * (own - own[-1])
        precondition = self._preconditioner(side, other, metric, noise)
        step = _conjugate_gradients(hessian_times, descent, precondition)
        return replace(model, sides=with_own(own + step))

    def _preconditioner(self, side: int, other: Floats, metric: Floats, noise: float) -> Operator:
        """An approximate inverse Hessian: one block for each vector, at the average binding."""
        width = other.shape[1]
        if side == FILLERS:
            typical = metric.reshape(width, -1, width, len(metric) // width).trace(0, 0, 2)
        else:
            typical = metric.reshape(-1, width, len(metric) // width, width).trace(0, 1, 3)
        eigenvalues, axes = np.linalg.eigh(typical)
        strengths = np.square(other).mean(axis=1)[self.numbers[1 - side]] * self.repeats[side]
        eigenvalues = eigenvalues.clip(1e-6 * eigenvalues[-1])
        scales = np.outer(self.sums[side] @ strengths, eigenvalues) + noise
        inverse = (1 / scales.clip(1e-20)).astype(np.float32)
        return lambda descent: (descent @ axes * inverse) @ axes.T


def _conjugate_gradients(
    hessian_times: Operator, descent: Floats, precondition: Operator
) -> Floats:
    """A few steps of preconditioned conjugate gradients for `hessian_times(step) = descent`."""
    step, direction, before = np.zeros_like(descent), np.zeros_like(descent), 1.0
    for _ in range(GRADIENT_STEPS):
        preconditioned = precondition(descent)
        power = float(np.vdot(descent, preconditioned))
        direction = preconditioned + power / before * direction
        curved = hessian_times(direction)
        bend = float(np.vdot(direction, curved))
        if not (power > 0 and bend > 0):
            break
        step += power / bend * direction
        descent, before = descent - power / bend * curved, power
    return step


def _with_map(
    rows: Rows,
    model: Model,
    validation: Rows,
    dims: list[int] | None = None,
    ridges: Doubles = RIDGES,
) -> Fit:
    """Ridge regression for the map, with the sides cut to `dims`, and the best of `ridges`."""
    sides, uses = rows.aligned(model)
    if dims is not None:
        sides = sides[ROLES][:, -dims[ROLES] :].copy(), sides[FILLERS][:, -dims[FILLERS] :].copy()
        uses = uses[-dims[ROLES] :]
    gram, cross = rows.moments(sides)
    mean, target_mean = gram[-1, :-1] / rows.size, cross[-1] / rows.size
    # The ridge penalty is larger on little-used axes of the roles, so that they add no noise.
    scales = uses.repeat(sides[FILLERS].shape[1])[:, None]
    centred = gram[:-1, :-1] - rows.size * np.outer(mean, mean)
    eigenvalues, axes = np.linalg.eigh(scales * centred * scales.T)
    axes *= scales
    loads = axes.T @ (cross[:-1] - rows.size * np.outer(mean, target_mean))
    shrinks = 1 / (eigenvalues.clip(0) + ridges[:, None] * max(eigenvalues.mean(), 1e-9))

    rotated = np.concatenate([block.products(*sides) for block in validation.blocks]) - mean
    rotated = rotated @ axes
    targets = np.concatenate([rows.vectors[block.rows] for block in validation.blocks])
    targets = targets - target_mean
    # The validation error is quadratic in `shrinks`, so every ridge penalty is scored at once.
    overlaps = (rotated.T @ rotated) * (loads @ loads.T)
    gains = (rotated.T @ targets * loads).sum(axis=1)
    best = int(((shrinks @ overlaps - 2 * gains) * shrinks).sum(axis=1).argmin())

    weights = loads * shrinks[best][:, None]
    residuals, matrix = targets - rotated @ weights, axes @ weights
    # Only the part of the error that the map can reach disturbs the fillers and roles.
    reachable = np.square(residuals @ matrix.T).sum()
    noise = SHRINKAGE * float(reachable / max(validation.size * np.square(matrix).sum(), 1e-30))
    offset = target_mean - mean @ matrix
    model = Model(sides, matrix.astype(np.float32), offset.astype(np.float32))
    gains = (np.square(targets) - np.square(residuals)).sum(axis=1)
    t_statistic = gains.mean() * validation.size**0.5 / max(gains.std(), 1e-30)
    return Fit(model, np.square(residuals).mean(), ridges[best], noise, t_statistic)


def _improved(rows: Rows, fit: Fit) -> Model:
    model = fit.model
    for side in FILLERS, ROLES:
        # A side that has a dimension for each of its vectors cannot be improved on.
        if model.sides[side].shape[1] < len(model.sides[side]) - 1:
            model = rows.improved(model, side, fit.noise)
    return model


def solve(
    table: Table, vectors: Floats, counts: list[int], dims: list[int], seed: int, advance: Advance
) -> Model:
    """The model of `vectors`, of mean 0 and variance 1. `counts` and `dims` are by side."""
    random = np.random.default_rng(seed)
    everything = random.permutation(len(vectors))
    everything = everything[np.argsort(table.lengths[everything] == 0, kind="stable")]
    with_bindings = np.count_nonzero(table.lengths)
    cut = min(int(np.ceil(VALIDATION_SHARE * with_bindings)), MOST_VALIDATION_ROWS)
    validation, rows = (Rows(table, vectors, part, counts) for part in np.split(everything, [cut]))
    roles, fillers = (
        random.standard_normal((count + 1, min(dim + SPARE_DIMS, count)), np.float32)
        for count, dim in zip(counts, dims, strict=True)
    )
    roles *= FIRST_SPREAD
    roles[:, 0] = 1  # A shared component, so that every scheme starts close to a bag of words.

    identity = np.eye(roles.shape[1] * fillers.shape[1], dtype=np.float32)
    fit = _with_map(rows, Model((roles, fillers), identity, identity[0]), validation)
    for _ in range(FIRST_ROUNDS):
        fit = _with_map(rows, _improved(rows, fit), validation)
        advance(1)
    best = fit = _with_map(rows, fit.model, validation, dims)
    errors = [np.inf] * PATIENCE + [fit.error]
    for _ in range(MOST_ROUNDS):
        if best.error < NEGLIGIBLE_ERROR or best.error > (1 - LEAST_GAIN) * errors[-1 - PATIENCE]:
            break
        fit = _with_map(rows, _improved(rows, fit), validation)
        best = min(best, fit, key=lambda each: each.error)
        errors.append(best.error)
        advance(1)

    if best.t_statistic < LEAST_T_STATISTIC and validation.size > FEWEST_ROWS_FOR_A_TEST:
        best = replace(best, ridge=RIDGES[-1])
    rows = Rows(table, vectors, everything, counts)
    for _ in range(LAST_ROUNDS):
        last = _with_map(rows, _improved(rows, best), validation, ridges=np.array([best.ridge]))
        best = replace(best, model=last.model)
        advance(1)
    return best.model
