"""The public corpora and awkward cases beside the checkout, judged by other parsers."""

import ast
import json
import re
from pathlib import Path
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
    "sexp": str.split,
    "python": lambda text: ast.dump(ast.parse(text)),
}


def holds(case, path):
    format = case.get("format")
    if "written" in case:
        text = dumps(map(nested, case["trees"]), format=format)
        return all(part in text for part in case["written"])
    path.write_bytes(bytes.fromhex(case["hex"]) if "hex" in case else case["text"].encode())
    try:
        trees = read(path, format=format, **case.get("options", {}))
    except TreevecError as error:
        causes = case.get("error", case.get("or_error", []))
        causes = [causes] if isinstance(causes, str) else causes
        return any(cause in str(error).replace(str(path), "") for cause in causes)
    if "trees" in case:
        return trees == list(map(nested, case["trees"]))
    if "count" in case:
        labels = "\0".join(label for tree in trees for label in tree.preorder()[0])
        return len(trees) == case["count"] and all(
            label in labels for label in case.get("labels", [])
        )
    meaning = MEANING.get(format, loads)
    return "survives" in case and meaning(dumps(trees, format=format)) == meaning(case["text"])


@pytest.mark.parametrize(
    "name", ["cases.jsonl", "more-cases.jsonl", "third-cases.jsonl", "fourth-cases.jsonl"]
)
def test_every_awkward_case_holds(shared, tmp_path, name):
    cases = list(map(json.loads, (shared / "inputs" / name).read_bytes().splitlines()))
    assert cases
    assert [c["name"] for c in cases if not holds(c, tmp_path / c.get("file", "case.txt"))] == []


@pytest.mark.parametrize("format", ["json", "xml"])
def test_real_files_keep_their_meaning(shared, format):
    files = sorted((shared / "data" / format).glob(f"*.{format}"))
    assert files
    for path in files:
        back = dumps(read(path), format=format)
        assert MEANING[format](back) == MEANING[format](path.read_text("utf-8"))


def test_real_phylogenies(shared):
    trees = read(shared / "data" / "newick")
    texts = [Path(tree.origin.file).read_text() for tree in trees]
    written, texts = (
        re.sub(r"[\s']", "", "".join(t)) for t in (dumps(trees, format="newick"), texts)
    )
    assert written == texts
    lean = read(shared / "data" / "newick", branch_lengths=False)
    assert [tree.size for tree in lean] == [2767, 1439, 45, 385, 64]


def test_a_real_treebank_comes_back_byte_for_byte(shared):
    [path] = (shared / "data" / "conllu").glob("*.conllu")
    assert dumps(read(path), format="conllu").encode() == path.read_bytes()


def test_masc_has_its_known_size(shared):
    trees = read(shared / "data" / "masc")
    assert (len(trees), sum(tree.size for tree in trees)) == (35_458, 1_732_121)
