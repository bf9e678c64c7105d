"""Splitting a line into brackets and words, and the two notations that put brackets in words."""

import re
from collections.abc import Iterator

# Only ASCII white space separates words: a no-break space belongs to its word.
WORD = re.compile(r"[^\s()]+", re.ASCII)
_TOKEN = re.compile(rf"[()]|{WORD.pattern}", re.ASCII)

# In AMR, a role such as :wiki may be followed by a quoted string, and that by an alignment.
_ROLE = re.compile(r':[A-Za-z][^\s()"]*+', re.ASCII)
_UNCLOSED_STRING = r'"(?:[^"\\\t\n\r\f\v]++|\\\S)*+'
STRING = re.compile(rf'{_UNCLOSED_STRING}"(?:~[\w.,]++)?(?![^\s)])', re.ASCII)
CUT_STRING = re.compile(rf"(?<![^\s(]){_ROLE.pattern} ++{_UNCLOSED_STRING}\Z", re.ASCII)
_ROLE_AND_STRING = re.compile(rf"(?<![^\s(]){_ROLE.pattern}\s++{STRING.pattern}", re.ASCII)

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
        previous, start = found[0], found.end()
        yield previous


def has_ccg_categories(line: str, previous: str = "") -> bool:
    r"""Whether the line has a category such as (S\NP)/NP, or a node of CCGbank."""
    if "/" not in line and "\\" not in line and "<" not in line:
        return False
    return bool(_CCG.search(line) and _CCG.search(_ROLE_AND_STRING.sub("", f"{previous} {line}")))
