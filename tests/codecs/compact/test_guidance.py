from copy import deepcopy

import numpy as np
import pytest
from strategies import noisy

from treevec import CompactCodec, Tree, TreevecError, load, loads
from treevec.codecs.compact.cores.interface import AS_ENCODED, CoreGuidance


def labels_of(tree):
    return set(tree.preorder()[0])


def inner_edges(tree):
    nodes = [node for _, node in tree.walk()]
    return {
        (n.label, i, child.label)
        for n in nodes
        for i, child in enumerate(n.children)
        if child.children
    }


def right(results, trees):
    return sum(result.tree == tree for result, tree in zip(results, trees, strict=True))


def test_a_tree_s_own_labels_rescue_it_from_noise(codec, treebank):
    vectors, own = noisy(codec.encode(treebank), -2), list(map(labels_of, treebank))
    guided = codec.decode(vectors, labels=own, effort=0.2)
    assert all(labels_of(result.tree) <= labels for result, labels in zip(guided, own, strict=True))
    lost, still_lost = (
        60 - right(r, treebank) for r in (codec.decode(vectors, effort=0.2), guided)
    )
    assert lost > 8
    assert still_lost <= lost / 2


def test_guidance_keeps_clean_trees_exact(core_name, codec, treebank):
    odd = [Tree("NP", [Tree("the")] * 9), Tree("unseen", [Tree("é" * 20), Tree("")])]
    codec, batch = deepcopy(codec), treebank[38:43] + odd
    results = codec.decode(codec.encode(batch), labels=(labels_of(tree) for tree in batch))
    assert [(r.tree, r.exact) for r in results] == [(tree, True) for tree in batch]
    assert all(
        r.exact for r in codec.decode(codec.encode(treebank[:4]), labels="known", grammar=True)
    )


def test_known_labels_leave_no_invented_one(codec, treebank):
    vectors, known = codec.encode(treebank), set(codec.alphabet.labels)
    rows = np.r_[vectors[:15] + vectors[15:30], vectors[40:]]
    assert not all(labels_of(result.tree) <= known for result in codec.decode(rows, effort=0))
    assert all(
        labels_of(r.tree) <= known for r in codec.decode_arrays(rows, labels="known", effort=0.2)
    )


def test_a_tree_that_breaks_the_rules_never_comes_back(core_name, codec, treebank):
    codec, seen = deepcopy(codec), set().union(*map(inner_edges, treebank[:40]))
    tree = loads("(NP (VP (NP (S (DT the)))) (NN dog))")[0]
    [result] = codec.decode(codec.encode([tree]), grammar=True, effort=0)
    assert not inner_edges(tree) <= seen
    assert inner_edges(result.tree) <= seen
    assert not result.exact
    [result] = codec.decode(codec.encode([tree]), labels={"never seen", "NP"}, effort=0)
    assert labels_of(result.tree) <= {"never seen", "NP"}
    assert (result.exact, result.confidence < 0.5) == (False, True)


def test_the_grammar_acts_inside_the_search(core_name):
    codec = CompactCodec(256).fit(loads("(S (A x) (B y)) (T (B x) (A y))"))
    model, trees = codec._model, loads("(S (A x) (B y)) (S (B x) (B y))")
    request = AS_ENCODED._replace(effort=0.0, guide=CoreGuidance(grammar=model.grammar.keys))
    answers = model.core.decode(codec.encode(trees), request)
    assert answers.figures["exact"].tolist() == [1, 0]
    assert answers.of(1)[1] != codec.alphabet.symbol_of("B", 1)


def test_the_grammar_takes_in_old_labels_at_new_arities(treebank, tmp_path):
    CompactCodec(512).fit(treebank[:20]).extend(treebank[20:]).save(tmp_path / "codec")
    codec = load(tmp_path / "codec")
    assert right(codec.decode(codec.encode(treebank), grammar=True), treebank) == 60


def test_no_candidate_for_a_blend_is_trusted(treebank):
    codec = CompactCodec(512).fit(treebank)
    assert codec.candidates(codec.encode(treebank[11:13]).mean(axis=0))[0].confidence < 0.1


def test_candidates_are_distinct_ordered_and_often_hold_the_right_tree(codec, treebank):
    vectors, rescued = noisy(codec.encode(treebank), 0), 0
    for vector, tree, result in zip(vectors, treebank, codec.decode(vectors), strict=True):
        if result.tree != tree and rescued < 2:
            found = codec.candidates(vector, k=5)
            scores = codec.log_likelihood(vector, [each.tree for each in found])
            assert len({each.tree for each in found}) == 5
            assert (np.diff(scores) <= 0).all()
            assert sum(each.confidence for each in found) <= 1 + 1e-6
            rescued += tree in [each.tree for each in found]
    assert rescued >= 2


def test_a_clean_vector_s_first_candidate_is_its_tree(codec, treebank):
    found = codec.candidates(codec.encode(treebank[:1]), k=3)
    assert [(each.tree == treebank[0], each.exact) for each in found] == [
        (True, True),
        *[(False, False)] * 2,
    ]
    assert codec.log_likelihood(codec.encode(treebank[5:6]), treebank).argmax() == 5
    assert codec.log_likelihood(np.ones(1024), []).shape == (0,)


def test_a_timeout_cuts_the_search_short_and_spares_easy_vectors(core_name, codec, treebank):
    codec = deepcopy(codec)
    vectors = codec.encode(treebank[:2])
    assert all(result.exact for result in codec.decode(vectors, timeout=600))
    assert not any(result.exact for result in codec.decode(vectors, timeout=1e-7, effort=1000))


def test_the_arrays_hold_the_same_trees(codec, treebank):
    batch = codec.decode_arrays(codec.encode(treebank * 5), threads=2)
    assert list(batch) == codec.decode(codec.encode(treebank * 5)) == batch[:]
    assert batch[-1].tree == treebank[-1]
    assert len(set(batch.labels)) == len(batch.labels) > len(codec.alphabet.labels)
    nodes = slice(*batch.offsets[45:47])
    labels = [batch.labels[number] for number in batch.label_ids[nodes]]
    assert Tree.from_preorder(labels, batch.child_counts[nodes]) == treebank[45]
    assert len(codec.decode_arrays([], labels="known")) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "NP"}, "labels is 'NP'"),
        ({"labels": []}, "at least one"),
        ({"labels": [["a"]]}, "1 items for 2 vectors"),
        ({"labels": [["a"], []]}, "row 1"),
        ({"labels": [["a"], [1]]}, "row 1"),
        ({"labels": [["a"], "b"]}, "row 1"),
        ({"grammar": "yes"}, "True or False"),
        ({"timeout": 0}, "positive number"),
    ],
)
def test_mistakes_are_named(codec, options, message):
    with pytest.raises(TreevecError, match=message):
        codec.decode(np.ones((2, 1024)), **options)
