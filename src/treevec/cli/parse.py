"""The commands parse train, parse eval and parse run."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import typer

import treevec
from treevec._plumbing.progress import progress_bar
from treevec.cli import models
from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.groups import with_groups
from treevec.cli.options import AsJson, Reading, TreePaths, check_outputs, one_of
from treevec.errors import ItemError, TreevecError
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.parsing import Parse, Parser
from treevec.parsing.sentences import TOKEN, tagged
from treevec.parsing.states import STATES
from treevec.tree import Origin, Tree

app = typer.Typer(no_args_is_help=True, help="Train, score and run the shift-reduce parser.")


@app.command()
@with_groups
def train(
    paths: TreePaths,
    output: models.ModelOutput,
    reading: Reading,
    training: models.Training,
    hardware: models.Hardware,
    words: Annotated[
        bool, typer.Option("--words", help="Learn from the words, so as to parse plain text.")
    ] = False,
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
        typer.Option(min=1, help="The passes.  [default: by the treebank's size]"),
    ] = None,
) -> None:
    """Train a parser on a treebank, and save it."""
    models.check_model_output(output)
    if state == "symbolic" and (dim or predict_vectors):
        raise typer.BadParameter("--dim and --predict-vectors need --state sraam or compact")
    options = training.arguments(hardware)
    options |= {} if dim is None else {"dim": int(dim) if dim.isdecimal() else dim}
    try:
        parser = Parser(
            state, predict_vectors=predict_vectors, epochs=epochs, words=words, **options
        )
    except TreevecError as error:
        raise typer.BadParameter(str(error)) from None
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
@with_groups
def run(
    path: Annotated[
        str,
        typer.Argument(
            metavar="LINES",
            help="A sentence a line: plain text for a parser trained with --words, else word/TAG. "
            "- is standard input.",
        ),
    ],
    model: models.ModelPath,
    hardware: models.Hardware,
    output: models.TreesOutput = STANDARD_STREAM,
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
    lossy: Annotated[
        bool, typer.Option("--lossy", help="Write one vector a line, even if it will not decode.")
    ] = False,
    encoding: models.Encoding = None,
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
    lines = _Lines(parser, path, encoding, tokenised, lossy, hardware.threads)
    if codec is None or not vectors:
        treevec.write(lines.trees(), models.as_stream(output), format=format)
    elif parser.words:
        treevec.encode_file(lines.trees(), output, codec, lossy=lossy, threads=hardware.threads)
    else:
        origins, rows = zip(*lines.vectors(), strict=True)
        treevec.save_vectors(rows, output, codec, origins=origins)
    if codec and save_codec:
        codec.save(save_codec)
    say(f"Parsed {count(lines.count, 'line')}")
    raise typer.Exit(NOT_EXACT if lines.fallbacks else 0)


@dataclass
class _Lines:
    """A file's parses, a batch at a time."""

    parser: Parser
    path: str
    encoding: str | None
    tokenised: bool
    lossy: bool
    threads: int
    count: int = 0
    fallbacks: int = 0

    def trees(self) -> Iterator[Tree]:
        return (parse.tree.with_origin(origin) for origin, parse in self._parses())

    def vectors(self) -> Iterator[tuple[Origin, Any]]:
        for origin, parse in self._parses():
            try:
                yield origin, parse.vector
            except TreevecError as error:
                raise TreevecError(f"{origin.file}, line {origin.line}: {error}") from None

    def _parses(self) -> Iterator[tuple[Origin, Parse]]:
        name = source_name(self.path)
        # A bar would draw over lines that are typed, or written to the terminal.
        with progress_bar("Parsing", show=not sys.stdout.isatty() and self.path != "-") as advance:
            for batch in models.arriving(self.path, self.encoding):
                for (number, _), parse in zip(batch, self._batch(batch, name), strict=True):
                    if parse.fallback:
                        say(f"warning: {name}, line {number}: its tree is flat, as {parse.reason}")
                    self.count, self.fallbacks = number, self.fallbacks + parse.fallback
                    yield Origin(name, number), parse
                advance(len(batch))
        if not self.count:
            raise TreevecError(f"there are no sentences in {name}: give one a line")

    def _batch(self, batch: list[tuple[int, str]], name: str) -> list[Parse]:
        sentences: list[Any] = [line for _, line in batch]
        if not self.parser.words:
            sentences = [tagged(line, f"{name}, line {number}") for number, line in batch]
        elif self.tokenised:
            sentences = [TOKEN.findall(line.strip()) for line in sentences]
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # said by line
                return self.parser.parse(sentences, lossy=self.lossy, threads=self.threads)
        except ItemError as error:
            raise TreevecError(f"{name}, line {batch[error.index][0]}: {error.problem}") from None
