"""The options that the commands of the transducer and the parser share, and their lines."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from treevec._plumbing.progress import progress_bar
from treevec.cli.declaring import option
from treevec.cli.options import check_output
from treevec.errors import TreevecError
from treevec.formats.lines import line_batches
from treevec.formats.source import STANDARD_STREAM, source_name

ModelPath = Annotated[str, option(..., "The file that train or export wrote.", "--model MODEL")]
ModelOutput = Annotated[str, option(..., "Where to save the model.", "--output -o MODEL")]
TreesOutput = Annotated[str, option(..., "A file, or - for standard output.", "--output -o TREES")]


@dataclass
class Hardware:
    device: str | None = option(None, "Such as cpu or cuda.  [default: a GPU, if any]", "NAME")
    threads: int = option(1, "How many threads to use.", min=1)


@dataclass
class Training:
    """The arguments that both models' constructors take."""

    encoder: str | None = option(None, "A pretrained Hugging Face model, or its folder.", "NAME")
    minutes: float | None = option(None, "A ceiling on the time, in place of the default one.")
    seed: int = option(0, "Chooses the weights and the order.", min=0)

    def arguments(self, hardware: Hardware) -> dict[str, Any]:
        return vars(self) | {"device": hardware.device}


def check_model_output(output: str, inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before training, a place where the model could not be saved."""
    if output == STANDARD_STREAM:
        raise typer.BadParameter("a model is not text: give -o the name of a file")
    check_output(output, filter(None, inputs))


def arriving(path: str, encoding: str | None) -> Iterator[list[tuple[int, str]]]:
    """Batches of numbered lines. Output is flushed before each wait, for a program on a pipe."""
    lines = []
    # A bar would draw over lines that are typed, or written to the terminal.
    with progress_bar("Lines", show=path != STANDARD_STREAM and not sys.stdout.isatty()) as advance:
        for lines in line_batches(path, encoding):
            yield lines
            sys.stdout.flush()
            advance(len(lines))
    if not lines:
        raise TreevecError(f"{source_name(path)}: it is empty: give one input a line")


def as_stream(output: str) -> str:
    """A name for standard output, such as /dev/stdout, as "-", which is flushed and escaped."""
    with suppress(OSError, ValueError):
        is_ours = os.path.samestat(Path(output).stat(), os.fstat(sys.stdout.fileno()))
        if is_ours and output.startswith(("/dev/", "/proc/")):
            return STANDARD_STREAM
    return output
