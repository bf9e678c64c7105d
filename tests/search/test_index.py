import json
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import treevec
from treevec import FragmentEmbedding, TPRCodec, Tree, TreevecError
from treevec.cli.main import app
from treevec.search import TreeIndex, edit_distance

TREEBANK = Path(__file__).parents[2] / "examples" / "treebank.mrg"
TREES = treevec.read(TREEBANK)
CODEC = TPRCodec(role_dim=150, filler_dim=80).fit(TREES)
FRAGMENTS = FragmentEmbedding().encode(TREES)
QUERIES = [Tree("unseen", [tree]) for tree in TREES[:8]]


def save(path, rows=slice(None), fragments=FRAGMENTS):
    extra = None if fragments is None else fragments[rows]
    treevec.save_vectors(CODEC.encode(TREES[rows]), path, CODEC, fragments=extra)
    return path


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "vectors")


@pytest.mark.parametrize("faiss", [False, True])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_hits_are_the_nearest_by_plain_numpy(path, metric, faiss):
    index = TreeIndex(path, CODEC, metric=metric, faiss_path=f"{path}.faiss" if faiss else None)
    for query, hits in zip(QUERIES, index.search(QUERIES, k=4), strict=True):
        [point] = FragmentEmbedding().encode(query)
        cosines = FRAGMENTS @ point / np.linalg.norm(FRAGMENTS, axis=1) / np.linalg.norm(point)
        far = 1 - cosines if metric == "cosine" else np.linalg.norm(FRAGMENTS - point, axis=1)
        np.testing.assert_allclose([hit.distance for hit in hits], np.sort(far)[:4], atol=1e-5)
        assert all(hit.exact and hit.tree == TREES[hit.row] for hit in hits)
        assert hits[0].tree == query.children[0]


def test_reranking_gives_the_nearest_by_edit_distance(path):
    query = Tree("S", TREES[0].children[::-1])
    [hits] = TreeIndex(path, CODEC).search(query, k=5, rerank=1000)
    assert [hit.distance for hit in hits] == sorted(edit_distance(query, t) for t in TREES)[:5]
    assert all(hit.distance == edit_distance(query, TREES[hit.row]) for hit in hits)
    [plain], [few] = (TreeIndex(path, CODEC).search(query, k=5, rerank=n) for n in (None, 1))
    assert {hit.row for hit in few} == {hit.row for hit in plain} != {hit.row for hit in hits}


def test_the_file_remembers_the_embedding_and_the_origins(path):
    embedding = FragmentEmbedding(64, 5, weights="edits", ignore="leaves").fit(TREES)
    extras = {"fragments": embedding.encode(TREES), "embedding": embedding, "origins": TREES}
    treevec.save_vectors(CODEC.encode(TREES), path, CODEC, **extras)
    labels, arities = TREES[9].preorder()
    query = Tree.from_preorder(
        [x if n else "?" for x, n in zip(labels, arities, strict=True)], arities
    )
    for rerank in None, 10:
        [[hit]] = (index := TreeIndex(path, CODEC)).search(query, k=1, rerank=rerank)
        assert index.metric == "euclidean"
        assert (hit.row, hit.distance, hit.tree) == (9, 0, TREES[9])
        assert hit.origin == hit.tree.origin == TREES[9].origin._replace(file="treebank.mrg")


def test_only_the_hits_are_decoded(path, monkeypatch):
    decode, counts = CODEC.decode, []
    monkeypatch.setattr(CODEC, "decode", lambda rows, **_: counts.append(len(rows)) or decode(rows))
    TreeIndex(path, CODEC).search(QUERIES[0], k=3)
    assert counts == [3]


@pytest.mark.parametrize("faiss", [False, True])
@pytest.mark.parametrize("count", [0, 3])
def test_fewer_trees_than_asked_for(tmp_path, count, faiss):
    file = save(tmp_path / "vectors", slice(count))
    index = TreeIndex(file, CODEC, faiss_path=tmp_path / "faiss" if faiss else None)
    assert len(index) == len(index.search(QUERIES[0], k=10**12)[0]) == count
    assert index.search([]) == []


def test_a_faiss_file_is_reused_until_the_vectors_change(path, tmp_path):
    graph = tmp_path / "faiss"
    TreeIndex(path, CODEC, faiss_path=graph)
    built = graph.stat().st_ino
    assert TreeIndex(path, CODEC, faiss_path=graph).search(TREES[5])[0][0].row == 5
    assert graph.stat().st_ino == built
    save(path, slice(2, None))
    assert TreeIndex(path, CODEC, faiss_path=graph).search(TREES[5])[0][0].row == 3


def test_a_file_without_fragments_is_decoded_with_a_warning(path, tmp_path):
    with pytest.warns(UserWarning, match="no fragment vectors"):
        index = TreeIndex(save(tmp_path / "bare.npy", fragments=None), CODEC)
    assert index.search(QUERIES) == TreeIndex(path, CODEC).search(QUERIES)


