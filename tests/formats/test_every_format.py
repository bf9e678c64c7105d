"""What holds for all formats: files as people save them, damage, size, and writing."""

import bz2
import gzip
import lzma
import pickle
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import trees

from treevec import Tree, TreevecError, dumps, loads, read, write
from treevec.formats import limits
from treevec.formats.base import Options
from treevec.formats.reading import options_like
from treevec.formats.source import Source
from treevec.formats.table import FORMATS

SAMPLES = {
    "brackets": "( (S (NP café)\n     (VP (V is) open)) )\n(X (, ,) (: ;))\n",
    "jsonl": '{"treevec":1,"labels":["café","a b"],"arities":[1,0]}\n' * 2,
    "conllu": "# id = 1\n1\tcafé\t_\tN\t_\t_\t2\tdep\t_\t_\n2\tis\t_\tV\t_\t_\t0\troot\t_\t_\n",
    "newick": "[&R] ((café:1.5,'b c')x,\n d);\n(e,f);\n",
    "json": '{\n "café": [1.5, "a\\n", null],\n "b": {}\n}\n',
    "xml": '<?xml version="1.0"?>\n<a k="v">café&amp;\n<b/><!-- c --></a>\n',
    "python": "import a\n\ndef f(x=1):\n    return 'café', [x.y]\n",
    "html": "<!DOCTYPE html>\n<title>café</title>\n<p hidden>a<br>b &amp c\n<p>d\n",
    "yaml": "# c\ncafé: &a [1.5, 'a']\nb:\n  - *a\n  - |\n    text\n  - x\n",
    "nexus": "#NEXUS\nbegin trees;\n translate 1 café, 2 'b c';\n tree t = (1:1.5,2);\nend;\n",
    "top": "[IN:FIND a [SL:PLACE café ] ]\n[IN:STOP ]\n",
    "sexp": '; c\n(say (café) "a\n(b)"\n  ((f) ()))\nx\n',
    "terms": "draw\neat ( agent = * café , nmod . on = f(a, 'b c') )\n",
}
SAVINGS = {
    "plain": str.encode,
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16"), preset=0),
}
# Code is told by its extension alone, and has tests of its own.
each_format = pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"code"}))


@each_format
def test_however_a_file_is_saved_or_named(format, tmp_path):
    expected = loads(SAMPLES[format], format=format)
    for saving, save in SAVINGS.items():
        names = [f"A{FORMATS[format].extensions[0].upper()}", "a.txt"]
        for name in names[:1] if format == "sexp" else names:  # which is never detected
            (tmp_path / name).write_bytes(save(SAMPLES[format]))
            assert read(tmp_path / name) == expected, (saving, name)


@each_format
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_an_encoding_is_never_guessed(format, encoding, tmp_path):
    path = tmp_path / f"a{FORMATS[format].extensions[0]}"
    path.write_bytes(SAMPLES[format].encode(encoding))
    assert read(path, encoding=encoding) == loads(SAMPLES[format], format=format)
    if (format, encoding) != ("xml", "utf-16-le"):  # which XML's own rules recognise
        with pytest.raises(TreevecError, match=f"{path.name}.*--encoding"):
            read(path)


@each_format
def test_a_block_of_markdown_is_named(format):
    with pytest.raises(TreevecError, match="Markdown"):
        loads(f"```{format}\n{SAMPLES[format]}```\n", format=format)


@each_format
def test_trees_know_their_origin(format, tmp_path):
    path = tmp_path / f"a{FORMATS[format].extensions[0]}"
    path.write_text(SAMPLES[format], "utf-8")
    lines = {
        "brackets": [1, 3],
        "jsonl": [1, 2],
        "newick": [1, 3],
        "terms": [1, 2],
        "top": [1, 2],
        "sexp": [2, 5],
        "yaml": [2],
        "nexus": [4],
    }
    trees = pickle.loads(pickle.dumps(read(path)))
    assert [tree.origin[:2] for tree in trees] == [(str(path), n) for n in lines.get(format, [1])]
    assert {tree.with_origin(None) for tree in trees} == set(trees)


@each_format
def test_a_folder_comes_back_from_a_folder(format, tmp_path):
    expected = loads(SAMPLES[format], format=format) * 2
    write(expected, f"{tmp_path}/out/", format=format)
    for name in ("README.md", "LICENSE", ".hidden.mrg", "notes.txt", "old.mrg~"):
        (tmp_path / "out" / name).write_text("These are not (the) trees.")
    assert read(tmp_path / "out") == expected


