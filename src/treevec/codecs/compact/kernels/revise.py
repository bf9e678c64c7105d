"""From what the vector shows of a position to a new belief about it."""

from math import exp

from treevec.codecs.compact.kernels.frontier import context_of, make_position, settle
from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.lanes import LANES, largest, load, store
from treevec.codecs.compact.kernels.rows import add_scaled, dot, fill
from treevec.codecs.compact.kernels.state import FOUND, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts, Index
from treevec.codecs.compact.kernels.temperaments import Temperament
from treevec.codecs.compact.kernels.weigh import price_found, search, weigh
from treevec.codecs.compact.slots import NAME

MOST_LOG_EVIDENCE = 7.0
"""How far a child can sway its parent."""

MOST_ODDS = 1e4
"""How far a parent can sway its child."""

CERTAIN = 1 - 1e-7


@kernel
def identify(
    code: Code,
    contexts: Contexts,
    alphabet: Index,
    beliefs: Beliefs,
    rivals: Rivals,
    temperament: Temperament,
    index: int,
    tau: float,
) -> None:
    """Weigh a position's rivals, searching the whole alphabet if that has become worthwhile."""
    position, summary = beliefs.positions[index], rivals.summary[0]
    found, priors = beliefs.found_symbols[index], beliefs.found_priors[index]
    position.context = context_of(code, contexts, beliefs, index)
    while True:
        if position.found and position.found_for != position.context:
            price_found(contexts, position.context, found, priors)
            position.found_for = position.context
        weigh(code, contexts, beliefs, rivals, index, tau)
        beliefs.status[0].work += 4000 + 200 * summary.count
        clearer = tau < min(temperament.search_noise, position.searched_at / 2)
        if not clearer or summary.unlisted < 0.1 or summary.log_evidence < -2:
            return
        blocks = search(alphabet, rivals, code.filler_dim, temperament.probes, found, priors)
        beliefs.status[0].work += 2 * blocks * LANES * code.filler_dim
        position.found, position.found_for, position.searched_at = FOUND, -1, tau


@inlined
def revise(
    code: Code,
    contexts: Contexts,
    beliefs: Beliefs,
    rivals: Rivals,
    temperament: Temperament,
    index: int,
    tau: float,
) -> None:
    """Update an identified position: its best symbol, its mean and variance, and its slots."""
    position, summary = beliefs.positions[index], rivals.summary[0]
    exists = _existence(beliefs, index, summary.log_evidence)
    position.best = rivals.symbols[summary.leader]
    position.sure = exists * rivals.weights[summary.leader]
    position.calm = position.calm + 1 if position.sure > temperament.settling else 0
    if position.calm >= 2 or position.sure > CERTAIN:
        settle(code, beliefs, rivals, index)
        return
    variance = _moments(code, beliefs, rivals, exists, tau)
    step = 1.0 if position.calm else temperament.step
    _remove_observation(beliefs, rivals, index, variance, tau, step)
    _spread_to_slots(code, contexts, beliefs, rivals, index, exists)
    if _largest_chance(beliefs, index) > temperament.opening:
        for slot in range(len(code.gains)):
            if (
                beliefs.opens[index, slot] > temperament.opening
                and not beliefs.children[index, slot]
            ):
                make_position(beliefs, index, slot, position.weight * code.gains[slot])


@inlined
def _largest_chance(beliefs: Beliefs, index: int) -> float:
    top = 0.0
    for j in range(0, beliefs.opens.shape[1], LANES):
        top = max(top, largest(load(beliefs.opens[index], j)))
    return top


@inlined
def _existence(beliefs: Beliefs, index: int, log_evidence: float) -> float:
    """The probability that a position is filled. Tells the parent what the vector says of that."""
    if index == 0:
        return 1.0
    parent, slot = beliefs.positions[index].parent, beliefs.positions[index].slot
    chance = float(beliefs.opens[parent, slot])
    odds = chance / max(1 - chance, 1e-7) / beliefs.evidence[parent, slot]
    odds = min(max(odds, 1 / MOST_ODDS), MOST_ODDS)
    beliefs.evidence[parent, slot] = exp(
        min(max(log_evidence, -MOST_LOG_EVIDENCE), MOST_LOG_EVIDENCE)
    )
    return float(1 / (1 + exp(min(-log_evidence, 50.0)) / odds))


@inlined
def _moments(code: Code, beliefs: Beliefs, rivals: Rivals, exists: float, tau: float) -> float:
    """Set `rivals.mean` to the filler's posterior mean, and return its variance."""
    summary, status, mean, d = rivals.summary[0], beliefs.status[0], rivals.mean, code.filler_dim
    fill(mean, 0)
    for k in range(summary.count):
        add_scaled(mean, code.fillers[rivals.symbols[k]], exists * rivals.weights[k], len(mean))
    listed, unlisted = exists * (1 - summary.unlisted), exists * summary.unlisted
    status.scale_pull += (dot(mean, rivals.seen) - listed) / tau
    status.scale_weight += listed / tau
    shrink = 1 / (1 + d * tau)
    add_scaled(mean, rivals.seen, unlisted * shrink, len(mean))
    power = listed + unlisted * shrink * (shrink * dot(rivals.seen, rivals.seen) + d * tau)
    return float(max((power - dot(mean, mean)) / d, 1e-9))


@inlined
def _remove_observation(
    beliefs: Beliefs, rivals: Rivals, index: int, variance: float, tau: float, step: float
) -> None:
    """Divide the observation out of the posterior, so that the next round counts it once."""
    keep = 1 / (1 - variance / tau) if variance <= 0.9 * tau else 1.0
    position, believed = beliefs.positions[index], beliefs.means[index]
    position.variance += step * (keep * variance - position.variance)
    for j in range(0, len(believed), LANES):
        target = load(rivals.mean, j) * keep + load(rivals.seen, j) * (1 - keep)
        store(believed, j, load(believed, j) * (1 - step) + target * step)


@inlined
def _spread_to_slots(
    code: Code, contexts: Contexts, beliefs: Beliefs, rivals: Rivals, index: int, exists: float
) -> None:
    """The chance that each slot is filled: by an unlisted symbol, then by each rival."""
    position, summary, opens = beliefs.positions[index], rivals.summary[0], beliefs.opens[index]
    rest, running = contexts.rest_opens[position.context], rivals.running_evidence
    unlisted, reach = exists * summary.unlisted, max(position.reach, NAME + 1)
    share, later = unlisted / summary.unlisted_evidence, 0.0
    for j in range(0, len(opens), LANES):
        store(opens, j, load(rest, j) * min(share * running[reach], 1e30))
    for slot in range(reach - 1, NAME, -1):
        opens[slot] = min(max(share * (rest[slot] * running[slot + 1] + later), 0.0), unlisted)
        later += rest[slot] * (running[slot + 1] - running[slot])
    named = rest[NAME] * beliefs.evidence[index, NAME]
    opens[NAME] = unlisted * named / (named + 1 - rest[NAME])
    for k in range(summary.count):
        symbol = rivals.symbols[k]
        for slot in range(code.first_slot[symbol], code.end_slot[symbol]):
            opens[slot] += exists * rivals.weights[k]
