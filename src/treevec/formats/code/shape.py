"""tree-sitter's tree as ours: each named node is its type, and each token a leaf of its text."""

import re
from itertools import pairwise
from typing import Any

from treevec.formats.base import Builder
from treevec.formats.code.languages import Language
from treevec.tree import Tree

VERBATIM = ":verbatim"  # ends the root's label if the leaves hold all of the text, layout too
LONG_TEXT = 24

_TEXT = re.compile(
    r"\w*comment|(?:\w+_)?(?:string|string_literal|char_literal)|regex|user_defined_literal"
    r"|(?:\w+_)?(?:string_fragment|string_content|string_literal_content)"
    r"|template_literal_type|jsx_element|jsx_text|lifetime|label"
)
_PIECE = re.compile(r" ?\w+|\W+?(?= ?\w|\Z)")


def is_text(label: str) -> bool:
    """Whether a node's children are written with nothing between them, as in a string."""
    return label != "concatenated_string" and bool(_TEXT.fullmatch(label))


def to_tree(
    top: Any, span: tuple[int, int], data: bytes, parsed: bytes, language: Language
) -> Tree:
    """The tree of the file or function at `span`. `parsed` is `data` as the parser was given it."""
    # Error recovery depends on white space, so a tree with errors keeps its white space.
    verbatim = top.has_error or not language.free_form
    verbatim = verbatim or (language.name == "rust" and _has_split_token(top))
    builder = Builder()
    builder.open(language.name + VERBATIM * verbatim)
    texts: dict[str, bool] = {}
    waiting: list[Any] = [top]
    comments = 0  # how many of the latest children are comments
    while waiting:
        node = waiting.pop()
        if node is None:
            comments = _close(builder, 0 if verbatim else comments)
            continue
        is_comment = not isinstance(node, bytes) and node.type.endswith("comment")
        comments = comments + 1 if is_comment else 0
        if isinstance(node, bytes):
            builder.leaf(_decoded(node))
            continue
        label, (start, end) = node.type, span if node is top else node.byte_range
        children = () if is_comment else node.children
        if not children and not node.is_named:
            builder.leaf(_decoded(data[start:end]))
            continue
        if (in_text := texts.get(label)) is None:
            in_text = texts[label] = is_text(label)
        builder.open(label)
        if children:
            waiting.append(None)
            exact = verbatim or in_text
            waiting += reversed(_with_gaps(children, data if exact else parsed, start, end, exact))
            continue
        text = _decoded(data[start:end])
        if not verbatim and (node is top or label in ("line_comment", "preproc_arg")):
            text = text.rstrip(" \t\n")
        for piece in _PIECE.findall(text) if in_text and len(text) >= LONG_TEXT else [text]:
            builder.leaf(piece)
        builder.close()
    return builder.tree()


def _has_split_token(top: Any) -> bool:
    """Whether a Rust macro has a token that the grammar takes for two, such as `<-` or `10px`.

    Only the lack of white space then tells it from those two.
    """
    waiting = [top]
    while waiting:
        node = waiting.pop()
        children = node.children
        waiting += [child for child in children if child.child_count]
        for left, right in pairwise(children if node.type.startswith("token_") else ()):
            is_arrow = (left.type, right.type) == ("<", "-")
            has_suffix = left.type.endswith("_literal") and right.type == "identifier"
            if (is_arrow or has_suffix) and left.end_byte == right.start_byte:
                return True
    return False


def _with_gaps(children: list[Any], data: bytes, at: int, end: int, exact: bool) -> list[Any]:
    """The children, and any text between them as bytes, since a grammar may hide tokens."""
    parts = []
    for child in [*children, None]:
        gap = data[at : child.start_byte if child else end]
        if gap := gap if exact else gap.replace(b"\\\n", b"").strip():
            parts.append(gap)
        if child:
            parts.append(child)
            at = child.end_byte
    return parts


def _close(builder: Builder, comments: int) -> int:
    """Close a node. Its trailing comments move to its parent, so that layout has no effect."""
    node = builder.close()
    moved = min(comments, builder.arities[node] - 1) if len(builder.unclosed) > 1 else 0
    builder.arities[node] -= moved
    builder.arities[builder.unclosed[-1]] += moved
    return moved


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
