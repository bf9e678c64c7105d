import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import fan, trees

from treevec import Tree
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.slots import route

ALPHABET = Alphabet.of([("a", 0), ("a", 2), ("b", 1), ("", 0), ("root", 40)])
LABELS = st.sampled_from(["a", "b", "", "\ud800"]) | st.text(max_size=50)
WIDTHS = [31, 32, 33, 64, 65, 96, 97, 300, 1088, 1089, 2200]


@given(st.lists(trees(LABELS), min_size=1, max_size=4))
def test_symbols_spell_the_tree(batch):
    written = [ALPHABET.symbols(tree) for tree in batch]
    assert [ALPHABET.tree(np.array(symbols)) for symbols in written] == batch


@pytest.mark.parametrize("width", WIDTHS)
def test_wide_nodes_and_long_labels_come_back(width):
    batch = [Tree("a"), fan(width), Tree("é" * width, [Tree("x" * width)]), fan(width)]
    written = [ALPHABET.symbols(tree) for tree in batch]
    assert [ALPHABET.tree(np.array(symbols)) for symbols in written] == batch


@pytest.mark.parametrize("width", WIDTHS)
def test_a_child_sits_where_its_index_alone_says(width):
    symbols = ALPHABET.symbols(Tree("root", [Tree("a")] * width))
    [leaf] = ALPHABET.node_symbols("a", 0)
    places = zip(ALPHABET.paths(symbols), symbols, strict=True)
    assert [list(path) for path, s in places if s == leaf] == [route(i) for i in range(width)]


@given(st.randoms(use_true_random=False))
def test_any_sequence_of_symbols_has_a_tree(chance):
    symbols, waiting = [], 1
    while waiting:
        symbol = chance.randrange(len(ALPHABET) if len(symbols) < 4 else 257)
        symbols.append(symbol)
        waiting += len(ALPHABET.slots(symbol)) - 1
    tree = ALPHABET.tree(np.array(symbols))
    assert Tree.from_preorder(*tree.preorder()) == tree
