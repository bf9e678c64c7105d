"""`ast.unparse`, corrected where its text would not parse to the same syntax."""

import ast
import sys
from collections.abc import Iterator
from itertools import count

_FIRST_STAND_IN = 0x4E00  # a long run of printable characters starts here
_MOST_LEVELS = 50  # of a chain such as a + b + c in one call, since `ast.unparse` recurses
_CHAINS = ast.BinOp | ast.UnaryOp | ast.Call | ast.IfExp


def unparse(syntax: ast.AST) -> str:
    """Source for this syntax tree, which is modified in place."""
    nodes = list(ast.walk(syntax))
    stand_ins = _hide_unprintable(nodes) if sys.version_info < (3, 12) else {}
    levels: dict[ast.AST, int] = {}
    for node in reversed(nodes):
        vars(node).setdefault("lineno", 1)
        levels[node] = 1 + max(map(levels.__getitem__, ast.iter_child_nodes(node)), default=0)
        if isinstance(node, _CHAINS) and levels[node] > _MOST_LEVELS:
            _fix_text(node, "({})")
            levels[node] = 1
        match node:
            case ast.withitem(ast.Tuple() as items):  # `with (a, b):` would be two items
                _fix_text(items, "({})")
            case ast.JoinedStr(parts) if any(getattr(part, "kind", None) for part in parts):
                _fix_text(node, "u'' {}")
    return ast.unparse(syntax).translate(stand_ins)


def _fix_text(node: ast.AST, template: str) -> None:
    """Turn an expression into a name that is its text, which `ast.unparse` writes as it is."""
    text = template.format(ast.unparse(node))
    node.__class__ = ast.Name
    vars(node).update(id=text, ctx=ast.Load())


def _hide_unprintable(nodes: list[ast.AST]) -> dict[int, str]:
    """Before 3.12 an f-string's expression may hold no escape, so stand-ins hide them."""
    fields = (node.value for node in nodes if isinstance(node, ast.FormattedValue))
    constants = (n for field in fields for n in ast.walk(field) if isinstance(n, ast.Constant))
    strings = [each for each in constants if isinstance(each.value, str)]
    hidden = {c for string in strings for c in str(string.value) if not c.isprintable()}
    if not (hidden := hidden - set("\n\r\0")):
        return {}
    taken = set("".join(v for node in nodes for v in _values(node) if isinstance(v, str)))
    free = (code for code in count(_FIRST_STAND_IN) if chr(code) not in taken)
    stand_ins = dict(zip(free, sorted(hidden), strict=False))
    for string in strings:
        string.value = str(string.value).translate({ord(c): code for code, c in stand_ins.items()})
    return stand_ins


def _values(node: ast.AST) -> Iterator[object]:
    for _, value in ast.iter_fields(node):
        yield from value if isinstance(value, list) else [value]
