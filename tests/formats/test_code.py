import gzip
import random
import shutil
import subprocess

import pytest

from treevec import Tree, TreevecError, dumps, loads, read, write
from treevec.formats import limits
from treevec.formats.code import kind_of
from treevec.formats.code.languages import LANGUAGES

# Each has what depends on layout in its language; then its functions, with their lines.
SAMPLES = {
    "java": (
        "class A { // é\n A() { i = - -j; }\n abstract void no();\n <T> String f(List<List<T>> x)"
        " { return \"a  b\\n\" + ' '; } }",
        {"A.A": 2, "A.f": 4},
    ),
    "javascript": (
        "(function () {\nconst f = x => `a ${x}  b`\nif (a) b = {}\nelse c++\n"
        "class K { m() { return <p>hi {1 .x} there</p> /* c */ } }\n})()",
        {"f": 2, "K.m": 5},
    ),
    "typescript": (
        "interface I { a: 1\n b: `x ${2}` }\nfunction f<T>(x?: T): T[] { return [x!] }",
        {"f": 3},
    ),
    "tsx": ('const V = (p: P) => <a b="c">\n  d\n</a>;', {"V": 1}),
    "c": (
        "#include <a.h>\n#define F(x) x \\\n  + 1 \\\n\n#define G (x)\n#if A // c\nint a;\n#else\n"
        "int b;\n#endif\nchar *f(void) { return a->b / *c; }",
        {"f": 11},
    ),
    "cpp": (
        'struct S { int m() const { return 1; } };\nint &S::n() { return R"x( a )x"[0]; }',
        {"S.m": 1, "S::n": 2},
    ),
    "go": (
        "package p\nconst (\n\ta = iota\n\tb\n)\nfunc (t *T) f() {\n\tswitch {\n\tcase a:\n"
        "\t\tx++ // c\n\t\ty()\n\t}\n}",
        {"T.f": 6},
    ),
    "rust": (
        "#![allow(x)]\n/// Doc\nimpl T { fn f<'a>(x: &'a str) { m!(r#\"a \"#, 'b'); } }",
        {"T.f": 3},
    ),
    "csharp": ('class A {\n  int F() => $"{a}".Length;\n}', {"A.F": 2}),
    "php": (
        "<p><?php\nclass A { function m() { return 1; } }\nfunction f() {}",
        {"A.m": 2, "f": 3},
    ),
    "ruby": ("class A\n  def m(x)\n    x -1\n  end\nend", {"A.m": 2}),
    "bash": ('f() {\n  a=1 echo "$a"b\n}', {"f": 1}),
    "python": ("class A:\n    def m(self):\n        pass", {"A.m": 2}),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_files_and_functions_come_back(language, tmp_path, caplog):
    text, functions = SAMPLES[language]
    path = tmp_path / f"a{LANGUAGES[language].extensions[0]}"
    path.write_text(text, "utf-8")
    for options in ({}, {"functions": True}):
        trees = read(path, format="code", **options)
        write(trees, copy := path.with_stem("b"), format="code")
        assert read(copy, format="code", **options) == trees
    assert {tree.origin.id: tree.origin.line for tree in trees} == functions
    assert not caplog.text


def test_the_shape_has_no_layout_and_tells_names_from_literals():
    [tree] = loads("x = 1 // one", language="javascript")
    assert tree.preorder()[0] == (
        *("javascript", "program", "expression_statement", "assignment_expression"),
        *("identifier", "x", "=", "number", "1", "comment", "// one"),
    )
    assert loads("\n  x=1\n\n// one\n", language="javascript") == [tree]
    kinds = [kind_of(label) for label, arity in zip(*tree.preorder(), strict=True) if arity]
    assert kinds == [None, None, None, None, "names", "literals", "docstrings"]


def test_what_is_written_reads_like_code():
    text = "int f(int a, int b) {\n    if (a > b) {\n        return g(a[0], -b);\n    }\n}\n"
    assert dumps(loads(" ".join(text.split()), language="c"), format="code") == text


def test_however_a_file_is_saved(tmp_path):
    text = SAMPLES["java"][0]
    for data in (
        text.encode("utf-16"),
        gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")),
    ):
        (tmp_path / "A.JAVA").write_bytes(data)
        assert read(tmp_path / "A.JAVA") == loads(text, language="java")


def test_what_the_grammar_cannot_read_is_kept_with_a_warning(caplog):
    text = "int a;\nint  f( {\n"
    assert dumps(loads(text, language="c"), format="code") == text
    assert "line 2: the c grammar" in caplog.text


@pytest.mark.parametrize("language", LANGUAGES)
def test_damaged_files_come_back_too(language):
    chance, text = random.Random(0), SAMPLES[language][0]
    for at in chance.sample(range(len(text)), 20):
        trees = loads(text[:at] + chance.choice("\"'{(\\\n@") + text[at + 1 :], language=language)
        assert loads(dumps(trees, format="code"), language=language) == trees


def test_a_header_is_c_or_cpp_and_an_extension_must_suit(tmp_path):
    (tmp_path / "a.h").write_text("int f(void);")
    (tmp_path / "b.h").write_text("template <class T> struct S {};")
    assert [tree.label for tree in read(tmp_path)] == ["c", "cpp"]
    with pytest.raises(TreevecError, match=r"end the name in \.c,"):
        write(read(tmp_path / "a.h"), tmp_path / "a.java")
    write(read(tmp_path), f"{tmp_path}/out/", format="code")
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.*")) == ["a.h", "b.h"]


def test_a_script_beside_a_corpus_and_settings_beside_code(tmp_path):
    (tmp_path / "a.json").write_text("[]")
    (tmp_path / "a.sh").write_text("f() { :; }")
    assert read(tmp_path) == [Tree("[]")]
    (tmp_path / "b.go").write_text("package p\nfunc g() {}")
    with pytest.raises(TreevecError, match="several formats"):
        read(tmp_path)
    assert [tree.origin.id for tree in read(tmp_path, functions=True)] == ["f", "g"]
    assert [tree.label for tree in read(tmp_path, language="go")] == ["go"]


def test_depth_limits_and_refusals(monkeypatch):
    deep = loads("x = " + "[" * 3000 + "]" * 3000, language="javascript")
    assert loads(dumps(deep, format="code"), language="javascript") == deep
    with pytest.raises(TreevecError, match="--language"):
        loads("x = 1", format="code")
    for tree in (Tree("java"), Tree("S", [Tree("a")]), Tree("c", [Tree("x", [Tree("y")])])):
        with pytest.raises(TreevecError, match="jsonl"):
            dumps(tree, format="code")
    monkeypatch.setattr(limits, "MAX_TOKENS", 5)
    with pytest.raises(TreevecError, match=r"5 tokens.*limit"):
        loads("x = [1, 2, 3]", language="javascript")


@pytest.mark.parametrize(
    ("language", "text", "ids"),
    [
        (
            "csharp",
            "int Top() { int Inner() => 1; }\nclass M { static implicit operator int(M m) => 1; }",
            ["Top", "M.operator int"],
        ),
        (
            "cpp",
            "struct A { operator const char*() const { } ~A() try { } catch (...) { }"
            "A(A&) = default; };\nA::A() try : v(1) { } catch (...) { }\n"
            "int& A::operator()(int) { }\nA::operator long() { }\nvoid M<K,\n V>::h() { }",
            [
                "A.operator const char*",
                "A.~A",
                "A::A",
                "A::operator()",
                "A::operator long",
                "M<K, V>::h",
            ],
        ),
        ("c", "int (*f(int x))(int) { }\nint (g)(int x) { }", ["f", "g"]),
        ("go", "func (M[K, V]) H() {}\nfunc ( a * A ) I() {}", ["M[K, V].H", "A.I"]),
        ("ruby", "class A\n def f; end\n def *(x) = 1\nend", ["A.f", "A.*"]),
        ("typescript", "f(1).g = () => 1; const h = (() => 2) as F;", ["f(1).g", "h"]),
    ],
    ids=lambda value: value if value in list(LANGUAGES) else "",
)
def test_functions_of_every_form_are_found_and_named(language, text, ids):
    trees = loads(text, language=language, functions=True)
    assert [tree.origin.id for tree in trees] == ids
    assert loads(dumps(trees, format="code"), language=language, functions=True) == trees


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize("directive", ["#define X", "#define F(a)", "#define X /* c */", "#pragma"])
@pytest.mark.parametrize("blanks", [" ", "\t", " \\\n", "\\\n"])
def test_blanks_after_a_directive_change_nothing(language, directive, blanks):
    [tree] = loads(f"{directive}{blanks}\nint a = 1;\n", language=language)
    assert [tree] == loads(f"{directive}\nint a = 1;\n", language=language)
    assert "init_declarator" in tree.preorder()[0]


@pytest.mark.parametrize("tokens", ["a <- b", "a < - b", "10px", "10 px", '"a"b', "& 'static str"])
def test_a_rust_macro_keeps_its_tokens(tokens):
    assert tokens in dumps(loads(f"m!({tokens});", language="rust"), format="code")


def test_blanks_in_a_raw_string_stay():
    text = 'auto s = R"(\n#define X \n)";\n'
    assert dumps(loads(text, language="cpp"), format="code") == text


COMPILED = {
    "rust": (
        ["rustc", "--crate-type=lib", "--emit=metadata"],
        "macro_rules! m { ($t:ty, $l:lifetime) => { pub fn f<$l>(x: $t) -> &'static str {"
        "'a: loop { break 'a x } } } }\nm!(&'static str, 'b);",
    ),
    "c": (["cc", "-fsyntax-only"], "#define Q \nint a = 1;\nint f(void) { return Q a - -a; }"),
    "cpp": (["c++", "-fsyntax-only"], "struct A { int v; A() try : v(1) { } catch (...) { } };"),
    "javascript": (["node", "--check"], "let a = 1\nif (a) a++\nelse a = `x ${1 .x}`\n"),
}


@pytest.mark.parametrize("language", COMPILED)
def test_the_compiler_takes_what_is_written(language, tmp_path):
    command, text = COMPILED[language]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    path = tmp_path / f"a{LANGUAGES[language].extensions[0]}"
    write(loads(text, language=language), path)
    subprocess.run([*command, path], cwd=tmp_path, check=True)
