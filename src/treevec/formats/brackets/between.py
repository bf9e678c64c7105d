"""The text between the trees of a treebank: comments, titles, numbers and SGML tags."""

import re
from collections.abc import Iterator

from treevec.errors import quoted
from treevec.formats.limits import Malformed
from treevec.formats.source import Source

NUMBER = r"(?:\d++[.:]?(?=[ \t(])|[^\s()#%;<]++(?= *+\t))"
NUMBERED = re.compile(rf"[ \t]*+({NUMBER})[ \t]*+(?=\()|[ \t]*+(\d++)[.:]?[ \t]*+$")
TAGS = re.compile(r"(?:[ \t]*+</?[A-Za-z][^<>()]*+>)++[ \t]*+")
CLOSING_TAGS = re.compile(r"(?:</\w++>)++")

WITH_METADATA = "# ::"
"""Starts a line of AMR's metadata, and is the root over such lines and their tree."""

_COMMENT_MARKS = ("*x*", "#", "%", ";", "//")
_COMMENT_ENDS = {"/*": "*/", "/~*": "*~/"}  # CorpusSearch's
_TAG_ID = re.compile(r"""<s\s[^<>]*?\bid\s*=\s*["']?([^\s"'>]+)""", re.IGNORECASE)


class Between:
    """Reads the lines that are outside any tree."""

    def __init__(self, source: Source, keep_metadata: bool) -> None:
        self.source, self.keep_metadata = source, keep_metadata
        self.metadata: list[str] = []  # of the next tree
        self.id: str | None = None  # of the next tree
        self.numbers = False  # whether trees have been numbered
        self.comment_end = ""
        self.comment_line = 0
        self.no_tree: Malformed | None = None  # the error to give if the file has no tree

    def tree_text(self, line: str, number: int, after_trees: bool) -> str:
        """The line without any comment, tag or number before its tree."""
        text = line.lstrip()
        if not self.comment_end and text.startswith(tuple(_COMMENT_ENDS)):
            opening = "/*" if text[1] == "*" else "/~*"
            self.comment_end, self.comment_line = _COMMENT_ENDS[opening], number
            text = text.removeprefix(opening)
        if self.comment_end:
            self.source.left_out.add("comments")
            _, end, rest = text.partition(self.comment_end)
            self.comment_end = "" if end else self.comment_end
            return rest.strip()
        if not text:
            return ""
        if text.startswith(_COMMENT_MARKS):
            if self.keep_metadata and text.startswith(WITH_METADATA):
                self.metadata.append(text.removeprefix(WITH_METADATA).rstrip(" \t"))
            else:
                self.source.left_out.add("comments")
            if "(" in text and not self.no_tree:
                self.no_tree = Malformed(
                    f"there is no tree, as each line with a bracket starts with {text[0]!r} and "
                    "so is a comment: take that off. Sinica Treebank's notation is not read",
                    number,
                )
            return ""
        if tags := TAGS.match(text):
            self.source.left_out.add("SGML tags")
            self.no_tree = self.no_tree or stray(tags[0].strip(), number)
            self.id = found[1] if (found := _TAG_ID.search(tags[0])) else self.id
            text = text[tags.end() :]
            return "" if not text.startswith("(") and re.search(r"</\w++>\s*+$", text) else text
        if numbered := NUMBERED.match(text):
            self.id, self.numbers = (numbered[1] or numbered[2]).rstrip(".:"), True
            self.no_tree = self.no_tree or stray(self.id, number)
            return text[numbered.end() :]
        if not after_trees and "(" not in text and ")" not in text:
            self.source.left_out.add("the text above the first tree")
            self.no_tree = self.no_tree or stray(text.split()[0], number)
            return ""
        return line

    def faults(self, any_trees: bool) -> Iterator[Malformed]:
        """The errors that show only at the end of the file."""
        if self.comment_end:
            problem = f"the comment that opens here is never closed: add its {self.comment_end!r}"
            yield Malformed(problem, self.comment_line)
        elif self.no_tree and not any_trees:
            yield self.no_tree


def stray(token: str, line: int) -> Malformed:
    if token == ")":
        return Malformed("a ')' closes nothing: remove it, or add its '('", line)
    remedy = "remove it, start its line with #, or name another format with --format"
    return Malformed(f"{quoted(token)} is outside any bracket: {remedy}", line)
