"""The examples for search, scikit-learn and NLTK, run small."""

import runpy
import sys
from pathlib import Path

import pytest

import treevec
from treevec import Tree

EXAMPLES = Path(__file__).parents[2] / "examples"
TREEBANK = EXAMPLES / "treebank.mrg"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_near_duplicates_finds_the_planted_pair(example, tmp_path):
    trees = treevec.read(TREEBANK)
    twin = Tree("SINV", trees[2].children)
    treevec.write([*trees, twin], tmp_path / "trees.mrg")
    _, pair = example("near_duplicates.py", tmp_path / "trees.mrg", "--pairs", 1).split("\n", 1)
    assert set(treevec.loads(pair)) == {trees[2], twin}


def test_genres_that_differ_in_structure_alone_defeat_the_bag_of_labels(example, tmp_path):
    trees = treevec.read(TREEBANK)
    for part in range(3):
        for name, order in ("jokes", "ab"), ("lists-", "ba"):
            marked = [Tree("X", [*map(Tree, order), tree]) for tree in trees[part::3]]
            treevec.write(marked, tmp_path / f"{name}{part}.mrg")
    lines = example("genres.py", tmp_path).splitlines()
    assert lines[0] == "120 trees of 2 genres, from 6 files"
    bag, *structured = [float(line.split()[-1].rstrip("%")) for line in lines[1:]]
    assert bag < 60 < min(structured)


def test_nltk_grammar_is_induced_from_every_tree(example):
    printed = example("nltk_grammar.py", TREEBANK)
    assert printed.startswith("60 of 60 binarised trees came back exactly")
    assert "S -> NP-SBJ" in printed


def test_the_pictures_of_a_tree_space_are_drawn(example, tmp_path):
    example("tree_space.py", tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"walk", "clusters", "samples"}


def test_the_demo_walks_through_a_new_tree(example):
    printed = example("demo.py")
    assert printed.count("60 of 60 trees came back whole") == 2
    assert "We crossed the frozen river" in printed
