import pickle

import pytest
from hypothesis import given
from strategies import chain, fan, trees

from treevec import Tree, TreevecError, score


@given(trees())
def test_every_form_of_a_tree_is_equal(tree):
    flat = Tree.from_preorder(*tree.preorder())
    for form in (flat, Tree(flat.label, flat.children), pickle.loads(pickle.dumps(tree))):
        assert form == tree
        assert hash(form) == hash(tree)
    assert eval(repr(tree)) == tree


@given(trees())
def test_walk_gives_each_node_once_at_its_path(tree):
    visited = list(tree.walk())
    assert tuple(node.label for _, node in visited) == tree.preorder()[0]
    assert all(tree.at(path) == node for path, node in visited)
    assert max(len(path) for path, _ in visited) == tree.depth


def test_shape_and_labels_both_count_for_equality():
    a, b = Tree("a"), Tree("b")
    assert Tree("r", [a, b]) != Tree("r", [Tree("a", [b])])
    assert Tree("r", [a, b]) != Tree("r", [b, a])
    assert a != "a"


@pytest.mark.parametrize("build", [chain, fan])
def test_huge_trees_do_not_recurse(build):
    tree, twin = build(100_000), pickle.loads(pickle.dumps(build(100_000)))
    assert tree == twin
    assert hash(tree) == hash(twin)
    assert twin.children[0] == tree.children[0]
    assert repr(tree).count("Tree(") == tree.size == 100_001


def test_a_tree_cannot_be_changed():
    children = [Tree("a")]
    tree = Tree("r", children)
    children.clear()
    assert tree.children == (Tree("a"),)
    for name in ("label", "children", "other"):
        with pytest.raises(AttributeError):
            setattr(tree, name, ())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Tree(3), "must be a str"),
        (lambda: Tree("NP", ["dogs"]), r"Tree\(label\)"),
        (lambda: Tree("NP", Tree("dogs")), "list of trees"),
        (lambda: Tree("a").at((0,)), "has 0 children"),
        (lambda: Tree("a").at(0), "tuple of child indices"),
        (lambda: Tree.from_preorder("a", [0.7]), "whole number"),
        (lambda: Tree.from_preorder("ab", [0, 1]), "do not make one tree"),
        (lambda: Tree.from_preorder("ab", [2, 0]), "do not make one tree"),
        (lambda: score([Tree("a")], []), "ends after 0 trees"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake()


def test_score_counts_position_and_label_pairs_in_bins_of_ten():
    result = score([fan(3), fan(11)], [fan(1), fan(11)])
    assert (result.trees, result.whole) == (2, 1)
    assert result.error == pytest.approx(1 - 2 * (2 + 12) / (4 + 2 + 12 + 12))
    errors = {start: part.error for start, part in result.by_size().items()}
    assert errors == {0: pytest.approx(1 / 3), 10: 0}
