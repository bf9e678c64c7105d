"""XML: one tree for each document, with all that its canonical form keeps.

An element's label is its name as written, prefix included. Its children are its attributes and then
its content. Text is a leaf between double quotes, unescaped. An attribute or namespace declaration
("@name"), a comment ("#comment") and a processing instruction ("?target") each have one leaf, with
their text. If a comment or an instruction is outside the root element, the root is "#document".
"""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from hashlib import sha256
from html.entities import name2codepoint
from typing import Any
from xml.parsers import expat

from treevec.errors import quoted
from treevec.formats import limits
from treevec.formats.base import Builder, Format, Found, Options, checked, steps
from treevec.formats.brackets.detection import WRAPPED
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.source import Source
from treevec.tree import Origin, Tree, from_layout

DOCUMENT, COMMENT = "#document", "#comment"

# Entities may make a document this many characters long, or else this many times its size.
FREE_EXPANSION, MAX_EXPANSION_RATIO = 1_000_000, 20

HTML_START = re.compile(r"(?:\s++|<!--.*?-->)*+<!doctype\s+html(?![^>]*(?:xhtml|\[))", re.I | re.S)

_START = re.compile(r"\s*<[?!\w]")
_DECLARATION = re.compile(r"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)""")
_REFERENCE = re.compile(r"&([^#;&<\s]++);")
_PREDEFINED = ("lt", "gt", "amp", "apos", "quot")
_UNPARSED = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)", re.S)
_IN_NAMES = re.compile(
    r"[\xc0-\xd6\xd8-\xf6\xf8-\u037d\u037f-\u1fff\u200c\u200d\u2070-\u218f\u2c00-\u2fef"
    r"\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff]"
)
_TEXT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_VALUE_ESCAPES = _TEXT_ESCAPES | str.maketrans({"\n": "&#10;", "\t": "&#9;", '"': "&quot;"})


def looks_like(head: str) -> bool:
    """Opens with a tag, and is neither HTML nor a treebank in SGML wrappers."""
    return bool(_START.match(head)) and not HTML_START.match(head) and not WRAPPED.match(head)


def read(source: Source, options: Options) -> Found:
    """The document's tree."""
    declared = _DECLARATION.match(source.head)
    unmarked = {"<\0": "utf-16-le", "\0<": "utf-16-be"}.get(source.head[:2])
    whole = source.text(declared[1] if declared else unmarked)
    document = whole.lstrip()  # blank lines above the declaration are not XML, but are common
    if len(document) > limits.MAX_NODES:
        parsed = _UNPARSED.sub("", document)
        tags = parsed.count("<") - parsed.count("<!") - parsed.count("<?")
        texts = max(tags - parsed.count("><") - 1, 0)
        check_limits(nodes=tags - parsed.count("</") + texts)
    reader = _Reader(document)
    try:
        try:
            reader.parse()
        except _NewerName:
            reader = _Reader(*_with_older_names(document))
            reader.parse()
        source.left_out.update(["the doctype"] * reader.has_doctype)
        yield without_lone_document(reader.builder, source.origin(1))
    except Malformed as error:
        above = whole.count("\n", 0, len(whole) - len(document))
        yield error.at(above + reader.parser.CurrentLineNumber)


def without_lone_document(builder: Builder, origin: Origin) -> Tree:
    """The tree, without "#document" if the root element is its only child."""
    start = builder.arities[0] == 1
    return from_layout(tuple(builder.labels[start:]), tuple(builder.arities[start:]), origin)


class _NewerName(Malformed):
    """A name has a character that XML 1.0's fifth edition allows, but expat does not."""


def _with_older_names(document: str) -> tuple[str, Callable[[str], str]]:
    """The document with such characters spelled in ASCII, and a function to restore them."""
    mark = "x" + sha256(document.encode(errors="surrogatepass")).hexdigest()[:12]
    newer = filter(_is_newer, set(document))
    spelled = document.translate({ord(letter): f"{mark}{ord(letter):05x}" for letter in newer})
    return spelled, partial(re.compile(f"{mark}(.....)").sub, lambda found: chr(int(found[1], 16)))


@cache
def _is_newer(character: str) -> bool:
    try:
        if _IN_NAMES.match(character):
            expat.ParserCreate().Parse(f"<{character}/>", True)
    except expat.ExpatError:
        return True
    return False


