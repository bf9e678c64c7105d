"""The search command."""

import json
import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treevec.cli.console import NOT_EXACT, count, print_json, say
from treevec.cli.groups import with_groups
from treevec.cli.options import AsJson, CodecPath, Reading, check_output, one_of
from treevec.codecs.registry import load
from treevec.drawing import visible
from treevec.errors import TreevecError, quoted
from treevec.formats import dumps
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.search import Hit


@with_groups
def search(
    query: Annotated[
        str,
        typer.Argument(
            metavar="QUERY", help="A tree, such as '(NP the fox)', or a file of trees to look up."
        ),
    ],
    path: Annotated[
        str, typer.Option("--in", metavar="VECTORS", help="What `treevec encode` wrote.")
    ],
    codec_path: CodecPath,
    reading: Reading,
    k: Annotated[int, typer.Option("--top", "-k", min=1, help="How many trees to show.")] = 10,
    metric: Annotated[str, one_of(["cosine", "euclidean"], "The distance")] = "cosine",
    faiss_path: Annotated[
        str | None,
        typer.Option(
            "--faiss", metavar="FILE", help="Search approximately, keeping the index in this file."
        ),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="How many threads to use.  [default: all cores]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the stored trees that are most like a query. Exits 3 if any is not exact."""
    from treevec.corpus import is_lossy
    from treevec.search import TreeIndex

    if faiss_path is not None:
        check_output(faiss_path, [path, codec_path])
    queries, codec = _queries(query, reading), load(codec_path)
    index = TreeIndex(path, codec, metric=metric, faiss_path=faiss_path, threads=threads)
    results = index.search(queries, k=k)
    if as_json:
        print_json({"metric": metric, "hits": [list(map(_fields, hits)) for hits in results]})
    else:
        for number, hits in enumerate(results):
            print(end="\n" if number else "")
            print(f"{'row':>8} {'distance':>9}  trees like {_line(queries[number])}")
            for hit in hits:
                mark = " " if hit.exact else "?"
                print(f"{hit.row:>8} {hit.distance:>9.4f} {mark}{_line(hit.tree)}")
    if inexact := {hit.row for hits in results for hit in hits if not hit.exact}:
        say(f"{count(len(inexact), 'tree')} marked ? may differ from what was stored")
        raise typer.Exit(0 if is_lossy(codec) else NOT_EXACT)


def _queries(query: str, reading: Reading) -> list[Tree]:
    is_text = any(mark in query for mark in "({[<\n") and not os.path.exists(query)  # noqa: PTH110
    trees = list(reading.reader.trees_in_text(query) if is_text else reading.trees([query]))
    if not trees:
        raise TreevecError(f"there is no tree in {quoted(query)}: write one, such as '(NP fox)'")
    return trees


def _line(tree: Tree) -> str:
    try:
        text = dumps(tree)
    except TreevecError:
        text = dumps(tree, format="jsonl")
    return visible(text.rstrip("\n"))


def _fields(hit: "Hit") -> dict[str, Any]:
    tree = json.loads(dumps(hit.tree, format="jsonl"))
    return {"row": hit.row, "distance": hit.distance, "exact": hit.exact, "tree": tree}
