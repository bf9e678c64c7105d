from pathlib import Path

import pytest

import treevec
from treevec._plumbing.cores import built_module

TREEBANK = Path(__file__).parents[3] / "examples" / "treebank.mrg"
INSTRUCTION_SETS = (
    [k.instruction_set for k in built_module().runnable_kernels()] if built_module() else []
)


@pytest.fixture(scope="session")
def treebank():
    return treevec.read(TREEBANK)


@pytest.fixture(scope="session")
def codec(treebank):
    """Fitted on two thirds of the treebank, so the rest has unseen words."""
    return treevec.CompactCodec(dim=1024).fit(treebank[:40])


@pytest.fixture(params=[*INSTRUCTION_SETS, "numpy"])
def core_name(request, monkeypatch):
    """Codecs that first do work during the test use this core."""
    monkeypatch.setenv("TREEVEC_CORE", request.param)
    return request.param


@pytest.fixture(params=INSTRUCTION_SETS)
def native_core(request, monkeypatch):
    """The same without the NumPy core, for tests that compare with it."""
    monkeypatch.setenv("TREEVEC_CORE", request.param)
