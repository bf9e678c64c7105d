"""The commands roundtrip, fit, encode and decode."""

from contextlib import closing
from typing import Annotated, Any

import typer

from treevec import corpus
from treevec._plumbing.progress import progress_bar
from treevec.cli import options, reports
from treevec.cli.console import NOT_EXACT, count, print_json, say, tracked
from treevec.cli.declaring import argument, flag, one_of, option, with_groups
from treevec.cli.options import AsJson, CodecPath, Device, Effort, TreePaths, check_output
from treevec.cli.search import Searching
from treevec.codecs.base import is_lossy
from treevec.codecs.registry import load_codec
from treevec.formats.source import STANDARD_STREAM
from treevec.formats.table import FORMATS
from treevec.formats.writing import Writer, output_format
from treevec.vectors.files import naming, open_vectors


@with_groups
def roundtrip(
    paths: TreePaths,
    method: options.Method,
    reading: options.Reading,
    running: options.Running,
    effort: Effort = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Fit, encode and decode, and report how much came back. --snr also adds that noise."""
    codec = method.codec()
    with (
        running.workers(codec, effort, device=device) as workers,
        closing(corpus.Spool(tracked(reading.trees(paths), "Reading"))) as trees,
    ):
        workers.fit(codec, tracked(trees, "Fitting", trees.count))
        with progress_bar("Encoding and decoding", trees.count) as advance:
            outcome = corpus.roundtrip(codec, trees, workers, advance, method.snr)
    score = outcome.score
    if as_json:
        fields: dict[str, Any] = {"method": method.method, "dim": codec.dim}
        fields |= {} if method.snr is None else {"snr": method.snr}
        fields |= reports.score_fields(score) | {"exact": outcome.exact}
        fields |= {"skipped": reading.reader.skipped} | reports.failure_fields(outcome, codec)
        print_json(fields | {"bins": reports.bin_fields(score)})
        return
    never = ", as the codec is lossy" if is_lossy(codec) else ""
    if method.snr is not None:
        never = f", as noise was added at {method.snr:g} dB"
    print(*reports.bin_table(score), sep="\n")
    print(f"\n{count(score.trees, 'tree')}, {method.method} codec, {codec.dim:,} dimensions")
    print(f"whole  {reports.share(score.whole, score.trees)}")
    print(f"exact  {reports.share(outcome.exact, score.trees)}{never}")
    print(f"1 - F  {score.error:.3%}", flush=True)
    reports.say_failures(outcome, codec)


@with_groups
def fit(
    paths: TreePaths,
    output: Annotated[str, option(..., "Where to save the codec.", "--output -o CODEC")],
    method: options.Method,
    reading: options.Reading,
    running: options.Running,
    extend: str | None = option(
        None, "Add the trees' labels to this compact codec, and still read its vectors.", "CODEC"
    ),
    as_json: AsJson = False,
) -> None:
    """Fit a codec to trees, and save it."""
    if output == STANDARD_STREAM:
        raise typer.BadParameter("a codec is not text: give -o the name of a file")
    if extend is None:
        codec, trees = method.codec(), reading.trees(paths, output)
        with running.workers(codec) as workers:
            workers.fit(codec, tracked(trees, "Fitting"))
    else:
        if method.given() != {"method": "compact"} or running.scheduler:
            raise typer.BadParameter(
                "--extend keeps the codec's settings, and runs here: leave the others out"
            )
        check_output(output, [extend])
        if not hasattr(old := load_codec(extend), "extend"):
            raise typer.BadParameter("--extend applies only to the compact codec")
        codec = old.extend(tracked(reading.trees(paths, output), "Fitting"))
    codec.save(output)
    read = reading.reader.count
    if as_json:
        fields = {"method": method.method, "dim": codec.dim, "fingerprint": codec.fingerprint}
        print_json(fields | {"trees": read, "skipped": reading.reader.skipped})
    else:
        how = f"{'extended by' if extend else 'fitted on'} {count(read, 'tree')}"
        say(f"Wrote {output}: a {method.method} codec of {codec.dim:,} dimensions, {how}")


@with_groups
def encode(
    paths: TreePaths,
    codec_path: CodecPath,
    output: Annotated[
        str,
        option(
            ..., "Where to write; .npy and .parquet are for other tools.", "--output -o VECTORS"
        ),
    ],
    reading: options.Reading,
    running: options.Running,
    searching: Searching,
    verify: bool = flag("--verify", "Check that every tree comes back, not only those at risk."),
    split: bool = option(
        True,
        "Write a tree that is too large in parts; or as one row, which loses it.",
        "--split/--lossy",
    ),
    effort: Effort = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Turn trees into vectors from which they will come back."""
    if (effort is not None or device) and not verify:
        flag = "--device" if device else "--effort"
        raise typer.BadParameter(f"{flag} is for decoding: add --verify, or leave it out")
    check_output(output, [codec_path])
    codec, trees = load_codec(codec_path), tracked(reading.trees(paths, output), "Encoding")
    with (
        running.workers(codec, effort, device=device) as workers,
        searching.prepared(trees, output, codec) as (embedding, prepared),
    ):
        outcome = corpus.encode_to_file(
            codec,
            prepared,
            output,
            workers,
            verify=verify,
            lossy=not split,
            embedding=embedding,
            notes=lambda: {"formats": sorted(reading.reader.formats), "reading": reading.shaping()},
        )
    if as_json:
        fields: dict[str, Any] = {"trees": outcome.trees, "rows": outcome.rows, "dim": codec.dim}
        fields["skipped"] = reading.reader.skipped
        fields |= {"whole": outcome.score.whole, "exact": outcome.exact} if verify else {}
        fields |= reports.failure_fields(outcome, codec) if verify or outcome.failed else {}
        print_json(fields)
    else:
        back = "; all come back" if verify and not outcome.failed else ""
        trees_in = f" for {count(outcome.trees, 'tree')}" if outcome.rows > outcome.trees else ""
        written = f"{count(outcome.rows, 'vector')} of {codec.dim:,} dimensions"
        say(f"Wrote {output}: {written}{trees_in}{back}")
        reports.say_failures(outcome, codec)
    raise typer.Exit(NOT_EXACT if outcome.failed else 0)


@with_groups
def decode(
    path: Annotated[str, argument("What `treevec encode` wrote, or a .npy file.", "VECTORS")],
    codec_path: CodecPath,
    running: options.Running,
    output: str = option(
        STANDARD_STREAM,
        "A file; FOLDER/ for a file a tree; - for standard output.",
        "--output -o TREES",
    ),
    format: str | None = one_of(
        FORMATS, "By default the extension's, else the one that was encoded"
    ),
    effort: Effort = None,
    device: Device = None,
    known_labels: bool = flag("--known-labels", "compact: allow only the labels that fit saw."),
    grammar: bool = flag("--grammar", "compact: allow inner nodes only where fit saw them."),
    skip_bad: bool = flag("--skip-bad", "Leave out each tree that the format cannot carry."),
    as_json: AsJson = False,
) -> None:
    """Turn vectors back into trees. Exits 3 if any is not exact."""
    if as_json and output == STANDARD_STREAM:
        raise typer.BadParameter("--json takes standard output: give the trees a file with -o")
    check_output(output, [path, codec_path], or_folder=True)
    codec = load_codec(codec_path)
    file = open_vectors(path, codec)
    formats, outcome = file.header.parameters.get("formats", ()), corpus.Outcome()
    chosen = output_format(output, format, formats)
    writer = Writer(chosen, skip_bad, by_origin=format is None and len(formats) != 1)
    guidance = {"labels": "known" if known_labels else None, "grammar": grammar}
    with running.workers(codec, effort, device=device, **guidance) as workers, naming(path):
        trees = corpus.decoded_trees(codec, file, workers, outcome)
        if output != STANDARD_STREAM:
            trees = tracked(trees, "Decoding", len(file.starts()) - 1)
        writer.write(trees, output)
    if as_json:
        fields = {"trees": outcome.trees, "exact": outcome.exact, "format": chosen.name}
        print_json(fields | reports.failure_fields(outcome) | {"unwritten": writer.skipped})
    else:
        say(f"Decoded {count(outcome.trees, 'tree')}: {outcome.exact:,} exact")
        if is_lossy(codec):
            say("This codec is lossy, so it reports no tree as exact")
        elif outcome.failed:
            reports.say_inexact_rows(outcome, codec, file.header.fingerprint is not None)
        if writer.skipped:
            say(f"Not written as {chosen.name}: {reports.listed(writer.skipped)}")
    raise typer.Exit(NOT_EXACT if outcome.failed else 0)
