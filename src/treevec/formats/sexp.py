"""S-expressions: `(remind (today) (at "noon"))`.

A list of an atom and its arguments is a node labelled with that atom, as in Penn brackets. Any
other list is a node "()" with all its items. Square and curly lists are "[]" and "{}", and a prefix
such as the quote of `'(a b)` stays in front of the label. Atoms and strings are leaves, as written.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import starmap

from treevec.errors import quoted
from treevec.formats import base
from treevec.formats.base import Builder, Format, Found, Options, Unwritable
from treevec.formats.brackets.detection import SMT_OR_WASM
from treevec.formats.extensions import DIALECT_EXTENSIONS
from treevec.formats.limits import Malformed, SizeCheck, check_limits, count_words
from treevec.formats.source import Source, extension_of
from treevec.tree import Tree, nested_text

_PREFIX = r"['`,@^~]*+(?:\#[\w'?@]*+)?"
_WORD = r'[^\s()\[\]{}";]'
_SUBSCRIPT = base.subscript_pattern(r'\s()";')  # as in List[Event]
_LIST_LABEL = re.compile(rf"{_PREFIX}(?:\(\)|\[\]|\{{\}})", re.ASCII)
_OPEN_BAR = re.compile(r"(?<!\()\|(?:\w[^|]*+|\s*+)$")  # unlike an operator's
_DIFFERS_BY_DIALECT = re.compile(r'[\\|;#?]|""')


@dataclass(frozen=True)
class _Dialect:
    """Patterns for what differs among the languages that are written as s-expressions."""

    in_string: str = r'(?:[^"\\]++|\\.?)*+'  # the text between a string's quotes
    in_bars: str = ""  # that between a symbol's bars, if any may stand there
    escaped: str = r"\\."  # a part of an atom that holds characters which would end it
    comment_marks: tuple[str, str] = ("\0", "\0")
    """What opens and what closes a comment, which may nest."""
    sign: str = "(?!)"  # what shows this dialect in a file that has no extension of one

    @cached_property
    def token(self) -> re.Pattern[str]:
        bars = rf"\|{self.in_bars}(?:\||$(?P<open_bar>))" if self.in_bars else "(?!)"
        return re.compile(
            rf"(?P<comment>;.*|{re.escape(self.comment_marks[0])})"
            rf"|(?P<open>{_PREFIX}[(\[{{])|(?P<close>[)\]}}])"
            rf'|(?P<string>{_PREFIX}"{self.in_string}(?:"|(?P<open_quote>)))'
            rf"|(?P<atom>(?:{self.escaped}|{bars}|{_WORD}|{_SUBSCRIPT})++)",
            re.ASCII,
        )

    @cached_property
    def size_check(self) -> SizeCheck:
        opener, closer = map(re.escape, self.comment_marks)
        bars = rf"|\|{self.in_bars}\|" if self.in_bars else ""
        quoting = rf'"{self.in_string}"|{self.escaped}{bars}'  # its first character stands for it
        ignored = rf"{opener}(?s:.*?)(?:{closer}|\Z)|;.*|(?=([^\s\w()]))(?:{quoting})"
        return SizeCheck(ignored, "", lambda text: max(count_words(text), text.count("(")), "\0")


# Without a dialect a bar may be an operator, so it quotes only what is plainly one symbol.
_PLAIN = _Dialect(
    escaped=r'(?<![^\s()\[\]{}"])\|[^\s|][^|\n]*+(?<![(\s])\|(?![^\s()])|\\[()\[\]{}";\\]',
    comment_marks=("#|", "|#"),
)
_DIALECTS = {
    "plain": _PLAIN,
    "SMT-LIB": _Dialect(
        in_string=r'(?:[^"]++|"")*+',
        in_bars=r"[^|]*+",
        escaped="(?!)",
        sign=r"(?m)^\((?:set-(?:logic|info|option)|declare-(?:fun|const|sort)|check-sat)[\s)]",
    ),
    "WebAssembly": _Dialect(
        escaped=r'[$@]"(?:[^"\\\n]++|\\.)*+"', comment_marks=("(;", ";)"), sign=r"\(;[^;\n]*+;\)"
    ),
    "Lisp": _Dialect(
        in_bars=r"(?:[^|\\]++|\\.?)*+", escaped=r"\\.|^#(?:lang |!/).*", comment_marks=("#|", "|#")
    ),
    "Emacs Lisp": _Dialect(escaped=r"\\.|(?<![^\s(\['])\?(?:\\[CMS]-)*+\\?\S"),
    "Clojure": _Dialect(escaped=r"\\\S"),
}


def _dialect(source: Source) -> _Dialect:
    """That of the extension, else the one whose sign is near the start."""
    named = (name for name, own in DIALECT_EXTENSIONS.items() if extension_of(source.name) in own)
    signed = (each for each in _DIALECTS.values() if re.search(each.sign, source.head))
    dialect = _DIALECTS[next(named, "plain")]
    return next(signed, dialect) if dialect is _PLAIN else dialect


def read(source: Source, options: Options, dialect: _Dialect | None = None) -> Found:
    """Each expression that is not inside another."""
    builder, first_line = Builder(), 1
    head_due = False  # whether the last token was a plain "("
    closers: list[str] = []
    for line, kind, token in _tokens(source, dialect or _dialect(source)):
        first_line = first_line if closers else line
        try:
            if kind == "open":
                closers.append(base.CLOSERS[token[-1]])
                builder.open(token + closers[-1])
            elif kind == "close":
                _check_closer(token, closers.pop() if closers else None)
                _close(builder)
            elif kind == "atom" and head_due:
                check_limits(label=len(token))
                builder.labels[-1] = token
            else:
                builder.leaf(token)
        except Malformed as error:
            raise error.at(line) from None
        head_due = token == "("
        if not closers:
            yield builder.tree(source.origin(first_line))
            builder = Builder()
    if closers:
        problem = f"the list that opens here is never closed: add its {closers[0]!r}"
        raise Malformed(problem, first_line)


def _check_closer(found: str, due: str | None) -> None:
    if due is None:
        raise Malformed(f"a {found!r} closes nothing: remove it, or add its opening bracket")
    if found != due:
        raise Malformed(f"found {found!r} where {due!r} is due: match the brackets")


def _close(builder: Builder) -> None:
    """End a list. An atom that turns out to have no arguments becomes the list's only item."""
    label = builder.labels[-1]
    if builder.unclosed[-1] == len(builder.labels) - 1 and not _LIST_LABEL.fullmatch(label):
        builder.labels[-1] = base.LIST
        builder.leaf(label)
    builder.close()


