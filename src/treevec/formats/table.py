"""Every format, and how to tell which one a file is in."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError
from treevec.formats.base import Format
from treevec.formats.extensions import EXTENSIONS
from treevec.formats.limits import Malformed
from treevec.formats.source import NAME_THE_ENCODING, Source, extension_of


class _Formats(Mapping[str, Format]):
    """The formats by name. Each is imported on first use, so that commands start quickly."""

    def __getitem__(self, name: str) -> Format:
        if name not in EXTENSIONS:
            raise KeyError(name)
        format: Format = import_module(f"treevec.formats.{name}").FORMAT
        return format

    def __iter__(self) -> Iterator[str]:
        return iter(EXTENSIONS)

    def __len__(self) -> int:
        return len(EXTENSIONS)


FORMATS = _Formats()


def named(name: str) -> Format:
    if name not in FORMATS:
        raise TreevecError(f"unknown format {name!r}: choose one of {', '.join(FORMATS)}")
    return FORMATS[name]


def by_extension(path: FilePath) -> list[Format]:
    """The formats that use this file's extension, in any case and under any compression."""
    extension = extension_of(path)
    return [FORMATS[name] for name, extensions in EXTENSIONS.items() if extension in extensions]


def candidates(source: Source) -> list[Format]:
    """The formats that a source could be in: by its extension, else by its content."""
    claimed = by_extension(source.name)
    if len(claimed) == 1:
        return claimed
    possible = () if "\0" in source.head else claimed or FORMATS.values()
    fitting = [format for format in possible if format.looks_like(source.head)]
    # If none fits, the extension's last format, which is the most general, will report the error.
    return [format for format in fitting if not format.last_resort] or fitting or claimed[-1:]


def detect(source: Source) -> Format:
    found = candidates(source)
    if len(found) == 1:
        return found[0]
    if not found and "\0" in source.head:
        raise Malformed(f"this is not text: give a file of trees, or {NAME_THE_ENCODING}")
    names = [format.name for format in found] or list(FORMATS)
    remedy = "say which with --format (format= in Python)"
    raise Malformed(f"cannot tell whether this is {', '.join(names[:-1])} or {names[-1]}: {remedy}")
