"""Find sentences that a treebank holds twice with small differences, such as two annotations.

python examples/near_duplicates.py TREES
"""

import argparse
import tempfile
from pathlib import Path

import treevec

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("trees", help="a file or folder of trees")
parser.add_argument("--queries", type=int, default=2000, help="how many trees to look up")
parser.add_argument("--pairs", type=int, default=5, help="how many pairs to print")
arguments = parser.parse_args()

trees = list(dict.fromkeys(tree for tree in treevec.read(arguments.trees) if tree.size >= 10))
space = treevec.TreeSpace().fit(trees)
queries = trees[: arguments.queries]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "trees.vectors")
    treevec.encode_file(trees, path, space)
    results = treevec.TreeIndex(path, space).search(queries, k=2)  # Each query also finds itself.

pairs = {
    frozenset([row, hit.row]): (hit.distance, queries[row], hit.tree)
    for row, hits in enumerate(results)
    for hit in hits
    if hit.row != row
}
for distance, *pair in sorted(pairs.values(), key=lambda found: found[0])[: arguments.pairs]:
    print(f"distance {distance:.3f}\n{treevec.dumps(pair)}")
