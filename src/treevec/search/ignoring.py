"""Taking out of a tree what should not count in a comparison.

Stored fragment vectors depend on these rules.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from treevec.errors import TreevecError
from treevec.formats.code import kind_of
from treevec.formats.code.languages import LANGUAGES
from treevec.formats.python import SCRIPT
from treevec.formats.python.shape import TEXT
from treevec.tree import Preorder, Tree, links, nodes_with_parents

CODE_KINDS = ("names", "literals", "docstrings")
KINDS = ("leaves", *CODE_KINDS)
DROPPED = ("leaves", "docstrings")
"""These go altogether. A name or a literal leaves a blank of its kind, which keeps the shape."""

_FIRST_STATEMENT = {"Module": 0, "ClassDef": 1, "FunctionDef": 2, "AsyncFunctionDef": 2}
_LITERAL = re.compile(r"""u?"|b['"]|[\d(]|(?:True|False|None|\.\.\.)\Z""")
_MEMBERS = ("Attribute", "keyword")

Kinds = Iterator[str | None]


def checked_kinds(ignore: str | Iterable[str] | None) -> tuple[str, ...]:
    """What a user asked to ignore, as a list or as names between commas, in one order."""
    names = ignore.replace(",", " ").split() if isinstance(ignore, str) else ignore or ()
    asked = list(names) if isinstance(names, Iterable) else [names]
    for name in asked:
        if name not in KINDS:
            raise TreevecError(f"cannot ignore {name!r}: choose any of {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in asked)


def is_code(tree: Tree) -> bool:
    """Whether the root is one that the python or the code format gives."""
    return _is_python(tree.label) or tree.label.partition(":")[0] in LANGUAGES


def without(tree: Tree, ignore: Collection[str]) -> Preorder:
    """The tree's layout, less what is ignored. The root always stays."""
    labels, arities = tree.preorder()
    if not ignore:
        return labels, arities
    kinds_in = _python_kinds if _is_python(tree.label) else _code_kinds
    kinds = kinds_in(tree) if is_code(tree) else [None] * len(labels)
    kept_labels, kept_arities = [labels[0]], [0]
    places = [0]  # Each node's place among those kept; -1 if what is below it goes.
    nodes = zip(labels, arities, links(arities), kinds, strict=True)
    next(nodes)
    for label, arity, (parent, _), kind in nodes:
        is_ignored = kind in ignore
        is_dropped = (is_ignored and kind in DROPPED) or ("leaves" in ignore and not arity)
        if is_dropped or places[parent] < 0:
            places.append(-1)
            continue
        kept_arities[places[parent]] += 1
        places.append(-1 if is_ignored else len(kept_labels))
        kept_labels.append(f"<{kind}>" if is_ignored else label)
        kept_arities.append(0)
    return tuple(kept_labels), tuple(kept_arities)


@lru_cache(256)
def _is_python(root: str) -> bool:
    found = getattr(ast, root.partition(":")[0].removesuffix("()"), None)
    return root == SCRIPT or (isinstance(found, type) and issubclass(found, ast.AST))


def _python_kinds(tree: Tree) -> Kinds:
    """The names of attributes and keywords belong to other code, so they are not "names"."""
    for label, arity, above, index in nodes_with_parents(tree):
        if (label == TEXT and arity) or (not arity and _LITERAL.match(label)):
            is_string = arity or label.startswith(('"', 'u"'))
            is_first = _FIRST_STATEMENT.get(above or "") == index
            yield "docstrings" if is_string and is_first else "literals"
        elif not arity and label.isidentifier() and not (index and above in _MEMBERS):
            yield "names"
        else:
            yield None


def _code_kinds(tree: Tree) -> Kinds:
    """Layout, which some trees keep as leaves, goes with the comments that it surrounds."""
    for label, arity in zip(*tree.preorder(), strict=True):
        yield kind_of(label) if arity else "docstrings" if label.isspace() else None
