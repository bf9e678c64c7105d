import pickle
from collections import defaultdict

import numpy as np
import pytest

from treevec import Tree, TreevecError, loads
from treevec.analysis import RoleDecomposition, Unseen

DIMS = {"filler_dim": 5, "role_dim": 4}
[TREE] = loads("(S (NP a b) c)")


def random_tree(rng, depth=2):
    arity = rng.integers(1, 4) if depth else 0
    return Tree(f"n{rng.integers(8)}", [random_tree(rng, depth - 1) for _ in range(arity)])


RNG = np.random.default_rng(0)
DIGITS = [RNG.integers(8, size=RNG.integers(1, 6)).tolist() for _ in range(1000)]
TREES = [random_tree(RNG) for _ in range(600)]


def made_by(scheme, structures):
    """Tensor products of random fillers and roles, through a random linear map and a bias."""
    rng = np.random.default_rng(1)
    fillers, roles = (defaultdict(lambda dim=dim: rng.standard_normal(dim)) for dim in (5, 4))
    sums = [
        sum(
            np.outer(roles[r], fillers[f]).ravel() for f, r in RoleDecomposition(scheme).bindings(s)
        )
        for s in structures
    ]
    return sums @ rng.standard_normal((20, 24)) + 100


def held_out_score(scheme, structures, vectors):
    model = RoleDecomposition(scheme, **DIMS).fit(structures[150:], vectors[150:])
    return model.score(structures[:150], vectors[:150])


@pytest.fixture(scope="module")
def fitted():
    vectors = made_by("bidirectional", DIGITS)
    return RoleDecomposition("bidirectional", 12, 6).fit(DIGITS, vectors), vectors


@pytest.mark.parametrize(
    ("scheme", "fillers", "roles"),
    [
        ("bag", "S NP a b c", [None] * 5),
        ("left-to-right", "a b c", [0, 1, 2]),
        ("right-to-left", "a b c", [2, 1, 0]),
        ("bidirectional", "a b c", [(0, 2), (1, 1), (2, 0)]),
        ("wickel", "a b c", [(None, "b"), ("a", "c"), ("b", None)]),
        ("path", "S NP a b c", [(), (0,), (0, 0), (0, 1), (1,)]),
        ("depth", "S NP a b c", [0, 1, 2, 2, 1]),
        ("parent", "S NP a b c", [None, "S", "NP", "NP", "S"]),
    ],
)
def test_each_scheme_s_bindings(scheme, fillers, roles):
    assert RoleDecomposition(scheme).bindings(TREE) == [*zip(fillers.split(), roles, strict=True)]


def by_parity(digits):
    return [(digit, place % 2) for place, digit in enumerate(digits)]


@pytest.mark.parametrize(
    ("scheme", "structures"),
    [(s, DIGITS) for s in ("left-to-right", "right-to-left", "bidirectional", "wickel", by_parity)]
    + [(scheme, TREES) for scheme in ("path", "depth", "parent")],
)
def test_the_true_scheme_is_found_and_shuffled_vectors_have_none(scheme, structures):
    vectors = made_by(scheme, structures)
    assert held_out_score(scheme, structures, vectors) > 0.99
    assert held_out_score("bag", structures, vectors) < (0.9 if scheme is by_parity else 0.6)
    shuffled = np.random.default_rng(2).permutation(vectors)
    assert abs(held_out_score(scheme, structures, shuffled)) < 0.03


def test_the_public_parts_give_the_prediction(fitted):
    model, _ = fitted
    assert (model.fillers[3].shape, model.map.shape) == ((12,), (6, 12, 24))
    terms = [
        np.einsum("r,f,rfw", model.role_vectors[role], model.fillers[filler], model.map)
        for filler, role in model.bindings([3, 1, 4])
    ]
    np.testing.assert_allclose(
        model.predict([[3, 1, 4], []]), [sum(terms) + model.bias, model.bias], 1e-5
    )


def test_replacing_a_binding_gives_the_edited_structure_s_vector(fitted):
    model, _ = fitted
    *_, before, after = made_by("bidirectional", [*DIGITS, [3, 1], [3, 7]])
    moved = model.replace(before, (1, (1, 0)), (7, (1, 0)))
    assert np.linalg.norm(moved - after) < 0.01 * np.linalg.norm(before - after)
    taken_out = model.replace([before], (1, (1, 0)), None)
    np.testing.assert_allclose(model.replace(taken_out, None, (1, (1, 0))), [before])