def test_mistakes_are_named(path, tmp_path, monkeypatch):
    with pytest.raises(TreevecError, match="cosine or euclidean"):
        TreeIndex(path, CODEC, metric="l1")
    with pytest.raises(TreevecError, match="another codec"):
        TreeIndex(path, TPRCodec().fit(TREES))
    with pytest.raises(TreevecError, match="not a FAISS index"):
        TreeIndex(path, CODEC, faiss_path=path)
    index = TreeIndex(path, CODEC)
    save(path, fragments=FragmentEmbedding(seed=1).encode(TREES))
    with pytest.raises(TreevecError, match="has changed"):
        index.search(QUERIES)
    with pytest.raises(TreevecError, match="not those of its trees"):
        TreeIndex(path, CODEC).search(QUERIES)
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(TreevecError, match=r"faiss is not installed.*search"):
        TreeIndex(path, CODEC, faiss_path=tmp_path / "faiss")


@pytest.fixture
def search(tmp_path, monkeypatch):
    """The command, in a folder with what a plain `treevec encode` wrote."""
    monkeypatch.chdir(tmp_path)
    CODEC.save("codec")
    CliRunner().invoke(app, ["encode", str(TREEBANK), "--codec", "codec", "-o", "vectors"])
    return lambda *arguments: CliRunner().invoke(
        app, ["search", *arguments, "--in", "vectors", "--codec", "codec"]
    )


def test_the_command_takes_a_tree_or_a_file(search):
    query = "(S (NP-SBJ (NNS Yaks)) (VP (VBP bark)) (. .))"
    shown = search(query, "-k", "2")
    assert (shown.exit_code, shown.stderr, len(shown.stdout.splitlines())) == (0, "", 3)
    assert "(NNS Dogs)" in shown.stdout.splitlines()[1]
    treevec.write(TREES[3:5], "queries (2).mrg")
    report = search("queries (2).mrg", "--json", "--metric", "euclidean", "--faiss", "faiss")
    firsts = [hits[0] for hits in json.loads(report.stdout)["hits"]]
    assert [(hit["row"], hit["distance"]) for hit in firsts] == [(3, 0), (4, 0)]
    assert treevec.loads(json.dumps(firsts[0]["tree"])) == [TREES[3]]


def test_the_command_marks_inexact_hits_and_names_a_missing_query(search):
    treevec.save_vectors(CODEC.encode(TREES) + 1e-3, "vectors", CODEC, fragments=FRAGMENTS)
    shown = search("(NP fox)", "-k", "1")
    assert shown.exit_code == 3 and " ?(" in shown.stdout
    missing = search("nowhere.mrg")
    assert missing.exit_code == 1 and "no file or folder 'nowhere.mrg'" in missing.stderr


def test_python_is_found_by_its_shape_and_printed_as_python(search):
    source = 'def area(w, h):\n    "\\x1b[2J"\n    return w * h\n\ndef same(x):\n    return x\n'
    Path("shapes.py").write_text(source)
    CliRunner().invoke(app, ["fit", "shapes.py", "--functions", "--method", "tpr", "-o", "codec"])
    options = ["--functions", "--weights", "idf", "--ignore", "names,docstrings"]
    CliRunner().invoke(app, ["encode", "shapes.py", "--codec", "codec", "-o", "vectors", *options])
    query = ["def size(a, b):\n    return a * b", "--functions", "-k", "1", "--rerank", "5"]
    _, found, *code = search(*query).stdout.splitlines()
    assert found.split() == ["0", "0", "shapes.py:1", "(area)"]
    assert code[0] == "    def area(w, h):" and "\x1b" not in "".join(code)
    [[hit]] = json.loads(search(*query, "--json").stdout)["hits"]
    assert hit["origin"] == {"file": "shapes.py", "line": 1, "id": "area"}
    assert hit["text"].endswith("return w * h")


def test_a_split_tree_is_one_hit(search):
    trees = [TREES[0], Tree("DOC", TREES * 2), TREES[20]]
    treevec.write(trees, "large.mrg")
    treevec.CompactCodec(dim=256).fit(TREES).save("codec")
    CliRunner().invoke(app, ["encode", "large.mrg", "--codec", "codec", "-o", "vectors"])
    index = TreeIndex("vectors", treevec.load("codec"))
    hits = [hit for [hit] in index.search(trees, k=1, rerank=3)]
    assert len(index) == 3 and [hit.row for hit in hits] == [0, 1, 2]
    assert [(hit.tree, hit.origin.line) for hit in hits] == list(zip(trees, [1, 2, 3], strict=True))


@pytest.mark.parametrize("recorded", [True, False])
def test_a_query_is_read_as_the_file_s_trees_were(tmp_path, monkeypatch, recorded):
    monkeypatch.chdir(tmp_path)
    Path("a.nwk").write_text("((A:1,B:2):3,C:4);\n((A:1,D:2):3,E:4);\n")
    lean = treevec.read("a.nwk", branch_lengths=False)
    (codec := treevec.CompactCodec().fit(lean)).save("c")
    treevec.encode_file(lean, "v", codec)
    if recorded:
        CliRunner().invoke(app, "encode a.nwk --no-branch-lengths --codec c -o v")
    report = json.loads(CliRunner().invoke(app, "search a.nwk --in v --codec c --json").stdout)
    assert [hits[0]["distance"] for hits in report["hits"]] == pytest.approx([0, 0], abs=1e-6)
