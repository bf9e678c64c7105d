"""Writing lines and TSV, in which users' text stays text."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from treevec._plumbing.atomic import replacing
from treevec._plumbing.drawing import visible
from treevec.formats.source import STANDARD_STREAM
from treevec.formats.writing import open_to_write


def write_lines(lines: Iterable[str], output: str) -> None:
    """To standard output, or whole to a file, which is compressed if its name says so."""
    texts = (f"{line}\n".encode(errors="backslashreplace").decode() for line in lines)
    if output == STANDARD_STREAM:
        sys.stdout.writelines(texts)
        return
    with replacing(output) as draft, open_to_write(draft, Path(output).suffix.lower()) as file:
        file.writelines(text.encode() for text in texts)


def write_rows(rows: Iterable[Sequence[str]], output: str) -> None:
    """A row is one line: tabs, line ends and other control characters are written as escapes."""
    write_lines(("\t".join(map(_cell, row)) for row in rows), output)


def _cell(text: str) -> str:
    text = visible(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):  # a spreadsheet would compute it
        return f"'{text}"
    # Only an opening quote means anything to a reader, so JSON can stay as it is.
    return '"{}"'.format(text.replace('"', '""')) if text.lstrip().startswith('"') else text
