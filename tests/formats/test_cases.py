"""The public corpora and awkward cases beside the checkout, judged by other parsers."""

import ast
import json
from xml.etree.ElementTree import canonicalize

import pytest

from treevec import Tree, TreevecError, dumps, loads, read


def nested(node):
    return Tree(node) if isinstance(node, str) else Tree(node[0], map(nested, node[1:]))


def words(text):
    rows = [line.split("\t") for line in text.split("\n")]
    return [[row[column] for column in (0, 1, 3, 6, 7)] for row in rows if row[0].isdigit()]


MEANING = {
    "conllu": words,
    "json": lambda text: repr(json.loads(text)),
    "xml": lambda text: canonicalize(text, with_comments=True),
    "python": lambda text: ast.dump(ast.parse(text)),
}


def test_every_awkward_case_holds(shared, tmp_path):
    lines = (shared / "inputs" / "cases.jsonl").read_bytes().splitlines()
    assert lines
    for case in map(json.loads, lines):
        path, format = tmp_path / "case.txt", case["format"]
        path.write_bytes(case["text"].encode())
        if "error" in case:
            with pytest.raises(TreevecError, match=case["error"]):
                read(path)
        elif "trees" in case:
            assert read(path) == list(map(nested, case["trees"])), case["name"]
        else:
            back = dumps(read(path), format=format)
            assert MEANING[format](back) == MEANING[format](case["text"]), case["name"]


@pytest.mark.parametrize("format", ["conllu", "json", "xml"])
def test_real_files_keep_their_meaning(shared, format):
    files = sorted((shared / "data" / format).glob(f"*.{format}"))
    assert files
    for path in files:
        back = dumps(read(path), format=format)
        assert MEANING[format](back) == MEANING[format](path.read_text("utf-8"))


def test_real_phylogenies(shared):
    trees = read(shared / "data" / "newick")
    assert [tree.size for tree in trees] == [2767, 1439, 45, 385, 64]
    assert loads(dumps(trees, format="newick")) == trees
    path = shared / "data" / "newick" / "hiv1.newick"
    assert dumps(read(path, branch_lengths=True), format="newick") == path.read_text()


def test_masc_has_its_known_size(shared):
    trees = read(shared / "data" / "masc")
    assert (len(trees), sum(tree.size for tree in trees)) == (35_458, 1_732_121)
