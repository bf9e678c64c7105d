"""The arguments and options that several commands share."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from treevec._plumbing.atomic import FilePath
from treevec.codecs.base import Codec
from treevec.codecs.registry import KINDS, codec_class
from treevec.errors import TreevecError
from treevec.formats.reading import Reader, options
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.corpus import Workers


def one_of(names: Iterable[str], help: str) -> Any:
    """An option that takes one of these names."""
    choices = list(names)

    def check(name: str) -> str:
        if name.lower() not in choices:
            raise typer.BadParameter(f"{name!r} is not one of {', '.join(choices)}")
        return name.lower()

    return typer.Option(parser=check, metavar="NAME", help=f"{help}: {', '.join(choices)}.")


TreePaths = Annotated[
    list[str],
    typer.Argument(metavar="TREES...", help="Files or folders of trees; - is standard input."),
]
CodecPath = Annotated[
    str, typer.Option("--codec", metavar="CODEC", help="The file that `treevec fit` wrote.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, for scripts.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="How many threads to use.  [default: all cores]")
]
Effort = Annotated[
    float | None,
    typer.Option(min=0, help="compact, space: how hard to try; 0 is the quickest.  [default: 1]"),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="compact: decode on cuda, or on cuda:1.  [default: cpu]"),
]


@dataclass
class Reading:
    """How to read trees."""

    format: Annotated[str | None, one_of(FORMATS, "The format, where detection fails")] = None
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")
    ] = None
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Report each malformed tree or file, and go on.")
    ] = False
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="conllu: keep only none, or some of lemma,xpos,feats,deps,misc,comments,ranges.",
        ),
    ] = None
    branch_lengths: Annotated[
        bool | None,
        typer.Option(help="newick, nexus: keep lengths and no annotations; or keep neither."),
    ] = None
    functions: Annotated[
        bool, typer.Option("--functions", help="python, code: one tree for each function.")
    ] = False
    language: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="code: the language, if no extension tells it."),
    ] = None

    @cached_property
    def reader(self) -> Reader:
        """The reader, which counts what it skipped."""
        chosen = options(self.columns, self.branch_lengths, self.functions, self.language)
        return Reader(self.format, self.encoding, self.skip_bad, chosen)

    def shaping(self) -> dict[str, Any]:
        """The options that decide a tree's shape, which a vector file records."""
        return {name: getattr(self, name) for name in ("columns", "branch_lengths", "functions")}

    def like(self, shaping: dict[str, Any]) -> "Reading":
        """With another reading's `shaping`, where the user gave none."""
        unset = Reading().shaping()
        return replace(self, **{k: v for k, v in shaping.items() if getattr(self, k) is unset[k]})

    def trees(self, paths: Iterable[FilePath], output: FilePath | None = None) -> Iterator[Tree]:
        """The trees at these paths, of which there must be one, and none in the file `output`."""
        files = [file for path in paths for file in self.reader.files(path)]
        if output is not None:
            check_output(output, files)
        return self._at_least_one(files, ", ".join(map(source_name, paths)))

    def _at_least_one(self, files: list[FilePath], where: str) -> Iterator[Tree]:
        tree = None
        for file in files:
            for tree in self.reader.trees(file):
                yield tree
        if tree is None:
            raise TreevecError(f"there are no trees in {where}: give a file that has some")


