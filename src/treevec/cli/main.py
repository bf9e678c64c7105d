"""The command's entry point, and the one place where errors become exit codes."""

import io
import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import treevec
from treevec.cli import coding, parse, reproduce, search, show
from treevec.cli.console import ERROR, relaying_messages, say
from treevec.errors import TreevecError

BROKEN_PIPE = 141  # what a shell reports for any program whose reader has gone


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            with relaying_messages():
                try:
                    return super().invoke(ctx)
                finally:
                    sys.stdout.flush()
        except BrokenPipeError:
            _drop_output()
            raise typer.Exit(BROKEN_PIPE) from None
        except TreevecError as error:
            say(f"error: {error}")
        except OSError as error:
            say(f"error: {error.filename or 'cannot go on'}: {error.strerror or error}")
            _drop_output()
        except MemoryError:
            say("error: out of memory: use a smaller width, or fewer or smaller trees")
        raise typer.Exit(ERROR)


def _drop_output() -> None:
    """Keep Python from failing again as it flushes standard output on the way out."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (coding.roundtrip, coding.fit, coding.encode, coding.decode, show.show):
    app.command()(command)
app.command()(search.search)
app.add_typer(parse.app, name="parse")
app.command()(reproduce.reproduce)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"treevec {treevec.__version__}")
        raise typer.Exit


@app.callback()
def _treevec(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Labelled trees into vectors of one fixed size, and back.

    Start with `treevec roundtrip TREES`. Commands exit 0, 1 on an error, 2 on wrong usage, and 3
    when all was written but some tree was not exact.
    """


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Leaving by an exception lets an unfinished output's draft be deleted.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    app(prog_name="treevec")
