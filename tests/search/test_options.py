"""FragmentEmbedding's weights, and what it ignores."""

from pathlib import Path

import numpy as np
import pytest

import treevec
from treevec import FragmentEmbedding, Tree, TreevecError, loads
from treevec._plumbing.nearest import unit_rows
from treevec.search import edit_distance, vocabulary
from treevec.search.counting import KeyedForest, fragments_for_copies

TREES = treevec.read(Path(__file__).parents[2] / "examples" / "treebank.mrg")
PYTHON = 'def area(w, *rest):\n    "Short."\n    return w.size * 2 + f(x, sep="a")\n'
JAVA = 'class A { int area(int w) { /* Short. */ return w * 2 + f("a"); } }'
LONG = '"A string that is long enough to be split into its words."'


@pytest.mark.parametrize(
    ("code", "old", "new", "kind"),
    [
        (PYTHON, "w", "width", "names"),
        (PYTHON, "area", "size", "names"),
        (PYTHON, "rest", "more", "names"),
        (PYTHON, "2", "None", "literals"),
        (PYTHON, '"a"', LONG, "literals"),
        (PYTHON, '"Short."', LONG, "docstrings"),
        (PYTHON, '"Short."', "", "docstrings"),
        (PYTHON, ".size", ".width", None),
        (PYTHON, "sep", "end", None),
        (PYTHON, "+", "-", None),
        (JAVA, "w", "width", "names"),
        (JAVA, "2", LONG, "literals"),
        (JAVA, "/* Short. */", "", "docstrings"),
        (JAVA, "+", "-", None),
    ],
)
def test_a_change_is_hidden_by_ignoring_its_kind_and_by_no_other(code, old, new, kind):
    options = {"format": "python"} if code is PYTHON else {"language": "java"}
    pair = [loads(text, functions=True, **options)[0] for text in (code, code.replace(old, new))]
    for ignore in "names", "literals", "docstrings":
        before, after = FragmentEmbedding(ignore=ignore).encode(pair)
        assert (before == after).all() == (ignore == kind)


def test_ignoring_leaves_is_encoding_the_tree_without_them():
    tree, bare = loads("(S (NP the (N dog)) barks) (S (NP N))")
    found = FragmentEmbedding(ignore=["leaves"]).encode([tree, Tree("a")])
    np.testing.assert_array_equal(found, FragmentEmbedding().encode([bare, Tree("a")]))


def test_idf_lets_one_rare_label_outweigh_three_common_ones():
    query, common, rare = loads("(S a b c yak) (S a b c x) (S p q r yak)")
    corpus = [Tree("S", map(Tree, [*"abc", str(n)])) for n in range(200)]
    corpus += [Tree("S", map(Tree, [*"pqr", str(n)])) for n in range(200)]
    for weights, nearest in (None, 0), ("idf", 1):
        embedding = FragmentEmbedding(4096, weights=weights).fit([*corpus, common, rare])
        vectors = unit_rows(embedding.encode([query, common, rare]))
        assert (vectors[1:] @ vectors[0]).argmax() == nearest


def test_equal_sub_trees_and_no_others_share_a_key():
    forest = KeyedForest([tree.preorder() for tree in TREES], seed=0)
    nodes = [node for tree in TREES for _, node in tree.walk()]
    places, keys, _ = fragments_for_copies(forest)[-1]
    pairs = {(nodes[place], key) for place, key in zip(places, keys.tolist(), strict=True)}
    assert len(pairs) == len(dict(pairs)) == len(set(keys.tolist())) < len(keys)


def test_edit_weights_follow_edit_distance_more_closely():
    trees = sorted(TREES, key=lambda tree: tree.size)[:20]
    edits = [edit_distance(a, b) for i, a in enumerate(trees) for b in trees[:i]]

    def correlation(weights):
        rows = FragmentEmbedding(weights=weights).fit(TREES).encode(trees)
        squares = np.square(rows[:, None] - rows).sum(axis=2)
        return np.corrcoef(edits, squares[np.tril_indices(len(rows), -1)])[0, 1]

    assert correlation("edits") > correlation(None) + 0.03


@pytest.mark.parametrize(
    ("weights", "pinned"),
    [("idf", [2.491, 7.915, 8.341, -6.683]), ("edits", [-7.416, -0.697, 2.758, 2.407])],
)
def test_learned_vectors_are_pinned_stored_and_free_of_order(
    weights, pinned, tmp_path, monkeypatch
):
    embedding = FragmentEmbedding(4, 3, weights=weights).fit(iter(TREES))
    vectors = embedding.encode(TREES)
    np.testing.assert_allclose(vectors[7], pinned, atol=1e-3)
    embedding.save(tmp_path / "embedding")
    monkeypatch.setattr("treevec.search.fragments.TREES_PER_CHUNK", 7)
    again = FragmentEmbedding(4, 3, weights=weights).fit(TREES[::-1])
    for other in FragmentEmbedding.load(tmp_path / "embedding"), again:
        np.testing.assert_array_equal(other.encode(TREES[::-1])[::-1], vectors)


def test_a_full_vocabulary_keeps_the_commonest(monkeypatch):
    monkeypatch.setattr(vocabulary, "MOST_KEPT", 3)
    monkeypatch.setattr(vocabulary, "MOST_COUNTED", 20)
    trees = [Tree(label) for n in range(300) for label in ("a", "bc"[n % 2], str(n))]
    entries = FragmentEmbedding(weights="idf").fit(trees)._vocabulary.entries
    assert sorted(entries["value"]) == [150, 150, 300]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FragmentEmbedding(weights="tfidf"), "choose idf or edits"),
        (lambda: FragmentEmbedding(ignore="names,comments"), "cannot ignore 'comments'"),
        (lambda: FragmentEmbedding(weights="idf").encode(TREES), "call fit"),
        (lambda: FragmentEmbedding(weights="idf").fit([]), "no trees"),
        (lambda: FragmentEmbedding(ignore="names").encode(TREES), "treebank.mrg.*only code has"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake()


def test_a_script_is_code():
    pair = [treevec.loads(f"#!/usr/bin/python\n{name} = 1")[0] for name in "xy"]
    for ignore in "names", "literals":
        before, after = FragmentEmbedding(ignore=ignore).encode(pair)
        assert (before == after).all() == (ignore == "names")
