"""TreeSpace beside a bag of labels and the compact codec.

python benchmarks/space.py DATA [PART ...] [--development] [--quick]

DATA is a folder with masc/, conllu/, expressions/, pairs/geoquery/ and pairs/geoquery-shapes/.
Each part fits on training trees, and scores others.
"""

import sysconfig
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import (
    QUICK,
    are_whole,
    quick_parser,
    sample,
    scaled,
    share_whole,
    split,
    timed,
    with_noise,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV
from sklearn.metrics import pairwise_distances

import treevec
from treevec.learning import read_pairs
from treevec.search import edit_distance

CODECS = {"space": treevec.TreeSpace, "compact": treevec.CompactCodec}


def row(title, **figures):
    print(f"{title:58}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)


@cache
def treebank():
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
    bag = CountVectorizer(analyzer=lambda tree: tree.preorder()[0], dtype=float)
    yield "bag", *map(bag.fit(training + trees).transform, (training, trees))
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
        metrics = ["euclidean"] if name == "space" else ["euclidean", "cosine", "manhattan"]
        found = [pairwise_distances(asked, rows, metric).argsort()[:, :10] for metric in metrics]
        figures[name] = max(np.take_along_axis(near, tops, axis=1).mean() for tops in found)
    row(f"Recall at 10: {title}", **figures)


def neighbours():
    training, others, _ = small()
    recall_of("MASC, 10 to 30 nodes", training[: scaled(1000)], others[: scaled(200)])
    if QUICK:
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


def is_between(middle, first, second):
    furthest = max(edit_distance(middle, first), edit_distance(middle, second))
    return furthest < edit_distance(first, second)


def figures_between(codec, training, others):
    is_well_formed, count = well_formed(training), 4 if QUICK else 300
    decode, vectors = partial(codec.decode, threads=1), codec.encode(training, lossy=True)
    mean, mixes = vectors.mean(axis=0), np.random.default_rng(0).normal(size=(count, len(vectors)))
    drawn = mean + mixes @ (vectors - mean) / len(vectors) ** 0.5
    samples, spent = timed(partial(decode, drawn), 1, time.process_time)
    sizes = [np.mean([tree.size for tree in ts]) for ts in ([r.tree for r in samples], training)]
    yield "Samples: well formed", is_well_formed(samples)
    yield "  new", np.mean([result.tree not in set(training) for result in samples])
    yield "  mean size, against the corpus's", sizes[0] / sizes[1]
    yield "  milliseconds for each", 1000 * spent / count
    middles = decode((vectors[:count] + vectors[count : 2 * count]) / 2)
    nearer = map(is_between, [result.tree for result in middles], training, training[count:])
    yield "Midpoints: well formed", is_well_formed(middles)
    yield "  nearer to both ends than those are to each other", np.mean(list(nearer))
    yield "Both: confidence over 0.5", np.mean([r.confidence > 0.5 for r in samples + middles])
    for trees, title in (training[:count], "fitted"), (others[:count], "held-out"):
        noisy = decode(with_noise(codec.encode(trees, lossy=True), 20))
        misled = [r.confidence > 0.9 and r.tree != t for r, t in zip(noisy, trees, strict=True)]
        yield f"At 20 dB: {title} trees whole", share_whole(trees, noisy)
        yield "  wrong, with confidence over 0.9", np.mean(misled)


def between():
    training, others, codecs = small()
    figures = [figures_between(codec, training, others) for codec in codecs.values()]
    for (title, space), (_, compact) in zip(*figures, strict=True):
        row(title, space=space, compact=compact)


@cache
def pairs_of(name):
    """Counts of words and word pairs, with their trees: for training, and for scoring."""
    if QUICK:
        pairs = [(" ".join(tree.preorder()[0]), tree) for tree in small()[0]]
        parts = pairs[4:], pairs[:4]
    else:
        files = [options.data / "pairs" / name / f"{part}.tsv" for part in ("train", "test")]
        parts = [list(zip(p.sources, p.trees, strict=True)) for p in map(read_pairs, files)]
    if options.development:
        parts = [pair for at, pair in enumerate(parts[0]) if at % 4], parts[0][::4]
    (sources, trees), (asked, wanted) = (zip(*part, strict=True) for part in parts)
    words = CountVectorizer(ngram_range=(1, 2), token_pattern=r"\S+", dtype=np.float32)
    return words.fit_transform(sources).toarray(), trees, words.transform(asked).toarray(), wanted


def by_ridge(known, vectors, asked):
    return KernelRidge(alpha=1).fit(known, vectors).predict(asked)


def by_network(known, vectors, asked):
    import torch

    torch.manual_seed(0)
    inputs, targets = torch.from_numpy(known), torch.from_numpy(vectors / vectors.std())
    layers = torch.nn.Linear(known.shape[1], 512), torch.nn.Linear(512, vectors.shape[1])
    network = torch.nn.Sequential(layers[0], torch.nn.Dropout(0.2), torch.nn.ReLU(), layers[1])
    optimizer = torch.optim.Adam(network.parameters(), 2e-3, fused=True)
    for _ in range(scaled(1000)):
        rows = torch.randint(len(inputs), (64,))
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(inputs[rows]), targets[rows]).backward()
        optimizer.step()
    return network.eval()(torch.from_numpy(asked)).detach().numpy() * vectors.std()


def predicted(learn, title):
    kinds = CODECS | {"snr=10": partial(treevec.CompactCodec, snr=10)}
    for name in ["geoquery", "geoquery-shapes"][: 1 if QUICK else 2]:
        (known, trees, asked, wanted), results = pairs_of(name), {}
        for codec_name, kind in kinds.items():
            vectors = (codec := kind().fit(trees)).encode(trees, lossy=True)
            mean = vectors.mean(axis=0)
            results[codec_name] = codec.decode(learn(known, vectors - mean, asked) + mean)
        nearest = pairwise_distances(asked, known, "cosine").argmin(axis=1)
        copied = np.mean([trees[at] == tree for at, tree in zip(nearest, wanted, strict=True)])
        whole = {codec_name: share_whole(wanted, found) for codec_name, found in results.items()}
        row(f"{title}: {name}", **whole, nearest=copied)
        confidence = np.array([result.confidence for result in results["space"]])
        right, bands = are_whole(wanted, results["space"]), np.digitize(confidence, [0.3, 0.6, 0.9])
        for rows in (bands == band for band in np.unique(bands)):
            row(
                f"  {rows.sum()} of them",
                confidence=confidence[rows].mean(),
                right=right[rows].mean(),
            )


def regression():
    predicted(by_ridge, "Ridge regression from words")


def network():
    predicted(by_network, "A network, by squared error")


def expressions():
    trees = small()[0] if QUICK else treevec.read(options.data / "expressions")
    training, held_out = [t for at, t in enumerate(trees) if at % 5], trees[::5]
    noise, whole, formed = np.random.default_rng(0).normal(size=(scaled(500), 128)), {}, {}
    for name, kind in CODECS.items():
        codec = kind(128).fit(training)
        whole[name] = share_whole(held_out, codec.decode(codec.encode(held_out, lossy=True)))
        formed[name] = well_formed(training)(codec.decode(noise))
    row("Expressions at width 128: whole", **whole)
    row("  noise gives a well-formed tree", **formed)


if __name__ == "__main__":
    every = neighbours, own, probes, between, regression, network, expressions
    parts, parser = {part.__name__: part for part in every}, quick_parser(__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path())
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--development", action="store_true", help="score parts of training data")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name]()
