"""A file that crashes or exhausts a parser costs only itself."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from treevec import TreevecError, loads, read
from treevec.formats import code, html, worker

QUADRATIC_PYTHON = "x = 1\n" + "# a comment\n" * 20_000 + "y = 2\n"


def limit(monkeypatch, format, seconds=60, megabytes=500):
    monkeypatch.setattr(format, "_budget", lambda *_: worker.Budget(seconds, megabytes, "this"))


@pytest.mark.parametrize(
    ("language", "name", "text"),
    [
        (
            "python",
            "a.py",
            "".join(" " * depth + "if x:\n" for depth in range(511)) + " " * 511 + "'s'",
        ),
        ("ruby", "a.rb", f"x = <<{'A' * 1019}\nb\n{'A' * 1019}\n"),
    ],
    ids=["python", "ruby"],
)
def test_a_crash_costs_only_its_file(language, name, text, tmp_path, caplog):
    (tmp_path / name).write_text(text)
    (tmp_path / f"b{name}").write_text("x = 1\n")
    *others, last = read(tmp_path, language=language, skip_bad=True)
    assert [last] == loads("x = 1\n", language=language)
    assert others or f"{name}: the parser crashed" in caplog.text  # a later grammar may read it


def test_a_parse_that_takes_too_long_is_stopped(monkeypatch):
    limit(monkeypatch, code, seconds=0.2)
    with pytest.raises(TreevecError, match=r"needs more than 0 s, which is the limit"):
        loads(QUADRATIC_PYTHON, language="python")
    assert loads("x", language="python")


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux alone")
def test_a_parse_that_takes_too_much_memory_is_stopped(monkeypatch):
    limit(monkeypatch, code, megabytes=10)
    limit(monkeypatch, html, megabytes=10)
    with pytest.raises(TreevecError, match="more than 10 MB"):
        loads("a<" * 20_000, language="cpp")
    with pytest.raises(TreevecError, match="more than 10 MB"):
        loads("".join(f"<p><font color=c{n}>x" for n in range(1000)), format="html")


def test_ctrl_c_ends_the_parse_and_its_worker(monkeypatch):
    limit(monkeypatch, code, seconds=3)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell or a library may change it
    loads("x", language="python")
    process = worker._idle[-1].process
    main = threading.main_thread().ident
    threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        loads(QUADRATIC_PYTHON, language="python")
    assert process.returncode == -signal.SIGKILL


def test_a_worker_that_died_while_idle_is_replaced():
    expected = loads("x", language="go")
    os.kill(worker._idle[-1].process.pid, signal.SIGKILL)
    assert loads("x", language="go") == expected


def test_a_forked_child_starts_its_own_worker():
    expected = loads("x", language="go")
    parents = worker._idle[-1].process
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(loads, ["x"], {"language": "go"}) == expected
    assert loads("x", language="go") == expected
    assert worker._idle[-1].process is parents


def test_threads_do_not_mix_their_trees():
    texts = [f"x{number};" for number in range(50)]
    with ThreadPoolExecutor(2) as pool:
        trees = list(pool.map(lambda text: loads(text, language="c")[0], texts))
    assert [tree.preorder()[0][-2] + ";" for tree in trees] == texts


@pytest.mark.parametrize("executable", [None, "", "no-such-python"])
def test_a_missing_python_is_named(executable, monkeypatch):
    monkeypatch.setattr(worker, "_idle", [])
    monkeypatch.setattr(sys, "executable", executable)
    with pytest.raises(TreevecError, match=r"sys\.executable"):
        loads("x", language="go")


def test_what_python_prints_as_it_starts_is_no_reply(monkeypatch, tmp_path):
    expected = loads("x", language="go")
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='', flush=True); print('again')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    worker._stop_idle_workers()
    assert loads("x", language="go") == expected
