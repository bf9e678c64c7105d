import random
from pathlib import Path

import numpy as np
import pytest
import torch

import treevec
from treevec.networks.words import Words
from treevec.parsing import Parser, word_model
from treevec.parsing.examples import phrases_of, table_of
from treevec.parsing.treebank import without_words
from treevec.parsing.word_training import _loss

MODEL = Path(__file__).parents[1] / "fixtures" / "version-3" / "parser.model"


@pytest.fixture(scope="module")
def model():
    return Parser.load(MODEL)._model


@pytest.fixture(scope="module")
def sentences(model):
    """Words in any order, so that the networks are unsure."""
    chance = random.Random(0)
    words = [word for word in model.reader.encoder.features.word_counts if word.isalpha()]
    return [chance.choices(words, k=length) for length in range(2, 22)]


@torch.no_grad()
def log_probability_in_training(model, tree, words):
    table = table_of(without_words(tree), model.database)
    source = model.reader.encoder.prepare(Words.given(words))
    vectors = np.pad(model.state.encode(phrases_of(tree, least_depth=2), 1), [(1, 0), (0, 0)])
    mean = _loss(model.networks, model.database, [table], [source], torch.from_numpy(vectors))
    of_tags = model.reader([source]).tags.amax(-1).sum()
    return float(-mean * len(table) - of_tags)


@pytest.mark.parametrize("most_words", [0, 10, 150], ids=["greedy", "both", "beam"])
def test_a_parse_has_the_probability_that_training_gives_its_tree(
    model, sentences, most_words, monkeypatch
):
    monkeypatch.setattr(word_model, "MOST_WORDS_FOR_BEAM", most_words)
    for index, (tree, found) in model.run(sentences, 1):
        wanted = log_probability_in_training(model, tree, sentences[index])
        assert found == pytest.approx(wanted, abs=1e-3), treevec.dumps(tree)


def test_the_beam_finds_likelier_parses_than_the_scheduler(model, sentences, monkeypatch):
    def total():
        return sum(outcome.log_probability for _, outcome in model.run(sentences, 1))

    with_beam = total()
    monkeypatch.setattr(word_model, "MOST_WORDS_FOR_BEAM", 0)
    assert with_beam > total() + 1
