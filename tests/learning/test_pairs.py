import csv
import io
import json
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

import treevec
from treevec import TreevecError
from treevec.learning.pairs import read_pairs, read_source

SOURCES = ['play "hey jude", loud', "stop it", "play more"]
TREES = ['{"play": "hey jude", "level": 1.50}', '{"stop": true}', '{"play": "a", "play": "b"}']
ROWS = list(zip(SOURCES, TREES, strict=True))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, remembered=None, name="pairs", **columns):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return read_pairs(name, columns=columns, remembered=remembered)


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def spreadsheet(rows, **style):
    csv.writer(text := io.StringIO(), **style).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        tsv(ROWS),
        tsv([("sentence", "logical_form"), *ROWS]),
        tsv([("Frage", "Antwort"), *ROWS]),
        tsv((f"q-{number}", *row) for number, row in enumerate(ROWS)),
        tsv([("id", "call", "text"), *((str(n), t, s) for n, (s, t) in enumerate(ROWS))]),
        spreadsheet([("text", "tree"), *ROWS]),
        spreadsheet(ROWS, delimiter=";"),
        spreadsheet(ROWS, delimiter="\t"),
        spreadsheet([*ROWS, ("", "")], delimiter="\t", quoting=csv.QUOTE_ALL),
        "".join(
            f'{{"id": {n}, "q": {json.dumps(s)}, "a": {t}}}\n' for n, (s, t) in enumerate(ROWS)
        ),
        "".join(json.dumps({"a": tree, "q": source}) + "\n" for source, tree in ROWS),
        "".join(json.dumps(row) + "\n" for row in ROWS),
    ],
)
def test_pairs_as_people_have_them(text):
    pairs = read(text)
    assert (pairs.sources, pairs.trees) == (SOURCES, treevec.loads("\n".join(TREES), format="json"))


@pytest.mark.parametrize(
    ("line", "formats"),
    [
        ("a b\tf(a, b)", ("sentence", "terms")),
        ("what is f ( x )\t(f x)", ("sentence", "brackets")),
        ("( a + b ) * c\t(* (+ a b) c)", ("sentence", "brackets")),
        ("f(a)\t(a,b)c;", ("terms", "newick")),
        ('(S a b)\t{"a": [1]}', ("brackets", "json")),
        ("a\t<a><b/></a>", ("sentence", "xml")),
        ("stop it\t[IN:STOP stop it ]", ("sentence", "top")),
    ],
)
def test_formats_are_detected(line, formats):
    pairs = read(f"\ufeff{line}\t\r\n\n")
    assert (pairs.source_format, pairs.tree_format) == formats


def test_a_first_tree_of_one_node_is_no_heading():
    assert read("touch\ttouch\tword\ndogs bark\tbark(dogs)\tclause\n").categories[0] == "word"


@pytest.mark.parametrize("source", ["a\tb", "a\nb"])
def test_a_spreadsheet_s_cell_may_hold_a_tab_or_a_line_end(source):
    rows = [(source, "f(a)"), ("c d", "f(c)"), ("e f", "f(e)")]
    assert read(spreadsheet(rows, delimiter="\t")).sources[0] == source


def test_quotes_in_plain_tsv_are_text():
    assert read('"hi"\tf(a)\nc d\tf(c)').sources[0] == '"hi"'


@pytest.mark.parametrize("heading", ["", "text\tintent\n"])
def test_trees_that_are_single_words(heading):
    Path("pairs").write_text(heading + "phone mum\tmake_call\nring dad\tmake_call\n")
    assert read_pairs("pairs", tree_format="terms").sources == ["phone mum", "ring dad"]


def test_sources_may_look_like_ids():
    rows = [(f"2020-01-1{day}", f"date({day})", "ab"[day % 2]) for day in range(6)]
    assert read(tsv(rows)).sources[0] == "2020-01-10"


def test_a_json_array_of_strings_is_a_list_of_words():
    assert read('{"q": ["new york", "?"], "a": "f(x)"}').sources == [["new york", "?"]]
    assert read_source('[ "new york", "?"] ', "sentence") == ["new york", "?"]
    assert read_source('["new york"] please', "sentence") == '["new york"] please'


