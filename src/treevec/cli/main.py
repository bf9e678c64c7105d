"""The command's entry point, and the one place where errors become exit codes."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

import treevec
from treevec._plumbing import cores
from treevec.cli.console import ERROR, relaying_messages, say
from treevec.errors import TreevecError

BROKEN_PIPE = 141  # what a shell reports for any program whose reader has gone


_OWN_MODULES = "show", "search", "transduce", "explain", "parse", "export", "reproduce"
COMMANDS = dict.fromkeys(["roundtrip", "fit", "encode", "decode"], "coding")
COMMANDS |= {name: name for name in _OWN_MODULES}
"""Each command's module, which has a function of its name, or else a group of them as `app`."""


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, name: str) -> Any:
        """Only the command that runs is imported; an unknown name loads all, to be suggested."""
        for wanted in [name] if name in COMMANDS else COMMANDS:
            if wanted not in self.commands:
                self.commands[wanted] = _command(wanted)
        return self.commands.get(name)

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


def _command(name: str) -> Any:
    module = import_module(f"treevec.cli.{COMMANDS[name]}")
    holder = typer.Typer(rich_markup_mode=None)
    if hasattr(module, "app"):
        holder.add_typer(module.app, name=name)
    else:
        holder.command()(getattr(module, name))
    return get_group(holder).commands[name]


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


def _print_version(asked: bool) -> None:
    if asked:
        try:
            print(f"treevec {treevec.__version__} ({cores.core_name()})", flush=True)
        except TreevecError as error:
            say(f"error: {error}")
            raise typer.Exit(ERROR) from None
        raise typer.Exit


@app.callback()
def _treevec(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, help="Print the version and the core, and exit."
        ),
    ] = False,
) -> None:
    """Labelled trees into vectors of one fixed size, and back.

    Start with `treevec roundtrip TREES`. Commands exit 0, 1 on an error, 2 on wrong usage, and 3
    when all was written but some tree was not exact.
    """
    if not os.environ.get(cores.VARIABLE) and cores.built_module() is None:
        say(f"note: this is the slow core, as the native one was not built: {cores.HOW_TO_BUILD}")


def main() -> None:
    if sys.stdout is None:  # closed: let writing fail, so that it is reported
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Leaving by an exception lets an unfinished output's draft be deleted.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    # Trees are tuples without cycles, and starting up makes only lasting objects.
    gc.set_threshold(100_000)
    # Threads that come back from the core should not wait long while this one reads or writes.
    sys.setswitchinterval(0.001)
    try:
        app(prog_name="treevec")
    finally:
        gc.freeze()  # spares a last search of every object as Python exits
