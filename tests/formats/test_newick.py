import io
import logging
import random

import dendropy
import pytest
from Bio import Phylo

from treevec import Tree, TreevecError, dumps, loads
from treevec.formats.reading import options_like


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
        ('("a, b","c""d")e"f;', ('e"f', "a, b", 'c"d')),
        ("(a,(b,c)d)r", ("r", "a", "d", "b", "c")),
        ("((red fox:1,wolf:2):1,bear:3)", ("", "", "red fox", "wolf", "bear")),
        ("((red fox, wolf), bear)", ("", "", "red fox", "wolf", "bear")),
        ("((a:1:90:0.5,b#H1:::.3)x:1::0.4)r;", ("r", "x", "a", "b#H1")),
        ("  2  1\n\n(a:0.1 #1,b:2$2):0.3 '#1';", ("", "a", "b")),
        ("3 1\n((a '#1':1,'b c' #2)9 '$0.5',d);", ("", "9", "a", "b c", "d")),
        ("Two birds\n# by hand\n(\n  a,\n  b\n)\nr\n;", ("r", "a", "b")),
    ],
)
def test_names(text, labels):
    [tree] = loads(text, branch_lengths=False)
    assert tree.preorder()[0] == labels
    for each in (tree, *loads(text)):
        assert loads(dumps(each, format="newick")) == [each]


ANNOTATED = [
    "[&R](a[&rate=1.5e-3,range={1,-2}]:2,(b,c)[&p=1]:[&on=edge]1[&&NHX:S=x:B=90])r;",
    "[&U][&W 1/2]((a,b):0.1[95],[&left]c);",
    "((a:1:90:0.5,b:::.3)x:1::0.4)r;",
    "((a:0.1 #1,b '#2'):0.3 $1,c);",
]


@pytest.mark.parametrize("text", ANNOTATED)
@pytest.mark.parametrize("format", ["newick", "nexus"])
def test_all_data_is_kept(text, format):
    trees = loads(f"[a note] {text}")
    assert dumps(trees, format="newick") == f"{text}\n"
    assert loads(dumps(trees, format=format)) == trees


def test_the_shape_with_annotations():
    [tree] = loads("[&R] (a[&rate=0.5,\nn=2]:1);")
    labels = ":lengths||before|[&R]|a|1|name|[&rate=|0.5|, n=|2|]".replace("||", "|||")
    assert tree == Tree.from_preorder(labels.split("|"), [1, 2, 1, 1, 0, 1, 1, 5, 0, 0, 0, 0, 0])


def test_a_tree_with_nothing_more_is_lean():
    assert loads("[note] (a,b[x])c;") == [Tree("c", [Tree("a"), Tree("b")])]


@pytest.mark.parametrize("branch_lengths", [None, True, False])
def test_trees_show_how_they_were_read(branch_lengths):
    text = f"{ANNOTATED[0]}(a,b);"
    trees = loads(text, branch_lengths=branch_lengths)
    assert options_like(trees, ["newick"]).branch_lengths is branch_lengths


def test_branch_lengths_are_kept_as_written_or_said_to_be_left_out(caplog):
    caplog.set_level(logging.INFO)
    text = "(a:1.50,(b,':2':2E-5):3)r;\n"
    assert dumps(loads(text), format="newick") == text
    assert not caplog.text
    assert dumps(loads(text, branch_lengths=False), format="newick") == "(a,(b,':2'))r;\n"
    assert "left out branch lengths" in caplog.text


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
        ("(a:1:2:3:4,b);", "':' is out of place"),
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
        ("(a,b);\n(a,\nb", "line 2: .* never ends"),
        ("(a,b);\n[note\n(a,b);", "line 2: the comment"),
        ("#NEXUS\nbegin trees;", "NEXUS"),
    ],
)
def test_unfinished_files(text, message):
    with pytest.raises(TreevecError, match=message):
        loads(text)


@pytest.mark.parametrize("branch_lengths", [None, False, True])
def test_the_fast_path_changes_nothing(branch_lengths, monkeypatch, caplog):
    def outcome(text):
        caplog.clear()
        trees = loads(text, format="newick", skip_bad=True, branch_lengths=branch_lengths)
        return [(tree, tree.origin) for tree in trees], caplog.messages

    caplog.set_level(logging.INFO)
    chance, texts = random.Random(0), []
    for _ in range(500):
        text = chance.choice(["((a:1.5,'b[''c'):2e-3,(,d)e)f;", "[&R] (a[x]:[y]1,\n b's c)\n;"])
        at = chance.randrange(len(text) + 1)
        texts.append(text[:at] + chance.choice([*"(),:;[]'\" \n1x", ""]) + text[at + at % 2 :])
    with_fast_path = list(map(outcome, texts))
    monkeypatch.setattr("treevec.formats.newick.ordinary_tree", lambda *_: None)
    assert with_fast_path == list(map(outcome, texts))


def test_what_may_be_either_format_is_not_guessed():
    with pytest.raises(TreevecError, match="brackets or newick"):
        loads("(red fox,grey wolf)")
    assert loads("(CD 1,000)")[0].label == "CD"
    assert loads("(S (NP a,b) (, ,))")[0].label == "S"


@pytest.mark.parametrize("format", ["newick", "nexus"])
def test_other_readers_get_the_same_names(format):
    names = ["k=3", "set{a}", 'say"x', "a\\b", "a b", "x,y", "a-b", "é"]
    text = dumps(Tree("", map(Tree, names)), format=format)
    theirs = dendropy.Tree.get(data=text, schema=format)
    assert [leaf.taxon.label for leaf in theirs.leaf_node_iter()] == names
    leaves = Phylo.read(io.StringIO(text), format).get_terminals()
    # Biopython's NEXUS reader leaves the quotes on.
    assert [leaf.name.strip("'") if format == "nexus" else leaf.name for leaf in leaves] == names
