import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from pgvector import HalfVector, Vector

import treevec
from treevec import TreevecError
from treevec.codecs.rows import as_rows

ROWS = np.random.default_rng(0).standard_normal((3, 40)).astype(np.float32)
HALF = ROWS.astype(np.float16)
TREES = treevec.loads("(S (NP dogs) (VP bark)) (S (NP cats) (VP chase (NP dogs))) (NP mice)")


def as_text(rows):
    """As PostgreSQL prints both types: the shortest decimals that name each float32."""
    return [f"[{','.join(map(str, row))}]" for row in rows.astype(np.float32)]


def as_objects(rows):
    return [(HalfVector if rows.dtype == np.float16 else Vector)(row) for row in rows]


FORMS = {
    "lists": lambda rows: rows.tolist(),
    "float32": lambda rows: rows.astype(np.float32),
    "text": as_text,
    "objects": as_objects,
    "fetched rows": lambda rows: [(vector,) for vector in as_objects(rows)],
    "fetched text": lambda rows: [(text,) for text in as_text(rows)],
    "pandas objects": lambda rows: pd.Series(as_objects(rows), index=[7, 8, 9]),
    "pandas lists": lambda rows: pd.Series(rows.tolist()),
    "pandas text": lambda rows: pd.Series(as_text(rows)),
    "pandas frame": lambda rows: pd.DataFrame({"vector": list(rows)}),
    "arrow lists": lambda rows: pa.array(rows.tolist()),
    "arrow chunks": lambda rows: pa.chunked_array([as_text(rows[:1]), as_text(rows[1:])]),
    "arrow fixed": lambda rows: pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1]),
    "tensor": lambda rows: torch.tensor(rows, requires_grad=True),
    "tensors": lambda rows: list(torch.tensor(rows, requires_grad=True)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("rows", "precision"), [(ROWS, 2**-24), (HALF, 2**-11)], ids=["32", "16"])
def test_every_form_gives_the_same_rows_and_precision(form, rows, precision):
    found, found_precision = as_rows(FORMS[form](rows), 40)
    assert (found.astype(np.float32) == rows).all() and found_precision == precision


@pytest.mark.parametrize("form", ["lists", "text", "objects", "arrow lists"])
def test_one_vector_alone_is_one_row(form):
    assert (as_rows(FORMS[form](HALF)[0], 40)[0].astype(np.float16) == HALF[:1]).all()


def test_a_float32_array_is_not_copied():
    assert as_rows(ROWS, 40)[0] is ROWS and np.shares_memory(as_rows(ROWS[0], 40)[0], ROWS)


def test_coarse_tensors_tell_their_precision_even_as_lists():
    coarse = torch.tensor(ROWS).bfloat16()
    assert as_rows(coarse, 40)[1] == as_rows(coarse.tolist(), 40)[1] == 2**-8
    assert as_rows(coarse.to(torch.float8_e4m3fn), 40)[1] == 2**-4


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_values_beyond_float32_are_not_taken_for_half(scale):
    assert as_rows(np.r_[1, ROWS[0, 1:].astype(float)] * scale, 40)[1] == 2**-24


@pytest.mark.parametrize(
    "codec",
    [treevec.TPRCodec(30, 40), treevec.SimplifiedRAAM(), treevec.CompactCodec(dim=128)],
    ids=lambda codec: type(codec).__name__,
)
def test_half_precision_as_floats_is_exact_only_for_the_right_tree(codec):
    vectors = codec.fit(TREES).encode(TREES)
    for scale in 1, 0.01:
        results = codec.decode(as_text((scale * vectors).astype(np.float16)))
        assert [(r.tree, r.exact) for r in results] == [(tree, True) for tree in TREES]
    blends = (vectors + 0.02 * np.roll(vectors, 1, axis=0)).astype(np.float16)
    assert not any(result.exact for result in codec.decode(blends.tolist()))


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (["[1,2]", None], "row 1: 'None' is no vector"),
        (["[1,2]", "[1,"], r"row 1: '\[1,' is no vector"),
        (["[1,2]", "[1,NaN]"], "row 1: it holds NaN"),
        ([[1, 2], [1, 2, 3]], "row 1: it has 3 numbers: give rows of width 2"),
        (pa.array([[1.0, 2.0], None]), "row 1"),
        (pa.array([[1.0, None]]), "row 0: it holds NaN"),
        ([["1", "2"]], "row 0: .* is no vector"),
        (np.ones((1, 2), complex), "real numbers"),
    ],
)
def test_a_bad_row_is_named(vectors, message):
    with pytest.raises(TreevecError, match=message):
        as_rows(vectors, 2)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="long doubles are doubles here")
@pytest.mark.parametrize("exponent", [-9000, 1500, 9000])
@pytest.mark.parametrize("codec", [treevec.CompactCodec(128), treevec.TPRCodec(20, 10)], ids=repr)
def test_long_doubles_beyond_the_range_of_doubles_decode(codec, exponent, tmp_path):
    trees = treevec.loads("(S (NP dogs) bark) (S run)")
    vectors = np.ldexp(codec.fit(trees).encode(trees).astype(np.longdouble), exponent)
    assert [(r.tree, r.exact) for r in codec.decode(vectors)] == [(tree, True) for tree in trees]
    with pytest.raises(TreevecError, match="row 0: it is beyond float64's range"):
        treevec.save_vectors(vectors, tmp_path / "vectors", codec)
