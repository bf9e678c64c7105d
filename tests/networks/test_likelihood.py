import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import treevec
from treevec import Tree
from treevec.networks.pointer import likelihood
from treevec.networks.pointer.head import PointerHead
from treevec.networks.pointer.offers import Offers
from treevec.networks.pointer.routes import NEXT
from treevec.tree import links

LABELS = ["f", "a"]


def choices_for(words, kinds, free, seed, batch=1):
    torch.manual_seed(seed)
    head = PointerHead(8, len(LABELS), kinds, free, copies=1, links=0).double()
    offers = Offers(LABELS, [[(word,) for word in words]] * batch, 1)
    hidden = torch.randn(1, len(words), 8).double().expand(batch, -1, -1)
    mask = torch.ones(batch, len(words), dtype=torch.bool)
    return head(hidden, mask, offers.offered(mask)), offers


def by_enumeration(choices, offers, tree):
    """The probability of a tree, as the sum over every placing of a product of choices."""
    labels, arities = tree.preorder()
    pointers = (choices.place[0, ..., None] * choices.kind[0, ..., None, :]).flatten(-2).tolist()
    stops, total = choices.stop[0].tolist(), 0.0
    named = [
        {
            label: sum(
                p for i, p in enumerate(row) if offers.name(0, node // choices.kinds, i) == label
            )
            for label in labels
        }
        for node, row in enumerate(choices.label[0].tolist())
    ]
    parents = [parent for parent, _ in links(arities)]
    for nodes in itertools.product(range(len(named)), repeat=len(labels)):
        chance = choices.root[0, nodes[0]].item()
        for at, node in enumerate(nodes):
            chance *= named[node][labels[at]]
            children = [child for child, p in zip(nodes, parents, strict=True) if p == at]
            for index, child in enumerate([*children, None]):
                pointer, origin = (index, node) if index < NEXT else (NEXT, children[index - 1])
                chance *= (
                    stops[pointer][origin] if child is None else pointers[pointer][origin][child]
                )
        total += chance
    return total


small_trees = st.recursive(
    st.sampled_from("fab").map(Tree),
    lambda below: st.builds(Tree, st.sampled_from("fab"), st.lists(below, min_size=1, max_size=4)),
    max_leaves=4,
).filter(lambda tree: tree.size <= 5)
sizes = st.sampled_from([("b", 2, 1), ("ab", 2, 0), ("bb", 1, 1), ("abb", 1, 1), ("bab", 1, 0)])


@settings(max_examples=25)
@given(st.lists(small_trees, min_size=1, max_size=3), sizes, st.integers(0, 99))
def test_the_inside_algorithm_sums_over_every_placing(trees, sizes, seed):
    trees += treevec.loads("(f a b a b)")  # wide enough for a chain of siblings
    choices, offers = choices_for(*sizes, seed, len(trees))
    expected = [by_enumeration(choices, offers, tree) for tree in trees]
    found = offers.log_likelihood(choices, trees).detach().exp()
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(("text", "clashes"), [("(f a b)", 3), ("(f b b)", 2), ("(f (f b))", 3)])
def test_the_clash_penalty_counts_pairs_of_different_subtrees_on_one_node(text, clashes):
    # With one node on offer, every target is on it.
    (choices, offers), trees = choices_for("b", 1, 0, 0), treevec.loads(text)
    plain, apart = (offers.log_likelihood(choices, trees, each) for each in (False, True))
    assert (plain - apart).item() == pytest.approx(clashes * likelihood.CLASH)
