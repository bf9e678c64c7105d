"""Why a tree or a vector does not come back, and the wider codecs that should hold it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treevec.codecs.arguments import one_row
from treevec.codecs.base import Decoded
from treevec.codecs.compact.capacity import risk
from treevec.codecs.compact.capacity.risk import effective_dim
from treevec.codecs.compact.cores.interface import AS_ENCODED, Request, Vectors, core_input
from treevec.codecs.compact.encoding.alphabet import BUNDLE, SHELF, TEXT
from treevec.codecs.compact.fitting.builder import ModelBuilder, Settings
from treevec.codecs.compact.fitting.gains import (
    CHECKABLE_SHARE,
    SAFE_CROWDING,
    Gains,
    choose_gains,
    filler_dim_for,
    usual_steepness,
)
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.state.model import Lineage, Model
from treevec.tree import Tree

WIDTHS = [base * 2**power for power in range(11) for base in (64, 96)][:-1]
"""Those that are tried or suggested, up to 65,536."""

MOST_SYMBOLS_SIZED = 20_000  # no width is suggested for a tree with more symbols
WIDEST_TRIED, MOST_TRIES = 32768, 3  # trying a tree at a greater width would keep a person waiting
IN_PARTS = "encode it in parts, as encode_file and `treevec encode` do"


class Suggestion(NamedTuple):
    """A width that should hold some trees, with its gains."""

    dim: int
    gains: Gains
    is_usual: bool  # whether `fit` would choose about these gains by itself

    def __str__(self) -> str:
        gains = "" if self.is_usual else " with decay={} and sibling={}".format(*self.gains)
        return f"dim={self.dim}{gains}"


def suggestions(model: Model, trees: list[Tree]) -> Iterator[Suggestion]:
    """Wider codecs for the same labels in which the trees look safe, narrowest first."""
    if len(model.core.symbols_of(trees).symbols) > MOST_SYMBOLS_SIZED * len(trees):
        return
    profiles = WeightProfiles(model.alphabet, trees)

    def is_safe(dim: int, gains: Gains) -> tuple[bool, bool]:
        crowding, share = profiles.strain(*gains)
        return crowding.max() <= SAFE_CROWDING * effective_dim(dim), share.min() > CHECKABLE_SHARE

    for dim in (width for width in WIDTHS if width > model.dim):
        decay, sibling = np.exp(-usual_steepness(dim)).round(5).tolist()
        has_room, is_heavy = is_safe(dim, (decay, sibling))
        if is_heavy and has_room:
            yield Suggestion(dim, (decay, sibling), True)
        elif not is_heavy and dim >= 1024:
            gains = choose_gains([(profiles, 1000.0)], dim, (None, None))
            if all(is_safe(dim, gains)):
                yield Suggestion(dim, gains, False)


def diagnose(model: Model, tree: Tree, settings: Settings) -> str:
    """The cause and the remedy, for a tree that does not come back."""
    vectors, strains = model.encode([tree], 1, risk.safe_crowding(model))
    if not model.certain_separation:
        return "roles: a slot's map repeats, which at a gain of 1 hides depth. Use another seed"
    is_safe = not risk.is_at_risk(model, strains)[0]
    if is_safe and model.decode(vectors, AS_ENCODED, 1).figures["residual"][0] < 1e-6:
        return "roles: two of its places are too alike to tell apart. Use another seed, or widen it"
    cause = risk.cause_of(model, tree)
    spelled = np.count_nonzero(model.core.symbols_of([tree]).symbols < TEXT)
    finding = {
        "spelling": f"labels not seen in fit add {spelled:,} bytes to its {tree.size:,} nodes",
        "depth": f"at {tree.depth:,} levels, its last nodes are too light for float32",
        "size": f"its {tree.size:,} nodes are too many for {model.dim:,} dimensions",
    }[cause]
    remedies = ["fit or extend the codec on trees with those labels"] * (cause == "spelling")
    if suggestion := _width_that_holds(model, tree, settings):
        remedies.append(f"fit with {suggestion}, where it came back when tried")
    remedy = ", or ".join([*remedies, IN_PARTS])
    return f"{cause}: {finding}. {remedy[0].upper()}{remedy[1:]}"


def remedy_for(model: Model, lost: list[Tree]) -> str:
    strains = model.core.encode(model.core.symbols_of(lost), None, risk.safe_crowding(model))
    worst = [*(-strains["crowding"]).argsort()[:3], *strains["share"].argsort()[:3]]
    hardest = [lost[row] for row in dict.fromkeys(worst)]
    causes = " and ".join(sorted({risk.cause_of(model, tree) for tree in hardest}))
    wider = next(suggestions(model, hardest), None)
    remedy = f"{f'Fit with {wider}, or write' if wider else 'Write'} them in parts"
    return f"{model.dim:,} dimensions are too few, by {causes}. {remedy}, with encode_file"


def _width_that_holds(model: Model, tree: Tree, settings: Settings) -> Suggestion | None:
    builder = ModelBuilder(model.alphabet, model.counts, settings)
    for suggestion in islice(suggestions(model, [tree]), MOST_TRIES):
        if suggestion.dim > WIDEST_TRIED:
            break
        filler_dim = settings.filler_dim or filler_dim_for(suggestion.dim)
        if filler_dim == model.geometry.shape[1]:
            wider = model.resized(suggestion.dim, suggestion.gains, settings.seed)
        else:
            wider = builder.model(suggestion.dim, suggestion.gains, filler_dim)
        if wider.decodes_exactly(wider.encode([tree], 1)[0], 1)[0]:
            return suggestion
    return None


def diagnose_vector(lineage: Lineage, vector: ArrayLike, result: Decoded, is_own: bool) -> str:
    """The likely cause and the remedy, from one vector and what it decoded to.

    `is_own` says that the vector is known to be this codec's, as by a file's fingerprint.
    """
    rows, request = core_input(*one_row(vector, lineage.newest.dim))
    if result.exact:
        return "none: it decodes exactly"
    if not rows.any():
        return "empty: it is all zeros, as no tree's vector is. Check what wrote it"
    if any(_is_part(model, rows, request) for model in lineage.models()):
        return "part: it is one part of a split tree. Give all that tree's rows to decode_parts"
    if result.residual < 2 * request.precision + 1e-6:
        return (
            "precision: the tree fits the vector, but some nodes are too light or too alike to be "
            "sure of. Keep vectors in float32, or fit with a larger dim"
        )
    if result.confidence > 0.9:
        return (
            f"noise: it was changed after encoding, by {result.residual:.2g} of its norm, as by "
            "rounding or a network. The tree is probably right; only an unchanged vector is exact"
        )
    if not is_own and _root_share(lineage.newest, rows) < 3:
        return (
            "another codec: nothing in it stands out as this codec's root. Give the codec that "
            "made it; if this is that one, the tree was far too large, so encode it again in parts"
        )
    foreign = "" if is_own else " Or another codec of the same seed made it: give the right one."
    return (
        f"size or noise: the best tree leaves {result.residual:.2g} of it unexplained. If it is as "
        "it was encoded, the tree was too large: raise effort, or encode the tree again in parts "
        f"or at a larger dim.{foreign} If it is noisy, fit with snr"
    )


def _is_part(model: Model, rows: Vectors, request: Request) -> bool:
    """A part's root is a bundle. Later attempts are made only if the first one finds that much."""
    for effort in (0.0, 0.2):
        answers = model.of_parts.decode(rows, request._replace(effort=effort), 1)
        if not (BUNDLE < answers.of(0)[0] < SHELF and answers.figures["cost"][0] < 0):
            return False
        if answers.figures["confidence"][0] > 0.9:
            return True
    return False


def _root_share(model: Model, rows: Vectors) -> float:
    """The energy along the root's role, against that along an average one."""
    matrix = model.geometry.matrices(rows[0].astype(np.float64))
    return float(np.sum((model.geometry.root @ matrix) ** 2) / np.mean(np.sum(matrix**2, axis=1)))
