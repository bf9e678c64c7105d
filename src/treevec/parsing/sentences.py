"""The sentences that a user gives a parser: plain text, lists of words, or words with tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from treevec._plumbing.atomic import FilePath
from treevec.errors import ItemError, TreevecError, quoted
from treevec.formats.lines import numbered_lines
from treevec.formats.source import source_name
from treevec.networks.words import compiled

MOST_WORDS = 5000

# As in the brackets format, a no-break space may stand inside a word.
TOKEN = re.compile(r"[^ \t\f\v]+")

Tagged = list[tuple[str, str]]

_CURLY_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SPELLINGS = {"``": '"', "''": '"', "`": "'", "-LRB-": "(", "-RRB-": ")"}
_SPELLINGS |= {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}

_TITLES_AND_NAMES = (
    "Mr|Mrs|Ms|Dr|Esq|Messrs|Prof|Rev|Hon|Sr|Jr|St|Mt|Ft|Gen|Gov|Sen|Rep|Pres|Lt|Col|Capt|Sgt|Cpl|"
    "Maj|Adm|Inc|Corp|Co|Ltd|Bros|Dept|Univ|Assn|Ave|Blvd|Rd|Calif|Fla|Conn|Wis|Mich|Va|Pa|Ph[.]D|"
    "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec|Tue|Tues|Thu|Thurs|Fri|Ibid"
)
_OTHERS = "etc|vs|v|cf|al|approx|ca|viz|ibid|ft|oz|lb|lbs"
_ABBREVIATIONS = f"{_TITLES_AND_NAMES}|{_TITLES_AND_NAMES.upper()}|{_OTHERS}"

# The first kind that matches is the next word. Whatever none of them matches is a blank.
_WORD = r"""(?x)
    \s++ (*SKIP)(*FAIL)
  | (?: (?i:[a-z]{2,9}://|www\.|mailto:)                                        # a URL
      | (?:[a-zA-Z\d\-]{1,63}\.){1,4}[a-z]{2,6} (?= / | :\d{2,5}\b | \?\w{1,40}= ) )
        (?: [^\s<>"()…—\u3001\u3002\uff0c\p{C}\p{So}] | \([^\s()]{0,200}\) )+ (?<![.,;:!?'\]}»])
  | \w[\w.+'\-]{0,63} @ [\w\-]+ (?:\.[\w\-]+)+                                  # an address
  | (?<!\w) (?: @\w+ | \#\d*+\w+ )                                              # a name, a hashtag
  | (?: >?[:;=]['\-^]?(?:\)+|\(+|[\]\[DPpO/\\|*])                               # a smiley
      | </?3+ | [\^\-><;][_.]+[\^\-><;] | \^\^ ) (?![\w/])
  | (?<!\S) (?: [:;]-?[3boSsXx$@] | [()]'?-?[:;=] | [8B]-[()] | \\[om]/ ) (?![^\s.,!?])
  | </?\p{L}[\w\-]{0,40}/?> | -[LR][RSC]B-                                      # markup
  | (?:\p{L}\.){2,9}+ (?:-\w+)* (?![\w.])                                       # U.S.
  | (?=\d)(?<=^\s*) \d{1,2}\. (?!\S)                                            # a list's 1.
  | (?: ABBREVIATIONS | [\p{Lu}--I] ) \. (?![\w.]|[\s\p{Cf}"')\]]*+$)
  | (?i:no|nos|vol|figs?|eq|ch|sec|art|pp?|ext|tel) \. (?=\ ?\d)
  | (?i: n't | (?<=[\w.])'(?:s|m|d|re|ve|ll) | '(?:em|til|cause|0\d|\d0s) ) (?!\w)  # a clitic
  | (?i: can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) )
  | \p{Lu}{1,2}\$ | \p{L}(?:\+\+|\#)(?!\w)                                      # US$, C++
  | (?: (?<![\w.)\]%])[\-\u2212+]?\.?(?=\d) )? [\w--\p{Cf}] (?:                 # a word, a number
        (?!(?i:n't)(?!\w)) [\w--\p{Cf}]
      | [\-/&\u00ad\u200c\u200d\u2010\u2011\u2060] (?=\w)
      | (?<=\d) [,:] (?=\d)
      | \. (?=\w) (?!(?<=\p{Ll}{2}\.)(?:\p{Lu}\p{Ll}|I\b))
      | ' (?=\w) (?!(?i:s|m|d|re|ve|ll)(?!\w))
    )*+
  | \.{2,} | -{2,} | `` | '' | [!?]+ | \*+ | ={2,} | \$+ | >+
  | \p{RI}{2}                                                                   # a flag
  | [^\s\p{Cf}] (?: [\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f] | \u200d\p{So} )*+
""".replace("ABBREVIATIONS", _ABBREVIATIONS)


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
    are_pairs = all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs)
    if not are_pairs or not all(isinstance(text, str) for pair in pairs for text in pair):
        problem = 'give a list of (word, tag) pairs, such as [("dogs", "NNS")]'
        remedy = "for plain text, train a parser with --words (words=True in Python)"
        raise ItemError("sentence", index, f"{problem}; or {remedy}")
    return pairs


def tokenize(text: str) -> list[str]:
    """English text as words and marks, each as typed, split as treebanks and the parser do.

    >>> tokenize('"It isn\\'t Ana\\'s." See www.example.org/a :)')
    ['"', 'It', 'is', "n't", 'Ana', "'s", '.', '"', 'See', 'www.example.org/a', ':)']

    Args:
        text: A sentence, or several.
    """
    return list(each_word(text))


def each_word(text: str) -> Iterator[str]:
    found = compiled(_WORD).finditer(text.translate(_CURLY_QUOTES))
    return (text[word.start() : word.end()] for word in found)


def plainly_spelled(words: Sequence[str]) -> list[str]:
    """Quotes and brackets spelled one way, since treebanks and people each have their own."""
    return [_SPELLINGS.get(word, word).translate(_CURLY_QUOTES) for word in words]
