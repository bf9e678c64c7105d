import csv
import gzip
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from treevec import TreevecError
from treevec.cli.transduce import app

PAIRS = "dogs bark\tbark(dogs)\tloud\ncats purr\tpurr(cats)\tsoft\nowls hoot\thoot(owls)\tloud\n"
CALLS = 'request\tfunction\targuments\ngo\tgo\t{}\ngo far\tgo\t{"far": true}\n'


def run(line, code=0, input=None):
    result = CliRunner().invoke(app, line, input=input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("transduce") / "model"
    run(f"train - -o {path} --steps 40", input=PAIRS)
    return path


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_run_writes_the_pairs_format_unless_told_another(model):
    assert run(f"run - --model {model}", input="hens cluck\n").stdout == "cluck(hens)\n"
    run(f"run - --model {model} -o out --format brackets", input="hens cluck\r\nbees hum")
    assert Path("out").read_text() == "(cluck hens)\n(hum bees)\n"


def test_a_tree_that_the_format_cannot_carry_keeps_its_place(model):
    result = run(f"run - --model {model} --format sexp", 3, "; b\nhens cluck\n")
    assert result.stdout.splitlines()[1:] == ["(cluck hens)"]
    assert "line 1: wrote a placeholder" in result.stderr


@pytest.mark.parametrize("options", ["", "--top 1"])
def test_a_line_that_gets_no_tree_of_its_own_is_named(model, options):
    result = run(f"run - --model {model} {options}", 3, "hens cluck\n( (\n")
    assert len(result.stdout.splitlines()) == 2
    assert "line 2: wrote a placeholder: no well-formed tree was found" in result.stderr


def test_every_line_gets_one_line(model):
    lines = ["hens cluck", "", '["bees", "hum"] ', "a " * 1001, "a\tb", "owls hoot"]
    result = run(f"run - --model {model}", 3, "\n".join(lines))
    assert result.stdout.split() == ["cluck(hens)", "?", "hum(bees)", "?", "?", "hoot(owls)"]
    assert "line 4: wrote a placeholder: it has 1,001 words" in result.stderr
    assert "line 5: wrote a placeholder: it has a tab" in result.stderr
    assert run(f"run - --model {model} --format json", input="\n").stdout == "null\n"


def test_a_file_s_own_heading_counts_though_training_s_had_none(model):
    pairs = "id,question,logical_form\n1,dogs bark,bark(dogs)\n2,cats purr,purr(cats)\n"
    assert (
        json.loads(run(f"eval - --model {model} --json", input=pairs).stdout)["exact_match"] == 100
    )


def test_errors_stay_text_in_a_spreadsheet_and_are_compressed(model):
    rows = [{"source": text, "tree": "f(a)"} for text in ("=1+1", '"big bees', "@a b")]
    run(f"eval - --model {model} --errors e.tsv.gz", input="\n".join(map(json.dumps, rows)))
    with gzip.open("e.tsv.gz", "rt") as file:
        sources = [row["source"] for row in csv.DictReader(file, dialect="excel-tab")]
    assert sources == ["'=1+1", '"big bees', "'@a b"]


def test_a_chat_file_brings_its_tools():
    tools = [{"name": "wait", "parameters": {"properties": {"days": {"maximum": 9}}}}]

    def chat(days):
        call = {"function": {"name": "wait", "arguments": json.dumps({"days": days})}}
        turns = [{"role": "user", "content": f"wait {days}"}]
        return {"messages": [*turns, {"role": "assistant", "tool_calls": [call]}], "tools": tools}

    run("train - -o m --steps 20", input="\n".join(json.dumps(chat(n)) for n in range(1, 6)))
    lines = run("run - --model m", input="wait seven\nwait 70\n").stdout.splitlines()
    within, beyond = map(json.loads, lines)
    assert within["calls"] == [{"name": "wait", "arguments": {"days": 7}}]
    assert (beyond["calls"][0]["arguments"], "at most 9" in beyond["reasons"][0]) == ({}, True)


def test_eval_reports_by_category(model):
    pairs = PAIRS + "bees hum\tbees(hum)\tsoft\n"
    report = json.loads(run(f"eval - --model {model} --json", input=pairs).stdout)
    assert (report["exact_match"], report["pairs"]) == (75, 4)
    assert report["categories"]["soft"] == {"exact_match": 50, "pairs": 2}
    assert "100.00%        2  loud" in run(f"eval - --model {model}", input=pairs).stdout


def test_trees_as_sources_keep_their_format():
    run("train - -o m --steps 30", input="(a b c)\t(a c b)\n(d e f)\t(d f e)\n")
    assert run("run - --model m", input="(x y z)\n").stdout == "(x z y)\n"


def test_run_gives_the_top_few(model):
    lines = run(
        f"run - --model {model} --top 2", input="hens cluck\n\nbees hum"
    ).stdout.splitlines()
    rows = [line.split("\t") for line in lines]
    assert [row[:2] for row in rows] == [["1", "1"], ["1", "2"], ["2", "1"], ["3", "1"], ["3", "2"]]
    assert (rows[0][3], rows[3][3]) == ("cluck(hens)", "hum(bees)")
    assert float(rows[0][2]) > float(rows[1][2])


def test_eval_lists_the_errors_with_their_reasons(model):
    pairs = PAIRS + "big \x1b bees hum\thum(bees(big))\tsoft\n"
    report = json.loads(run(f"eval - --model {model} --errors wrong --json", input=pairs).stdout)
    heading, row = (line.split("\t") for line in Path("wrong").read_text().splitlines())
    assert heading == ["source", "wanted", "got", "confidence", "reasons", "line"]
    assert (row[:2], row[5]) == (["big \\x1b bees hum", "hum(bees(big))"], "4")
    assert float(row[3]) < 0.9
    assert 50 < report["node_f1"] < 100


def test_columns_a_validation_set_and_order_are_remembered():
    rows = ["id,en,de,tree", *(f'{n},a{n} b{n},c{n} d{n},"f(a{n}, b{n})"' for n in range(3))]
    Path("pairs.csv").write_text("\n".join(rows))
    Path("dev.csv").write_text('de,tree,en\nu v,"f(y, x)",x y\n')
    options = "--source-column en --dev dev.csv --unordered --steps 20"
    assert "100.0% of 1 held-out" in run(f"train pairs.csv -o m {options}").stderr
    assert json.loads(run("eval dev.csv --model m --json").stdout)["exact_match"] == 100


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("train - -o m", PAIRS + "no tab\n", "line 4: 'no tab' is not a pair"),
        ("train - -o m", PAIRS + "\na\tf(a\n", "line 5, read as terms"),
        ("train - -o m", "a\t(a b) (c d)\n", "is 2 trees"),
        ("train - -o m", "a\tb\n", "--format"),
        ("train - -o m", "\n", "is empty"),
        ("train - -o m", b"caf\xe9\tf(a)\n", "--encoding"),
        ("train - -o m", PAIRS + "a " * 1001 + "\tf(a)\n", "line 4: source: it has 1,001"),
        ("train - -o nowhere/m", PAIRS, "no folder"),
        ("train - -o m --tools tools.json", CALLS, "line 3: tree: its call of 'go' breaks"),
    ],
)
def test_mistakes_name_the_line(model, command, text, message):
    Path("tools.json").write_text('[{"name": "go", "parameters": {"properties": {}}}]')
    with pytest.raises(TreevecError, match=message):
        run(command.replace("MODEL", str(model)), input=text)
