"""Calls as plain Python, as JSON trees, and in the short shape that the network writes.

    <calls>( ()set_alarm( :time("07:30"), :days( []days("mon", "tue") ) ) )

That takes half the steps of JSON. An array or object is named after its key, so that it has places
of its own in the grammar.
"""

import json
import re
from collections.abc import Container
from typing import Any

from treevec.errors import TreevecError, quoted
from treevec.formats import dumps, loads
from treevec.formats.json import ARRAY, OBJECT
from treevec.tree import Tree, folded

Call = dict[str, Any]  # its "name", and its "arguments"

ROOT, TOOL, KEY = "<calls>", "()", ":"
MOST_DEPTH = 30

SCALAR = re.compile(r'(?sa)".*"|true|false|null|-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?\d\d?)?')
"""A copy may give a label that is no JSON."""

_SHAPE = 'write a list of {"name": ..., "arguments": {...}}, or [] for no call'


def holds_children(label: str) -> bool:
    return label == ROOT or label.startswith((TOOL, KEY, ARRAY, OBJECT))


def name_in(label: str) -> str:
    """A label for a message, without the marks that a short tree or JSON puts around it."""
    marks = (mark for mark in (TOOL, KEY, ARRAY, OBJECT) if label.startswith(mark))
    return label.removeprefix(next(marks, "")).strip('"') or label


def tools_called(tree: Tree) -> list[str]:
    """The names in a short tree, or in JSON calls. Any other tree has none."""
    labels = tree.preorder()[0]
    if tree.label == ROOT:
        return [label.removeprefix(TOOL) for label in labels if label.startswith(TOOL)]
    if tree.label not in (ARRAY, OBJECT):
        return []
    calls = tree.children if tree.label == ARRAY else [tree]
    keys = (key for call in calls for key in call.children if key.label == "name")
    return [name.label.strip('"') for key in keys for name in key.children]


def calls_in(tree: Tree) -> list[Call]:
    """From the JSON tree of a call, or of a list of them."""
    try:
        text = dumps(tree, format="json")
        found = json.loads(text, object_pairs_hook=_object, parse_float=_number)
    except (ValueError, RecursionError) as error:
        cause = error.args[0] if type(error) is TreevecError else "it is not JSON"
        raise TreevecError(f"{cause}: {_SHAPE}") from None
    calls = found if isinstance(found, list) else [found]
    for call in calls:
        is_named = isinstance(call, dict) and isinstance(call.get("name"), str)
        if not is_named or call.keys() - {"name", "arguments"}:
            raise TreevecError(f"it is not a call: {_SHAPE}")
        if not isinstance(call.setdefault("arguments", {}), dict):
            raise TreevecError(f"its arguments are not an object: {_SHAPE}")
    return [{"name": call["name"], "arguments": call["arguments"]} for call in calls]


def json_tree(calls: list[Call]) -> Tree:
    return loads(json.dumps(calls), format="json")[0]


def short_tree(calls: list[Call]) -> Tree:
    def keys(members: dict[str, Any], depth: int) -> list[Tree]:
        return [Tree(KEY + key, [node(value, key, depth)]) for key, value in members.items()]

    def node(value: object, key: str, depth: int) -> Tree:
        if depth > MOST_DEPTH:
            raise TreevecError(f"its arguments nest over {MOST_DEPTH} deep: flatten them")
        if isinstance(value, dict):
            return Tree(OBJECT + key, keys(value, depth + 1))
        if isinstance(value, list):
            return Tree(ARRAY + key, [node(item, key, depth + 1) for item in value])
        return Tree(f'"{value}"' if isinstance(value, str) else json.dumps(value))

    return Tree(ROOT, [Tree(TOOL + call["name"], keys(call["arguments"], 0)) for call in calls])


def calls_of_short(tree: Tree) -> list[Call]:
    def value(label: str, children: list[Any]) -> Any:
        if label == ROOT or label.startswith(ARRAY):
            return children
        if label.startswith(TOOL):
            return {"name": label.removeprefix(TOOL), "arguments": dict(children)}
        if label.startswith(KEY):
            return label.removeprefix(KEY), children[0]
        if label.startswith(OBJECT):
            return dict(children)
        return label[1:-1] if label.startswith('"') else json.loads(label)

    return list(folded(tree, value))


def without(tree: Tree, leaves: Container[int]) -> Tree:
    """A short tree without the leaves that have these numbers, or what they leave empty."""
    built: list[Tree | None] = []
    for number, (label, arity) in reversed(list(enumerate(zip(*tree.preorder(), strict=True)))):
        children = [child for _ in range(arity) if (child := built.pop()) is not None]
        is_emptied = arity and not children and not label.startswith(TOOL)
        built.append(None if number in leaves or is_emptied else Tree(label, children))
    assert built[0] is not None
    return built[0]


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in members:
        if key in found:
            raise TreevecError(f"its key {quoted(key)} comes twice, where an array would do")
        found[key] = value
    return found


def _number(text: str) -> float:
    """20.0 is 20, as a conversion writes it."""
    return int(value) if (value := float(text)).is_integer() else value
