"""Python's `ast` nodes as compact trees, and back.

A node is its class's name, with any operators after colons ("BinOp:Add"), and with "()" if it has
no children. Its children are the fields that `POSITIONAL` lists, then each other field that is not
empty, under its name: "returns=" for a value, "orelse[]" for a list.

A name or a plain parameter is a leaf, and so is a constant as source would write it. A string is
unescaped between double quotes, and a long one is a node "Text" with its words, since words recur
more often than whole strings. `Expr` and load or store contexts are implied, and are left out.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from treevec.formats.base import Builder
from treevec.formats.limits import Malformed
from treevec.tree import Tree, folded

# Part of the stored format, so never to be changed. A class or field of a later Python needs no
# entry: it goes under its name. Only the last field may be a list, or optional.
POSITIONAL = {
    name: fields.split()
    for names, fields in {
        "Module Try TryStar": "body",
        "FunctionDef AsyncFunctionDef": "name args body",
        "ClassDef": "name body",
        "Return Await Yield YieldFrom Starred FormattedValue MatchValue MatchSingleton": "value",
        "Delete": "targets",
        "Assign": "value targets",
        "AugAssign NamedExpr": "target value",
        "AnnAssign": "target annotation value",
        "For AsyncFor": "target iter body",
        "While If": "test body",
        "With AsyncWith ExceptHandler": "body",
        "Match": "subject cases",
        "Raise": "exc",
        "Assert": "test msg",
        "Import ImportFrom Global Nonlocal": "names",
        "BoolOp JoinedStr Dict": "values",
        "BinOp": "left right",
        "UnaryOp": "operand",
        "Lambda": "args body",
        "IfExp": "test body orelse",
        "Set List Tuple": "elts",
        "ListComp SetComp GeneratorExp": "elt generators",
        "DictComp": "key value generators",
        "Compare": "left comparators",
        "Call": "func args",
        "Attribute": "value attr",
        "Subscript": "value slice",
        "comprehension": "target iter ifs",
        "arguments": "args",
        "arg": "arg annotation",
        "keyword": "value arg",
        "alias": "name asname",
        "withitem": "context_expr optional_vars",
        "match_case": "pattern body",
        "MatchSequence MatchOr": "patterns",
    }.items()
    for name in names.split()
}
TEXT = "Text"
LONG_STRING = 24  # characters
_PIECE = re.compile(r"\w+|\W+", re.ASCII)
_IMPLIED = ("ctx", "op", "ops")


class _Field(NamedTuple):
    type: str
    mark: str  # "*" for a list, "?" if optional


class _Group(NamedTuple):
    label: str
    children: list[tuple[Any, str]]  # each value, with its type in the grammar


@cache
def _fields(name: str) -> dict[str, _Field]:
    """The fields, from the grammar rule in the class's docstring: `If(expr test, stmt* body)`."""
    found = re.findall(r"(\w+)([*?]*) (\w+)[,)]", _class(name).__doc__ or "")
    return {field: _Field(type, mark[-1:]) for type, mark, field in found}


def to_tree(root: ast.AST) -> Tree:
    builder = Builder()
    waiting: list[tuple[Any, str] | None] = [(root, "mod")]
    while waiting:
        if (item := waiting.pop()) is None:
            builder.close()
            continue
        label, children = _describe(*item)
        builder.open(label)
        waiting += [None, *reversed(children)]
    return builder.tree()


def _describe(value: Any, type: str) -> _Group:
    subject: Any = value.value if isinstance(value, ast.Expr) else value
    match subject:
        case _Group() as group:
            return group
        case constant if type == "constant":
            return _constant(ast.Constant(constant))
        case ast.Constant() as node:
            return _constant(node)
        case ast.Name(id=name) | ast.arg(arg=name, annotation=None):
            return _Group(name, [])
        case ast.AST() as node:
            return _syntax(node)
        case other:
            return _Group("" if other is None else str(other), [])


def _constant(node: ast.Constant) -> _Group:
    if not isinstance(node.value, str):
        try:
            return _Group(ast.unparse(node), [])
        except ValueError:
            raise Malformed("an integer is longer than Python's limit: shorten it") from None
    if len(node.value) < LONG_STRING or node.kind:
        return _Group(f'{node.kind or ""}"{node.value}"', [])
    return _Group(TEXT, [(piece, "string") for piece in _pieces(node.value)])


