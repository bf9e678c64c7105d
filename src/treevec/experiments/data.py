"""The corpora that experiments read, and how to get one that is missing."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from treevec.errors import TreevecError, needs_extra
from treevec.formats import read
from treevec.tree import Tree

WORD2VEC_SAMPLE = "models/word2vec_sample/pruned.word2vec.txt"


class MissingDataError(TreevecError):
    """An experiment's data is not at hand; the message says how to get it."""


@dataclass
class Data:
    """Where the data is. Nothing is read until an experiment asks for it."""

    masc: Path | None = None
    word2vec: Path | None = None
    nltk_data: Path | None = None

    def __post_init__(self) -> None:
        for name, path in vars(self).items():
            if path is not None and not path.exists():
                raise TreevecError(f"{path} does not exist: check --{name.replace('_', '-')}")

    @cached_property
    def trees(self) -> list[Tree]:
        """MASC, or whichever treebank was given in its place."""
        trees = read(self.locate("masc"))
        if not trees:
            raise TreevecError(f"{self.masc} holds no trees: give --masc a treebank")
        return trees

    def locate(self, name: str) -> Path:
        """The file or folder of "masc", "reuters" or "word2vec"."""
        if name == "reuters":
            self._in_nltk("tokenizers/punkt_tab/english/", "punkt_tab")
            return self._in_nltk("corpora/reuters/", "reuters")
        if name == "word2vec":
            return self.word2vec or self._in_nltk(WORD2VEC_SAMPLE, "word2vec_sample")
        if self.masc is None:
            raise MissingDataError(
                "it needs MASC's Penn Treebank files: get them at https://anc.org/data/masc/ "
                "and give their folder as --masc"
            )
        return self.masc

    def identity(self, names: Iterable[str]) -> str:
        """A hash of the names, sizes and times of the files of this data, which must be at hand."""
        total = sha256()
        for path in map(self.locate, names):
            for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
                status = file.stat()
                total.update(repr((file.name, status.st_size, status.st_mtime_ns)).encode())
        return total.hexdigest()

    def _in_nltk(self, resource: str, package: str) -> Path:
        with needs_extra("nltk"):
            import nltk.data
        if self.nltk_data and (folder := os.fspath(self.nltk_data.resolve())) not in nltk.data.path:
            nltk.data.path.insert(0, folder)
        try:
            found = nltk.data.find(resource)
        except LookupError:
            raise MissingDataError(
                f"it needs NLTK's {package}: run python -m nltk.downloader reuters punkt_tab "
                "word2vec_sample, or give their folder as --nltk-data"
            ) from None
        zipped = isinstance(found, nltk.data.ZipFilePathPointer)
        return Path(found.zipfile.filename if zipped else found.path)
