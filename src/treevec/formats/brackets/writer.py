"""Writing brackets. The native core writes ordinary trees, and this module the rest."""

import re
from itertools import pairwise

from treevec._plumbing.cores import native_module
from treevec.errors import quoted
from treevec.formats.base import LIST, Unwritable, checked, refuse_labels, steps
from treevec.formats.brackets.between import WITH_METADATA
from treevec.formats.brackets.reader import read
from treevec.formats.brackets.tokens import STRING, has_ccg_categories, tokens
from treevec.tree import Tree

_SEPARATOR = re.compile(r"[()\s]", re.ASCII)


def write(tree: Tree) -> str:
    """The tree on one line, under any lines of metadata."""
    if tree.label == WITH_METADATA and tree.children:
        *lines, below = tree.children
        above = "".join(f"{WITH_METADATA}{line.label}\n" for line in lines)
        return checked(f"{above}{_text(below)}\n\n", tree, read)
    text = core.write_brackets(*tree.preorder()) if (core := native_module()) else None
    return (text or _text(tree)) + "\n"


def _text(tree: Tree) -> str:
    refuse_labels(tree)
    nodes = pairwise([*zip(*tree.preorder(), strict=True), ("", 0)])
    labels = tuple(own[0] for own, first in nodes if own != (LIST, 1) or first[1] or not first[0])
    unusual = list(filter(_SEPARATOR.search, labels)) if _SEPARATOR.search("".join(labels)) else []
    for label in unusual:
        if not STRING.fullmatch(label):
            raise Unwritable(f"the label {quoted(label)} holds {_SEPARATOR.findall(label)[0]!r}")
    parts = _parts(tree)
    text = " ".join(parts)
    if '"' in text and not _reads_as(text, labels):
        # Words such as `"New` and `York"` would be read as one string, which a tab prevents.
        text = "\t".join(parts)
        if not _reads_as(text, labels):
            raise Unwritable("its quotes would be read in another way, as AMR's strings are")
    # A lone leaf needs brackets, and reading drops one unlabelled bracket around a single tree.
    if len(labels) == 1 or (not tree.label and len(tree.children) == 1):
        text = f"({text})"
    if has_ccg_categories(text):
        raise Unwritable("it would be taken for CCGbank's notation")
    return text


def _parts(tree: Tree) -> list[str]:
    """Each node's label, with the brackets that open before it or close after it."""
    parts = []
    label_due = in_list = False
    for label, arity, ended in steps(tree):
        if in_list or label == LIST:
            parts += [f"({label}" + ")" * ended] * in_list
            in_list, label_due = not in_list, False
            continue
        if not arity and label and label_due:
            raise Unwritable(f"the word {quoted(label)} would be read as its parent's label")
        parts.append(f"({label}" if arity else (label or "()") + ")" * ended)
        label_due = bool(arity) and not label
    return parts


def _reads_as(text: str, labels: tuple[str, ...]) -> bool:
    words = [token for token in tokens(text) if token not in ("(", ")")]
    return words == [label for label in labels if label]
