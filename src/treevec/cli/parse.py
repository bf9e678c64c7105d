"""The commands parse train, parse eval and parse run."""

import warnings
from typing import Annotated, Any

import typer

from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.groups import with_groups
from treevec.cli.options import AsJson, Reading, Running, TreePaths, check_output, one_of
from treevec.codecs.base import Codec
from treevec.errors import CapacityWarning, ItemError, TreevecError
from treevec.formats import write
from treevec.formats.lines import numbered_lines
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.formats.writing import output_format
from treevec.parsing import Parser, iter_tagged
from treevec.parsing.states import STATES
from treevec.parsing.tagged import TOKEN, escaped
from treevec.tree import Origin, Tree

app = typer.Typer(no_args_is_help=True, help="Train, score and run the shift-reduce parser.")

NO_SENTENCE = Tree("-NONE-", [Tree("*")])
"""A treebank's empty element. It stands for a blank line, so that later lines keep their places."""

ModelPath = Annotated[
    str, typer.Option("--model", metavar="MODEL", help="The file that `treevec parse train` wrote.")
]
Threads = Annotated[
    int | None, typer.Option(min=1, help="How many threads decode vectors.  [default: all cores]")
]


@app.command()
@with_groups
def train(
    paths: TreePaths,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the parser.")
    ],
    reading: Reading,
    words: Annotated[
        bool, typer.Option("--words", help="Learn from the words, so as to parse plain text.")
    ] = False,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --words: a pretrained Hugging Face model."),
    ] = None,
    state: Annotated[str, one_of(STATES, "What a reduced phrase is")] = "compact",
    dim: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto",
            help="sraam, compact: the vectors' width; auto is lossless sraam.  [default: 256]",
        ),
    ] = None,
    predict_vectors: Annotated[
        bool,
        typer.Option(
            "--predict-vectors", help="sraam, compact: teach the recogniser to output each vector."
        ),
    ] = False,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, help="The most passes.  [default: by the treebank's size]"),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            help="A ceiling on the time.  [default: under 30 with --words and no --epochs]"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the weights and the order.")] = 0,
    threads: Annotated[int, typer.Option(min=1, help="How many threads to train on.")] = 1,
) -> None:
    """Train a parser on a treebank, and save it."""
    if output == STANDARD_STREAM:
        raise typer.BadParameter("a parser is not text: give -o the name of a file")
    if state == "symbolic" and (dim or predict_vectors):
        raise typer.BadParameter("--dim and --predict-vectors need --state sraam or compact")
    width: Any = {} if dim is None else {"dim": int(dim) if dim.isdecimal() else dim}
    try:
        parser = Parser(
            state,
            predict_vectors=predict_vectors,
            epochs=epochs,
            seed=seed,
            words=words,
            encoder=encoder,
            minutes=minutes,
            **width,
        )
    except TreevecError as error:
        raise typer.BadParameter(str(error)) from None
    parser.fit(tracked(reading.trees(paths, output), "Reading"), threads=threads, progress=True)
    parser.save(output)
    say(f"Wrote {output}: a {state} parser, trained on {count(reading.reader.count, 'tree')}")


