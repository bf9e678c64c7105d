"""Paths, folders, detection and compression."""

import gzip
import os
import sys

import pytest

from treevec import Origin, Tree, TreevecError, dumps, iter_trees, loads, read, write
from treevec.formats import limits

AB = Tree("A", [Tree("b")])


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("(A b)", "brackets"),
        ("( (S (, ,) (: ;)\n(CD 1,000)))", "brackets"),
        ("( (: ;)\n)", "brackets"),
        ("My trees\n\n(S (A b))", "brackets"),
        ("(a,b);", "newick"),
        ("(a)b;", "newick"),
        ("('a b':1, 'c d':2) 'e f' ; ", "newick"),
        ("[1] (a, b);", "newick"),
        ("[1, 2]", "json"),
        ("[]", "json"),
        ('[\n"(A b)"\n]', "json"),
        ("<a>(A b)</a>", "xml"),
        ('"""Text."""\nx = [\n(1, 2)]', "python"),
    ],
)
def test_content_tells_the_format(text, format):
    assert loads(text) == loads(text, format=format)


@pytest.mark.parametrize("text", ["(A b);", "just words", "Notes\n(see below)\n", "Notes\n(a,b)"])
def test_doubt_asks_for_the_format(text):
    with pytest.raises(TreevecError, match=r"cannot tell .*--format"):
        loads(text)


def test_blank_input_has_no_trees():
    assert loads("") == loads(" \n") == []


def test_a_folder_is_read_in_code_point_order_at_any_depth(tmp_path):
    for name in ["b.mrg", "B.tree", "a/z.mrg", "license.mrg", ".git/x.mrg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"(F {name})")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    names = [tree.children[0].label for tree in read(tmp_path)]
    assert names == ["B.tree", "a/z.mrg", "b.mrg", "license.mrg"]


def test_a_folder_of_several_formats_needs_a_choice(tmp_path, caplog):
    write(AB, tmp_path / "a.mrg")
    (tmp_path / "stats.xml").write_text("<stats/>")
    with pytest.raises(TreevecError, match=r"brackets \(a.mrg\), xml \(stats.xml\).*--format"):
        read(tmp_path)
    assert read(tmp_path, format="brackets") == [AB]
    assert "passed over stats.xml" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folder: read(folder / "none.mrg"), "no file or folder"),
        (lambda folder: read("(A b)"), "use treevec.loads"),
        (lambda folder: read(folder), "no files of trees"),
        (lambda folder: read(folder, format="penn"), "unknown format 'penn'"),
        (lambda folder: read(__file__, encoding="hex"), "unknown encoding"),
        (lambda folder: loads(b"(A b)"), "takes a str"),
        (lambda folder: loads("(A b)", functions=True), "--functions .* is for python"),
        (lambda folder: write(AB, folder / "no" / "a.mrg"), "cannot write"),
        (lambda folder: dumps([Tree("a")] * 2, format="xml"), "write to a folder"),
    ],
)
def test_mistakes(tmp_path, call, message):
    with pytest.raises(TreevecError, match=message):
        call(tmp_path)


@pytest.mark.parametrize("name", ["a.mrg.gz", "A.NWK.GZ", "a.jsonl.xz"])
def test_compressed_files(tmp_path, name):
    path = tmp_path / name
    write([AB] * 1000, path)
    assert path.stat().st_size < 1000
    assert read(path) == [AB] * 1000
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TreevecError, match="cut short"):
        read(path)


def test_unpacking_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 100_000)
    (tmp_path / "a.mrg.gz").write_bytes(gzip.compress((b"(A b)" + b" " * 995) * 20_000))
    parsed = []
    with pytest.raises(TreevecError, match="unpacks to more than"):
        parsed.extend(iter_trees(tmp_path / "a.mrg.gz"))
    # How much sooner it stops depends on how far the gzip library reads ahead.
    assert 1000 * len(parsed) <= 200 * (tmp_path / "a.mrg.gz").stat().st_size < 15_000_000


def test_a_refused_write_leaves_the_earlier_file(tmp_path, caplog):
    path, trees = tmp_path / "a.mrg", [AB, Tree("a b"), AB]
    path.write_text("(earlier)")
    with pytest.raises(TreevecError, match="tree 1"):
        write(trees, path)
    with pytest.raises(TreevecError, match="not empty"):
        write(AB, tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["(earlier)"]
    write(trees, path, skip_bad=True)
    assert read(path) == [AB, AB]
    assert "skipped tree 1" in caplog.text


def test_an_empty_file_is_said_to_hold_no_trees_unless_it_is_a_module(tmp_path, caplog):
    caplog.set_level("INFO")
    for name in ("a.mrg", "a.py"):
        (tmp_path / name).touch()
    assert (read(tmp_path / "a.mrg"), read(tmp_path / "a.py")) == ([], [Tree("Module()")])
    assert caplog.messages == [f"{tmp_path / 'a.mrg'} holds no trees"]


def test_swapped_arguments_are_named():
    with pytest.raises(TreevecError, match=r"call write\(trees, path\)"):
        write("out.mrg", [AB])


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def test_a_folder_comes_back_under_its_own_names(tmp_path):
    names = ["pkg/__init__.py", "pkg/sub/a.b.pyi", "pkg/x.py.gz"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(loads(f"def f(): {name!r}\ndef g(): 1", format="python"), tmp_path / name)
    for functions in (False, True):
        trees, out = read(tmp_path / "pkg", functions=functions), tmp_path / f"{functions}"
        write(trees, f"{out}/")
        assert (files_in(out), read(out, functions=functions)) == (names, trees)


@pytest.mark.parametrize(
    ("origins", "format", "names"),
    [
        (["a.mrg", "b.txt", "a.mrg", None], None, ["00000003.mrg", "a.mrg", "b.txt"]),
        (["a.mrg", "b.nwk", "c.jsonl"], None, ["a.mrg", "b.nwk", "c.jsonl"]),
        (["a.mrg", "a.ptb.gz", "a.mrg"], "jsonl", ["a-00000001.jsonl", "a.jsonl"]),
        (["a.xml", "a.xml"], "xml", ["a-00000001.xml", "a.xml"]),
        (["a.nex", "a.nex", "b.nex", "a.nex"], None, ["a-00000003.nex", "a.nex", "b.nex"]),
        (["../../a.mrg", "/tmp/b.mrg", "c/../../d.mrg", "..", "/"], None, None),
        (["a", "a/b.mrg", "c\0.mrg", "d" * 300, "standard input", "."], None, None),
    ],
)
def test_no_origin_loses_a_tree_or_leads_out_of_the_folder(origins, format, names, tmp_path):
    trees = [Tree("A", [Tree(f"b{n}")]).with_origin(Origin(file)) for n, file in enumerate(origins)]
    (out := tmp_path / "in" / "out").mkdir(parents=True)
    write(trees, out, format=format)
    assert files_in(tmp_path) == [f"in/out/{name}" for name in names or files_in(out)]
    back = [tree for name in files_in(out) for tree in read(out / name)]
    assert sorted(back, key=repr) == trees


def test_a_refused_tree_leaves_no_folder(tmp_path):
    with pytest.raises(TreevecError, match="tree 1"):
        write([AB, Tree("a b")], f"{tmp_path}/out/")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_no_raw_escapes():
    screen, terminal = os.openpty()
    write(Tree("A", [Tree("\x1b[2J")]), os.ttyname(terminal))
    shown = os.read(screen, 100)
    os.close(screen), os.close(terminal)
    assert b"[2J" in shown
    assert b"\x1b" not in shown
