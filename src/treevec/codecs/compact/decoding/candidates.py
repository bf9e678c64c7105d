"""Scoring whole trees against a vector, and finding the runners-up to the decoder's tree."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from treevec._plumbing.nearest import residuals
from treevec.codecs.arguments import one_row
from treevec.codecs.base import Decoded
from treevec.codecs.compact.cores.interface import AS_ENCODED, Vectors, core_input
from treevec.codecs.compact.decoding.pipeline import decode_rows
from treevec.codecs.compact.encoding.alphabet import Symbols
from treevec.codecs.compact.encoding.slots import Slots
from treevec.codecs.compact.priors.contexts import ROOT, Integers
from treevec.codecs.compact.priors.histories import left_siblings
from treevec.codecs.compact.priors.shortlists import Reals
from treevec.codecs.compact.state.model import Lineage, Model
from treevec.tree import Tree

REDECODES, ADDED_NOISE = 8, 0.5
"""Trees of other shapes are found by decoding again, with noise of this share of the residual."""


def scores_of(lineage: Lineage, vector: Vectors, trees: list[Tree]) -> tuple[Reals, Reals]:
    """Each tree's score and residual, as the model that suits it best would have written it."""
    scores, least = np.full(len(trees), -np.inf), np.ones(len(trees))
    for model in lineage.models():
        written, encoded = model.core.symbols_of(trees), model.encode(trees, 1)[0]
        left = residuals(vector[None], encoded)
        priors = [_log_priors(model, written.of(row)).sum() for row in range(len(trees))]
        own = priors - np.prod(model.geometry.shape) / 2 * np.log(np.maximum(left**2, 1e-13))
        scores, least = np.maximum(own, scores), np.where(own > scores, left, least)
    return scores, least


def likeliest_trees(lineage: Lineage, given: ArrayLike, k: int) -> list[Decoded]:
    """The best `k` of the decoder's tree, its nearest relabellings, and trees of other shapes."""
    rows, request = core_input(*one_row(given, lineage.newest.dim))
    model, [vector], [decoded] = lineage.newest, rows, decode_rows(lineage, rows, request, 1)
    others = [*_relabelled(model, vector, decoded, k), *_under_more_noise(model, vector, decoded)]
    trees = list(dict.fromkeys([decoded.tree, *others]))
    scores, left = scores_of(lineage, vector, trees)
    # Only the decoder's tree was checked for what it leaves unexplained, so none may pass it.
    chances = decoded.confidence * np.exp((scores - scores[0]).clip(max=0))
    chances /= max(chances.sum(), 1)
    if decoded.exact:
        scores[0], chances[0] = np.inf, 1
    best = (-scores).argsort(kind="stable")[:k].tolist()
    kept = ((trees[i], decoded.exact and i == 0, float(left[i]), float(chances[i])) for i in best)
    return [Decoded(*row) for row in kept]


def _contexts(model: Model, symbols: Symbols) -> tuple[list[Slots], Integers]:
    paths = list(model.alphabet.paths(symbols.tolist()))
    held = dict(zip(paths, symbols.tolist(), strict=True))
    above = np.array([(held[path[:-1]], path[-1]) for path in paths[1:]], int).reshape(-1, 2)
    return paths, np.r_[ROOT, model.decoder_priors.plain.context(*above.T)]


def _log_priors(model: Model, symbols: Symbols) -> Reals:
    """Each symbol's log probability, given its parent and its neighbours."""
    histories, (paths, contexts) = model.decoder_priors.histories, _contexts(model, symbols)
    families = dict(zip(paths, model.alphabet.families[symbols].tolist(), strict=True))
    priors = model.decoder_priors.plain.probabilities(contexts, symbols.astype(int))
    for node, (path, context) in enumerate(zip(paths[1:], contexts[1:].tolist(), strict=True), 1):
        lefts = [families.get(left, -1) for left in left_siblings(path, context)]
        above = [~families[path[:-2]]] if len(path) > 1 else []
        if (history := histories.find(context, lefts + above)) >= 0:
            priors[node] = histories.refined(history, int(symbols[node]), priors[node])
    return np.log(priors + 1e-30)


def _relabelled(model: Model, vector: Vectors, decoded: Decoded, k: int) -> Iterator[Tree]:
    """The tree with one or two of its symbols changed to the next likeliest."""
    alphabet, geometry, first_slots = model.alphabet, model.geometry, model.alphabet.first_slot
    symbols = model.core.symbols_of([decoded.tree]).symbols
    [own], _ = model.encode([decoded.tree], 1)
    scale = max(float(vector.astype(np.float64) @ own / (own @ own)), 1e-30)
    error = geometry.matrices(vector.astype(np.float64) / scale - own)
    noise, changes = max(float(np.mean(error**2)), 1e-12), []
    for node, (path, context) in enumerate(zip(*_contexts(model, symbols), strict=True)):
        role, columns = geometry.place(path)
        held, energy = symbols[node], float(role @ role)
        pull = (geometry.fillers[held] * energy + columns @ (role @ error)) / noise
        prior = model.decoder_priors.plain.distribution(context)
        scores = geometry.fillers @ pull + np.log(prior + 1e-30)
        losses = scores[held] - scores
        same_slots = (first_slots == first_slots[held]) & (alphabet.arity == alphabet.arity[held])
        losses[~same_slots | (prior == 0)] = losses[held] = np.inf
        best = np.argpartition(losses, min(k, len(losses) - 1))[: k + 1]
        changes += [(losses[new], node, new) for new in best.tolist() if np.isfinite(losses[new])]
    singles = sorted(changes)[: 10 + 4 * k]
    pairs = [pair for pair in combinations(singles[:5], 2) if pair[0][1] != pair[1][1]]
    for change in [*zip(singles), *pairs]:
        changed = symbols.copy()
        for _, node, other in change:
            changed[node] = other
        yield alphabet.tree(changed)


def _under_more_noise(model: Model, vector: Vectors, decoded: Decoded) -> list[Tree]:
    if decoded.confidence > 0.99:
        return []
    level = ADDED_NOISE * decoded.residual * np.sqrt(np.mean(vector.astype(np.float64) ** 2))
    rows = vector + level * np.random.default_rng(0).standard_normal((REDECODES, len(vector)))
    answers = model.decode(rows.astype(np.float32), AS_ENCODED._replace(effort=0.0), 1)
    return [model.alphabet.tree(answers.of(row)) for row in range(REDECODES)]
