"""The commands' work, done on each partition of a bag by whichever worker holds it."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain
from operator import iadd
from pathlib import Path
from typing import Any, TypeVar

from treevec import corpus
from treevec._plumbing.atomic import FilePath, new_folder
from treevec._plumbing.parallel import batches
from treevec.codecs.base import Codec, Decoded, SplittingCodec
from treevec.codecs.compact import CompactCodec
from treevec.corpus.coding import with_rows
from treevec.errors import TreevecError, needs_extra, whole_number
from treevec.formats import iter_trees
from treevec.formats.base import Options
from treevec.formats.reading import Reader
from treevec.tree import Tree
from treevec.vectors.files import naming, open_vectors

with needs_extra("dask"):
    import dask
    import dask.bag

_dask: Any = dask  # its annotations stop short of these functions
_AnyCodec = TypeVar("_AnyCodec", bound=Codec)
_bag: Callable[[list[Any]], dask.bag.Bag] = _dask.bag.from_delayed
_MERGED_AT_ONCE = 4


def read(path: FilePath, *, partition_bytes: int = 4_000_000, **options: Any) -> dask.bag.Bag:
    """The trees that `treevec.read` lists, as a lazy bag. A fault in a file shows when it is read.

    >>> read("examples/treebank.mrg").count().compute(scheduler="sync")
    60

    Args:
        path: A file or folder that every worker can see.
        partition_bytes: Files are gathered into partitions of about this size. None is split,
            so keep a large corpus in many files.
        **options: Those of `treevec.read`.
    """
    iter_trees(path, **options)  # refuses a wrong option now, and reads nothing
    chosen = Options(functions=options.get("functions", False), language=options.get("language"))
    reader = Reader(options.get("format"), options.get("encoding"), False, chosen)
    groups = _gathered(reader.files(path), whole_number("partition_bytes", partition_bytes, 1))
    return _bag([_dask.delayed(partial(_read, Path.cwd(), group, options))() for group in groups])


def fit(codec: _AnyCodec, trees: dask.bag.Bag) -> _AnyCodec:
    """Fit a codec to a bag of trees, and return it.

    For `CompactCodec` and `TreeSpace` the workers count, and their counts are merged. Any other
    codec is fitted in this process, on one partition after another.

    >>> with dask.config.set(scheduler="sync"):
    ...     codec = fit(treevec.TPRCodec(), read("examples/treebank.mrg"))

    Args:
        codec: The codec, which forgets any earlier fit.
        trees: A bag of trees.
    """
    partitions = _partitions(trees)
    if not isinstance(codec, SplittingCodec):
        return codec.fit(chain.from_iterable(partition.compute() for partition in partitions))
    counts = [_dask.delayed(CompactCodec.summarise)(partition) for partition in partitions]
    while len(counts) > 1:
        counts = [_dask.delayed(merged)(group) for group in batches(counts, _MERGED_AT_ONCE)]
    codec.fit_summary(counts[0].compute())
    return codec


def merged(summaries: Iterable[Any]) -> Any:
    """The sum of some of `CompactCodec`'s summaries, which are not changed."""
    return reduce(iadd, summaries, CompactCodec.summarise([]))


def encode(codec: Codec, trees: dask.bag.Bag, path: FilePath, *, lossy: bool = False) -> None:
    """Write vectors and origins to a new folder, all or nothing, as a Parquet file a partition.

    >>> trees = read("examples/treebank.mrg")
    >>> with dask.config.set(scheduler="sync"):
    ...     encode(fit(treevec.TPRCodec(), trees), trees, folder / "vectors")
    ...     len(treevec.load_vectors(folder / "vectors"))
    60

    Args:
        codec: A fitted codec.
        trees: A bag of trees.
        path: A new or empty folder, in a place where every worker may write.
        lossy: As for `treevec.encode_file`, which this is for each partition.

    Raises:
        TreevecError: If a tree would not come back, or the folder cannot be written.
    """
    shared, partitions = _once(codec), _partitions(trees)
    with new_folder(path, shared=True) as draft:
        write = _dask.delayed(partial(_encode, folder=draft, lossy=lossy))
        _dask.compute([write(shared, part, number) for number, part in enumerate(partitions)])


def decode(codec: Codec, path: FilePath, *, effort: float | None = None) -> dask.bag.Bag:
    """A lazy bag with a `Decoded` for each tree, in order, and a partition for each Parquet file.

    >>> trees = dask.bag.from_sequence(treevec.loads("(NP dogs) (NP cats)"))
    >>> with dask.config.set(scheduler="sync"):
    ...     encode(codec := fit(treevec.TPRCodec(), trees), trees, folder / "vectors")
    ...     [result.exact for result in decode(codec, folder / "vectors")]
    [True, True]

    Args:
        codec: The one that made the vectors.
        path: A file or folder that every worker can see.
        effort: As for `CompactCodec.decode`.
    """
    from treevec.vectors.parquet import files_in

    open_vectors(path, codec)
    shared, workers = _once(codec), corpus.Workers(1, effort)
    return _bag([_dask.delayed(_decode)(shared, f.absolute(), workers) for f in files_in(path)])


def _once(codec: Codec) -> Any:
    """The codec as one node of the graph, so that it travels to each worker once."""
    _ = codec.fingerprint  # refuses one that is not fitted, and spares each worker the hashing
    return _dask.delayed(codec, traverse=False)


def _partitions(trees: Any) -> list[Any]:
    if not isinstance(trees, dask.bag.Bag):
        remedy = "make one with read, or with dask.bag.from_sequence"
        raise TreevecError(f"expected a Dask bag of trees, not {type(trees).__name__}: {remedy}")
    return list(_dask.bag.Bag.to_delayed(trees))


def _gathered(files: list[FilePath], most_bytes: int) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for file in files:
        if group and size + Path(file).stat().st_size > most_bytes:
            yield group
            group, size = [], 0
        group.append(os.fspath(file))
        size += Path(file).stat().st_size
    yield group


def _read(folder: Path, files: list[str], options: dict[str, Any]) -> list[Tree]:
    """A worker has its own working folder, but origins name each file as the user did."""
    read = ((file, tree) for file in files for tree in iter_trees(folder / file, **options))
    return [tree.with_origin(tree.origin and tree.origin._replace(file=f)) for f, tree in read]


def _encode(codec: Codec, trees: Iterable[Tree], number: int, folder: Path, lossy: bool) -> None:
    path = folder / f"part.{number:06}.parquet"
    with naming(f"partition {number}"):
        corpus.encode_file(trees, path, codec, lossy=lossy, threads=1)


def _decode(codec: Codec, file: Path, workers: corpus.Workers) -> list[Decoded]:
    with naming(file):
        return [result for result, _ in with_rows(codec, open_vectors(file), workers)]
