"""A million trees through a Dask cluster on this machine, and each worker's memory on the way.

    python benchmarks/dask_cluster.py TREES [--trees 1000000] [--max-nodes 20] [--dim 256]

The corpus is repeated until it is long enough. A tenth of it runs first, on the same workers, so
memory is flat if their peak does not rise after that.
"""

import resource
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from common import QUICK, quick_parser, synthetic
from distributed import Client

import treevec
from treevec.integrations import dask as distributed_trees

TREES_A_FILE = 10_000


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(client, trees, count, dim):
    with TemporaryDirectory() as folder:
        corpus, vectors, stream = Path(folder, "corpus"), Path(folder, "vectors"), cycle(trees)
        corpus.mkdir()
        for start in range(0, count, TREES_A_FILE):
            part = islice(stream, min(TREES_A_FILE, count - start))
            treevec.write(part, corpus / f"{start:09}.jsonl")
        began, bag = time.perf_counter(), distributed_trees.read(corpus, partition_bytes=1)
        codec = distributed_trees.fit(treevec.CompactCodec(dim), bag)
        distributed_trees.encode(codec, bag, vectors)
        results = distributed_trees.decode(codec, vectors)
        exact = results.map(lambda result: result.exact).sum().compute()
    peaks = client.run(peak_megabytes)
    print(
        f"{count:,} trees, {exact:,} exact, {time.perf_counter() - began:.0f} s; "
        f"workers' peaks {', '.join(f'{peak:.0f} MB' for peak in peaks.values())}",
        flush=True,
    )
    return peaks


def main():
    parser = quick_parser(__doc__)
    parser.add_argument("corpus", nargs="?" if QUICK else None)
    parser.add_argument("--trees", type=int, default=100 if QUICK else 1_000_000)
    parser.add_argument("--max-nodes", type=int, default=150)
    parser.add_argument("--dim", type=int, default=1024)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    corpus = synthetic(50) if QUICK else treevec.read(arguments.corpus)
    trees = [tree for tree in corpus if tree.size <= arguments.max_nodes]
    print(f"{len(trees):,} trees of {sum(t.size for t in trees) / len(trees):.1f} nodes on average")
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=arguments.workers, **local) as client:
        tenth = run(client, trees, arguments.trees // 10, arguments.dim)
        whole = run(client, trees, arguments.trees, arguments.dim)
    print("Ten times the trees:", *(f"{whole[name] / tenth[name]:.2f} x" for name in whole))


if __name__ == "__main__":
    main()
