import logging

import pytest

from treevec import Tree, TreevecError, dumps, loads


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("(,(,));", ("", "", "", "", "")),
        ("('x;(y):[z]','a''b')'';", ("", "x;(y):[z]", "a'b")),
        ("[&U](a[&p={1,2}]:1e-3,[one [two]\n;'] b:-2)90:0;", ("90", "a", "b")),
        (
            "(Homo sapiens , witches'-broom,E_coli);",
            ("", "Homo sapiens", "witches'-broom", "E_coli"),
        ),
        ("Two birds\n# by hand\n(\n  a,\n  b\n)\nr\n;", ("r", "a", "b")),
    ],
)
def test_names(text, labels):
    [tree] = loads(text)
    assert tree.preorder()[0] == labels
    assert loads(dumps(tree, format="newick")) == [tree]


def test_branch_lengths_are_kept_as_written_or_said_to_be_left_out(caplog):
    caplog.set_level(logging.INFO)
    text = "(a:1.50,(b,':2':2E-5):3)r;\n"
    assert dumps(loads(text, branch_lengths=True), format="newick") == text
    assert not caplog.text
    assert dumps(loads(text), format="newick") == "(a,(b,':2'))r;\n"
    assert "left out branch lengths (--branch-lengths" in caplog.text


def test_the_shape_with_lengths():
    root = Tree("r", [Tree(""), Tree("a", [Tree("1")])])
    assert loads("(a:1)r;", branch_lengths=True) == [Tree(":lengths", [root])]
    with pytest.raises(TreevecError, match="not every node starts with a length"):
        dumps(Tree(":lengths", [Tree("a")]), format="newick")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("((a,b);", "still open"),
        ("(a,b));", "'\\)' is out of place"),
        ("a,b;", "',' is out of place"),
        ("(a:x,b);", "not a branch length"),
        ("(a,b):;", "not a branch length"),
        ("(a:1:2,b);", "':' is out of place"),
        ("('a,b);", "quote is not closed"),
        ("(a,b)(c,d);", "missing"),
        (";", "no tree"),
    ],
)
def test_faults_are_named_and_can_be_skipped(bad, message):
    text = f"(a,b);\n{bad}\n(a,b);"
    with pytest.raises(TreevecError, match=f"line 2: .*{message}"):
        loads(text)
    assert loads(text, skip_bad=True) == loads("(a,b);(a,b);")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a,b);\n(a,\nb)", "line 2: .* never ends"),
        ("(a,b);\n[note\n(a,b);", "line 2: the comment"),
        ("#NEXUS\nbegin trees;", "NEXUS"),
    ],
)
def test_unfinished_files(text, message):
    with pytest.raises(TreevecError, match=message):
        loads(text)
