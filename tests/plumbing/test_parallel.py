import threading
from itertools import count

import pytest

from treevec._plumbing.parallel import map_ahead, map_in_threads


def test_map_ahead_keeps_the_order_and_reads_only_a_little_ahead():
    source = count()
    results = map_ahead(lambda number: number * 2, source)
    assert [next(results) for _ in range(5)] == [0, 2, 4, 6, 8]
    assert next(source) == 7
    results.close()


def test_an_error_comes_in_its_turn():
    results = map_ahead(lambda number: 6 // number, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_ctrl_c_in_the_caller_stops_work_in_the_background():
    started, stopped = threading.Event(), threading.Event()

    def wait_to_be_stopped(_):
        started.set()
        stopped.wait(20)

    def items():
        yield 1
        started.wait(20)
        raise KeyboardInterrupt

    def work(item):
        return list(map_in_threads(wait_to_be_stopped, [item], 2, stop=stopped.set))

    with pytest.raises(KeyboardInterrupt):
        list(map_ahead(work, items()))
    assert stopped.is_set()
