"""The search command."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treevec._plumbing.drawing import visible
from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.declaring import argument, as_usage, one_of, option, with_groups
from treevec.cli.options import AsJson, CodecPath, Reading, Threads, check_output
from treevec.codecs.base import Codec, is_lossy
from treevec.codecs.registry import load_codec
from treevec.errors import TreevecError, quoted
from treevec.formats import dumps
from treevec.formats.table import FORMATS, by_extension
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.search import FragmentEmbedding, Hit


@dataclass
class Searching:
    """How `treevec encode` makes the fragment vectors that search compares."""

    weights: str | None = one_of(
        ["idf", "edits"], "For search, weigh fragments by rarity or as edit distance does"
    )
    ignore: str | None = option(
        None, "For search, ignore leaves or, in code, any of names,literals,docstrings.", "NAMES"
    )
    fragment_dim: int | None = option(
        None, "For search, the fragment vectors' width.  [default: 256]", min=1
    )

    @contextmanager
    def prepared(
        self, trees: Iterable[Tree], output: str, codec: Codec
    ) -> Iterator[tuple["FragmentEmbedding", Iterable[Tree]]]:
        """The embedding, fitted to the trees if it has to be, and the trees once more."""
        from treevec.corpus import Spool
        from treevec.search import FragmentEmbedding
        from treevec.vectors.files import holds_extras

        if any(vars(self).values()) and (codec._compares or not holds_extras(output)):
            problem = f"{output} cannot hold what search needs: use another extension, or"
            if codec._compares:
                problem = "search compares a space's vectors themselves:"
            raise typer.BadParameter(f"{problem} leave out --weights, --ignore and --fragment-dim")
        width = {} if self.fragment_dim is None else {"dim": self.fragment_dim}
        with as_usage():
            embedding = FragmentEmbedding(**width, weights=self.weights, ignore=self.ignore)
        if self.weights is None:
            yield embedding, trees
            return
        with closing(Spool(trees)) as spool:
            embedding.fit(tracked(spool, "Weighing", spool.count))
            yield embedding, tracked(spool, "Encoding", spool.count)


@with_groups
def search(
    query: Annotated[
        str, argument("A tree, such as '(NP the fox)', or a file of trees to look up.", "QUERY")
    ],
    path: Annotated[str, option(..., "What `treevec encode` wrote.", "--in VECTORS")],
    codec_path: CodecPath,
    reading: Reading,
    k: int = option(10, "How many trees to show.", "--top -k", min=1),
    metric: str | None = one_of(["cosine", "euclidean"], "The distance, if not the file's own"),
    faiss_path: str | None = option(
        None, "Search approximately, keeping the index in this file.", "--faiss FILE"
    ),
    rerank: int | None = option(
        None, "Decode the N nearest, and rank them by tree edit distance.", "N", min=1
    ),
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show the stored trees that are most like a query. Exits 3 if any is not exact."""
    from treevec.search import TreeIndex

    if faiss_path is not None:
        check_output(faiss_path, [path, codec_path, query])
    codec = load_codec(codec_path)
    index = TreeIndex(path, codec, metric=metric, faiss_path=faiss_path, threads=threads)
    reading = reading.like(index._reading())
    queries = _queries(query, reading)
    results = index.search(queries, k=k, rerank=rerank)
    if as_json:
        fields = [[_fields(hit, index._formats) for hit in hits] for hits in results]
        print_json({"metric": index.metric, "rerank": rerank, "hits": fields})
    else:
        for number, hits in enumerate(results):
            print(end="\n" if number else "")
            asked = _title(queries[number], sorted(reading.reader.formats))
            print(f"{'row':>8} {'edits' if rerank else 'distance':>9}  trees like {asked}")
            for hit in hits:
                distance = f"{hit.distance:.{0 if rerank else 4}f}"
                print(f"{hit.row:>8} {distance:>9} {_shown(hit, index._formats)}")
    if inexact := {hit.row for hits in results for hit in hits if not hit.exact}:
        say(f"{count(len(inexact), 'tree')} marked ? may differ from what was stored")
        raise typer.Exit(0 if is_lossy(codec) else NOT_EXACT)


def _queries(query: str, reading: Reading) -> list[Tree]:
    is_text = any(mark in query for mark in "({[<\n") and not os.path.exists(query)  # noqa: PTH110
    trees = list(reading.reader.trees_in_text(query) if is_text else reading.trees([query]))
    if not trees:
        raise TreevecError(f"there is no tree in {quoted(query)}: write one, such as '(NP fox)'")
    return trees


def _text(tree: Tree, formats: Sequence[str]) -> str:
    """The tree in the first of these formats that can hold it; its own file's goes first."""
    own = by_extension(tree.origin.file) if tree.origin and tree.origin.file else []
    known = sorted(FORMATS.keys() & formats, key=lambda name: (FORMATS[name] not in own, name))
    for name in [*known, "brackets"]:
        with suppress(TreevecError):
            return dumps(tree, format=name).rstrip("\n")
    return dumps(tree, format="jsonl").rstrip("\n")


def _title(query: Tree, formats: Sequence[str]) -> str:
    first, *rest = _text(query, formats).split("\n")
    if rest and query.origin and query.origin.file:
        return visible(str(query.origin))
    return visible(first) + " ..." * bool(rest)


def _shown(hit: "Hit", formats: Sequence[str]) -> str:
    """One line for a tree that takes one; a longer text stands below its origin."""
    lines = [visible(line.expandtabs(4)) for line in _text(hit.tree, formats).split("\n")]
    mark, origin = " " if hit.exact else "?", visible(str(hit.origin or ""))
    if len(lines) == 1:
        return f"{mark}{lines[0]}  {origin}".rstrip()
    return "\n".join([f"{mark}{origin}", *(f"    {line}".rstrip() for line in lines), ""])


def _fields(hit: "Hit", formats: Sequence[str]) -> dict[str, Any]:
    return {
        "row": hit.row,
        "distance": hit.distance,
        "exact": hit.exact,
        "origin": hit.origin and hit.origin._asdict(),
        "tree": json.loads(dumps(hit.tree.with_origin(None), format="jsonl")),
        "text": _text(hit.tree, formats),
    }
