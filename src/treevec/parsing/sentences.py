"""The sentences that a user gives a parser: plain text, lists of words, or words with tags."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from treevec._plumbing.atomic import FilePath
from treevec.errors import ItemError, TreevecError, quoted
from treevec.formats.lines import numbered_lines
from treevec.formats.source import source_name
from treevec.parsing.text import each_word

MOST_WORDS = 5000

# As in the brackets format, a no-break space may stand inside a word.
TOKEN = re.compile(r"[^ \t\f\v]+")

Tagged = list[tuple[str, str]]


def iter_tagged(path: FilePath, *, encoding: str | None = None) -> Iterator[Tagged]:
    """Each line of a file, or of standard input for "-", as a list of (word, tag).

    >>> _ = (folder / "lines.txt").write_text("dogs/NNS bark/VBP")
    >>> list(iter_tagged(folder / "lines.txt"))
    [[('dogs', 'NNS'), ('bark', 'VBP')]]

    A tag follows the last slash, so `1/2/CD` is the word `1/2`. A blank line gives an empty list.

    Args:
        path: The file, with a sentence on each line.
        encoding: For text that is not UTF-8 and has no byte order mark.

    Raises:
        TreevecError: If the file cannot be read, or a token has no tag.
    """
    for number, line in numbered_lines(path, encoding):
        yield tagged(line, f"{source_name(path)}, line {number}")


def tagged(line: str, place: str) -> Tagged:
    pairs = []
    for token in TOKEN.findall(line.strip()):
        word, _, tag = token.rpartition("/")
        if not word or not tag:
            raise TreevecError(
                f"{place}: {quoted(token)} is not word/TAG: write each sentence like "
                "dogs/NNS bark/VBP, or for plain text train a parser with --words"
            )
        pairs.append((word, tag))
    return pairs


def checked_words(index: int, sentence: object) -> list[str]:
    words = sentence
    if isinstance(sentence, str):
        words = list(islice(each_word(sentence), MOST_WORDS + 1))
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ItemError("sentence", index, "this parser reads words: give a str, or a list of str")
    if len(words) > MOST_WORDS:
        raise ItemError("sentence", index, f"it has over {MOST_WORDS:,} words: split it up")
    return list(words)


def checked_pairs(index: int, sentence: object) -> Tagged:
    pairs: list[Any] = list(sentence) if isinstance(sentence, Iterable) else [sentence]
    if not all(
        isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(s, str) for s in pair)
        for pair in pairs
    ):
        problem = 'give a list of (word, tag) pairs, such as [("dogs", "NNS")]'
        remedy = "for plain text, train a parser with --words (words=True in Python)"
        raise ItemError("sentence", index, f"{problem}; or {remedy}")
    return pairs
