"""No tree is lost without a word: refusals, diagnoses, `dim="auto"`, and parts."""

import random
import re
from copy import deepcopy

import numpy as np
import pytest
from strategies import chain, fan, noisy
from synthetic import treebank

import treevec
from treevec import CompactCodec, Origin, Tree, TreevecError


def letters(count, seed=0):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz", k=count))


def caterpillar(depth):
    return Tree.from_preorder(
        ["NP"] * depth + ["dog"] * (depth + 1), [2] * depth + [0] * (depth + 1)
    )


@pytest.fixture(scope="module")
def narrow(treebank):
    return CompactCodec(256).fit([*treebank, chain(1, "NP")])


@pytest.fixture(scope="module")
def lost(treebank):
    return {
        "size": Tree("S", treebank[:20]),
        "depth": chain(150, "NP"),
        "spelling": Tree(letters(600)),
    }


def test_encode_refuses_naming_trees_causes_and_a_width_that_holds_them(narrow, treebank, lost):
    batch = [treebank[0], lost["size"].with_origin(Origin("big.mrg", 7)), lost["spelling"]]
    with pytest.raises(TreevecError) as caught:
        narrow.encode(batch)
    assert re.match(r"tree 1 \(big.mrg:7\), tree 2 would .*size and spelling", str(caught.value))
    vectors = narrow.encode(batch, lossy=True)
    assert [result.exact for result in narrow.decode(vectors)] == [True, False, False]
    dim = int(re.search(r"dim=(\d+)", str(caught.value))[1])
    assert CompactCodec(dim).fit(treebank).encode(batch).shape == (3, dim)


def test_encode_refuses_just_the_trees_that_do_not_come_back(treebank):
    codec = CompactCodec(64).fit(treebank[:20])
    results = codec.decode(codec.encode(treebank, lossy=True))
    kept = [tree for tree, result in zip(treebank, results, strict=True) if result.exact]
    assert len(codec.encode(kept)) == len(kept) < len(treebank)
    for tree in set(treebank) - set(kept):
        with pytest.raises(TreevecError, match="would not come back"):
            codec.encode([tree])


def test_will_return_is_the_truth(treebank, lost):
    codec, batch = CompactCodec(64).fit(treebank[:20]), [*treebank, *lost.values()]
    expected = [result.exact for result in codec.decode(codec.encode(batch, lossy=True))]
    assert codec.will_return(iter(batch)).tolist() == expected
    assert 3 < expected.count(False) < 50
    assert codec.will_return([]).shape == (0,)


@pytest.mark.parametrize("cause", ["size", "depth", "spelling"])
def test_a_diagnosis_names_the_cause_and_settings_that_work(narrow, treebank, lost, cause):
    text = narrow.diagnose(lost[cause])
    assert text.startswith(f"{cause}:")
    settings = {
        name: float(value) for name, value in re.findall(r"(dim|decay|sibling)=([\d.]*\d)", text)
    }
    wider = CompactCodec(int(settings.pop("dim")), **settings).fit([*treebank, chain(1, "NP")])
    assert wider.will_return([lost[cause]]).all()
    assert narrow.diagnose(treebank[0]).startswith("none:")


def test_a_vector_is_diagnosed_by_itself(codec, treebank):
    [clean], large = codec.encode(treebank[:1], lossy=True), Tree("S", treebank[:30])
    vectors = {
        "none": clean,
        "empty": 0 * clean,
        "noise": noisy(clean[None], 25),
        "another codec": CompactCodec(1024, seed=5).fit(treebank).encode(treebank[:1], lossy=True),
        "part": codec.encode_parts(large)[1],
        "precision": codec.encode([chain(110, "NP")], lossy=True).astype("f2"),
    }
    assert {cause: codec.diagnose_vector(v).partition(":")[0] for cause, v in vectors.items()} == {
        c: c for c in vectors
    }
    assert "too large" in codec.diagnose_vector(codec.encode([large], lossy=True))


def test_auto_leaves_room_for_new_records():
    def record(seed):
        name, size = letters(14, seed), 3 + seed % 5
        fields = [Tree(f"key{n}", [Tree(letters(12, 100 * seed + n))]) for n in range(size)]
        return Tree("record", [Tree("name", [Tree(name)]), Tree("again", [Tree(name)]), *fields])

    records = list(map(record, range(80)))
    assert CompactCodec("auto").fit(records[:40]).will_return(records[40:]).all()


