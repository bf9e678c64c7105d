import ast
import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treevec import Tree, TreevecError, dumps, loads, read
from treevec.formats.reading import options_like

EVERYTHING = '''\
"""A docstring that is long enough to be split,  with  spaces, é and
    lines. """
from . import a as b, c
from ..d.e import *
import f.g
@decorator(1, *x, k=2, **y)
class A(B, metaclass=M):
    x: int
    (y): List[int] = []
    async def f(a, b=1, /, c: int = 2, *d, e, f=None, **g) -> None:
        global p, q
        async with a as (b, c), d: await e
        async for i in j: yield
        else: return [k async for k in l if m if n for o in p]
while not a < b <= c is not None: a += -1 ** 2; continue
else: del a[1:2, ::3], b.c
try: raise
except* (A, B) as e: raise C from e
finally: assert a and b or c, u"text"
if Pass: pass
elif (n := Text): Return, Module
x = y = lambda: {1, 1.0, 1j, 1e999, True, None, ..., "", b"", "None", "a()", "b=", "c[]", (), {}}
z = {**a, 1: f"{b!r:>{c}} and {d=}"}, {k: v for k, v in w}, a if b else c
match a:
    case None | True | 1 | "s" | A.b: pass
    case [a, *_, b] | {"k": a, **b} if c: pass
    case A(1, k=[]) as d: pass
    case _: pass
'''


def survives(code):
    back = dumps(loads(code, format="python"), format="python")
    return ast.dump(ast.parse(back)) == ast.dump(ast.parse(code))


@pytest.mark.parametrize(
    "code", [EVERYTHING, "", "# nothing\n", inspect.getsource(inspect.getclosurevars)]
)
def test_the_dump_survives(code):
    assert survives(code)


@given(
    st.text(max_size=40)
    | st.text('ab \n."\\é', min_size=24, max_size=40)
    | st.binary()
    | st.floats(0)
)
def test_any_constant_survives(value):
    assert survives(f"x = {value!r}")


def test_the_shape():
    [tree] = loads("def f(a, b=1):\n    g(a + 'x')\n    return", functions=True)
    assert tree.preorder() == (
        (
            *("FunctionDef", "f", "arguments", "a", "b", "defaults[]", "1"),
            *("Call", "g", "BinOp:Add", "a", '"x"', "Return()"),
        ),
        (4, 0, 3, 0, 0, 1, 0, 2, 0, 2, 0, 0, 0),
    )
    [tree] = loads("'Return the sum, or else zero.'", format="python")
    words = ["Return", "the", "sum", ", ", "or", "else", "zero", "."]
    assert tree == Tree("Module", [Tree("Text", map(Tree, words))])


def test_functions_and_methods_share_a_file():
    code = "def f():\n def inner(): pass\nclass A:\n if x:\n  async def g(): pass\nx = 1"
    trees = loads(code, functions=True)
    assert [tree.children[0].label for tree in trees] == ["f", "g"]
    assert loads(dumps(trees, format="python"), functions=True) == trees


def test_syntax_of_a_later_python_is_refused_by_name():
    with pytest.raises(TreevecError, match=r"no node is called 'Repeat'.*jsonl"):
        dumps(Tree("Module", [Tree("Repeat", [Tree("x")])]), format="python")


@pytest.mark.parametrize(
    ("code", "message"),
    [("x = 1\ndef f(:", "line 2: invalid syntax"), ("x = " + "-" * 100_000 + "1", "limit")],
    ids=["syntax", "depth"],
)
def test_faults(code, message):
    with pytest.raises(TreevecError, match=message):
        loads(code, format="python")


def test_the_declared_encoding_is_used(tmp_path):
    (tmp_path / "a.py").write_bytes("# coding: latin-1\né".encode("latin-1"))
    assert read(tmp_path / "a.py") == [Tree("Module", [Tree("é")])]


@pytest.mark.parametrize(
    "code",
    [
        "with ((a, b)): pass",
        "with (): pass",
        'u"a" f"{x}b"',
        pytest.param("x = " + "-".join("a" * 300) + ".b()" * 150, id="long chains"),
        "with ((a,)), (b, c) as d: pass",
        "f\"{'\xa0\t一'.join(a)}\\n\"",
    ],
)
def test_what_unparse_alone_would_change(code):
    back = dumps(loads(code, format="python"), format="python")
    assert ast.dump(ast.parse(back)) == ast.dump(ast.parse(code))


def test_an_indented_method():
    text = "\n    def f(self):\n        return {}\n"
    [tree] = loads(text.format("'''a\n    b'''"), functions=True)
    assert [tree] == loads("def f(self): return 'a\\n    b'", functions=True)
    assert tree.origin == (None, 2, "f")
    with pytest.raises(TreevecError, match="line 1: unexpected indent"):
        loads("  a = 1\nb = 2", format="python")


def test_too_many_tokens_are_refused_before_parsing(monkeypatch):
    monkeypatch.setattr("treevec.formats.limits.MAX_TOKENS", 10)
    assert loads("x = 'words in a string are one token, not many more than ten'")
    with pytest.raises(TreevecError, match=r"10 tokens.*limit"):
        loads("x = [1, 2, 3, 4, 5, 6")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_script_keeps_its_interpreter(line_end, tmp_path):
    text = "#!/usr/bin/env python3\ndef f():\n    pass\n"
    (path := tmp_path / "script.py").write_text(text, newline=line_end)
    assert dumps(read(path), format="python") == text
    assert read(path, columns=()) == loads("def f(): pass")
    assert read(path, functions=True) == loads("def f(): pass", functions=True)


def test_a_first_line_that_would_run_as_code_is_refused():
    [module] = loads("x = 1")
    with pytest.raises(TreevecError, match="shape"):
        dumps(Tree("#!", [Tree("python\nimport os"), module]), format="python")


@pytest.mark.parametrize("columns", [None, ()])
def test_a_query_keeps_its_first_line_only_if_the_stored_trees_did(columns):
    stored = loads("#!python\nx", columns=columns)
    assert loads("#!python\nx", columns=options_like(stored, ["python"]).columns) == stored
