"""Size limits, far above real use, that stop reading before it exhausts time or memory."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from treevec.errors import TreevecError

MAX_DEPTH = 1_000_000
MAX_YAML_DEPTH = 1_000  # libyaml's own
MAX_NODES = 10_000_000
MAX_LABEL = 10_000_000  # characters
MAX_TEXT = 250_000_000  # characters of one line, or bytes of a file that is parsed whole
MAX_TOKENS = 2_000_000  # for files that a library parses, at hundreds of bytes a token
FREELY_UNPACKED = 100_000_000  # bytes; beyond this, MAX_UNPACKING_RATIO applies
MAX_UNPACKING_RATIO = 200

_MOST_HELD = 4000  # blocks


class Malformed(TreevecError):
    """Text that is not a valid tree, or is over a limit. `Reader` adds the file's name."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line

    def at(self, line: int) -> "Malformed":
        """This error, placed on `line` unless it has a line already."""
        return Malformed(str(self), self.line or line)

    def in_file(self, name: str) -> str:
        return f"{name}, line {self.line}: {self}" if self.line else f"{name}: {self}"


def check_limits(
    *, nodes: int = 0, depth: int = 0, label: int = 0, text: int = 0, line: int | None = None
) -> None:
    if nodes > MAX_NODES:
        excess = f"a tree has more than {MAX_NODES:,} nodes"
    elif depth > MAX_DEPTH:
        excess = f"a tree is more than {MAX_DEPTH:,} deep"
    elif label > MAX_LABEL:
        excess = f"a label has more than {MAX_LABEL:,} characters"
    elif text > MAX_TEXT:
        excess = f"one line or document has more than {MAX_TEXT:,} characters"
    else:
        return
    raise Malformed(f"{excess}, which is the limit: check that it is closed, or split it", line)


def count_words(text: str) -> int:
    spaced = text.encode(errors="replace").translate(bytes.maketrans(b"()[]{}", b"      "))
    is_word = np.frombuffer(b" " + spaced, np.uint8) > ord(" ")
    return int(np.count_nonzero(is_word[1:] > is_word[:-1]))


def count_tokens(text: str, token: str) -> int:
    """The number of matches of the pattern `token`. Too many are refused before they are parsed."""
    count = sum(1 for _ in islice(re.finditer(token, text), MAX_TOKENS + 1))
    if count > MAX_TOKENS:
        raise Malformed(f"it has more than {MAX_TOKENS:,} tokens, which is the limit: split it")
    return count


@dataclass(frozen=True)
class SizeCheck:
    """A quick estimate of each tree's size, to refuse an oversized one before parsing it."""

    ignored: str
    """A pattern for text whose punctuation does not count, such as a string. What a group of it
    matches does count."""
    end: str
    """A pattern for what stands between two trees. If empty, round brackets tell."""
    nodes: Callable[[str], int]
    """A lower bound on the nodes in some text, from which the ignored parts are gone."""
    sure_end: str = "\n"
    """Text that nearly always ends a tree. A short block that has it is not counted."""

    def checked(self, blocks: Iterator[str]) -> Iterator[str]:
        """The same blocks of lines. Each is held back until its tree has ended within the limit."""
        held: list[str] = []
        count, line, depth = 0, 1, 0
        begun = 0  # how many lines of the open tree have been passed on
        edge = ""  # the last character before this block, since `end` may span two blocks
        for block in blocks:
            if not held and len(block) < MAX_NODES // 10 and self.sure_end in block:
                count, line, begun, edge = 0, line + block.count("\n"), 0, ""
                yield block
                continue
            text = edge + "".join(filter(None, re.split(self.ignored, block)))
            first, *later = re.split(self.end, text) if self.end else _outermost(text, depth)
            depth = max(depth + text.count("(") - text.count(")"), 0)
            count += self.nodes(first) - self.nodes(edge)
            long = (piece for piece in later if 2 * len(piece) > MAX_NODES)
            check_limits(nodes=max([count, *map(self.nodes, long)]), line=line - begun)
            held.append(block)
            if later or len(held) > _MOST_HELD:
                line += sum(block.count("\n") for block in held)
                begun = later[-1].lstrip().count("\n") if later else 0
                yield from held
                held, count = [], self.nodes(later[-1]) if later else count
            edge = (later or [first])[-1].rstrip()[-1:] + "\n" if self.end else ""
        yield from held


def _outermost(text: str, depth: int) -> list[str]:
    """The text up to the first place outside all brackets, its longest tree, and its open end."""
    data = text.encode(errors="replace")
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero((codes == ord("(")) | (codes == ord(")")))
    depths = np.cumsum(np.where(codes[marks] == ord("("), np.int8(1), np.int8(-1)), dtype=np.int32)
    ends = [0] * (not depth) + (marks[depths + depth <= 0] + 1).tolist()
    if not ends:
        return [text]
    start, end = max(pairwise(ends), key=lambda span: span[1] - span[0], default=(0, 0))
    trees = (b"".join(piece.partition(b"(")[1:]) for piece in (data[start:end], data[ends[-1] :]))
    return [piece.decode() for piece in (data[: ends[0]], *trees)]
