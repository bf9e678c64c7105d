"""Function calls, as chat files and tables hold them."""

import json
from collections.abc import Iterable
from typing import Any

from treevec.errors import TreevecError, quoted
from treevec.formats.json import ARRAY, OBJECT
from treevec.learning.pairs.cells import as_json, formats_of, one_tree
from treevec.learning.pairs.table import Table, cell_of
from treevec.tree import Tree

NOTHING = Tree("null")
_ARGUMENTS = ("arguments", "args", "parameters", "input")
_USED = ("messages", "tools", "functions", "now", "category")


def call(name: str, arguments: Tree) -> Tree:
    """The arguments may be an object, its JSON in a string, or nothing."""
    if not name:
        raise TreevecError("a call has no function's name: add it, or leave out its arguments")
    if arguments.label != OBJECT:
        arguments = one_tree(cell_of(arguments) or OBJECT, "json")
    if arguments.label != OBJECT:
        raise TreevecError(f"the arguments of {quoted(name)} are not a JSON object: name each one")
    return Tree(OBJECT, [Tree("name", [Tree(f'"{name}"')]), Tree("arguments", [arguments])])


def calls_in(tree: Tree, is_expected: bool = False, in_chat: bool = False) -> list[Tree] | None:
    """The calls, if the tree is one, bare or in OpenAI's wrapper, or a list of them.

    Outside a chat, an object with other keys is no call, as they would be lost.
    """
    found = []
    for item in tree.children if tree.label == ARRAY else [tree]:
        fields = _fields(_fields(item).get("function", item))
        is_loose = is_expected and fields.keys() - {"id", "type", *_ARGUMENTS} == {"name"}
        if not (in_chat or is_loose or fields.keys() == {"name", "arguments"}):
            return None
        arguments = next((fields[key] for key in _ARGUMENTS if key in fields), NOTHING)
        found.append(call(cell_of(fields.get("name", NOTHING)), arguments))
    return found


def from_cells(function: str, arguments: str) -> Tree:
    is_blank = not function and arguments in ("", OBJECT)
    return Tree(ARRAY, [] if is_blank else [call(function, Tree(f'"{arguments}"'))])


def chat_table(table: Table) -> tuple[Table, str]:
    """The table with columns for the source and the tree, and what was used, in words."""
    keys = [key if key in _USED else "?" for key in table.keys or []]
    messages, longer = keys.index("messages"), 0
    for line, cells, _ in table.rows:
        try:
            request, calls, is_longer = _conversation(one_tree(cells.pop(messages, ARRAY), "json"))
        except TreevecError as error:
            raise table.error(line, error) from None
        cells |= {len(keys): request, len(keys) + 1: cell_of(Tree(ARRAY, calls))}
        longer += is_longer
    used = "a chat file" + bool(longer) * (
        f". Of its longer conversations ({longer:,}), the user's turns up to the first call are "
        "used, or the first turn where there is no call"
    )
    return Table(table.name, table.rows, [*keys, "source", "tree"]), used


def _conversation(messages: Tree) -> tuple[str, list[Tree], bool]:
    """The request, the calls that answer it, and whether there was more than one user's turn.

    The request is all that the user says up to the first call, or else the first turn.
    """
    turns: list[str] = []
    calls: list[Tree] = []
    by_message = list(map(_fields, messages.children))
    roles = [cell_of(fields.get("role", NOTHING)).lower() for fields in by_message]
    if "user" not in roles or "assistant" not in roles[roles.index("user") :]:
        raise TreevecError("its messages lack a user's turn, or the assistant's reply: add both")
    for role, fields in zip(roles, by_message, strict=True):
        content = fields.get("content", NOTHING)
        parts = [*map(_fields, content.children)] if content.label == ARRAY else [{"text": content}]
        if role == "user" and (said := [cell_of(part["text"]) for part in parts if "text" in part]):
            if calls:
                break
            turns.append(" ".join(said))
        elif role == "assistant" and turns:
            uses = [part for part in content.children if "input" in _fields(part)]
            made = (cell_of(fields.get(key, NOTHING)) for key in ("tool_calls", "function_call"))
            for each in (*uses, *(one_tree(text, "json") for text in made if text)):
                calls += calls_in(each, in_chat=True) or []
            if not calls and "json" in formats_of(reply := cell_of(content)):  # a call as text
                calls += calls_in(one_tree(reply, "json")) or []
    return " ".join(turns if calls else turns[:1]), calls, roles.count("user") > 1


def add_tools(tools: dict[str, Any], text: str) -> None:
    try:
        listed: Iterable[Any] = json.loads(as_json(text))
        named = {str(tool.get("function", tool)["name"]): tool for tool in listed}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise TreevecError("its tools are not a JSON list of named functions: mend them") from None
    for name, tool in named.items():
        one, other = (each.get("function", each) for each in (tools.setdefault(name, tool), tool))
        if one | {"description": ""} != other | {"description": ""}:
            raise TreevecError(f"the tool {quoted(name)} differs from an earlier line's: keep one")


def _fields(tree: Tree) -> dict[str, Tree]:
    return {key.label: key.children[0] for key in tree.children} if tree.label == OBJECT else {}
