"""Which positions are in play: making, opening, settling and closing them."""

from treevec.codecs.compact.kernels.jit import inlined, kernel
from treevec.codecs.compact.kernels.rows import Array, add_scaled, copy, fill
from treevec.codecs.compact.kernels.state import CLOSED, OPEN, SETTLED, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts
from treevec.codecs.compact.kernels.temperaments import Temperament
from treevec.codecs.compact.kernels.twists import twist
from treevec.codecs.compact.priors import ANYTHING, ROOT


@inlined
def make_position(beliefs: Beliefs, parent: int, slot: int, weight: float) -> None:
    """Add a closed position, if there is room. The root is its own parent."""
    index = beliefs.status[0].count
    if index == len(beliefs.positions):
        return
    beliefs.status[0].count += 1
    position = beliefs.positions[index]
    position.parent, position.slot, position.weight = parent, slot, weight
    position.state, position.has_role, position.reach = CLOSED, False, 0
    fill(beliefs.opens[index], 0)
    fill(beliefs.evidence[index], 1)
    fill(beliefs.children[index], 0)
    if index:
        beliefs.children[parent, slot] = index
        beliefs.positions[parent].reach = max(beliefs.positions[parent].reach, slot + 1)


@kernel
def gather_open(
    code: Code, beliefs: Beliefs, rivals: Rivals, temperament: Temperament, active: Array
) -> int:
    """Follow the parents' beliefs, and list the positions that are then open."""
    count, status = 0, beliefs.status[0]
    for index in range(status.count):
        position = beliefs.positions[index]
        chance = beliefs.opens[position.parent, position.slot] if index else 1.0
        if position.state == CLOSED:
            # A position too light to see through the noise is better left as part of it.
            visible = chance * position.weight**2 > temperament.visibility * status.noise
            if index == 0 or (chance > temperament.opening and visible):
                _place(code, beliefs, rivals.role, index)
                reopen(code, beliefs, rivals, index, chance)
        elif chance < temperament.opening / 8:
            close(code, beliefs, rivals, index)
        if position.state == OPEN:
            active[count] = index
            count += 1
    return count


@inlined
def reopen(code: Code, beliefs: Beliefs, rivals: Rivals, index: int, chance: float) -> None:
    """Put a position in play with no opinion of its filler."""
    position = beliefs.positions[index]
    if position.state == SETTLED:
        _add_to_remainder(code, beliefs, rivals, index, 1.0)
    position.state, position.variance = OPEN, chance / code.filler_dim
    position.sure, position.calm, position.best = 0, 0, -1
    position.found, position.searched_at = 0, 1e30
    fill(beliefs.means[index], 0)


@inlined
def close(code: Code, beliefs: Beliefs, rivals: Rivals, index: int) -> None:
    if beliefs.positions[index].state == SETTLED:
        _add_to_remainder(code, beliefs, rivals, index, 1.0)
    beliefs.positions[index].state = CLOSED
    fill(beliefs.opens[index], 0)


@inlined
def settle(code: Code, beliefs: Beliefs, rivals: Rivals, index: int) -> None:
    """Decide on a position's best symbol, and take it out of the vector and the algebra."""
    position = beliefs.positions[index]
    position.state, position.sure = SETTLED, 1
    beliefs.status[0].changes += 1
    _add_to_remainder(code, beliefs, rivals, index, -1.0)
    fill(beliefs.opens[index], 0)
    for slot in range(code.first_slot[position.best], code.end_slot[position.best]):
        beliefs.opens[index, slot] = 1
        if not beliefs.children[index, slot]:
            make_position(beliefs, index, slot, position.weight * code.gains[slot])


@inlined
def context_of(code: Code, contexts: Contexts, beliefs: Beliefs, index: int) -> int:
    """The parent's context for this slot, if one symbol mostly accounts for its being filled."""
    if index == 0:
        return ROOT
    above, slot = beliefs.positions[index].parent, beliefs.positions[index].slot
    parent = beliefs.positions[above]
    if parent.best < 0 or parent.sure < 0.4 * beliefs.opens[above, slot]:
        return ANYTHING
    if not code.first_slot[parent.best] <= slot < code.end_slot[parent.best]:
        return ANYTHING
    return int(contexts.of_entry[contexts.first_entry[parent.best] + slot])


@inlined
def _add_to_remainder(
    code: Code, beliefs: Beliefs, rivals: Rivals, index: int, sign: float
) -> None:
    position, term = beliefs.positions[index], rivals.twisted
    twist(code, beliefs.twists[index], code.fillers[position.best], sign * position.weight, term)
    for k in range(len(code.root)):
        add_scaled(beliefs.remainder[k], term, beliefs.roles[index, k], len(term))


@inlined
def _place(code: Code, beliefs: Beliefs, scratch: Array, index: int) -> None:
    """Work out a position's twist from its parent's, and its role from its whole path."""
    position, role = beliefs.positions[index], beliefs.roles[index]
    if position.has_role:
        return
    position.has_role = True
    for j in range(code.filler_dim):
        inherited = code.twists[position.slot, beliefs.twists[position.parent, j]] if index else j
        beliefs.twists[index, j] = inherited
    fill(role, 0)
    for k in range(len(code.root)):
        role[k] = code.root[k]
    while index:
        slot = beliefs.positions[index].slot
        sources, weights = code.row_sources[slot], code.row_weights[slot]
        copy(scratch, role)
        for k in range(len(code.root)):
            role[k] = (
                weights[k, 0] * scratch[sources[k, 0]] + weights[k, 1] * scratch[sources[k, 1]]
            )
        index = beliefs.positions[index].parent
        beliefs.status[0].work += 10 * len(role)
