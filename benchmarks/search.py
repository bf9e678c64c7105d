"""How well fragment vectors find edited trees and edit-distance neighbours, and FAISS's speed.

python benchmarks/search.py TREES [edits|distance|faiss]
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from apted import APTED, Config
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

import treevec
from treevec import Tree
from treevec.search.neighbours import exact_neighbours, faiss_neighbours

TOP = 10


def similarities(corpus, queries):
    """For each way of comparing, its name and a matrix of queries by corpus; higher is nearer."""
    embedding = treevec.FragmentEmbedding(dim=256)
    stored, asked = embedding.encode(corpus), embedding.encode(queries)
    yield "fragments, cosine", normalize(asked) @ normalize(stored).T
    yield "fragments, Euclidean", asked @ stored.T - np.square(stored).sum(axis=1) / 2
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


def edits(corpus, rng, count=1000):
    large = [tree for tree in corpus if tree.size >= 10]
    originals = rng.sample(large, min(count, len(large)))
    words = [
        label for tree in corpus for label, arity in zip(*tree.preorder(), strict=True) if not arity
    ]
    print(f"The original is the top hit among {len(corpus)} trees, of {len(originals)} queries")
    for edit, edited in EDITS.items():
        queries = [edited(tree, rng.choice(words), rng) for tree in originals]
        for name, scores in similarities(corpus, queries):
            found = [corpus[row] for row in scores.argmax(axis=1)]
            print(f"  {edit:14}{name:26}{treevec.score(originals, found).whole / len(found):.1%}")


class Node:
    """apted tells nodes apart by identity, and wants a name and children."""

    def __init__(self, tree):
        self.name, self.children = tree.label, [Node(child) for child in tree.children]


def edit_distances(query, corpus):
    """Each distance that can be among the `TOP` smallest; the rest are left infinite."""
    labels = Counter(query.preorder()[0])
    # No edit script keeps more nodes unchanged than the two trees have labels in common.
    floors = [
        max(query.size, tree.size) - (labels & Counter(tree.preorder()[0])).total()
        for tree in corpus
    ]
    distances = np.full(len(corpus), np.inf)
    for row in np.argsort(floors):
        if floors[row] > np.sort(distances)[TOP - 1]:
            break
        distances[row] = APTED(Node(query), Node(corpus[row]), Config()).compute_edit_distance()
    return distances


def distance(corpus, rng, count=1000):
    small = list(dict.fromkeys(tree for tree in corpus if 10 <= tree.size <= 30))
    sample = rng.sample(small, min(count + count // 10, len(small)))
    queries, stored = sample[: len(sample) // 11], sample[len(sample) // 11 :]
    distances = np.array([edit_distances(query, stored) for query in queries])
    near = distances <= np.sort(distances)[:, [TOP - 1]]  # Ties with the tenth count as near.
    print(f"Recall at {TOP} of edit distance: {len(queries)} queries among {len(stored)} trees")
    for name, scores in similarities(stored, queries):
        recalls = np.take_along_axis(near, np.argsort(-scores)[:, :TOP], axis=1).mean(axis=1)
        print(f"  {name:26}{recalls.mean():.1%} +- {recalls.std() / len(recalls) ** 0.5:.1%}")


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def faiss(corpus, rng, count=500):
    rows = normalize(treevec.FragmentEmbedding().encode(rng.sample(corpus, len(corpus))))
    queries, stored = np.split(rows, [min(count, len(rows) // 4)])
    with tempfile.TemporaryDirectory() as folder:
        approximate, building = timed(faiss_neighbours, stored, Path(folder, "index"))
    print(f"{len(queries)} queries, one at a time, among {len(stored)} trees")
    print(f"  building the FAISS index took {building:.1f} s of CPU")
    tenth = np.sort(queries @ stored.T)[:, [-TOP]]
    for name, neighbours in ("exact", exact_neighbours(stored)), ("FAISS", approximate):
        found, seconds = timed(lambda ask: [ask(q[None], TOP)[0] for q in queries], neighbours)
        recall = np.mean(np.einsum("qd,qkd->qk", queries, stored[found]) >= tenth - 1e-6)
        print(f"  {name}  {1000 * seconds / len(queries):.2f} ms a query, recall {recall:.1%}")


def main():
    parts = {part.__name__: part for part in (edits, distance, faiss)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trees", help="a file or folder of trees")
    parser.add_argument("part", nargs="?", choices=parts, help="by default, all")
    arguments = parser.parse_args()
    corpus = treevec.read(arguments.trees)
    for name in [arguments.part] if arguments.part else parts:
        parts[name](corpus, random.Random(0))


if __name__ == "__main__":
    main()
