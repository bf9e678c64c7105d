import logging
import random
import re
from dataclasses import replace
from datetime import date
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import treevec
from treevec import Tree, TreevecError
from treevec._plumbing.storage import read_stored, write_stored
from treevec.learning import Transducer
from treevec.learning.grammar.derivation import Derivation
from treevec.learning.lessons import Lessons
from treevec.learning.search.beam import Beam
from treevec.learning.sources import checked_pairs, checked_sources
from treevec.networks.training import Trainer

FIXTURES = Path(__file__).parents[1] / "fixtures"
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)
VERBS = {"ate": "eat", "saw": "see", "kicked": "kick", "pushed": "push", "mended": "mend"}


def pair(subject, verb, nouns):
    term = nouns[-1]
    for noun in reversed(nouns[:-1]):
        term = f"{noun}({term})"
    tree = treevec.loads(f"{VERBS[verb]}({term}, by({subject}))")[0]
    return f"{subject} {verb} {' of '.join(nouns)}", tree


@pytest.fixture(scope="module")
def pairs():
    chance = random.Random(0)
    nouns = [f"n{index}" for index in range(150)]
    return [
        pair(chance.choice(nouns), chance.choice(list(VERBS)), chance.sample(nouns, size))
        for size in [1, 2, 3] * 80
    ]


@pytest.fixture(scope="module", params=["cpu", CUDA])
def transducer(pairs, request):
    return Transducer(steps=120, device=request.param).fit(*zip(*pairs, strict=True))


def test_new_words_and_deeper_trees(transducer):
    deep = [f"n{index}" for index in range(200, 212)]
    sentences, trees = zip(pair("n999", "ate", deep), pair("n1", "kicked", ["n2"]), strict=True)
    results = transducer.predict(sentences)
    assert tuple(result.tree for result in results) == trees
    assert (results[1].confidence > 0.9, results[1].reasons) == (True, ())
    assert not any(result.exact for result in results)
    alone = transducer.predict([sentences[1].split()])[0]
    assert alone.confidence == pytest.approx(results[1].confidence, abs=1e-4)


def test_a_doubtful_tree_has_a_low_confidence_and_its_reasons(transducer):
    [result] = transducer.predict(["n1 kicked n2 saw ate"])  # no tree has room for three verbs
    assert result.confidence < 0.5
    assert re.match("it leaves out '(kicked|saw|ate)'", result.reasons[0])


def test_candidates_are_different_trees_best_first(transducer):
    found = transducer.candidates("n1 saw n2 of n3", k=4)
    assert found[0] == transducer.predict(["n1 saw n2 of n3"])[0]
    assert len({each.tree for each in found}) == 4
    confidences = [each.confidence for each in found]
    assert (confidences, sum(confidences) <= 1) == (sorted(confidences, reverse=True), True)


def test_the_search_scores_a_tree_as_training_does(transducer):
    model, sources = transducer._model, checked_sources(["n1 saw n2 of n2 of new", "n3 ate"])
    for _, reading in model.readings(sources):
        found = model.search.candidates(reading, 5, 15.0)
        trees = [Derivation.of(model.search.grammar, reading.source, e.written.tree) for e in found]
        with torch.no_grad():
            inputs = [model.reader.prepare(reading.source)] * len(trees)
            wanted = model.network.scores(inputs, trees, apart=False).cpu().numpy()
        assert np.array([each.scores for each in found]) == pytest.approx(wanted, abs=2e-3)
        beam = Beam(model.search.grammar, model.search.stepper, reading)
        assert [*map(beam.log_probability, trees)] == pytest.approx(wanted[:, 1], abs=2e-3)


def test_exported_with_its_pointer_head_it_writes_the_same_trees(transducer, tmp_path):
    pytest.importorskip("onnxruntime")
    transducer.export(tmp_path / "small", ["n1 ate n2", "n3 saw n4 of n5"])
    deep = pair("n999", "ate", [f"n{index}" for index in range(200, 212)])
    pairs = [deep, pair("n1", "saw", ["n2"])]
    assert treevec.load(tmp_path / "small").evaluate(*zip(*pairs, strict=True)).exact_match == 100


def test_a_blank_source_does_not_lose_the_batch(transducer):
    found, blank = transducer.predict(["n1 ate n2", " "])
    assert (found.tree.label, blank.tree, blank.confidence) == ("eat", Tree("?"), 0)


