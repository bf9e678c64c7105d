"""The decoder's loops: attempts at a vector, and the rounds within one."""

from math import exp, log
from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.kernels.byref import by_reference
from treevec.codecs.compact.kernels.frontier import gather_open, make_position
from treevec.codecs.compact.kernels.jit import entry_point, inlined, kernel
from treevec.codecs.compact.kernels.observe import energy, measure_error, read_filler, solve_block
from treevec.codecs.compact.kernels.revise import identify, revise
from treevec.codecs.compact.kernels.rows import Array
from treevec.codecs.compact.kernels.scale import apply_scale, guess_scale, refit_scale
from treevec.codecs.compact.kernels.state import Algebra, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts, Index
from treevec.codecs.compact.kernels.temperaments import Temperament
from treevec.codecs.compact.kernels.verdict import (
    check,
    commit,
    reopen_doubtful,
    surprise,
    write_tree,
)

# Shares of the vector's energy that a tree explains. What is left may be noise, or a sub-tree
# that was missed: so the more is left, the more attempts must agree.
ALL, NEARLY_ALL, MOST = 1 - 1e-11, 0.98, 0.8

CONFIDENT, PLAUSIBLE = log(0.9), log(0.01)

SCALE_COST = 5.0
"""Nats that a tree gains on pure noise just by being free to choose its scale."""

LEAST_TAU = 1e-6

ANSWER = np.dtype([("length", np.int64), ("confidence", np.float64), ("cost", np.float64)])


class Decoder(NamedTuple):
    """All that one thread decodes with."""

    code: Code
    contexts: Contexts
    alphabet: Index
    beliefs: Beliefs
    algebra: Algebra
    rivals: Rivals
    attempts: Array  # temperaments
    budget: float  # of work, for each vector
    stop: Array  # set from another thread to end the call early


@entry_point
def decoder(whole: Decoder, matrices: Array, scales: Array, symbols: Array, answers: Array) -> None:
    """Decode each matrix into a row of `symbols`. A matrix times its scale is the user's input."""
    state = by_reference(whole)
    status, given = state.beliefs.status[0], state.beliefs.given
    for row in range(len(matrices)):
        for k in range(matrices.shape[1]):
            for j in range(matrices.shape[2]):
                given[k, j] = matrices[row, k, j]
        status.natural_scale, status.work = scales[row], 0
        answers[row].cost = np.inf
        for attempt in range(len(state.attempts)):
            if _attempt(state, state.attempts[attempt], symbols[row], answers[row]):
                break


@inlined
def _attempt(state: Decoder, temperament: Temperament, symbols: Array, answer: Array) -> bool:
    """Decode from nothing, keeping any tree that beats the answer. True if that settles it."""
    code, contexts, beliefs, rivals = state.code, state.contexts, state.beliefs, state.rivals
    status = beliefs.status[0]
    status.count, status.changes, status.scale_pull, status.scale_weight = 0, 0, 0, 0
    make_position(beliefs, 0, 0, 1.0)
    guess_scale(code, beliefs, rivals.seen)
    last_cost, earlier_best = np.inf, answer.cost
    for _ in range(1 + temperament.revisions):
        _run_rounds(state, temperament)
        commit(code, beliefs, rivals)
        explained = _rescale_to_settled(state)
        log_confidence = check(code, contexts, state.alphabet, beliefs, rivals, temperament)
        # In nats, against the view that the vector is nothing but noise.
        cost = len(code.root) * code.filler_dim / 2 * log(max(1 - explained, 1e-13))
        if explained < ALL:
            cost += surprise(code, contexts, beliefs)
        if not cost >= answer.cost:
            answer.cost = cost
            answer.confidence = exp(log_confidence) / (1 + exp(min(cost + SCALE_COST, 50.0)))
            answer.length = write_tree(code, contexts, beliefs, state.algebra.active, symbols)
        if _must_stop(state) or (explained > NEARLY_ALL and log_confidence > CONFIDENT):
            return True
        if explained > MOST and log_confidence > PLAUSIBLE and abs(cost - earlier_best) < 0.5:
            return True
        if cost > last_cost - 1:
            break
        last_cost = cost
        reopen_doubtful(code, beliefs, rivals)
    return False


@inlined
def _rescale_to_settled(state: Decoder) -> float:
    """Fit the scale to the committed tree, and return the share of energy that it explains."""
    beliefs, dim = state.beliefs, len(state.code.root) * state.code.filler_dim
    status = beliefs.status[0]
    status.noise = max(energy(beliefs.remainder) / dim, status.least_noise)
    refit_scale(beliefs, beliefs.remainder, status.noise)
    apply_scale(beliefs)
    whole = max(status.scale**2 * energy(beliefs.given), 1e-30)
    return float(1 - energy(beliefs.remainder) / whole)


@inlined
def _must_stop(state: Decoder) -> bool:
    return bool(state.stop[0] or state.beliefs.status[0].work > state.budget)


@kernel
def _run_rounds(state: Decoder, temperament: Temperament) -> None:
    """Run until every position is settled, or neither the noise nor the settled count moves."""
    code, beliefs, algebra = state.code, state.beliefs, state.algebra
    status, dim = beliefs.status[0], len(code.root) * code.filler_dim
    idle, lowest, changes = 0, np.inf, status.changes
    while idle < temperament.patience:
        count = gather_open(code, beliefs, state.rivals, temperament, algebra.active)
        if not count:
            return
        error_energy = measure_error(code, beliefs, algebra, count)
        refit_scale(beliefs, algebra.error, max(error_energy / dim, status.least_noise))
        blocks = -(-count // min(temperament.block, len(algebra.roles)))
        for part in range(blocks):
            block = algebra.active[part * count // blocks : (part + 1) * count // blocks]
            _update_block(state, temperament, block, error_energy)
        apply_scale(beliefs)
        idle += 1
        if status.noise < 0.9 * lowest or status.changes > changes:
            idle, lowest, changes = 0, min(lowest, status.noise), status.changes
        if _must_stop(state):
            return


@inlined
def _update_block(state: Decoder, temperament: Temperament, block: Array, error: float) -> None:
    code, contexts, beliefs, rivals = state.code, state.contexts, state.beliefs, state.rivals
    noise = solve_block(code, beliefs, state.algebra, block, error)
    scale_noise = 2 * beliefs.status[0].scale_variance / code.filler_dim
    for row in range(len(block)):
        index = block[row]
        tau = read_filler(code, beliefs, state.algebra, row, index, noise, rivals.seen)
        tau = max(tau + scale_noise, LEAST_TAU)
        identify(code, contexts, state.alphabet, beliefs, rivals, temperament, index, tau)
        revise(code, contexts, beliefs, rivals, temperament, index, tau)
