import pickle

import numpy as np
import pytest

import treevec
from treevec import CompactCodec, Tree, TreevecError


@pytest.fixture(scope="module")
def generations(treebank):
    """So narrow that some vectors only just decode."""
    codecs = [CompactCodec(96).fit(treebank[:5])]
    for start in range(5, 55, 5):
        codecs.append(codecs[-1].extend(treebank[start : start + 5]))
    return codecs


def test_every_generation_s_vectors_decode_as_before(generations, treebank, tmp_path):
    generations[-1].save(tmp_path / "codec")
    newest = treevec.load(tmp_path / "codec")
    assert newest.ancestors == tuple(codec.fingerprint for codec in generations[:-1])
    for codec in generations:
        vectors = codec.encode(treebank, lossy=True)
        exact = [
            row for row, result in enumerate(codec.decode(vectors, effort=0.2)) if result.exact
        ]
        assert len(exact) > 30
        assert [(r.tree, r.exact) for r in newest.decode(vectors[exact])] == [
            (treebank[row], True) for row in exact
        ]


def test_an_ancestor_is_kept_whole_and_its_spellings_pass_guidance(treebank):
    old, tree = CompactCodec(128).fit(treebank[:30]), Tree("NP", [Tree("aardvark")])
    new = old.extend([tree]).partial_fit(treebank)
    _, kept = new._lineage.models()
    np.testing.assert_array_equal(kept.counts.neighbours, old._model.counts.neighbours)
    np.testing.assert_array_equal(kept.geometry.fillers, old.geometry.fillers)
    [result] = new.decode(old.encode([tree]), labels="known", effort=0)
    assert (result.tree, result.exact) == (tree, True)


def test_old_labels_keep_their_bits_even_at_a_new_arity(treebank):
    old, wide = CompactCodec(256).fit(treebank[:30]), Tree("NP", [Tree("the")] * 9)
    before = old.encode([*treebank[:30], wide])
    new = old.extend([*treebank[30:], wide])
    assert (
        new.encode([*treebank[:30], wide]).tobytes()
        == before.tobytes()
        == old.encode([*treebank[:30], wide]).tobytes()
    )
    assert len(new.alphabet.symbols(treebank[50])) < len(old.alphabet.symbols(treebank[50]))
    assert new._model.separation == old._model.separation


def test_files_open_down_the_generations_but_not_up(generations, treebank, tmp_path):
    old, new = generations[0], generations[3]
    for codec, name in (old, "old"), (new, "new"):
        treevec.save_vectors(codec.encode(treebank[:2]), tmp_path / name, codec)
    assert treevec.load_vectors(tmp_path / "old", new).shape == (2, 96)
    with pytest.raises(TreevecError, match="extends this one"):
        treevec.load_vectors(tmp_path / "new", old)


def test_parts_and_scores_carry_over_too(generations, treebank):
    old, new, tree = (
        generations[0],
        pickle.loads(pickle.dumps(generations[4])),
        Tree("DOC", treebank[:12]),
    )
    result = new.partial_fit(treebank).decode_parts(old.encode_parts(tree))
    assert (result.tree, result.exact) == (tree, True)
    assert new.log_likelihood(old.encode(treebank[7], lossy=True), treebank).argmax() == 7


def test_extending_by_nothing_new_changes_no_vector(codec, treebank):
    assert (
        codec.extend([]).fingerprint == codec.extend(treebank[:3]).fingerprint == codec.fingerprint
    )
