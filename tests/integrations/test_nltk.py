import nltk
import pytest
import strategies
from hypothesis import given

from treevec import Tree, TreevecError, loads
from treevec.integrations.nltk import from_nltk, to_nltk

TEXT = "(S (NP (DT the) fox) (VP ran))"


@given(strategies.trees())
def test_any_tree_comes_back(tree):
    assert from_nltk(to_nltk(tree)) == tree


def test_both_libraries_read_the_same_tree():
    assert to_nltk(*loads(TEXT)) == nltk.Tree.fromstring(TEXT)
    assert [from_nltk(nltk.ParentedTree.fromstring(TEXT))] == loads(TEXT)


def test_a_chunkers_leaves_keep_their_tags():
    chunks = nltk.Tree("S", [nltk.Tree("NP", [("fox", "NN")]), ("ran", "VBD")])
    assert [from_nltk(chunks)] == loads("(S (NP (NN fox)) (VBD ran))")


def test_depth_has_no_limit():
    chain = Tree.from_preorder(["a"] * 20_000, [1] * 19_999 + [0])
    assert from_nltk(to_nltk(chain)) == chain


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_nltk(TEXT), "expected an nltk.Tree, not str"),
        (lambda: from_nltk(nltk.Tree("S", [7])), "holds 7, of type int"),
        (lambda: to_nltk(loads(TEXT)), "not list: convert trees one at a time"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(TreevecError, match=message):
        call()
