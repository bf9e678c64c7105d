import json
from pathlib import Path

import pytest
from tiny_encoders import tiny_encoder
from typer.testing import CliRunner

import treevec
from treevec import TreevecError
from treevec.cli.main import app
from treevec.parsing import Parser
from treevec.parsing.text import tokenize
from treevec.parsing.treebank import leaves

TREES = treevec.loads(
    "".join(
        f"(S (NP (DT The) (NN {noun})) (VP (VBD did) (RB n't) (VP (VB {verb}))) (. .))"
        f"(S (NP (NP (NNP {noun.title()}) (POS 's)) (NN {noun})) (VP (VBD {verb}ed)) (. .))"
        for noun in ("dog", "cat", "hen")
        for verb in ("bark", "jump", "walk")
    )
)
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def parser():
    return Parser(words=True, epochs=12).fit(TREES)


@pytest.fixture
def command(parser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser.save("model")

    def run(line, input=None, code=0):
        result = CliRunner().invoke(app, line, input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The dog didn't bark.", "The dog did n't bark ."),
        (
            "Ana\u2019s \u201cbig\u201d dog (Rex) can\u2019t.",
            "Ana \u2019s \u201c big \u201d dog ( Rex ) ca n\u2019t .",
        ),
        ("He said \"no\", ''twice''...", "He said \" no \" , '' twice '' ..."),
        ("It cost $3.50, Mr. Li.", "It cost $ 3.50 , Mr. Li ."),
    ],
)
def test_words_are_split_as_in_the_treebank_and_kept_as_typed(text, words):
    assert tokenize(text) == words.split()


def test_text_gets_its_tree_and_the_vector_of_that_whole_tree(parser):
    text, given = parser.parse(["The yak didn't bark.", ["The", "yak", "did", "n't", "bark", "."]])
    wanted = "(S (NP (DT The) (NN yak)) (VP (VBD did) (RB n't) (VP (VB bark))) (. .))"
    assert [text.tree] == [given.tree] == treevec.loads(wanted)
    assert text.vector.tobytes() == parser.codec.encode([text.tree]).tobytes()
    assert text.confidence > parser.parse(["bark The . . did The"])[0].confidence
    result = parser.evaluate(TREES)
    assert (result.trees.f1, result.tags, result.decoded) == (100, 100, 100)


def test_output_lines_match_input_lines(command):
    lines = ["The dog barked.", "", "猫が好き", "dog " * 1000, "(The dog)", " "]
    result = command("parse run - --model model", "\n".join(lines) + "\n")
    trees = treevec.loads(result.stdout)
    assert [len(leaves(tree)) for tree in trees] == [4, 1, 1, 1000, 4, 1]
    assert len(result.stdout.splitlines()) == len(lines)
    assert "2 blank lines, from line 2" in result.stderr


def test_tokenised_lines_are_split_only_at_blanks(command):
    result = command("parse run - --model model --tokenised", "Mr. Li didn't.\n")
    assert leaves(treevec.loads(result.stdout)[0]) == ["Mr.", "Li", "didn't."]


def test_the_vectors_are_a_file_like_any_other(command):
    lines = "The yak didn't jump.\nHen's cat walked.\n"
    parsed = command("parse run - --model model", lines).stdout
    command("parse run - --model model --vectors -o vectors --save-codec codec", lines)
    assert command("decode vectors --codec codec").stdout == parsed
    index = treevec.TreeIndex("vectors", treevec.load("codec"))
    [[hit]] = index.search(treevec.loads(parsed)[1:], k=1)
    assert (hit.tree, hit.distance) == (treevec.loads(parsed)[1], pytest.approx(0, abs=1e-6))


def test_a_vector_that_would_not_decode_exits_3(command):
    command("parse run - --model model --vectors -o vectors", "unheard-of " * 60, code=3)


def test_training_by_command_with_a_pretrained_encoder(command):
    tiny_encoder(Path("bert"))
    trees = treevec.dumps(TREES)
    command("parse train - -o own --words --encoder bert --state symbolic --epochs 1", trees)
    Path("bert").rename("gone")
    assert json.loads(command("parse eval - --model own --json", trees).stdout)["tags"] > 50


def test_a_parser_of_tags_says_how_to_get_one_of_words(command):
    old = FIXTURES / "version-2" / "parser.model"
    assert "--words" in command(f"parse run - --model {old}", "The dog barked.", code=1).stderr
    with pytest.raises(TreevecError, match="--words"):
        Parser.load(old).parse(["The dog barked."])


def test_a_stored_model_of_version_3_parses_as_it_did():
    trees = treevec.read(FIXTURES / "version-3" / "parser.jsonl")
    parser = Parser.load(FIXTURES / "version-3" / "parser.model")
    assert [parse.tree for parse in parser.parse(map(leaves, trees))] == trees


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: p.parse("The dog barked."), "put it in a list"),
        (lambda p: p.parse(["a", " "]), "sentence 1: it has no words"),
        (lambda p: p.parse([[("a", "DT")]]), "this parser reads words"),
        (lambda p: p.parse([["a"] * 5001]), "5,001 words"),
        (lambda p: Parser(encoder="bert"), "add --words"),
        (lambda p: Parser("sraam", words=True), "compact or symbolic"),
    ],
)
def test_mistakes(parser, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(parser)
