"""The native reader and writer of brackets, fuzzed against their Python twins."""

import logging
import random

import pytest

from treevec import Tree, TreevecError, dumps, loads
from treevec._plumbing.cores import VARIABLE, built_module
from treevec.formats import limits, source

pytestmark = pytest.mark.skipif(not built_module(), reason="the native core is not built")

WORDS = ["S", "NP", "a", "b", "ID", "é", "語", "🌳", "a\u00a0b", "\x1c", ",", "/", "\\", "<", '"']
RARE_WORDS = [":op1", ":", '"x (y)"', '"x', 'y"', "\ud800", "<T S 0 1>", "", "()", ':a"b"', 'x/"y"']
DAMAGE = ["(", ")", "()", "(X)", " ", "\n", "\n\n", "\t", "\f", "\r", "\0", "\u2003", "x", ")/("]
DAMAGE += ["\n# c\n", "/*", "*/", "\n7\t", "\n<s id=3>", "</s>", "\n  ", ' :wiki "a) (b" ', "S\\("]
DAMAGE += ["\n# ::id 1\n", ' / "a b" ', ':a"b c"']


def random_word(chance):
    return chance.choice(RARE_WORDS if chance.random() < 0.05 else WORDS[: chance.choice([6, 15])])


def random_tree(chance, depth=3):
    children = chance.choice([0, 1, 1, 2, 3]) if depth else 0
    return Tree(random_word(chance), [random_tree(chance, depth - 1) for _ in range(children)])


def layout(chance, tree):
    if not tree.children:
        return tree.label
    gaps = [" ", " ", " ", "\n  ", "\n"]
    inner = "".join(chance.choice(gaps) + layout(chance, child) for child in tree.children)
    return f"({tree.label}{inner})"


def random_text(chance):
    margin, text = chance.choice(["", "", " ", "\t", "1\t"]), ""
    for _ in range(chance.randint(1, 8)):
        tree = Tree(chance.choice(["S", "S", ""]), [random_tree(chance, 2) for _ in range(2)])
        text += margin + layout(chance, tree) + chance.choice(["\n", "\n", "\n \n", " ", ""])
    for _ in range(chance.choice([0, 1, 1, 3])):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(DAMAGE) + text[at + chance.choice([0, 1, 4]) :]
    return text


def with_each_core(work, monkeypatch, caplog):
    outcomes = []
    for core in ("native", "numpy"):
        monkeypatch.setenv(VARIABLE, core)
        caplog.clear()
        try:
            outcomes.append((work(), caplog.messages))
        except TreevecError as error:
            outcomes.append((str(error), caplog.messages))
    return outcomes


@pytest.mark.parametrize(("chunk_bytes", "most_nodes"), [(1 << 16, 999), (40, 999), (200, 12)])
def test_both_read_the_same(chunk_bytes, most_nodes, monkeypatch, caplog):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(limits, "MAX_NODES", most_nodes)
    caplog.set_level(logging.INFO)
    chance, undamaged = random.Random(chunk_bytes), 0
    for _ in range(500):
        text, skip_bad = random_text(chance), chance.random() < 0.8

        def read(text=text, skip_bad=skip_bad):
            return [(t, t.origin) for t in loads(text, format="brackets", skip_bad=skip_bad)]

        native, twin = with_each_core(read, monkeypatch, caplog)
        assert native == twin, text
        undamaged += isinstance(twin[0], list) and not twin[1]
    assert 25 < undamaged < 400


def test_both_write_the_same(monkeypatch, caplog):
    chance, written = random.Random(0), 0
    for tree in (random_tree(chance) for _ in range(1000)):
        native, twin = with_each_core(lambda tree=tree: dumps(tree), monkeypatch, caplog)
        assert native == twin, tree
        if twin[0].startswith("("):
            assert loads(twin[0], format="brackets") == [tree]
            written += 1
    assert 500 < written < 1000


def test_ordinary_trees_are_not_left_to_the_twin():
    text = '( (S (NP é)\n  (, ,) (`` ") (SYM /)))\n\n(A 語)\n'
    trees, _, end, lines = built_module().read_brackets(text, 0, "(", {})
    assert (len(trees), end, lines) == (2, len(text), 4)
    assert built_module().write_brackets(*trees[1][:2]) == "(A 語)"
