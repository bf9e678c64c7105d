import pytest

from treevec import Tree, TreevecError, dumps, loads, read, write


def nested(node):
    return Tree(node) if isinstance(node, str) else Tree(node[0], map(nested, node[1:]))


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("owl", "owl"),
        ("()", "()"),
        ("(remind (today) (at noon))", ["remind", ["()", "today"], ["at", "noon"]]),
        ('((pick "a (b); c") 2 ())', ["()", ["pick", '"a (b); c"'], "2", "()"]),
        ('("s" "a \\" b" "" "c\n\nd")', ["()", '"s"', '"a \\" b"', '""', '"c\n\nd"']),
        ("(f '(a b) #(1) 'c #'g `())", ["f", ["'()", "a", "b"], ["#()", "1"], "'c", "#'g", "`()"]),
        ("(let [x 1] {:a []})", ["let", ["[]", "x", "1"], ["{}", ":a", "[]"]]),
        ("(List[Pair[a,b]] . x)", ["List[Pair[a,b]]", ".", "x"]),
        ('(f #\\( #\\" |a (b) c| #"r")', ["f", "#\\(", '#\\"', "|a (b) c|", '#"r"']),
        ("(or (| a b) (|> c) (| d))", ["or", ["|", "a", "b"], ["|>", "c"], ["|", "d"]]),
    ],
)
def test_shapes_are_written_back(text, shape):
    assert loads(text, format="sexp") == [nested(shape)]
    assert dumps(nested(shape), format="sexp") == text + "\n"


def test_layout_and_comments_are_left_out():
    text = '; one (\n( f;two\n #| a #| b |#\n ) |# (g x)"s") y'
    assert dumps(loads(text, format="sexp"), format="sexp") == '(f (g x) "s")\ny\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(a\n(b)", "list .* never closed"),
        ("(a))", "closes nothing"),
        ("(a [b)]", "where ']' is due"),
        ('(a "b)\n(c)', "string .* never closed"),
        ("#| a\nb", "comment .* never closed"),
        ("(a #;b\nc)", "'#;'"),
        ('(say "a ""b""")', "doubled quote.*smt2"),
        ('(= a "\\")\n(= b "\\")', "backslash"),
        ("(a | b; c |\n)", "between bars"),
        ('(f "\\" x)\n(g "\\" y)', "backslash"),
        ('(f "\\" x) (g "a")', "backslash"),
        ('(f "a\nb""c")', "doubled"),
        ("(a |b ; c\n|)", "between bars"),
    ],
)
def test_faults_name_their_line(text, cause):
    with pytest.raises(TreevecError, match=f"line 2: .*{cause}"):
        loads(f"(ok)\n{text}\n", format="sexp")


@pytest.mark.parametrize(
    ("name", "text", "atoms"),
    [
        ("a.smt2", '(f "a ""b"";\n""" "\\" "") ; c', ['"a ""b"";\n"""', '"\\"', '""']),
        ("a.smt2", "(f |\na; (b\n| | c | ||)", ["|\na; (b\n|", "| c |", "||"]),
        ("a.wat", '(f (;0;) $a (; (; b ;)\n ;) ";)" ;; c\n$"d e")', ["$a", '";)"', '$"d e"']),
        (
            "a.lisp",
            "(f p::| a;\nb|c #\\| #\\; #| d |# #\\ )",
            ["p::| a;\nb|c", "#\\|", "#\\;", "#\\ "],
        ),
        ("a.el", '(f ?( ?; ?\\" a? | ; |\n)', ["?(", "?;", '?\\"', "a?", "|"]),
        ("a.clj", '(f \\; \\" | #"a\\"" ; |\n)', ["\\;", '\\"', "|", '#"a\\""']),
    ],
)
def test_the_extension_chooses_the_dialect(name, text, atoms, tmp_path):
    (path := tmp_path / name).write_text(text)
    assert read(path) == [nested(["f", *atoms])]
    write(read(path), path)
    assert read(path) == [nested(["f", *atoms])]


def test_a_dialect_may_show_itself():
    assert loads("(set-info :a | b; c |)", format="sexp") == [
        nested(["set-info", ":a", "| b; c |"])
    ]
    assert loads("(func (;0;) a)", format="sexp") == [nested(["func", "a"])]


def test_a_semicolon_within_lines_in_bars_is_no_comment():
    with pytest.raises(TreevecError, match=r"line 2: .*between bars"):
        loads("(a |\nb; c\n|)", format="sexp")
    assert loads("(a | b ; c\n | d)", format="sexp") == [nested(["a", "|", "b", "|", "d"])]


@pytest.mark.parametrize(
    "text", ['; a\n(set-logic ALL)\n(assert (= s "a; (b)"))', "(module\n (func (;0;) a))"]
)
def test_smt_lib_and_webassembly_are_not_taken_for_brackets(text):
    assert loads(text) == loads(text, format="sexp") != loads(text, format="brackets")


def test_a_tree_is_not_written_for_a_dialect_that_would_misread_it(tmp_path):
    with pytest.raises(TreevecError, match=r"end the name in \.smt2"):
        write(nested(["f", '"\\"']), tmp_path / "a.lisp")


@pytest.mark.parametrize("item", ["a\n", "(a)\n", '"(a"\n', "(a ; )\n b)\n", "|a b|\n", "\\(\n"])
def test_too_many_nodes_on_many_lines_are_refused_before_parsing(item, monkeypatch):
    monkeypatch.setattr("treevec.formats.limits.MAX_NODES", 30_000)
    assert len(loads(f"(f {item * 2000})\n" * 20, format="sexp")) == 20
    monkeypatch.setattr("treevec.formats.base.check_limits", lambda **sizes: None)  # the parser's
    with pytest.raises(TreevecError, match="more than 30,000 nodes"):
        loads(f"(f {item * 60_000})", format="sexp")
