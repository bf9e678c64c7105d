"""Every format, and how to tell which one a file is in."""

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError
from treevec.formats import (
    brackets,
    code,
    conllu,
    html,
    json,
    jsonl,
    newick,
    nexus,
    python,
    terms,
    top,
    xml,
    yaml,
)
from treevec.formats.base import Format
from treevec.formats.limits import Malformed
from treevec.formats.source import NAME_THE_ENCODING, Source, extension_of

FORMATS = {
    format.name: format
    for format in (
        brackets.FORMAT,
        jsonl.FORMAT,
        conllu.FORMAT,
        newick.FORMAT,
        nexus.FORMAT,
        json.FORMAT,
        xml.FORMAT,
        python.FORMAT,
        terms.FORMAT,
        code.FORMAT,
        html.FORMAT,
        yaml.FORMAT,
        top.FORMAT,
    )
}


def named(name: str) -> Format:
    """The format that `format=` names."""
    if name not in FORMATS:
        raise TreevecError(f"unknown format {name!r}: choose one of {', '.join(FORMATS)}")
    return FORMATS[name]


def by_extension(path: FilePath) -> list[Format]:
    """The formats that use this file's extension, in any case and under any compression."""
    extension = extension_of(path)
    return [format for format in FORMATS.values() if extension in format.extensions]


def candidates(source: Source) -> list[Format]:
    """The formats that a source could be in: by its extension, else by its content."""
    claimed = by_extension(source.name)
    if len(claimed) == 1:
        return claimed
    possible = () if "\0" in source.head else claimed or FORMATS.values()
    fitting = [format for format in possible if format.looks_like(source.head)]
    # Of those that share an extension the last is the most general, and will name the fault.
    return [format for format in fitting if not format.last_resort] or fitting or claimed[-1:]


def detect(source: Source) -> Format:
    """The one format that a source is in."""
    found = candidates(source)
    if len(found) == 1:
        return found[0]
    if not found and "\0" in source.head:
        raise Malformed(f"this is not text: give a file of trees, or {NAME_THE_ENCODING}")
    names = [format.name for format in found] or list(FORMATS)
    raise Malformed(
        f"cannot tell whether this is {', '.join(names[:-1])} or {names[-1]}: "
        "say which with --format (format= in Python)"
    )
