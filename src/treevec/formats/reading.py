"""Reading trees from files, folders and text."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from treevec._plumbing.atomic import FilePath, as_file_path
from treevec.errors import TreevecError, quoted
from treevec.formats.base import Format, Found, Options, log
from treevec.formats.folders import tree_files
from treevec.formats.limits import Malformed
from treevec.formats.source import STANDARD_STREAM, Source, open_source, source_name
from treevec.formats.table import FORMATS, by_extension, detect, named
from treevec.tree import InFolder, Tree

_MARKDOWN_FENCE = re.compile(r"\s*+```[\w+#-]*+[ \t]*+\n.*^```", re.DOTALL | re.MULTILINE)


def read(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    columns: str | Iterable[str] | None = None,
    branch_lengths: bool | None = None,
    functions: bool = False,
    language: str | None = None,
) -> list[Tree]:
    """The trees in a file, compressed or not, or in a folder: in order, each with its `origin`.

    >>> trees = read("examples/treebank.mrg")
    >>> len(trees), str(trees[2].origin)
    (60, 'examples/treebank.mrg:4')

    Args:
        path: A file, a folder, or "-".
        format: brackets, jsonl, conllu, newick, nexus, terms, top, sexp, json, yaml, xml, html,
            python or code. By default it comes from the extension, else from the content.
        encoding: The encoding of text that is not UTF-8 and has no byte order mark.
        skip_bad: Log each malformed tree or file as a warning, and go on.
        columns: For conllu, keep only these of lemma, xpos, feats, deps, misc, comments and
            ranges. `()` or "none" keeps none of them, nor AMR's metadata or a script's `#!` line.
        branch_lengths: For newick and nexus, False keeps only the names, and True only those and
            the lengths. By default annotations and the other blocks of NEXUS are kept too.
        functions: For python and code, give one tree for each function, not one for each file.
        language: For code, if the extension does not show it. In a folder, it selects the files.

    Raises:
        TreevecError: If there is no such file, its format is ambiguous, or a tree is malformed.
    """
    chosen = options(columns, branch_lengths, functions, language)
    return list(Reader(format, encoding, skip_bad, chosen).trees(path))


def iter_trees(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    columns: str | Iterable[str] | None = None,
    branch_lengths: bool | None = None,
    functions: bool = False,
    language: str | None = None,
) -> Iterator[Tree]:
    """As `read`, with its arguments, but a tree at a time, so that memory stays flat.

    >>> max(tree.depth for tree in iter_trees("examples/treebank.mrg")) > 3
    True
    """
    chosen = options(columns, branch_lengths, functions, language)
    return Reader(format, encoding, skip_bad, chosen).trees(path)


def loads(
    text: str,
    *,
    format: str | None = None,
    skip_bad: bool = False,
    columns: str | Iterable[str] | None = None,
    branch_lengths: bool | None = None,
    functions: bool = False,
    language: str | None = None,
) -> list[Tree]:
    """The trees in a string. The options and the errors are those of `read`.

    >>> loads("(NP (DT the) fox)")
    [Tree('NP', [Tree('DT', [Tree('the')]), Tree('fox')])]

    Args:
        text: What a file would hold.
    """
    if not isinstance(text, str):
        raise TreevecError(f"loads takes a str, not {type(text).__name__}: for a file, use read")
    reader = Reader(format, None, skip_bad, options(columns, branch_lengths, functions, language))
    return list(reader.trees_in_text(text))


def options(
    columns: str | Iterable[str] | None,
    branch_lengths: bool | None,
    functions: bool,
    language: str | None = None,
) -> Options:
    """The formats' own options, with `columns` as a list or as names between commas."""
    if isinstance(columns, str):
        columns = columns.replace(",", " ").split()
    if columns is not None:
        columns = tuple(name for each in columns if (name := str(each).lower()) != "none")
    language = None if language is None else str(language).lower()
    return Options(columns, branch_lengths, functions, language)


