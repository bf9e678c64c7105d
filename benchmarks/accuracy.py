"""Whole trees back from the compact codec, by width and damage, on held-out MASC trees.

python benchmarks/accuracy.py MASC [--plot docs/figures/whole-trees.png]
"""

from itertools import pairwise

import numpy as np
from common import (
    QUICK,
    as_int8,
    fitter,
    joined,
    masc_parser,
    sample,
    scaled,
    share_whole,
    split,
    timed,
    with_noise,
)

import treevec

DAMAGE = {
    "As encoded": lambda vectors: vectors,
    "Unit length": lambda vectors: vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
    "float16": lambda vectors: vectors.astype(np.float16),
    "int8": as_int8,
    "30 dB": lambda vectors: with_noise(vectors, 30),
    "20 dB": lambda vectors: with_noise(vectors, 20),
}
ROWS = {
    1024: list(DAMAGE),
    512: ["As encoded", "float16"],
    256: ["As encoded", "float16"],
    128: ["As encoded"],
}


def report(name, codec, trees, damage="As encoded"):
    results, seconds = timed(lambda: codec.decode(DAMAGE[damage](codec.encode(trees, lossy=True))))
    exact = np.mean([result.exact for result in results])
    print(
        f"{codec.dim:>6} {name:<22} {damage:<12} {len(trees):>5} trees: "
        f"{share_whole(trees, results):7.2%} whole, {exact:7.2%} exact, "
        f"{1000 * seconds / len(trees):.2f} ms a tree",
        flush=True,
    )


def plot(codecs, trees, path):
    import matplotlib.pyplot as plt

    edges = [0, 20, 40, 60, 80, 100, 125, 150, 200, 250, 350]
    bins = [
        sample([t for t in trees if low <= t.size < high], 100) for low, high in pairwise(edges)
    ]
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for (name, codec), marker in zip(codecs.items(), "osD^x", strict=True):
        shares = [
            100 * share_whole(part, codec.decode(codec.encode(part, lossy=True))) for part in bins
        ]
        sizes = [np.mean([tree.size for tree in part]) for part in bins]
        style = {"color": "black", "linestyle": "--"} if marker == "x" else {}
        axes.plot(sizes, shares, marker=marker, label=name, **style)
    axes.set(xlabel="Nodes in the tree", ylabel="Trees that came back whole (%)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = masc_parser(__doc__)
    parser.add_argument("--plot", help="also draw whole trees against size, to this file")
    options = parser.parse_args()
    training, small, large = split(options.masc)

    codecs, fit = {}, fitter(training)
    for dim, damages in ROWS.items():
        codec = fit(dim)
        print(f"{dim:>6} decay {codec.decay}, sibling {codec.sibling}")
        codecs[f"Compact, {dim:,}"] = codec
        for damage in damages:
            report("under 150 nodes", codec, small, damage)

    letters = np.random.default_rng(0).integers(
        ord("a"), ord("z") + 1, (scaled(100), 200), np.uint8
    )
    spelled = [treevec.loads(f"(NP (DT the) (NN {row.tobytes().decode()}))")[0] for row in letters]
    report("a 200-byte label", codecs["Compact, 1,024"], spelled)
    report("150 nodes or more", fit(4096), large)
    sizes = np.random.default_rng(0).integers(1500, 1851, 1 if QUICK else 60)
    documents = [joined(small, size, seed) for seed, size in enumerate(sizes)]
    report("1,500 to 2,000 nodes", fit(8192), documents)

    if options.plot:
        # TPRCodec refuses unseen words, so it alone is fitted on the held-out trees too.
        codecs["TPR, 30,000"] = treevec.TPRCodec().fit(training + small + large)
        plot(codecs, small + large, options.plot)


if __name__ == "__main__":
    main()
