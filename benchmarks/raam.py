"""(S)RAAM's closed form against the iteration, its memory, and all five codecs on the same trees.

    python benchmarks/raam.py TREEBANK [solvers] [memory] [codecs]

Times are processor seconds on one thread. Each (S)RAAM is fitted in a process of its own, so that
the peak memory is that fit's.
"""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

import treevec
from treevec import RAAM, CompactCodec, SequentialRAAM, SimplifiedRAAM, TPRCodec
from treevec.parsing.treebank import sentences_of

LONGEST = 30  # words; with this limit, 654 of MASC's sentences have about the paper's sub-trees


def spread(items, count):
    """`count` items, evenly spaced."""
    return items[:: max(1, len(items) // count)][:count]


def sentences(trees):
    """The trees of sentences that are not too long, with tags as terminals."""
    return [skeleton for skeleton, words in sentences_of(trees) if len(words) <= LONGEST]


def whole(codec, trees):
    """How many trees come back, and how many of those are called exact."""
    results = codec.decode(codec.encode(trees, lossy=True, threads=1), threads=1)
    right = [result for result, tree in zip(results, trees, strict=True) if result.tree == tree]
    return len(right), sum(result.exact for result in right)


def timed_fit(codec, trees):
    start = time.process_time()
    codec.fit(trees)
    return time.process_time() - start


def measure(trees, unseen, options):
    SimplifiedRAAM().fit(trees[:1])  # so that no import is timed
    codec = SimplifiedRAAM(**options)
    seconds = timed_fit(codec, trees)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    checked = spread(trees, 654)
    predicted = [tree for tree, sure in zip(unseen, codec.will_return(unseen), strict=True) if sure]
    line = (
        f"width {codec.dim:,}, {seconds:.1f} s, {gigabytes:.2f} GB, "
        f"{whole(codec, checked)[0]} of {len(checked)} back"
    )
    if unseen:
        line += f"; of {len(unseen):,} unseen, {len(predicted)} predicted to come back"
        line += f" and {whole(codec, predicted)[0]} of those did"
    return line, seconds, codec.encode(checked[:50], lossy=True, threads=1)


def report(name, trees, unseen=(), **options):
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        line, seconds, vectors = pool.submit(measure, trees, unseen, options).result()
    print(f"{name}: {line}", flush=True)
    return seconds, vectors


def solvers(trees):
    chosen = spread(sentences(trees), 654)
    subtrees = {node for tree in chosen for _, node in tree.walk() if node.children}
    print(f"{len(chosen)} sentences, {len(subtrees):,} distinct sub-trees")
    fast, closed = report("closed form", chosen)
    slow, iterated = report("iteration", chosen, solver="iteration")
    print(
        f"{slow / fast:.1f} times as fast; vectors differ by {np.abs(closed - iterated).max():.0e}"
    )


def memory(trees):
    short = sentences(trees)
    chosen = spread(short, 654)
    seen = {node for tree in chosen for _, node in tree.walk()}
    report(
        "654 sentences", chosen, spread([t for t in dict.fromkeys(short) if t not in seen], 2000)
    )
    report("400 trees under 30 nodes, with words", spread([t for t in trees if t.size < 30], 400))
    any_length = [skeleton for skeleton, _ in sentences_of(trees)]
    report("5,000 sentences of any length, dim=256", spread(any_length, 5000), dim=256)
    start = time.process_time()
    try:
        print(f"all {len(trees):,} trees: width {SimplifiedRAAM().fit(trees).dim:,}")
    except treevec.TreevecError as error:
        print(f"all {len(trees):,} trees, refused in {time.process_time() - start:.1f} s: {error}")


def codecs(trees):
    small = spread([tree for tree in dict.fromkeys(sentences(trees)) if 8 <= tree.size <= 20], 220)
    seen, unseen = small[::11], [tree for index, tree in enumerate(small) if index % 11]
    makers = {
        "CompactCodec(dim=128)": lambda: CompactCodec(dim=128),
        "TPRCodec()": TPRCodec,
        "SimplifiedRAAM()": SimplifiedRAAM,
        "RAAM()": RAAM,
        "SequentialRAAM()": SequentialRAAM,
    }
    print(f"| Codec | Width | Fit (s) | Back, of {len(seen)} | Exact | Of {len(unseen)} unseen |")
    print("|---|---|---|---|---|---|")
    for name, make in makers.items():
        with warnings.catch_warnings(action="ignore"):
            make().fit(seen[:1])  # so that no import or compilation is timed
        codec = make()
        seconds = timed_fit(codec, seen)
        back, exact = whole(codec, seen)
        new = sum(whole(codec, [tree])[0] for tree in unseen if takes(codec, tree))
        print(
            f"| `{name}` | {codec.dim:,} | {seconds:.2g} | {back} | {exact} | {new} |", flush=True
        )


def takes(codec, tree):
    try:
        codec.encode([tree], lossy=True, threads=1)
    except treevec.TreevecError:
        return False
    return True


def main():
    parts = {part.__name__: part for part in (solvers, memory, codecs)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", help="a file or folder of Penn Treebank trees")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= parts.keys():
        parser.error(f"the parts are {', '.join(parts)}")
    trees = treevec.read(arguments.treebank)
    import torch  # here, so that it is no part of the other processes' memory

    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            parts[name](trees)


if __name__ == "__main__":
    main()