def _tokens(source: Source, dialect: _Dialect) -> Iterator[tuple[int, str, str]]:
    """Each token's line, kind and text. Strings, symbols in bars and comments may span lines."""
    lines, search = source.lines(dialect.size_check), dialect.token.search
    may_be_in_bars = False
    for number, line in lines:
        start = 0
        while found := search(line, start):
            first_line, kind, token, start = number, str(found.lastgroup), found[0], found.end()
            if kind == "string" and found["open_quote"] is not None:
                token, number, line, start = _rest(token, dialect, '"', number, lines)
            elif kind == "atom" and dialect.in_bars and found["open_bar"] is not None:
                token, number, line, start = _rest(token, dialect, "|", number, lines)
            elif token == dialect.comment_marks[0]:
                number, line, start = _rest_of_comment(dialect, number, line, start, lines)
            elif token == "#" and line.startswith(";", start):
                raise Malformed("a '#;' comment is not read: use ';' or '#| |#'", number)
            if dialect is _PLAIN and kind == "atom" and "|" in token:
                may_be_in_bars = not may_be_in_bars and bool(_OPEN_BAR.match(line, found.start()))
            elif dialect is _PLAIN and kind in ("string", "comment"):
                following = line[start : start + 1]
                _refuse_other_dialects(found, token, following, may_be_in_bars, first_line)
            if kind == "comment":
                source.left_out.add("comments")
            else:
                yield first_line, kind, token


