"""A small treebank into vectors and back, with the compact codec and with tensor products.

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
    vectors = codec.fit(trees).encode(trees)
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


def main() -> None:
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("treebank.mrg")
    trees = treevec.read(path)
    print(f"Read {len(trees)} trees of up to {max(tree.size for tree in trees)} nodes: {path.name}")
    round_trip(treevec.CompactCodec(dim=256), trees)
    round_trip(treevec.TPRCodec(), trees)
    print("\nNow try your own trees: .venv/bin/treevec roundtrip FILE --dim auto")


if __name__ == "__main__":
    main()
