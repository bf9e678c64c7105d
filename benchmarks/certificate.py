"""Tries to catch a wrong tree being called exact: random trees, labels, gains and small widths.

python benchmarks/certificate.py [--decodes 1000000]
"""

import argparse
import random
import sys
from collections import Counter

import numpy as np

import treevec

BATCH = 5000


def random_tree(chance, labels):
    """From bushes to chains, with a few labels that no codec has seen."""
    size, arities, waiting = chance.choice([3, 8, 15, 30]), [], 1
    choices = chance.choice([(0, 0, 1, 2, 3), (1, 1, 1, 1, 1, 2, 0), (0, 0, 0, 0, 7)])
    while waiting:
        arities.append(chance.choice(choices) if len(arities) + waiting < size else 0)
        waiting += arities[-1] - 1
    names = chance.choices(labels, k=len(arities))
    if chance.random() < 0.3:
        names[chance.randrange(len(names))] = "".join(
            chance.choices("abé木", k=chance.randrange(5))
        )
    return treevec.Tree.from_preorder(names, arities)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--decodes", type=int, default=1_000_000)
    tally = Counter()
    for seed in range(-(-parser.parse_args().decodes // BATCH)):
        chance = random.Random(seed)
        labels = [f"L{number}" for number in range(chance.choice([1, 3, 30, 300]))]
        trees = [random_tree(chance, labels) for _ in range(BATCH)]
        decay, sibling = chance.choices([None, 0.3, 0.6, 0.9, 1], k=2)
        codec = treevec.CompactCodec(chance.randint(64, 128), seed, decay=decay, sibling=sibling)
        vectors = codec.fit(trees[:200]).encode(trees) * np.float64(chance.choice([1, 0.013, 7.7]))
        results = codec.decode(vectors.astype(chance.choice(["f2", "f4", "f8"])), effort=0)
        tally.update((r.tree == tree, r.exact) for r, tree in zip(results, trees, strict=True))
    print(f"{tally.total():,} decodes")
    print(f"right: {tally[True, True]:,} exact, {tally[True, False]:,} not")
    print(f"wrong: {tally[False, True]:,} exact, {tally[False, False]:,} not")
    sys.exit(bool(tally[False, True]))


if __name__ == "__main__":
    main()
