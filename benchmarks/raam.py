"""(S)RAAM's closed form against the iteration, its memory, and all five codecs on the same trees.

    python benchmarks/raam.py MASC [--parts solvers memory codecs]

Times are processor seconds on one thread. Each (S)RAAM is fitted in a process of its own, so that
the peak memory is that fit's.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import QUICK, masc_parser, scaled
from sentences import sentences, treebank
from threadpoolctl import threadpool_limits

import treevec
from treevec import RAAM, CompactCodec, SequentialRAAM, SimplifiedRAAM, TPRCodec

LONGEST = 30  # words; with this limit, 654 of MASC's sentences have about the paper's sub-trees


def spread(items, count):
    """`count` items, evenly spaced."""
    return items[:: max(1, len(items) // count)][:count]


def skeletons(trees):
    """The trees of sentences that are not too long, with tags as terminals."""
    return [skeleton for skeleton, words in sentences(trees) if len(words) <= LONGEST]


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
    checked = spread(trees, scaled(654))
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
    alone = ThreadPoolExecutor(1) if QUICK else ProcessPoolExecutor(1, get_context("forkserver"))
    with alone as pool:
        line, seconds, vectors = pool.submit(measure, trees, unseen, options).result()
    print(f"{name}: {line}", flush=True)
    return seconds, vectors


def solvers(trees):
    chosen = spread(skeletons(trees), scaled(654))
    subtrees = {node for tree in chosen for _, node in tree.walk() if node.children}
    print(f"{len(chosen)} sentences, {len(subtrees):,} distinct sub-trees")
    fast, closed = report("closed form", chosen)
    slow, iterated = report("iteration", chosen, solver="iteration")
    print(
        f"{slow / fast:.1f} times as fast; vectors differ by {np.abs(closed - iterated).max():.0e}"
    )


def memory(trees):
    short = skeletons(trees)
    chosen = spread(short, scaled(654))
    seen = {node for tree in chosen for _, node in tree.walk()}
    report(
        "654 sentences",
        chosen,
        spread([t for t in dict.fromkeys(short) if t not in seen], scaled(2000)),
    )
    report(
        "400 trees under 30 nodes, with words",
        spread([t for t in trees if t.size < 30], scaled(400)),
    )
    any_length = [skeleton for skeleton, _ in sentences(trees)]
    report("5,000 sentences of any length, dim=256", spread(any_length, scaled(5000)), dim=256)
    start, trees = time.process_time(), trees[:3] if QUICK else trees
    try:
        print(f"all {len(trees):,} trees: width {SimplifiedRAAM().fit(trees).dim:,}")
    except treevec.TreevecError as error:
        print(f"all {len(trees):,} trees, refused in {time.process_time() - start:.1f} s: {error}")


def codecs(trees):
    small = spread(
        [tree for tree in dict.fromkeys(skeletons(trees)) if 8 <= tree.size <= 20], scaled(220)
    )
    seen, unseen = small[::11], [tree for index, tree in enumerate(small) if index % 11]
    epochs = {"epochs": 5} if QUICK else {}
    makers = {
        "CompactCodec(dim=128)": lambda: CompactCodec(dim=128),
        "TPRCodec()": TPRCodec,
        "SimplifiedRAAM()": SimplifiedRAAM,
        "RAAM()": lambda: RAAM(**epochs),
        "SequentialRAAM()": lambda: SequentialRAAM(**epochs),
    }
    print(f"| Codec | Width | Fit (s) | Back, of {len(seen)} | Exact | Of {len(unseen)} unseen |")
    print("|---|---|---|---|---|---|")
    for name, make in makers.items():
        make().fit(seen[:1])  # so that no import is timed
        codec = make()
        seconds = timed_fit(codec, seen)
        back, exact = whole(codec, seen)
        new = whole(codec, unseen)[0]
        print(
            f"| `{name}` | {codec.dim:,} | {seconds:.2g} | {back} | {exact} | {new} |", flush=True
        )


def main():
    parts = {part.__name__: part for part in (solvers, memory, codecs)}
    parser = masc_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    trees = treebank(arguments.masc)
    with threadpool_limits(1):
        for name in arguments.parts:
            parts[name](trees)


if __name__ == "__main__":
    main()
