"""The GPU's kernels and the Python around them: emulated, and on a card if there is one."""

import ctypes
import shutil
import sys
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from emulated_cupy import EmulatedCupy, compiled_emulator
from strategies import chain, fan, noisy

from treevec import CompactCodec, Tree, TreevecError
from treevec._plumbing.cores import native_kernels
from treevec.codecs.compact.cores.gpu import card as cuda
from treevec.codecs.compact.cores.interface import AS_ENCODED
from treevec.codecs.compact.cores.reference.core import ReferenceCore

pytestmark = pytest.mark.skipif(not native_kernels(), reason="needs the native core")


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    if sys.platform != "linux" or not (compiler := shutil.which("c++")):
        pytest.skip("needs Linux and a C++ compiler")
    return compiled_emulator(tmp_path_factory.mktemp("emulator"), compiler)


@pytest.fixture
def emulated(emulator, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(emulator))
    return cupy


@pytest.fixture(params=["emulated", "card"])
def cupy(request):
    if request.param == "emulated":
        return request.getfixturevalue("emulated")
    cupy = pytest.importorskip("cupy")
    if not cupy.is_available():
        pytest.skip("needs a GPU")
    return cupy


@pytest.fixture(scope="module")
def small(treebank):
    """Some have unseen words."""
    return sorted(treebank[34:], key=lambda tree: tree.size)[:4]


@pytest.fixture
def codec(codec):
    """A copy, as a codec keeps the tables that it has put on a card."""
    return deepcopy(codec)


@pytest.mark.parametrize(("dim", "filler_dim"), [(77, 5), (1024, 16), (400, 40)])
def test_encoding_gives_the_same_bits(cupy, treebank, dim, filler_dim):
    codec = CompactCodec(dim, filler_dim=filler_dim).fit(treebank[:40])
    batch = [*treebank[38:43], fan(70), chain(60), Tree("")]
    assert (
        cupy.asnumpy(codec.encode(batch, device="cuda")).tobytes() == codec.encode(batch).tobytes()
    )
    assert codec.encode([], device="cuda").shape == (0, dim)


@pytest.mark.parametrize("backwards", [False, True])
def test_32_lanes_agree_with_the_reference(emulated, codec, small, backwards):
    emulated.backwards, model = backwards, codec._model
    vectors = np.r_[codec.encode(small[:2]), noisy(codec.encode(small[2:]), 12)]
    reference = ReferenceCore(model.dim, model.geometry, model.decoder_priors, model.separation)
    expected = reference.decode(vectors, AS_ENCODED._replace(effort=0.0))
    batch = codec.decode_arrays(emulated.asarray(vectors), effort=0)
    assert [result.tree for result in batch] == small
    assert [model.alphabet.tree(expected.of(row)) for row in range(4)] == small
    assert batch.exact.tolist() == [True, True, False, False]
    np.testing.assert_allclose(batch.residual, expected.figures["residual"], atol=1e-5)
    np.testing.assert_allclose(batch.confidence, expected.figures["confidence"], atol=0.03)
    assert emulated.floats_to_host == 0


def test_narrow_crowded_vectors_go_the_same_way_as_on_the_cpu(cupy, treebank, small):
    codec = CompactCodec(64, decay=0.85, sibling=0.9).fit(treebank)
    vectors = codec.encode(small)
    on_card, on_cpu = codec.decode(cupy.asarray(vectors)), codec.decode(vectors)
    assert [(r.tree, r.exact) for r in on_card] == [(r.tree, r.exact) for r in on_cpu]


def test_only_hard_rows_go_to_the_cpu(emulated, codec):
    batch = [Tree("NP"), chain(60, "NP"), Tree("VP")]
    results = codec.decode(emulated.asarray(codec.encode(batch)))
    assert [(r.tree, r.exact) for r in results] == [(tree, True) for tree in batch]
    assert emulated.floats_to_host == codec.dim


def test_a_batch_is_cut_to_fit_the_card(emulator, monkeypatch, codec):
    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(emulator, free_bytes=150_000))
    batch = [Tree(label) for label in ("NP", "VP", "S", "PP", "NN")]
    results = codec.decode(codec.encode(batch), device="cuda", labels=[[t.label] for t in batch])
    assert [result.tree for result in results] == batch
    assert cupy.launches.count("decode") == 3


@pytest.mark.parametrize(("dtype", "scale"), [("f2", 1), ("f8", 1e200)])
def test_other_types_are_exact(cupy, codec, small, dtype, scale):
    [result] = codec.decode(
        cupy.asarray((codec.encode(small[0])[0].astype("f8") * scale).astype(dtype))
    )
    assert (result.tree, result.exact) == (small[0], True)


def test_guidance_and_timeout_work(cupy, codec, small):
    vectors, labels = cupy.asarray(noisy(codec.encode(small[:1]), 10)), set(small[0].preorder()[0])
    assert codec.decode(vectors, labels=labels, grammar=True, timeout=60)[0].tree == small[0]
    assert codec.decode(vectors, timeout=1e-6)[0].tree.size < small[0].size


def test_mistakes_on_a_card_are_named(cupy, codec):
    with pytest.raises(TreevecError, match=r"row 1.*NaN"):
        codec.decode(cupy.asarray([[1.0] * 1024, [np.nan] * 1024]))
    with pytest.raises(TreevecError, match=r"\(2, 5\).*1024"):
        codec.decode(cupy.zeros((2, 5)))
    with pytest.raises(TreevecError, match="no cuda:99"):
        codec.decode(np.ones(1024), device="cuda:99")


def test_no_extra_no_driver_and_no_such_device_get_one_line(codec, monkeypatch):
    with pytest.raises(TreevecError, match=r'must be "cpu", "cuda"'):
        codec.decode(np.ones(1024), device="gpu")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(TreevecError, match=r"^cupy is not installed.*\[cuda\]"):
        codec.decode(np.ones(1024), device="cuda")

    def no_driver():
        raise OSError("driver version is insufficient")

    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(None))
    cupy.cuda.runtime.getDeviceCount = no_driver
    with pytest.raises(TreevecError, match=r"^no GPU can be used \(driver.*device cpu$"):
        codec.encode([Tree("a")], device="cuda")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_the_kernels_compile_with_nvrtc(architecture):
    roots = getattr(find_spec("nvidia"), "submodule_search_locations", ())
    if not (found := [file for root in roots for file in Path(root).rglob("libnvrtc.so.*")]):
        pytest.skip("needs NVRTC")
    nvrtc, program, folder = ctypes.CDLL(found[0]), ctypes.c_void_p(), cuda.source_folder()
    ctypes.CDLL(next(found[0].parent.glob("libnvrtc-builtins.so.*")))
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), (folder / "cuda.cu").read_bytes(), b"cuda.cu", 0, None, None
    )
    options = [
        option.encode() for option in (*cuda.compiler_options(folder), f"-arch={architecture}")
    ]
    status = nvrtc.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    assert (status, log.value.decode()) == (0, "")
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    assert size.value > 10_000