TWO_LANGUAGES = [
    ("en", "de", "en_tree", "de_tree", "topic"),
    ("a dog", "ein Hund", "f(dog)", "f(Hund)", "pet"),
    ("a cat", "eine Katze", "f(cat)", "f(Katze)", "pet"),
    ("a cow", "eine Kuh", "f(cow)", "f(Kuh)", "pet"),
    ("a fox", "ein Fuchs", "f(fox)", "f(Fuchs)", "wild"),
]


def test_columns_in_doubt_are_listed_and_named_ones_are_remembered():
    with pytest.raises(TreevecError, match=r"(?s)cannot tell which column.*4 'de_tree', such as"):
        read(tsv(TWO_LANGUAGES))
    first = read(tsv(TWO_LANGUAGES), source="de", tree="4")
    assert (first.sources[-1], first.categories[-1]) == ("ein Fuchs", "wild")
    for rows in ([row[::-1] for row in TWO_LANGUAGES], TWO_LANGUAGES[1:]):
        again = read(tsv(rows), first.remembered())
        assert (again.sources, again.trees) == (first.sources, first.trees)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (tsv(TWO_LANGUAGES), {"source": "fr"}, "--source-column is 'fr', but there is no such"),
        (tsv(TWO_LANGUAGES), {"source": "0"}, "no such column"),
        (tsv(TWO_LANGUAGES), {"source": "1", "tree": "en"}, "given twice"),
        ("text,tree\na b,f(a)\nc d,f(c, d)\n", {}, "line 3: it has more cells than the heading"),
        ('a b,"f(a)\nc,f(c)\n', {}, "line 1, read as CSV"),
        ("text\ttree\na b\tf(a)\nc\td\tf(c)\n", {}, "line 3: it has more cells than the heading"),
        ("id,tree\n1,f(a)\n2,f(b)\n", {}, "which column holds the sources"),
        ("stop it\thalt\na b\tf(a)\n", {}, "line 1: cannot tell whether it is a heading"),
        ("Frage,Baum\na b,f(a)\nstop it,halt\nc,f(c)\n", {}, "line 1: .* a heading"),
        ("text,tree\na b,f(a)\nc d,f(c)\nTotal,2\n", {}, "line 4: it looks like a total"),
        ("text,tree\na b,f(a)\nc d,f(c)\nGesamt,2\n", {}, "line 4: it looks like a total"),
        ("text,tree\na b,f(a)\nSum,=COUNTA(B2:B2)\n", {}, "line 3: it looks like a total"),
        ("text,call\na b,[]\nTotal:,\n", {}, "line 3: it looks like a total"),
        ("a, b;f(a)\nc, d;f(c)\n", {}, "whether its separator is ',' or ';'"),
        ('a b\tplay\t{"x": 1}\nc d\tplay\t{"x": 2}\n', {}, "which column holds the sources"),
        ("Frage\tBaum\tNotiz\na\t[1]\told one\n", {}, "which column holds the sources"),
        ('text\ttool\targs\na b\t\t{"x": 1}\nc\tf\t{}\n', {}, "line 2: a call has no function"),
        ("text,tree,remark\n,f(a),x y\n", {}, "line 2: it has no source in column 'text'"),
        ("tree,category\nf(a),x\nf(b),y\n", {}, "which column holds the sources"),
        ("tree,notes\nf(a),x y\nf(b),y z\n", {}, "which column holds the sources"),
        ("My pairs\t\na b\tf(a)\n", {}, "line 1: .* a title"),
        ("text,tree,now\na b,f(a),Friday\n", {}, "line 2: now is 'Friday'"),
        ('{"messages": [{"role": "user", "content": "a"}]}', {}, "line 1: .* assistant's reply"),
        ('[\n{"q": "a b", "t": "f(a)"},\n{"q": "c",\n"t": "f("}]', {}, "line 3, read as terms"),
        ("text\ttree\n", {}, "a heading and no pairs"),
        ("a b\tf(a)\n\tf(b)\n", {}, "line 2: it has no source"),
        ("text\ttree\na b\tf(a)\ntext\ttree\nc d\tf(c)\n", {}, "line 3: the heading comes again"),
        ('{"q": "a b", "t": "f(a)"}\n{"q": "b c"}\n', {}, "line 2: it has no tree in column 't'"),
    ],
)
def test_mistakes(text, columns, message):
    with pytest.raises(TreevecError, match=message):
        read(text, **columns)


