"""What guidance and candidates rescue, and what guidance costs, on held-out MASC trees at 1,024.

python benchmarks/guidance.py MASC [--development]
"""

import time
from functools import partial

from common import are_whole, fitter, sample, scaled, split, timed, tuning_parser, with_noise


def compare(name, codec, trees, vectors, repeats, **guidance):
    def run(**options):
        codec.decode(vectors[:40], threads=1, grammar=bool(options))  # builds the tables
        work = partial(codec.decode, vectors, threads=1, **options)
        results, seconds = timed(work, repeats, time.process_time)
        return are_whole(trees, results), seconds

    (free, plain), (guided, seconds) = run(), run(**guidance)
    mended = f"{guided[~free].mean():.0%} of the failures mended" if not free.all() else ""
    print(
        f"{name:<40}{free.mean():7.1%} ->{guided.mean():7.1%}",
        f"{seconds / plain:5.2f} x the time  {mended}",
        flush=True,
    )


def main():
    options = tuning_parser(__doc__).parse_args()
    training, held_out, _ = split(options.masc, options.development)
    codec, trees = fitter(training)(1024), sample(held_out, scaled(1000))
    vectors, own = codec.encode(trees, lossy=True), [set(tree.preorder()[0]) for tree in trees]
    compare("Own labels, clean", codec, trees, vectors, 3, labels=own)
    compare("Own labels, 5 dB", codec, trees, with_noise(vectors, 5), 1, labels=own)

    known = set(codec.alphabet.labels)
    edges = {edge for tree in training for edge in inner_edges(tree)}
    for name, keeps, guidance in [
        ('"known"', lambda tree: known.issuperset(tree.preorder()[0]), {"labels": "known"}),
        ("grammar", lambda tree: edges.issuperset(inner_edges(tree)), {"grammar": True}),
    ]:
        kept = [tree for tree in trees if keeps(tree)] or training[:2]
        compare(
            f"{name}, clean, {len(kept)} trees that keep it",
            codec,
            kept,
            codec.encode(kept, lossy=True),
            3,
            **guidance,
        )
        compare(
            f"{name}, 7 dB",
            codec,
            kept,
            with_noise(codec.encode(kept, lossy=True), 7),
            1,
            **guidance,
        )

    count = len(trees) // 5
    blends = (vectors[:count] + vectors[count : 2 * count]) / 2
    for labels in (None, "known"):
        invented = sum(
            not known.issuperset(r.tree.preorder()[0]) for r in codec.decode(blends, labels=labels)
        )
        print(f"{count} blends, labels={labels}: {invented} have an unknown label")

    noisy = with_noise(vectors, 10)
    failed = (~are_whole(trees, codec.decode(noisy))).nonzero()[0]
    found = sum(
        trees[row] in [result.tree for result in codec.candidates(noisy[row])] for row in failed
    )
    print(f"10 dB: the right tree is among 5 candidates for {found} of {len(failed)} failures")


def inner_edges(tree):
    nodes = [node for _, node in tree.walk()]
    return [
        (node.label, i, child.label)
        for node in nodes
        for i, child in enumerate(node.children)
        if child.children
    ]


if __name__ == "__main__":
    main()
