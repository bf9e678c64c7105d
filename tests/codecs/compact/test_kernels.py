"""The kernels against the plain NumPy forms."""

import numpy as np
import pytest
from strategies import chain, fan

from treevec import CompactCodec, Tree
from treevec.codecs.compact import reference
from treevec.codecs.compact.kernels import frontier, observe, weigh
from treevec.codecs.compact.kernels.jit import entry_point
from treevec.codecs.compact.kernels.state import Algebra, Beliefs, Rivals
from treevec.codecs.compact.kernels.tables import Code, Contexts, Index
from treevec.codecs.compact.priors import BYTES, Priors


@pytest.mark.parametrize(("dim", "filler_dim"), [(64, 8), (77, 5), (300, 20), (1024, 16)])
def test_encoders_agree(treebank, dim, filler_dim):
    codec = CompactCodec(dim, filler_dim=filler_dim).fit(treebank[:40])
    model, batch = codec._model, [*treebank[35:45], fan(100), chain(120), Tree("x" * 70), Tree("")]
    plain = [
        reference.encode(model.alphabet, model.geometry, model.alphabet.symbols(t)) for t in batch
    ]
    expected = model.geometry.vectors(np.array(plain), dim)
    np.testing.assert_allclose(codec.encode(batch), expected, atol=2e-6)


def test_decoders_agree(codec, treebank):
    model, batch = codec._model, treebank[36:46]
    priors, vectors = Priors(model.alphabet, model.counts), codec.encode(batch)
    for matrix, result in zip(model.geometry.matrices(vectors), codec.decode(vectors), strict=True):
        symbols = reference.decode(model.alphabet, model.geometry, priors, matrix)
        assert symbols == model.alphabet.symbols(result.tree)


@entry_point
def observe_root_and_slots(code, beliefs, algebra, rivals, means, variances, seen, taus):
    for index in range(len(means)):
        frontier.make_position(beliefs, 0, index, code.gains[index] if index else 1.0)
        frontier._place(code, beliefs, rivals.role, index)
        beliefs.positions[index].variance, algebra.active[index] = variances[index], index
        for j in range(code.filler_dim):
            beliefs.means[index, j] = means[index, j]
    error = observe.measure_error(code, beliefs, algebra, len(means))
    noise = observe.solve_block(code, beliefs, algebra, algebra.active[: len(means)], error)
    for index in range(len(means)):
        taus[index] = observe.read_filler(code, beliefs, algebra, index, index, noise, seen[index])
    return noise


@pytest.mark.parametrize("count", [1, 9, 30])
def test_observations_agree_with_fewer_or_more_positions_than_roles(treebank, count):
    model = CompactCodec(128, decay=0.9, sibling=0.95).fit(treebank)._model
    random, code = np.random.default_rng(count), Code.of(model.alphabet, model.geometry)
    Y, means = random.normal(size=(16, 8)), random.normal(size=(count, 8))
    variances = random.uniform(0.01, 0.1, count)
    beliefs = Beliefs.allocate(code)
    beliefs.remainder[:], beliefs.status["noise"] = Y, 1
    seen, taus = np.zeros((count, 8), np.float32), np.zeros(count)
    room = Algebra.allocate(beliefs, 32), Rivals.allocate(beliefs, 1)
    noise = observe_root_and_slots(code, beliefs, *room, means, variances, seen, taus)

    places = [model.geometry.place([slot] if slot else []) for slot in range(count)]
    plain = [reference.Belief(*p, m, v) for p, m, v in zip(places, means, variances, strict=True)]
    expected_seen, expected_taus = reference.observe(Y, plain, noise)
    np.testing.assert_allclose(taus, expected_taus, rtol=1e-4)
    np.testing.assert_allclose(
        seen / taus[:, None] ** 0.5, expected_seen / taus[:, None] ** 0.5, atol=1e-3
    )


@entry_point
def weigh_root(code, contexts, beliefs, rivals, context, tau):
    frontier.make_position(beliefs, 0, 0, 1.0)
    beliefs.positions[0].context, beliefs.positions[0].found = context, 0
    weigh.weigh(code, contexts, beliefs, rivals, 0, tau)


def test_posteriors_agree_where_every_symbol_is_listed(codec):
    model = codec._model
    priors, fillers = Priors(model.alphabet, model.counts), model.geometry.fillers
    code = Code.of(model.alphabet, model.geometry)
    beliefs = Beliefs.allocate(code)
    rivals = Rivals.allocate(beliefs, len(Index.of(priors, fillers).centres.columns))
    rivals.seen[:] = fillers[ord("e")] + np.random.default_rng(0).normal(0, 0.4, 16)
    weigh_root(code, Contexts.of(model.alphabet, priors, fillers), beliefs, rivals, BYTES, 0.16)

    prior = priors.probabilities(BYTES, np.arange(len(fillers)))
    expected, count = (
        reference.posterior(rivals.seen, 0.16, fillers, prior),
        rivals.summary[0]["count"],
    )
    found = np.bincount(rivals.symbols[:count], rivals.weights[:count], len(fillers))
    assert 0.05 < expected.max() < 0.95
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_every_context_is_a_distribution(codec):
    model = codec._model
    priors, symbols = Priors(model.alphabet, model.counts), np.arange(len(model.alphabet))
    totals = [priors.probabilities(context, symbols).sum() for context in range(len(priors))]
    assert len(totals) > 20
    np.testing.assert_allclose(totals, 1)
