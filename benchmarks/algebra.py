"""How good the linear estimates are, against tree size, on held-out MASC trees at width 1,024.

python benchmarks/algebra.py MASC
"""

import random

import numpy as np
from common import masc_parser, sample, split

import treevec


def measure(codec, tree, chance):
    """For a random node and child: label right, share of the label's paths found, and cosine."""
    vector, nodes = codec.encode([tree])[0], list(tree.walk())
    path, node = chance.choice(nodes)
    paths = {place for place, other in nodes if other.label == node.label}
    found = set(codec.paths_of(vector, node.label, linear=True))
    index = chance.randrange(len(tree.children))
    guess, child = codec.child(vector, index, linear=True), codec.encode([tree.children[index]])[0]
    cosine = guess @ child / np.linalg.norm(guess) / np.linalg.norm(child)
    return (
        codec.label_at(vector, path, linear=True) == node.label,
        len(paths & found) / len(paths),
        cosine,
    )


def main():
    training, trees, _ = split(masc_parser(__doc__).parse_args().masc)
    codec, chance = treevec.CompactCodec().fit(training), random.Random(0)
    print("Nodes     label_at right  paths_of found  child's median cosine")
    for low, high in [(2, 9), (10, 19), (20, 49), (50, 99), (100, 149)]:
        batch = sample([tree for tree in trees if low <= tree.size <= high], 150)
        right, found, cosine = np.array([measure(codec, tree, chance) for tree in batch]).T
        print(
            f"{low:>3}-{high:<3}{right.mean():17.0%}{found.mean():16.0%}{np.median(cosine):23.2f}"
        )


if __name__ == "__main__":
    main()
