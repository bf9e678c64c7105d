import dendropy
import pytest

from treevec import TreevecError, dumps, loads


@pytest.mark.parametrize(
    ("body", "newick"),
    [
        ("Begin Trees; Translate 1 a, 2 'b, c',; Tree * t=[&R](1,2)1; End;", "(a,'b, c')1;"),
        ("begin trees;\ntranslate\n1\ta b,\n2 H(5)\n;\nutree t [x] = (2,1);", "('H(5)',a b);"),
        ("begin trees; translate 1 a\xa0b; tree t = (1);", "(a\xa0b);"),
        ("begin taxa; taxlabels a 'b c' 1; end; begin trees; tree t = (2,1,a);", "(b c,1,a);"),
        (
            "begin taxa; title x; taxlabels a; end; begin taxa; title y; taxlabels b; end;"
            "begin trees; link taxa = x; tree t = (1);",
            "(a);",
        ),
        (
            "begin trees; translate 1 a; tree t = (1); end; begin trees; tree u = (1); end;",
            "(a);(1);",
        ),
        (
            'begin data; format symbols="0 1"; matrix a (01)[;]\ntree 1; end;'
            "[tree no = (x);] begin trees; tree 'a=b' = (a);",
            "(a);",
        ),
        ("begin trees; translate a1 Owl, k X, K Y; tree t = (A1,OWL,k,K);", "(Owl,Owl,X,Y);"),
        ("begin taxa; taxlabels Owl Ñu; end; begin trees; tree t = (owl,ñU);", "(Owl,Ñu);"),
        (
            "begin notes; text='see [1;\nend; begin trees; tree no = (x);\nit''s all'; end;"
            "begin trees; tree t = (a);",
            "(a);",
        ),
        ("begin notes; text 'tis stray;\nend;\nbegin trees; tree t = ('a b');", "(a b);"),
    ],
)
def test_the_trees_of_a_file(body, newick):
    assert loads(f"#nexus\n{body}", branch_lengths=False) == loads(newick, format="newick")
    whole = loads(f"#nexus\n{body}")
    assert loads(dumps(whole, format="nexus")) == whole


@pytest.mark.parametrize(
    "block",
    [
        "data; dimensions ntax=2 nchar=4; matrix\nOwl AC [x] GT\n'a b' ACGT\n;",
        "data; dimensions ntax = 2 nchar = 4; matrix Owl\nAC\nGT 'a b'\nA{C G}\n(G,T)T;",
        "data; dimensions nchar=4; format interleave; matrix\nOwl AC\n'a b' AC\n\nOWL GT\n;",
        "characters; dimensions newtaxa nchar=2; format datatype=continuous;"
        "matrix Owl 0.5 -1.25 'a b' 1 2;",
        "data; dimensions ntax=2 nchar=1; format transpose; taxlabels Owl 'a b'; matrix c1 AC;",
        "taxa; taxlabels Owl 'a b'; end; begin characters; matrix\n'a b' A\nOwl C;",
    ],
)
def test_a_matrix_numbers_the_taxa(block):
    text = f"#NEXUS\nbegin {block} end; begin trees; tree t = (2,1);"
    assert loads(text, branch_lengths=False) == loads("('a b',Owl);")
    assert loads(dumps(loads(text), format="nexus")) == loads(text)


ALIGNED = """#NEXUS
begin taxa; dimensions ntax=2; taxlabels snow_owl 'red fox'; end;
begin characters; dimensions nchar=3; format datatype=dna; [a note]
  matrix
    snow_owl  A(CG)T
    'red fox' AC-
  ;
end;
begin trees;
  tree one [&lnP=-3.5] = [&R] (snow_owl:1,'red fox':2);
  tree two = ('red fox',snow_owl);
end;
begin figtree; set font="Sans Serif"; end;
"""


def test_other_blocks_are_kept():
    trees = loads(ALIGNED)
    text = dumps(trees, format="nexus")
    assert loads(text) == trees
    assert 'set font="Sans Serif";' in text
    before, after = (
        dendropy.DataSet.get(data=each, schema="nexus")
        for each in (ALIGNED.replace("[a note]", ""), text)
    )
    assert after.as_string("nexus") == before.as_string("nexus")
    with pytest.raises(TreevecError, match="blocks of NEXUS"):
        dumps(trees, format="newick")


def test_a_damaged_matrix_matters_only_to_numbered_leaves():
    text = "#NEXUS\nbegin data; dimensions nchar=3; matrix a AC b AC; end; begin trees; tree t = "
    assert loads(text + "(a,b);", branch_lengths=False) == loads("(a,b);")
    with pytest.raises(TreevecError, match="MATRIX on line 2"):
        loads(text + "(1,2);")


def test_other_readers_keep_an_underscore():
    text = dumps(loads("#NEXUS begin trees; tree t = (('A_b',c)'in_ner',d);"), format="nexus")
    theirs = dendropy.Tree.get(data=text, schema="nexus")
    assert theirs.taxon_namespace.labels() == ["A_b", "c", "d"]
    assert theirs.seed_node.child_nodes()[0].label == "in_ner"


def test_names_and_lengths_are_written_with_a_table():
    text = (
        "#NEXUS\nBEGIN TREES;\n  TRANSLATE\n    1 a,\n    2 'b-c'\n  ;\n"
        "  TREE 'my tree' = (1:0.10,2:2)1;\n  TREE next = (2,1);\nEND;\n"
    )
    trees = loads(text, branch_lengths=True)
    assert [tree.origin[1:] for tree in trees] == [(7, "my tree"), (8, "next")]
    assert dumps(trees, format="nexus") == text
    more = [*trees, *loads("(2,(1,d));", branch_lengths=True)]
    assert loads(dumps(more, format="nexus"), branch_lengths=True) == more


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("begin data; end;", "no TREE"),
        ("tree t = (a);", "line 2: .*BEGIN TREES"),
        ("begin trees;\ntree (a);", "line 3: .*no '='"),
        ("begin trees;\ntre t = (a);", "line 3: 'tre' is no command"),
        ("begin trees; translate\n1 a\n2 b; tree t = (1,2);", "line 3: .*TRANSLATE"),
        ("begin trees; translate 1 a\ntree t = (1);", "TRANSLATE"),
        ("begin trees;\ntree t = (a,b)\nend;", "never|missing"),
        ("begin trees;\ntree t = (a,b)\ntree u = (a,b);", "line 4: .*missing"),
    ],
)
def test_faults_are_named(body, message):
    with pytest.raises(TreevecError, match=message):
        loads(f"#NEXUS\n{body}")


def test_a_taxon_that_the_tree_lacks_is_kept():
    text = "#NEXUS begin taxa; taxlabels a b unplaced; end; begin trees; tree t = (a,b); end;"
    assert "unplaced" in dumps(loads(text), format="nexus")


def test_taxa_stay_above_the_tree_when_a_later_block_keeps_them():
    text = "#NEXUS begin taxa; taxlabels a b; end; begin trees; tree t = (a,b); end; begin figtree;"
    written = dumps(loads(text + "end;"), format="nexus").lower()
    assert written.index("taxlabels") < written.index("tree t") < written.index("figtree")


@pytest.mark.parametrize("mark", ["", "[&U]"])
def test_an_unrooted_tree_is_written_as_one(mark):
    written = dumps(loads(f"#nexus\nbegin trees; utree t = {mark}(a,b,c); end;"), format="nexus")
    assert written.count("[&U]") == 1
    assert dendropy.Tree.get(data=written, schema="nexus").is_unrooted
