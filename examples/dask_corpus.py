"""Encode a corpus to Parquet on a Dask cluster, and count the vectors that decode exactly.

python examples/dask_corpus.py masc/ masc.parquet [--scheduler tcp://HOST:8786]
"""

import argparse

from distributed import Client

import treevec
from treevec.integrations import dask as distributed_trees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a folder of tree files that every worker can see")
    parser.add_argument("output", help="a new folder for the vectors")
    parser.add_argument("--scheduler", help="by default, a cluster is started on this machine")
    arguments = parser.parse_args()

    with Client(arguments.scheduler) if arguments.scheduler else Client(dashboard_address=None):
        trees = distributed_trees.read(arguments.corpus)
        codec = distributed_trees.fit(treevec.CompactCodec(), trees)
        distributed_trees.encode(codec, trees, arguments.output)
        results = distributed_trees.decode(codec, arguments.output)
        counts = dict(results.map(lambda result: result.exact).frequencies())
    codec.save(f"{arguments.output}.codec")
    print(f"{counts.get(True, 0):,} of {sum(counts.values()):,} vectors decode exactly")


if __name__ == "__main__":
    main()
