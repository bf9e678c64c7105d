import warnings
from pathlib import Path

import pytest
import torch

import treevec
from treevec import Tree, TreevecError, loads
from treevec.parsing import Parser
from treevec.parsing.treebank import sentences_of, split_words
from treevec.tree import leaves

ALL = treevec.read(Path(__file__).parents[2] / "examples" / "treebank.mrg")
TREES = ALL[:16]
SENTENCES = [list(zip(words, leaves(tree), strict=True)) for tree, words in sentences_of(TREES)]


@pytest.fixture(scope="module", params=["symbolic", "sraam", "compact"])
def parser(request):
    return Parser(request.param, epochs=20).fit(TREES)


def quietly(parser, sentences):
    with warnings.catch_warnings(action="ignore"):
        return parser.parse(sentences)


def assert_covers(parse, sentence):
    skeleton, words = split_words(parse.tree)
    assert list(zip(words, leaves(skeleton), strict=True)) == sentence


@pytest.mark.parametrize(("options", "floor"), [({}, 60), ({"words": True}, 55)])
def test_it_parses_sentences_that_it_never_saw(options, floor):
    taught = [tree for index, tree in enumerate(ALL) if index % 5]
    assert Parser(epochs=10, **options).fit(taught).evaluate(ALL[::5]).trees.f1 > floor


def test_it_is_scored_as_it_parses(parser):
    result = parser.evaluate(TREES)
    assert result.decoded > 80
    parsed = [parse.tree for parse in quietly(parser, SENTENCES)]
    assert treevec.parsing.score_brackets(TREES, parsed) == result.trees


def test_the_tree_is_what_the_final_vector_decodes_to(parser):
    for parse in quietly(parser, SENTENCES):
        if parser.codec is None:
            assert parse.vector is None
        elif not parse.fallback:
            assert parser.codec.decode(parse.vector)[0].tree == split_words(parse.tree)[0]


def test_a_sentence_is_parsed_alone_as_in_a_batch(parser):
    alone = [quietly(parser, [sentence])[0].tree for sentence in SENTENCES[:4]]
    assert alone == [parse.tree for parse in quietly(parser, SENTENCES)[:4]]


def test_saving_keeps_the_parses(parser, tmp_path):
    parser.save(tmp_path / "model")
    copy = Parser.load(tmp_path / "model")
    assert [p.tree for p in quietly(copy, SENTENCES)] == [
        p.tree for p in quietly(parser, SENTENCES)
    ]
    assert parser.codec is None or copy.codec.fingerprint == parser.codec.fingerprint


def test_an_unknown_tag_is_not_taken_for_another(parser):
    sentence = [*SENTENCES[0], ("new", "??")]
    with pytest.warns(UserWarning, match=r"the tag '\?\?' is unknown"):
        parse, blank, known = parser.parse([sentence, [], SENTENCES[0]])
    assert (parse.fallback, parse.confidence, parse.tree.depth) == (True, 0, 2)
    assert (blank.tree, known.fallback) == (Tree("-NONE-", [Tree("*")]), False)
    assert_covers(parse, sentence)


def test_confidence_is_high_only_if_other_sentences_were_held_out():
    def confidence(nouns):
        trees = loads("".join(f"(S (NP (NN {noun})) (VP (VB runs)))" for noun in nouns))
        parser = Parser("symbolic", epochs=1).fit(trees)
        return parser.parse([[("dog", "NN"), ("runs", "VB")]])[0].confidence

    assert confidence(["copy"] * 400) <= 0.5 < 0.9 < confidence(range(400))
    old = Parser.load(Path(__file__).parents[1] / "fixtures" / "version-2" / "parser.model")
    assert max(parse.confidence for parse in quietly(old, SENTENCES)) <= 0.5


