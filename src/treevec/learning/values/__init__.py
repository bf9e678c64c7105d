"""The numbers, times, dates and durations that a source's words give. Nothing here needs torch.

`phrases` has each language's words, from Babel, with which text becomes `tokens`. text2num reads
numbers in words. `numbers` and `times` find values among the tokens, and `conversions` spells them.
"""

from bisect import bisect
from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Context, localcontext
from typing import NamedTuple

from treevec.errors import TreevecError, quoted
from treevec.learning.values.conversions import CONVERSIONS, Converter
from treevec.learning.values.phrases import LANGUAGES
from treevec.learning.values.tokens import Tokens
from treevec.networks.words import Words

__all__ = ["CONVERSIONS", "Value", "language_of", "read_values", "values_in"]

_SAMPLE = 100


class Value(NamedTuple):
    """What one conversion makes of the words from `first` to `last`."""

    first: int
    last: int
    conversion: str
    text: str


def read_values(
    text: str, now: datetime, language: str = "en", conversions: Collection[str] | None = None
) -> list[tuple[int, int, str, str]]:
    """The numbers, times, dates and durations in a text, as a transducer reads them.

    >>> read_values("at half past six tomorrow", datetime(2027, 6, 10), "en", ["time", "date"])
    [(3, 16, 'time', '06:30'), (17, 25, 'date', '2027-06-11')]

    Args:
        text: A request.
        now: When it was said.
        language: A code such as "de".
        conversions: Their names, as training reports them. By default all.

    Returns:
        For each value its start and end in the text, its conversion, and what that gives.

    Raises:
        TreevecError: If there is no such language or conversion.
    """
    if unknown := {*(conversions or ())}.difference(CONVERSIONS) | {language}.difference(LANGUAGES):
        known = f'{", ".join(LANGUAGES)}, and conversions such as "number", "date" or "minutes"'
        raise TreevecError(f"{quoted(min(unknown))} is not known: there are the languages {known}")
    converter = Converter(text, now, language)
    with localcontext(Context(prec=200)):
        return [
            (start, end, name, value)
            for name in (CONVERSIONS if conversions is None else conversions)
            for (start, end, _), value in converter.convert(name)
        ]


def values_in(
    words: Words, now: datetime, language: str = "en", conversions: Collection[str] | None = None
) -> list[Value]:
    """The same by the places of words. One conversion's spans do not nest."""
    return [
        Value(bisect(words.starts, start) - 1, bisect(words.starts, end - 1) - 1, name, text)
        for start, end, name, text in read_values(words.text, now, language, conversions)
    ]


def language_of(sources: Iterable[Words]) -> str:
    """The language that knows most of the sources' words: English, unless they show another."""
    texts = [source.text[:500] for source in sources]
    texts = texts[:: len(texts) // _SAMPLE + 1]

    def known_letters(language: str) -> int:
        pieces = [(t, piece) for t in texts for piece in Tokens(t, language, True).pieces]
        known = {t[piece.start : piece.end].lower() for t, piece in pieces if piece.tokens != "_"}
        return sum(
            len(word.encode()) for word in known if word[0].isalpha() and len(word.encode()) > 2
        )

    return max(LANGUAGES, key=lambda name: known_letters(name) + 10 * (name == "en"))
