import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from treevec import TPRCodec, TreevecError, read
from treevec.experiments import runner
from treevec.experiments.base import Run
from treevec.experiments.data import Data, read_word2vec
from treevec.experiments.haley_smolensky import inversions, sentences, tree_capacity

TREEBANK = Path(__file__).parents[2] / "examples" / "treebank.mrg"


@pytest.fixture
def tiny(tmp_path):
    """Runs an experiment to the end, claims and figure too, and gives its numbers."""

    def run(name, **data):
        [outcome] = runner.reproduce([name], tmp_path, Run("tiny", data=Data(**data), threads=1))
        assert outcome["claims"]
        return outcome["numbers"]

    return run


def test_the_sphere_has_the_share_and_variance_of_theory(tiny):
    samples = tiny("sphere")["samples"]
    # Archimedes: in three dimensions a band's share is its half height.
    assert samples[0]["exact_share"] == pytest.approx(np.sin(np.radians(2.5)))
    for sample in samples:
        assert sample["share"] == pytest.approx(sample["exact_share"], abs=0.015)
        assert sample["variance"] == pytest.approx(1 / sample["dim"], rel=0.04)


def test_random_bindings_come_back_when_sparse_and_not_when_crowded(tiny):
    for curve in tiny("random-bindings")["curves"]:
        sparse, crowded = curve["errors"]
        assert sparse == 0
        assert crowded > 0.3


def test_maximal_intrusion_follows_the_normal_tail(tiny):
    for point in tiny("intrusion")["points"]:
        tail = stats.norm.sf(point["ratio"] ** 0.5)
        assert point["type1"] == pytest.approx(tail, abs=3 * (tail / 1000) ** 0.5)
        assert point["type1"] <= point["type2"]
        assert tail < point["bound"]


def test_hashed_roles_vary_as_random_ones_do(tiny):
    numbers = tiny("role-variance")
    assert numbers["roles"] == (3**5 - 1) // 2
    assert numbers["variance"] == pytest.approx(1 / 200, rel=0.05)
    assert np.median([draw["hashed"] for draw in numbers["draws"]]) > 0.05


def write_word2vec(path, words, vectors):
    rows = vectors.astype("<f4")
    as_bytes = (
        np.ndarray.tobytes if ".bin" in path.name else lambda row: " ".join(map(str, row)).encode()
    )
    data = b"%d %d\n" % rows.shape + b"".join(
        b"%b %b\n" % (word.encode(), as_bytes(row)) for word, row in zip(words, rows, strict=True)
    )
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def test_distinct_orthogonal_words_come_back_and_repeated_ones_intrude(tiny, tmp_path, monkeypatch):
    words = [f"w{number}" for number in range(40)]
    file = write_word2vec(tmp_path / "words.txt", words, np.eye(40))
    corpus = [[*words[:19], "?"]] * 5 + [["w0"] * 25 + words[1:26]] * 2
    monkeypatch.setattr(sentences, "read_reuters", lambda every: corpus)
    monkeypatch.setattr(Data, "locate", lambda self, name: file)
    numbers = tiny("sentences")
    assert numbers["covered"] == pytest.approx(195 / 200)
    distinct, repeated = numbers["bins"][:2]
    assert (distinct["longest"], distinct["top1"]) == (20, 0)
    assert repeated["top1"] > repeated["top5"]


@pytest.mark.parametrize("name", ["words.txt", "words.bin", "words.bin.gz"])
def test_word2vec_files_are_read_in_both_layouts(name, tmp_path):
    words, vectors = ["café", "New_York"], np.array([[0.6, 0.8], [-1, 0]])
    fillers = read_word2vec(write_word2vec(tmp_path / name, words, vectors))
    np.testing.assert_allclose(fillers.vectors(words), vectors, atol=1e-7)


@pytest.mark.parametrize("text", ["", "a 1 2\n", "2 2\na 1 2\n", "2 2\na 1 2\nb 1\n"])
def test_a_broken_word2vec_file_is_named(text, tmp_path):
    (tmp_path / "words.txt").write_text(text)
    with pytest.raises(TreevecError, match=r"cannot read .*words\.txt after"):
        read_word2vec(tmp_path / "words.txt")


def test_trees_fail_in_narrow_roles_and_pass_in_wide_ones(tiny):
    numbers = tiny("tree-capacity", masc=TREEBANK)
    for cell in numbers["cells"]:
        assert cell["failed"] == (cell["role_dim"] == 4)
    assert not numbers["compact"][0]["failed"]


@pytest.mark.parametrize("reader", [inversions.by_oracle, inversions.by_magnitude])
def test_nearly_orthogonal_roles_need_no_flags(reader):
    trees = read(TREEBANK)[:5]
    assert reader(TPRCodec(role_dim=2000), trees, 100, 0)(trees) == 0
    assert reader(TPRCodec(role_dim=3), trees, 100, 0)(trees) > 0.1


def test_exact_roles_need_the_papers_width():
    assert tree_capacity.exact_width(98, 29) == pytest.approx(8.6e57, rel=0.005)