def test_the_unseen_are_counted_warned_of_and_not_zero(fitted):
    model, _ = fitted
    strange = [["x", 1], [1] * 7]
    assert model.unseen(strange) == Unseen(bindings=9, fillers=1, roles=7)
    with pytest.warns(UserWarning, match="of 9 bindings, 1 have an unseen filler and 7 an unseen"):
        found = model.predict(strange)
    mean = model.predict([[digit, 1] for digit in range(8)]).mean(axis=0)
    np.testing.assert_allclose(found[0], mean, 1e-4)


def test_a_seed_repeats_and_arrays_tensors_and_pickles_serve(fitted):
    torch = pytest.importorskip("torch")
    model, vectors = fitted
    tensors = [torch.tensor(digits) for digits in DIGITS]
    again = RoleDecomposition("bidirectional", 12, 6).fit(tensors, torch.tensor(vectors))
    rows = np.array([[1, 2], [3, 4]])
    assert (pickle.loads(pickle.dumps(again)).predict(rows) == model.predict(rows)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scale", "offset"),
    [(1, 1e12), (1e-200, 0), (1e200, 0), (1e-40, 1e-35), (1e300, -1e306), (np.longdouble(2), 1e15)],
)
def test_scale_and_offset_change_nothing(scale, offset):
    digits = DIGITS[:200]
    plain = made_by("left-to-right", digits)
    vectors = plain * scale + offset
    model = RoleDecomposition("left-to-right", **DIMS).fit(digits, vectors)
    assert 0.999 < model.score(digits, vectors) <= 1
    np.testing.assert_allclose((model.predict(digits) - offset) / scale, plain, atol=1)


def test_ordinary_vectors_give_float32(fitted):
    assert fitted[0].predict([[1]]).dtype == fitted[0].map.dtype == np.float32


def test_paths_are_roles_of_a_fitted_model():
    model = RoleDecomposition("path", **DIMS).fit(TREES[:99], made_by("path", TREES[:99]))
    roles = [role for tree in TREES[:99] for _, role in model.bindings(tree)]
    assert list(model.role_vectors) == list(dict.fromkeys(roles))
    before, after, strange = loads("(n0 (n1 n2)) (n0 (n1 n3)) (n0 (n1 (n1 (n1 n1))))")
    moved = model.replace(model.predict(before), ("n2", (0, 0)), ("n3", (0, 0)))
    np.testing.assert_allclose(moved, model.predict(after), 1e-5)
    assert model.unseen(strange) == Unseen(bindings=5, fillers=0, roles=2)


def test_deep_paths_are_fitted_without_being_written_out():
    deep = Tree.from_preorder(["n0"] * 15_001, [1] * 15_000 + [0])
    trees, vectors = [deep, *TREES[:5]], np.eye(6)
    model = RoleDecomposition("path", 2, 2).fit(trees, vectors)
    assert model.unseen(deep) == Unseen(bindings=15_001, fillers=0, roles=0)
    with pytest.raises(TreevecError, match="112,507,500 steps"):
        model.bindings(deep)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, v: RoleDecomposition("ltr"), "no role scheme 'ltr'"),
        (lambda m, v: RoleDecomposition().predict([TREE]), "not fitted"),
        (lambda m, v: RoleDecomposition().fit(DIGITS, v), "structure 0: roles='path' needs a tree"),
        (lambda m, v: RoleDecomposition(len).fit(DIGITS, v), r"\(filler, role\) pairs"),
        (lambda m, v: RoleDecomposition("bag").fit(DIGITS[:3], v[:3]), "too few"),
        (lambda m, v: RoleDecomposition("bag").fit(DIGITS, 0 * v), "do not vary"),
        (lambda m, v: RoleDecomposition("bag").fit(DIGITS, v * np.nan), "row 0: it holds NaN"),
        (lambda m, v: m.score(DIGITS, v[1:]), "1,000 structures but 999 vectors"),
        (lambda m, v: m.score(DIGITS, v[:, 1:]), "width 24"),
        (lambda m, v: m.predict([[1], "two words"]), "structure 1: it is the text"),
        (lambda m, v: m.predict([[[1]]]), "structure 0: unhashable"),
        (lambda m, v: m.replace(v, (1, 0), None), "did not see the role 0"),
    ],
)
def test_mistakes_are_named(fitted, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(*fitted)
