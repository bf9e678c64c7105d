import csv
import io
import json
from pathlib import Path

import pytest

import treevec
from treevec import TreevecError
from treevec.learning.pairs import read_pairs, read_sources

SOURCES = ['play "hey jude", loud', "stop it", "play more"]
TREES = ['{"play": "hey jude", "level": 1.50}', '{"stop": true}', '{"play": "a", "play": "b"}']
ROWS = list(zip(SOURCES, TREES, strict=True))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, remembered=None, **columns):
    Path("pairs").write_text(text, encoding="utf-8", newline="")
    return read_pairs("pairs", columns=columns, remembered=remembered)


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
    Path("pairs").write_text(heading + "phone mum\tmake_call\nstop it\tstop\n")
    assert read_pairs("pairs", tree_format="terms").sources == ["phone mum", "stop it"]


def test_sources_may_look_like_ids():
    rows = [(f"2020-01-1{day}", f"date({day})", "ab"[day % 2]) for day in range(6)]
    assert read(tsv(rows)).sources[0] == "2020-01-10"


def test_a_json_array_of_strings_is_a_list_of_words():
    assert read('{"q": ["new york", "?"], "a": "f(x)"}').sources == [["new york", "?"]]
    Path("lines").write_text('["new york", "?"]\n')
    assert read_sources("lines", "sentence", None) == ([1], [["new york", "?"]])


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
        ("text,tree\na b,f(a)\nc d,f(c, d)\n", {}, "line 3: it has more cells than line 1"),
        ('a b,"f(a)\nc,f(c)\n', {}, "line 1, read as CSV"),
        ("text\ttree\na b\tf(a)\nc\td\tf(c)\n", {}, "line 3: it has more cells than the heading"),
        ("id,tree\n1,f(a)\n2,f(b)\n", {}, "which column holds the sources"),
        ('[\n{"q": "a b", "t": "f(a)"}\n]', {}, "not JSON Lines"),
        ("text\ttree\n", {}, "a heading and no pairs"),
        ("a b\tf(a)\n\tf(b)\n", {}, "line 2: it has no source"),
        ("text\ttree\na b\tf(a)\ntext\ttree\nc d\tf(c)\n", {}, "line 3: the heading comes again"),
        ('{"q": "a b", "t": "f(a)"}\n{"q": "b c"}\n', {}, "line 2: it has no tree in column 't'"),
    ],
)
def test_mistakes(text, columns, message):
    with pytest.raises(TreevecError, match=message):
        read(text, **columns)
