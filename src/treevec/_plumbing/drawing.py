"""Pictures of trees: SVG for notebooks and files, and an outline for terminals."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from html import escape
from typing import Protocol

# Controls, line separators, direction overrides, and code points that XML or UTF-8 cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MOST_INDENTS = 40
_MOST_CHARACTERS = 60

# Pixels. The font is monospaced so that a label's width is known without measuring it.
_FONT, _CELL, _GAP, _ROW, _MARGIN = 14, 8.5, 14, 46, 10
_INK, _LEAF_INK, _EDGE_INK = "#1f2328", "#0b5cad", "#8c959f"


class Drawable(Protocol):
    """All that a picture needs of a `Tree`, which imports this module to show itself."""

    def preorder(self) -> tuple[Sequence[str], Sequence[int]]:
        """Every node's label, and every node's number of children, parents first."""


def _places(arities: Sequence[int]) -> Iterator[tuple[int, bool, int]]:
    """Each node's parent (-1 for the root), whether it is a last child, and its depth."""
    waiting = [(-1, True, 0)]
    for node, arity in enumerate(arities):
        yield (place := waiting.pop())
        waiting += [(node, not later, place[2] + 1) for later in range(arity)]


def visible(text: str) -> str:
    r"""`text` with whatever could steer a terminal written as an escape.

    >>> print(visible("red\x1b[31m"))
    red\x1b[31m
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def outline(tree: Drawable) -> Iterator[str]:
    """The tree as lines of text; a leaf that is an only child shares its parent's line.

    >>> print(*outline(Tree("S", [Tree("NP", [Tree("dogs")]), Tree("bark")])), sep="\\n")
    S
    ├─ NP ─ dogs
    └─ bark
    """
    labels, arities = tree.preorder()
    rails: list[str] = []
    for node, (parent, last, depth) in enumerate(_places(arities)):
        if depth and arities[parent] == 1 and not arities[node]:
            continue
        text = visible(labels[node]) or "·"
        if arities[node] == 1 and not arities[node + 1]:
            text += f" ─ {visible(labels[node + 1]) or '·'}"
        if depth:
            del rails[depth - 1 :]
            far = f"(depth {depth}) " if depth > _MOST_INDENTS + 1 else ""
            text = "".join(rails[:_MOST_INDENTS]) + ("└─ " if last else "├─ ") + far + text
            rails.append("   " if last else "│  ")
        yield text


def svg(*trees: Drawable) -> str:
    """One SVG document, with each tree below the one before, and its root at the top."""
    shapes: list[str] = []
    width, top = 0.0, _MARGIN
    for tree in trees:
        labels, arities = tree.preorder()
        xs, tree_width = _centres([_width(_shown(label)) for label in labels], arities)
        ys = [top + _FONT + _ROW * depth for _, _, depth in _places(arities)]
        shapes += _shapes(tree, xs, ys)
        width, top = max(width, tree_width), max(ys) + _ROW
    size = round(width) + 2 * _MARGIN, max(top - _ROW, 0) + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        f'viewBox="0 0 {size[0]} {size[1]}" font-family="Menlo, Consolas, monospace" '
        f'font-size="{_FONT}" text-anchor="middle" xml:space="preserve">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _shown(label: str) -> str:
    cut = label if len(label) <= _MOST_CHARACTERS else label[: _MOST_CHARACTERS - 1] + "…"
    return visible(cut)


def _width(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return _GAP + wide * _FONT + (len(text) - wide) * _CELL


def _centres(widths: list[float], arities: Sequence[int]) -> tuple[list[float], float]:
    """Each node's x, and the tree's width. Every sub-tree has a column to itself."""
    parents = [parent for parent, _, _ in _places(arities)]
    nodes = range(len(widths))
    below = [0.0] * (len(widths) + 1)  # the extra one is the root's parent, -1
    for node in reversed(nodes):
        below[parents[node]] += max(widths[node], below[node])
    lefts, cursors = [], [float(_MARGIN)] * len(below)
    for node, parent in enumerate(parents):
        column = max(widths[node], below[node])
        lefts.append(cursors[parent])
        cursors[node] = cursors[parent] + (column - below[node]) / 2
        cursors[parent] += column
    xs = [0.0] * len(widths)
    last_child: dict[int, float] = {}
    for node in reversed(nodes):
        low = lefts[node] + widths[node] / 2
        high = low + max(below[node] - widths[node], 0)
        middle = (xs[node + 1] + last_child[node]) / 2 if arities[node] else low
        xs[node] = min(max(middle, low), high)
        last_child.setdefault(parents[node], xs[node])
    return xs, below[-1]


def _shapes(tree: Drawable, xs: list[float], ys: list[int]) -> Iterator[str]:
    labels, arities = tree.preorder()
    edges = []
    for node, (parent, _, _) in enumerate(_places(arities)):
        if node:
            # Edges stop short of a label, and meet where there is none.
            start = ys[parent] + 5 if labels[parent] else ys[parent] - _FONT
            edges.append(f"M{xs[parent]:.1f} {start}L{xs[node]:.1f} {ys[node] - _FONT}")
    yield f'<path d="{"".join(edges)}" fill="none" stroke="{_EDGE_INK}"/>'
    for label, arity, x, y in zip(labels, arities, xs, ys, strict=True):
        if label:
            cut = len(label) > _MOST_CHARACTERS
            title = f"<title>{escape(visible(label))}</title>" if cut else ""
            ink = _INK if arity else _LEAF_INK
            yield f'<text x="{x:.1f}" y="{y}" fill="{ink}">{escape(_shown(label))}{title}</text>'
