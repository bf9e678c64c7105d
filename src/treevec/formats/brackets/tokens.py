"""Splitting a line into brackets and words, and the two notations that put brackets in words."""

import re
from collections.abc import Iterator

# Only ASCII white space separates words: a no-break space belongs to its word.
WORD = re.compile(r"[^\s()]+", re.ASCII)
_TOKEN = re.compile(rf"[()]|{WORD.pattern}", re.ASCII)

# In AMR, a role such as :wiki, or the slash before a concept, may be followed by a quoted string,
# and that by an alignment.
_ROLE = re.compile(r'(?::[A-Za-z][^\s()"]*+|(?:[a-z]\w*+)?/)', re.ASCII)
_UNCLOSED_STRING = r'"(?:[^"\\\t\n\r\f\v]++|\\\S)*+'
STRING = re.compile(rf'{_UNCLOSED_STRING}"(?:~[\w.,]++)?(?![^\s):])', re.ASCII)
CUT_STRING = re.compile(rf"(?<![^\s(]){_ROLE.pattern} *+{_UNCLOSED_STRING}\Z", re.ASCII)
_ROLE_AND_STRING = re.compile(rf"(?<![^\s(]){_ROLE.pattern}\s*+{STRING.pattern}", re.ASCII)

_EMPTY = re.compile(r"\(([^\s()a-z]++) ++\)", re.ASCII)
_CCG = re.compile(r"\)[/\\][(A-Z]|[A-Z\]][/\\]\(|\(<T \S++ \d \d>|\(<L(?: \S++){4} [^\s>]++>")


def tokens(line: str, previous: str = "") -> list[str]:
    """The line's brackets and words. `previous` is the last word before the line."""
    if '"' in line:
        return list(_tokens_and_strings(line, previous))
    spaced = line.replace("(", " ( ").replace(")", " ) ").replace("\t", " ")
    # split() is the faster, but would also split at Unicode spaces, which are not printable.
    return spaced.split() if spaced.isprintable() else _TOKEN.findall(line)


def _tokens_and_strings(line: str, previous: str) -> Iterator[str]:
    start = 0
    while found := _TOKEN.search(line, start):
        if _ROLE.fullmatch(previous):
            found = STRING.match(line, found.start()) or found
        if (role := _ROLE.match(line, found.start())) and STRING.match(line, role.end()):
            found = role  # with no blank before its string
        previous, start = found[0], found.end()
        yield previous


def empty_constituents(line: str) -> set[str]:
    """The categories that the line has with a blank and no word, as Penn's `(NP )`."""
    return set(_EMPTY.findall(line)) if " )" in line else set()


def has_ccg_categories(line: str, previous: str = "") -> bool:
    r"""Whether the line has a category such as (S\NP)/NP, or a node of CCGbank."""
    if "/" not in line and "\\" not in line and "<" not in line:
        return False
    return bool(_CCG.search(line) and _CCG.search(_ROLE_AND_STRING.sub("", f"{previous} {line}")))
