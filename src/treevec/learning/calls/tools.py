"""Tools and their JSON Schemas: checking training's calls, and keeping written ones within them."""

import json
import os
import re
from collections.abc import Iterator
from datetime import date, datetime, time
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, needs_extra, quoted
from treevec.learning.calls.shape import Call

Schema = dict[str, Any]
GivenTools = list[Any] | dict[str, Any] | FilePath

_WRAPPERS = {"function", "functions", "tools", "result"}
_ONE_SCHEMA = {"items", "additionalProperties"}
_SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
_SCHEMA_TABLES = {"properties", "$defs", "definitions"}
_OTHER_KEYWORDS = {
    *("type", "enum", "const", "required", "$ref", "pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems"),
    # These say nothing of what is valid.
    *("title", "description", "default", "examples", "example", "deprecated", "discriminator"),
    *("readOnly", "writeOnly", "$schema", "$comment"),
}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be over {}",
    "exclusiveMaximum": "must be under {}",
    "multipleOf": "must be a multiple of {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "type": "must be of the type {}",
    "format": "must be a valid {}",
    "pattern": "must be written in another form",
    "minItems": "needs at least {} items",
    "maxItems": "takes at most {} items",
}


def checked_tools(tools: GivenTools) -> list[Schema]:
    """Bare functions, from those or OpenAI's or MCP's list, or from a file of any of them."""
    if isinstance(tools, str | os.PathLike):
        try:
            return checked_tools([json.loads(Path(tools).read_bytes())])
        except (OSError, ValueError, RecursionError) as error:
            raise TreevecError(f"cannot read the tools in {os.fspath(tools)}: {error}") from None
    schemas: dict[str, Schema] = {}
    waiting: list[Any] = [tools]
    while waiting:
        tool = waiting.pop()
        if isinstance(tool, list | tuple):
            waiting += reversed(tool)
        elif isinstance(tool, dict) and isinstance(name := tool.get("name"), str):
            given = map(tool.get, ("parameters", "inputSchema", "input_schema"))
            schema = _checked(name, next(filter(None, given), {"properties": {}}))
            if schemas.setdefault(name, schema) != schema:
                raise TreevecError(f"two tools are named {quoted(name)}: rename one")
        elif isinstance(tool, dict) and (keys := _WRAPPERS & tool.keys()):
            waiting.append(tool[min(keys)])
        else:
            shape = '{"name": ..., "parameters": {...}}'
            raise TreevecError(f"{quoted(repr(tool))} is not a tool: give a list of {shape}")
    if not schemas:
        raise TreevecError("the list of tools is empty: add some, or give none")
    return [{"name": name, "parameters": schema} for name, schema in schemas.items()]


class Tools:
    """With no schemas, any call is allowed."""

    def __init__(self, tools: list[Schema] | None) -> None:
        self.schemas = {tool["name"]: tool["parameters"] for tool in tools} if tools else None

    def check(self, call: Call) -> None:
        """Refuse a call to train on. It may lack a required argument, as a request may."""
        if self.schemas is not None and call["name"] not in self.schemas:
            raise TreevecError(f"there is no tool {quoted(call['name'])}: add it, or mend the call")
        if fault := self._fault(call):
            problem = f"its call of {quoted(call['name'])} breaks the schema at {fault.json_path}"
            raise TreevecError(f"{problem}: {fault.message[:200]}: mend the call or the schema")

    def conformed(self, calls: list[Call], request: str = "") -> tuple[list[Call], list[str]]:
        """The calls without the values that are not allowed, and what is amiss."""
        kept, reasons = [], list[str]()
        for call in calls:
            respelled = []  # once each: two enums may spell a value differently
            while (fault := self._fault(call)) and (path := list(fault.absolute_path)):
                if path not in respelled and _respelled(call["arguments"], path, fault, request):
                    respelled.append(path)
                else:
                    _remove(call["arguments"], path, "prefixItems" in fault.absolute_schema_path)
                    reasons.append(_explained(path, fault))
            if fault:
                reasons.append(f"the arguments do not fit {quoted(call['name'])}")
                continue
            kept.append(call)
            reasons += [f"{name} is needed, and is missing" for name in self._missing(call)]
        return kept, list(dict.fromkeys(reasons))

    def _fault(self, call: Call) -> Any:
        """The deepest of the ways in which it breaks its schema, `required` aside."""
        if self.schemas is None:
            return None
        strict, lenient = self._validators[call["name"]]
        try:
            if strict.is_valid(call["arguments"]):
                return None
            fault = next(lenient.iter_errors(call["arguments"]), None)
        except RecursionError:
            raise TreevecError(f"a $ref of {quoted(call['name'])} never ends: mend it") from None
        while fault and fault.context:  # of the choices in anyOf, the one that came nearest
            fault = max(fault.context, key=lambda each: (len(each.path), each.validator != "type"))
        return fault

    def _missing(self, call: Call) -> Iterator[str]:
        validators = self._validators.get(call["name"], ())
        faults = list(validators[0].iter_errors(call["arguments"])) if validators else []
        for fault in faults:
            faults += fault.context
            if fault.validator == "required":
                absent = (key for key in fault.validator_value if key not in fault.instance)
                yield from (_named([*fault.absolute_path, key]) for key in absent)

    @cached_property
    def _validators(self) -> dict[str, list[Any]]:
        return {name: _validators(schema) for name, schema in (self.schemas or {}).items()}


