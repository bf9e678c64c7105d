"""Encoding, decoding and checking a corpus, for the commands and for Python."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.parallel import thread_count
from treevec._plumbing.progress import Advance
from treevec.codecs.base import Codec, Decoded, Mask, SplittingCodec, as_codec, is_lossy
from treevec.corpus.workers import Workers, tree_batches
from treevec.scoring import Score
from treevec.tree import Origin, Tree, each_tree, from_layout
from treevec.vectors.base import FRAGMENTS, Batch, Header, Rows, VectorFile, batch_rows
from treevec.vectors.files import holds_extras, holds_parts, naming, open_vectors, write_vectors

EXAMPLES = 5

if TYPE_CHECKING:
    from treevec.search.fragments import FragmentEmbedding


@dataclass
class Outcome:
    trees: int = 0
    exact: int = 0
    score: Score = field(default_factory=Score)  # against the originals, where there were any
    failed: list[int] = field(default_factory=list)
    """The numbers of the trees that did not come back, or not as `exact`."""
    origins: list[Origin | None] = field(default_factory=list)  # the origin of each of those
    examples: list[tuple[int, Tree, Decoded | None]] = field(default_factory=list)
    """The first few of those: the original, or else what came back, and the result."""
    vectors: list[Rows] = field(default_factory=list)
    """The first few rows of a file that were not exact."""
    rows: int = 0  # how many vectors were written
    noisy: bool = False  # whether noise was added to them
    effort_was_set: bool = False  # whether they were decoded at another effort than the default

    def add(self, result: Decoded, original: Tree | None = None, lossy: bool = False) -> None:
        """Count one result. What is lossy or noisy is never exact, so its original is the judge."""
        back = result.exact
        if original is not None:
            self.score.add(original, result.tree)
            back = (back or lossy) and original == result.tree
        if not back:
            self.fail(self.trees, original or result.tree, result)
        self.trees += 1
        self.exact += result.exact

    def fail(self, number: int, tree: Tree, result: Decoded | None = None) -> None:
        self.failed.append(number)
        self.origins.append(tree.origin)
        if len(self.examples) < EXAMPLES:
            self.examples.append((number, tree, result))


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


def roundtrip(
    codec: Codec, trees: Iterable[Tree], workers: Workers, advance: Advance, snr: float | None
) -> Outcome:
    """Encode each tree, add noise at `snr` if given, decode, and keep nothing but the outcome."""
    outcome = Outcome(noisy=snr is not None, effort_was_set="effort" in workers.decoding)
    lossy = is_lossy(codec) or outcome.noisy
    work = partial(_there_and_back, decoding=workers.decoding, snr=snr)
    for batch, results in workers.map(work, codec, tree_batches(trees, batch_rows(codec.dim))):
        for tree, result in zip(batch, results, strict=True):
            outcome.add(result, tree, lossy)
        advance(len(batch))
    return outcome


def encode_to_file(
    codec: Codec,
    trees: Iterable[Tree],
    path: FilePath,
    workers: Workers,
    *,
    lossy: bool = False,
    verify: bool = False,
    notes: Callable[[], dict[str, Any]] = dict,
    embedding: "FragmentEmbedding | None" = None,
) -> Outcome:
    """Write the trees' vectors, with what search needs, and `notes` as they are at the end.

    The doubtful trees are decoded to see that they come back; with `verify`, all are. One that
    would not is written in parts, or else refused; with `lossy` it is only counted.
    """
    from treevec.search.fragments import FragmentEmbedding

    outcome, header = Outcome(effort_was_set="effort" in workers.decoding), Header.of(codec)
    has_fragments = holds_extras(path) and not codec._compares
    embedding = (embedding or FragmentEmbedding()) if has_fragments else None
    if embedding is not None and (choices := embedding._stored()):
        header.parameters[FRAGMENTS] = choices
    lossy, can_split = lossy or codec._always_lossy, isinstance(codec, SplittingCodec)
    otherwise = "For a row all the same, use --lossy (lossy=True)"
    if can_split and not holds_parts(path):
        otherwise = f"A .npy file cannot hold parts, so give it another extension. {otherwise}"
    split = can_split and holds_parts(path) and not lossy
    work = _Encoding(embedding, workers.decoding, verify, split, lossy)

    def encoded() -> Iterator[Batch]:
        batches = tree_batches(trees, batch_rows(codec.dim))
        for batch, (rows, returns, results) in workers.map(work, codec, batches):
            if not lossy:
                codec._refuse_lost(batch, returns, outcome.trees, otherwise)
            if verify:
                for tree, result in zip(batch, results, strict=True):
                    outcome.add(result, tree, is_lossy(codec))
            else:
                for number in np.flatnonzero(~returns).tolist():
                    outcome.fail(outcome.trees + number, batch[number])
                outcome.trees += len(batch)
            outcome.rows += len(rows)
            yield rows
        if not outcome.trees:
            yield Batch(codec.encode([]), origins=[])
        header.parameters.update(notes())

    write_vectors(encoded(), path, header)
    return outcome


def decoded_trees(
    codec: Codec, file: VectorFile, workers: Workers, outcome: Outcome
) -> Iterator[Tree]:
    """The best tree for each of a file's, counted in `outcome` as it goes by."""
    for result, rows in with_rows(codec, file, workers):
        outcome.add(result)
        if len(outcome.vectors) < len(outcome.examples):
            outcome.vectors.append(rows.copy())
        yield result.tree


