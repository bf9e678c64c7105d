"""Scoring whole trees against a vector, and finding the runners-up to the decoder's tree."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from treevec.codecs.base import Decoded
from treevec.codecs.compact.cores.interface import AS_ENCODED, Vectors
from treevec.codecs.compact.decoding.pipeline import residuals
from treevec.codecs.compact.encoding.alphabet import Symbols
from treevec.codecs.compact.encoding.slots import NAME, Slots
from treevec.codecs.compact.priors.contexts import BYTES, ROOT, Integers
from treevec.codecs.compact.priors.histories import BYTES_REMEMBERED
from treevec.codecs.compact.priors.shortlists import Reals
from treevec.codecs.compact.state.lineage import Lineage
from treevec.codecs.compact.state.model import Model
from treevec.tree import Tree

REDECODES, ADDED_NOISE = 8, 0.5
"""Trees of other shapes are found by decoding again, with noise of this share of the residual."""


def scores_of(lineage: Lineage, vector: Vectors, trees: list[Tree]) -> tuple[Reals, Reals]:
    """Each tree's score and residual, as the model that suits it best would have written it."""
    scores, least = np.full(len(trees), -np.inf), np.ones(len(trees))
    for model in lineage.models():
        written, encoded = model.core.symbols_of(trees), model.encode(trees, 1)[0]
        left = residuals(vector, encoded)
        priors = [_log_priors(model, written.of(row)).sum() for row in range(len(trees))]
        own = priors - np.prod(model.geometry.shape) / 2 * np.log(np.maximum(left**2, 1e-13))
        scores, least = np.maximum(own, scores), np.where(own > scores, left, least)
    return scores, least


def likeliest_trees(lineage: Lineage, vector: Vectors, decoded: Decoded, k: int) -> list[Decoded]:
    """The best `k` of the decoder's tree, its nearest relabellings, and trees of other shapes."""
    model = lineage.newest
    trees = [
        decoded.tree,
        *_relabelled(model, vector, decoded, k),
        *_under_more_noise(model, vector, decoded),
    ]
    trees = list(dict.fromkeys(trees))
    scores, left = scores_of(lineage, vector, trees)
    # Only the decoder's tree was checked for what it leaves unexplained, so none may pass it.
    chances = decoded.confidence * np.exp((scores - scores[0]).clip(max=0))
    chances /= max(chances.sum(), 1)
    if decoded.exact:
        scores[0], chances[0] = np.inf, 1
    return [
        Decoded(trees[i], decoded.exact and i == 0, float(left[i]), float(chances[i]))
        for i in (-scores).argsort(kind="stable")[:k].tolist()
    ]


def _contexts(model: Model, symbols: Symbols) -> tuple[list[Slots], Integers]:
    paths = list(model.alphabet.paths(symbols.tolist()))
    held = dict(zip(paths, symbols.tolist(), strict=True))
    above = np.array([(held[path[:-1]], path[-1]) for path in paths[1:]], int).reshape(-1, 2)
    return paths, np.r_[ROOT, model.decoder_priors.plain.context(*above.T)]


def _log_priors(model: Model, symbols: Symbols) -> Reals:
    """Each symbol's log probability, given its parent and its neighbours."""
    decoder_priors, (paths, contexts) = model.decoder_priors, _contexts(model, symbols)
    families = dict(zip(paths, model.alphabet.families[symbols].tolist(), strict=True))
    priors = decoder_priors.plain.probabilities(contexts, symbols.astype(int))
    for node, (path, context) in enumerate(zip(paths[1:], contexts[1:].tolist(), strict=True), 1):
        last = path[-1] - 1 - (BYTES_REMEMBERED if context == BYTES else 1)
        lefts = [
            families.get((*path[:-1], slot), -1)
            for slot in range(path[-1] - 1, max(last, NAME), -1)
        ]
        above = [~families[path[:-2]]] if len(path) > 1 else []
        if (history := decoder_priors.histories.find(context, lefts + above)) >= 0:
            priors[node] = decoder_priors.histories.refined(
                history, int(symbols[node]), priors[node]
            )
    return np.log(priors + 1e-30)


def _relabelled(model: Model, vector: Vectors, decoded: Decoded, k: int) -> Iterator[Tree]:
    """The tree with one or two of its symbols changed to the next likeliest."""
    alphabet, geometry = model.alphabet, model.geometry
    symbols, [own] = (
        model.core.symbols_of([decoded.tree]).symbols,
        model.encode([decoded.tree], 1)[0],
    )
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
        has_other_slots = (alphabet.first_slot != alphabet.first_slot[held]) | (
            alphabet.arity != alphabet.arity[held]
        )
        losses[has_other_slots] = np.inf
        losses[held], losses[prior == 0] = np.inf, np.inf
        best = np.argpartition(losses, min(k, len(losses) - 1))[: k + 1]
        changes += [
            (losses[other], node, other) for other in best.tolist() if np.isfinite(losses[other])
        ]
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
