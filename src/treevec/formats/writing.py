"""Writing trees to files, folders and text."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path, PurePath
from typing import IO, Literal, NamedTuple

from treevec._plumbing.atomic import FilePath, new_folder, replacing
from treevec._plumbing.drawing import visible
from treevec.errors import ItemError, TreevecError, quoted
from treevec.formats.base import Format, Unwritable, log
from treevec.formats.source import COMPRESSIONS, STANDARD_STREAM, extension_of, source_name
from treevec.formats.table import FORMATS, by_extension, named
from treevec.tree import SharedNames, Tree, each_tree, with_place

DEFAULT_FORMAT = "brackets"


class _Written(NamedTuple):
    number: int
    tree: Tree
    format: Format
    text: str


def dumps(trees: Tree | Iterable[Tree], *, format: str = DEFAULT_FORMAT) -> str:
    """The text of a file that holds these trees, which `loads` reads as the same trees.

    >>> print(dumps(Tree("NP", [Tree("red"), Tree("fox")])), end="")
    (NP red fox)

    Args:
        trees: One tree, or several.
        format: Any that `read` takes.

    Raises:
        TreevecError: If the format cannot carry a tree. `jsonl` carries any.
    """
    return "".join(Writer(named(format), skip_bad=False).texts(trees))


def write(
    trees: Tree | Iterable[Tree],
    path: FilePath,
    *,
    format: str | None = None,
    skip_bad: bool = False,
) -> None:
    """Write trees as UTF-8, all or nothing; a tree that the format cannot carry is refused.

    >>> write(Tree("f", [Tree("a"), Tree("b")]), path := folder / "one.terms")
    >>> print(path.read_text(), end="")
    f(a, b)

    Args:
        trees: One tree, or any stream of them.
        path: A file, compressed if it ends in .gz, .bz2, .xz or .zst; "-" for standard output;
            or a new or empty folder, written with a final slash, in which each tree goes to the
            file that its origin names.
        format: By default that of the extension, in a folder each origin's, and else brackets.
        skip_bad: Log each refused tree as a warning, and write the others.
    """
    if not isinstance(path, str | os.PathLike):
        raise TreevecError(f"expected a path, not {type(path).__name__}: call write(trees, path)")
    Writer(output_format(path, format), skip_bad, by_origin=format is None).write(trees, path)


def output_format(path: FilePath, format: str | None, came_from: Sequence[str] = ()) -> Format:
    """The named format, else that of the extension, else the one the trees were read from."""
    if format is not None:
        return named(format)
    known = [name for name in came_from if name in FORMATS]
    fallback = named("jsonl" if len(known) > 1 else known[0] if known else DEFAULT_FORMAT)
    claimed = by_extension(path)
    return fallback if not claimed or fallback in claimed else claimed[0]


class Writer:
    """Writes in one format. It counts the trees written, and lists those skipped.

    With `by_origin`, a tree that goes into a folder takes the format of its file's extension.
    """

    def __init__(self, format: Format, skip_bad: bool, by_origin: bool = False) -> None:
        self._format, self._skip_bad, self._by_origin = format, skip_bad, by_origin
        self.written = 0
        self.skipped: list[int] = []

    def write(self, trees: Tree | Iterable[Tree], path: FilePath) -> None:
        """Write to a file, a folder or standard output."""
        if path == STANDARD_STREAM:
            texts = self.texts(trees)
            sys.stdout.writelines(map(_harmless, texts) if sys.stdout.isatty() else texts)
        elif os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir():
            with new_folder(path) as draft:
                _fill(draft, self._writable(trees, self._by_origin))
        else:
            with replacing(path) as draft, open_to_write(draft, Path(path).suffix.lower()) as file:
                texts = self.texts(trees, extension_of(path))
                is_shown = draft.is_char_device() and file.isatty()
                file.writelines(map(str.encode, map(_harmless, texts) if is_shown else texts))

    def texts(self, trees: Tree | Iterable[Tree], extension: str = "") -> Iterator[str]:
        """The text of each tree, for one file with this extension."""
        format, full = self._format, False
        if format.write_file:
            yield from format.write_file(each.tree for each in self._writable(trees))
            return
        for _, tree, _, text in self._writable(trees):
            full = full or format.fills_file(tree)
            if full and self.written > 1:
                raise TreevecError(
                    f"one {format.name} file holds one such tree, and there are more: "
                    "write to a folder, such as out/, to get a file for each"
                )
            if extension in format.extensions and extension not in format.suiting(tree):
                raise TreevecError(
                    f"a {extension} file would be read as another language than this tree's: "
                    f"end the name in {format.suiting(tree)[0]}, or write to a folder, such as out/"
                )
            yield text

    def _writable(self, trees: Iterable[Tree] | Tree, own: bool = False) -> Iterator[_Written]:
        for index, tree in enumerate(each_tree(trees)):
            format = _own_format(tree, self._format) if own else self._format
            try:
                text = format.write(tree)
            except Unwritable as cause:
                remedy = "Use the jsonl format, which holds any tree"
                problem = with_place(tree, f"{format.name} cannot carry it, as {cause}. {remedy}")
                if not self._skip_bad:
                    raise ItemError("tree", index, problem) from None
                self.skipped.append(index)
                log.warning("skipped tree %d: %s", index, problem)
            else:
                self.written += 1
                yield _Written(index, tree, format, text)


def _file_of(tree: Tree) -> str:
    file = tree.origin.file if tree.origin else None
    return file if file and file != source_name(STANDARD_STREAM) else ""


def _own_format(tree: Tree, otherwise: Format) -> Format:
    """That of the file that the tree came from. Two extensions serve two formats each."""
    claimed = by_extension(_file_of(tree))
    if not claimed or otherwise in claimed[1:]:
        return otherwise
    if tree.label.partition(":")[0] == "python":
        return named("code")
    return claimed[-1 if tree.label in ("{}", "[]") else 0]


def _fill(folder: Path, written: Iterator[_Written]) -> None:
    """Put the trees of one file together again, where one file can hold them."""
    names, begun = SharedNames(), dict[tuple[object, ...], Path]()

    def destination(each: _Written) -> tuple[object, ...]:
        file, format = _file_of(each.tree), each.format
        is_alone = not file or format.fills_file(each.tree)
        return _name(names[file] if file else "", each), file, format, is_alone and each.number + 1

    for key, group in groupby(written, destination):
        first = next(rest := iter(group))
        write_file, run = first.format.write_file, chain([first], rest)
        if write_file or key not in begun:
            begun[key] = _new_file(folder, str(key[0]), first)
        with open_to_write(begun[key], begun[key].suffix.lower(), "ab") as file:
            texts = write_file(each.tree for each in run) if write_file else (e.text for e in run)
            file.writelines(map(str.encode, texts))


def _name(origin: str, written: _Written) -> str:
    """The origin's own name, with another extension if that one would not be read back."""
    number, tree, format, _ = written
    extension, suiting = extension_of(origin), format.suiting(tree)
    if not PurePath(origin).name:
        return f"{number:08}{suiting[0]}"
    if by_extension(origin) and extension not in suiting:
        return origin[: origin.lower().rindex(extension)] + suiting[0]
    needs_extension = format.name in ("code", "sexp") and extension not in suiting
    return origin + suiting[0] * needs_extension