@pytest.mark.parametrize("start", [-99, 99])
@pytest.mark.parametrize("end", [-99, 99])
def test_parsing_ends_whatever_the_networks_say(start, end):
    parser = Parser("symbolic", epochs=1).fit(TREES)
    with torch.no_grad():
        parser._model.networks.rld.starts.bias.fill_(start)
        parser._model.networks.lrd.ends[-1].bias.fill_(end)
    sentences = [SENTENCES[0][:1], SENTENCES[0] * 10]
    for parse, sentence in zip(parser.parse(sentences), sentences, strict=True):
        assert_covers(parse, sentence)
        assert parse.tree.size <= 9 * len(sentence)


@pytest.mark.parametrize("options", [{"dim": 4}, {"dim": 32, "predict_vectors": True}])
def test_a_vector_that_does_not_decode_gives_a_flat_tree_that_is_scored(options):
    parser = Parser("sraam", epochs=10, **options).fit(TREES)
    with pytest.warns(UserWarning, match="of 16 sentences got a flat tree, as its last vector"):
        parses, result = parser.parse(SENTENCES), parser.evaluate(TREES)
    assert result.fallbacks == sum(parse.fallback for parse in parses) > 0
    assert result.trees.f1 < result.reductions.f1
    for parse, sentence in zip(parses, SENTENCES, strict=True):
        assert_covers(parse, sentence)
        assert not parse.fallback or parse.tree.depth == 2
    row = [parse.fallback for parse in parses].index(True)
    with pytest.raises(TreevecError, match="lossy=True"):
        _ = parses[row].vector
    with pytest.warns(UserWarning):
        assert parser.parse(SENTENCES, lossy=True)[row].vector.shape == (options["dim"],)


def test_the_seed_decides_the_model_and_leaves_torchs_own_alone(tmp_path):
    before, files = torch.get_rng_state(), []
    for seed in 1, 1, 2:
        Parser("symbolic", epochs=1, seed=seed).fit(TREES).save(tmp_path / "model")
        files.append(treevec._plumbing.storage.read_stored(tmp_path / "model").tensors)
    weights = [file["networks.symbols.weight"].tobytes() for file in files]
    assert weights[0] == weights[1] != weights[2]
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Parser("tpr"), "symbolic, sraam, compact"),
        (lambda: Parser("symbolic", predict_vectors=True), "no vectors"),
        (lambda: Parser().parse(SENTENCES), "not trained"),
        (lambda: Parser().fit([]), "no phrases"),
        (lambda: Parser().fit(loads("(NN dog)")), "no phrases"),
        (lambda: Parser().parse([SENTENCES[0], None]), "sentence 1"),
        (lambda: Parser().parse(["dogs/NNS"]), "sentence 0"),
        (lambda: Parser().parse(SENTENCES[0]), "sentence 0"),
        (lambda: Parser().evaluate([Tree("-NONE-", [Tree("*")])]), "no sentences"),
    ],
)
def test_bad_input_is_explained(action, message):
    with pytest.raises(TreevecError, match=message):
        action()


def test_a_stored_model_of_version_2_parses_as_it_did():
    folder = Path(__file__).parents[1] / "fixtures" / "version-2"
    trees = treevec.read(folder / "parser.jsonl")
    evaluation = Parser.load(folder / "parser.model").evaluate(trees)
    assert (evaluation.trees.exact, evaluation.decoded) == (100, 100)


def test_training_takes_phrases_that_would_not_decode():
    deep = loads("(S (NN dog) " * 80 + "(NN dog)" + ")" * 80)
    parser = Parser(dim=64, epochs=1).fit(TREES + deep * 4)
    assert not parser.codec.will_return(deep)[0]


@pytest.mark.filterwarnings("error")
def test_round_brackets_as_tags_are_the_treebank_s_own():
    trees = loads("(NP (NN a) (PRN (-LRB- -LRB-) (NN b) (-RRB- -RRB-)))" * 8)
    sentence = [("a", "NN"), ("(", "("), ("b", "NN"), (")", ")")]
    assert (
        Parser("symbolic", epochs=10).fit(trees).parse([sentence])[0].tree.at((1,)).label == "PRN"
    )
