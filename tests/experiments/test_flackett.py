from pathlib import Path

import numpy as np
import pytest

from treevec.experiments import runner
from treevec.experiments.base import Run
from treevec.experiments.data import Data
from treevec.experiments.flackett import constituents

TREEBANK = Path(__file__).parents[2] / "examples" / "treebank.mrg"


@pytest.fixture
def numbers(request, tmp_path):
    settings = Run("tiny", data=Data(masc=TREEBANK), threads=1)
    [outcome] = runner.reproduce([request.param], tmp_path, settings)
    return outcome["numbers"]


def experiment(name):
    return pytest.mark.parametrize("numbers", [name], indirect=True)


@experiment("probes")
def test_six_letters_at_six_paths_make_36_dimensions(numbers):
    sraam = numbers["(S)RAAM"]
    assert (sraam["width"], sraam["back"]) == (36, 100)
    assert [probe["tested"] for probe in sraam["probes"].values()] == [240, 240, 204, 204, 204]


@experiment("constituents")
def test_a_leaf_keeps_its_length_and_a_word_never_meets_its_context(numbers):
    np.testing.assert_allclose(np.sum(numbers["elements"]["shares"], axis=1), 1, rtol=1e-5)
    assert numbers["tokens"]["interaction"] < 1e-5


@experiment("scaling")
def test_both_solvers_find_one_width_no_larger_than_the_sub_trees(numbers):
    assert numbers["iteration"][0]["width"] == numbers["closed-form"][0]["width"]
    for point in numbers["closed-form"]:
        assert point["width"] <= point["subtrees"]
        assert point["back"] == 100


@experiment("components")
def test_all_components_lose_nothing_and_shorter_patterns_need_no_more(numbers):
    for narrow, whole in numbers["curves"].values():
        assert narrow["seen"] < whole["seen"] == 100
        assert whole["width"] <= numbers["curves"]["one-hot"][-1]["width"]


@experiment("parse-states")
def test_a_symbolic_stack_always_gives_back_its_reductions(numbers):
    symbolic, *vectors = numbers["trials"]
    scores = symbolic["test"]
    assert (scores["decoded"], scores["f1"]) == (100, scores["reductions_f1"])
    assert [(row["state"], row["width"]) for row in vectors] == [("sraam", 128), ("compact", 128)]


@experiment("lossless-stack")
def test_a_lossless_stack_finds_its_own_width(numbers):
    [symbolic], [narrow], [lossless] = numbers["stacks"]
    assert symbolic["width"] == 0 < narrow["width"] == 8 < lossless["width"]
    assert symbolic["seen"]["decoded"] == 100 > narrow["seen"]["decoded"]


@experiment("learning")
def test_networks_learn_more_from_all_components_than_the_commonest_answer(numbers):
    narrow, whole = numbers["widths"]
    assert narrow["back"] < whole["back"] == 100
    assert whole["accuracy"]["label"][0] > numbers["commonest"]["label"] + 20


def test_shuffling_contexts_finds_what_a_plain_search_of_the_sums_would():
    rng, words = np.random.default_rng(0), np.array(list("abcdefgh") * 3)
    alone, context = rng.standard_normal((2, len(words), 6))
    for order, nearest in constituents.shuffled_contexts(alone, context, words, 2, rng):
        assert (nearest == constituents.neighbours(alone + context[order], words)).all()
