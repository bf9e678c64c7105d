"""The corpora that experiments read, and how to get one that is missing."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO

import numpy as np
from xopen import xopen

from treevec.codecs.tpr import Fillers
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


def read_word2vec(path: Path) -> Fillers:
    """A file's words and vectors: binary if `.bin` is in its name, else text; may be compressed."""
    binary, words = ".bin" in path.suffixes, list[str]()
    try:
        with xopen(path, "rb", threads=0) as file:
            count, dim = map(int, file.readline().split())
            vectors = np.empty((count, dim), np.float32)
            for row in vectors:
                if binary:
                    word, row[:] = _binary_word(file), np.frombuffer(file.read(4 * dim), "<f4", dim)
                else:
                    word, *values = file.readline().rstrip().rsplit(b" ", dim)
                    row[:] = np.array(values, np.float32).reshape(dim)
                # word2vec cuts long words short, sometimes in the middle of a character.
                words.append(word.decode("utf-8", "surrogateescape"))
        return Fillers(words, vectors)
    except (OSError, EOFError, ValueError, MemoryError) as error:
        raise TreevecError(
            f"cannot read {path} after {len(words)} words: {error}. A word2vec file opens with a "
            "line of its word count and width, and a binary one must have .bin in its name"
        ) from error


def _binary_word(file: IO[bytes]) -> bytes:
    word = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        word += byte
    return bytes(word.lstrip(b"\n"))
