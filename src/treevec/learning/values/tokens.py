"""Text in any language as one line of tokens, in which regular expressions find values.

"Half past five on June 3rd" becomes `half past 5 on month:6 3 th `. Any other word becomes `_`.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from treevec.learning.values.phrases import PIECE, WITH_NUMBER_WORDS, Lexicon, lexicon, plain

_LONGEST_PHRASE = 6
_SIGN = re.compile(r"(?<![\w)%])[-+\u2212\u2013](?=[$€£¥]?\.?\d)")
_FACTOR = re.compile(r"(\d|half|half a)$")  # as in 1.5 million, or half a million


class Found(NamedTuple):
    """A pattern's match: where it is in the text, and its named groups."""

    start: int
    end: int
    fields: dict[str, str]


@dataclass(slots=True)
class _Piece:
    """What text2num takes for a word."""

    word: str
    start: int
    end: int
    tokens: str = ""

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: "_Piece") -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return bool(self.tokens)


class Tokens:
    """With `units_first`, "thirty second" is 30 and a unit, and not the 32nd."""

    def __init__(self, text: str, language: str, with_times: bool, units_first: bool = False):
        pieces = [_Piece(plain(piece[0]), *piece.span()) for piece in PIECE.finditer(text)]
        known = lexicon(language, with_times)
        pieces = list(_phrases(pieces, known, units_first))
        for piece in pieces:
            if piece.word[-1].isdecimal():
                piece.tokens = piece.word
            elif _SIGN.match(text, piece.start):
                piece.tokens = "plus" if piece.word == "+" else "negative"
        if language in WITH_NUMBER_WORDS:
            _read_number_words(pieces, language)
        for piece in pieces:
            other = piece.word if piece.word in ".,:/-$" else "_"
            piece.tokens = piece.tokens or known.get((piece.word,), other)
        self.pieces = pieces
        self.line = "".join(piece.tokens + " " for piece in pieces)
        self._offsets = list(accumulate((len(piece.tokens) + 1 for piece in pieces), initial=0))

    def between(self, start: int, end: int) -> str:
        first, last = (bisect_left(self.pieces, at, key=lambda p: p.start) for at in (start, end))
        return self.line[self._offsets[first] : self._offsets[last]]

    def find(self, patterns: Iterable[str], outside: Iterable[Found] = ()) -> list[Found]:
        """From left to right, the longest match at each place. Each token ends with a blank."""
        line = self.line
        for start, end, _ in outside:
            at, taken = len(self.between(0, start)), self.between(start, end)
            line = line[:at] + re.sub(r"\S", "_", taken) + line[at + len(taken) :]
        matches = [m for each in patterns for m in re.finditer(f"(?<![^ ])(?=({each}))", line)]
        found, done = [], 0
        for match in sorted(matches, key=lambda match: (match.start(), -match.end(1))):
            if match.start() >= done:
                done = match.end(1)
                first, last = (bisect_right(self._offsets, at) for at in (match.start(), done - 1))
                fields = {name: text.strip() for name, text in match.groupdict().items() if text}
                found.append(Found(self.pieces[first - 1].start, self.pieces[last - 1].end, fields))
        return found


def _phrases(pieces: list[_Piece], known: Lexicon, units_first: bool) -> Iterator[_Piece]:
    """Each phrase as one piece. A single word waits, as it may be part of a number."""
    words, place = tuple(piece.word for piece in pieces), 0
    while place < len(words):
        lengths = range(min(_LONGEST_PHRASE, len(words) - place), 1, -1)
        length = next((n for n in lengths if words[place : place + n] in known), 1)
        tokens = known.get(words[place : place + length], "")
        if length > 1 or (units_first and tokens == "unit:second"):
            yield _Piece("_", pieces[place].start, pieces[place + length - 1].end, tokens)
        else:
            yield pieces[place]
        place += length


def _read_number_words(pieces: list[_Piece], language: str) -> None:
    from text_to_num import find_numbers  # type: ignore[import-untyped, unused-ignore]

    for number in reversed(find_numbers(pieces, language, 0)):
        # The middle dot is a decimal mark in every language.
        tokens = re.sub("[.,]", "·", re.sub(r"\D+$", "", number.text)) + " th" * number.is_ordinal
        before = " ".join(piece.word for piece in pieces[max(number.start - 2, 0) : number.start])
        if _FACTOR.search(before) and number.end == number.start + 1 and tokens.endswith("00"):
            tokens = f"times {tokens}"
        span = pieces[number.start].start, pieces[number.end - 1].end
        pieces[number.start : number.end] = [_Piece("_", *span, tokens)]
