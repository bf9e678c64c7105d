"""Whether `encode` refuses just the lost trees, and what parts cost, at width 1,024.

python benchmarks/capacity.py MASC FILE_OR_FOLDER... [--modules 40]

Each corpus is the files of one folder, or Python's standard library. Its whole files, and sub-trees
of them of every size up to 2,000 nodes, go through a codec fitted on every second file.
"""

import random
import sysconfig
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import QUICK, fitter, joined, masc_parser, scaled, split, timed

import treevec
from treevec import Tree


def is_refused(codec, tree):
    try:
        codec.encode([tree], threads=1)
    except treevec.TreevecError:
        return True
    return False


def refusals(name, codec, trees):
    lost = ~codec.will_return(trees)
    refused = np.array([is_refused(codec, tree) for tree in trees])
    print(
        f"{name:<12}{len(trees):6} trees, {lost.sum():4} lost: "
        f"encode refuses all but {np.sum(lost & ~refused)}, and {np.sum(refused & ~lost)} others",
        flush=True,
    )


def in_parts(name, codec, trees):
    symbols = sum(len(codec.alphabet.symbols(tree)) for tree in trees)
    parts, encoding = timed(lambda: list(map(codec.encode_parts, trees)), 1, time.process_time)
    results, decoding = timed(
        lambda: list(map(partial(codec.decode_parts, threads=1), parts)), 1, time.process_time
    )
    exact = sum(
        result.exact and result.tree == tree for result, tree in zip(results, trees, strict=True)
    )
    print(
        f"{name:<12}{symbols:9,} symbols in parts: {exact} of {len(trees)} trees exact, "
        f"{sum(map(np.size, parts)) / symbols:.1f} dimensions a symbol, "
        f"{1e6 * encoding / symbols:.0f} and {1e6 * decoding / symbols:.0f} us a symbol "
        "to encode and decode",
        flush=True,
    )


def with_subtrees(trees, most):
    below = [node for tree in trees for _, node in tree.walk() if node.children]
    below = [
        node
        for node in random.Random(0).sample(below, min(len(below), 30 * most))
        if 20 <= node.size <= 2000
    ]
    return trees + below[:most]


def main():
    parser = masc_parser(__doc__)
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--modules", type=int, default=40, help="of the standard library")
    options = parser.parse_args()
    corpora = {Path(path).name: treevec.read(path) for path in options.corpora}
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[
        : 2 if QUICK else options.modules
    ]
    corpora["python"] = [tree for module in modules for tree in treevec.read(module)]
    for name, trees in corpora.items():
        codec = treevec.CompactCodec(1024).fit(trees[::2])
        refusals(name, codec, with_subtrees(trees, scaled(1000)))
        in_parts(name, codec, trees)

    training, held_out, large = split(options.masc)
    codec = fitter(training)(1024)
    refusals("MASC", codec, held_out)
    refusals("MASC, large", codec, large)
    most = scaled(100_000)
    for size in (most // 10, most):
        in_parts("MASC joined", codec, [joined(held_out, size, 0)])
    in_parts("A chain", codec, [Tree.from_preorder(["NP"] * (most + 1), [1] * most + [0])])
    in_parts("A fan", codec, [Tree("NP", [Tree("the")] * most)])
    in_parts("A label", codec, [Tree(treevec.dumps(held_out)[:most])])


if __name__ == "__main__":
    main()
