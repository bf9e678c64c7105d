"""The native core, for each instruction set, against the NumPy reference."""

import shutil
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import chain, fan, noisy, trees

from treevec import CompactCodec, Tree, TreevecError
from treevec._plumbing import cores
from treevec.codecs.compact.cores.interface import ANSWER, AS_ENCODED, Answers, Layouts
from treevec.codecs.compact.cores.reference.core import ReferenceCore
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.priors.contexts import BROADEST

AWKWARD = [fan(100), fan(1100), chain(1200), Tree("x" * 70), Tree(""), Tree("\ud800", [Tree("a")])]


def sum_of_terms(alphabet, geometry, symbols):
    """A tree's matrix is one outer product for each symbol."""
    matrix = np.zeros(geometry.shape)
    for path, symbol in zip(alphabet.paths(symbols), symbols, strict=True):
        role, columns = geometry.place(path)
        matrix += np.outer(role, geometry.fillers[symbol] @ columns)
    return matrix


def reference_of(codec):
    model = codec._model
    return ReferenceCore(model.dim, model.geometry, model.decoder_priors, model.separation)


def test_the_core_was_built_if_it_could_be():
    assert cores.built_module() or not shutil.which("c++")


def test_the_variable_picks_the_core(core_name, codec):
    assert core_name in cores.core_name()
    assert isinstance(deepcopy(codec)._model.core, ReferenceCore) == (core_name == "numpy")


def test_an_unknown_core_is_refused(monkeypatch):
    monkeypatch.setenv("TREEVEC_CORE", "fortran")
    with pytest.raises(TreevecError, match="TREEVEC_CORE is 'fortran'"):
        cores.core_name()


@pytest.mark.parametrize(
    ("dim", "filler_dim"), [(64, 8), (77, 5), (300, 20), (1024, 16), (1600, 16)]
)
def test_every_core_gives_the_same_bits(native_core, treebank, dim, filler_dim):
    codec, batch = (
        CompactCodec(dim, filler_dim=filler_dim).fit(treebank[:40]),
        treebank[35:45] + AWKWARD,
    )
    reference, expected = reference_of(codec), np.empty((len(batch), dim), np.float32)
    strains = reference.encode(reference.symbols_of(batch), expected, 0)
    vectors, found = codec._model.encode(batch, 1, 0)
    assert vectors.tobytes() == expected.tobytes()
    np.testing.assert_allclose(found.view(float), strains.view(float), rtol=1e-9, atol=1e-40)


def test_those_bits_are_the_sum_of_outer_products(codec, treebank):
    batch = [*treebank[35:45], fan(100), chain(120)]
    plain = [sum_of_terms(codec.alphabet, codec.geometry, codec.alphabet.symbols(t)) for t in batch]
    np.testing.assert_allclose(codec.encode(batch), np.reshape(plain, (-1, 1024)), atol=2e-6)


def test_strain_is_the_same_from_symbols_and_from_outlines(codec, treebank):
    strains = codec._model.encode(treebank, 1, 0)[1]
    crowding, share = WeightProfiles(codec.alphabet, treebank).strain(codec.decay, codec.sibling)
    np.testing.assert_allclose(
        [strains["crowding"], strains["share"]], [crowding, share], rtol=1e-3
    )


LABELS = st.sampled_from(["NP", "the", "", "\ud800", "electricity", "electricitx"]) | st.text(
    max_size=50
)


@given(st.lists(trees(LABELS) | st.integers(30, 2200).map(fan), max_size=3))
def test_both_write_and_read_the_same_symbols(codec, batch):
    core, reference = codec._model.core, reference_of(codec)
    written, expected = core.symbols_of(batch), reference.symbols_of(batch)
    assert [part.tolist() for part in written] == [part.tolist() for part in expected]
    figures = np.zeros(len(batch), ANSWER)
    figures["start"], figures["length"] = written.starts[:-1], np.diff(written.starts)
    assert trees_of(core.layouts_of(Answers(figures, written.symbols)), codec.alphabet) == batch


@given(st.randoms(use_true_random=False))
def test_both_read_any_symbols_alike(codec, chance):
    symbols, waiting = [], 1
    while waiting:
        symbols.append(chance.randrange(len(codec.alphabet) if len(symbols) < 5 else 257))
        waiting += len(codec.alphabet.slots(symbols[-1])) - 1
    answers = Answers(np.zeros(1, ANSWER), np.array(symbols, np.int32))
    answers.figures["length"] = len(symbols)
    assert trees_of(codec._model.core.layouts_of(answers), codec.alphabet) == [
        codec.alphabet.tree(answers.symbols)
    ]


def trees_of(layouts: Layouts, alphabet: Alphabet):
    names, spans = alphabet.labels + layouts.spelled, map(slice, layouts.starts, layouts.starts[1:])
    return [
        Tree.from_preorder([names[i] for i in layouts.labels[s]], layouts.arities[s]) for s in spans
    ]


def test_labels_that_begin_alike_are_told_apart():
    labels = [f"{'long label ' * 3}{number}" for number in range(300)] + [
        "a" * n for n in range(20)
    ]
    codec = CompactCodec(64).fit(map(Tree, labels[::2]))
    expected = reference_of(codec).leaf_symbols(labels)
    assert codec._model.core.leaf_symbols(labels).tolist() == expected.tolist()


def test_the_costs_of_both_are_the_stated_log_likelihood(core_name, codec, treebank):
    """A cost adds up every symbol's prior, so this also checks each core's histories."""
    codec, batch = deepcopy(codec), treebank[38:42]
    vectors = noisy(codec.encode(batch), 15)
    costs = codec._model.core.decode(vectors, AS_ENCODED).figures["cost"]
    scores = [
        codec.log_likelihood(vector, [tree])[0] for vector, tree in zip(vectors, batch, strict=True)
    ]
    np.testing.assert_allclose(-costs, scores, atol=2)


def test_every_context_and_history_is_a_distribution(codec):
    expected = codec._model.decoder_priors
    priors, histories = expected.plain, expected.histories
    np.testing.assert_allclose([priors.distribution(c).sum() for c in range(len(priors))], 1)
    assert len(priors) > 20 + BROADEST
    assert len(histories.rest) > 50
    assert (histories.listed.sum(axis=1) < 1 + 1e-9).all()
    lists = expected.lists
    np.testing.assert_allclose(
        lists.priors, priors.probabilities(lists.owners, lists.symbols), rtol=0.05
    )
