"""A file, standard input or a string, as the text, blocks or lines that a reader wants."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path, PurePath

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats.limits import Malformed, SizeCheck, check_limits
from treevec.formats.unpacking import CHUNK_BYTES, unpacked
from treevec.tree import Origin

STANDARD_STREAM = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
LONG_LINE = 10_000
NAME_THE_ENCODING = "name its encoding with --encoding (encoding= in Python)"

# Byte order marks. UTF-32's is tried first, since it starts with UTF-16's.
_MARKED = "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"  # the longer marks first
_MARKS = {"\ufeff".encode(name): name for name in _MARKED}


class Source:
    """Input that can be read only once. `head`, the text at its start, is always available."""

    def __init__(
        self, name: str, chunks: Iterator[bytes], encoding: str | None, errors: str = "strict"
    ) -> None:
        self.name = name
        self.file: str | None = name
        self.left_out: set[str] = set()
        """The kinds of content that the reader skipped, such as comments. They are logged."""
        self.warnings: list[Malformed] = []
        """Likely faults in text that was read all the same. They are logged as warnings."""
        self.is_over = False  # whether the block that was given last is the final one
        first = next(chunks, b"")
        self._is_short = len(first) < CHUNK_BYTES
        mark = next((mark for mark in _MARKS if first.startswith(mark)), b"")
        self._encoding, self._errors = _MARKS.get(mark, lookup_encoding(encoding)), errors
        self._encoding_is_known = bool(mark or encoding)
        self._chunks = chain([first[len(mark) :]], chunks)
        try:
            head = first[len(mark) :].decode(self._encoding, "replace")
        except UnicodeError:  # a few codecs lack "replace"; reading will report the error
            head = "\0"
        self.head = head.replace("\r\n", "\n").replace("\r", "\n")

    @classmethod
    def of_text(cls, text: str) -> "Source":
        data = text.encode(errors="surrogatepass")
        chunks = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
        source = cls("the text", chunks, "utf-8", "surrogatepass")
        source.file = None
        return source

    def origin(self, line: int, id: str | None = None) -> Origin:
        """The origin of a tree that starts on this line."""
        return tuple.__new__(Origin, (self.file, line, id))  # twice as fast as Origin(...)

    def is_blank(self) -> bool:
        return self._is_short and not self.head.strip()

    def text(self, declared: str | None = None, errors: str = "strict") -> str:
        """The whole text.

        The encoding that the file has `declared`, with that error handler, is used unless the user
        or a byte order mark has named one.
        """
        if declared and not self._encoding_is_known:
            try:
                self._encoding, self._errors = lookup_encoding(declared), errors
            except TreevecError:
                problem = f"it declares the unknown encoding {quoted(declared)}"
                raise Malformed(f"{problem}: {NAME_THE_ENCODING}", 1) from None
            if "\0" not in self.head and self._encoding.startswith(("utf-16", "utf-32")):
                self._encoding = "utf-8"  # it is not UTF-16, as its declaration was read as ASCII
        pieces, size = [], 0
        for piece in self._text():
            pieces.append(piece)
            check_limits(text=(size := size + len(piece)))
        return "".join(pieces)

    def blocks(self, or_after: str = "\n") -> Iterator[str]:
        """The text in blocks of whole lines. A very long line is cut after one of `or_after`."""
        held: list[str] = []
        size = 0
        for text in self._text():
            marks = or_after if size > LONG_LINE else "\n"
            if end := text.rfind("\n") + 1 or max(map(text.rfind, marks)) + 1:
                yield "".join([*held, text[:end]])
                held, size = [], 0
            held.append(text[end:])
            size += len(text) - end
            check_limits(text=size)
        self.is_over = True
        yield "".join([*held, "\n"])

    def lines(self, size_check: SizeCheck | None = None) -> Iterator[tuple[int, str]]:
        """Each line's number, from 1, and its text. Only CR and LF end a line."""
        return enumerate(chain.from_iterable(self.line_blocks(size_check)), 1)

    def line_blocks(self, size_check: SizeCheck | None = None) -> Iterator[list[str]]:
        """The same lines, many at a time and without their numbers."""
        blocks = self.blocks()
        if size_check and not self._is_short:
            blocks = size_check.checked(blocks)
        return (block[:-1].split("\n") for block in blocks)

    def _text(self) -> Iterator[str]:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line = 1
        try:
            for decoded in codecs.iterdecode(self._chunks, self._encoding, self._errors):
                text = newlines.decode(decoded)
                if "\0" in text:
                    line += text.count("\n", 0, text.index("\0"))
                    raise UnicodeError
                line += text.count("\n")
                yield text
            yield newlines.decode("", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            problem = f"this is not {self._encoding} text: {NAME_THE_ENCODING}"
            raise Malformed(problem, line) from None


def lookup_encoding(name: str | None) -> str:
    """Python's own name for an encoding; UTF-8 by default."""
    try:
        "".encode(name or "utf-8")  # unlike lookup, this refuses codecs such as hex
        return codecs.lookup(name or "utf-8").name
    except (LookupError, ValueError, TypeError):
        raise TreevecError(
            f"unknown encoding {name!r}: give one such as utf-8, utf-16-le, cp1252 or shift_jis"
        ) from None


def extension_of(path: FilePath) -> str:
    """A file's extension, in lower case and under any compression."""
    name = PurePath(PurePath(path).name.lower())
    return (PurePath(name.stem) if name.suffix in COMPRESSIONS else name).suffix


def source_name(path: FilePath) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


@contextmanager
def open_source(path: FilePath, encoding: str | None, *, waits: bool = True) -> Iterator[Source]:
    """A file, compressed or not, or standard input for "-". It `waits` for a pipe's full chunks."""
    with ExitStack() as stack:
        try:
            standard = path == STANDARD_STREAM
            if standard and sys.stdin is None:
                raise Malformed("it is closed: give a file instead")
            file = sys.stdin.buffer if standard else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise Malformed(f"{error.strerror}. Check the path") from None
        read = file.read if waits else file.read1  # type: ignore[union-attr]
        yield Source(source_name(path), unpacked(read), encoding)
