import pytest

from treevec import Tree, TreevecError, dumps, iter_trees, loads

AB = Tree("A", [Tree("b")])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("( (S\r\n\t(N x)) )", "(S (N x))"),
        ("( S (N x) )", "(S (N x))"),
        ("\ufeff(A b)(C d)", "(A b)\n(C d)"),
        ("((A b) (C d))", "( (A b) (C d))"),
        ("(((A b)))", "(( (A b)))"),
        ("(S (X) y)", "(S (X) y)"),
        ("((f ) (g))", "( (f) (g))"),
        ("((f))", "((f))"),
        ("(S (NP ) ( NOW ))", "(S NP (NOW))"),
        ("(X)", "(X)"),
        ("(S (P \\) a\\/b)", "(S (P \\) a\\/b)"),
        ("(N 1\u00a02 3\u30004 5\u20286\x1c7)", "(N 1\u00a02 3\u30004 5\u20286\x1c7)"),
        ("(S\n# #\n(: ;))", "(S # # (: ;))"),
        ("My trees\n\n*x* (C) *x*\n(A b)\n# one :)\n% two\n(A b) \n", "(A b)\n(A b)"),
        ("  (A\nb)\n(A\n  (B c))", "(A b)\n(A (B c))"),
    ],
)
def test_reads_and_writes(text, written):
    assert dumps(loads(text, format="brackets")) == written + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A b)\n\n(A (B c)\n(A b)\n", "line 3: .* never closed"),
        ("(A\nb))", "line 2: .* closes nothing"),
        ("(A b)\nc\n(A b)", "line 2: 'c' is outside"),
        ("x (A b)\n", "line 1: 'x' is outside"),
        ("A b) (C d))\n(A b)", "line 1: 'A' is outside"),
        ("only prose\n", "line 1: 'only' is outside"),
    ],
)
def test_names_the_line_of_a_fault(text, message):
    with pytest.raises(TreevecError, match=message):
        loads(text, format="brackets")


@pytest.mark.parametrize(
    "bad", ["(S (N x)\n  (V y)", "(S (N x))\n  (V y))\n  (W z)", "(S x) y", "("]
)
def test_skipping_loses_only_the_damaged_tree(bad, caplog):
    assert loads(f"(A b)\n{bad}\n(A b)\n(A\n b)", format="brackets", skip_bad=True) == [AB] * 3
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("label", ["a b", "(", "x)", "a\nb", "\0", "\ud800"])
def test_refuses_what_it_would_alter(label):
    with pytest.raises(TreevecError, match=r"tree 1: brackets cannot carry it.*jsonl"):
        dumps([AB, Tree("A", [Tree(label)])])


def test_refuses_a_word_that_would_become_a_label():
    with pytest.raises(TreevecError, match="parent's label"):
        dumps(Tree("", [Tree("a"), Tree("b")]))


@pytest.mark.parametrize("between", ["\n", ""])
def test_streams_one_long_file(tmp_path, between):
    path = tmp_path / "long.mrg"
    path.write_bytes(f"(A b){between}".encode() * 50_000 + b"\xff")
    trees = iter_trees(path)
    assert next(trees) == AB  # the fault at the end has not been seen yet
    with pytest.raises(TreevecError, match=f"line {50_001 if between else 1}: "):
        list(trees)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("1\t(A b)\n2\t(A b)\n", ["1", "2"]),
        ("s-1\t( (A b))\n7. (A\n b)\n8\n(A b)\n", ["s-1", "7", "8"]),
        ("<DOC>\n<ID>x</ID>\n<S ID=4>\n( (A b))\n</S>\n<s id='5'> (A b) </s>\n</DOC>", ["4", "5"]),
        ("/*\n(NP iDoms N)\n*/\n/~*\n(D,1)\n*~/\n(A b)\n/* (C d) */ (A b)", [None, None]),
    ],
)
def test_what_stands_between_trees(text, ids):
    assert [(tree, tree.origin.id) for tree in loads(text)] == [(AB, id) for id in ids]


def test_an_id_node_is_the_id():
    assert loads("( (A b) (ID X,1.2))")[0].origin.id == "X,1.2"


