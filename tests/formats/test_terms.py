import pytest

from treevec import Tree, TreevecError, dumps, loads


def nested(node):
    return Tree(node) if isinstance(node, str) else Tree(node[0], map(nested, node[1:]))


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("f(a, g(b))", ["f", "a", ["g", "b"]]),
        ("f()", ["f", ""]),
        ("+(-1.5, x', _)", ["+", "-1.5", "x'", "_"]),
        ("_(a)", ["_", "_", "a"]),
        ("eat(agent = * cat)", ["_", "eat", ["agent = * _", "cat"]]),
        ("* cat(nmod . on = mat)", ["* _", "cat", ["nmod . on = _", "mat"]]),
        ("f(arg_1 = g(b), op = +)", ["_", "f", ["arg_1 = _", "g", "b"], ["op = _", "+"]]),
        ("f(x = (a, b))", ["_", "f", ["x =", "a", "b"]]),
        ("city(new york)", ["city", ["_ _", "new", "york"]]),
        ("say('a,  (b) = c')", ["say", ["'_  _ = _'", "a,", "(b)", "c"]]),
        ("and(x >= 3, =(a, b))", ["and", ["_ >= _", "x", "3"], ["=", "a", "b"]]),
        ("f([1, 2, 3], [a], [], {b})", ["f", ["[]", *"123"], ["[]", "a"], "[]", ["{}", "b"]]),
        ("f([g(a), [b, c]])", ["f", ["[]", ["g", "a"], ["[]", "b", "c"]]]),
        ("f(x = ['a (b)', c])", ["_", "f", ["x = _", "[]", ["'_ _'", "a", "(b)"], "c"]]),
        ("f({k: [a, b]})", ["f", ["{}", ["_ []", "k:", "a", "b"]]]),
        ("f({k:'a,b'})", ["f", ["{}", "k:'a,b'"]]),
        ("NP[sg](x[0], L[L[int]], m[1, 2])", ["NP[sg]", "x[0]", "L[L[int]]", ["m[]", "1", "2"]]),
        ("f('a).% b')", ["f", ["'_ _'", "a).%", "b"]]),
    ],
)
def test_shapes_are_detected_and_written_back(text, shape):
    assert loads(text) == [nested(shape)]
    assert dumps(nested(shape), format="terms") == text + "\n"


def test_prolog_facts_end_in_a_full_stop():
    text = "%% farm\nfeeds(ana, 'St. Owl').\nrain.\nlist([a]) . % it's short\n"
    assert loads(text) == loads("feeds(ana, 'St. Owl')\nrain\nlist([a])")
    assert loads("etc.\nf(3.)", format="terms") == [Tree("etc."), Tree("f", [Tree("3.")])]


def test_blanks_do_not_count():
    assert loads("eat ( agent  =\t*  cat , b, [ ], [ c ] )") == loads("eat(agent=* cat,b,[],[c])")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("f(a", "1 '\\(' open"),
        ("f(a))", "column 5"),
        ("f(a,)", "column 5"),
        ("f(,a)", "column 3"),
        ("f(a) AND g(b)", "'AND g'"),
        ("f('a)", "quote"),
        ("f([a, b)", "column 8"),
        ("f(a, b])", "column 7"),
        ("f([a, b", "1 '\\[' open"),
    ],
)
def test_faults_name_their_place(text, cause):
    with pytest.raises(TreevecError, match=f"line 2.*{cause}"):
        loads(f"ok(a)\n{text}\n")


@pytest.mark.parametrize("text", ["trees.mrg", "See the notes (page 3)", "Notes\nare (not) here"])
def test_prose_is_not_taken_for_terms(text):
    with pytest.raises(TreevecError, match="cannot tell"):
        loads(text)


def test_cogs_is_written_back_the_same(shared):
    rows = (shared / "data" / "cogs" / "gen-dev.tsv").read_text().splitlines()
    text = "".join(row.split("\t")[1] + "\n" for row in rows)
    assert dumps(loads(text), format="terms").replace(" ", "") == text.replace(" ", "")
