"""Files that hold one item a line, such as sentences, whatever the items are."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError
from treevec.formats.limits import Malformed
from treevec.formats.source import open_source, source_name
from treevec.formats.table import by_extension, candidates


def numbered_lines(path: FilePath, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text. What follows the last line end is no line."""
    return chain.from_iterable(line_batches(path, encoding))


def line_batches(path: FilePath, encoding: str | None) -> Iterator[list[tuple[int, str]]]:
    """The same lines, in batches of those that have arrived, up to 64 KB."""
    number = 1
    try:
        with open_source(path, encoding, waits=False) as source:
            for lines in source.line_blocks():
                if source.is_over and not lines[-1]:
                    lines.pop()
                if lines:
                    yield list(enumerate(lines, number))
                number += len(lines)
    except Malformed as error:
        raise TreevecError(error.in_file(source_name(path))) from None


def is_plain_text(path: FilePath, encoding: str | None) -> bool:
    """Whether neither a file's extension nor its start points to a format of trees."""
    if not Path(path).is_file() or len(by_extension(path)) == 1:
        return False
    try:
        with open_source(path, encoding) as source:
            fitting = (f for f in candidates(source) if f.looks_like(source.head))
            return all(format.last_resort for format in fitting)
    except Malformed:
        return False  # The reader of trees will say why.


def read_sequences(path: FilePath, encoding: str | None) -> list[list[str]]:
    return [tokens for _, line in numbered_lines(path, encoding) if (tokens := line.split())]
