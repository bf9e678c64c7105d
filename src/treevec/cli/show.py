"""The show command."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import typer

from treevec._plumbing.atomic import replacing
from treevec._plumbing.drawing import outline, svg
from treevec.cli.console import count, say
from treevec.cli.declaring import flag, option, with_groups
from treevec.cli.options import Reading, TreePaths
from treevec.errors import TreevecError
from treevec.formats import write
from treevec.formats.source import STANDARD_STREAM
from treevec.tree import Tree

MOST_IN_PICTURE = 1000


@with_groups
def show(
    paths: TreePaths,
    reading: Reading,
    index: int | None = option(None, "Show this tree, counted from 0.", "--index -i", min=0),
    limit: int | None = option(None, "Show this many, from --index on.", "--limit -n", min=1),
    output: str | None = option(None, "Draw in this file instead.", "--output -o FILE.svg"),
    as_json: bool = flag("--json", "Print each tree as a line of the jsonl format."),
) -> None:
    """Draw trees, in the terminal or as SVG."""
    if output is not None and (as_json or Path(output).suffix.lower() != ".svg"):
        raise typer.BadParameter("-o takes a name that ends in .svg, and does not go with --json")
    trees = reading.trees(paths, output)
    if index is not None:
        trees = _from(trees, index)
    trees = islice(trees, limit or (None if index is None else 1))
    if output is not None:
        _draw(list(islice(trees, MOST_IN_PICTURE + 1)), output)
    elif as_json:
        write(trees, STANDARD_STREAM, format="jsonl")
    else:
        for number, tree in enumerate(trees):
            print(end="\n" if number else "")
            sys.stdout.writelines(f"{line}\n" for line in outline(tree))


def _from(trees: Iterable[Tree], index: int) -> Iterator[Tree]:
    total = 0
    for total, tree in enumerate(trees, 1):
        if total > index:
            yield tree
    if total <= index:
        raise TreevecError(f"there is no tree {index}: give an --index from 0 to {total - 1}")


def _draw(trees: list[Tree], output: str) -> None:
    if len(trees) > MOST_IN_PICTURE:
        raise TreevecError(
            f"a picture holds at most {MOST_IN_PICTURE:,} trees: choose with --index and --limit"
        )
    with replacing(output) as draft:
        draft.write_bytes(svg(*trees).encode())
    say(f"Wrote {output}: {count(len(trees), 'tree')}")
