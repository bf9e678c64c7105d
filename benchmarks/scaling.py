"""How the compact codec's time and memory grow: with trees, vocabulary, tree size and width.

python benchmarks/scaling.py MASC
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import QUICK, joined, masc_parser, sample, share_whole, split, timed

import treevec

# A child's peak memory counts from its parent's, so a small process stands in between.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def command(folder, *arguments):
    """The seconds and the peak memory of one treevec command."""
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "treevec", *arguments]
    run = partial(subprocess.check_output, line, cwd=folder)
    peak, seconds = timed(run)
    return np.array([seconds, int(peak)])


def more_trees(codec, trees, folder):
    codec.save(folder / "codec")
    costs = []
    for times in (1, 10):
        treevec.write(trees * times, folder / "trees.mrg")
        encoding = command(folder, "encode", "trees.mrg", "--codec", "codec", "-o", "vectors")
        decoding = command(folder, "decode", "vectors", "--codec", "codec", "-o", "back.mrg")
        _, in_python = timed(
            lambda times=times: codec.decode(codec.encode(trees * times, lossy=True))
        )
        costs.append(np.r_[encoding, decoding, in_python])
    ratios = costs[1] / costs[0]
    print(f"Ten times {len(trees)} trees: {ratios[4]:.1f} x the time in Python")
    print(f"  treevec encode: {ratios[0]:.1f} x the time, {ratios[1]:.2f} x the memory")
    print(f"  treevec decode: {ratios[2]:.1f} x the time, {ratios[3]:.2f} x the memory")


def more_labels(codec, training, trees):
    """The same trees and priors, among ten times as many labels."""
    labels = sorted({label for tree in training for label in tree.preorder()[0]})
    extra = [
        treevec.Tree("WORDS", [treevec.Tree(f"{label}~{copy}") for copy in range(9)])
        for label in labels
    ]
    wider = treevec.CompactCodec(decay=codec.decay, sibling=codec.sibling).fit(training + extra)
    seconds = []
    for each in (codec, wider):
        results, best = timed(partial(each.decode, each.encode(trees, lossy=True)), 3)
        seconds.append(best)
    whole, ratio = share_whole(trees, results), seconds[1] / seconds[0]
    print(f"Ten times {len(labels)} labels: {ratio:.2f} x the time, {whole:.2%} whole")


def by_size_and_width(training, trees):
    print("Milliseconds a tree on one thread (share whole), by nodes")
    for dim in (256,) if QUICK else (256, 1024, 4096, 16384):
        codec, cells = treevec.CompactCodec(dim).fit(training), []
        for size in (25, 100, 400, 1600, 3200):
            if size > max(dim / 4, 100):
                break
            batch = sample([tree for tree in trees if abs(tree.size - size) <= size / 10], 100)
            batch = batch or [joined(trees, size, seed) for seed in range(3200 // size + 2)]
            vectors = codec.encode(batch, lossy=True)
            codec.decode(np.ones(dim), timeout=1)  # builds the tables
            results, seconds = timed(partial(codec.decode, vectors, threads=1))
            cells.append(
                f"{size}: {1000 * seconds / len(batch):.2f} ({share_whole(batch, results):.0%})"
            )
        print(f"{dim:>6}  " + "  ".join(cells), flush=True)


def main():
    training, trees, _ = split(masc_parser(__doc__).parse_args().masc)
    codec = treevec.CompactCodec().fit(training)
    with tempfile.TemporaryDirectory() as folder:
        more_trees(codec, trees, Path(folder))
    more_labels(codec, training, trees)
    by_size_and_width(training, trees)


if __name__ == "__main__":
    main()
