"""Which symbols a noisy filler could be, and how likely each is."""

from math import exp, log

from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.lanes import LANES, fused, largest, load, store
from treevec.codecs.compact.kernels.rows import Array, dot
from treevec.codecs.compact.kernels.state import FOUND, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import NEVER, Code, Contexts, Index, Lists
from treevec.codecs.compact.priors import BROADEST
from treevec.codecs.compact.slots import NAME

OUT_OF_THE_RUNNING = 12.0
"""Nats behind the best score."""


@inlined
def weigh(
    code: Code, contexts: Contexts, beliefs: Beliefs, rivals: Rivals, index: int, tau: float
) -> None:
    """List the symbols that could be `rivals.seen` under noise `tau`, with their probabilities.

    Symbols that are neither on the context's short list nor found by a search count together, as
    one Gaussian. What is known of the position's children counts for the symbols that have them.
    """
    position, summary, d = beliefs.positions[index], rivals.summary[0], code.filler_dim
    for j in range(0, len(rivals.seen), LANES):
        store(rivals.sharpened, j, load(rivals.seen, j) * (1 / tau))
    top = _gather_listed(contexts.lists, position.context, rivals, d)
    for k in range(position.found):
        symbol = beliefs.found_symbols[index, k]
        score = beliefs.found_priors[index, k] + dot(code.fillers[symbol], rivals.sharpened)
        rivals.symbols[summary.count], rivals.weights[summary.count] = symbol, score
        summary.count += 1
        top = max(top, score)

    # Scores so far are log prior + seen . filler / tau; put the Gaussian on the same footing.
    fit = dot(rivals.seen, rivals.seen) / 2 * (1 / tau - 1 / (tau + 1 / d)) + 0.5 / tau
    unlisted = contexts.log_rest[position.context] - d / 2 * log(1 + 1 / (d * tau)) + fit
    peak = max(top, unlisted)
    summary.unlisted = exp(unlisted - peak)

    running = rivals.running_evidence
    summary.unlisted *= _gather_evidence(
        beliefs.evidence[index], position.reach, contexts.rest_opens[position.context], rivals
    )

    total, summary.leader = 0.0, 0
    for k in range(summary.count):
        symbol, weight = rivals.symbols[k], exp(rivals.weights[k] - top)
        if position.reach:
            first, end = code.first_slot[symbol], code.end_slot[symbol]
            weight *= running[min(end, position.reach)] / running[min(first, position.reach)]
        rivals.weights[k] = weight
        total += weight
        if weight > rivals.weights[summary.leader]:
            summary.leader = k
    behind = exp(top - peak)
    total = total * behind + summary.unlisted
    for k in range(summary.count):
        rivals.weights[k] *= behind / total
    summary.unlisted /= total
    summary.log_evidence = peak + log(total) - 0.5 / tau


@inlined
def _gather_evidence(evidence: Array, reach: int, opens: Array, rivals: Rivals) -> float:
    """Fill `running_evidence`, and return the mean evidence for an unlisted symbol.

    Past NAME, a symbol that fills a slot fills all before it, so that mean is a telescoping sum.
    """
    running, mean = rivals.running_evidence, 1.0
    running[NAME], running[NAME + 1] = 1 / evidence[NAME], 1
    for slot in range(NAME + 1, reach):
        running[slot + 1] = running[slot] * evidence[slot]
        mean += opens[slot] * (running[slot + 1] - running[slot])
    rivals.summary[0].unlisted_evidence = mean = max(mean, 1e-9)
    return float(mean * (1 + opens[NAME] * (evidence[NAME] - 1)))


@inlined
def _score_block(lists: Lists, block: int, sharpened: Array, d: int) -> Array:
    """log prior + filler . sharpened, for eight symbols."""
    scores, columns = load(lists.log_priors[block], 0), lists.columns[block]
    for j in range(d):
        scores = fused(load(columns, j * LANES), sharpened[j], scores)
    return scores


@inlined
def _gather_listed(lists: Lists, context: int, rivals: Rivals, d: int) -> float:
    """List the short list's symbols that are in the running, with scores. Returns the best."""
    first, blocks = lists.starts[context], lists.starts[context + 1] - lists.starts[context]
    top, count = NEVER, 0
    for block in range(blocks):
        scores = _score_block(lists, first + block, rivals.sharpened, d)
        store(rivals.scores, block * LANES, scores)
        top = max(top, largest(scores))
    floor = top - OUT_OF_THE_RUNNING
    for block in range(blocks):
        if largest(load(rivals.scores, block * LANES)) >= floor:
            for lane in range(LANES):
                score = rivals.scores[block * LANES + lane]
                rivals.symbols[count] = lists.symbols[first + block, lane]
                rivals.weights[count] = score
                count += score >= floor
    rivals.summary[0].count = count
    return float(top)


@kernel
def search(index: Index, rivals: Rivals, d: int, probes: int, found: Array, scores: Array) -> int:
    """Find the best few symbols of the whole alphabet in the nearest cells. Returns blocks read."""
    read = len(index.centres.columns)
    for block in range(read):
        store(rivals.cell_scores, block * LANES, _score_block(index.centres, block, rivals.seen, d))
    for k in range(FOUND):
        found[k], scores[k] = 0, NEVER
    for _ in range(min(probes, len(index.cells.starts) - 1)):
        cell = _take_largest(rivals.cell_scores)
        read += index.cells.starts[cell + 1] - index.cells.starts[cell]
        for block in range(index.cells.starts[cell], index.cells.starts[cell + 1]):
            block_scores = _score_block(index.cells, block, rivals.sharpened, d)
            if largest(block_scores) > scores[FOUND - 1]:
                store(rivals.scores, 0, block_scores)
                for lane in range(LANES):
                    _insert(found, scores, index.cells.symbols[block, lane], rivals.scores[lane])
    return read


@inlined
def _take_largest(scores: Array) -> int:
    place, top = 0, NEVER
    for start in range(0, len(scores), LANES):
        if largest(load(scores, start)) > top:
            place, top = start, largest(load(scores, start))
    while scores[place] < top:
        place += 1
    scores[place] = NEVER
    return place


@inlined
def _insert(symbols: Array, scores: Array, symbol: int, score: float) -> None:
    """Keep the best few, best first."""
    place = len(scores)
    while place and scores[place - 1] < score:
        place -= 1
        if place + 1 < len(scores):
            symbols[place + 1], scores[place + 1] = symbols[place], scores[place]
    if place < len(scores):
        symbols[place], scores[place] = symbol, score


@kernel
def price_found(contexts: Contexts, context: int, symbols: Array, log_priors: Array) -> None:
    """Look up found symbols' priors; those that the short list has already must not count twice."""
    lists = contexts.lists
    for k in range(len(symbols)):
        listed = False
        for block in range(lists.starts[context], lists.starts[context + 1]):
            for lane in range(LANES):
                listed |= lists.symbols[block, lane] == symbols[k]
        log_priors[k] = NEVER if listed else log_prior(contexts, context, symbols[k])


@inlined
def log_prior(contexts: Contexts, context: int, symbol: int) -> float:
    """The log of `Priors.probabilities`."""
    prior, share = 1e-30, 1.0
    while context >= BROADEST:
        low, high = contexts.starts[context], contexts.starts[context + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if contexts.symbols[middle] <= symbol else (low, middle)
        if contexts.symbols[low] == symbol:
            prior += share * contexts.shares[low]
        share *= contexts.leftover[context]
        context = contexts.broader[context]
    return log(prior + share * contexts.broadest[context, symbol])