def _pieces(text: str) -> Iterator[str]:
    """The words and the text between them. A single space between two words is left out."""
    pieces = ["", *_PIECE.findall(text), ""]
    for before, piece, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        if not (piece == " " and _is_word(before) and _is_word(after)):
            yield piece


def _is_word(piece: str) -> bool:
    return piece.isascii() and (piece[:1].isalnum() or piece[:1] == "_")


def _syntax(node: ast.AST) -> _Group:
    name = type(node).__name__
    fields, positional = _fields(name), POSITIONAL.get(name, [])
    children: list[tuple[Any, str]] = []
    for field in [*positional, *(f for f in fields if f not in (*positional, *_IMPLIED))]:
        value, (kind, mark) = getattr(node, field), fields[field]
        if (value is None and mark) or value in ([], _usual(field)):
            continue
        values = [(item, kind) for item in (value if mark == "*" else [value])]
        tag = f"{field}[]" if mark == "*" else f"{field}="
        children += values if field in positional else [(_Group(tag, values), "")]
    operators = [node.op] if hasattr(node, "op") else getattr(node, "ops", [])
    label = ":".join([name, *(type(operator).__name__ for operator in operators)])
    return _Group(label if children else f"{label}()", children)


def _usual(field: str) -> Any:
    return {"conversion": -1, "is_async": 0, "level": 0, "simple": 1}.get(field, [])


def to_syntax(tree: Tree) -> Any:
    """The `ast` node of a tree. For another shape it may be wrong, or raise any exception."""

    def part(label: str, parts: list[_Part]) -> _Part:
        if not parts:
            return label
        return _Group(label, parts) if label.endswith(("=", "[]")) else _node(label, parts)

    return _value(folded(tree, part), "mod")


_Part = Any  # a leaf's label, whose meaning depends on its place; a field's group; or a node


def _node(label: str, parts: list[_Part]) -> ast.AST:
    if label == TEXT:
        pieces = (" " * (_is_word(a) and _is_word(b)) + b for a, b in pairwise(["", *parts]))
        return ast.Constant("".join(pieces))
    name, *operators = label.split(":")
    fields = _fields(name)
    given: dict[str, list[_Part]]
    given = {part.label.rstrip("=[]"): part.children for part in parts if isinstance(part, _Group)}
    loose = [part for part in parts if not isinstance(part, _Group)]
    for field in POSITIONAL.get(name, []):
        count = len(loose) if fields[field].mark == "*" else 1
        given[field], loose = loose[:count], loose[count:]
    given["op"] = given["ops"] = [_class(operator)() for operator in operators]
    given["ctx"] = [ast.Load()]
    values = {}
    for field, (type, mark) in fields.items():
        items = [_value(part, type) for part in given.get(field, [])]
        usual = None if _usual(field) == [] else _usual(field)
        values[field] = items if mark == "*" else items[0] if items else usual
    return _class(name)(**values)


def _class(name: str) -> type[ast.AST]:
    kind = vars(ast).get(name)
    if not (isinstance(kind, type) and issubclass(kind, ast.AST)):
        raise ValueError(f"no node is called {name!r}")
    return kind


def _value(part: _Part, type: str) -> Any:
    if isinstance(part, str):
        if type in ("identifier", "string"):
            return part
        if type == "int":
            return int(part)
        part = ast.arg(part) if type == "arg" else _leaf(part)
    if type == "constant":
        return part.value
    return ast.Expr(part) if type == "stmt" and isinstance(part, ast.expr) else part


def _leaf(label: str) -> ast.AST | None:
    if not label:
        return None
    if label.startswith(('"', 'u"')):
        kind, _, text = label.partition('"')
        return ast.Constant(text[:-1], kind or None)
    if label.endswith("()"):
        return _node(label.removesuffix("()"), [])
    if label.isidentifier() and not keyword.iskeyword(label):
        return ast.Name(label, ast.Load())
    return ast.Constant(ast.literal_eval(label))
