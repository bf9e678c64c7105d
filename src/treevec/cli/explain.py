"""The explain command."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from treevec.analysis import comparison
from treevec.analysis.schemes import SCHEMES, SEQUENCE_SCHEMES
from treevec.cli.console import count, print_json, say, tracked
from treevec.cli.declaring import argument, flag, option, with_groups
from treevec.cli.options import AsJson, Reading, check_output
from treevec.errors import TreevecError
from treevec.formats.lines import is_plain_text, read_sequences
from treevec.vectors import load_vectors


@with_groups
def explain(
    path: Annotated[
        str, argument("Trees, or plain text with a sequence of tokens on each line.", "STRUCTURES")
    ],
    vectors_path: Annotated[
        str, argument("A row for each, from any model, such as a .npy.", "VECTORS")
    ],
    reading: Reading,
    tokens: bool = flag("--tokens", "Read lines of tokens, even if they look like trees."),
    roles: str | None = option(
        None,
        "Any of bag,left-to-right,right-to-left,bidirectional,wickel and, for trees, "
        "path,depth,parent.  [default: all]",
        "NAMES",
    ),
    filler_dim: int = option(32, "The width of a filler's vector.", min=1),
    role_dim: int = option(20, "The width of a role's vector.", min=1),
    seed: int = option(0, "Chooses the held-out rows and the start.", min=0),
    output: str | None = option(None, "Also draw a .png, .svg or .pdf.", "--output -o PLOT"),
    as_json: AsJson = False,
) -> None:
    """Find which role scheme best explains a model's vectors as tensor products."""

    tokens = tokens or (reading.format is None and is_plain_text(path, reading.encoding))
    schemes = _schemes(roles or "", tokens)
    if output is not None:
        comparison.check_plot(output)
        check_output(output, [path, vectors_path])
    vectors = load_vectors(vectors_path)
    structures: list[Any]
    if tokens:
        structures = read_sequences(path, reading.encoding)
    else:
        structures = list(tracked(reading.trees([path]), "Reading"))
    found = count(len(structures), "token sequence" if tokens else "tree")
    if len(structures) != len(vectors):
        problem = f"{path} has {found}, but {vectors_path} has {count(len(vectors), 'vector')}"
        raise TreevecError(f"{problem}: give one vector for each, in the same order")
    held_out = comparison.held_out_count(len(vectors))
    say(f"{found} of which {held_out:,} are held out; vectors of width {vectors.shape[1]:,}")
    dims = {"filler_dim": filler_dim, "role_dim": role_dim}
    compared = comparison.compare(structures, vectors, schemes, seed=seed, progress=True, **dims)
    results = sorted(compared, key=lambda result: -round(result.r_squared, 3))
    if as_json:
        sizes = {"rows": len(vectors), "held_out": held_out, "width": vectors.shape[1]}
        print_json(sizes | dims | {"schemes": [asdict(result) for result in results]})
    else:
        _print_table(results)
    if output is not None:
        comparison.save_plot(results, output)
        say(f"Wrote {output}")


def _schemes(roles: str, tokens: bool) -> list[str]:

    names = list(dict.fromkeys(roles.lower().replace(",", " ").split()))
    known = SEQUENCE_SCHEMES if tokens else SCHEMES
    for name in names:
        if name not in known:
            problem = f"{name!r} is no scheme for {'tokens' if tokens else 'trees'}"
            raise typer.BadParameter(f"{problem}: give --roles any of {', '.join(known)}")
    return names


def _print_table(results: list[comparison.Result]) -> None:
    print(f"{'scheme':14}{'held-out R2':>12}{'training R2':>13}{'roles':>9}", end="")
    print(f"{'unseen fillers':>16}{'unseen roles':>14}")
    for result in results:
        unseen, total = result.unseen, max(result.unseen.bindings, 1)
        print(
            f"{result.scheme:14}{result.r_squared:z12.3f}{result.training_r_squared:z13.3f}"
            f"{result.roles:9,}{unseen.fillers / total:16.1%}{unseen.roles / total:14.1%}"
        )