@dataclass
class Method:
    """Which codec to fit."""

    method: Annotated[str, one_of(KINDS, "The codec")] = "compact"
    dim: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto",
            help="The vectors' width; auto finds one at which the trees come back.  "
            "[default: 1024; sraam: auto; raam: 64]",
        ),
    ] = None
    seed: Annotated[
        int | None, typer.Option(min=0, help="Chooses the codec's codes.  [default: 0]")
    ] = None
    decay: Annotated[
        float | None, typer.Option(help="compact: a child's weight against its parent's.")
    ] = None
    sibling: Annotated[
        float | None, typer.Option(help="compact: a child's weight against the one before it.")
    ] = None
    filler_dim: Annotated[
        int | None, typer.Option(min=1, help="compact, tpr: the width of a label's vector.")
    ] = None
    role_dim: Annotated[
        int | None, typer.Option(min=1, help="tpr: the width of a position's vector.")
    ] = None
    max_arity: Annotated[
        int | None, typer.Option(min=1, help="tpr: the most children that a node may have.")
    ] = None
    lossy: Annotated[
        bool, typer.Option("--lossy", help="sraam: also encode trees that may not come back.")
    ] = False
    chained: Annotated[
        bool, typer.Option("--chained", help="tpr: roles whose time is linear in depth.")
    ] = False
    snr: Annotated[
        float | None,
        typer.Option(metavar="DB", help="compact: fit for noise at this signal-to-noise ratio."),
    ] = None

    def given(self) -> dict[str, Any]:
        """The options that were set."""
        return {k: v for k, v in asdict(self).items() if v is not None and v is not False}

    def codec(self) -> Codec:
        """The codec, not yet fitted. An option that it does not take is wrong usage."""
        given = self.given()
        kind = codec_class(given.pop("method"))
        takes = inspect.signature(kind).parameters
        for name in sorted(given.keys() - takes.keys()):
            others = ", ".join(_flag(other) for other in asdict(self) if other in takes)
            raise typer.BadParameter(
                f"{_flag(name)} does not apply to --method {self.method}, which takes {others}"
            )
        if self.dim is not None and self.dim.isdecimal():
            given["dim"] = int(self.dim)
        try:
            return kind(**given)
        except TreevecError as error:
            if isinstance(error, ImportError):
                raise
            raise typer.BadParameter(str(error)) from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass
class Running:
    """Where the work is done."""

    threads: Threads = None
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's cluster."),
    ] = None

    @contextmanager
    def workers(
        self, codec: Codec, effort: float | None = None, **decoding: Any
    ) -> Iterator["Workers"]:
        """This process, or the cluster. `decoding` has more options for the compact codec."""
        from treevec.corpus import Workers

        given = {name: value for name, value in decoding.items() if value}
        for name in [*given, *["effort"] * (effort is not None)]:
            if name not in inspect.signature(codec.decode).parameters:
                flag = "--known-labels" if name == "labels" else _flag(name)
                also = " and to a space" * (name == "effort")
                raise typer.BadParameter(f"{flag} applies only to the compact codec{also}")
        with ExitStack() as stack:
            if self.scheduler is None:
                workers = Workers(self.threads, effort)
            else:
                from treevec.integrations.dask.scheduler import ClusterWorkers, connected

                client = stack.enter_context(connected(self.scheduler))
                workers = ClusterWorkers(client, self.threads, effort)
            workers.decoding |= given
            yield workers


def check_output(output: FilePath, inputs: Iterable[FilePath], *, or_folder: bool = False) -> None:
    """Refuse, before any work, an output that has no folder to go in or that is an input."""
    if output == STANDARD_STREAM:
        return
    if not Path(output).parent.is_dir():
        raise TreevecError(f"cannot write {output}: there is no folder {Path(output).parent}")
    if Path(output).is_dir() and not or_folder:
        raise TreevecError(f"cannot write {output}: it is a folder, so name a file in it")
    if Path(output).is_file() and _identity(output) in {_identity(path) for path in inputs}:
        raise TreevecError(f"{output} is also an input: choose another file to write")


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath]) -> None:
    """`check_output` for each output that was given; no two of them may be one file either."""
    read, written = list(inputs), dict[object, FilePath]()
    for output in filter(None, outputs):
        check_output(output, read)
        identity = _identity(output, sys.stdout)
        if identity in written and not Path(output).is_char_device():
            raise TreevecError(
                f"{written[identity]} and {output} are the same file: give each output its own"
            )
        written[identity] = output


def _identity(path: FilePath, stream: TextIO | None = None) -> object:
    """The same for all names of one file, whether it exists yet or not. "-" is `stream`."""
    try:
        is_stream = path == STANDARD_STREAM
        status = os.fstat((stream or sys.stdin).fileno()) if is_stream else Path(path).stat()
    except (OSError, ValueError):
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
