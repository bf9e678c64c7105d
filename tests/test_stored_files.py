"""Files that a release stored must open, and decode the same, for ever."""

import json
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from strategies import fan

import treevec
from treevec import Tree
from treevec.codecs.registry import KINDS
from treevec.parsing import Parser

V1 = Path(__file__).parent / "fixtures" / "version-1"


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "space"])
def test_codecs_and_their_vectors(kind):
    codec, trees = treevec.load(V1 / f"{kind}.codec"), treevec.read(V1 / f"{kind}.jsonl")
    vectors = treevec.load_vectors(V1 / f"{kind}.vectors", codec)
    results = codec.decode(vectors)
    assert [result.tree for result in results] == trees
    assert {result.exact for result in results} == {kind in ("compact", "tpr", "sraam")}
    np.testing.assert_allclose(
        codec.encode(trees), vectors, rtol=0, atol=1e-5 * (kind != "compact")
    )


def test_stored_fragment_vectors_still_find_their_trees():
    trees = treevec.read(V1 / "compact.jsonl")
    index = treevec.TreeIndex(V1 / "compact.vectors", treevec.load(V1 / "compact.codec"))
    for tree, [hit] in zip(trees, index.search(trees, k=1), strict=True):
        assert (hit.tree, hit.distance) == (tree, pytest.approx(0, abs=1e-6))


def test_the_parser_model_and_its_vectors():
    parser, trees = Parser.load(V1 / "parser.model"), treevec.read(V1 / "parser.jsonl")
    parses = list(parser.parse(treevec.parsing.iter_tagged(V1 / "parser.txt")))
    assert [parse.tree for parse in parses] == trees
    stored = treevec.load_vectors(V1 / "parser.vectors", parser.codec)
    np.testing.assert_allclose([parse.vector for parse in parses], stored, atol=1e-5)


def test_a_seed_still_gives_the_same_golden_vector():
    tree = Tree("S", [Tree("dogs"), Tree("VP", [Tree("bark")])])
    codec = treevec.CompactCodec(64, seed=3, decay=0.8, sibling=0.9).fit([tree])
    vectors = codec.encode([tree, Tree("é", fan(40).children)], lossy=True)
    golden = [
        [-0.1232346, 0.134645, -0.2959416, -0.1605803],
        [0.1904569, 0.070984, -0.1383921, -0.3368164],
    ]
    np.testing.assert_allclose(vectors[:, :4], golden, atol=1e-6)


def test_the_checksum_is_as_documented():
    with safe_open(V1 / "compact.codec", "numpy") as file:
        fields = json.loads(file.metadata()["treevec"])
    checksum = fields.pop("checksum")
    digest = sha256(json.dumps(fields, sort_keys=True).encode())
    for name, tensor in sorted(load_file(V1 / "compact.codec").items()):
        digest.update(
            json.dumps([name, tensor.dtype.name, tensor.shape]).encode() + tensor.tobytes()
        )
    assert (fields["format_version"], checksum) == (1, digest.hexdigest())