def test_with_too_few_pairs_no_confidence_is_high():
    [result] = Transducer(steps=20).fit(["fox", "hen"], [Tree("fox"), Tree("hen")]).predict(["fox"])
    assert (result.tree, result.confidence <= 0.5) == (Tree("fox"), True)
    assert "too few examples" in result.reasons[-1]


def test_copies_of_a_source_stay_on_one_side_of_the_split():
    pairs = checked_pairs([f"a w{n}" for n in range(110)] * 5, [Tree("x")] * 550)
    lessons = Lessons(pairs, None, False, False, random.Random(0))
    assert (len(lessons.validation), len(lessons.held_out)) == (11, 55)
    assert not {s.words for s, _ in lessons.validation} & {e.source.words for e in lessons.given}


def test_an_array_keeps_its_order_even_if_unordered():
    pairs = [(f"to w{n} from p{n}", treevec.loads(f'["p{n}", "w{n}"]')[0]) for n in range(8)]
    transducer = Transducer(unordered=True, steps=30).fit(*zip(*pairs, strict=True))
    assert transducer.predict(["to w from p"])[0].tree == treevec.loads('["p", "w"]')[0]


def test_a_copy_of_a_part_of_a_number_is_doubted():
    pairs = [(f"code {n} now", treevec.loads(f'{{"code": "{n}"}}')[0]) for n in range(10, 30)]
    transducer = Transducer(steps=20).fit(*zip(*pairs, strict=True))
    whole, cut = transducer.predict(["code 50 now", "code -50 now"])
    assert whole.tree == cut.tree
    assert set(cut.reasons) - set(whole.reasons) >= {"it uses only a part of the number '-50'"}


def test_the_file_holds_no_word_that_one_source_has(pairs, tmp_path):
    secret = ("n1 ate n2 hunter2pass hunter2pass", pairs[0][1])
    Transducer(steps=1).fit(*zip(*pairs[:20], secret, secret, strict=True)).save(tmp_path / "model")
    data = (tmp_path / "model").read_bytes()
    assert (b"hunt" in data, b"kicked" in data) == (False, True)


def test_it_is_the_same_after_saving(transducer, pairs, tmp_path):
    transducer.save(tmp_path / "model")
    sentences = [sentence for sentence, _ in pairs[:9]] + ["n1 jumped of of"]
    loaded = Transducer.load(tmp_path / "model", device=transducer._device_name)
    assert loaded.predict(sentences) == transducer.predict(sentences)


def test_a_file_with_a_nan_weight_is_refused(transducer, tmp_path):
    transducer.save(tmp_path / "model")
    stored = read_stored(tmp_path / "model")
    spoilt = {"network.tagger.bias": stored.tensors["network.tagger.bias"] * float("nan")}
    write_stored(tmp_path / "model", replace(stored, tensors=stored.tensors | spoilt))
    with pytest.raises(TreevecError, match="hold NaN"):
        Transducer.load(tmp_path / "model")


