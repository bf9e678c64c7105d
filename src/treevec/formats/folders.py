"""Choosing the files of a folder that hold trees."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from treevec.errors import TreevecError
from treevec.formats.base import NO_OPTIONS, Format, Options, log
from treevec.formats.extensions import LANGUAGE_EXTENSIONS
from treevec.formats.limits import Malformed
from treevec.formats.source import extension_of, open_source
from treevec.formats.table import FORMATS, by_extension, candidates

_ABOUT_THE_DATA = re.compile(r"readme|licen[cs]e|copying|notice|changelog|citation", re.IGNORECASE)


def tree_files(
    folder: Path, format: Format | None, encoding: str | None, options: Options = NO_OPTIONS
) -> list[Path]:
    """The files in `format`, or in the folder's one format, sorted by path."""
    kinds = {path: _formats_of(path, encoding) for path in sorted(_walk(folder), key=Path.as_posix)}
    chosen = format or _only_format(folder, kinds, options)
    # An ambiguous file is read too, so that it gives an error.
    files = [path for path, fit in kinds.items() if chosen in fit or (not format and len(fit) > 1)]
    if extensions := LANGUAGE_EXTENSIONS.get(options.language or ""):
        files = [path for path in kinds if extension_of(path) in extensions]
    if format and not files:  # a format was named, so it overrides the extensions
        files = list(kinds)
    if not files:
        raise TreevecError(
            f"{folder} has no files of trees: check the path, or name their format with --format"
        )
    if others := sorted(kinds.keys() - set(files)):
        more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
        names = ", ".join(str(path.relative_to(folder)) for path in others[:3])
        log.warning("%s: passed over %s%s, not being in the format read", folder, names, more)
    return files


def _only_format(folder: Path, kinds: dict[Path, list[Format]], options: Options) -> Format | None:
    """The folder's format; a few scripts or settings beside a corpus do not count."""
    present: dict[Format, list[Path]] = {}
    for path, found in kinds.items():
        if len(found) == 1:
            present.setdefault(found[0], []).append(path)
    if options.functions and any("functions" in format.options for format in present):
        present = {kind: paths for kind, paths in present.items() if "functions" in kind.options}
    most = max((len(paths) for kind, paths in present.items() if not kind.last_resort), default=0)
    formats = [kind for kind, paths in present.items() if not kind.last_resort or len(paths) > most]
    if len(formats) > 1:
        examples = ", ".join(f"{kind.name} ({present[kind][-1].name})" for kind in formats)
        remedy = "Choose one with --format (format= in Python)"
        raise TreevecError(f"{folder} holds several formats: {examples}. {remedy}")
    return formats[0] if formats else None


def _walk(folder: Path) -> Iterator[Path]:
    """The files at any depth, except hidden ones, backups, READMEs, licences and the like."""

    def refuse(error: OSError) -> None:
        raise TreevecError(f"cannot list {error.filename}: {error.strerror}. Check its permissions")

    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        for name in sorted(folders):
            real = Path(parent, name).resolve()
            if _hidden(name) or real in seen:
                folders.remove(name)
            seen.add(real)
        for name in names:
            path = Path(parent, name)
            is_notice = _ABOUT_THE_DATA.match(name) and not by_extension(name)
            if not (_hidden(name) or is_notice or path.is_fifo() or path.is_socket()):
                yield path


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.endswith("~") or name in ("__pycache__", "__MACOSX")


def _formats_of(path: Path, encoding: str | None) -> list[Format]:
    if len(claimed := by_extension(path)) == 1:
        return claimed
    try:
        with open_source(path, encoding) as source:
            return [] if source.is_blank() else candidates(source)
    except Malformed:
        return list(FORMATS.values())  # so that it is read, and its fault reported
