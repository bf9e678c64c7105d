import pytest

from treevec import loads
from treevec.learning.comparing import canonical, interval, node_f1


def are_same(one, other, unordered):
    return canonical(one, unordered) == canonical(other, unordered)


@pytest.mark.parametrize("unordered", [False, True])
def test_in_json_the_order_of_keys_never_matters_and_that_of_arrays_does(unordered):
    one, keys, items = loads('{"a": [1, 2], "b": 3}\n{"b": 3, "a": [1, 2]}\n{"a": [2, 1], "b": 3}')
    assert (are_same(one, keys, unordered), are_same(one, items, unordered)) == (True, False)


def test_only_the_order_of_siblings_is_ignored():
    one, reordered, other = loads("(f (g a b) c) (f c (g b a)) (f a (g b c))")
    assert [are_same(one, reordered, unordered) for unordered in (False, True)] == [False, True]
    assert not are_same(one, other, True)


def test_a_node_counts_if_the_labels_down_to_it_are_right():
    assert node_f1([loads("(f (g a) b) (f b (h a) c)")]) == pytest.approx(200 * 2 / 9)


def test_wilson_s_interval():
    assert interval(81, 100) == pytest.approx((0.7222, 0.8749), abs=1e-4)
