"""The `CapacityWarning` that `fit` and `encode` give when trees are at risk."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.compact.capacity.risk import cause_of, is_at_risk, safe_crowding
from treevec.codecs.compact.capacity.suggestions import suggestions
from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.state.model import Model
from treevec.errors import CapacityWarning, callers_level
from treevec.tree import Tree

MOST_NAMED = 5


def warn_of_batch(model: Model, trees: list[Tree], strains: NDArray[Any]) -> None:
    """Warn if any of the trees that were just encoded is at risk."""
    if (rows := np.flatnonzero(is_at_risk(model, strains))).size:
        lead = f"{len(rows):,} of {len(trees):,} trees"
        _warn(model, lead, {row: trees[row] for row in rows.tolist()}, strains[rows])


def warn_of_corpus(model: Model, summary: Summary) -> None:
    """The same for the sample of a corpus, which has its largest and deepest trees."""
    sampled = summary.sampled()
    strains = model.core.encode(
        model.core.symbols_of(list(sampled.values())), None, safe_crowding(model)
    )
    if (risky := is_at_risk(model, strains)).any():
        trees = {
            row: tree for (row, tree), is_so in zip(sampled.items(), risky, strict=True) if is_so
        }
        _warn(
            model,
            f"at least {len(trees):,} of the corpus's {summary.trees:,} trees",
            trees,
            strains[risky],
        )


def _warn(model: Model, lead: str, trees: Mapping[int, Tree], strains: NDArray[Any]) -> None:
    rows = list(trees)
    named = [f"row {row} ({_described(model, trees[row])})" for row in rows[:MOST_NAMED]]
    worst = {
        *(-strains["crowding"]).argsort()[:3].tolist(),
        *strains["share"].argsort()[:3].tolist(),
    }
    suggestion = next(suggestions(model, [trees[rows[place]] for place in worst]), None)
    remedy = (
        f"Fit with {suggestion} to hold them, or use"
        if suggestion
        else "No width is enough, so use"
    )
    message = (
        f"{lead} may not come back from their vectors: {', '.join(named)}"
        f"{' and more' * (len(rows) > MOST_NAMED)}. {remedy} encode_parts "
        "(treevec encode --split). will_return says which are lost"
    )
    warnings.warn(CapacityWarning(message), stacklevel=callers_level())


def _described(model: Model, tree: Tree) -> str:
    return f"{tree.origin}, {cause_of(model, tree)}" if tree.origin else cause_of(model, tree)
