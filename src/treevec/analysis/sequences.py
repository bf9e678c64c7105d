"""Reading token sequences: one a line, between spaces."""

from pathlib import Path

from treevec._plumbing.atomic import FilePath
from treevec.formats.limits import Malformed
from treevec.formats.lines import numbered_lines
from treevec.formats.source import open_source
from treevec.formats.table import by_extension, candidates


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
    """The tokens of each line that is not blank."""
    return [tokens for _, line in numbered_lines(path, encoding) if (tokens := line.split())]
