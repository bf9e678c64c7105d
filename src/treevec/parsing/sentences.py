"""The sentences that a user passes to a parser, checked."""

from collections.abc import Iterable
from typing import Any

from treevec.errors import ItemError
from treevec.parsing.text import tokenize
from treevec.parsing.treebank import Sentence

MOST_WORDS = 5000


def checked_words(index: int, sentence: object) -> list[str]:
    words = tokenize(sentence) if isinstance(sentence, str) else sentence
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ItemError("sentence", index, "this parser reads words: give a str, or a list of str")
    if not words:
        raise ItemError("sentence", index, "it has no words: leave it out")
    if len(words) > MOST_WORDS:
        problem = f"it has {len(words):,} words, and the most is {MOST_WORDS:,}"
        raise ItemError("sentence", index, f"{problem}: give one sentence at a time")
    return list(words)


def checked_pairs(index: int, sentence: object) -> Sentence:
    pairs: list[Any] = list(sentence) if isinstance(sentence, Iterable) else []
    if not pairs or not all(
        isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(s, str) for s in pair)
        for pair in pairs
    ):
        problem = 'give one or more (word, tag) pairs, such as [("dogs", "NNS")]'
        remedy = "for plain text, train a parser with --words (words=True in Python)"
        raise ItemError("sentence", index, f"{problem}; or {remedy}")
    return pairs
