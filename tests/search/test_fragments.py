from collections import Counter
from hashlib import shake_256
from itertools import pairwise

import numpy as np
import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st

from treevec import FragmentEmbedding, Tree, loads


def mix(key):
    key %= 2**64
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return key ^ key >> 31


def by_the_definition(tree, dim, seed):
    def key(node):
        name = f"fragment {seed} {node.label}".encode("utf-8", "surrogatepass")
        return int.from_bytes(shake_256(name).digest(8), "little")

    counts = Counter()
    for _, node in tree.walk():
        counts[key(node)] += 1
        counts.update(mix(mix(key(node) + 1) + key(child)) for child in node.children)
        counts.update(mix(mix(key(a) + 2) + key(b)) for a, b in pairwise(node.children))
    vector = np.zeros(dim)
    for fragment, count in counts.items():
        for cell in (mix(fragment + number) for number in range(4)):
            vector[cell // 2 % dim] += (-1) ** (cell % 2) * count**0.5 / 2
    return vector


@given(strategies.trees())
def test_vectors_follow_their_definition(tree):
    vectors = FragmentEmbedding(dim=24, seed=7).encode([Tree("a", [Tree("b")]), tree, Tree("c")])
    np.testing.assert_allclose(vectors[1], by_the_definition(tree, 24, 7), atol=1e-6)


def test_products_count_shared_fragments_wherever_they_sit():
    trees = loads("(NP red fox) (S x (VP y (NP red fox))) (NP fox red) (PP in May)")
    vectors = FragmentEmbedding(dim=100_000).fit([]).encode(trees)
    np.testing.assert_allclose(vectors @ vectors[0], [6, 6, 5, 0], atol=0.3)


def test_a_vector_depends_on_neither_batch_nor_threads():
    trees = [Tree(str(n), [Tree("a"), Tree(str(n % 7))] * (n % 5)) for n in range(300)]
    embedding = FragmentEmbedding()
    vectors = embedding.encode(trees, threads=3)
    assert (vectors.dtype, vectors.shape) == (np.float32, (300, 256))
    np.testing.assert_array_equal(embedding.encode(trees[::-1], threads=1)[::-1], vectors)
    assert embedding.encode([]).shape == (0, 256)


def test_depth_and_width_have_no_limit():
    chain = Tree.from_preorder(["a"] * 100_000, [1] * 99_999 + [0])
    vectors = FragmentEmbedding(dim=4096).encode([chain, Tree("a", [Tree("b")] * 100_000)])
    np.testing.assert_allclose(np.square(vectors).sum(axis=1), [200_000, 300_000], rtol=0.01)


@pytest.mark.parametrize("dim", [1, 7, 256])
@given(
    st.lists(
        strategies.trees(st.sampled_from(["a", "b", "", "\ud800"]), 30), min_size=1, max_size=4
    )
)
def test_the_native_core_gives_the_bits_of_its_numpy_twin(dim, batch):
    embedding = FragmentEmbedding(dim, seed=3)
    assert embedding.encode(batch).tobytes() == embedding._encode_in_numpy(batch).tobytes()