def _refuse_other_dialects(
    found: re.Match[str], token: str, following: str, may_be_in_bars: bool, line: int
) -> None:
    """A string or a comment that would be something else in SMT-LIB or in Lisp."""
    if found["comment"]:
        is_between = "|" in token and found.string.count("|", 0, found.start()) % 2
        is_in_bars = token[0] == ";" and (may_be_in_bars or is_between)
        problem = "a ';' stands between bars" if is_in_bars else ""
    elif re.match(r'"[^"]*\\"\)+\s*\n', token) or (
        '\\"' in token and following.strip(" \t()[]{};")
    ):
        problem = "a string seems to end in a backslash"
    else:
        problem = "a string has a doubled quote" if following == '"' else ""
    if problem:
        remedy = "end the file's name in .smt2, or in that of its own dialect, such as .lisp"
        raise Malformed(f"{problem}, as in SMT-LIB: {remedy}", line)


def _rest(
    opening: str, dialect: _Dialect, closer: str, first_line: int, lines: Iterator[tuple[int, str]]
) -> tuple[str, int, str, int]:
    """The whole string or symbol; the number and text of its last line; and the column after it."""
    pieces, size = [opening], len(opening)
    ending = f'{dialect.in_string}"' if closer == '"' else rf"{dialect.in_bars}\|{_WORD}*+"
    for number, line in lines:
        if end := re.match(ending, line):
            return "\n".join([*pieces, end[0]]), number, line, end.end()
        pieces.append(line)
        size += len(line) + 1
        check_limits(label=size)
    problem = f"the string or symbol {quoted(opening)} is never closed: add its {closer!r}"
    hint = ". If a backslash is no escape, as in SMT-LIB, end the name in .smt2"
    raise Malformed(problem + hint * ('\\"' in opening), first_line)


def _rest_of_comment(
    dialect: _Dialect, first_line: int, line: str, start: int, lines: Iterator[tuple[int, str]]
) -> tuple[int, str, int]:
    """The number and text of the comment's last line, and the column after it."""
    (opener, closer), number, depth = dialect.comment_marks, first_line, 1
    marks = re.compile(f"{re.escape(opener)}|{re.escape(closer)}")
    while number:
        for mark in marks.finditer(line, start):
            depth += 1 if mark[0] == opener else -1
            if not depth:
                return number, line, mark.end()
        (number, line), start = next(lines, (0, "")), 0
    raise Malformed(f"the comment that opens here is never closed: add its {closer!r}", first_line)


def write(tree: Tree) -> str:
    """The expression on one line, unless a string has several. Some dialect must read it back."""
    if not _extensions_for(tree):
        raise Unwritable("it does not have the shape of the trees that this format reads")
    return _text(tree)


@lru_cache(maxsize=1)
def _extensions_for(tree: Tree) -> tuple[str, ...]:
    """Those of the dialects that read the tree's text as this tree."""
    text, suiting = _text(tree), list[str]()
    for name, dialect in _DIALECTS.items():
        with suppress(Unwritable):
            base.checked(text, tree, partial(read, dialect=dialect))
            suiting += DIALECT_EXTENSIONS[name]
        if not _DIFFERS_BY_DIALECT.search(text):
            return FORMAT.extensions if suiting else ()
    return tuple(suiting)


def _text(tree: Tree) -> str:
    base.refuse_labels(tree, "\r")
    return nested_text(starmap(_bracketed, zip(*tree.preorder(), strict=True)), " ") + "\n"


def _bracketed(label: str, arity: int) -> tuple[str, str, int]:
    if not arity:
        return label, "", 0
    is_list = _LIST_LABEL.fullmatch(label)
    return (label[:-1], label[-1], arity) if is_list else (f"({label} ", ")", arity)


# Most cannot be told from Penn brackets by content, and need their extension or their name.
FORMAT: Format = Format(
    "sexp", SMT_OR_WASM.match, read, write, last_resort=True, extensions_for=_extensions_for
)
