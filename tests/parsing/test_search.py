import random
from pathlib import Path

import numpy as np
import pytest
import torch

import treevec
from treevec.networks.words import Words
from treevec.parsing import Parser, model, training
from treevec.parsing.examples import table_of

TREES = treevec.read(Path(__file__).parents[2] / "examples" / "treebank.mrg")


@pytest.fixture(scope="module")
def trained():
    return Parser("symbolic", words=True, epochs=3, device="cpu").fit(TREES)._model


@pytest.fixture(scope="module")
def sentences(trained):
    """Words in any order, so that the networks are unsure."""
    chance, words = random.Random(0), list(trained.reader.features.word_counts)
    return [chance.choices(words, k=length) for length in range(1, 21)]


@torch.no_grad()
def log_probability_in_training(trained, skeleton, words):
    """That of its decisions and its spans."""
    inputs, reader = [trained.reader.prepare(Words.given(words))], trained.networks.words
    table = table_of(skeleton, trained.database)
    loss = training.loss(trained.networks, [table], inputs, torch.zeros(1, 0))
    return float(-loss - reader(reader.encoder(inputs)).tags.amax(-1).sum())


def test_a_parse_has_the_probability_that_training_gives_its_tree(trained, sentences, monkeypatch):
    monkeypatch.setattr(trained, "span_weight", 1)
    for row, (skeleton, _, found) in trained.run(sentences).items():
        wanted = log_probability_in_training(trained, skeleton, sentences[row])
        assert found == pytest.approx(wanted, abs=1e-3), treevec.dumps(skeleton)


def test_the_beam_finds_likelier_parses_than_greedy_choices(trained, sentences, monkeypatch):
    monkeypatch.setattr(trained, "span_weight", 0)
    with_beam = sum(each.log_probability for each in trained.run(sentences).values())
    monkeypatch.setattr(model, "MOST_WORDS_FOR_BEAM", 0)
    assert with_beam > sum(each.log_probability for each in trained.run(sentences).values()) + 1


def test_batches_change_no_parse(trained, sentences, monkeypatch):
    together = trained.run(sentences)
    monkeypatch.setattr(model, "WORDS_IN_LOCKSTEP", 30)
    assert {row: each.chosen for row, each in trained.run(sentences).items()} == {
        row: each.chosen for row, each in together.items()
    }


def test_a_network_that_gives_nan_is_named(trained, monkeypatch):
    shift = trained.graphs["shift"]
    spoiled = {"shift": lambda *given: [each * np.nan for each in shift(*given)]}
    monkeypatch.setattr(trained, "graphs", trained.graphs | spoiled)
    with pytest.raises(treevec.TreevecError, match="sentence 0: the network gives NaN"):
        trained.run([["a", "dog"]])