@cache
def _jsonschema() -> Any:
    with needs_extra("torch"):
        import jsonschema
    return jsonschema


def _validators(schema: Schema) -> list[Any]:
    """One for the whole schema, and one that requires no key."""
    library = _jsonschema()

    def multiple_of(validator: Any, step: float, value: Any, _: Schema) -> Iterator[Any]:
        if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield library.ValidationError(f"{value} is not a multiple of {step}")

    formats = library.FormatChecker(["email", "ipv4", "ipv6", "uuid"])
    for name, kind in {"date": date, "time": time, "date-time": datetime}.items():
        formats.checks(name, ValueError)(
            lambda text, kind=kind: not isinstance(text, str) or bool(kind.fromisoformat(text))
        )
    # The library's own test says that 0.3 is no multiple of 0.1.
    strict = library.validators.extend(library.Draft202012Validator, {"multipleOf": multiple_of})
    lenient = library.validators.extend(strict, {"required": lambda *_: ()})
    return [each(schema, format_checker=formats) for each in (strict, lenient)]


def _checked(name: str, given: object) -> Schema:
    """A copy of a schema. Its references stay within it, so that nothing is ever fetched."""
    library, remedy = _jsonschema(), "mend its schema"
    try:
        schema: Schema = json.loads(json.dumps(given, allow_nan=False))
        library.Draft202012Validator.check_schema(schema)
        parts = {"#": schema} | dict(_parts(schema, "#"))
    except (library.SchemaError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise TreevecError(f"the tool {quoted(name)}: {cause}: {remedy}") from None
    known = _ONE_SCHEMA | _SCHEMA_LISTS | _SCHEMA_TABLES | _OTHER_KEYWORDS
    for place, part in parts.items():
        where = f"the tool {quoted(name)}, at {quoted(place)}"
        if unknown := [key for key in part if key not in known and not key.startswith("x-")]:
            raise TreevecError(f"{where}: the keyword {quoted(unknown[0])} is not kept: remove it")
        if unquote(reference := part.get("$ref", "#")) not in parts:
            raise TreevecError(f"{where}: $ref {quoted(reference)} is not in the schema: {remedy}")
        part.pop("$schema", None)  # it would choose another validator than ours
    # A key that a tool does not list is most likely a slip.
    return {"additionalProperties": False} | schema if "properties" in schema else schema


def _parts(schema: Schema, place: str) -> Iterator[tuple[str, Schema]]:
    """The schemas inside one, each under the reference that names it."""
    below = {key: schema[key] for key in _ONE_SCHEMA & schema.keys()}
    for key in sorted((_SCHEMA_LISTS | _SCHEMA_TABLES) & schema.keys()):
        items = enumerate(schema[key]) if key in _SCHEMA_LISTS else schema[key].items()
        below |= {f"{key}/{name}": part for name, part in items}
    for step, part in below.items():
        if isinstance(part, dict):
            yield f"{place}/{step}", part
            yield from _parts(part, f"{place}/{step}")


def _holder(arguments: Any, path: list[Any]) -> Any:
    return reduce(getitem, path[:-1], arguments)


def _remove(arguments: Any, path: list[Any], is_in_tuple: bool = False) -> None:
    """Take out a value, and whatever that leaves empty. An item of a tuple takes the tuple."""
    holder = _holder(arguments, path)
    del holder[path[-1]]
    if len(path) > 1 and (not holder or (is_in_tuple and isinstance(holder, list))):
        _remove(arguments, path[:-1])


def _respelled(arguments: Any, path: list[Any], fault: Any, request: str) -> bool:
    """Spell `Living room` as the enum's `living_room`, and say whether that was all.

    So too a copy that took only `room` from those words.
    """

    def plain(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.casefold())

    if fault.validator != "enum" or not isinstance(fault.instance, str):
        return False
    copied = plain(fault.instance)
    allowed = [each for each in fault.validator_value if isinstance(each, str)]
    alike = [each for each in allowed if plain(each) == copied]
    alike = alike or [each for each in allowed if copied in plain(each) in plain(request)]
    if len(alike) == 1:
        _holder(arguments, path)[path[-1]] = alike[0]
    return len(alike) == 1


def _named(path: list[Any]) -> str:
    return quoted(".".join(step for step in path if isinstance(step, str)))


def _explained(path: list[Any], fault: Any) -> str:
    value, limit = (
        ", ".join(map(str, each)) if isinstance(each, list) else str(each)
        for each in (fault.instance, fault.validator_value)
    )
    rule = _LIMITS.get(fault.validator, "cannot take it").format(limit)
    return f"{quoted(value)} is left out, as {_named(path)} {rule}"
