"""The commands transduce train, transduce run and transduce eval."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import typer

from treevec._plumbing.drawing import visible
from treevec.cli import models
from treevec.cli.console import NOT_EXACT, count, print_json, say
from treevec.cli.declaring import argument, one_of, option, with_groups
from treevec.cli.options import AsJson, Encoding, check_output
from treevec.cli.tsv import write_lines, write_rows
from treevec.errors import ItemError, TreevecError
from treevec.formats import dumps, write
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.formats.writing import output_format
from treevec.learning import Evaluation, Pairs, Prediction, Transducer, read_pairs
from treevec.learning.pairs import read_source
from treevec.tree import Tree

app = typer.Typer(no_args_is_help=True, help="Learn from pairs to write trees, and write them.")

SURE = 0.9
PLACEHOLDER, JSON_PLACEHOLDER = Tree("?"), Tree("null")

_PAIRS = "A chat file, or a table with a source and a tree in each row; - is standard input."
PairsPath = Annotated[str, argument(_PAIRS, "PAIRS")]
SourceFormat = Annotated[
    str | None, one_of(["sentence", *FORMATS], "The sources' format, where detection fails", ...)
]
Unordered = Annotated[
    bool, option(..., "The order of siblings means nothing. Not for JSON.", "--unordered")
]
_NOW = "When the sources were said, such as 2027-06-10T09:00.  [default: the present]"
Now = Annotated[datetime | None, option(..., _NOW, "TIME", parser=datetime.fromisoformat)]


def _column(holding: str) -> Any:
    return option(None, f"The column of {holding}, counted from 1.", "NAME|N")


@dataclass
class PairsOptions:
    source_column: str | None = _column("the sources")
    tree_column: str | None = _column("the trees")
    category_column: str | None = _column("the categories that eval reports by")
    format: str | None = one_of(FORMATS, "The trees' format, where detection fails")
    source_format: SourceFormat = None
    encoding: Encoding = None
    now: Now = None

    def read(self, path: str, remembered: dict[str, Any]) -> Pairs:

        columns = {role: vars(self)[f"{role}_column"] for role in ("source", "tree", "category")}
        source_format = self.source_format or remembered.get("source")
        return read_pairs(path, source_format, self.format, self.encoding, columns, remembered)

    def times(self, pairs: Pairs) -> list[datetime | None]:
        return [own or self.now for own in pairs.now or [None] * len(pairs.trees)]


@app.command()
@with_groups
def train(
    path: PairsPath,
    output: models.ModelOutput,
    training: models.Training,
    reading: PairsOptions,
    hardware: models.Hardware,
    tools: str | None = option(None, "The tools' schemas.  [default: a chat file's own]", "JSON"),
    tune: bool = option(True, "Whether to fine-tune the encoder."),
    dev: str | None = option(None, "A validation set.  [default: a tenth of the pairs]", "PAIRS"),
    unordered: Unordered = False,
    steps: int | None = option(None, "The training steps.  [default: 300 to 3,750]", min=1),
) -> None:
    """Train a transducer on pairs, and save it. It takes under 15 minutes, unless given --steps."""
    models.check_model_output(output, [path, dev, tools])

    pairs = reading.read(path, {"calls": True} if tools else {})
    formats = f"{pairs.source_format} to {pairs.tree_format}"
    say(f"Read {count(len(pairs.trees), 'pair')}, {formats}, from {pairs.described}")
    options: dict[str, Any] = training.arguments(hardware) | {"tools": tools or pairs.tools}
    transducer = Transducer(tune=tune, unordered=unordered, steps=steps, **options)
    more = None
    if dev is not None:  # its columns are found as training's were
        reading.source_column = reading.tree_column = reading.category_column = None
        more = reading.read(dev, pairs.remembered())
    with _naming_lines(path, pairs), _naming_lines(dev, more, "dev "):
        held = (more.sources, more.trees, reading.times(more)) if more else None
        now, kept, threads = reading.times(pairs), pairs.remembered(), hardware.threads
        transducer.fit(pairs.sources, pairs.trees, now=now, dev=held, formats=kept, threads=threads)
    transducer.save(output)
    say(f"Wrote {output}")


@app.command()
@with_groups
def run(
    path: Annotated[str, argument("A source a line; - is standard input.", "LINES")],
    model: models.ModelPath,
    hardware: models.Hardware,
    output: models.TreesOutput = STANDARD_STREAM,
    format: str | None = one_of(FORMATS, "By default the extension's, else that of the pairs"),
    top: int | None = option(
        None, "Write up to K rows a line: line, rank, confidence and tree.", "K", min=1
    ),
    now: Now = None,
    source_format: SourceFormat = None,
    encoding: Encoding = None,
) -> None:
    """Answer each line as it comes. Exits 3 if one with words got a placeholder for its tree."""
    output = models.as_stream(output)
    check_output(output, [path, model], or_folder=top is None)

    transducer = Transducer.load(model, device=hardware.device)
    answers = _Answers(transducer, path, source_format, top, now, hardware.threads)
    found = (each for lines in models.arriving(path, encoding) for each in answers.to(lines))
    usual = "json" if transducer.writes_calls else transducer.formats.get("tree", "")
    if top is not None:
        rows = (
            [str(line), str(rank), f"{each.confidence:.4f}", _text(each.tree, format or usual)]
            for line, results in found
            for rank, each in enumerate(results, 1)
        )
        write_rows(rows, output)
    elif transducer.writes_calls and format is None:
        write_lines((_json_line(results[0]) for _, results in found), output)
    else:
        format = output_format(output, format, [usual]).name
        write(answers.trees(found, format), output, format=format)
    lines, unsure = count(answers.counts["lines"], "line"), answers.counts["unsure"]
    say(f"Answered {lines}, {unsure:,} with a confidence of {SURE} or less")
    raise typer.Exit(NOT_EXACT if answers.counts["lost"] else 0)


Answer = tuple[int, list[Prediction]]


@dataclass
class _Answers:
    """Every line gets an answer, so that output and input stay in step."""

    transducer: Transducer
    path: str
    source_format: str | None
    top: int | None
    now: datetime | None
    threads: int

    def __post_init__(self) -> None:
        self.counts = Counter[str]()

    def to(self, lines: list[tuple[int, str]]) -> Iterator[Answer]:

        try:
            found = self._predicted([text for _, text in lines])
        except TreevecError as error:
            if len(lines) > 1:
                yield from (answer for line in lines for answer in self.to([line]))
                return
            [[blank]], problem = self._predicted([""]), getattr(error, "problem", str(error))
            found = [[Prediction(blank.tree, False, 1.0, 0.0, (problem,))]]
        for (line, text), results in zip(lines, found, strict=True):
            if text.strip() and not results[0].confidence:
                self._lost(line, results[0].reasons[0])
            self.counts.update(lines=1, unsure=results[0].confidence <= SURE)
            yield line, results

    def trees(self, answers: Iterable[Answer], format: str) -> Iterator[Tree]:
        """A format that can carry none of the trees is the wrong one, which is an error."""
        placeholder = JSON_PLACEHOLDER if _refusal(PLACEHOLDER, format) else PLACEHOLDER
        carried, problem = False, None
        for line, [result] in answers:
            if result.tree == PLACEHOLDER:
                yield placeholder
            elif problem := _refusal(result.tree, format):
                self._lost(line, problem)
                yield placeholder
            else:
                carried = True
                yield result.tree
        if problem and not carried:
            raise TreevecError(f"{source_name(self.path)}: no tree could be written: {problem}")

    def _predicted(self, texts: list[str]) -> list[list[Prediction]]:

        if any("\t" in text.strip() for text in texts):
            raise TreevecError("it has a tab, as a pair does: give the sources alone, or use eval")
        transducer, options = self.transducer, dict[str, Any](now=self.now, threads=self.threads)
        format = self.source_format or transducer.formats.get("source")
        sources = [read_source(text, format) if text.strip() else "" for text in texts]
        if self.top is None:
            return [[result] for result in transducer.predict(sources, **options)]
        return [transducer.candidates(source, self.top, **options) for source in sources]

    def _lost(self, line: int, problem: str) -> None:
        self.counts["lost"] += 1
        say(f"warning: {source_name(self.path)}, line {line}: wrote a placeholder: {problem}")


def _json_line(result: Prediction) -> str:
    confidence = round(result.confidence, 4)
    return json.dumps({"calls": result.calls, "confidence": confidence, "reasons": result.reasons})


@app.command("eval")
@with_groups
def evaluate(
    path: PairsPath,
    model: models.ModelPath,
    reading: PairsOptions,
    hardware: models.Hardware,
    errors: str | None = option(
        None, "Write each wrong tree there as TSV, with the reasons.", "FILE"
    ),
    unordered: Unordered = False,
    as_json: AsJson = False,
) -> None:
    """Report the share of trees that are exactly right, in all and by category, and node F1."""
    if errors == STANDARD_STREAM:
        raise typer.BadParameter("the report goes to standard output: give --errors a file")
    if errors is not None:
        check_output(errors, [path, model])

    transducer = Transducer.load(model, device=hardware.device)
    pairs = reading.read(path, transducer.formats | {"calls": transducer.writes_calls})
    with _naming_lines(path, pairs):
        now, threads = reading.times(pairs), hardware.threads
        scores = transducer.evaluate(
            pairs.sources, pairs.trees, now=now, unordered=unordered, threads=threads, progress=True
        )
    if errors is not None:
        write_rows(_error_rows(pairs, scores), errors)
    groups, sure = defaultdict(list), []
    rows = zip(pairs.categories, scores.right, scores.predictions, strict=True)
    for category, hit, result in rows:
        groups[category].append(hit)
        sure += [hit] * (result.confidence > SURE)
    categories = {name: _score(hits) for name, hits in sorted(groups.items()) if name}
    if as_json:
        details = {"node_f1": scores.node_f1, "confident": _score(sure), "categories": categories}
        print_json(_score(scores.right) | details)
        return
    totals = [("all", _score(scores.right)), (f"confidence over {SURE}", _score(sure))]
    print("  exact    pairs")
    for name, score in [*categories.items(), *totals]:
        share = f"{score['exact_match']:6.2f}%" if score["pairs"] else "-"
        print(f"{share:>7} {score['pairs']:8,}  {visible(name)}")
    print(f"Node F1 is {scores.node_f1:.2f}%")


def _error_rows(pairs: Pairs, scores: Evaluation) -> Iterator[list[str]]:
    yield ["source", "wanted", "got", "confidence", "reasons", "line"]
    for row, result in enumerate(scores.predictions):
        if not scores.right[row]:
            trees = (_text(tree, pairs.tree_format) for tree in (pairs.trees[row], result.tree))
            doubt = f"{result.confidence:.4f}", "; ".join(result.reasons)
            yield [pairs.texts[row], *trees, *doubt, str(pairs.lines[row])]


def _text(tree: Tree, format: str) -> str:
    """A tree for a cell: in this format if it can be, and else as jsonl, which carries any."""
    return dumps(tree, format=format if format and not _refusal(tree, format) else "jsonl").strip()


def _score(hits: Sequence[bool]) -> dict[str, Any]:
    return {"exact_match": 100 * sum(hits) / len(hits) if hits else None, "pairs": len(hits)}


def _refusal(tree: Tree, format: str) -> str | None:
    """Why the format cannot carry a tree, if it cannot."""
    try:
        dumps(tree, format=format)
    except ItemError as error:
        return error.problem
    return None


@contextmanager
def _naming_lines(path: str | None, pairs: Pairs | None, noun: str = "") -> Iterator[None]:
    """Name the line of a pair, in errors about an item whose noun starts so."""
    try:
        yield
    except ItemError as error:
        if path is None or pairs is None or not error.noun.startswith(noun):
            raise
        place = f"{source_name(path)}, line {pairs.lines[error.index]}"
        raise TreevecError(f"{place}: {error.noun}: {error.problem}") from None
