import pytest

from treevec import Tree, TreevecError, dumps, loads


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
    ],
)
def test_faults_name_their_line(text, cause):
    with pytest.raises(TreevecError, match=f"line 2: .*{cause}"):
        loads(f"(ok)\n{text}\n", format="sexp")
