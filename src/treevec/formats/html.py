"""HTML, parsed as a browser does: one tree for each page, in the shape that XML has.

The doctype is "#doctype" over its text, since it decides how some markup is parsed. A template's
content hangs under the template.
"""

import re
from functools import partial
from typing import Any

import webencodings

from treevec.errors import needs_extra
from treevec.formats.base import NO_OPTIONS, Builder, Format, Found, Options, checked, steps
from treevec.formats.limits import check_tokens
from treevec.formats.source import Source
from treevec.formats.xml import COMMENT, DOCUMENT, HTML_START, without_lone_document
from treevec.tree import Tree

DOCTYPE = "#doctype"

_SPACE = " \t\n\f"
_TOKEN = r"<[!/]?[^\s<>]|=|>[^<]"
_CHARSET = re.compile(r"""<!--.*?-->|<meta\s[^>]*?charset\s*=\s*["']?\s*([-\w:.]+)""", re.I | re.S)
_PRESCAN = 1024  # bytes, in which a browser looks for the charset

_VOID = re.compile(
    "area|base|basefont|bgsound|br|col|embed|frame|hr|img|input|keygen|link|meta|param|source"
    "|track|wbr"
)
_RAW = {"script", "style", "xmp", "iframe", "noembed", "noframes", "plaintext"}
_DROP_A_NEWLINE = {"pre", "textarea", "listing"}
_BACK_TO_HTML = {"foreignObject", "desc", "title", "mi", "mo", "mn", "ms", "mtext"}
_ESCAPES = {ord("&"): "&amp;", ord("\r"): "&#13;"}
_TEXT_ESCAPES = _ESCAPES | {ord("<"): "&lt;", ord(">"): "&gt;"}
_VALUE_ESCAPES = _ESCAPES | {ord('"'): "&quot;"}


def read(source: Source, options: Options) -> Found:
    """The page's tree. Any text is some page, so only its encoding or its size can be at fault."""
    with needs_extra("html"):
        from justhtml import JustHTML

    # A browser moves the file's last line ends into the body, where they would tell files apart.
    text = source.text(_declared(source.head)).rstrip(_SPACE)
    check_tokens(text, _TOKEN)
    if text:
        builder = Builder()
        _add(builder, JustHTML(text, sanitize=False, scripting_enabled=False).root)
        yield without_lone_document(builder, source.origin(1))


def _declared(head: str) -> str | None:
    """Python's name for the encoding that a browser would take from a `meta` element."""
    labels = (found[1] for found in _CHARSET.finditer(head[:_PRESCAN]) if found[1])
    known = next(filter(None, map(webencodings.lookup, labels)), None)
    usable = known and known.name not in ("replacement", "x-user-defined")
    return known.codec_info.name if usable and known else None


def _add(builder: Builder, document: Any) -> None:
    builder.open(DOCUMENT)
    waiting = list(reversed(document.children))
    while waiting:
        node = waiting.pop()
        if node is None:
            builder.close()
        elif node.name == "#text":
            texts = [node.data]
            while waiting and waiting[-1] and waiting[-1].name == "#text":
                texts.append(waiting.pop().data)
            if text := "".join(texts):
                builder.leaf(f'"{text}"')
        elif node.name == "!doctype":
            builder.pair(DOCTYPE, _doctype(node.data))
        elif node.name == "#comment":
            builder.pair(COMMENT, node.data)
        elif node.name == "#processing-instruction":
            target, _, data = node.data.partition(" ")
            builder.pair(f"?{target}", data)
        else:
            builder.open(node.name)
            for name, value in node.attrs.items():
                builder.pair(f"@{name}", value or "")
            waiting += [None, *reversed((node.template_content or node).children)]


def _doctype(doctype: Any) -> str:
    ids = [id for id in (doctype.public_id, doctype.system_id) if id is not None]
    keyword = ["SYSTEM" if doctype.public_id is None else "PUBLIC"] if ids else []
    quoted = [f"'{id}'" if '"' in id else f'"{id}"' for id in ids]
    # A damaged doctype turns on quirks mode, as this one will again.
    damage = ["?"] if doctype.force_quirks and doctype.name == "html" and not ids else []
    return " ".join([doctype.name or "", *keyword, *quoted, *damage])


def write(tree: Tree) -> str:
    """The page, with every end tag."""
    parts: list[str] = []
    parents = [("", False)]  # each with whether it is SVG or MathML, whose rules are XML's
    in_tag = endless = False
    for label, arity, ended in steps(tree):
        parent, foreign = parents[-1]
        if in_tag and not label.startswith("@") and not parent.startswith("@"):
            drops = parent in _DROP_A_NEWLINE and not foreign and label.startswith('"\n')
            parts.append(">\n" if drops else ">")
            in_tag = False
        if parent.startswith(("@", "?")) or parent in (COMMENT, DOCTYPE):
            parts.append(_pair(parent, label))
        elif label.startswith('"'):
            is_raw = parent in _RAW and not foreign
            parts.append(label[1:-1] if is_raw else label[1:-1].translate(_TEXT_ESCAPES))
        elif label[:1].isalpha():
            parts.append(f"<{label}")
            in_tag = True
        if arity or (label[:1].isalpha() and parts[-1] == f"<{label}"):
            stays_foreign = foreign and parent not in _BACK_TO_HTML
            parents.append((label, stays_foreign or label in ("svg", "math")))
            ended += not arity
        for _ in range(ended):
            name, foreign = parents.pop()
            if name[:1].isalpha():
                endless = endless or (name == "plaintext" and not foreign)  # it would take end tags
                has_end = not endless and (foreign or not _VOID.fullmatch(name))
                parts.append(">" * in_tag + f"</{name}>" * has_end)
                in_tag = False
    text = "".join(parts) + "\n"
    # Files are written as UTF-8, and only a byte order mark outranks what the page declares.
    mark = "\ufeff" * (_declared(text) not in (None, "utf-8") and not text.isascii())
    return checked(mark + text, tree, partial(read, options=NO_OPTIONS))


def _pair(label: str, value: str) -> str:
    if label.startswith("@"):
        return f' {label[1:]}="{value.translate(_VALUE_ESCAPES)}"'
    if label.startswith("?"):
        return f"<{label} {value}?>"
    return f"<!--{value}-->" if label == COMMENT else f"<!DOCTYPE {value}>"


FORMAT = Format(
    "html",
    HTML_START.match,
    read,
    write,
    fills_file=lambda tree: True,
    last_resort=True,
)
