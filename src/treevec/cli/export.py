"""The command export."""

from pathlib import Path
from typing import Annotated, Any

from treevec import load
from treevec.cli.console import count, say
from treevec.cli.declaring import argument, option
from treevec.cli.models import check_model_output
from treevec.cli.options import Encoding
from treevec.errors import TreevecError
from treevec.formats.lines import numbered_lines
from treevec.networks.base import SAMPLES, TrainedModel


def export(
    path: Annotated[str, argument("A transducer or a parser.", "MODEL")],
    output: Annotated[str, option(..., "Where to save the copy.", "--output -o SMALL")],
    samples: str | None = option(
        None, "Inputs to compare the two on.  [default: made up]", "LINES"
    ),
    encoding: Encoding = None,
) -> None:
    """Write a small, quick copy of a model, which runs without torch."""
    check_model_output(output, [path, samples])
    model: Any = load(path)
    if not isinstance(model, TrainedModel):
        raise TreevecError(f"{path} is not a transducer or a parser: only those need exporting")
    given = None
    if samples is not None:
        given = [line for _, line in numbered_lines(samples, encoding) if line.strip()]
    agreement = model.export(output, given)
    sizes = (Path(each).stat().st_size / 1e6 for each in (output, path))
    say("Wrote {}: {:.1f} MB, from {:.1f}".format(output, *sizes))
    inputs = count(len(given), "sample") if given else f"{SAMPLES} made-up inputs"
    print(f"The two models agree on {agreement:.1%} of {inputs}")
    if not given:
        say("Made-up inputs are harder than real ones. To compare on yours, give --samples LINES")
