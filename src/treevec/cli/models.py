"""The options that the commands of the transducer and the parser share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from treevec.cli.options import check_output
from treevec.formats.source import STANDARD_STREAM

ModelPath = Annotated[
    str, typer.Option("--model", metavar="MODEL", help="The file that train or export wrote.")
]
ModelOutput = Annotated[
    str, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
]
TreesOutput = Annotated[
    str, typer.Option("--output", "-o", metavar="TREES", help="A file, or - for standard output.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="For text that is not UTF-8, such as cp1252.")
]


@dataclass
class Hardware:
    """Where a model trains or runs."""

    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as cpu or cuda.  [default: a GPU, if any]"),
    ] = None
    threads: Annotated[int, typer.Option(min=1, help="How many threads to use.")] = 1


@dataclass
class Training:
    """The arguments that both models' constructors take."""

    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A pretrained Hugging Face model, or its folder."),
    ] = None
    minutes: Annotated[
        float | None, typer.Option(help="A ceiling on the time, in place of the default one.")
    ] = None
    seed: Annotated[int, typer.Option(min=0, help="Chooses the weights and the order.")] = 0

    def arguments(self, hardware: Hardware) -> dict[str, Any]:
        return vars(self) | {"device": hardware.device}


def check_model_output(output: str, inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before training, a place where the model could not be saved."""
    if output == STANDARD_STREAM:
        raise typer.BadParameter("a model is not text: give -o the name of a file")
    check_output(output, filter(None, inputs))
