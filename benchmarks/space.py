"""TreeSpace beside a bag of labels and the compact codec.

python benchmarks/space.py DATA [PART ...] [--development] [--quick]

DATA is a folder with masc/, conllu/, expressions/, pairs/geoquery/ and pairs/geoquery-shapes/.
Each part fits on training trees, and scores others. `--quick` needs no data, and means nothing.
"""

import argparse
import sysconfig
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from common import sample, share_whole, split, synthetic, timed, with_noise
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics import pairwise_distances

import treevec
from treevec.search import edit_distance

CODECS = {"space": treevec.TreeSpace, "compact": treevec.CompactCodec}


def row(title, **figures):
    print(f"{title:58}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)


def scaled(count):
    return max(12, count // 50) if options.quick else count


@cache
def treebank():
    if options.quick:
        return synthetic(300), synthetic(100, seed=1)
    return split(options.data / "masc", options.development)[:2]


@cache
def small():
    """MASC's distinct trees of 10 to 30 nodes, shuffled, and each codec fitted on the first lot."""
    training, others = (
        sample(list(dict.fromkeys(tree for tree in trees if 10 <= tree.size <= 30)), 10**6)
        for trees in treebank()
    )
    return training, others, {name: kind().fit(training) for name, kind in CODECS.items()}


def features(training, trees, codecs):
    bag = DictVectorizer().fit(Counter(tree.preorder()[0]) for tree in training + trees)
    yield "bag", *(bag.transform(Counter(t.preorder()[0]) for t in ts) for ts in (training, trees))
    for name, codec in codecs.items():
        yield name, codec.encode(training, lossy=True), codec.encode(trees, lossy=True)


def well_formed(training):
    def facts(tree):
        nodes = [node for _, node in tree.walk()]
        edges = {(node.label, child.label) for node in nodes for child in node.children}
        return {tree.label, *edges, *((node.label, len(node.children)) for node in nodes)}

    seen = set().union(*map(facts, training))
    return lambda results: np.mean([facts(result.tree) <= seen for result in results])


def recall_of(title, stored, queries):
    edits = np.array([[edit_distance(query, tree) for tree in stored] for query in queries])
    near = edits <= np.sort(edits)[:, [9]]  # Ties with the tenth count as near.
    codecs, figures = {name: kind().fit(stored) for name, kind in CODECS.items()}, {}
    for name, rows, asked in features(stored, queries, codecs):
        metrics = ["euclidean"] if name == "space" else ["euclidean", "cosine"]
        found = [pairwise_distances(asked, rows, metric).argsort()[:, :10] for metric in metrics]
        figures[name] = max(np.take_along_axis(near, tops, axis=1).mean() for tops in found)
    row(f"Recall at 10: {title}", **figures)


def neighbours():
    training, others, _ = small()
    recall_of("MASC, 10 to 30 nodes", training[: scaled(1000)], others[: scaled(200)])
    if options.quick:
        return
    library, part = Path(sysconfig.get_path("stdlib")), int(options.development)
    files = sorted(library.glob("[a-p]*.py" if options.development else "[q-z]*.py"))
    corpora = {
        "CoNLL-U": treevec.read(options.data / "conllu")[part::2],
        "CoNLL-U, no columns": treevec.read(options.data / "conllu", columns=())[part::2],
        "Python functions": [tree for file in files for tree in treevec.read(file, functions=True)],
    }
    for title, trees in corpora.items():
        trees = sample(list(dict.fromkeys(tree for tree in trees if tree.size < 150)), 600)
        recall_of(title, trees[100:], trees[:100])


def own():
    training, held_out = treebank()
    codecs = {name: kind().fit(training) for name, kind in CODECS.items()}
    for title, trees, kind in (
        ("10 to 30 nodes, float16", [t for t in held_out if 10 <= t.size <= 30], np.float16),
        ("under 150 nodes, float32", held_out, np.float32),
    ):
        exact, seconds = {}, {}
        for name, codec in codecs.items():
            vectors = codec.encode(trees, lossy=True).astype(kind)
            back = [t for t, r in zip(trees, codec.decode(vectors), strict=True) if r.exact]
            exact[name] = len(back) / len(trees)
            seconds[name] = [
                timed(work, 3, time.process_time)[1]
                for work in (
                    lambda codec=codec, back=back: codec.encode(back, threads=1),
                    lambda codec=codec, back=back: codec.encode(back, lossy=True, threads=1),
                    lambda codec=codec, rows=vectors: codec.decode(rows, threads=1),
                )
            ]
        row(f"Exact: {title}", **exact)
        ratios = np.divide(seconds["space"], seconds["compact"])
        row("  times compact's", **dict(zip(["encode", "lossy", "decode"], ratios, strict=True)))


def has_pp_under_np(tree):
    kind = [(node.label[:2], [c.label[:2] for c in node.children]) for _, node in tree.walk()]
    return any(label == "NP" and "PP" in children for label, children in kind)


def probes():
    training, others, codecs = small()
    training = training[: scaled(3000)]
    for title, measure in ("depth", lambda tree: tree.depth), ("a PP under an NP", has_pp_under_np):
        known, wanted = ([float(measure(t)) for t in trees] for trees in (training, others))
        scores = {
            name: RidgeCV(np.logspace(-2, 3, 11)).fit(rows, known).score(asked, wanted)
            for name, rows, asked in features(training, others, codecs)
        }
        row(f"R² of ridge regression: {title}", **scores)


def between():
    training, others, codecs = small()
    is_well_formed, count, figures = well_formed(training), scaled(300), {}
    firsts, seconds = training[:count], training[count : 2 * count]
    for name, codec in codecs.items():
        vectors = codec.encode(training, lossy=True)
        mixes = (
            np.random.default_rng(0).standard_normal((count, len(vectors))) / len(vectors) ** 0.5
        )
        drawn = vectors.mean(axis=0) + mixes @ (vectors - vectors.mean(axis=0))
        decode = lambda rows, codec=codec: codec.decode(rows, threads=1)  # noqa: E731
        samples, spent = timed(
            lambda drawn=drawn, decode=decode: decode(drawn), 1, time.process_time
        )
        middles = decode((vectors[:count] + vectors[count : 2 * count]) / 2)
        ends = zip(middles, firsts, seconds, strict=True)
        measured = {
            "Samples: well formed": is_well_formed(samples),
            "  new": np.mean([result.tree not in set(training) for result in samples]),
            "  mean size, against the corpus's": np.mean([r.tree.size for r in samples])
            / np.mean([tree.size for tree in training]),
            "  milliseconds for each": 1000 * spent / count,
            "Midpoints: well formed": is_well_formed(middles),
            "  nearer to both ends than those are to each other": np.mean(
                [
                    max(edit_distance(m.tree, a), edit_distance(m.tree, b)) < edit_distance(a, b)
                    for m, a, b in ends
                ]
            ),
            "Samples and midpoints: confidence over 0.5": np.mean(
                [result.confidence > 0.5 for result in samples + middles]
            ),
        }
        for trees, title in (firsts, "fitted"), (others[:count], "held-out"):
            noisy = decode(with_noise(codec.encode(trees, lossy=True), 20))
            measured[f"At 20 dB: {title} trees whole"] = share_whole(trees, noisy)
            measured[f"  {title}: wrong, with confidence over 0.9"] = np.mean(
                [r.confidence > 0.9 and r.tree != t for r, t in zip(noisy, trees, strict=True)]
            )
        for title, value in measured.items():
            figures.setdefault(title, {})[name] = value
    for title, values in figures.items():
        row(title, **values)


def pairs_of(name):
    """The training pairs and the others, each as sources and trees."""
    if options.quick:
        trees = synthetic(60)
        pairs = [(" ".join(tree.preorder()[0]), tree) for tree in trees]
        return [*zip(*pairs[12:], strict=True)], [*zip(*pairs[:12], strict=True)]
    files = [options.data / "pairs" / name / f"{part}.tsv" for part in ("train", "test")]
    training, test = (
        [
            (line.split("\t")[0], treevec.loads(line.split("\t")[1], format="terms")[0])
            for line in lines
        ]
        for lines in (file.read_text(encoding="utf-8").splitlines() for file in files)
    )
    if options.development:
        training, test = [pair for at, pair in enumerate(training) if at % 4], training[::4]
    return [*zip(*training, strict=True)], [*zip(*test, strict=True)]


def regression():
    for name in "geoquery", "geoquery-shapes":
        (sources, trees), (asked, wanted) = pairs_of(name)
        words = CountVectorizer(ngram_range=(1, 2), token_pattern=r"\S+").fit(sources)
        known, new = (words.transform(lines).astype(float) for lines in (sources, asked))
        results = {}
        for title, kind in CODECS.items():
            vectors = (codec := kind().fit(trees)).encode(trees)
            ridge = KernelRidge(alpha=1).fit(known, vectors - vectors.mean(axis=0))
            results[title] = codec.decode(ridge.predict(new) + vectors.mean(axis=0))
        nearest = pairwise_distances(new, known, "cosine").argmin(axis=1)
        copied = np.mean([trees[at] == tree for at, tree in zip(nearest, wanted, strict=True)])
        whole = {title: share_whole(wanted, found) for title, found in results.items()}
        row(f"Ridge regression from words: {name}", **whole, nearest=copied)
        scored = [
            (r.confidence, r.tree == t) for r, t in zip(results["space"], wanted, strict=True)
        ]
        for low, high in (0, 0.3), (0.3, 0.6), (0.6, 0.9), (0.9, 1.01):
            if band := [pair for pair in scored if low <= pair[0] < high]:
                confidence, right = np.mean(band, axis=0)
                row(f"  {len(band)} from confidence {low}", confidence=confidence, right=right)


def expressions():
    trees = synthetic(200) if options.quick else treevec.read(options.data / "expressions")
    training, held_out = [t for at, t in enumerate(trees) if at % 5], trees[::5]
    noise = np.random.default_rng(0).standard_normal((scaled(500), 128))
    codecs = {name: kind(128).fit(training) for name, kind in CODECS.items()}
    whole = {
        n: share_whole(held_out, c.decode(c.encode(held_out, lossy=True)))
        for n, c in codecs.items()
    }
    row("Expressions at width 128: whole", **whole)
    is_well_formed = well_formed(training)
    row(
        "  noise gives a well-formed tree",
        **{n: is_well_formed(c.decode(noise)) for n, c in codecs.items()},
    )


PARTS = {
    part.__name__: part for part in (neighbours, own, probes, between, regression, expressions)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--development", action="store_true", help="score parts of training data")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        PARTS[name]()
