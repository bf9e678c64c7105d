"""The commands parse train, parse eval and parse run."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import typer

import treevec
from treevec.cli import models
from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.declaring import argument, as_usage, flag, one_of, option, with_groups
from treevec.cli.options import AsJson, Encoding, Reading, TreePaths, check_outputs
from treevec.errors import ItemError, TreevecError
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.parsing import Parse, Parser
from treevec.parsing.sentences import TOKEN, tagged
from treevec.parsing.states import STATES
from treevec.tree import Origin
from treevec.vectors.base import Batch, Header
from treevec.vectors.files import write_vectors

app = typer.Typer(no_args_is_help=True, help="Train, score and run the shift-reduce parser.")


@app.command()
@with_groups
def train(
    paths: TreePaths,
    output: models.ModelOutput,
    reading: Reading,
    training: models.Training,
    hardware: models.Hardware,
    words: bool = flag("--words", "Learn from the words, so as to parse plain text."),
    state: str = one_of(STATES, "What a reduced phrase is", "compact"),
    dim: str | None = option(
        None,
        "sraam, compact: the vectors' width; auto is lossless sraam.  [default: 256]",
        "N|auto",
    ),
    predict_vectors: bool = flag(
        "--predict-vectors", "sraam, compact: teach the recogniser to output each vector."
    ),
    epochs: int | None = option(None, "The passes.  [default: by the treebank's size]", min=1),
) -> None:
    """Train a parser on a treebank, and save it."""
    models.check_model_output(output)
    if state == "symbolic" and (dim or predict_vectors):
        raise typer.BadParameter("--dim and --predict-vectors need --state sraam or compact")
    options = training.arguments(hardware)
    options |= {} if dim is None else {"dim": int(dim) if dim.isdecimal() else dim}
    options |= {"predict_vectors": predict_vectors, "epochs": epochs, "words": words}
    with as_usage():
        parser = Parser(state, **options)
    trees = tracked(reading.trees(paths, output), "Reading")
    parser.fit(trees, threads=hardware.threads, progress=True)
    parser.save(output)
    say(f"Wrote {output}: a {state} parser, trained on {count(reading.reader.count, 'tree')}")


@app.command("eval")
@with_groups
def evaluate(
    paths: TreePaths,
    model: models.ModelPath,
    reading: Reading,
    hardware: models.Hardware,
    as_json: AsJson = False,
) -> None:
    """Parse a treebank's sentences, and score them as EVALB does."""
    parser = Parser.load(model, device=hardware.device)
    result = parser.evaluate(reading.trees(paths), threads=hardware.threads, progress=True)
    score = result.trees
    percentages = {name: getattr(score, name) for name in ("precision", "recall", "f1", "exact")}
    percentages |= {"tags": result.tags, "decoded": result.decoded}
    percentages["reductions_f1"] = result.reductions.f1
    if as_json:
        counts = {"sentences": score.sentences, "fallbacks": result.fallbacks}
        print_json(percentages | counts | {"skipped": reading.reader.skipped})
        return
    print(f"{count(score.sentences, 'sentence')}, {count(result.fallbacks, 'fallback')}")
    for name, value in percentages.items():
        print(f"{name.replace('_', ' ').replace('f1', 'F1'):<14}{value:6.2f}%")


@app.command()
@with_groups
def run(
    path: Annotated[
        str,
        argument(
            "A sentence a line: plain text for a parser trained with --words, else word/TAG. "
            "- is standard input.",
            "LINES",
        ),
    ],
    model: models.ModelPath,
    hardware: models.Hardware,
    output: models.TreesOutput = STANDARD_STREAM,
    vectors: bool = flag("--vectors", "Write the final vectors in place of the trees."),
    tokenised: bool = flag("--tokenised", "Plain text is split already: split it at blanks."),
    save_codec: str | None = option(None, "Also save the codec of those vectors.", "CODEC"),
    format: str | None = one_of(FORMATS, "By default the extension's"),
    lossy: bool = flag("--lossy", "Write one vector a line, even if it will not decode."),
    encoding: Encoding = None,
) -> None:
    """Write a tree for each line, as it arrives. Exits 3 if a line got a flat stand-in."""
    if vectors and (output == STANDARD_STREAM or format):
        raise typer.BadParameter("vectors are not text: give -o a file, and no --format")
    if save_codec == STANDARD_STREAM:
        raise typer.BadParameter("give --save-codec a file of its own")
    if lossy and not vectors:
        raise typer.BadParameter("--lossy is for --vectors")
    check_outputs([output, save_codec], [path, model])
    parser = Parser.load(model, device=hardware.device)
    codec = parser.codec
    if codec is None and (vectors or save_codec):
        raise TreevecError(f"{model} has no vectors: train it with --state compact or sraam")
    name, fallbacks = source_name(path), 0

    def batches() -> Iterator[list[Parse]]:
        nonlocal fallbacks
        for lines in models.arriving(path, encoding):
            parses = _parses(parser, lines, name, tokenised, lossy, hardware.threads)
            fallbacks += sum(parse.fallback for parse in parses)
            yield parses

    trees = (parse.tree for parses in batches() for parse in parses)
    if codec is None or not vectors:
        treevec.write(trees, models.as_stream(output), format=format)
    elif parser.words:
        treevec.encode_file(trees, output, codec, lossy=lossy, threads=hardware.threads)
    else:
        last = (
            Batch(np.array([p.vector for p in each], "f4"), origins=[p.tree.origin for p in each])
            for each in batches()
        )
        write_vectors(last, output, Header.of(codec))
    if codec and save_codec:
        codec.save(save_codec)
    raise typer.Exit(NOT_EXACT if fallbacks else 0)


def _parses(
    parser: Parser,
    lines: list[tuple[int, str]],
    name: str,
    tokenised: bool,
    lossy: bool,
    threads: int,
) -> list[Parse]:
    """Each tree has its line as its origin."""
    sentences: list[Any] = [line for _, line in lines]
    if not parser.words:
        sentences = [tagged(line, f"{name}, line {number}") for number, line in lines]
    elif tokenised:
        sentences = [TOKEN.findall(line.strip()) for line in sentences]
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # said by line
            parses = parser.parse(sentences, lossy=lossy, threads=threads)
    except ItemError as error:
        raise TreevecError(f"{name}, line {lines[error.index][0]}: {error.problem}") from None
    for row, ((number, _), parse) in enumerate(zip(lines, parses, strict=True)):
        parses[row] = replace(parse, tree=parse.tree.with_origin(Origin(name, number)))
        if parse.fallback:
            say(f"warning: {name}, line {number}: its tree is flat, as {parse.reason}")
    return parses