@pytest.mark.parametrize(
    "model", sorted(FIXTURES.glob("*/transducer*.model")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_stored_transducers_still_write_the_same_trees(model, tmp_path):
    lines = model.with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    Transducer.load(model).save(tmp_path / "again")
    for path in model, tmp_path / "again":
        results = Transducer.load(path).predict([row[0] for row in rows], now=date(2027, 6, 10))
        assert [[result.tree] for result in results] == [treevec.loads(row[1]) for row in rows]


def test_requests_to_function_calls_in_any_order(caplog):
    chance = random.Random(0)

    def request(song, price):
        slots = chance.sample([f'"song": "{song}"', f'"price": {price}'], 2)
        return f"buy {song} for ${price}.", treevec.loads(f"{{{', '.join(slots)}}}")[0]

    def title():
        return " ".join(f"w{chance.randrange(300)}" for _ in range(chance.randint(1, 3)))

    training = [request(title(), chance.randrange(500)) for _ in range(60)]
    dev = [request(title(), 7) for _ in range(3)] + [("buy it", Tree("{}", [Tree("x")]))]
    dev.append(training[0])
    with caplog.at_level(logging.INFO, "treevec"):
        transducer = Transducer(steps=50).fit(
            *zip(*training, strict=True), dev=tuple(zip(*dev, strict=True))
        )
    assert "25.0% of the held-out trees cannot be written" in caplog.text
    assert "75.0% of 4 held-out pairs right (95% interval 30.1% to 95.4%)" in caplog.text
    found, unfamiliar = transducer.predict(["buy hey  jude for $99.", "wie spät ist es 3 heute"])
    assert treevec.dumps(found.tree, format="json") == '{"song":"hey  jude","price":99}\n'
    assert unfamiliar.confidence <= 0.5
    assert "the wording is unlike that of the examples" in unfamiliar.reasons


def test_trees_to_trees_wider_and_deeper_than_in_training():
    chance = random.Random(0)

    def tree_and_mirror(depth, width):
        label = f"w{chance.randrange(500)}"
        below = [
            tree_and_mirror(depth - 1, width) for _ in range(depth and chance.randint(0, width))
        ]
        return Tree(label, [t for t, _ in below]), Tree(label, [m for _, m in reversed(below)])

    training = [tree_and_mirror(2, 5) for _ in range(40)]
    transducer = Transducer(steps=40).fit(*zip(*training, strict=True))
    trees, mirrors = zip(*(tree_and_mirror(3, 7) for _ in range(5)), strict=True)
    assert tuple(result.tree for result in transducer.predict(trees)) == mirrors


def test_a_label_can_depend_on_words_that_are_far_apart():
    sentences = [f"{first} {'. ' * 12}{last}" for first in "ab" for last in "cd"]
    trees = [Tree(label) for label in "wxyz"]
    transducer = Transducer(steps=40).fit(sentences * 3, trees * 3)
    assert [result.tree for result in transducer.predict(sentences)] == trees


def test_long_pairs_train_without_the_pointer_head():
    words = [f"w{index}" for index in range(130)]
    transducer = Transducer(steps=1).fit([words], [Tree("list", map(Tree, words))])
    assert transducer._model.judge.weights.pointer == 0


def test_a_seed_fixes_the_result_and_leaves_torch_s_generator_alone(pairs):
    sentences, trees = zip(*pairs[:4], strict=True)
    state = torch.get_rng_state()
    first, again, other = (
        Transducer(steps=2, seed=seed, device="cpu").fit(sentences, trees).predict(sentences)
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


def test_a_time_limit_cuts_the_steps_and_says_so(capsys):
    Transducer(minutes=1e-6, steps=5000).fit(["fox"], [Tree("fox")])
    assert "The time limit allowed 1 of 5,000 steps" in capsys.readouterr().err


def test_an_interrupted_fit_leaves_the_earlier_one(monkeypatch):
    transducer = Transducer(steps=1).fit(["fox"], [Tree("fox")])
    before = transducer.predict(["hen"])
    monkeypatch.setattr(Trainer, "run", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        transducer.fit(["a"], [Tree("b")])
    assert transducer.predict(["hen"]) == before


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda t: t.predict("n1 ate n2"), "put it in a list"),
        (lambda t: t.predict(["n1"], now="today"), "now must be a datetime"),
        (lambda t: t.predict(["n1"], now=[None, None]), "2 times for 1 sources"),
        (lambda t: t.predict(["n1 ate n2"])[0].calls, "holds no calls"),
        (lambda t: t.predict([Tree("n1")]), "source 0: it is a tree.*reads sentences"),
        (lambda t: t.predict([7]), "not int"),
        (lambda t: t.predict(["n1 " * 1001]), "1,001 words"),
        (lambda t: t.predict(["n" * 10_001]), "10,001 characters"),
        (lambda t: t.candidates("n1", k=0), "k must be"),
        (lambda t: Transducer().fit(["a"], [Tree("a", [Tree("b")] * 2000)]), "2,001 nodes"),
        (lambda t: Transducer().fit(["a"], [Tree("a")], dev=["a"]), r"dev=\(sources, trees\)"),
        (lambda t: Transducer().fit(["a"], [Tree("a")], dev=([""], [Tree("a")])), "dev source 0"),
        (lambda t: Transducer().predict(["n1"]), "not trained"),
        (lambda t: Transducer().fit(["a", "b"], [Tree("a")]), "2 sources and 1 trees"),
        (lambda t: Transducer().fit([], []), "at least one pair"),
        (lambda t: Transducer().fit(["a"], [Tree("[]")]), "no pair has a call"),
        (lambda t: Transducer(steps=0), "steps"),
        (lambda t: Transducer(minutes=float("nan")), "minutes"),
        (lambda t: Transducer(device="abacus"), "device 'abacus'"),
        (lambda t: Transducer.load(FIXTURES / "version-1" / "tpr.codec"), "not a transducer"),
    ],
)
def test_mistakes(transducer, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(transducer)
