"""How boldly each attempt at a vector goes. Most vectors need only the first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Temperament = Any
"""One record of this type."""

TEMPERAMENT = np.dtype(
    [
        ("step", np.float64),  # the share of each update that is taken
        ("opening", np.float64),  # the chance at which a slot's position is opened
        ("visibility", np.float64),  # and the signal-to-noise ratio that it must have
        ("settling", np.float64),  # how sure a position must be, twice in a row, to settle
        ("search_noise", np.float64),  # the noise below which the whole alphabet is searched
        ("block", np.int64),  # the most positions that are solved for together
        ("probes", np.int64),  # cells read in a search
        ("patience", np.int64),  # rounds without progress before a tree is read off
        ("revisions", np.int64),  # times that doubtful nodes are then opened again
    ],
    align=True,
)

_LADDER = [
    (0.9, 0.3, 8.0, 0.999, 1.0, 96, 6, 3, 2),
    (0.7, 0.1, 2.0, 0.9999, 2.0, 192, 24, 6, 2),
    (0.5, 0.02, 0.5, 0.99999, 3.0, 384, 48, 10, 2),
]


def temperaments(count: int, filler_dim: int, symbol_count: int) -> NDArray[Any]:
    """The first `count` attempts. Past the ladder, they vary its patient end."""
    rows = _LADDER[:count]
    for extra in range(count - len(rows)):
        step, opening = 0.3 + 0.5 * (extra * 0.618 % 1), 0.3 * 0.02 ** (extra * 0.755 % 1)
        rows.append((step, opening, 10 * opening, *_LADDER[-1][3:]))
    table = np.array(rows, TEMPERAMENT)
    # At this noise a filler carries most of the information needed to pick one symbol of all.
    table["search_noise"] /= filler_dim * (symbol_count ** (2 / filler_dim) - 1)
    return table