def test_a_tree_that_fits_is_one_part(codec, treebank):
    parts = codec.encode_parts(treebank[0])
    np.testing.assert_array_equal(parts, codec.encode(treebank[:1]))
    assert codec.decode_parts(parts) == codec.decode(parts)[0]


@pytest.mark.parametrize("dim", [64, 200, 1024])
@pytest.mark.parametrize("shape", ["forest", "fan", "chain", "caterpillar", "label"])
def test_any_tree_goes_through_any_width_in_parts(treebank, dim, shape):
    tree = {
        "forest": Tree("DOC", treebank),
        "fan": fan(1100 if dim > 200 else 70),
        "chain": chain(700, "NP"),
        "caterpillar": caterpillar(500),
        "label": Tree("木" + letters(1200 if dim > 200 else 100), [Tree("\ud800")]),
    }[shape]
    codec = CompactCodec(dim).fit(treebank)
    parts = codec.encode_parts(tree)
    result = codec.decode_parts(parts)
    assert (result.tree, result.exact, result.confidence) == (tree, True, 1)
    assert dim < 1024 or parts.size <= 12 * len(codec.alphabet.symbols(tree))


def test_parts_that_are_not_the_whole_are_never_exact(narrow, treebank):
    trees = [Tree("DOC", [*treebank[:20], Tree(word), *treebank[20:]]) for word in ("dog", "the")]
    parts, others = map(narrow.encode_parts, trees)
    differing, last = np.flatnonzero((parts != others).any(axis=1))[0], len(parts) - 1
    wrong = [np.delete(parts, row, 0) for row in (0, 2, last)]
    wrong += [np.insert(parts, row, parts[row], 0) for row in (0, 2, last)]
    wrong += [
        parts[::-1],
        parts[:1],
        parts[-1:],
        np.r_[parts, narrow.encode(treebank[:1])],
        narrow.encode(treebank[:2]),
    ]
    wrong.append(
        np.r_[parts[:differing], others[differing : differing + 1], parts[differing + 1 :]]
    )
    assert not any(r.exact or r.confidence > 0.5 for r in map(narrow.decode_parts, wrong))
    assert not any(result.exact for result in narrow.decode(parts))
    result = narrow.decode_parts(noisy(parts, 70))
    assert (result.tree, result.exact, result.confidence) == (trees[0], False, 1)


def test_the_reference_reads_and_writes_parts_too(narrow, treebank, monkeypatch):
    tree = chain(60, "NP")
    parts = narrow.encode_parts(tree)
    monkeypatch.setenv("TREEVEC_CORE", "numpy")
    slow = deepcopy(narrow)
    np.testing.assert_array_equal(slow.encode_parts(tree), parts)
    assert slow.decode_parts(parts).exact


def test_gains_that_leave_no_room_for_a_part_are_named(treebank):
    codec = CompactCodec(64, decay=0.01, sibling=0.01).fit(treebank)
    with pytest.raises(TreevecError, match="not even one node"):
        codec.encode_parts(treebank[0])
    with pytest.raises(TreevecError, match="no parts"):
        codec.decode_parts([])


def test_the_widest_codec_has_room_for_more_than_its_cache_of_roles(monkeypatch, treebank):
    monkeypatch.setattr(treevec.codecs.compact.cores.native, "MOST_FLOATS", 2**15)
    codec, tree = CompactCodec(4096).fit(treebank), Tree("DOC", treebank[:12])
    assert codec._model.core.limits[1] < tree.size
    assert codec.will_return([tree]).all()


def test_a_tree_that_defies_the_priors_is_decoded_to_be_sure():
    corpus = [tree for tree in treebank(600) if tree.size < 60]
    codec, chance = CompactCodec().fit(corpus), random.Random(0)
    tree = max(corpus, key=lambda tree: tree.size)
    nodes = [node for other in corpus for node in zip(*other.preorder(), strict=True)]
    arities = tree.preorder()[1]
    labels = [chance.choice([label for label, a in nodes if a == arity]) for arity in arities]
    _, risks = codec._encode_warily([tree, Tree.from_preorder(labels, arities)], 1)
    assert risks.doubted.tolist() == [False, True]
