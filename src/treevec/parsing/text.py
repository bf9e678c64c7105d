"""Plain text for a parser that reads words: splitting it, and the spelling that networks see."""

from collections.abc import Iterator, Sequence

from treevec.networks.words import compiled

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
