"""Searches for a wrong tree that is called exact, where one is likeliest to be.

python benchmarks/certificate.py [--decodes 2000000]

Widths are small. Half of the seeds are picked for a slot whose row map soon repeats. Gains include
those at which unlike paths weigh the same. Trees have long runs of one slot, with leaves swapped
between the runs, and repeated sub-trees. Some codecs have fillers in near pairs.
"""

import random
import sys
from collections import Counter
from itertools import count, cycle, islice

import numpy as np
from common import QUICK, are_whole, quick_parser, scaled

import treevec
from treevec import Tree

BATCH = scaled(4000)
WIDTHS = [64, 64, 64, 64, 72, 77, 80, 88, 96, 104, 112, 120, 128]
GAINS = [
    (0.6, 0.8),
    (0.8, 0.75),
    (0.5, 0.5),
    (0.5, 1),
    (0.7, 0.9),
    (0.8, 0.9),
    (0.9, 0.6),
    (1, 0.5),
    (1, 1),
]
LEAVES = ["cat", "dog", "a", "b"]
INDICES = 4


def along(path, leaf, beside):
    """A tree with `leaf` at the end of a path of child indices, and `beside` in other places."""
    tree = leaf
    for index in reversed(path):
        tree = Tree("A", [*[beside] * index, tree])
    return tree


def runs(chance):
    """Arms that take the same steps in other orders, so that their ends weigh the same."""
    run, other = chance.sample(range(INDICES), 2)
    steps, beside = [run] * chance.choice([1, 2, 2, 3, 4, 4, 4, 6, 8]), Tree(chance.choice(LEAVES))
    ends = [Tree(label) for label in chance.choices(LEAVES, k=2)]
    if chance.random() < 0.3:
        ends = [Tree("B", [end] * chance.randint(1, 2)) for end in ends]
    turn = chance.choice([len(steps), chance.randint(1, len(steps))])
    children = [beside] * (max(run, other) + 1)
    children[other] = along(steps, ends[0], beside)
    children[run] = along([*steps[1:turn], other, *steps[turn:]], ends[1], beside)
    return Tree("S", children)


def repeats(chance):
    """One sub-tree at several places on a chain."""
    tree = part = along(chance.choices(range(2), k=chance.randrange(3)), Tree("cat"), Tree("a"))
    index = chance.randrange(INDICES - 1)
    for _ in range(chance.randint(1, 8)):
        tree = along([index], tree, chance.choice([part, Tree("a")]))
    return tree


def any_tree(chance):
    """From bushes to chains, with a few labels that no codec has seen."""
    size, arities, waiting = chance.choice([3, 8, 15, 30]), [], 1
    choices = chance.choice([(0, 0, 1, 2, 3), (1, 1, 1, 1, 1, 2, 0), (0, 0, 0, 0, 7)])
    while waiting:
        arities.append(chance.choice(choices) if len(arities) + waiting < size else 0)
        waiting += arities[-1] - 1
    names = chance.choices([*LEAVES, "A", "B"], k=len(arities))
    if chance.random() < 0.3:
        names[chance.randrange(len(names))] = "".join(
            chance.choices("abé木", k=chance.randrange(5))
        )
    return Tree.from_preorder(names, arities)


def repeating_seeds():
    """Seeds at which, with 8 rows, a run of an early child comes back to the root's role."""
    summary = treevec.CompactCodec.summarise([Tree("a")])
    for seed in count():
        geometry = treevec.CompactCodec(64, seed, decay=1, sibling=1).fit_summary(summary).geometry
        slots = np.arange(1, 1 + INDICES)
        roles = np.tile(geometry.root, (INDICES, 1))
        for _ in range(8):
            pairs = roles[slots[:, None, None] - 1, geometry.row_sources[slots]]
            roles = (pairs * geometry.row_weights[slots]).sum(axis=-1)
            if np.abs(roles @ geometry.root).max() > 1 - 1e-5:
                yield seed
                break


def with_near_fillers(codec, distance, seed):
    fillers = codec.geometry.fillers.copy()
    cat, dog = (codec.alphabet.symbol_of(label, 0) for label in ("cat", "dog"))
    aside = np.random.default_rng(seed).normal(size=codec.filler_dim)
    aside -= fillers[cat] * (aside @ fillers[cat])
    near = fillers[cat] + distance * aside / np.linalg.norm(aside)
    fillers[dog] = near / np.linalg.norm(near)
    return codec.with_fillers(fillers)


def main():
    parser = quick_parser(__doc__)
    parser.add_argument("--decodes", type=int, default=100 if QUICK else 2_000_000)
    rounds, chance, tally = -(-parser.parse_args().decodes // BATCH), random.Random(0), Counter()
    pool = [
        Tree.from_preorder(*make(chance).preorder())
        for make in (runs, runs, repeats, any_tree) * scaled(10_000)
    ]
    summary = treevec.CompactCodec.summarise(pool[:60])
    unlucky = cycle(list(islice(repeating_seeds(), 1 + rounds // 20)))
    for number in range(rounds):
        dim, seed = (64, next(unlucky)) if number % 2 else (chance.choice(WIDTHS), number)
        decay, sibling = chance.choice(GAINS)
        codec = treevec.CompactCodec(dim, seed, decay=decay, sibling=sibling).fit_summary(summary)
        if chance.random() < 0.25:
            codec = with_near_fillers(codec, chance.choice([2e-4, 1e-3, 1e-2]), seed)
        trees, kind = chance.sample(pool, BATCH), chance.choice(["f2", "f4", "f4", "f8"])
        vectors = codec.encode(trees, lossy=True, threads=1) * np.float64(
            chance.choice([1, 1, 0.013, 7.7])
        )
        batch = codec.decode_arrays(vectors.astype(kind), effort=0)
        fits = batch.residual < (5e-4 if kind == "f2" else 4e-7)
        tally.update(
            zip(
                are_whole(trees, batch).tolist(),
                batch.exact.tolist(),
                (fits | batch.exact).tolist(),
                strict=True,
            )
        )
    wrongly_exact, unproved = (
        tally[False, True, True],
        tally[True, False, True] + tally[True, False, False],
    )
    print(f"{tally.total():,} decodes by {rounds:,} codecs")
    print(f"right: {tally[True, True, True]:,} exact, {unproved:,} not")
    print(f"wrong, yet within rounding: {wrongly_exact:,} exact, {tally[False, False, True]:,} not")
    print(f"wrong, and beyond it: {tally[False, False, False]:,}")
    sys.exit(bool(wrongly_exact))


if __name__ == "__main__":
    main()
