"""The linear estimates, a program of torch modules, and `Encode`'s time, on MASC at width 1,024.

python benchmarks/algebra.py MASC
"""

import random
import time
import timeit

import numpy as np
import torch
from common import masc_parser, sample, scaled, share_whole, split

import treevec
from treevec import Tree
from treevec.integrations.torch import Child, Codebook, Compose, Encode


def measure(codec, tree, chance):
    """For a random node and child: label right, share of the label's paths found, and cosine."""
    vector, nodes = codec.encode([tree], lossy=True)[0], list(tree.walk())
    path, node = chance.choice(nodes)
    paths = {place for place, other in nodes if other.label == node.label}
    found = set(codec.paths_of(vector, node.label, linear=True))
    index = chance.randrange(len(tree.children))
    guess, child = (
        codec.child(vector, index, linear=True),
        codec.encode([tree.children[index]], lossy=True)[0],
    )
    cosine = guess @ child / np.linalg.norm(guess) / np.linalg.norm(child)
    return (
        codec.label_at(vector, path, linear=True) == node.label,
        len(paths & found) / len(paths),
        cosine,
    )


def rearranged(sentence, child, compose):
    """(_ a (_ b (_ c ...) ...) ...) becomes (S c (VP b a)): three steps down, and two up."""
    phrase = child(sentence, 1)
    moved = child(child(phrase, 1), 0)
    return compose("S", [moved, compose("VP", [child(phrase, 0), child(sentence, 0)])])


def program(codec, trees):
    trees = [tree for tree in trees if (1, 1, 0) in dict(tree.walk())]
    wanted = [rearranged(tree, lambda node, index: node.children[index], Tree) for tree in trees]
    vectors, compose = Encode(codec)(trees), Compose(codec)
    for clean, count in (True, len(trees)), (False, min(100, len(trees))):
        found = rearranged(
            vectors[:count],
            Child(codec, clean=clean),
            lambda label, children: compose(label, torch.stack(children, -2)),
        )
        right = share_whole(wanted[:count], codec.decode(found, effort=float(clean)))
        print(f"A program with Child(clean={clean}): {right:.2%} of {count:,} trees exactly right")


def encoding_time(codec, trees, size=256):
    torch.set_num_threads(1)
    batches = [trees[start : start + size] for start in range(0, len(trees), size)]
    encoders = {
        "NumPy": lambda batch: codec.encode(batch, lossy=True, threads=1),
        "Encode": Encode(codec, lossy=True),
        "Encode, learning fillers": Encode(Codebook(codec, learn=True), lossy=True),
    }
    seconds = {
        name: min(timeit.repeat(lambda f=f: list(map(f, batches)), "", time.process_time, 5, 1))
        for name, f in encoders.items()
    }
    for name, spent in seconds.items():
        print(
            f"{name:<26}{1e6 * spent / len(trees):6.1f} us a tree{spent / seconds['NumPy']:6.1f} x"
        )


def main():
    training, trees, _ = split(masc_parser(__doc__).parse_args().masc)
    codec, chance = treevec.CompactCodec().fit(training), random.Random(0)
    print("Nodes     label_at right  paths_of found  child's median cosine")
    for low, high in [(2, 9), (10, 19), (20, 49), (50, 99), (100, 149)]:
        batch = sample([tree for tree in trees if low <= tree.size <= high], scaled(150))
        if not batch:
            continue
        right, found, cosine = np.array([measure(codec, tree, chance) for tree in batch]).T
        print(
            f"{low:>3}-{high:<3}{right.mean():17.0%}{found.mean():16.0%}{np.median(cosine):23.2f}"
        )
    program(codec, trees)
    encoding_time(codec, trees)


if __name__ == "__main__":
    main()
