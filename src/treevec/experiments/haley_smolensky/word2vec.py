"""Reading word vectors in word2vec's two layouts."""

from pathlib import Path
from typing import IO

import numpy as np
from xopen import xopen

from treevec.codecs.tpr import Fillers
from treevec.errors import TreevecError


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
