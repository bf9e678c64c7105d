"""What the vector says of each open position, once all the others are allowed for.

With unit roles R, prior variances V and noise s, the positions' terms move by the ridge solution
(R R' + s / V)^-1 R E. That is `reference.observe` in the positions' own space, which is small
because settled ones have left it.
"""

from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.lanes import LANES, load, store
from treevec.codecs.compact.kernels.rows import Array, add_product, add_scaled, copy, dot, fill
from treevec.codecs.compact.kernels.state import Algebra, Beliefs
from treevec.codecs.compact.kernels.tables import Code
from treevec.codecs.compact.kernels.twists import add_untwisted, twist

LEAST_RIDGE = 1e-5
"""Roles are float32, so their Gram matrix cannot support less."""

LEAST_VARIANCE = 1e-9


@kernel
def measure_error(code: Code, beliefs: Beliefs, algebra: Algebra, count: int) -> float:
    """E = the remainder less every open position's mean. Returns its energy."""
    for k in range(len(algebra.error)):
        copy(algebra.error[k], beliefs.remainder[k])
    for start in range(0, count, len(algebra.roles)):
        block = algebra.active[start : min(count, start + len(algebra.roles))]
        for row in range(len(block)):
            index, weight = block[row], beliefs.positions[block[row]].weight
            copy(algebra.roles[row], beliefs.roles[index])
            twist(code, beliefs.twists[index], beliefs.means[index], -weight, algebra.terms[row])
        add_product(algebra.error, algebra.roles.T, algebra.terms, len(algebra.error), len(block))
    return energy(algebra.error)


@inlined
def energy(matrix: Array) -> float:
    total = 0.0
    for k in range(len(matrix)):
        total += dot(matrix[k], matrix[k])
    return total


@kernel
def solve_block(
    code: Code, beliefs: Beliefs, algebra: Algebra, block: Array, error_energy: float
) -> float:
    """Solve for a block of positions, and for the noise. Returns the noise that it solved with."""
    status, size, n = beliefs.status[0], len(block), len(code.root)
    least = status.least_noise
    for i in range(size):
        position = beliefs.positions[block[i]]
        least = max(least, LEAST_RIDGE * position.variance * position.weight**2)
        copy(algebra.roles[i], beliefs.roles[block[i]])
        fill(algebra.terms[i], 0)
        for j in range(i + 1):
            algebra.gram[i, j] = dot(algebra.roles[i], algebra.roles[j])
    add_product(algebra.terms, algebra.roles, algebra.error, size, n)
    status.work += size * (3.0 * algebra.error.size + size * n / 2)

    used = max(status.noise, least)
    for tries_left in range(3, -1, -1):
        for i in range(size):
            position = beliefs.positions[block[i]]
            algebra.ridge[i] = used / (max(position.variance, LEAST_VARIANCE) * position.weight**2)
        _eliminate(algebra, size)
        status.work += size**2 * (size + 4.0 * code.filler_dim)
        status.noise = max(_noise(algebra, size, n, code.filler_dim, error_energy), least)
        if not tries_left or 0.6 * used < status.noise < 1.5 * used:
            break
        used = status.noise
    return float(used)


@inlined
def _eliminate(algebra: Algebra, size: int) -> None:
    """Solve (gram + ridge) shifts = terms, and find the diagonal of that matrix's inverse.

    Gaussian elimination on the lower triangle. Left of the pivot, a row holds the inverse of L
    in L D L' so far; right of it, what is still to be eliminated.
    """
    factor, pivot_row, width = algebra.factor, algebra.pivot_row, algebra.terms.shape[1]
    for i in range(size):
        for j in range(0, i + 1, LANES):
            store(factor[i], j, load(algebra.gram[i], j))
        factor[i, i] += algebra.ridge[i]
        algebra.inverse_diagonal[i] = 0
        copy(algebra.forward[i], algebra.terms[i])
        fill(algebra.shifts[i], 0)
    for p in range(size):
        scale = 1 / max(factor[p, p], algebra.ridge[p] / 2)
        for j in range(0, p, LANES):
            store(pivot_row, j, load(factor[p], j))
        pivot_row[p] = 1
        for i in range(p + 1, size):
            pivot_row[i], factor[i, p] = factor[i, p], 0
        for i in range(p + 1, size):
            add_scaled(factor[i], pivot_row, -scale * pivot_row[i], i + 1)
            add_scaled(algebra.forward[i], algebra.forward[p], -scale * pivot_row[i], width)
        for j in range(p + 1):
            algebra.inverse_diagonal[j] += scale * pivot_row[j] ** 2
            add_scaled(algebra.shifts[j], algebra.forward[p], scale * pivot_row[j], width)


@inlined
def _noise(algebra: Algebra, size: int, n: int, d: int, error_energy: float) -> float:
    """The energy that the solution leaves, over the degrees of freedom that it leaves."""
    left, freedom = error_energy, float(n - size)
    for i in range(size):
        freedom += algebra.ridge[i] * algebra.inverse_diagonal[i]
        for j in range(d):
            shift = algebra.shifts[i, j]
            left -= shift * (algebra.terms[i, j] + algebra.ridge[i] * shift)
    return max(left, 1e-6 * error_energy) / (d * max(freedom, 0.1))


@inlined
def read_filler(
    code: Code, beliefs: Beliefs, algebra: Algebra, row: int, index: int, noise: float, seen: Array
) -> float:
    """Set `seen` to a position's filler with its own prior taken out. Returns the noise on it."""
    weight, spread = beliefs.positions[index].weight, algebra.inverse_diagonal[row]
    from_data = max(1 - algebra.ridge[row] * spread, 1e-12)
    copy(seen, beliefs.means[index])
    add_untwisted(code, beliefs.twists[index], algebra.shifts[row], 1 / (weight * from_data), seen)
    return float(noise * spread / (from_data * weight**2))
