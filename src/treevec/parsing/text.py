"""Plain text for a parser that reads words: splitting it, and the spelling that networks see."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from treevec.errors import needs_extra

_CURLY_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SPELLINGS = {
    **dict.fromkeys(["``", "''"], '"'),
    **{
        "`": "'",
        "-LRB-": "(",
        "-RRB-": ")",
        "-LSB-": "[",
        "-RSB-": "]",
        "-LCB-": "{",
        "-RCB-": "}",
    },
}


def tokenize(text: str) -> list[str]:
    """A sentence split as the Penn Treebank splits it, with each word as it was typed.

    >>> tokenize("She said, \\"It isn't Ana's.\\"")
    ['She', 'said', ',', '"', 'It', 'is', "n't", 'Ana', "'s", '.', '"']
    """
    straight, words, at = text.translate(_CURLY_QUOTES), [], 0
    for token in _tokenizer().tokenize(straight):
        while straight[at].isspace():
            at += 1
        # The tokenizer changes nothing but quotes: " becomes `` or ''.
        length = 1 if straight[at] == '"' else len(token)
        words.append(text[at : at + length])
        at += length
    return words


def plainly_spelled(words: Sequence[str]) -> list[str]:
    """Quotes and brackets spelled one way, since treebanks and people each have their own."""
    return [_SPELLINGS.get(word, word).translate(_CURLY_QUOTES) for word in words]


@cache
def _tokenizer() -> Any:
    with needs_extra("nltk"):
        from nltk.tokenize import NLTKWordTokenizer
    return NLTKWordTokenizer()
