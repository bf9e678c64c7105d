"""Files that hold one item a line, such as sentences, whatever the items are."""

from collections.abc import Iterator
from itertools import chain

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError
from treevec.formats.limits import Malformed
from treevec.formats.source import open_source, source_name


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