@each_format
def test_damage_gives_trees_or_our_error(format, tmp_path):
    chance, sample, path = random.Random(0), SAMPLES[format].encode(), tmp_path / "a.txt"
    pieces = [*(bytes([byte]) for byte in b"()[]{}<>'\",:;&#\\\t\n -0\0\xff"), b"", sample]
    pieces += [piece.encode() for piece in ("\x85", "\x1c", "/*", "=", "*", "1\t")]
    refused = 0
    for _ in range(300):
        data = sample
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data) + 1)
            data = data[:at] + chance.choice(pieces) + data[at + chance.choice([0, 1, 5, 999]) :]
        path.write_bytes(data)
        try:
            read(path, format=chance.choice([format, None]))
        except TreevecError as error:
            assert "a.txt" in str(error)
            refused += 1
        read(path, format=format, skip_bad=True)
    assert 0 < refused < 300


@each_format
@settings(max_examples=15)
@given(st.data())
def test_no_result_depends_on_where_blocks_end(format, data):
    ending = data.draw(st.sampled_from(["", "\n", "\n# the end", "\n; the end", " x y", "\n(a b"]))
    text = (SAMPLES[format].rstrip() + ending).replace(
        "\n", data.draw(st.sampled_from(["\n", "\r\n"]))
    )
    whole = text.encode()
    cuts = sorted(data.draw(st.sets(st.integers(1, len(whole) - 1), min_size=1)))

    def outcome(chunks):
        source = Source("a", iter([whole]), None)
        source._chunks, source._is_short, found = iter(chunks), False, []
        try:
            found.extend(FORMATS[format].read(source, Options()))
        except TreevecError as error:
            found.append(error)
        return [
            (each, each.origin) if isinstance(each, Tree) else (str(each), each.line)
            for each in found
        ]

    expected = outcome([whole])
    assert outcome(whole[a:b] for a, b in pairwise([0, *cuts, len(whole)])) == expected
    assert outcome(whole[at : at + 1] for at in range(len(whole))) == expected


MARKS = 'a|b c|{}|[]|"x"|1||@k|#comment|?p|+1|lemma|sentence|line|:lengths|Module|Call|Text|x=|;|\''
MARKS += "|:blocks|()|# ::|name|[&R]"


@each_format
@settings(max_examples=60)
@given(trees(st.sampled_from(MARKS.split("|")), max_leaves=5) | trees(max_leaves=5))
def test_any_tree_is_written_faithfully_or_refused(format, tree):
    try:
        text = dumps(tree, format=format)
    except TreevecError as error:
        assert format != "jsonl"
        assert "jsonl" in str(error)
        return
    kept = {
        "newick": {"branch_lengths": options_like([tree], [format]).branch_lengths},
        "nexus": {"branch_lengths": options_like([tree], [format]).branch_lengths},
    }
    assert loads(text.encode().decode(), format=format, **kept.get(format, {})) == [tree]


def chain(format, count):
    label = {"json": "[]", "yaml": "[]", "conllu": "dep X"}.get(format, "a")
    if format == "conllu":
        return Tree.from_preorder([label, "w"] * count, [2, 0] * (count - 1) + [1, 0])
    return Tree.from_preorder([label] * count, [1] * (count - 1) + [0])


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"python", "code", "html"}))
def test_depth_and_width_need_no_recursion(format):
    count = 100_000 if format in ("brackets", "jsonl") else 900 if format == "yaml" else 3_000
    deep = chain(format, count)
    wide = Tree(deep.label, [*chain(format, 1).children, *[chain(format, 1)] * count])
    for tree in (deep, wide):
        assert loads(dumps(tree, format=format), format=format) == [tree]


@each_format
@pytest.mark.parametrize(("limit", "word"), [("NODES", "nodes"), ("DEPTH", "deep")])
def test_limits(format, limit, word, monkeypatch):
    texts = {"python": "x = " + "-" * 50 + "1", "html": "<div>" * 50}
    text = texts.get(format) or dumps(chain(format, 50), format=format)
    monkeypatch.setattr(limits, f"MAX_{limit}", 10)
    with pytest.raises(TreevecError, match=f"{word}.*limit"):
        loads(text.rstrip(")\n") if format == "brackets" else text.rstrip(), format=format)


@each_format
@pytest.mark.parametrize(("limit", "word"), [("LABEL", "label"), ("TEXT", "line or document")])
def test_limits_on_text(format, limit, word, monkeypatch):
    monkeypatch.setattr(limits, f"MAX_{limit}", 1000)
    with pytest.raises(TreevecError, match=f"{word}.*limit"):
        loads(SAMPLES[format].replace("café", "c" * 200_000), format=format)
