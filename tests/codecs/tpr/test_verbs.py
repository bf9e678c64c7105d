import numpy as np
import pytest

import treevec
from treevec import TPRCodec, Tree, TreevecError, loads
from treevec._plumbing import hashing
from treevec.codecs.tpr import roles

[TREE] = loads("(S (NP (D the) (N dog)) (VP (V saw) (NP (D the) (N cat))))")


@pytest.fixture(params=[False, True], ids=["paper", "chained"])
def codec(request):
    return TPRCodec(60, 100, chained=request.param).fit([TREE])


def test_a_tree_is_the_sum_of_its_fillers(codec):
    def is_last(path):
        return not path or path[-1] + 1 == len(TREE.at(path[:-1]).children)

    nodes = [
        codec.filler(n.label, len(n.children), path=p, last=is_last(p)) for p, n in TREE.walk()
    ]
    np.testing.assert_allclose(sum(nodes), codec.encode([TREE])[0], atol=1e-6)


def test_labels_paths_and_children_are_read_at_any_scale(codec):
    [vector] = 1e-6 * codec.encode([TREE])
    for path, node in TREE.walk():
        assert (
            codec.label_at(vector, path) == codec.label_at(vector, path, linear=True) == node.label
        )
    assert codec.paths_of(vector, "the") == [(0, 0, 0), (1, 1, 0, 0)]
    assert (codec.child(vector, 1) == codec.encode([TREE.children[1]])).all()
    with pytest.raises(TreevecError, match="no node at path"):
        codec.label_at(vector, (2,))
    with pytest.raises(TreevecError, match="'fox' was not in the trees"):
        codec.filler("fox", 0)


def test_chained_roles_are_stored_pinned_and_told_apart(tmp_path):
    chained = TPRCodec(chained=True).fit([TREE])
    chained.save(tmp_path / "codec")
    [result] = treevec.load(tmp_path / "codec").decode(chained.encode([TREE]))
    assert result.exact and result.tree == TREE
    assert chained.fingerprint != TPRCodec().fit([TREE]).fingerprint
    np.testing.assert_allclose(
        TPRCodec(2, chained=True).role((0, 1)), [0.7126, -0.70157], atol=1e-5
    )


def test_chained_roles_hash_bytes_in_proportion_to_depth(monkeypatch):
    hashed, shake = [], hashing.shake_256
    for module in hashing, roles:
        monkeypatch.setattr(module, "shake_256", lambda key: hashed.append(len(key)) or shake(key))

    def work(depth):
        chain = Tree.from_preorder(["a"] * (depth + 1), [1] * depth + [0])
        hashed.clear()
        TPRCodec(4, 4, chained=True).fit([chain]).encode([chain], lossy=True)
        return sum(hashed)

    assert work(2000) < 10.5 * work(200)


def test_a_diagnosis_names_the_cause_or_none(codec):
    assert codec.diagnose(TREE).startswith("none")
    assert "'fox' was not in the trees" in codec.diagnose(Tree("S", [Tree("fox")]))
    assert "raise max_arity" in codec.diagnose(Tree("S", [Tree("dog")] * 128))


def test_large_trees_and_narrow_codecs_are_doubted():
    trees = [TREE, Tree("S", [TREE] * 4)]
    assert TPRCodec()._doubts(trees).tolist() == [False, True]
    assert TPRCodec(filler_dim=20)._doubts(trees).all()


def test_labels_rescue_trees_from_a_crowded_vocabulary():
    trees = [Tree(f"p{n}", [Tree(f"a{n}"), Tree(f"b{n}")]) for n in range(300)]
    codec = TPRCodec(20, 4).fit(trees)
    vectors, own = codec.encode(trees[:40], lossy=True), [tree.preorder()[0] for tree in trees[:40]]

    def whole(**options):
        return treevec.score(trees[:40], [r.tree for r in codec.decode(vectors, **options)]).whole

    assert whole() == whole(labels="known") < 20 and whole(labels=own) > 30
    for result in codec.decode(vectors, labels={"p0", "a0", "unseen"}):
        assert set(result.tree.preorder()[0]) <= {"p0", "a0"} and not result.exact
    for labels, message in (
        (own[1:], "39 items for 40"),
        (["?"], "saw none"),
        ("p0", "a collection"),
    ):
        with pytest.raises(TreevecError, match=message):
            codec.decode(vectors, labels=labels)
