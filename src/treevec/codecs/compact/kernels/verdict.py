"""From beliefs to one tree: deciding every position, checking each, and writing them out."""

from math import log

from treevec.codecs.compact.kernels.frontier import (
    close,
    context_of,
    reopen,
    settle,
)
from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.observe import energy
from treevec.codecs.compact.kernels.revise import identify
from treevec.codecs.compact.kernels.rows import Array, add_scaled, copy, dot, fill
from treevec.codecs.compact.kernels.state import CLOSED, OPEN, SETTLED, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts, Index
from treevec.codecs.compact.kernels.temperaments import Temperament
from treevec.codecs.compact.kernels.twists import add_untwisted
from treevec.codecs.compact.kernels.weigh import log_prior

BEYOND_DOUBT = 1e-6
"""Noise on a filler so small that it needs no weighing."""

UNSEEN_SURPRISE = 10.0
"""What a guessed leaf adds to a tree's cost, in nats."""


@kernel
def commit(code: Code, beliefs: Beliefs, rivals: Rivals) -> None:
    """Settle the best tree's positions, and close all others."""
    index = 0
    while index < beliefs.status[0].count:  # settling may add positions
        position = beliefs.positions[index]
        position.in_tree = index == 0 or beliefs.opens[position.parent, position.slot] > 0
        if not position.in_tree or (position.state == OPEN and position.best < 0):
            close(code, beliefs, rivals, index)
        elif position.state == OPEN:
            settle(code, beliefs, rivals, index)
        index += 1


@kernel
def surprise(code: Code, contexts: Contexts, beliefs: Beliefs) -> float:
    """The committed tree's negative log prior."""
    total = 0.0
    for index in range(beliefs.status[0].count):
        position = beliefs.positions[index]
        if position.state == SETTLED:
            total -= log_prior(contexts, context_of(code, contexts, beliefs, index), position.best)
        elif position.in_tree:
            total += UNSEEN_SURPRISE
    return total


@kernel
def check(
    code: Code,
    contexts: Contexts,
    alphabet: Index,
    beliefs: Beliefs,
    rivals: Rivals,
    temperament: Temperament,
) -> float:
    """The log probability that every committed node is right, given all the others."""
    left, d = energy(beliefs.remainder), code.filler_dim
    noise = max(left / (len(code.root) * d), beliefs.status[0].least_noise)
    log_confidence = 0.0
    for index in range(beliefs.status[0].count):
        position = beliefs.positions[index]
        if not position.in_tree:
            continue
        if position.state == CLOSED:
            log_confidence -= UNSEEN_SURPRISE
        elif noise * len(code.root) > BEYOND_DOUBT * position.weight**2:
            # A network's errors gather on a few nodes, so trust a node's own misfit if it is worse.
            misfit = _look_again(code, beliefs, rivals, index)
            tau = max(misfit / 4, noise / position.weight**2, 1e-6)
            identify(code, contexts, alphabet, beliefs, rivals, temperament, index, tau)
            position.calm = _probability(rivals, position.best) > temperament.settling
            log_confidence += log(min(max(_probability(rivals, position.best), 1e-9), 1.0))
    return log_confidence


@kernel
def reopen_doubtful(code: Code, beliefs: Beliefs, rivals: Rivals) -> None:
    """Put the nodes that failed `check` back in play, with no memory of their children."""
    for index in range(beliefs.status[0].count):
        if beliefs.positions[index].state == SETTLED and not beliefs.positions[index].calm:
            reopen(code, beliefs, rivals, index, 1.0)
            fill(beliefs.evidence[index], 1)


@inlined
def _look_again(code: Code, beliefs: Beliefs, rivals: Rivals, index: int) -> float:
    """Set `rivals.seen` to a settled filler plus what is left along its role; return the misfit."""
    position, along = beliefs.positions[index], rivals.twisted
    fill(along, 0)
    for k in range(len(code.root)):
        add_scaled(along, beliefs.remainder[k], beliefs.roles[index, k], len(along))
    copy(rivals.seen, code.fillers[position.best])
    add_untwisted(code, beliefs.twists[index], along, 1 / position.weight, rivals.seen)
    return float(dot(along, along) / (code.filler_dim * position.weight**2))


@inlined
def _probability(rivals: Rivals, symbol: int) -> float:
    total = 0.0
    for k in range(rivals.summary[0].count):
        total += rivals.weights[k] * (rivals.symbols[k] == symbol)
    return total


@kernel
def write_tree(code: Code, contexts: Contexts, beliefs: Beliefs, stack: Array, out: Array) -> int:
    """Write the committed tree's symbols in preorder, and return their number.

    A slot that was never seen into gets its likeliest leaf; on the stack, that is ~leaf.
    """
    length, waiting = 0, 1
    stack[0] = 0
    while waiting:
        waiting -= 1
        index = stack[waiting]
        symbol = ~index if index < 0 else beliefs.positions[index].best
        first, end = code.first_slot[symbol], code.end_slot[symbol]
        if length + waiting + 1 + end - first > len(out):
            symbol, end = contexts.likeliest_leaf[0], first
        out[length] = symbol
        length += 1
        for slot in range(end - 1, first - 1, -1):
            child = beliefs.children[index, slot]
            if not child or beliefs.positions[child].state != SETTLED:
                context = contexts.of_entry[contexts.first_entry[symbol] + slot]
                child = ~contexts.likeliest_leaf[context]
            stack[waiting] = child
            waiting += 1
    return length
