"""Sharing a group of options between commands, which Typer has no way to say."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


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
