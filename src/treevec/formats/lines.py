"""Files that hold one item a line, such as sentences, whatever the items are."""

from collections.abc import Iterator

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError
from treevec.formats.limits import Malformed
from treevec.formats.source import open_source, source_name


def numbered_lines(path: FilePath, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text. What follows the last line end is no line."""
    try:
        with open_source(path, encoding) as source:
            previous = None
            for line in source.lines():
                if previous:
                    yield previous
                previous = line
            if previous and previous[1]:
                yield previous
    except Malformed as error:
        raise TreevecError(error.in_file(source_name(path))) from None
