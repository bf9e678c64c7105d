"""The decoder's working memory. One thread reuses one set for vector after vector."""

from typing import NamedTuple

import numpy as np

from treevec.codecs.compact.kernels.lanes import LANES, padded
from treevec.codecs.compact.kernels.rows import Array, aligned
from treevec.codecs.compact.kernels.tables import LONGEST_LIST, SLOT_ROW, Code

CLOSED, OPEN, SETTLED = range(3)
"""A position is out of play, being estimated, or decided and subtracted from the vector."""

FOUND = 6
"""Symbols that a search of the whole alphabet adds to a position's short list."""

POSITION = np.dtype(
    [
        ("weight", np.float64),  # the product of the gains on its path
        ("variance", np.float64),  # of each element of its filler
        ("sure", np.float64),  # the probability that it holds `best`
        ("searched_at", np.float64),  # the noise at its last search
        ("parent", np.int32),
        ("slot", np.int32),
        ("state", np.int32),
        ("best", np.int32),
        ("context", np.int32),
        ("calm", np.int32),  # rounds in a row that it has been sure
        ("reach", np.int32),  # the end of the slots that have positions
        ("found", np.int32),
        ("found_for", np.int32),  # the context that `found_priors` were looked up in
        ("has_role", np.bool_),
        ("in_tree", np.bool_),
    ],
    align=True,
)

STATUS = np.dtype(
    [
        ("count", np.int64),  # positions made so far
        ("scale", np.float64),  # what the input is multiplied by to match the code
        ("natural_scale", np.float64),  # the same, for a vector just as it was encoded
        ("scale_variance", np.float64),  # relative
        ("scale_pull", np.float64),  # the log likelihood's slope in the scale
        ("scale_weight", np.float64),  # and its curvature
        ("noise", np.float64),  # per element: damage, and nodes not in play
        ("least_noise", np.float64),  # float32's own
        ("changes", np.int64),  # positions settled in this attempt
        ("work", np.float64),  # multiplications spent on this vector, roughly
    ],
    align=True,
)

RIVALS = np.dtype(
    [
        ("count", np.int64),
        ("leader", np.int64),  # the likeliest one's place in the list
        ("unlisted", np.float64),  # the probability of any symbol not in the list
        ("unlisted_evidence", np.float64),  # what the children say for such a symbol
        ("log_evidence", np.float64),  # for a filled position against an empty one
    ],
    align=True,
)


class Beliefs(NamedTuple):
    """What is believed of each position. Parents come before their children."""

    status: Array  # one STATUS record
    positions: Array  # POSITION records
    roles: Array  # of unit length
    twists: Array
    means: Array  # of the filler, untwisted
    opens: Array  # the probability that each slot is filled
    evidence: Array  # each slot's likelihood ratio, filled against empty
    children: Array  # the position in each slot, or 0
    found_symbols: Array
    found_priors: Array
    given: Array  # (n, d): the input
    remainder: Array  # (n, d): the input, scaled, less the settled positions

    @classmethod
    def allocate(cls, code: Code) -> "Beliefs":
        n, width = padded(len(code.root)), code.fillers.shape[1]
        room = min(400 + len(code.root) * code.filler_dim, 2**26 // n)
        return cls(
            status=np.zeros(1, STATUS),
            positions=np.empty(room, POSITION),
            roles=aligned((room, n)),
            twists=np.empty((room, code.filler_dim), np.uint32),
            means=np.empty((room, width), np.float32),
            opens=np.empty((room, SLOT_ROW), np.float32),
            evidence=np.empty((room, SLOT_ROW), np.float32),
            children=np.empty((room, SLOT_ROW), np.int32),
            found_symbols=np.empty((room, FOUND), np.int32),
            found_priors=np.empty((room, FOUND), np.float32),
            given=aligned((n, width), 0),
            remainder=aligned((n, width), 0),
        )


class Algebra(NamedTuple):
    """Room for observing a block of open positions together."""

    active: Array  # the open positions
    error: Array  # (n, d): the remainder less the open positions' means
    roles: Array  # (block, n)
    terms: Array  # (block, d)
    gram: Array
    ridge: Array
    factor: Array
    pivot_row: Array
    forward: Array
    shifts: Array
    inverse_diagonal: Array

    @classmethod
    def allocate(cls, beliefs: Beliefs, block: int) -> "Algebra":
        (n, width), size = beliefs.given.shape, padded(block)
        return cls(
            active=np.empty(len(beliefs.positions), np.int32),
            error=aligned((n, width), 0),
            roles=aligned((size, n), 0),
            terms=aligned((size, width), 0),
            gram=np.zeros((size, size), np.float32),
            ridge=np.zeros(size),
            factor=np.zeros((size, size)),
            pivot_row=np.zeros(size),
            forward=np.zeros((size, width)),
            shifts=np.zeros((size, width)),
            inverse_diagonal=np.zeros(size),
        )


class Rivals(NamedTuple):
    """Room for weighing the symbols that one position might hold."""

    summary: Array  # one RIVALS record
    seen: Array  # the position's filler, as the vector shows it
    sharpened: Array  # the same, over its noise
    mean: Array
    twisted: Array
    scores: Array
    symbols: Array
    weights: Array
    running_evidence: Array  # the product of the evidence from all earlier slots
    cell_scores: Array
    role: Array

    @classmethod
    def allocate(cls, beliefs: Beliefs, centre_blocks: int) -> "Rivals":
        n, width = beliefs.given.shape
        return cls(
            summary=np.zeros(1, RIVALS),
            seen=np.zeros(width, np.float32),
            sharpened=np.zeros(width, np.float32),
            mean=np.zeros(width, np.float32),
            twisted=np.zeros(width, np.float32),
            scores=np.zeros(LONGEST_LIST, np.float32),
            symbols=np.zeros(LONGEST_LIST + FOUND, np.int32),
            weights=np.zeros(LONGEST_LIST + FOUND),
            running_evidence=np.zeros(SLOT_ROW + 1),
            cell_scores=np.zeros(centre_blocks * LANES, np.float32),
            role=np.zeros(n, np.float32),
        )
