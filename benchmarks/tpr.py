"""TPRCodec beside a node-by-node loop, in CPU time on one thread.

python benchmarks/tpr.py TREES
"""

import argparse
import random
import time
from functools import partial

from threadpoolctl import threadpool_limits

import treevec
from treevec.codecs.tpr.reference import NodeByNode


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def depth():
    print("Encoding one chain, in milliseconds")
    print(f"{'depth':>12}{'default':>10}{'chained':>10}")
    for levels in 100, 1000, 10_000:
        chain = treevec.Tree.from_preorder(["a"] * (levels + 1), [1] * levels + [0])
        codecs = [treevec.TPRCodec(chained=chained).fit([chain]) for chained in (False, True)]
        times = [timed(partial(codec.encode, [chain], threads=1))[1] for codec in codecs]
        print(f"{levels:12}", *(f"{1000 * seconds:9.1f}" for seconds in times))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trees", help="a file or folder of trees")
    parser.add_argument("--sample", type=int, default=300, help="how many trees to time")
    arguments = parser.parse_args()

    corpus = treevec.read(arguments.trees)
    trees = random.Random(0).sample(corpus, min(arguments.sample, len(corpus)))
    codec = treevec.TPRCodec().fit(corpus)
    codec.encode(corpus[0], lossy=True)  # Makes the fillers, as the loop's constructor does.
    loop = NodeByNode(corpus, role_dim=200, filler_dim=150, max_arity=127, seed=0)

    with threadpool_limits(1):
        vectors, encoding = timed(lambda: codec.encode(trees, lossy=True, threads=1))
        results, decoding = timed(lambda: codec.decode(vectors, threads=1))
        rows, loop_encoding = timed(lambda: [loop.encode(tree, lossy=True) for tree in trees])
        limits = [2 * tree.size for tree in trees]
        returned, loop_decoding = timed(lambda: list(map(loop.decode, rows, limits)))

    print(f"{len(trees)} of {len(corpus)} trees at 200 x 150; milliseconds a tree")
    print(f"{'':12}{'TPRCodec':>10}{'loop':>10}{'ratio':>8}")
    for step, ours, theirs in [
        ("encode", encoding, loop_encoding),
        ("decode", decoding, loop_decoding),
        ("round trip", encoding + decoding, loop_encoding + loop_decoding),
    ]:
        each = 1000 / len(trees)
        print(f"{step:12}{ours * each:10.2f}{theirs * each:10.2f}{theirs / ours:8.1f}")
    whole = treevec.score(trees, [result.tree for result in results]).whole
    print(f"{'whole trees':12}{whole:10}{treevec.score(trees, returned).whole:10}")
    depth()


if __name__ == "__main__":
    main()
