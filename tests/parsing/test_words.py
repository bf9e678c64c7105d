import json
import runpy
import sys
from pathlib import Path

import pytest
from tiny_encoders import tiny_encoder
from typer.testing import CliRunner

import treevec
from treevec import TreevecError
from treevec.cli.main import app
from treevec.parsing import Parser
from treevec.tree import leaves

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


def test_text_gets_its_tree_and_the_vector_of_that_whole_tree(parser):
    text, given = parser.parse(["The yak didn't bark.", ["The", "yak", "did", "n't", "bark", "."]])
    wanted = "(S (NP (DT The) (NN yak)) (VP (VBD did) (RB n't) (VP (VB bark))) (. .))"
    assert [text.tree] == [given.tree] == treevec.loads(wanted)
    assert text.vector.tobytes() == parser.codec.encode([text.tree]).tobytes()
    assert text.confidence > parser.parse(["bark The . . did The"])[0].confidence
    result = parser.evaluate(TREES)
    assert (result.trees.f1, result.tags, result.decoded) == (100, 100, 100)


def test_output_lines_match_input_lines(command):
    lines = ["The dog barked.", "", "猫が好き", "dog " * 160, "(The dog)", " "]
    result = command("parse run - --model model", "\n".join(lines) + "\n")
    trees = treevec.loads(result.stdout)
    assert [len(leaves(tree)) for tree in trees] == [4, 1, 1, 160, 4, 1]
    assert len(result.stdout.splitlines()) == len(lines)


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


def test_a_tree_too_large_for_its_vector_is_refused_or_written_in_parts(parser, command):
    line = "unheard-of " * 60
    [parse] = parser.parse([line])
    with pytest.raises(TreevecError, match="lossy=True"):
        _ = parse.vector
    assert parser.parse([line], lossy=True)[0].vector.shape == (256,)
    command("parse run - --model model --vectors -o vectors", line)
    assert [each.tree for each in treevec.decode_file("vectors", parser.codec)] == [parse.tree]
    command("parse run - --model model --vectors -o out.npy", line, code=1)
    assert not Path("out.npy").exists()


def test_brackets_are_escaped_alike_in_python_and_by_the_command(parser, command):
    line = "The dog (a pug) barked."
    [parse] = parser.parse([line])
    assert "-LRB-" in leaves(parse.tree)
    assert command("parse run - --model model", line).stdout == treevec.dumps(parse.tree)
    command("parse run - --model model --vectors -o vectors", line)
    assert treevec.load_vectors("vectors", parser.codec).tobytes() == parse.vector.tobytes()


def test_the_file_holds_no_word_that_was_seen_once(tmp_path):
    trees = TREES + treevec.loads("(NP (NN hunter2secret))")
    Parser(words=True, epochs=1).fit(trees).save(tmp_path / "model")
    assert b"hunter2" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    ("name", "line"), [("parsing", "exported"), ("parsing_peer", "100.00  F1")]
)
def test_the_benchmarks_run(name, line, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    runpy.run_module(name, run_name="__main__")
    assert line in capsys.readouterr().out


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


def test_a_stored_model_of_version_3_parses_as_it_did(tmp_path):
    trees = treevec.read(FIXTURES / "version-3" / "parser.jsonl")
    Parser.load(FIXTURES / "version-3" / "parser.model").save(tmp_path / "again")
    for path in FIXTURES / "version-3" / "parser.model", tmp_path / "again":
        assert [parse.tree for parse in Parser.load(path).parse(map(leaves, trees))] == trees


@pytest.mark.parametrize("name", ["parser", "parser-exported"])
def test_a_stored_model_of_version_4_parses_as_it_did(name):
    trees = treevec.read(FIXTURES / "version-4" / f"{name}.jsonl")
    parses = treevec.load(FIXTURES / "version-4" / f"{name}.model").parse(map(leaves, trees))
    assert [parse.tree for parse in parses] == trees


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: p.parse("The dog barked."), "put it in a list"),
        (lambda p: p.parse([[("a", "DT")]]), "this parser reads words"),
        (lambda p: p.parse([["a"] * 5001]), "over 5,000 words"),
        (lambda p: p.parse(["a," * 10**7]), "over 5,000 words"),
        (lambda p: Parser(encoder="bert"), "add --words"),
        (lambda p: Parser("sraam", words=True), "compact or symbolic"),
    ],
)
def test_mistakes(parser, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(parser)
