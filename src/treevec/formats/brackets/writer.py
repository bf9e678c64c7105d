"""Writing brackets. The native core writes ordinary trees, and this module the rest."""

import re

from treevec.errors import quoted
from treevec.formats.base import NOT_TEXT, Unwritable, refuse_labels, steps
from treevec.formats.brackets.native import native_function
from treevec.formats.brackets.tokens import STRING, has_ccg_categories, tokens
from treevec.tree import Tree

_NOT_TEXT = re.compile(f"[{NOT_TEXT}]")
_SEPARATOR = re.compile(r"[()\s]", re.ASCII)


def write(tree: Tree) -> str:
    """The tree on one line."""
    write_natively = native_function("write_brackets")
    text = write_natively(*tree.preorder()) if write_natively else None
    return (text or _text(tree)) + "\n"


def _text(tree: Tree) -> str:
    refuse_labels(tree, _NOT_TEXT)
    labels, arities = tree.preorder()
    unusual = list(filter(_SEPARATOR.search, labels)) if _SEPARATOR.search("".join(labels)) else []
    for label in unusual:
        if not STRING.fullmatch(label):
            raise _holds_separator(label)
    parts = _parts(tree)
    text = " ".join(parts)
    if '"' in text and not _reads_as(text, labels):
        # Words such as `"New` and `York"` would be read as one string, which a tab prevents.
        text = "\t".join(parts)
        if not _reads_as(text, labels):
            raise _holds_separator(unusual[0])
    # A lone leaf needs brackets, and reading drops one unlabelled bracket around a single tree.
    if len(labels) == 1 or (not tree.label and arities[0] == 1):
        text = f"({text})"
    if has_ccg_categories(text):
        raise Unwritable("it would be taken for CCGbank's notation")
    return text


def _parts(tree: Tree) -> list[str]:
    """Each node's label, with the brackets that open before it or close after it."""
    parts = []
    label_due = False
    for label, arity, ended in steps(tree):
        if not arity and label and label_due:
            raise Unwritable(f"the word {quoted(label)} would be read as its parent's label")
        parts.append(f"({label}" if arity else (label or "()") + ")" * ended)
        label_due = bool(arity) and not label
    return parts


def _reads_as(text: str, labels: tuple[str, ...]) -> bool:
    words = [token for token in tokens(text) if token not in ("(", ")")]
    return words == [label for label in labels if label]


def _holds_separator(label: str) -> Unwritable:
    return Unwritable(f"the label {quoted(label)} holds {_SEPARATOR.findall(label)[0]!r}")
