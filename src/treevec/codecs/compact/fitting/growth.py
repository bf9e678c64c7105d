"""Teaching a fitted codec more trees: `partial_fit` and `extend`.

The vectors of an extended codec depend on the fillers drawn here.
"""

from dataclasses import replace

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, hashed_fillers
from treevec.codecs.compact.encoding.separation import search_bound, separation_of
from treevec.codecs.compact.fitting.counting import count_symbols, familiar_alphabet
from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.priors.contexts import Integers
from treevec.codecs.compact.state.model import Ancestor, Lineage, Model, symbols_of_prefix

REDRAWS = 40


def with_more_counts(lineage: Lineage, summary: Summary) -> Lineage:
    """The lineage with more counts for its newest model, and no other change."""
    model, ancestors = lineage.newest, lineage.ancestors
    kept = (ancestors[-1].edge_rows, ancestors[-1].neighbour_rows) if ancestors else (0, 0)
    counts = model.counts.plus(count_symbols(summary, model.alphabet), kept)
    return Lineage(replace(model, counts=counts), ancestors)


def extended(lineage: Lineage, summary: Summary, fingerprint: str, seed: int) -> Lineage:
    """The lineage with a new model, which has a filler for each new label.

    An old label gets none for a new arity, as that would change the vectors of trees that have
    only old labels. `fingerprint` is that of the model which now becomes an ancestor.
    """
    old = lineage.newest
    known = old.alphabet.label_index
    new = Alphabet.of(node for node in summary.nodes() if node[0] not in known)
    if not new.labels:
        return with_more_counts(lineage, summary)
    pairs = np.r_[old.alphabet.pairs, new.pairs + np.array([len(known), 0], np.int32)]
    alphabet = Alphabet(old.alphabet.labels + new.labels, pairs)
    kept = symbols_of_prefix(alphabet, len(known), len(old.alphabet.pairs))

    fillers = np.empty((len(alphabet), old.geometry.shape[1]), np.float32)
    fillers[kept] = old.geometry.fillers
    separation = _draw_rest(fillers, kept, alphabet.keys(), seed, old.separation)
    more = count_symbols(summary, alphabet, old.alphabet, familiar_alphabet(summary))
    counts = old.counts.renumbered(kept).plus(more, old.counts.rows())
    model = Model(old.dim, alphabet, replace(old.geometry, fillers=fillers), counts, separation)
    sizes = len(known), len(old.alphabet.pairs), *old.counts.rows()
    return Lineage(model, (*lineage.ancestors, Ancestor(fingerprint, *sizes, old.separation)))


def _draw_rest(
    fillers: Floats, kept: Integers, keys: list[bytes], seed: int, separation: float
) -> float:
    """Draw the fillers that are not kept, and return the separation of all.

    One that falls too near another is drawn again, so that what was exact stays so.
    """
    from scipy.spatial import KDTree

    wanted = np.setdiff1d(np.arange(len(fillers)), kept)
    for draw in range(REDRAWS):
        suffix = b" %d" % draw if draw else b""
        fillers[wanted] = hashed_fillers([keys[s] + suffix for s in wanted], fillers.shape[1], seed)
        if separation > search_bound(len(fillers)):
            break  # too many to keep so far apart; older vectors then rely on their own models
        distances, _ = KDTree(fillers).query(fillers[wanted], [2], distance_upper_bound=separation)
        if not (wanted := wanted[np.isfinite(distances[:, 0])]).size:
            return separation
    return separation_of(fillers)
