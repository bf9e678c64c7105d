"""Reading tagged sentences: one a line, as `word/TAG` between spaces."""

import logging
import re
from collections.abc import Iterable, Iterator

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, quoted
from treevec.formats.lines import numbered_lines
from treevec.formats.source import source_name
from treevec.tree import Tree, from_layout

# As in the brackets format, a no-break space may stand inside a word.
TOKEN = re.compile(r"[^ \t\f\v]+")
ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"})


def iter_tagged(path: FilePath, *, encoding: str | None = None) -> Iterator[list[tuple[str, str]]]:
    """The sentences in a file, or on standard input for "-", as lists of (word, tag).

    >>> _ = (folder / "lines.txt").write_text("dogs/NNS bark/VBP")
    >>> list(iter_tagged(folder / "lines.txt"))
    [[('dogs', 'NNS'), ('bark', 'VBP')]]

    A tag follows the last slash, so `1/2/CD` is the word `1/2`. Blank lines are passed over.

    Args:
        path: The file, with a sentence on each line.
        encoding: For text that is not UTF-8 and has no byte order mark.

    Returns:
        The sentences, one at a time.

    Raises:
        TreevecError: If the file cannot be read, or a token has no tag.
    """
    for number, line in numbered_lines(path, encoding):
        if line.strip():
            place = f"{source_name(path)}, line {number}"
            yield [_word_and_tag(token, place) for token in TOKEN.findall(line.strip())]


def escaped(trees: Iterable[Tree]) -> Iterator[Tree]:
    """The trees as the brackets format can hold them: round brackets spelled as treebanks do."""
    changed = 0
    for tree in trees:
        labels, arities = tree.preorder()
        spelled = tuple(label.translate(ESCAPES) for label in labels)
        changed += spelled != labels
        yield from_layout(spelled, arities, tree.origin)
    if changed:
        logging.getLogger("treevec").info(
            "( and ) are written -LRB- and -RRB- in %d of the sentences; jsonl keeps them", changed
        )


def _word_and_tag(token: str, place: str) -> tuple[str, str]:
    word, _, tag = token.rpartition("/")
    if not word or not tag:
        raise TreevecError(
            f"{place}: {quoted(token)} is not word/TAG: write each sentence like "
            "dogs/NNS bark/VBP, or for plain text train a parser with --words"
        )
    return word, tag
