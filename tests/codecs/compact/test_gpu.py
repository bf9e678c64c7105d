"""The GPU's kernels and the Python around them: emulated, and on a card if there is one."""

import ctypes
import shutil
import sys
import time
import warnings
from copy import deepcopy
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from emulated_cupy import EmulatedCupy, compiled_emulator
from strategies import chain, fan, noisy

from treevec import CompactCodec, Tree, TreevecError
from treevec._plumbing.cores import native_kernels
from treevec.codecs.compact.cores.gpu import choice, kernels, self_check
from treevec.codecs.compact.cores.interface import AS_ENCODED
from treevec.codecs.compact.cores.reference.core import ReferenceCore

pytestmark = pytest.mark.skipif(not native_kernels(), reason="needs the native core")


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    if sys.platform != "linux" or not (compiler := shutil.which("c++")):
        pytest.skip("needs Linux and a C++ compiler")
    return compiled_emulator(tmp_path_factory.mktemp("emulator"), compiler)


@pytest.fixture
def unused_card(emulator, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(emulator))
    monkeypatch.setattr(choice, "_warned_of", set())
    return cupy


@pytest.fixture
def emulated(unused_card, monkeypatch):
    """Without the check on first use, which is slow in emulation and has tests of its own."""
    monkeypatch.setattr(self_check, "disagreement", lambda gpu: None)
    return unused_card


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
        cupy.asnumpy(codec.encode(batch, lossy=True, device="cuda")).tobytes()
        == codec.encode(batch, lossy=True).tobytes()
    )
    assert codec.encode([], lossy=True, device="cuda").shape == (0, dim)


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


def test_a_batch_is_cut_to_fit_the_card(emulator, emulated, monkeypatch, codec):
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
    with pytest.raises(TreevecError, match=r"^cupy is not installed.*\[cuda13\].*\[cuda12\]"):
        codec.decode(np.ones(1024), device="cuda")

    def no_driver():
        raise OSError("driver version is insufficient")

    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(None))
    cupy.cuda.runtime.getDeviceCount = no_driver
    with pytest.raises(TreevecError, match=r"^no GPU can be used \(driver.*device cpu$"):
        codec.encode([Tree("a")], device="cuda")


def test_a_card_is_compiled_for_and_checked_once(unused_card, codec):
    for _ in range(2):
        assert codec.decode(codec.encode([Tree("NP")]), device="cuda")[0].exact
    launches = [name for name in unused_card.launches if not name.endswith("bytes")]
    assert launches == ["compile", "encode", "decode", "decode", "decode"]


def with_old_cupy(cupy):
    cupy.__version__, cupy.cuda.Stream = "13.6.0", object


def with_failing_compiler(cupy):
    def compile():
        cupy.launches.append("compile")
        raise OSError("libnvrtc.so.12: cannot open shared object file")

    cupy.compile = compile


def with_altered_output(kernel, alter):
    def spoil(cupy):
        get_function = cupy.get_function

        def launch(grid, block, arguments):
            get_function(kernel)(grid, block, arguments)
            alter(arguments[-1].held)

        cupy.get_function = lambda name: launch if name == kernel else get_function(name)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_old_cupy, "CuPy 13.6.0 is older than 14"),
        (with_failing_compiler, "could not be compiled.*libnvrtc"),
        (with_altered_output("encode", lambda out: np.nextafter(out, 9, out=out)), "encodes"),
        (with_altered_output("decode", lambda out: np.put(out, 2, 0)), "decodes"),
        (with_altered_output("encode", lambda out: 1 / 0), "cannot run"),
    ],
)
def test_a_card_that_fails_is_an_error_if_asked_for_and_else_one_warning(
    unused_card, codec, spoil, message
):
    spoil(unused_card)
    on_card = unused_card.asarray(codec.encode([Tree("NP")]))
    with pytest.warns(RuntimeWarning, match=f"on the CPU.*{message}") as caught:
        results = [codec.decode(on_card)[0] for _ in range(2)]
    assert [(result.tree, result.exact) for result in results] == [(Tree("NP"), True)] * 2
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(TreevecError, match=message):
        codec.decode(on_card, device="cuda")
    assert unused_card.launches.count("compile") <= 1


class JaxArray:
    """It is on a card, has neither `cpu` nor `get`, and copies itself for NumPy."""

    def __init__(self, held):
        self.held = held

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, **options):
        raise BufferError("this type cannot be exported")

    def __array__(self, *_, **__):
        return self.held


@pytest.mark.parametrize("has_cupy", [False, True])
def test_an_array_that_cupy_cannot_take_is_copied_without_a_word(
    emulated, monkeypatch, codec, has_cupy
):
    monkeypatch.setitem(sys.modules, "cupy", emulated if has_cupy else None)
    with warnings.catch_warnings(action="error"):
        assert codec.decode(JaxArray(codec.encode([Tree("NP")])))[0].exact


def test_device_cpu_brings_a_cupy_array_back(cupy, codec):
    assert codec.decode(cupy.asarray(codec.encode([Tree("NP")])), device="cpu")[0].exact


@pytest.mark.parametrize("is_slow", [False, True])
def test_only_a_slow_compile_is_announced(emulated, monkeypatch, caplog, is_slow):
    monkeypatch.setattr(kernels, "QUIET_SECONDS", 0 if is_slow else 60)

    def compile():
        deadline = time.monotonic() + 20
        while is_slow and not caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)

    emulated.compile = compile
    kernels.compiled_kernels(emulated, 0)
    assert ("about a minute" in caplog.text) == is_slow


ADDED_BY_CUPY = ["-ftz=true", "--device-as-default-execution-space"]
"""To every module's options, beside the architecture: see cupy/cuda/compiler.py."""


@pytest.mark.parametrize(
    ("package", "architecture"),
    [("nvidia-cuda-nvrtc-cu12", "sm_80"), ("nvidia-cuda-nvrtc", "sm_90")],
)
def test_the_kernels_compile_with_an_old_nvrtc_and_a_new_one(package, architecture):
    try:
        files = [Path(file.locate()) for file in metadata.files(package)]
    except metadata.PackageNotFoundError:
        pytest.skip(f"needs {package}")
    _, nvrtc = (
        ctypes.CDLL(next(file for file in files if file.name.startswith(name)))
        for name in ("libnvrtc-builtins.so.", "libnvrtc.so.")
    )
    program, folder = ctypes.c_void_p(), kernels.source_folder()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), (folder / "cuda.cu").read_bytes(), b"cuda.cu", 0, None, None
    )
    options = [
        option.encode()
        for option in (*kernels.compiler_options(folder), *ADDED_BY_CUPY, f"-arch={architecture}")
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
