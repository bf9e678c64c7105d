"""What `treevec encode` and `treevec decode` do, from Python."""

from collections.abc import Iterable, Iterator

from treevec._plumbing.atomic import FilePath
from treevec.codecs.base import Codec, Decoded, as_codec
from treevec.corpus.coding import encode_to_file, with_rows
from treevec.corpus.workers import Workers
from treevec.tree import Tree, each_tree
from treevec.vectors.files import naming, open_vectors


def encode_file(
    trees: Iterable[Tree],
    path: FilePath,
    codec: Codec,
    *,
    lossy: bool = False,
    threads: int | None = None,
) -> None:
    """Write trees of any size to a vector file, all or nothing, each with its origin.

    >>> trees = [Tree("fox"), Tree("list", [Tree(str(number)) for number in range(300)])]
    >>> codec = treevec.CompactCodec(dim=256).fit(trees)
    >>> encode_file(trees, folder / "trees.vectors", codec)
    >>> [result.tree for result in decode_file(folder / "trees.vectors", codec)] == trees
    True

    Args:
        trees: Any stream of them. One that is too large for a row is written in parts.
        path: As for `save_vectors`.
        codec: A fitted codec.
        lossy: Write one row for every tree, whatever becomes of it.
        threads: By default, one for each core.

    Raises:
        TreevecError: If a tree would not come back, and the codec or the file has no parts.
    """
    encode_to_file(as_codec(codec), each_tree(trees), path, Workers(threads), lossy=lossy)


def decode_file(path: FilePath, codec: Codec, *, threads: int | None = None) -> Iterator[Decoded]:
    """A `Decoded` for each tree of a vector file, with its origin, read a batch at a time.

    >>> codec = treevec.CompactCodec(dim=64).fit([Tree("fox")])
    >>> encode_file(treevec.loads("(NP fox)"), folder / "fox.vectors", codec)
    >>> [result] = decode_file(folder / "fox.vectors", codec)
    >>> result.tree.origin.line, result.exact
    (1, True)

    Args:
        path: A vector file of any kind, or a folder of Parquet files.
        codec: The one that made it.
        threads: By default, one for each core.
    """
    file, workers = open_vectors(path, as_codec(codec)), Workers(threads)

    def results() -> Iterator[Decoded]:
        with naming(path):
            yield from (result for result, _ in with_rows(codec, file, workers))

    return results()
