"""Telling Penn brackets from Newick, from XML and from prose."""

import re

from treevec.formats.brackets.between import NUMBER, TAGS

_HEADER = re.compile(
    r"(?:[ \t]*+(?:\*x\*|#|%|;|//).*\n|[ \t]*+/~?\*(?s:.*?)\*~?/|[^()\n]*+\n)*+"
    rf"(?:{TAGS.pattern}|[ \t]*+{NUMBER})?"
)
_LABELLED = re.compile(r"\([^\s(),:']+\s+[^\s,:)]")
_NESTED = re.compile(r"\(\s*+[^\s()]*+\s*+\(")
_NEWICK_END = re.compile(r"\)[^()\s]*\s*;[ \t]*$", re.MULTILINE)
_ONLY_IN_PENN = re.compile(r"[^\s,()]\s*+\(|\)[ \t]*+\(")
_ONLY_IN_NEWICK = re.compile(r"\),|,\s*+\(|:[\d.]++,")
_GLUED_COMMA = re.compile(r"[^\s(\d],|\d,\D")
_AMR = re.compile(r"\(\w++ *+/ *+(?:[\w-]++|\"[^\"\n]*+\")\s*+:[A-Za-z][\w-]*+[\s\"(]")

SMT_OR_WASM = re.compile(
    r"(?:\s++|;.*+)*+\((?:(?:set-(?:logic|info|option)|declare-(?:fun|const|sort))\s|module\s[^;]*?\(;)"
)
"""S-expressions whose strings and comments would be misread as brackets."""

WRAPPED = re.compile(rf"(?:\s*+<[A-Za-z/][^\n(]*>)++\s*+{_NESTED.pattern}")


def looks_like(head: str) -> bool:
    """Opens with a bracket, and shows none of Newick's commas and semicolons."""
    if SMT_OR_WASM.match(head):
        return False
    header = _HEADER.match(head)
    body, first = head[header.end() if header else 0 :].lstrip(), head.lstrip()[:1]
    if not body.startswith("(") or (first == "<" and not WRAPPED.match(head)):
        return False
    # Prose may have a line that opens with a bracket, so below a title, brackets must nest.
    if first.isalnum() and not (_NESTED.match(body) or re.match(r"\s*\d+\t\(", head)):
        return False
    if is_amr(body):
        return True
    if _NEWICK_END.search(body):
        return "," not in body and bool(_LABELLED.search(body))
    is_newick = not _ONLY_IN_PENN.search(body) and _ONLY_IN_NEWICK.search(body)
    return "," not in body or (bool(_LABELLED.search(body)) and not is_newick)


def is_amr(body: str) -> bool:
    """Whether it opens as AMR does. Its strings may hold Newick's commas and semicolons."""
    return bool(_AMR.match(body))


def has_newick_commas(body: str) -> bool:
    """Whether the commas in this text could separate Newick's names, which may hold blanks."""
    if "," not in body or not _LABELLED.search(body):
        return "," in body
    signs = _GLUED_COMMA.search(body) or _ONLY_IN_NEWICK.search(body)
    return bool(signs) and not _ONLY_IN_PENN.search(body)
