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
        ("(S (X) y)", "(S X y)"),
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
        ("7\t(A b)\n", "line 1: '7' is outside"),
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


@pytest.mark.parametrize("label", ["", "a b", "(", "x)", "a\nb", "\0", "\ud800"])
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
