"""The commands transduce train, transduce run and transduce eval."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treevec._plumbing.atomic import replacing
from treevec._plumbing.drawing import visible
from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.options import AsJson, check_output, one_of
from treevec.errors import ItemError, TreevecError
from treevec.formats import dumps, write
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.formats.writing import output_format
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.learning import Prediction, Transducer
    from treevec.learning.pairs import Pairs
    from treevec.learning.sources import Pair

app = typer.Typer(no_args_is_help=True, help="Learn from pairs to write trees, and write them.")

SURE = 0.9
STAND_IN = Tree("?")

PairsPath = Annotated[
    str,
    typer.Argument(
        metavar="PAIRS",
        help="TSV, CSV or JSON Lines, with a source and a tree in each row; - is standard input.",
    ),
]
ModelPath = Annotated[
    str,
    typer.Option("--model", metavar="MODEL", help="The file that `treevec transduce train` wrote."),
]
TreeFormat = Annotated[str | None, one_of(FORMATS, "The trees' format, where detection fails")]
SourceFormat = Annotated[
    str | None, one_of(["sentence", *FORMATS], "The sources' format, where detection fails")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as cpu or cuda.  [default: a GPU, if any]")
]
Threads = Annotated[int, typer.Option(min=1, help="How many threads to use.")]
Unordered = Annotated[
    bool, typer.Option("--unordered", help="The order of siblings means nothing.")
]


def _column(holding: str) -> Any:
    return typer.Option(metavar="NAME|N", help=f"The column of {holding}, counted from 1.")


SourceColumn = Annotated[str | None, _column("the sources")]
TreeColumn = Annotated[str | None, _column("the trees")]
CategoryColumn = Annotated[str | None, _column("the categories that eval reports by")]


@app.command()
def train(
    path: PairsPath,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the transducer.")
    ],
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A pretrained Hugging Face model, or its folder."),
    ] = None,
    tune: Annotated[bool, typer.Option(help="Whether to fine-tune that encoder.")] = True,
    dev: Annotated[
        str | None,
        typer.Option(metavar="PAIRS", help="A validation set.  [default: a tenth of the pairs]"),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="A ceiling on the time.  [default: under 15, unless --steps is given]"),
    ] = None,
    unordered: Unordered = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="The training steps.  [default: 300 to 2,500]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the weights and the order.")] = 0,
    source_column: SourceColumn = None,
    tree_column: TreeColumn = None,
    category_column: CategoryColumn = None,
    format: TreeFormat = None,
    source_format: SourceFormat = None,
    encoding: Encoding = None,
    device: Device = None,
    threads: Threads = 1,
) -> None:
    """Train a transducer on pairs, and save it. A source is a text or a tree."""
    if output == STANDARD_STREAM:
        raise typer.BadParameter("a transducer is not text: give -o the name of a file")
    check_output(output, filter(None, [path, dev]))
    from treevec.learning import Transducer
    from treevec.learning.pairs import read_pairs

    transducer = Transducer(
        encoder,
        tune=tune,
        unordered=unordered,
        minutes=minutes,
        steps=steps,
        seed=seed,
        device=device,
    )
    columns = {"source": source_column, "tree": tree_column, "category": category_column}
    pairs = read_pairs(path, source_format, format, encoding, columns)
    say(
        f"Read {count(len(pairs.trees), 'pair')}, {pairs.source_format} to {pairs.tree_format}, "
        f"from columns {pairs.layout.name('source')} and {pairs.layout.name('tree')}"
    )
    validation = None
    if dev is not None:
        more = read_pairs(dev, pairs.source_format, format, encoding, None, pairs.remembered())
        validation = _checked(dev, more)
    transducer._fit(_checked(path, pairs), validation, pairs.remembered(), threads, progress=True)
    transducer.save(output)
    say(f"Wrote {output}")


@app.command()
def run(
    path: Annotated[
        str, typer.Argument(metavar="LINES", help="A source a line; - is standard input.")
    ],
    model: ModelPath,
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="TREES", help="A file, or - for standard output."),
    ] = STANDARD_STREAM,
    format: Annotated[
        str | None, one_of(FORMATS, "By default the extension's, else that of the pairs")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="K", help="Write up to K rows a line: line, rank, confidence and tree."
        ),
    ] = None,
    source_format: SourceFormat = None,
    encoding: Encoding = None,
    device: Device = None,
    threads: Threads = 1,
) -> None:
    """Write a tree for each line. Exits 3 if a line got a stand-in, and not a tree of its own."""
    check_output(output, [path, model], or_folder=top is None)
    from treevec.learning import Transducer
    from treevec.learning.model import NO_TREE
    from treevec.learning.pairs import read_sources

    transducer = Transducer.load(model, device=device)
    lines, sources = read_sources(path, source_format or _known_format(transducer), encoding)
    usual_format = transducer._formats.get("tree", "")
    if top is None:
        with _naming_lines(path, lines):
            results = transducer.predict(sources, threads=threads, progress=True)
        format = output_format(output, format, [usual_format]).name
        is_whole = _write_trees([result.tree for result in results], output, format, path, lines)
    else:
        found = []
        for line, source in zip(lines, tracked(sources, "Writing trees", len(lines)), strict=True):
            with _naming_lines(path, [line]):
                found.append(transducer.candidates(source, top, threads=threads))
        _write_rows(_top_rows(lines, found, format or usual_format or "jsonl"), output)
        results, is_whole = [candidates[0] for candidates in found], True
    lost = [line for line, each in zip(lines, results, strict=True) if NO_TREE in each.reasons]
    for line in lost:
        say(f"warning: {source_name(path)}, line {line}: {NO_TREE}")
    unsure = sum(result.confidence <= SURE for result in results)
    say(f"Wrote {count(len(results), 'tree')}, {unsure:,} with a confidence of {SURE} or less")
    raise typer.Exit(0 if is_whole and not lost else NOT_EXACT)


def _write_trees(
    trees: list[Tree], output: str, format: str, path: str, lines: Sequence[int]
) -> bool:
    """Says if the format carried them all. If it carries none, it is the wrong one: an error."""
    refused = _refused(trees, format)
    if len(refused) < len(trees):
        for row, problem in refused.items():
            say(f"warning: {source_name(path)}, line {lines[row]}: wrote ? for its tree: {problem}")
            trees[row] = STAND_IN
    with _naming_lines(path, lines):
        write(trees, output, format=format)
    return not refused


def _top_rows(
    lines: Sequence[int], found: "Sequence[Sequence[Prediction]]", format: str
) -> Iterator[list[str]]:
    for line, candidates in zip(lines, found, strict=True):
        for rank, each in enumerate(candidates, 1):
            yield [str(line), str(rank), f"{each.confidence:.4f}", _text(each.tree, format)]


@app.command("eval")
def evaluate(
    path: PairsPath,
    model: ModelPath,
    errors: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write each wrong tree there as TSV, with the reasons."),
    ] = None,
    unordered: Unordered = False,
    source_column: SourceColumn = None,
    tree_column: TreeColumn = None,
    category_column: CategoryColumn = None,
    format: TreeFormat = None,
    source_format: SourceFormat = None,
    encoding: Encoding = None,
    device: Device = None,
    threads: Threads = 1,
    as_json: AsJson = False,
) -> None:
    """Report the share of trees that are exactly right, in all and by category, and node F1."""
    if errors == STANDARD_STREAM:
        raise typer.BadParameter("the report goes to standard output: give --errors a file")
    if errors is not None:
        check_output(errors, [path, model])
    from treevec.learning import Transducer
    from treevec.learning.comparing import are_same, node_f1
    from treevec.learning.pairs import read_pairs

    transducer = Transducer.load(model, device=device)
    source_format = source_format or _known_format(transducer)
    columns = {"source": source_column, "tree": tree_column, "category": category_column}
    pairs = read_pairs(path, source_format, format, encoding, columns, transducer._formats)
    with _naming_lines(path, pairs.lines):
        results = transducer.predict(pairs.sources, threads=threads, progress=True)
    both = [(result.tree, tree) for result, tree in zip(results, pairs.trees, strict=True)]
    right = [are_same(*each, unordered or transducer._options["unordered"]) for each in both]
    if errors is not None:
        _write_rows(_error_rows(pairs, results, right), errors)
    sure = [hit for hit, result in zip(right, results, strict=True) if result.confidence > SURE]
    groups = defaultdict(list)
    for category, hit in zip(pairs.categories, right, strict=True):
        groups[category].append(hit)
    categories = {name: _score(hits) for name, hits in sorted(groups.items()) if name}
    if as_json:
        details = {"node_f1": node_f1(both), "confident": _score(sure), "categories": categories}
        print_json(_score(right) | details)
        return
    totals = [("all", _score(right)), (f"confidence over {SURE}", _score(sure))]
    print("  exact    pairs")
    for name, score in [*categories.items(), *totals]:
        share = f"{score['exact_match']:6.2f}%" if score["pairs"] else "-"
        print(f"{share:>7} {score['pairs']:8,}  {visible(name)}")
    print(f"Node F1 is {node_f1(both):.2f}%")


def _checked(path: str, pairs: "Pairs") -> "list[Pair]":
    from treevec.learning.sources import checked_pairs

    with _naming_lines(path, pairs.lines):
        return checked_pairs(pairs.sources, pairs.trees)


def _error_rows(
    pairs: "Pairs", results: "Sequence[Prediction]", right: Sequence[bool]
) -> Iterator[list[str]]:
    yield ["source", "wanted", "got", "confidence", "reasons", "line"]
    for row, result in enumerate(results):
        if not right[row]:
            trees = (_text(tree, pairs.tree_format) for tree in (pairs.trees[row], result.tree))
            doubt = f"{result.confidence:.4f}", "; ".join(result.reasons)
            yield [pairs.texts[row], *trees, *doubt, str(pairs.lines[row])]


def _text(tree: Tree, format: str) -> str:
    """A tree for a cell: in this format if it can be, and else as jsonl, which carries any."""
    return dumps(tree, format="jsonl" if _refused([tree], format) else format).strip()


def _write_rows(rows: Iterable[Sequence[str]], output: str) -> None:
    """TSV without quotes. Tabs, line ends and other control characters are written as escapes."""
    text = "".join("\t".join(map(visible, row)) + "\n" for row in rows)
    if output == STANDARD_STREAM:
        print(text, end="")
        return
    with replacing(output) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def _score(hits: Sequence[bool]) -> dict[str, Any]:
    return {"exact_match": 100 * sum(hits) / len(hits) if hits else None, "pairs": len(hits)}


def _known_format(transducer: "Transducer") -> str | None:
    """That of the sources in training; None for trees that came from Python."""
    reads_trees = transducer._fitted().reads_trees
    return transducer._formats.get("source") if reads_trees else "sentence"


def _refused(trees: Sequence[Tree], format: str) -> dict[int, str]:
    """Why the format cannot carry a tree, by row."""
    problems = {}
    for row, tree in enumerate(trees):
        try:
            dumps(tree, format=format)
        except ItemError as error:
            problems[row] = error.problem
    return problems


@contextmanager
def _naming_lines(path: str, lines: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except ItemError as error:
        place = f"{source_name(path)}, line {lines[error.index]}"
        raise TreevecError(f"{place}: {error.noun}: {error.problem}") from None
