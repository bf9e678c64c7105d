import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treevec import Tree, TreevecError, dumps, loads
from treevec.formats.reading import options_like

FULL = """\
# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\tGloss=do_not
1\tDo\tdo\tAUX\tVB\tMood=Imp\t3\taux\t3:aux\t_
2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t2.1:advmod\t_
2.1\tyou\t_\tPRON\t_\t_\t_\t_\t3:nsubj\t_
3\tgo\tgo\tVERB\tVB\t_\t0\troot\t0:root\tSpaceAfter=No

"""


def sentence(*heads):
    rows = (f"{n}\tw{n}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, head in enumerate(heads, 1))
    return "".join(rows) + "\n"


def test_the_lean_shape_and_what_it_leaves_out(caplog):
    caplog.set_level(logging.INFO)
    aux, negation = Tree("aux AUX", [Tree("Do")]), Tree("advmod PART", [Tree("n't")])
    assert loads(FULL, columns=()) == [Tree("root VERB", [aux, negation, Tree("go")])]
    assert loads(FULL, columns="none") == loads(FULL, columns=())
    assert "left out lemma, xpos, feats, deps, misc, comments, ranges" in caplog.text


def test_the_file_comes_back():
    assert dumps(loads(FULL * 2), format="conllu") == FULL * 2
    assert loads(FULL) == loads(FULL, columns="all")


@pytest.mark.parametrize("columns", [None, (), "lemma", "comments,ranges", "deps,misc"])
def test_trees_show_how_they_were_read(columns):
    trees = loads(FULL, columns=columns)
    assert loads(FULL, columns=options_like(trees, ["conllu"]).columns) == trees


def test_keeps_the_columns_asked_for():
    trees = loads(FULL, columns=["lemma", "feats"])
    assert trees == loads(FULL, columns="LEMMA,feats")
    assert dumps(trees, format="conllu").startswith("1\tDo\tdo\tAUX\t_\tMood=Imp\t3\taux\t_\t_\n")
    with pytest.raises(TreevecError, match="unknown column 'lemmas'"):
        loads(FULL, columns="lemmas")


def test_crossing_arcs_shift_only_the_displaced_words():
    [tree] = loads(sentence(3, 0, 2))
    assert tree.preorder()[0] == ("dep X", "w2", "+1", "dep X", "dep X", "w1", "-1", "w3")


@given(st.permutations(range(1, 9)), st.data())
def test_any_heads_come_back(order, data):
    heads = {word: data.draw(st.sampled_from([0, *order[:at]])) for at, word in enumerate(order)}
    text = sentence(*(heads[word] for word in sorted(heads)))
    assert dumps(loads(text), format="conllu") == text


@pytest.mark.parametrize("form", ["_", "#", "+1", "lemma", "a b", "x\u2028\x0c\x85y", "sentence"])
def test_forms_are_only_text(form):
    text = sentence(0, 1).replace("w1", form)
    assert dumps(loads(text, columns="all"), format="conllu") == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sentence(0, 3, 2), "line 4: .* cycle"),
        (sentence(1), "line 3: .* cycle"),
        (sentence(0, 7), "line 4: the head '7'"),
        (sentence("_"), "line 3: the head '_'"),
        (sentence(0)[:-1] + sentence(0), "line 4: .* blank line"),
        (sentence(0, 1).replace("\t", " "), "line 3: found 1 columns"),
    ],
)
def test_faults_are_named_and_can_be_skipped(text, message):
    text = sentence(0) + text + sentence(0)
    with pytest.raises(TreevecError, match=message):
        loads(text)
    assert loads(text, skip_bad=True) == loads(sentence(0) * 2)


def test_conllu_plus_has_any_columns_in_any_order():
    plus = "# global.columns = FORM MY:TAG HEAD DEPREL UPOS\n"
    plus += "Owls\tx\t2\tnsubj\tN\nhoot\t_\t0\troot\tV\n"
    plain = "1\tOwls\t_\tN\t_\t_\t2\tnsubj\t_\tMY:TAG=x\n2\thoot\t_\tV\t_\t_\t0\troot\t_\t_\n\n"
    assert loads(plus) == loads(plain)
    assert dumps(loads(plus, columns="all"), format="conllu") == plain
    with pytest.raises(TreevecError, match="no HEAD"):
        loads("# global.columns = ID FORM\n1\tOwls\n")


def test_conll_2009_is_named_and_its_remedy_works():
    row = "1\thum\thum\thum\tV\tV\t_\t_\t0\t0\tROOT\tROOT\tY\thum.01\n"
    with pytest.raises(TreevecError, match="CoNLL-2009"):
        loads(row)
    names = "# global.columns = ID FORM LEMMA A UPOS B FEATS C HEAD D DEPREL E F G\n"
    [tree] = loads(f"{names}# sent_id = s 1\n{row}", columns=())
    assert (tree.label, tree.origin.id) == ("ROOT V", "s 1")