OWLS = [("owls hunt", "hunt(owls, mice)"), ("bats fly", "fly(bats, home)"), ("rest", "rest")]
RECORDS = [{"question": source, "answer": tree} for source, tree in OWLS]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", spreadsheet([("note", "source", "tree"), *(("an old one", *r) for r in OWLS)])),
        (
            "p.csv",
            spreadsheet([("", "prompt", "completion"), *((n, *r) for n, r in enumerate(OWLS))]),
        ),
        ("p.csv", spreadsheet([("Birds", "May"), (), ("Question", "Logical form"), *OWLS])),
        ("p.csv", spreadsheet([("text", "tree"), *((*row, "") for row in OWLS)])),
        ("p.csv", spreadsheet(OWLS, delimiter=";")),
        ("p.csv", "sep=|\r\n" + spreadsheet(OWLS, delimiter="|")),
        ("p.csv", tsv(OWLS)),
        ("p.tsv", spreadsheet(OWLS)),
        ("p.json", json.dumps(RECORDS)),
        ("p.txt", json.dumps(RECORDS, indent=2)),
        ("p.txt", json.dumps([("text", "tree"), *OWLS])),
    ],
)
def test_only_the_pairs_are_read(name, text):
    pairs = read(text, name=name)
    written = [treevec.dumps(tree, format="terms").strip() for tree in pairs.trees]
    assert list(zip(pairs.sources, written, strict=True)) == OWLS


@pytest.mark.parametrize("source", ["[cough] a b", "{a} b", "a\tb", "a" * 200_000])
def test_the_first_source_does_not_change_the_kind_of_file(source):
    text = spreadsheet([(source, "f(a)"), ("c d", "f(c)")], quoting=csv.QUOTE_ALL)
    for each in (text, spreadsheet([(source, "f(a)"), ("c d", "f(c)")])):
        assert read(each, name="p.csv").sources == [source, "c d"]


def test_cells_of_several_lines_between_semicolons():
    rows = [(f"a, b\nc\n{number}", "f(a)") for number in range(150)]
    assert read(spreadsheet(rows, delimiter=";")).lines[-1] == 448


