"""How well fragment vectors find edited trees and edit-distance neighbours, and how fast.

python benchmarks/search.py TREES [edits|distance|rerank|faiss]
"""

import random
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from common import QUICK, quick_parser, scaled, synthetic
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

import treevec
from treevec import Tree
from treevec.search import edit_distance

TOP, CANDIDATES = 10, 100


def similarities(corpus, queries):
    """For each way of comparing, its name and a matrix of queries by corpus; higher is nearer."""
    for weights in None, "idf", "edits":
        embedding = treevec.FragmentEmbedding(dim=256, weights=weights).fit(corpus)
        stored, asked = embedding.encode(corpus), embedding.encode(queries)
        name = weights or "fragments"
        yield f"{name}, cosine", normalize(asked) @ normalize(stored).T
        yield f"{name}, Euclidean", asked @ stored.T - np.square(stored).sum(axis=1) / 2
    counts = DictVectorizer().fit_transform(Counter(t.preorder()[0]) for t in corpus + queries)
    stored, asked = counts[: len(corpus)], counts[len(corpus) :]
    yield "bag of labels, cosine", (normalize(asked) @ normalize(stored).T).toarray()
    lengths = np.asarray(stored.power(2).sum(axis=1)).ravel()
    yield "bag of labels, Euclidean", (asked @ stored.T).toarray() - lengths / 2


def word_changed(tree, word, rng):
    labels, arities = map(list, tree.preorder())
    labels[rng.choice([node for node, arity in enumerate(arities) if not arity])] = word
    return Tree.from_preorder(labels, arities)


EDITS = {
    "word changed": word_changed,
    "child first": lambda tree, word, rng: Tree(tree.label, [Tree(word), *tree.children]),
    "new root": lambda tree, word, rng: Tree("ROOT", [tree]),
}


def edits(corpus, rng, count=500):
    large = [tree for tree in corpus if tree.size >= 10]
    originals = rng.sample(large, min(count, len(large)))
    words = [
        label for tree in corpus for label, arity in zip(*tree.preorder(), strict=True) if not arity
    ]
    print(f"The original is the top hit among {len(corpus)} trees, of {len(originals)} queries")
    queries = [edit(tree, rng.choice(words), rng) for edit in EDITS.values() for tree in originals]
    for name, scores in similarities(corpus, queries):
        for edit, rows in zip(EDITS, np.split(scores.argmax(axis=1), len(EDITS)), strict=True):
            found = [corpus[row] for row in rows]
            print(f"  {edit:14}{name:26}{treevec.score(originals, found).whole / len(found):.1%}")


@contextmanager
def stored_file(trees, with_faiss=False):
    """A vector file of the trees with weights="edits", and its codec."""
    codec = treevec.CompactCodec(dim=1024).fit(trees)
    embedding = treevec.FragmentEmbedding(dim=256, weights="edits").fit(trees)
    extras = {"fragments": embedding.encode(trees), "embedding": embedding}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.vectors")
        treevec.save_vectors(codec.encode(trees, lossy=True), path, codec, **extras)
        graph = Path(folder, "graph") if with_faiss else None
        yield treevec.TreeIndex(path, codec, threads=1, faiss_path=graph)


def distance(corpus, rng, count=1000):
    small = list(dict.fromkeys(tree for tree in corpus if 10 <= tree.size <= 30))
    sample = rng.sample(small, min(count + count // 10, len(small)))
    queries, stored = sample[: len(sample) // 11], sample[len(sample) // 11 :]
    distances = np.array([[edit_distance(query, tree) for tree in stored] for query in queries])
    near = distances <= np.sort(distances)[:, [TOP - 1]]  # Ties with the tenth count as near.
    found = {name: np.argsort(-scores)[:, :TOP] for name, scores in similarities(stored, queries)}
    with stored_file(stored) as index:
        results = index.search(queries, k=TOP, rerank=CANDIDATES)
    found["edits, reranked"] = np.array([[hit.row for hit in hits] for hits in results])
    print(f"Recall at {TOP} of edit distance: {len(queries)} queries among {len(stored)} trees")
    for name, rows in found.items():
        recalls = np.take_along_axis(near, rows, axis=1).mean(axis=1)
        print(f"  {name:26}{recalls.mean():.1%} +- {recalls.std() / len(recalls) ** 0.5:.1%}")


def rerank(corpus, rng):
    trees, count = rng.sample(corpus, len(corpus)), scaled(200)
    queries, stored = trees[:count], trees[count:]
    with stored_file(stored) as index:
        plain, reranked = 1000 * np.transpose(
            [
                [timed(partial(index.search, rerank=n), [query])[1] for n in (None, CANDIDATES)]
                for query in queries
            ]
        )
    print(f"{len(queries)} queries, one at a time, among {len(stored)} trees; milliseconds of CPU")
    for name, times in ("plain", plain), ("reranked", reranked), ("more", reranked - plain):
        median, most = np.percentile(times, [50, 95])
        print(f"  {name:10}mean {times.mean():.1f}, median {median:.1f}, 95% under {most:.1f}")


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def faiss(corpus, rng):
    trees, count = rng.sample([t for t in corpus if t.size < 150], len(corpus) // 2), scaled(500)
    queries, stored, tenth = trees[:count], trees[count:], None
    print(f"{len(queries)} queries, one at a time, among {len(stored)} trees, hits decoded")
    for name in "exact", "FAISS":
        with stored_file(stored, name == "FAISS") as index:
            found, seconds = zip(*(timed(index.search, [query]) for query in queries), strict=True)
        distances = np.array([[hit.distance for hit in hits] for [hits] in found])
        tenth = distances[:, -1:] if tenth is None else tenth
        recall = np.mean(distances <= tenth + 1e-6)
        print(f"  {name}  {1000 * np.mean(seconds):.2f} ms a query, recall {recall:.1%}")


def main():
    parts = {part.__name__: part for part in (edits, distance, rerank, faiss)}
    parser = quick_parser(__doc__)
    parser.add_argument("trees", nargs="?" if QUICK else None, help="a file or folder of trees")
    parser.add_argument("part", nargs="?", choices=parts, help="by default, all")
    arguments = parser.parse_args()
    corpus = synthetic(120) if QUICK else treevec.read(arguments.trees)
    for name in [arguments.part] if arguments.part else parts:
        parts[name](corpus, random.Random(0))


if __name__ == "__main__":
    main()
