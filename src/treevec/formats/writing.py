"""Writing trees to files, folders and text."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from treevec._plumbing.atomic import FilePath, new_folder, replacing
from treevec._plumbing.drawing import visible
from treevec.errors import ItemError, TreevecError
from treevec.formats.base import Format, Unwritable, log
from treevec.formats.source import COMPRESSIONS, STANDARD_STREAM, extension_of
from treevec.formats.table import FORMATS, by_extension, named
from treevec.tree import Tree, each_tree, with_place

DEFAULT_FORMAT = "brackets"


def dumps(trees: Tree | Iterable[Tree], *, format: str = DEFAULT_FORMAT) -> str:
    """The text of a file that holds these trees.

    >>> print(dumps(Tree("NP", [Tree("red"), Tree("fox")])), end="")
    (NP red fox)

    Args:
        trees: One tree, or several.
        format: Any that `read` takes.

    Returns:
        The text, which `loads` reads as the same trees.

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

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(Tree("f", [Tree("a"), Tree("b")]), path := Path(folder, "one.terms"))
    ...     print(path.read_text(), end="")
    f(a, b)

    Args:
        trees: One tree, or any stream of them.
        path: A file, compressed if it ends in .gz, .bz2, .xz or .zst; "-" for standard output;
            or a new or empty folder, written with a final slash, to get one file for each tree.
        format: By default that of the extension, else brackets.
        skip_bad: Log each refused tree as a warning, and write the others.

    Raises:
        TreevecError: If the format cannot carry a tree, or the file cannot be written.
    """
    if not isinstance(path, str | os.PathLike):
        raise TreevecError(f"expected a path, not {type(path).__name__}: call write(trees, path)")
    Writer(output_format(path, format), skip_bad).write(trees, path)


def output_format(path: FilePath, format: str | None, came_from: Sequence[str] = ()) -> Format:
    """The named format, else that of the extension, else the one the trees were read from."""
    if format is not None:
        return named(format)
    known = [name for name in came_from if name in FORMATS]
    fallback = named("jsonl" if len(known) > 1 else known[0] if known else DEFAULT_FORMAT)
    claimed = by_extension(path)
    return fallback if not claimed or fallback in claimed else claimed[0]


class Writer:
    """Writes in one format. It counts the trees written, and lists those skipped."""

    def __init__(self, format: Format, skip_bad: bool) -> None:
        self._format, self._skip_bad = format, skip_bad
        self.written = 0
        self.skipped: list[int] = []

    def write(self, trees: Tree | Iterable[Tree], path: FilePath) -> None:
        """Write to a file, a folder or standard output."""
        if path == STANDARD_STREAM:
            texts = self.texts(trees)
            sys.stdout.writelines(map(_harmless, texts) if sys.stdout.isatty() else texts)
        elif os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir():
            self._write_folder(trees, Path(path))
        else:
            with replacing(path) as draft, _opened(draft, Path(path).suffix.lower()) as file:
                for text in self.texts(trees, extension_of(path)):
                    file.write(text.encode())

    def texts(self, trees: Tree | Iterable[Tree], extension: str = "") -> Iterator[str]:
        """The text of each tree, for one file with this extension."""
        if self._format.write_file:
            yield from self._format.write_file(tree for _, tree, _ in self._writable(trees))
            return
        full = False
        for _, tree, text in self._writable(trees):
            full = full or self._format.fills_file(tree)
            if full and self.written > 1:
                raise TreevecError(
                    f"one {self._format.name} file holds one such tree, and there are more: "
                    "write to a folder, such as out/, to get a file for each"
                )
            if extension in self._format.extensions and extension not in self._suiting(tree):
                raise TreevecError(
                    f"a {extension} file would be read as another language than {tree.label}: "
                    f"end the name in {self._suiting(tree)[0]}, or write to a folder, such as out/"
                )
            yield text

    def _suiting(self, tree: Tree) -> tuple[str, ...]:
        format = self._format
        return format.extensions_for(tree) if format.extensions_for else format.extensions

    def _writable(self, trees: Tree | Iterable[Tree]) -> Iterator[tuple[int, Tree, str]]:
        for index, tree in enumerate(each_tree(trees)):
            try:
                text = self._format.write(tree)
            except Unwritable as cause:
                problem = with_place(
                    tree,
                    f"{self._format.name} cannot carry it, as {cause}. "
                    "Use the jsonl format, which holds any tree",
                )
                if not self._skip_bad:
                    raise ItemError("tree", index, problem) from None
                self.skipped.append(index)
                log.warning("skipped tree %d: %s", index, problem)
            else:
                self.written += 1
                yield index, tree, text

    def _write_folder(self, trees: Tree | Iterable[Tree], folder: Path) -> None:
        with new_folder(folder) as draft:
            for index, tree, text in self._writable(trees):
                if self._format.write_file:
                    text = "".join(self._format.write_file([tree]))
                (draft / f"{index:08}{self._suiting(tree)[0]}").write_bytes(text.encode())


def _opened(path: FilePath, suffix: str) -> IO[bytes]:
    """A file to write to, which is compressed if `suffix` is that of a compression."""
    if suffix not in COMPRESSIONS:
        return Path(path).open("wb")
    from xopen import xopen  # slow to import

    return xopen(path, "wb", threads=0, format=suffix[1:])


def _harmless(text: str) -> str:
    """The text with control characters escaped, so that it cannot control a terminal."""
    return re.sub(r"[^\t\n]+", lambda part: visible(part[0]), text)
