"""Encoding, decoding and checking a corpus."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast
from zlib import crc32

import numpy as np

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.parallel import thread_count
from treevec.codecs.base import Codec, Decoded
from treevec.corpus.outcome import Outcome, is_lossy
from treevec.corpus.workers import Workers, tree_batches
from treevec.errors import TreevecError
from treevec.tree import Tree, from_layout
from treevec.vectors.base import FRAGMENTS, Batch, Header, Rows, VectorFile, batch_rows
from treevec.vectors.files import holds_extras, write_vectors

if TYPE_CHECKING:
    from treevec.codecs.compact import CompactCodec
    from treevec.search.fragments import FragmentEmbedding

Advance = Callable[[int], None]


def roundtrip(
    codec: Codec,
    trees: Iterable[Tree],
    workers: Workers,
    advance: Advance,
    snr: float | None = None,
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
    verify: bool,
    notes: Callable[[], dict[str, Any]],
    split: bool = False,
    embedding: "FragmentEmbedding | None" = None,
) -> Outcome:
    """Write the trees' vectors, with what search needs, and `notes` as they are at the end.

    The trees at risk are decoded to see that they come back; with `verify`, all are. With `split`,
    those that would not are written in parts.
    """
    from treevec.search.fragments import FragmentEmbedding

    outcome, header = Outcome(effort_was_set="effort" in workers.decoding), Header.of(codec)
    embedding = (embedding or FragmentEmbedding()) if holds_extras(path) else None
    if embedding is not None and (choices := embedding._stored()):
        header.parameters[FRAGMENTS] = choices
    work = partial(
        _encode, embedding=embedding, decoding=workers.decoding, verify=verify, split=split
    )

    def encoded() -> Iterator[Batch]:
        batches = tree_batches(trees, batch_rows(codec.dim))
        for batch, (rows, results) in workers.map(work, codec, batches):
            for number, tree in enumerate(batch):
                if number in results:
                    outcome.add(results[number], tree, is_lossy(codec))
                else:
                    outcome.trees += 1
            outcome.rows += len(rows)
            yield rows
        if not outcome.trees:
            raise TreevecError("there are no trees to encode: give at least one")
        header.parameters.update(notes())

    write_vectors(encoded(), path, header)
    return outcome


def decoded(codec: Codec, file: VectorFile, workers: Workers) -> Iterator[Decoded]:
    """The result for each tree of a file, with the origin that the file holds."""
    return (result for result, _ in _with_rows(codec, file, workers))


def decoded_trees(
    codec: Codec, file: VectorFile, workers: Workers, outcome: Outcome
) -> Iterator[Tree]:
    """The best tree for each, counted in `outcome` as it goes by."""
    for result, rows in _with_rows(codec, file, workers):
        outcome.add(result)
        if len(outcome.vectors) < len(outcome.examples):
            outcome.vectors.append(rows.copy())
        yield result.tree


def _with_rows(codec: Codec, file: VectorFile, workers: Workers) -> Iterator[tuple[Decoded, Rows]]:
    work = partial(_decode, decoding=workers.decoding)
    for batch, results in workers.map(work, codec, file.batches(batch_rows(codec.dim))):
        spans = pairwise([*batch.starts(), len(batch)])
        for (first, end), result in zip(spans, results, strict=True):
            if origin := batch.origins[first] if batch.origins else None:
                tree = from_layout(*result.tree.preorder(), origin)
                result = Decoded(tree, result.exact, result.residual, result.confidence)
            yield result, batch.vectors[first:end]


def _decode(codec: Codec, batch: Batch, decoding: dict[str, Any]) -> list[Decoded]:
    if batch.parts is None:
        return codec.decode(batch.vectors, **decoding)
    spans = list(pairwise([*batch.starts(), len(batch)]))
    whole = iter(codec.decode(batch.vectors[[a for a, b in spans if b - a == 1]], **decoding))
    return [
        next(whole) if b - a == 1 else _joined(codec, batch.vectors[a:b], decoding)
        for a, b in spans
    ]


def _joined(codec: Codec, parts: Rows, decoding: dict[str, Any]) -> Decoded:
    if decoding.get("labels") or decoding.get("grammar"):
        raise TreevecError(
            "a tree in parts cannot be guided: leave --known-labels and --grammar out"
        )
    options = {name: decoding[name] for name in ("threads", "effort") if name in decoding}
    return cast("CompactCodec", codec).decode_parts(parts, **options)


def _quietly_encoded(codec: Codec, trees: list[Tree], decoding: dict[str, Any]) -> Rows:
    """The commands check trees themselves, so they have no use for a warning."""
    return codec._encode(trees, thread_count(decoding["threads"]))


def _there_and_back(
    codec: Codec, trees: list[Tree], decoding: dict[str, Any], snr: float | None
) -> list[Decoded]:
    vectors = _quietly_encoded(codec, trees, decoding)
    for vector in vectors if snr is not None else ():
        # Seeded by the vector, so that the result does not depend on how trees are batched.
        noise = np.random.default_rng(crc32(vector)).standard_normal(len(vector))
        vector += noise * np.sqrt(np.mean(vector**2) / 10 ** ((snr or 0) / 10))
    return codec.decode(vectors, **decoding)


def _encode(
    codec: Codec,
    trees: list[Tree],
    embedding: "FragmentEmbedding | None",
    decoding: dict[str, Any],
    verify: bool,
    split: bool,
) -> tuple[Batch, dict[int, Decoded]]:
    """The rows to write, and the result for each tree that was checked."""
    vectors = _quietly_encoded(codec, trees, decoding)
    checked = np.flatnonzero(codec._doubts(trees) | verify).tolist()
    results = dict(
        zip(checked, codec.decode(vectors[checked], **decoding) if checked else (), strict=True)
    )
    owners, parts = np.arange(len(trees)), None
    if split:
        rows = list(vectors[:, None])
        for number in [number for number, result in results.items() if not result.exact]:
            rows[number] = cast("CompactCodec", codec).encode_parts(trees[number])
            results[number] = _joined(codec, rows[number], decoding)
        vectors, owners = np.concatenate(rows), owners.repeat(list(map(len, rows)))
        parts = np.arange(len(owners)) - owners.searchsorted(owners)
    fragments = embedding.encode(trees, threads=decoding["threads"])[owners] if embedding else None
    return Batch(
        vectors, fragments, [trees[number].origin for number in owners.tolist()], parts
    ), results
