import numpy as np
import pytest

from treevec import TreevecError
from treevec.codecs.tpr import Fillers, bind, position_roles, unbind

rng = np.random.default_rng(0)
FILLERS, ROLES = rng.normal(size=(5, 7)), position_roles(5, 6)


def test_binding_sums_outer_products():
    expected = sum(np.outer(role, filler) for role, filler in zip(ROLES, FILLERS, strict=True))
    np.testing.assert_allclose(bind(FILLERS, ROLES), expected)


def test_fillers_intrude_by_the_cosine_of_their_roles():
    np.testing.assert_allclose(
        unbind(bind(FILLERS, ROLES), ROLES), (ROLES @ ROLES.T) @ FILLERS, atol=1e-6
    )


def test_exact_unbinding_has_no_intrusion():
    np.testing.assert_allclose(unbind(bind(FILLERS, ROLES), ROLES, exact=True), FILLERS, atol=1e-5)


def test_batches_broadcast():
    batch = np.stack([FILLERS, -FILLERS])
    np.testing.assert_allclose(unbind(bind(batch, ROLES), ROLES, exact=True), batch, atol=1e-5)


def test_position_roles_are_unit_vectors_that_do_not_depend_on_the_length():
    np.testing.assert_array_equal(position_roles(9, 6)[:5], ROLES)
    np.testing.assert_allclose(np.linalg.norm(ROLES, axis=1), 1, rtol=1e-6)
    assert not np.allclose(position_roles(5, 6, seed=1), ROLES)
    assert not bind(np.empty((0, 7)), position_roles(0, 6)).any()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_clean_up_ranks_by_cosine_not_length(scale):
    fillers = Fillers(["long", "near", "far"], [[100, 100], [1, 0.1], [-1, 0]])
    assert fillers.nearest(np.array([[1, 0]]) * scale, k=5) == [["near", "long", "far"]]


def test_a_random_filler_depends_on_its_label_and_seed_alone():
    alone = Fillers.random(["b"], 8).vectors(["b"])
    together = Fillers.random(["a", "b", "a"], 8)
    assert together.labels == ("a", "b")
    assert "a" in together and "c" not in together
    np.testing.assert_array_equal(together.vectors(["b"]), alone)
    assert not np.allclose(Fillers.random(["b"], 8, seed=1).vectors(["b"]), alone)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bind(FILLERS[:4], ROLES), "4 fillers but 5 roles"),
        (lambda: bind([[1, 2], [3]], ROLES), "one width"),
        (lambda: bind([[np.nan]], [[1]]), "finite"),
        (lambda: bind(np.ones((2, 1, 1)), np.ones((3, 1, 1))), "do not broadcast"),
        (lambda: unbind(np.ones((7, 6)), ROLES), "roles have width 6"),
        (lambda: unbind(np.ones((3, 2)), position_roles(4, 3), exact=True), "4 span only 3"),
        (lambda: Fillers(["a", "a"], np.eye(2)), "'a' is there 2 times"),
        (lambda: Fillers(["a"], np.eye(2)), "one row for each"),
        (lambda: Fillers(["a", "b"], [[1], [0]]), "'b' is all zeros"),
        (lambda: Fillers.random([], 4), "at least one label"),
        (lambda: Fillers.random("a b", 4), "split it"),
        (lambda: Fillers.random(["a"], 4).vectors(["z"]), "'z' has no filler"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(TreevecError, match=message):
        call()
