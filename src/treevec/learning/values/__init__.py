"""The numbers, times, dates and durations that a source's words give. Nothing here needs torch.

`phrases` has each language's words, from Babel, with which text becomes `tokens`. text2num reads
numbers in words. `numbers` and `times` find values among the tokens, and `conversions` spells them.
"""

from bisect import bisect
from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Context, localcontext
from typing import NamedTuple

from treevec.learning.values.conversions import CONVERSIONS, Converter
from treevec.learning.values.phrases import LANGUAGES
from treevec.learning.values.tokens import Tokens
from treevec.networks.words import Words

__all__ = ["CONVERSIONS", "Value", "language_of", "values_in"]

_SAMPLE = 100


class Value(NamedTuple):
    """What one conversion makes of the words from `first` to `last`."""

    first: int
    last: int
    conversion: str
    text: str


def values_in(
    words: Words, now: datetime, language: str = "en", conversions: Collection[str] | None = None
) -> list[Value]:
    """What each conversion, by default all, finds. One conversion's spans do not nest."""
    converter, starts = Converter(words.text, now, language), words.starts
    with localcontext(Context(prec=200)):
        return [
            Value(bisect(starts, start) - 1, bisect(starts, end - 1) - 1, name, text)
            for name in (CONVERSIONS if conversions is None else conversions)
            for (start, end, _), text in converter.convert(name)
        ]


def language_of(sources: Iterable[Words]) -> str:
    """The language that knows most of the sources' words: English, unless they show another."""
    texts = [source.text[:500] for source in sources]
    texts = texts[:: len(texts) // _SAMPLE + 1]

    def known_letters(language: str) -> int:
        pieces = [(t, piece) for t in texts for piece in Tokens(t, language, True).pieces]
        known = {t[piece.start : piece.end].lower() for t, piece in pieces if piece.tokens != "_"}
        sizes = (len(word.encode()) for word in known if word[0].isalpha())
        return sum(size for size in sizes if size > 2)

    return max(LANGUAGES, key=lambda name: known_letters(name) + 10 * (name == "en"))
