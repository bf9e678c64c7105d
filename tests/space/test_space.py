import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances
from strategies import chain, fan, noisy, trees
from synthetic import treebank

import treevec
from treevec import Tree, TreeSpace, TreevecError
from treevec._plumbing.storage import read_stored, write_stored
from treevec.search import edit_distance

CORPUS = list(dict.fromkeys(treebank(1500)))
SMALL = [tree for tree in CORPUS if 10 <= tree.size <= 30]
TRAINING, HELD_OUT = SMALL[60:], SMALL[:60]


@pytest.fixture(scope="module")
def space():
    return TreeSpace().fit(TRAINING)


def facts(tree):
    """Its root, its edges, and its labels' numbers of children."""
    nodes = [node for _, node in tree.walk()]
    edges = {(node.label, child.label) for node in nodes for child in node.children}
    return {tree.label, *edges, *((node.label, len(node.children)) for node in nodes)}


def assert_well_formed(results, corpus):
    seen = set().union(*map(facts, corpus))
    assert all(facts(result.tree) <= seen and not result.exact for result in results)


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_own_vectors_are_exact_with_unseen_words(space, kind):
    assert not set().union(*map(facts, HELD_OUT)) <= set().union(*map(facts, TRAINING))
    vectors = space.encode(HELD_OUT).astype(kind)
    for rows in vectors, vectors.tolist():
        assert [(r.tree, r.exact) for r in space.decode(rows)] == [(t, True) for t in HELD_OUT]


@settings(max_examples=40)
@given(trees(max_leaves=4))
def test_any_small_tree_comes_back(space, tree):
    [result] = space.decode(space.encode([tree]))
    assert (result.tree, result.exact, result.confidence) == (tree, True, 1)


def test_near_vectors_are_nearer_trees_than_a_bag_of_labels_gives(space):
    stored = TRAINING[:300]
    edits = np.array([[edit_distance(query, tree) for tree in stored] for query in HELD_OUT])
    near = edits <= np.sort(edits)[:, [9]]

    def recall(rows):
        tops = pairwise_distances(rows[300:], rows[:300]).argsort()[:, :10]
        return np.take_along_axis(near, tops, axis=1).mean()

    bags = DictVectorizer().fit_transform(Counter(t.preorder()[0]) for t in stored + HELD_OUT)
    assert recall(space.encode(stored + HELD_OUT)) > recall(bags) + 0.05


def test_every_other_vector_gives_a_well_formed_tree_that_is_not_exact(space):
    vectors, random = space.encode(TRAINING[:8]), np.random.default_rng(0)
    odd = [np.zeros(1024), np.full(1024, 1e30), -vectors[0], 3 * vectors[0], vectors.mean(axis=0)]
    noise = random.normal(size=(3, 1024)) * [[1e-9], [1], [100]]
    results = space.decode([*odd, *noise, *(vectors[:4] + vectors[4:]) / 2], effort=0.1)
    assert_well_formed(results, TRAINING)
    assert max(result.confidence for result in results) < 0.5


def test_a_change_to_any_part_of_a_vector_is_not_exact(space):
    changed = space.encode(TRAINING[:1]) + 1e-4 * np.eye(1024)[[0, 5, 600, 635, 700, 1023]]
    assert [(r.tree, r.exact) for r in space.decode(changed)] == [(TRAINING[0], False)] * 6


def test_noisy_vectors_give_their_trees_with_confidence(space):
    results = space.decode(noisy(space.encode(TRAINING[:20]), 20))
    right = [r for r, tree in zip(results, TRAINING, strict=False) if r.tree == tree]
    assert len(right) >= 16 and np.median([result.confidence for result in right]) > 0.8


def test_a_midpoint_lies_between_its_ends(space):
    firsts, seconds = TRAINING[:20], TRAINING[20:40]
    middles = space.decode((space.encode(firsts) + space.encode(seconds)) / 2)
    between = [
        max(edit_distance(middle.tree, a), edit_distance(middle.tree, b)) < edit_distance(a, b)
        for middle, a, b in zip(middles, firsts, seconds, strict=True)
    ]
    assert sum(between) >= 17