def _new_file(folder: Path, name: str, first: _Written) -> Path:
    """An empty file. Where its name is taken, or cannot be used here, it gets the tree's number."""
    path, number = PurePath(name), f"{first.number:08}"
    stem, dot, extensions = path.name.partition(".")
    numbered = path.with_name(f"{stem}-{number}{dot}{extensions}")
    for each in (path, numbered, PurePath(numbered.name), PurePath(_name("", first))):
        if not each.anchor and ".." not in each.parts:
            with suppress(OSError, ValueError):
                (folder / each).parent.mkdir(parents=True, exist_ok=True)
                (folder / each).touch(exist_ok=False)
                return folder / each
    raise OSError(f"no file can be made for {quoted(name)}")


def open_to_write(path: FilePath, suffix: str, mode: Literal["wb", "ab"] = "wb") -> IO[bytes]:
    """A file to write to, which is compressed if `suffix` is that of a compression."""
    if suffix not in COMPRESSIONS:
        return Path(path).open(mode)
    from xopen import xopen  # slow to import

    return xopen(path, mode, threads=0, format=suffix[1:])


def _harmless(text: str) -> str:
    """The text with control characters escaped, so that it cannot control a terminal."""
    return re.sub(r"[^\t\n]+", lambda part: visible(part[0]), text)
