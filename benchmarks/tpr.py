"""TPRCodec beside a node-by-node loop, in CPU time on one thread.

python benchmarks/tpr.py MASC
"""

import random
import time
from collections import deque
from functools import cache, partial

import numpy as np
from common import QUICK, masc_parser, scaled
from sentences import treebank
from threadpoolctl import threadpool_limits

import treevec
from treevec.codecs.tpr import Fillers


class NodeByNode:
    """The paper's method as it is written. It remembers each role, as the codec does."""

    def __init__(self, corpus, role):
        names = (name for tree in corpus for name in self.flagged(tree).values())
        self.fillers, self.role = Fillers.random(names, 150), role
        self.table = self.fillers.vectors(self.fillers.labels)

    def flagged(self, tree):
        """Each node's label, after two digits: whether it is a leaf, and whether it is last."""
        nodes = dict(tree.walk())
        is_last = {path: not path or (*path[:-1], path[-1] + 1) not in nodes for path in nodes}
        return {p: f"{not n.children:d}{is_last[p]:d}{n.label}" for p, n in nodes.items()}

    def encode(self, tree):
        nodes, matrix = self.flagged(tree), np.zeros((200, 150), np.float32)
        for path, filler in zip(nodes, self.fillers.vectors(nodes.values()), strict=True):
            matrix += np.outer(self.role(path), filler)
        return matrix

    def decode(self, matrix, most_nodes):
        nodes, queue = {}, deque([()])
        while queue and len(nodes) < most_nodes:
            path = queue.popleft()
            best = np.argmax(self.table @ (self.role(path) @ matrix))
            leaf, last, *_ = nodes[path] = self.fillers.labels[best]
            queue += [(*path[:-1], path[-1] + 1)] if last == "0" and path and path[-1] < 126 else []
            queue += [(*path, 0)] if leaf == "0" else []
        return nodes


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def depth():
    print("Encoding one chain, in milliseconds")
    print(f"{'depth':>12}{'default':>10}{'chained':>10}")
    for levels in (10, 100) if QUICK else (100, 1000, 10_000):
        chain = treevec.Tree.from_preorder(["a"] * (levels + 1), [1] * levels + [0])
        codecs = [treevec.TPRCodec(chained=chained).fit([chain]) for chained in (False, True)]
        times = [
            timed(partial(codec.encode, [chain], lossy=True, threads=1))[1] for codec in codecs
        ]
        print(f"{levels:12}", *(f"{1000 * seconds:9.1f}" for seconds in times))


def main():
    arguments = masc_parser(__doc__).parse_args()
    corpus = treebank(arguments.masc)
    trees = random.Random(0).sample(corpus, min(scaled(300), len(corpus)))
    codec = treevec.TPRCodec().fit(corpus)
    codec.encode(corpus[0], lossy=True)  # Makes the fillers, as the loop's constructor does.
    loop = NodeByNode(corpus, cache(treevec.TPRCodec().role))

    with threadpool_limits(1):
        vectors, encoding = timed(lambda: codec.encode(trees, lossy=True, threads=1))
        results, decoding = timed(lambda: codec.decode(vectors, threads=1))
        rows, loop_encoding = timed(lambda: [loop.encode(tree) for tree in trees])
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
    by_loop = sum(loop.flagged(tree) == nodes for tree, nodes in zip(trees, returned, strict=True))
    print(f"{'whole trees':12}{whole:10}{by_loop:10}")
    depth()


if __name__ == "__main__":
    main()