def test_a_linear_model_predicts_trees_that_it_never_saw():
    words = [f"{a} {v} {b}" for a in "abcde" for v in ("likes", "sees") for b in "fghij"]
    meanings = treevec.loads(
        "".join("({1} (who {0}) (whom {2}))".format(*w.split()) for w in words)
    )
    is_new = np.arange(50) % 7 == 0
    known = [tree for tree, new in zip(meanings, is_new, strict=True) if not new]
    space = TreeSpace().fit(known)
    counts = CountVectorizer(token_pattern=r"\S+").fit_transform(words)
    ridge = Ridge().fit(counts[~is_new], space.encode(known))
    assert [r.tree for r in space.decode(ridge.predict(counts[is_new]))] == meanings[::7]


def test_results_depend_on_neither_batch_nor_threads_nor_order_of_fitting(space):
    vectors = space.encode(TRAINING * 2, threads=2)
    assert vectors[3].tobytes() == space.encode(TRAINING[3], threads=1).tobytes()
    assert TreeSpace().fit(reversed(TRAINING)).fingerprint == space.fingerprint
    rows = [vectors[0], (vectors[1] + vectors[2]) / 2, vectors[3], vectors[4] * 0.9]
    assert space.decode(rows, threads=2) == [space.decode(row, threads=1)[0] for row in rows]
    assert space.decode(np.zeros((0, 1024))) == [] and space.encode([]).shape == (0, 1024)


@pytest.mark.parametrize("large", [chain(3000), fan(700), Tree("S", CORPUS[:20])])
def test_a_large_tree_is_refused_or_goes_in_parts(space, large):
    with pytest.raises(TreevecError, match=r"tree 1 would not come back.*larger dim.*lossy=True"):
        space.encode([TRAINING[0], large])
    parts = space.encode_parts(large)
    result = space.decode_parts(parts)
    assert (result.tree, result.exact) == (large, True)
    assert not space.decode_parts(parts[:-1]).exact
    assert not any(result.exact for result in space.decode(parts[:2], effort=0))


def test_a_stored_or_pickled_space_is_the_same(space, tmp_path):
    space.save(tmp_path / "space")
    vectors = space.encode(HELD_OUT[:3])
    rows = [*vectors, vectors.mean(axis=0)]
    for other in treevec.load(tmp_path / "space"), pickle.loads(pickle.dumps(space)):
        assert other.encode(HELD_OUT[:3]).tobytes() == vectors.tobytes()
        assert other.decode(rows) == space.decode(rows)
    treevec.save_vectors(vectors, tmp_path / "v", space)
    with pytest.raises(TreevecError, match="another codec"):
        treevec.load_vectors(tmp_path / "v", TreeSpace(seed=1).fit(TRAINING[:9]))


def test_the_file_holds_counts_and_no_tree(tmp_path):
    """These corpora have no tree in common, but the same nodes and neighbours."""
    frame = "(S (X {}) (Y (Z (W {}))))"
    for name, pairs in ("one", ["ac", "bd"]), ("other", ["ad", "bc"]):
        corpus = treevec.loads("".join(frame.format(*pair) for pair in pairs))
        TreeSpace().fit(corpus).save(tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("edges", 1, 10**6), ("edges", 0, -1), ("nodes", 1, 2**40), ("nodes", 2, 0)],
)
def test_a_grammar_that_the_core_could_not_trust_is_refused(space, tmp_path, name, column, value):
    space.save(tmp_path / "space")
    stored = read_stored(tmp_path / "space")
    rows = stored.tensors[f"grammar.{name}"].copy()
    rows[0, column] = value
    write_stored(
        tmp_path / "bad", replace(stored, tensors=stored.tensors | {f"grammar.{name}": rows})
    )
    with pytest.raises(TreevecError, match="damaged"):
        treevec.load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: TreeSpace(64), "dim must be a whole number of at least 128"),
        (lambda _: TreeSpace().encode(TRAINING), "not fitted"),
        (lambda _: TreeSpace().fit([]), "no trees"),
        (lambda space: space.decode(np.zeros(512)), "512.*1,?024"),
        (lambda space: space.decode(np.full(1024, np.nan)), "row 0"),
        (lambda space: space.decode(np.zeros(1024), effort=-1), "effort"),
    ],
)
def test_mistakes_are_named(space, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(space)


@pytest.mark.parametrize("corpus", [[Tree("a")], [chain(40)], [fan(300)], [chain(3, "end")]])
def test_a_corpus_of_one_odd_tree_still_gives_well_formed_trees(corpus):
    noise = np.random.default_rng(0).normal(size=(3, 128)) * [[0], [1], [1000]]
    assert_well_formed(TreeSpace(128).fit(corpus).decode(noise, effort=0), corpus)
