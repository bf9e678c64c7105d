"""Corpora that outgrow one machine, as Dask bags of trees and Parquet folders of vectors.

Work runs on Dask's current scheduler, such as that of an open `distributed.Client`. It gives the
same codec, vectors and order as one process does. Every worker must see the paths that you give.

    trees = read("corpus/")
    codec = fit(CompactCodec(), trees)
    encode(codec, trees, "vectors.parquet")
    exact = decode(codec, "vectors.parquet").filter(lambda result: result.exact).count().compute()
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from treevec.atomic import FilePath
from treevec.codecs.base import Codec, Decoded
from treevec.codecs.compact import CompactCodec
from treevec.codecs.compact.census import Census
from treevec.corpus import Workers, tree_batches
from treevec.errors import TreevecError, needs_extra, whole_number
from treevec.formats import iter_trees
from treevec.formats.base import Options
from treevec.formats.reading import Reader
from treevec.formats.writing import new_folder
from treevec.parallel import batches
from treevec.tree import Tree, each_tree
from treevec.vectors import parquet
from treevec.vectors.base import VECTORS, Origin, batch_rows
from treevec.vectors.files import naming, open_vectors, write_vectors

with needs_extra("dask"):
    import dask
    import dask.bag

__all__ = ["decode", "encode", "fit", "read"]

_dask: Any = dask  # its annotations stop short of these functions
_AnyCodec = TypeVar("_AnyCodec", bound=Codec)


def read(path: FilePath, *, partition_bytes: int = 4_000_000, **options: Any) -> dask.bag.Bag:
    """The trees of a file or folder as a lazy bag; `options` are those of `treevec.read`.

    Files are gathered into partitions of about `partition_bytes`. None is split, so keep a large
    corpus in many files.
    """
    iter_trees(path, **options)  # refuses a wrong option now, and reads nothing
    reader = Reader(options.get("format"), options.get("encoding"), False, Options())
    files = [Path(file).absolute() for file in reader.files(path)]
    groups = _gathered(files, whole_number("partition_bytes", partition_bytes, 1))
    bag: dask.bag.Bag = _dask.bag.from_delayed(
        [_dask.delayed(partial(_read, group, options))() for group in groups]
    )
    return bag


def fit(codec: _AnyCodec, trees: dask.bag.Bag) -> _AnyCodec:
    """Fit the codec, and return it.

    For `CompactCodec` the workers count and their counts are merged. Any other codec is fitted
    in this process, on one partition after another.
    """
    if not isinstance(codec, CompactCodec):
        return codec.fit(chain.from_iterable(part.compute() for part in _partitions(trees)))
    censuses = [_dask.delayed(_census)(part) for part in _partitions(trees)]
    while len(censuses) > 1:
        censuses = [_dask.delayed(Census.merged)(group) for group in batches(censuses, 4)]
    census = censuses[0].compute()
    if not census.edges:
        raise TreevecError("there are no trees to fit on: give at least one")
    codec._fit_census(census)
    return codec


def encode(codec: Codec, trees: dask.bag.Bag, path: FilePath) -> None:
    """Write the vectors to a new folder, all or nothing, as one Parquet file a partition.

    Each has the column "vector". `treevec.load_vectors` and `treevec decode` open the folder too.
    """
    shared, parts = _once(codec), _partitions(trees)
    with new_folder(Path(path)) as draft:
        write = _dask.delayed(partial(_encode, folder=draft))
        _dask.compute([write(shared, part, number) for number, part in enumerate(parts)])
        for leftover in draft.glob(".*"):  # from a worker that was killed as it wrote
            leftover.unlink()


def decode(codec: Codec, path: FilePath, *, effort: float | None = None) -> dask.bag.Bag:
    """A lazy bag with a `Decoded` for each vector of a Parquet file or folder, in order."""
    open_vectors(path, codec)
    shared, workers = _once(codec), Workers(1, effort)
    bag: dask.bag.Bag = _dask.bag.from_delayed(
        [_dask.delayed(_decode)(shared, part.absolute(), workers) for part in parquet.parts(path)]
    )
    return bag


def _once(codec: Codec) -> Any:
    """The codec as one node of the graph, so that it travels to each worker once."""
    codec._require_fit()
    return _dask.delayed(codec, traverse=False)


def _partitions(trees: Any) -> list[Any]:
    if not isinstance(trees, dask.bag.Bag):
        raise TreevecError(
            f"expected a Dask bag of trees, not {type(trees).__name__}: "
            "make one with read, or with dask.bag.from_sequence"
        )
    return list(_dask.bag.Bag.to_delayed(trees))


def _gathered(files: list[Path], most_bytes: int) -> Iterator[list[Path]]:
    group: list[Path] = []
    size = 0
    for file in files:
        if group and size + file.stat().st_size > most_bytes:
            yield group
            group, size = [], 0
        group.append(file)
        size += file.stat().st_size
    yield group


def _read(files: list[Path], options: dict[str, Any]) -> list[Tree]:
    return [tree for file in files for tree in iter_trees(file, **options)]


def _census(trees: Iterable[Tree]) -> Census:
    return Census.of(each_tree(trees))


def _encode(codec: Codec, trees: Iterable[Tree], number: int, folder: Path) -> None:
    work = partial(type(codec).encode, threads=1)
    # An empty batch first gives an empty partition its column too.
    groups = chain([[]], tree_batches(each_tree(trees), batch_rows(codec.dim)))
    encoded = ({VECTORS: rows} for _, rows in Workers().map(work, codec, groups))
    with naming(f"partition {number}"):
        write_vectors(encoded, folder / f"part.{number:06}.parquet", Origin(codec.fingerprint))


def _decode(codec: Codec, part: Path, workers: Workers) -> list[Decoded]:
    work = partial(type(codec).decode, **workers.decoding)
    groups = open_vectors(part, codec).vectors.batches(batch_rows(codec.dim))
    with naming(part):
        return [result for _, results in workers.map(work, codec, groups) for result in results]
