"""Seeded fuzzing of the core. `make sanitize` runs this under AddressSanitizer and UBSan."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import treevec
from treevec import CompactCodec, Tree, TreevecError
from treevec._plumbing.cores import built_module
from treevec._plumbing.storage import read_stored, write_stored
from treevec.codecs.compact.cores.interface import AS_ENCODED

EXTREMES = [0, -0.0, 1e-45, 1e-38, 1e-20, 1, 1e19, 3e38, -3e38]
NOT_FINITE = [np.nan, np.inf, -np.inf]


def mangled(vectors, random, values):
    rows = vectors[random.integers(len(vectors), size=24)]
    rows[:4] = random.choice(values, (4, rows.shape[1]))
    rows[4:8] = random.choice(values, (4, 1))
    rows[8:12] *= random.choice([1e-42, 1e-30, 1e30, -1], (4, 1)).astype("f4")
    rows[12:16] = random.normal(size=(4, rows.shape[1]))
    for row in rows[16:]:
        row[random.integers(len(row), size=2)] = random.choice(values, 2)
    return rows


@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 64},
        {"dim": 77, "filler_dim": 5, "decay": 1, "sibling": 1},
        {"dim": 400, "filler_dim": 40, "decay": 0.01, "sibling": 0.01},
        {"dim": 1030},
    ],
    ids=str,
)
def test_any_vector_gives_a_tree(core_name, treebank, settings):
    codec, random = (
        CompactCodec(**settings).fit(treebank[:30]),
        np.random.default_rng(settings["dim"]),
    )
    rows = mangled(codec.encode(treebank, lossy=True), random, EXTREMES)[
        :: 6 if core_name == "numpy" else 1
    ]
    for guidance in ({}, {"labels": ["NP", "dog", "x" * 40], "grammar": True}):
        for result in codec.decode(rows, effort=0.02, timeout=0.5, **guidance):
            assert Tree.from_preorder(*result.tree.preorder()) == result.tree
            assert 0 <= result.confidence <= 1
            assert 0 <= result.residual <= 1


@pytest.mark.skipif(not built_module(), reason="needs the native core")
def test_the_core_itself_survives_what_decode_refuses(codec, treebank):
    rows = mangled(
        codec.encode(treebank, lossy=True), np.random.default_rng(0), NOT_FINITE + EXTREMES
    )
    with pytest.raises(TreevecError, match="NaN or infinity"):
        codec.decode(rows)
    answers = codec._model.decode(rows, AS_ENCODED._replace(effort=0.02), 1)
    assert not answers.figures["exact"][~np.isfinite(rows).all(axis=1)].any()


@pytest.mark.skipif(not built_module(), reason="needs the native core")
@pytest.mark.parametrize("limits", [(70, 3, 2, 3), (200, 7, 64, 50)])
def test_a_team_that_runs_out_of_memory_says_so(codec, treebank, limits):
    codec, batch = deepcopy(codec), [Tree("DOC", treebank[:9]), *treebank[:5]]
    codec._model.core.limits = limits
    for result, tree in zip(
        codec.decode(codec.encode(batch, lossy=True), effort=0.2), batch, strict=True
    ):
        assert result.tree == tree or (not result.exact and result.confidence < 0.9)


def altered(tensor, random):
    kind = random.integers(6 if tensor.size else 2)
    if kind == 0:
        return tensor[: random.integers(len(tensor) + 1)]
    if kind == 1:
        return tensor.astype(random.choice(["f4", "f8", "i4", "i8", "u1"]))[..., None][
            ..., : random.integers(2)
        ]
    if kind == 2:
        return random.permutation(tensor)
    tensor, is_float = tensor.copy(), tensor.dtype.kind == "f"
    values = (
        EXTREMES + NOT_FINITE
        if is_float
        else [-(2**31), -2, -1, 0, 1, 33, 34, 66, 300, 500, 2**31 - 1]
    )
    tensor.flat[random.integers(tensor.size)] = np.array(random.choice(values)).astype(tensor.dtype)
    return tensor


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_altered_tables_with_a_valid_checksum_are_refused_or_harmless(treebank, tmp_path):
    codec, random = (
        CompactCodec(64).fit(treebank[:4]).extend(treebank[4:6]),
        np.random.default_rng(0),
    )
    codec.save(tmp_path / "codec")
    stored, vectors, outcomes = (
        read_stored(tmp_path / "codec"),
        codec.encode(treebank[3:5], lossy=True),
        set(),
    )
    for _ in range(300):
        parameters, tensors = deepcopy(stored.parameters), dict(stored.tensors)
        if (name := random.choice([*tensors, "dim", "separation", "ancestors"])) in tensors:
            tensors[name] = altered(tensors[name], random)
        else:
            holder = parameters[name][0] if name == "ancestors" else parameters
            key = random.choice(list(holder)) if name == "ancestors" else name
            holder[key] = [-1, 0, 1, 3, 65, 72, 10**12, 0.5, "8", None][random.integers(10)]
        write_stored(tmp_path / "altered", replace(stored, parameters=parameters, tensors=tensors))
        try:
            loaded = treevec.load(tmp_path / "altered")
        except TreevecError as error:
            outcomes.add("refused" if "altered is damaged" in str(error) else str(error))
        else:
            rows = np.pad(vectors, ((0, 0), (0, loaded.dim - 64)))
            loaded.decode(
                np.r_[rows, loaded.encode(treebank[5:7], lossy=True)], effort=0.02, grammar=True
            )
            outcomes.add("harmless")
    assert outcomes == {"refused", "harmless"}
