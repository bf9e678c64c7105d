from pathlib import Path

import pytest

import treevec

TREEBANK = Path(__file__).parents[3] / "examples" / "treebank.mrg"


@pytest.fixture(scope="session")
def treebank():
    return treevec.read(TREEBANK)


@pytest.fixture(scope="session")
def codec(treebank):
    """Fitted on two thirds of the treebank, so the rest has unseen words."""
    return treevec.CompactCodec(dim=1024).fit(treebank[:40])
