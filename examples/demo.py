"""A small treebank into vectors and back, and a walk from one of its trees to another.

python examples/demo.py [TREES]
"""

import sys
from itertools import zip_longest
from pathlib import Path

import numpy as np

import treevec
from treevec._plumbing.drawing import outline

COLUMN = 44


def side_by_side(left: list[str], right: list[str]) -> None:
    for before, after in zip_longest(left, right, fillvalue=""):
        print(f"  {before:<{COLUMN}}{after}")


def round_trip(codec: treevec.Codec, trees: list[treevec.Tree]) -> None:
    vectors = codec.fit(trees).encode(trees, lossy=True)
    results = codec.decode(vectors)
    score = treevec.score(trees, [result.tree for result in results])
    print(f"\n{type(codec).__name__}, {codec.dim:,} dimensions")
    print(
        f"  {score.whole} of {score.trees} trees came back whole, "
        f"{sum(result.exact for result in results)} reported as exact; 1 - F = {score.error:.2%}"
    )
    print(f"  The first is the vector {np.array2string(vectors[0], precision=3, threshold=6)}\n")
    side_by_side(
        ["What went in", *outline(trees[0])], ["What came back", *outline(results[0].tree)]
    )


def walk(trees: list[treevec.Tree]) -> None:
    space = treevec.TreeSpace().fit(trees)
    ends = trees[:5][-2:]
    print("\nTreeSpace: the words of the trees on the line between two vectors\n")
    line = np.linspace(*space.encode([ends[0], ends[-1]], lossy=True), 41)
    on_the_way = dict.fromkeys(result.tree for result in space.decode(line))
    for tree in on_the_way:
        print(" ", " ".join(node.label for _, node in tree.walk() if not node.children))


def main() -> None:
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("treebank.mrg")
    trees = treevec.read(path)
    print(f"Read {len(trees)} trees of up to {max(tree.size for tree in trees)} nodes: {path.name}")
    round_trip(treevec.CompactCodec(dim=256), trees)
    round_trip(treevec.TPRCodec(), trees)
    walk(trees)
    print("\nNow try your own trees: .venv/bin/treevec roundtrip FILE --dim auto")


if __name__ == "__main__":
    main()
