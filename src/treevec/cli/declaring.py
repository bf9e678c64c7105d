"""Declaring a command's options, and groups of them that commands share, which Typer lacks."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from treevec.errors import TreevecError


def argument(help: str, metavar: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(default: Any, help: str, usage: str = "", **settings: Any) -> Any:
    """`usage` has any flags, and then any name for the value, as in "--output -o FILE"."""
    flags = usage.split()
    metavar = flags.pop() if flags and flags[-1][0] != "-" else None
    return typer.Option(default, *flags, metavar=metavar, help=help, **settings)


def flag(name: str, help: str) -> Any:
    return option(False, help, name)


def one_of(names: Iterable[str], help: str, default: Any = None) -> Any:
    """An option that takes one of these names."""
    choices = list(names)

    def check(name: str) -> str:
        if name.lower() not in choices:
            raise typer.BadParameter(f"{name!r} is not one of {', '.join(choices)}")
        return name.lower()

    return option(default, f"{help}: {', '.join(choices)}.", "NAME", parser=check)


@contextmanager
def as_usage() -> Iterator[None]:
    """What a constructor refuses of the options is wrong usage."""
    try:
        yield
    except TreevecError as error:
        raise error if isinstance(error, ImportError) else typer.BadParameter(str(error)) from None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter whose type is a dataclass into one option for each of its fields."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*[values.pop(field.name) for field in dataclasses.fields(group)])
        command(**values)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    gathered.__dict__["__signature__"] = inspect.Signature(flat)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathered
