"""From a file's bytes to its trees. This runs in a worker process."""

import re
from typing import Any

from treevec.errors import quoted
from treevec.formats.code.functions import functions
from treevec.formats.code.languages import Language, parse
from treevec.formats.code.shape import to_tree
from treevec.formats.limits import Malformed
from treevec.formats.worker import Budget
from treevec.tree import Origin, Tree

# A directive that has no text, as in "#define X", and the blanks that end its line.
_EMPTY_DIRECTIVE = re.compile(
    rb"""(?<!\\\n) ^ ( [ \t]*+ \# [ \t]*+
          (?: define [ \t]++ \w++ (?:\([^()\n]*+\))? | (?!if|el|endif) \w++ )
          (?: [ \t]*+ /\* (?:[^*/]++|\*(?!/)|/(?!\*))*+ \*/ )*+ )
        ( (?:[ \t\f\v]|\\\n)++ ) \n""",
    re.MULTILINE | re.VERBOSE,
)


def parse_file(
    budget: Budget, data: bytes, candidates: list[Language], by_function: bool, file: str | None
) -> tuple[list[Tree | Malformed], Malformed | None]:
    """The trees, or the errors in their places; and a warning, if there is a syntax error."""
    parsed = data
    if candidates[0].name in ("c", "cpp"):
        # These grammars take the next line for such a directive's text. Moving the line end before
        # the blanks prevents that and keeps every offset, so leaves are still cut from `data`.
        parsed = _EMPTY_DIRECTIVE.sub(rb"\1\n\2", data)
    with budget.enforced():
        language, root = _best_parse(candidates, parsed)
    found: list[Tree | Malformed] = []
    for node, name in functions(root, language) if by_function else [(root, None)]:
        line = node.start_point[0] + 1 if by_function else 1
        span = node.byte_range if by_function else (0, len(data))
        try:
            tree = to_tree(node, span, data, parsed, language)
            found.append(tree.with_origin(Origin(file, line, name)))
        except Malformed as error:
            found.append(error.at(line))
    return found, _syntax_error(root, language) if root.has_error else None


def _best_parse(candidates: list[Language], data: bytes) -> tuple[Language, Any]:
    """A header may be C or C++: the first that reads it whole, else the one with fewer errors."""
    parses = []
    for language in candidates:
        parses.append((language, root := parse(language, data)))
        if not root.has_error or len(candidates) == 1:
            return parses[-1]
    return min(parses, key=lambda parsed: _nodes_with_errors(parsed[1]))


def _nodes_with_errors(root: Any) -> int:
    nodes = [root]
    for node in nodes:
        nodes += [child for child in node.children if child.has_error]
    return len(nodes)


def _syntax_error(root: Any, language: Language) -> Malformed:
    """The warning for the first of the innermost nodes that the grammar could not read."""
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    text = quoted(node.text.decode(errors="replace"), 30)
    fault = f"misses a {node.type!r}" if node.is_missing else f"cannot read {text}"
    return Malformed(
        f"the {language.name} grammar {fault}. That is a syntax error, a macro or newer syntax: "
        "all the text is kept, but the tree's shape there is a guess",
        node.start_point[0] + 1,
    )
