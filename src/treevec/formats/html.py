"""HTML, parsed as a browser does: one tree for each page, in the shape that XML has.

The doctype is kept, as a node "#doctype" with its text, since it decides how some markup is parsed.
A template's content becomes the template's children.
"""

import codecs
import re
from typing import Any

import webencodings

from treevec.errors import needs_extra
from treevec.formats import worker
from treevec.formats.base import Builder, Format, Found, Options, checked, steps, within_limits
from treevec.formats.limits import Malformed, count_tokens
from treevec.formats.source import Source
from treevec.formats.unpacking import CHUNK_BYTES
from treevec.formats.xml import COMMENT, DOCUMENT, HTML_START, markup, without_lone_document
from treevec.tree import Origin, Tree

DOCTYPE = "#doctype"

# The labels of a page's tree may have this many characters, or else this many times the page's.
FREE_EXPANSION, MAX_EXPANSION_RATIO = 50_000_000, 20

_SPACE = " \t\n\f"
_TOKEN = r"<[!/]?[^\s<>]|=|>[^<]"
_CHARSET_IN_CONTENT_TYPE = re.compile(r"""charset\s*+=\s*+["']?([^\s"';]++)""", re.IGNORECASE)
_AS_BROWSERS_DO = "treevec.browser"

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
    """The page's tree. Any text is valid HTML, so only its encoding or size can cause an error."""
    with needs_extra("html"):
        declared = _declared(source.head)
    is_windows = bool(declared and declared.startswith(("cp125", "cp874")))
    text = source.text(declared, _AS_BROWSERS_DO if is_windows else "strict")
    # A browser moves trailing white space into the body, where it would make equal pages differ.
    if text := text.rstrip(_SPACE):
        tree = worker.call(_parse, _budget(count_tokens(text, _TOKEN), len(text)), text)
        yield within_limits(*tree.preorder(), source.origin(1))


def _budget(tokens: int, characters: int) -> worker.Budget:
    """Several times what an ordinary page of this size needs."""
    return worker.Budget(
        seconds=4 + 5e-5 * tokens + 3e-6 * characters,
        megabytes=150 + 6e-4 * tokens + 2e-5 * characters,
        likely_cause="many unclosed tags such as <font>, which HTML repeats in every later block",
    )


def _parse(budget: worker.Budget, text: str) -> Tree:
    from justhtml import JustHTML

    with budget.enforced():
        document = JustHTML(text, sanitize=False, scripting_enabled=False).root
    builder = Builder()
    _add(builder, document)
    if sum(map(len, builder.labels)) > max(FREE_EXPANSION, MAX_EXPANSION_RATIO * len(text)):
        problem = f"its tree is over {MAX_EXPANSION_RATIO} times the page's size"
        raise Malformed(f"{problem}, which is the limit: look for {budget.likely_cause}")
    return without_lone_document(builder, Origin())


def _declared(head: str) -> str | None:
    """Python's name for the encoding that a browser would take from a `meta` element.

    JustHTML is not given the bytes, as it knows only four encodings and replaces what is not valid.
    """
    from justhtml import stream

    tags = stream(head[:CHUNK_BYTES]) if "charset" in head[:CHUNK_BYTES].lower() else ()
    for event, data in tags:
        if event == "start" and data[0] == "meta":
            known = webencodings.lookup(_charset(data[1]))
            if known and known.name not in ("replacement", "x-user-defined"):
                return "gb18030" if known.name == "gbk" else str(known.codec_info.name)
    return None


def _charset(attributes: Any) -> str:
    if (attributes.get("http-equiv") or "").lower() == "content-type":
        found = _CHARSET_IN_CONTENT_TYPE.search(attributes.get("content") or "")
        return str(attributes.get("charset") or (found[1] if found else ""))
    return str(attributes.get("charset") or "")


def _as_control_character(error: UnicodeError) -> tuple[str, int]:
    """Browsers read an unassigned byte from 0x80 to 0x9F of a Windows code page as itself."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.start] < 0xA0:
        return chr(error.object[error.start]), error.start + 1
    raise error


codecs.register_error(_AS_BROWSERS_DO, _as_control_character)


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
    # A malformed doctype turns on quirks mode. The "?" does so again when the page is written.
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
        if parent == DOCTYPE:
            parts.append(f"<!DOCTYPE {label}>")
        elif parent.startswith(("@", "?")) or parent == COMMENT:
            parts.append(markup(parent, label, _VALUE_ESCAPES))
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
                endless = endless or (name == "plaintext" and not foreign)  # it has no end tag
                has_end = not endless and (foreign or not _VOID.fullmatch(name))
                parts.append(">" * in_tag + f"</{name}>" * has_end)
                in_tag = False
    text = "".join(parts) + "\n"
    # Files are written as UTF-8, and only a byte order mark overrides the page's declaration.
    mark = "\ufeff" * (_declared(text) not in (None, "utf-8") and not text.isascii())
    return checked(mark + text, tree, read)


FORMAT = Format(
    "html", HTML_START.match, read, write, fills_file=lambda tree: True, last_resort=True
)
