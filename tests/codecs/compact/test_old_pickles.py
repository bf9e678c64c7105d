"""What release 0.2 pickled, when the compact codec's modules had other names."""

import pickle
from pathlib import Path

import pytest

from treevec import CompactCodec


@pytest.fixture
def old():
    return pickle.loads(
        (Path(__file__).parents[2] / "fixtures/version-2/compact.pickle").read_bytes()
    )


def test_a_codec_gives_the_same_vectors_and_trees(old):
    assert old["codec"].encode(old["trees"]).tobytes() == old["vectors"].tobytes()
    assert [result.tree for result in old["codec"].decode(old["vectors"])] == old["trees"]
    assert len(old["codec"].ancestors) == 1


def test_a_batch_holds_the_same_trees(old):
    assert [result.tree for result in old["batch"]] == old["trees"]
    assert old["batch"].exact.all()


def test_a_summary_fits_the_same_codec_and_takes_in_new_ones(old, tmp_path):
    summary = old["summary"]
    assert CompactCodec(64).fit_summary(summary).fingerprint == old["fingerprint_of_summary"]
    summary += CompactCodec.summarise(old["trees"])
    CompactCodec(64).fit_summary(summary).save(tmp_path / "summed")
    CompactCodec(64).fit(old["trees"] * 2).save(tmp_path / "fitted")
    assert (tmp_path / "summed").read_bytes() == (tmp_path / "fitted").read_bytes()