def with_rows(codec: Codec, file: VectorFile, workers: Workers) -> Iterator[tuple[Decoded, Rows]]:
    """The result for each tree of a file, with the origin that the file holds, and its rows."""
    work = partial(_decode, decoding=workers.decoding)
    for batch, results in workers.map(work, codec, file.batches(batch_rows(codec.dim))):
        spans = pairwise([*batch.starts(), len(batch)])
        for (first, end), result in zip(spans, results, strict=True):
            if origin := batch.origins[first] if batch.origins else None:
                tree = from_layout(*result.tree.preorder(), origin)
                result = Decoded(tree, result.exact, result.residual, result.confidence)
            yield result, batch.vectors[first:end]


def _decode(codec: Any, batch: Batch, decoding: dict[str, Any]) -> list[Decoded]:
    if batch.parts is None:
        return list(codec.decode(batch.vectors, **decoding))
    spans = list(pairwise([*batch.starts(), len(batch)]))
    whole = iter(codec.decode(batch.vectors[[a for a, b in spans if b - a == 1]], **decoding))
    # Parts are checked against their tree's checksum, so guidance has nothing to add.
    options = {name: decoding[name] for name in ("threads", "effort") if name in decoding}
    each = (batch.vectors[start:end] for start, end in spans)
    return [next(whole) if len(own) == 1 else codec.decode_parts(own, **options) for own in each]


def _there_and_back(
    codec: Codec, trees: list[Tree], decoding: dict[str, Any], snr: float | None
) -> list[Decoded]:
    vectors = codec._encode(trees, thread_count(decoding["threads"]))
    for vector in vectors if snr is not None else ():
        # Seeded by the vector, so that the result does not depend on how trees are batched.
        noise = np.random.default_rng(crc32(vector)).standard_normal(len(vector))
        vector += noise * np.sqrt(np.mean(vector**2) / 10 ** ((snr or 0) / 10))
    return codec.decode(vectors, **decoding)


@dataclass(frozen=True)
class _Encoding:
    embedding: "FragmentEmbedding | None"
    decoding: dict[str, Any]
    verify: bool
    split: bool
    lossy: bool

    def __call__(self, codec: Any, trees: list[Tree]) -> tuple[Batch, Mask, list[Decoded]]:
        """The rows to write, whether each tree comes back from them and, with `verify`, as what."""
        threads, results = thread_count(self.decoding["threads"]), []
        if self.verify:
            vectors = (codec._encode_lossily if self.lossy else codec._encode)(trees, threads)
            results = codec.decode(vectors, **self.decoding)
            returns = np.array(list(map(codec._gives, results, trees)))
        else:
            vectors, returns = codec._tried(trees, threads, lossy=self.lossy)
        owners, parts = np.arange(len(trees)), np.zeros(len(trees), int) if self.split else None
        if self.split and not returns.all():
            rows = list(vectors[:, None])
            for number in np.flatnonzero(~returns).tolist():
                rows[number], returns[number] = codec._split(trees[number]), True
                if self.verify:
                    results[number] = codec.decode_parts(rows[number], threads=threads)
            vectors, owners = np.concatenate(rows), owners.repeat(list(map(len, rows)))
            parts = np.arange(len(owners)) - owners.searchsorted(owners)
        compared = self.embedding.encode(trees, threads=threads)[owners] if self.embedding else None
        origins = [trees[number].origin for number in owners.tolist()]
        return Batch(vectors, compared, origins, parts), returns, results