def options_like(trees: Iterable[Tree], formats: Iterable[str]) -> Options:
    """The `columns` and `branch_lengths` that give other trees the shape that these have."""
    from treevec.formats import conllu, newick, python
    from treevec.formats.brackets.between import WITH_METADATA

    trees, formats = list(trees), set(formats)
    roots = {tree.label for tree in trees}
    columns = conllu.extras_of(trees) if "conllu" in formats else ()
    lengths = newick.lengths_of(trees) if formats & {"newick", "nexus"} else False
    return Options(None if roots & {WITH_METADATA, python.SCRIPT} else columns, lengths)


class Reader:
    """Reads with fixed options, and counts the trees, the skipped ones and the formats found."""

    def __init__(
        self, format: str | None, encoding: str | None, skip_bad: bool, options: Options
    ) -> None:
        format = format or ("code" if options.language else None)
        self._format = None if format is None else named(format)
        self._encoding, self._skip_bad, self._options = encoding, skip_bad, options
        self._left_out: set[str] = set()
        self.formats: set[str] = set()
        self.count = self.skipped = 0

    def trees(self, path: FilePath) -> Iterator[Tree]:
        """The trees of a file or a folder."""
        for file in self.files(path):
            yield from self._well_formed(source_name(file), open_source(file, self._encoding))

    def trees_in_text(self, text: str) -> Iterator[Tree]:
        source = Source.of_text(text)
        return self._well_formed(source.name, nullcontext(source))

    def files(self, path: FilePath) -> list[FilePath]:
        if not isinstance(path, str | os.PathLike):
            raise TreevecError(f"expected a path, not {type(path).__name__}: for text, use loads")
        if path == STANDARD_STREAM:
            return [path]
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a very long name)
            name = os.fspath(path)
            is_text = "\n" in name or name.startswith(("(", "{", "[", "<"))
            if not is_text:
                as_file_path(path)
            remedy = "for trees in a string, use treevec.loads" if is_text else "check the path"
            raise TreevecError(f"there is no file or folder {quoted(name, 200)}: {remedy}")
        if Path(path).is_dir():
            files = tree_files(Path(path), self._format, self._encoding, self._options)
            return [InFolder.of(file, path) for file in files]
        return [path]

    def _well_formed(self, name: str, opening: AbstractContextManager[Source]) -> Iterator[Tree]:
        found = None
        for found in self._found(opening):
            if isinstance(found, Tree):
                self.count += 1
                yield found
                continue
            message = found.in_file(name)
            if not self._skip_bad:
                raise TreevecError(message)
            self.skipped += 1
            log.warning("skipped %s", message)
        if found is None and not self._options.functions:
            log.info("%s holds no trees", name)

    def _found(self, opening: AbstractContextManager[Source]) -> Found:
        try:
            with opening as source:
                if source.is_blank() and not (self._format or by_extension(source.name)):
                    return
                if _MARKDOWN_FENCE.match(source.head):
                    yield Malformed("this is a block of Markdown: remove the lines with ```")
                format = self._format or detect(source)
                self._check_options(format, source.name)
                self.formats.add(format.name)
                yield from format.read(source, self._options)
        except Malformed as error:
            rest = "; the rest of the file is skipped too" if self._skip_bad else ""
            yield Malformed(f"{error}{rest}", error.line)
            return
        for warning in source.warnings:
            log.warning("%s", warning.in_file(source.name))
        for what in sorted(source.left_out - self._left_out):
            log.info("%s: left out %s", source.name, what)
        self._left_out |= source.left_out

    def _check_options(self, format: Format, name: str) -> None:
        for option, value in vars(self._options).items():
            if value and option not in format.options:
                owner = " and ".join(f.name for f in FORMATS.values() if option in f.options)
                asked = f"--{option.replace('_', '-')} ({option}= in Python) is for {owner}"
                raise TreevecError(f"{asked}, but {name} is read as {format.name}: leave it out")
