"""How often a wrong tree has a high confidence, for several kinds of vector that mislead.

python benchmarks/confidence.py MASC [--development]
"""

import random
import runpy
from pathlib import Path

import numpy as np
from common import are_whole, fitter, sample, scaled, split, tuning_parser, with_noise

from treevec import Tree

PASSIVE = Path(__file__).parents[1] / "examples" / "passive.py"


def report(name, right, results):
    confident = np.array([result.confidence > 0.9 for result in results])
    among_right = f"{confident[right].mean():7.1%}" if right.any() else ""
    print(
        f"{name:<44}{right.mean():7.1%}{np.mean(confident & ~right):9.1%}  {among_right}",
        flush=True,
    )


def faded(codec, trees, factors, whole_node):
    """Each tree with its root's last child scaled; with `whole_node`, its share of the root too."""
    rows = []
    for tree, factor in zip(trees, factors, strict=True):
        [whole, child, rest] = codec.encode(
            [tree, tree.children[-1], Tree(tree.label, tree.children[:-1])], lossy=True
        )
        added = whole - rest if whole_node else codec.bind(child, len(tree.children) - 1)
        rows.append(whole - (1 - factor) * added)
    return rows


def network_outputs(training, held_out):
    """A network learns the passive on noun phrases of up to 10 nodes, and meets larger ones."""
    passive, chance = runpy.run_path(str(PASSIVE)), random.Random(0)
    small = passive["treebank_phrases"](training, 10)
    large = [phrase for phrase in passive["treebank_phrases"](held_out, 20) if phrase.size > 10]
    pairs = passive["sentences"](lambda: chance.choice(small), chance, scaled(20_000))
    test = passive["sentences"](
        lambda: chance.choice(chance.choice([small, large])), chance, scaled(1000), pairs
    )
    results = passive["learn_passive"](pairs, test, 1024, 4)
    return are_whole(test.values(), results), results


def main():
    options = tuning_parser(__doc__).parse_args()
    training, held_out, _ = split(options.masc, options.development)
    fit, trees = fitter(training), sample(held_out, scaled(1000))
    codec = fit(1024)
    vectors, nothing = codec.encode(trees, lossy=True), np.zeros(len(trees), bool)
    print(
        f"{'1,000 vectors at width 1,024':<44}  right  wrong and over 0.9; of the right, over 0.9"
    )
    for decibels in (20, 10, 5):
        results = codec.decode(with_noise(vectors, decibels))
        report(f"Noise at {decibels} dB", are_whole(trees, results), results)
    others = trees[1:] + trees[:1]
    results = codec.decode((vectors + codec.encode(others, lossy=True)) / 2)
    report(
        "Even blends of two trees", are_whole(trees, results) | are_whole(others, results), results
    )
    report("Negated", nothing, codec.decode(-vectors))
    report("Another seed's codec", nothing, codec.decode(fit(1024, 1).encode(trees, lossy=True)))
    results = codec.decode(fitter(held_out[::20])(1024).encode(trees, lossy=True))
    report("Another corpus's codec, of the same seed", are_whole(trees, results), results)
    branching = sample([tree for tree in held_out if 2 <= len(tree.children) <= 32], len(trees))
    for name, whole_node in (
        ("The last child scaled by 0.3 to 0.6", False),
        ("The same, with the root's arity", True),
    ):
        results = codec.decode(
            faded(codec, branching, np.linspace(0.3, 0.6, len(trees)), whole_node)
        )
        report(name, are_whole(branching, results), results)
    report("A network's, mostly on larger phrases", *network_outputs(training, held_out))


if __name__ == "__main__":
    main()