@pytest.mark.parametrize("text", ["(())", "(ROOT ())", "( () a)"])
def test_a_failed_parse_is_written_back(text):
    assert dumps(loads(text, format="brackets")) == text + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#1 S(a|b)\n#2 S(c)\n", "line 1: there is no tree.*comment"),
        ("(A b)\n/*\n(A b)", "line 2: the comment"),
        ("(A b)\n(S ((S\\NP)/NP x))", "line 2: .*CCG"),
        ("(S (S/(S\\NP) x))", "CCG"),
        ("(<T S 0 1> (<L N NN NN x N>) )", "CCG"),
    ],
)
def test_what_would_be_misread_is_refused(text, message):
    with pytest.raises(TreevecError, match=message):
        loads(text, format="brackets")


@pytest.mark.parametrize(
    "text",
    [
        " (S (N x)\n(A b)\n(A b)",
        "(A b)\n  (S (N x)\n  (A b)",
        "  (S x))\n(A b)\n(A b)",
        "1\t(S (N x)\n2\t(A b)\n3\t(A b)",
    ],
)
def test_skipping_past_another_indent(text):
    assert loads(text, format="brackets", skip_bad=True) == [AB] * 2


def test_the_limits_are_exact(monkeypatch):
    monkeypatch.setattr("treevec.formats.limits.MAX_DEPTH", 2)
    monkeypatch.setattr("treevec.formats.limits.MAX_NODES", 4)
    assert loads("( (A (B c) d) )")[0].size == 4
    for text in ("(A (B (C d)))", "(A b c d e)"):
        with pytest.raises(TreevecError, match="limit"):
            loads(text)


@pytest.mark.parametrize(
    "string",
    ['"Elm_(village)"', '";-)"', '"New York"', '"a,(b);"', '"A/(B)"', r'"a \") b"', '"(x)"~e.3'],
)
@pytest.mark.parametrize("gap", ["", " ", "\n   "])
def test_a_string_of_amr_is_one_word(string, gap):
    [tree] = loads(f"# ::snt Hi (there)\n(t / town :wiki{gap}{string})\n", columns=())
    assert [child.label for child in tree.children] == ["/", "town", ":wiki", string]
    assert dumps(tree) == f"(t / town :wiki {string})\n"


def test_a_string_is_not_cut_with_a_very_long_line():
    [tree] = loads("(a / and" + ' :op "b c d e f g (h) i j k"' * 10_000 + ")")
    assert tree.size == 20_003


def test_other_quotes_are_ordinary_words():
    [tree] = loads('(S (`` ") (: ") (N "a) (N b") (\'\' "))')
    assert [child.children[0].label for child in tree.children] == ['"', '"', '"a', 'b"', '"']
    split = Tree("n", map(Tree, [":op1", '"New', 'York"']))
    assert loads(dumps(split), format="brackets") == [split]


def test_a_call_without_arguments_is_as_in_s_expressions():
    text = "(remind (today) (at (now)))"
    assert loads(text) == loads(text, format="sexp") != loads("(remind today (at now))")


@pytest.mark.parametrize("text", ['(p / "a (b)" :op1 "c d" :op2 x)', '(p /"a (b)":op1"c d":op2 x)'])
def test_a_concept_may_be_a_string(text):
    leaves = ["/", '"a (b)"', ":op1", '"c d"', ":op2", "x"]
    assert loads(text) == loads(dumps(loads(text))) == [Tree("p", map(Tree, leaves))]


def test_the_metadata_of_amr_is_kept():
    text = "# ::id 1 ::date May\n# ::snt Go (now)\n(g / go)\n\n(s / stop)\n"
    assert dumps(loads(f"# a release\n\n{text}")) == text


@pytest.mark.parametrize("mark", ["# ", "# ::snt "])
def test_a_very_long_line_that_is_no_tree(mark):
    text = f"(A b)\n{mark}{'word (a) ' * 30_000}\n(A b)"
    assert loads(text, columns=()) == [AB] * 2
    assert loads(dumps(loads(text))) == loads(text)


def test_trees_before_a_fatal_fault_are_kept():
    assert loads("(A b)\n(A b)\n(S (S/(S\\NP) x))", format="brackets", skip_bad=True) == [AB] * 2