class _Reader:
    """Builds a tree from expat's events. Expat itself never opens a file or a URL."""

    def __init__(self, document: str, restored: Callable[[str], str] = str) -> None:
        self.document, self.restored = document, restored
        self.builder = Builder()
        self.builder.open(DOCUMENT)
        self.text: list[str] = []
        self.characters_left = max(FREE_EXPANSION, MAX_EXPANSION_RATIO * len(document))
        self.entities = dict.fromkeys(_PREDEFINED, "")
        self.used = set(_REFERENCE.findall(document)) - self.entities.keys()
        self.in_doctype = self.has_doctype = self.is_xhtml = False
        self.dtd: str | None = None
        parser = self.parser = self.new_parser()
        parser.buffer_text = parser.ordered_attributes = True
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        parser.CharacterDataHandler = lambda text: self.text.append(self.counted(text))
        parser.CommentHandler = partial(self.aside, COMMENT)
        parser.ProcessingInstructionHandler = lambda name, text: self.aside(f"?{name}", text)
        parser.StartDoctypeDeclHandler = self.start_doctype
        parser.EndDoctypeDeclHandler = lambda: setattr(self, "in_doctype", False)
        parser.EntityDeclHandler = self.declare
        parser.SkippedEntityHandler = lambda name, of_dtd: of_dtd or _refuse_entity(name)

    def new_parser(self) -> Any:
        parser = expat.ParserCreate()
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
        parser.UseForeignDTD(bool(self.used))
        parser.ExternalEntityRefHandler = self.external
        return parser

    def parse(self) -> None:
        try:
            self.parser.Parse(self.document, True)
        except expat.ExpatError as error:
            raise self.explained(error) from None
        except UnicodeError:
            raise Malformed("it holds a lone surrogate, which XML cannot: remove it") from None
        if self.has_doctype or self.used:
            self.check_attribute_entities()

    def explained(self, error: expat.ExpatError) -> Malformed:
        line = "".join(self.document.split("\n", error.lineno)[error.lineno - 1 : error.lineno])
        cause, column = expat.ErrorString(error.code), error.offset + 1
        if "token" in cause and _is_newer(line[error.offset : column]):
            return _NewerName(f"{cause} at column {column}: correct the XML name")
        if "token" in cause and (bare := re.search(r"&[-\w#.:]*+$", line[: error.offset][-999:])):
            column -= len(bare[0])
            return Malformed(f"the '&' at column {column} starts no entity: write it as &amp;")
        is_html = re.search(r"<html[\s>]", self.document[:1000], re.I)
        other = ", or read it with --format html" if is_html else ""
        return Malformed(f"{cause} at column {column}: correct the XML{other}")

    def external(self, context: str | None, base: Any, address: str | None, public: Any) -> int:
        """Supply HTML's entities in place of the DTD; for an unknown DTD, only the safe ones."""
        if context is not None:
            _refuse_entity(str(address))
        if address == self.dtd:
            codes = {name: name2codepoint[name] for name in self.used & name2codepoint.keys()}
            if address and not self.is_xhtml:
                codes = {name: code for name, code in codes.items() if _is_same_in_every_dtd(code)}
            declarations = (f'<!ENTITY {name} "&#{code};">' for name, code in codes.items())
            self.parser.ExternalEntityParserCreate(None).Parse(" ".join(["", *declarations]), True)
        return 1

    def start_doctype(self, name: str, address: str | None, public: str | None, _: bool) -> None:
        self.in_doctype = self.has_doctype = True
        self.dtd, self.is_xhtml = address, "html" in f"{name} {public}".lower()

    def start(self, name: str, attributes: list[str]) -> None:
        self.flush()
        self.builder.open(self.counted(name))
        for key, value in zip(attributes[::2], attributes[1::2], strict=True):
            self.builder.pair(self.counted(f"@{key}"), self.counted(value))

    def end(self, name: str) -> None:
        self.flush()
        self.builder.close()

    def aside(self, label: str, text: str) -> None:
        if not self.in_doctype:
            self.flush()
            self.builder.pair(self.counted(label), self.counted(text))

    def flush(self) -> None:
        if self.text:
            self.builder.leaf("".join(['"', *self.text, '"']))
            self.text.clear()

    def counted(self, text: str) -> str:
        check_limits(label=len(text))
        self.characters_left -= len(text) + 1
        if self.characters_left < 0:
            problem = f"entities expand this document over {MAX_EXPANSION_RATIO} times"
            raise Malformed(f"{problem}, which is the limit: if that is right, expand them first")
        return self.restored(text)

    def declare(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if not is_parameter:
            self.entities.setdefault(name, value or "")

    def check_attribute_entities(self) -> None:
        """If a DTD is not read, expat silently drops an attribute's unknown entity: refuse it."""

        def check(text: str) -> None:
            waiting = _REFERENCE.findall(text) if re.match(r"<[^!?]", text) else []
            while waiting:
                if (name := waiting.pop()) not in self.entities:
                    _refuse_entity(name)
                waiting += _REFERENCE.findall(self.entities[name])
                self.entities[name] = ""

        self.parser = self.new_parser()
        self.parser.CharacterDataHandler = lambda text: None
        self.parser.DefaultHandlerExpand = check
        self.parser.Parse(self.document, True)


def _is_same_in_every_dtd(code: int) -> bool:
    """Whether it is a no-break space or an accented letter of Latin-1."""
    return code == 0xA0 or (0xC0 <= code <= 0xFF and chr(code).isalpha())


def _refuse_entity(name: str) -> int:
    problem = f"the entity {quoted(name)} is external or undefined, and so is not read"
    raise Malformed(f"{problem}: put its text in its place")


def write(tree: Tree) -> str:
    """The document. It has no declaration, since UTF-8 needs none."""
    parts: list[str] = []
    parents: list[str] = []
    in_tag = False
    for label, arity, ended in steps(tree):
        parent = parents[-1] if parents else ""
        if in_tag and not label.startswith("@") and not parent.startswith("@"):
            parts.append(">")
            in_tag = False
        if _holds_value(parent):
            parts.append(markup(parent, label))
        elif label.startswith('"'):
            parts.append(label[1:-1].translate(_TEXT_ESCAPES))
        elif _is_element(label):
            parts.append(f"<{label}" if arity else f"<{label}/>")
            in_tag = arity > 0
        if arity:
            parents.append(label)
        for _ in range(ended):
            if _is_element(name := parents.pop()):
                parts.append("/>" if in_tag else f"</{name}>")
                in_tag = False
    return checked("".join(parts) + "\n", tree, read)


def _holds_value(label: str) -> bool:
    return label.startswith(("@", "?")) or label == COMMENT


def _is_element(label: str) -> bool:
    return label != DOCUMENT and not _holds_value(label)


def markup(label: str, value: str, escapes: Mapping[int, str] = _VALUE_ESCAPES) -> str:
    """An attribute, a comment or a processing instruction."""
    if label.startswith("@"):
        return f' {label[1:]}="{value.translate(escapes)}"'
    return f"<!--{value}-->" if label == COMMENT else f"<{label} {value}?>"


FORMAT = Format("xml", looks_like, read, write, fills_file=lambda tree: True)