class DocumentedEncoder:
    """The compact codec as docs/stored-files.md defines it, using nothing of treevec's."""

    def __init__(self, path):
        self.tensors = load_file(path)
        data, ends = self.tensors["labels.bytes"].tobytes(), self.tensors["labels.ends"]
        labels = [data[start:end].decode() for start, end in pairwise([0, *ends])]
        nodes = [(label, 0) for label in labels] + [
            (labels[i], a) for i, a in self.tensors["pairs"]
        ]
        self.symbols = {node: 392 + index for index, node in enumerate(nodes)}

    def matrix(self, symbol, first_slot=1, below=()):
        t = self.tensors
        Y = np.outer(t["root"].astype(float), t["fillers"][symbol])
        for s, Z in enumerate(below, first_slot):
            picked = Z[t["row_sources"][s]][:, :, t["column_sources"][s]]
            mixed = (t["row_weights"][s][:, :, None] * picked).sum(axis=1)
            Y += t["gains"][s] * t["column_signs"][s] * mixed
        return Y

    def group(self, children, height, bundle):
        if height == 1:
            return self.matrix(bundle + len(children), 1, children)
        step = 32 ** (height - 1)
        starts = range(0, len(children), step)
        groups = [self.group(children[i : i + step], height - 1, bundle) for i in starts]
        return self.matrix(358 + len(groups), 34, groups)

    def slots(self, children, bundle=324):
        rest, groups = children[32:], []
        while rest:
            height = len(groups) + 1
            groups.append(self.group(rest[: 32**height], height, bundle))
            rest = rest[32**height :]
        return children[:32] + [self.matrix(358 + len(groups), 34, groups)] * bool(groups)

    def encode(self, tree):
        below = self.slots([self.encode(child) for child in tree.children])
        if (tree.label, len(below)) in self.symbols:
            return self.matrix(self.symbols[tree.label, len(below)], 1, below)
        if below:
            return self.matrix(290 + len(below), 0, [self.encode(Tree(tree.label)), *below])
        below = self.slots([self.matrix(byte) for byte in tree.label.encode()], bundle=256)
        return self.matrix(256 + len(below), 1, below)


def test_an_encoder_written_from_the_docs_gives_the_stored_vectors():
    encoder, trees = DocumentedEncoder(V1 / "compact.codec"), treevec.read(V1 / "compact.jsonl")
    stored = load_file(V1 / "compact.vectors")["vectors"]
    np.testing.assert_allclose([encoder.encode(tree).ravel() for tree in trees], stored, atol=1e-6)
    assert max(len(tree.children) for tree in trees) > 64


def test_an_extended_codec_of_version_2_with_its_ancestor_s_vectors_and_parts():
    folder = V1.with_name("version-2")
    codec, (*trees, large) = (
        treevec.load(folder / "compact.codec"),
        treevec.read(folder / "compact.jsonl"),
    )
    for name in ("compact-ancestor.vectors", "compact.vectors"):
        vectors = treevec.load_vectors(folder / name, codec)
        assert [(r.tree, r.exact) for r in codec.decode(vectors)] == [
            (tree, True) for tree in trees
        ]
    assert codec.encode(trees).tobytes() == vectors.tobytes()
    result = codec.decode_parts(np.load(folder / "compact-parts.npy"))
    assert (result.tree, result.exact) == (large, True)


def test_a_stated_noise_still_gives_the_same_gains():
    trees = treevec.read(V1.parents[2] / "examples" / "treebank.mrg")
    codec = treevec.CompactCodec(256, snr=12).fit(trees[:20])
    assert (codec.decay, codec.sibling, codec.filler_dim) == (0.91165, 0.97211, 16)


def test_a_compact_codec_fitted_again_gives_the_same_bits():
    trees = treevec.read(V1.parents[2] / "examples" / "treebank.mrg")
    codec = treevec.CompactCodec(512, 7).fit(trees[:40])
    assert (codec.decay, codec.sibling, codec.filler_dim) == (0.89583, 0.92312, 16)
    assert codec.fingerprint[:16] == "ed31f026bce4b69a"
    assert sha256(codec.encode(trees).tobytes()).hexdigest()[:16] == "d1d4921632a68fde"


def test_a_space_with_its_vectors_and_parts():
    folder = V1.with_name("version-4")
    space, trees = treevec.load(folder / "space.codec"), treevec.read(folder / "space.jsonl")
    results = treevec.decode_file(folder / "space.vectors", space)
    assert [(r.tree, r.exact) for r in results] == [(tree, True) for tree in trees]
    stored = load_file(folder / "space.vectors")["vectors"]
    assert len(stored) > len(trees)
    assert space.encode(trees[:-1]).tobytes() == stored[: len(trees) - 1].tobytes()