def test_a_stray_cell_far_to_the_right_costs_no_memory():
    tracemalloc.start()
    with pytest.raises(TreevecError, match="line 1: it has more cells than the other rows"):
        read("a\tf(a)" + "\t" * 20_000 + "x\n" + "a\tf(a)\n" * 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_a_file_s_own_heading_comes_before_training_s_order():
    first = read(tsv((*row, "kind") for row in OWLS))
    numbered = [(f"q{number}", *row) for number, row in enumerate(OWLS)]
    for rows in ([("id", "question", "logical_form"), *numbered], numbered):
        assert read(tsv(rows), first.remembered()).trees == first.trees


@pytest.mark.parametrize("tree", ["(wake (now) soon)", '(say "good day" twice)'])
def test_s_expressions_are_not_taken_for_brackets(tree):
    pairs = read(f"a b\t(f a)\nc d\t{tree}\n")
    assert (pairs.tree_format, pairs.trees[1:]) == ("sexp", treevec.loads(tree, format="sexp"))


DIM = {"name": "dim", "arguments": {"room": "hall", "softly": True}}
AS_TEXT = DIM | {"arguments": json.dumps(DIM["arguments"])}
TOOLS = [{"type": "function", "function": {"name": "dim", "parameters": {"type": "object"}}}]


def chat(*replies, **more):
    """A row with that call, after a system turn, and a row with none."""
    first = [{"role": "system", "content": "Help."}, {"role": "user", "content": "dim it"}]
    second = [{"role": "user", "content": [{"type": "text", "text": "sing"}]}]
    rows = (
        [*first, *replies],
        [*second, {"role": "assistant", "content": "No.", "tool_calls": None}],
    )
    return "".join(json.dumps({"messages": row} | more) + "\n" for row in rows)


def reply(**fields):
    return {"role": "assistant"} | fields


@pytest.mark.parametrize(
    "text",
    [
        chat(reply(tool_calls=[{"id": "1", "type": "function", "function": AS_TEXT}]), tools=TOOLS),
        chat(
            reply(content=None, tool_calls=[DIM]),
            {"role": "tool", "content": "ok"},
            reply(content="Done."),
            source="logs",
        ),
        chat(
            reply(role="Assistant", tool_calls=[{"name": "dim", "args": DIM["arguments"], "id": 1}])
        ),
        chat(reply(function_call=AS_TEXT), functions=TOOLS),
        chat(reply(content=[{"type": "tool_use", "name": "dim", "input": DIM["arguments"]}])),
        spreadsheet(
            [("text", "function", "arguments"), ("dim it", *AS_TEXT.values()), ("sing", "", "")]
        ),
        spreadsheet(
            [
                ("args", "tool_name", "query"),
                (DIM["arguments"], "dim", "dim it"),
                ("{}", "", "sing"),
            ]
        ),
        chat(reply(content=json.dumps(DIM))),
        spreadsheet([("dim it", DIM), ("sing", "")]),
        spreadsheet([("dim it", {"name": "dim", "args": DIM["arguments"]}), ("sing", "")]),
        tsv([("dim it", json.dumps([AS_TEXT])), ("sing", "[]")]),
        json.dumps([{"text": "dim it"} | DIM, {"text": "sing"}]),
    ],
)
def test_calls_as_people_have_them(text):
    pairs = read(text)
    assert (pairs.sources, pairs.are_calls) == (["dim it", "sing"], True)
    assert pairs.trees == treevec.loads(f"{json.dumps([DIM])}\n[]", format="json")
    assert pairs.tools == (TOOLS if "parameters" in text else None)


def test_single_calls_stay_so_unless_training_had_lists():
    text = tsv([("dim it", json.dumps(AS_TEXT))])
    assert read(text).trees == treevec.loads(json.dumps(DIM))
    listed = read(chat(reply(tool_calls=[DIM])))
    assert read(text, listed.remembered()).trees == listed.trees[:1]


def test_a_longer_conversation_is_used_up_to_its_first_call():
    turns = [
        reply(content="Where?"),
        {"role": "user", "content": "the hall"},
        reply(tool_calls=[DIM]),
    ]
    pairs = read(chat(*turns, *turns[1:], now="2027-06-10T09:00"))
    assert (pairs.sources[0], len(pairs.trees[0].children)) == ("dim it the hall", 1)
    assert "longer conversations (1)" in pairs.described
    assert pairs.now == [datetime(2027, 6, 10, 9)] * 2


def test_tools_that_differ_under_one_name_are_refused():
    call = reply(tool_calls=[DIM])
    described = [TOOLS[0]["function"] | {"description": "Dim a light"}]
    assert read(chat(call, tools=TOOLS) + chat(call, tools=described)).tools == TOOLS
    with pytest.raises(TreevecError, match="line 3: the tool 'dim' differs"):
        read(chat(call, tools=TOOLS) + chat(call, tools=[{"name": "dim"}]))


CASES = Path(__file__).parents[3] / "shared/inputs/pair-cases.jsonl"


@pytest.mark.parametrize(
    "line", CASES.read_text().splitlines() if CASES.exists() else [], ids=lambda line: line[10:50]
)
def test_shared_cases(line):
    case = json.loads(line)
    try:
        pairs = read(case["text"], name=case["file"])
    except TreevecError as error:
        causes = case.get("or_error", [])
        assert any(
            cause in str(error) for cause in ([causes] if isinstance(causes, str) else causes)
        )
    else:
        wanted = [
            (text, *treevec.loads(tree, format=case["format"])) for text, tree in case["pairs"]
        ]
        assert list(zip(pairs.sources, pairs.trees, strict=True)) == wanted