@app.command("eval")
@with_groups
def evaluate(
    paths: TreePaths,
    model: ModelPath,
    reading: Reading,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Parse a treebank's sentences, and score them as EVALB does."""
    result = Parser.load(model).evaluate(reading.trees(paths), threads=threads, progress=True)
    score = result.trees
    percentages = {
        "precision": score.precision,
        "recall": score.recall,
        "f1": score.f1,
        "exact": score.exact,
        "tags": result.tags,
        "decoded": result.decoded,
        "reductions_f1": result.reductions.f1,
    }
    if as_json:
        counts = {"sentences": score.sentences, "fallbacks": result.fallbacks}
        print_json(percentages | counts | {"skipped": reading.reader.skipped})
        return
    print(f"{count(score.sentences, 'sentence')}, {count(result.fallbacks, 'fallback')}")
    for name, value in percentages.items():
        print(f"{name.replace('_', ' ').replace('f1', 'F1'):<14}{value:6.2f}%")


@app.command()
def run(
    path: Annotated[
        str,
        typer.Argument(
            metavar="LINES",
            help="A sentence a line: plain text for a parser trained with --words, else word/TAG. "
            "- is standard input.",
        ),
    ],
    model: ModelPath,
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="TREES", help="A file, or - for standard output."),
    ] = STANDARD_STREAM,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Write the final vectors in place of the trees.")
    ] = False,
    tokenised: Annotated[
        bool, typer.Option("--tokenised", help="Plain text is split already: split it at blanks.")
    ] = False,
    save_codec: Annotated[
        str | None, typer.Option(metavar="CODEC", help="Also save the codec of those vectors.")
    ] = None,
    format: Annotated[str | None, one_of(FORMATS, "By default the extension's")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Parse sentences. Exits 3 if a vector that gives a tree, or is written, does not decode."""
    if vectors and (output == STANDARD_STREAM or format):
        raise typer.BadParameter("vectors are not text: give -o a file, and no --format")
    if save_codec in (output, STANDARD_STREAM):
        raise typer.BadParameter("give --save-codec a file of its own")
    for written in filter(None, (output, save_codec)):
        check_output(written, [path, model])
    parser = Parser.load(model)
    codec = parser.codec
    if codec is None and (vectors or save_codec):
        raise TreevecError(f"{model} has no vectors: train it with --state compact or sraam")
    in_brackets = not vectors and output_format(output, format).name == "brackets"
    if parser.words:
        trees, failed = _parsed_text(parser, path, encoding, tokenised, threads), False
        if codec and vectors:
            failed = not _encoded(codec, trees, output, threads)
    else:
        parses = parser.parse(iter_tagged(path, encoding=encoding), threads=threads, progress=True)
        if not parses:
            raise TreevecError(
                f"there are no sentences in {source_name(path)}: give word/TAG lines"
            )
        trees, failed = [parse.tree for parse in parses], any(parse.fallback for parse in parses)
        if codec and vectors:
            from treevec.vectors import save_vectors

            save_vectors([each.vector for each in parses if each.vector is not None], output, codec)
    if not vectors:
        write(escaped(trees) if in_brackets else trees, output, format=format)
    if codec and save_codec:
        codec.save(save_codec)
    say(f"Parsed {count(len(trees), 'sentence')}")
    raise typer.Exit(NOT_EXACT if failed else 0)


def _parsed_text(
    parser: Parser, path: str, encoding: str | None, tokenised: bool, threads: int | None
) -> list[Tree]:
    """A tree for every line, which knows its line."""
    name, lines = source_name(path), list(numbered_lines(path, encoding))
    filled = {number: line for number, line in lines if line.strip()}
    if not filled:
        raise TreevecError(f"there are no sentences in {name}: give one a line")
    sentences = [TOKEN.findall(line.strip()) if tokenised else line for line in filled.values()]
    try:
        # Vectors that are written are checked then.
        with warnings.catch_warnings(action="ignore", category=CapacityWarning):
            parses = parser.parse(sentences, threads=threads, progress=True)
    except ItemError as error:
        raise TreevecError(f"{name}, line {list(filled)[error.index]}: {error.problem}") from None
    trees = {number: parse.tree for number, parse in zip(filled, parses, strict=True)}
    if blank := [number for number, _ in lines if number not in filled]:
        places = f"{count(len(blank), 'blank line')}, from line {blank[0]},"
        say(f"warning: {name}: {places} got the empty tree (-NONE- *)")
    return [trees.get(n, NO_SENTENCE).with_origin(Origin(name, n)) for n, _ in lines]


def _encoded(codec: Codec, trees: list[Tree], output: str, threads: int | None) -> bool:
    """Write the file that `treevec encode --verify` would. Says if every tree comes back."""
    from treevec import corpus
    from treevec.cli import reports

    with Running(threads).workers(codec) as workers:
        outcome = corpus.encode_to_file(
            codec,
            escaped(trees),
            output,
            workers,
            verify=True,
            notes=lambda: {"formats": ["brackets"]},
        )
    reports.say_failures(outcome, codec)
    return not outcome.failed
