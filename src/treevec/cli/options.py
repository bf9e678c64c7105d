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
from treevec.cli.declaring import argument, as_usage, flag, one_of, option
from treevec.codecs.base import Codec
from treevec.codecs.registry import KINDS, codec_class
from treevec.errors import TreevecError
from treevec.formats.reading import Reader, options
from treevec.formats.source import STANDARD_STREAM, source_name
from treevec.formats.table import FORMATS
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.corpus import Workers


TreePaths = Annotated[list[str], argument("Files or folders of trees; - is stdin.", "TREES...")]
CodecPath = Annotated[str, option(..., "The file that `treevec fit` wrote.", "--codec CODEC")]
AsJson = Annotated[bool, option(..., "Print the result as JSON, for scripts.", "--json")]
Threads = Annotated[int | None, option(..., "Threads to use.  [default: all cores]", min=1)]
Effort = Annotated[
    float | None,
    option(..., "compact, space: how hard to try; 0 is the quickest.  [default: 1]", min=0),
]
Device = Annotated[
    str | None, option(..., "compact: decode on cuda, or on cuda:1.  [default: cpu]", "NAME")
]


Encoding = Annotated[str | None, option(..., "For text that is not UTF-8, such as cp1252.", "NAME")]


@dataclass
class Reading:
    format: str | None = one_of(FORMATS, "The format, where detection fails")
    encoding: Encoding = None
    skip_bad: bool = flag("--skip-bad", "Report each malformed tree or file, and go on.")
    columns: str | None = option(
        None,
        "conllu: keep none, or some of lemma,xpos,feats,deps,misc,comments,ranges. "
        "none also drops AMR's metadata and a script's #! line.",
        "NAMES",
    )
    branch_lengths: bool | None = option(
        None, "newick, nexus: keep lengths and no annotations; or keep neither."
    )
    functions: bool = flag("--functions", "python, code: one tree for each function.")
    language: str | None = option(None, "code: the language, if no extension tells it.", "NAME")

    @cached_property
    def reader(self) -> Reader:
        chosen = options(self.columns, self.branch_lengths, self.functions, self.language)
        return Reader(self.format, self.encoding, self.skip_bad, chosen)

    def shaping(self) -> dict[str, Any]:
        """The options that decide a tree's shape, which a vector file records."""
        return {name: getattr(self, name) for name in ("columns", "branch_lengths", "functions")}

    def like(self, shaping: dict[str, Any]) -> "Reading":
        """With another reading's `shaping`, where the user gave none."""
        unset = {"columns": None, "branch_lengths": None, "functions": False}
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
    method: str = one_of(KINDS, "The codec", "compact")
    dim: str | None = option(
        None,
        "The vectors' width; auto finds one at which the trees come back.  "
        "[default: 1024; sraam: auto; raam: 64]",
        "N|auto",
    )
    seed: int | None = option(None, "Chooses the codec's codes.  [default: 0]", min=0)
    decay: float | None = option(None, "compact: a child's weight against its parent's.")
    sibling: float | None = option(None, "compact: a child's weight against the one before it.")
    filler_dim: int | None = option(None, "compact, tpr: the width of a label's vector.", min=1)
    role_dim: int | None = option(None, "tpr: the width of a position's vector.", min=1)
    max_arity: int | None = option(None, "tpr: the most children that a node may have.", min=1)
    lossy: bool = flag("--lossy", "sraam: also encode trees that may not come back.")
    chained: bool = flag("--chained", "tpr: roles whose time is linear in depth.")
    snr: float | None = option(None, "compact: fit for noise at this signal-to-noise ratio.", "DB")

    def given(self) -> dict[str, Any]:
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
        with as_usage():
            return kind(**given)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass
class Running:
    threads: Threads = None
    scheduler: str | None = option(None, "Do the work on this Dask scheduler's cluster.", "ADDRESS")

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
