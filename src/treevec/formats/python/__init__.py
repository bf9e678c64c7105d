"""Python source: one tree for each module or function, with all that `ast.dump` shows."""

import ast
import re
import warnings
from collections.abc import Iterator

from treevec.formats import limits
from treevec.formats.base import Format, Found, Options, Unwritable, checked
from treevec.formats.limits import Malformed, count_tokens
from treevec.formats.python.shape import to_syntax, to_tree
from treevec.formats.python.unparsing import unparse
from treevec.formats.source import Source
from treevec.tree import Tree

SCRIPT = "#!"  # the root over a script's first line and its module

_START = re.compile(
    r"#!.*python|(?:\s++|#.*+)*+"
    r"(?:(?:async )?def \w+\(|class \w+[(:]|import \w|from [\w.]+ import |@\w|r?\"\"\"|\w+ = )"
)
_CODING = re.compile(r"(?:[ \t\f]*+(?:#.*+)?\n)??[ \t\f]*+#.*?coding[:=][ \t]*+([-\w.]++)")
_INDENTED = re.compile(r"(?:[ \t\f]*+(?:#.*+)?\n)*+[ \t]++\S")
_LONG_STRINGS = [rf"{quote * 3}(?:[^\\]|\\[\s\S])*?{quote * 3}" for quote in "'\""]
_SHORT_STRINGS = [rf"{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}" for quote in "'\""]
_TOKEN = "|".join([*_LONG_STRINGS, *_SHORT_STRINGS, r"#.*|\w++|\S"])


def read(source: Source, options: Options) -> Found:
    """The module or, with `functions`, each function and method that is not inside another."""
    module = _parse(code := source.text(_declared(source.head)))
    # A line that names an encoding is not kept, since files are written as UTF-8.
    script = options.columns is None and re.match(r"#!(?!.*coding[:=])(.*)", code)
    for node, name in _functions(module) if options.functions else [(module, None)]:
        line = getattr(node, "lineno", 1)
        try:
            tree = to_tree(node)
            tree = Tree(SCRIPT, [Tree(script[1]), tree]) if script and node is module else tree
            yield tree.with_origin(source.origin(line, name))
        except Malformed as error:
            yield error.at(line)


def _declared(head: str) -> str | None:
    """The encoding that the first two lines name, without any Emacs suffix."""
    found = _CODING.match(head)
    return found and re.sub("-(?:unix|dos|mac)$", "", found[1])


def _parse(code: str) -> ast.Module:
    if len(code) > limits.MAX_TOKENS:
        count_tokens(code, _TOKEN)
    # Indented code goes in a block, since removing the indentation would change its strings.
    lines_added = 1 if _INDENTED.match(code) else 0
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("if 1:\n" * lines_added + code)
    except (SyntaxError, ValueError) as error:
        line = max((getattr(error, "lineno", 0) or 0) - lines_added, 0)
        cause = getattr(error, "msg", str(error))
        raise Malformed(f"{cause}: correct it, or use a Python that runs it", line) from None
    except (RecursionError, MemoryError):  # the parser reports a full stack as either
        raise Malformed(
            "this nests deeper than the limit of Python's parser, or memory ran out: split it"
        ) from None
    match module.body if lines_added else None:
        case [ast.If(body=body, orelse=[])]:
            module.body = ast.increment_lineno(ast.Module(body, []), -1).body
        case [*_]:
            line = _INDENTED.findall(code)[0].count("\n") + 1
            raise Malformed("unexpected indent: indent all of the code, or none", line)
    return module


def _functions(module: ast.Module) -> Iterator[tuple[ast.AST, str | None]]:
    """Each outermost function, with its name after those of its classes."""
    waiting: list[tuple[ast.AST, str]] = [(module, "")]
    while waiting:
        node, classes = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node, classes + node.name
        elif not isinstance(node, ast.expr):
            classes += f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            waiting += reversed([(child, classes) for child in ast.iter_child_nodes(node)])


def write(tree: Tree) -> str:
    """Source that parses to the same syntax; comments and layout were never in the tree."""
    if tree.label == SCRIPT and len(tree.children) == 2 and tree.children[1].label != SCRIPT:
        return checked(f"{SCRIPT}{tree.children[0].label}\n{write(tree.children[1])}", tree, read)
    try:
        with warnings.catch_warnings(action="ignore"):
            code = unparse(to_syntax(tree))
    except RecursionError:
        raise Unwritable("it nests too deeply for ast.unparse") from None
    except Exception as error:  # unparse trusts its input, and fails in any way on a wrong one
        raise Unwritable(f"it is no syntax tree that this Python can write ({error})") from None
    whole = _is_module(tree)
    options = Options(functions=not whole)
    return checked(code + ("\n" if whole else "\n\n\n"), tree, read, options)


def _is_module(tree: Tree) -> bool:
    return tree.label in ("Module", "Module()", SCRIPT)


FORMAT = Format("python", _START.match, read, write, ("functions",), _is_module)
