"""Reading brackets.

`_Parser` can read any file by itself. Where the native core is built, each line that starts a tree
is offered to it first. It reads on for as long as the trees are ordinary, and leaves faults and
rare notations to `_Parser`, so the trees, origins and messages are the same either way.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from treevec._plumbing.cores import native_module
from treevec.formats import limits
from treevec.formats.base import LIST, Found, Options
from treevec.formats.brackets.between import CLOSING_TAGS, NUMBERED, WITH_METADATA, Between, stray
from treevec.formats.brackets.tokens import (
    CUT_STRING,
    WORD,
    empty_constituents,
    has_ccg_categories,
    tokens,
)
from treevec.formats.limits import Malformed, check_limits
from treevec.formats.source import Source
from treevec.tree import Tree, depths, from_layout

_MOST_HELD_TREES = 1000
_MOST_SHARED_LABELS = 50_000
_WIDEST_MARGIN = 40
_LONGEST_CUT_STRING = 10_000


def read(source: Source, options: Options) -> Found:
    """Each tree. After a fault, reading goes on at the next line that starts one."""
    parser = _Parser(source, keep_metadata=options.columns != ())
    try:
        for block in _blocks(source):
            parser.feed(block)
            yield from parser.found
            parser.found.clear()
    except Malformed:
        yield from [*parser.found, *parser.held]
        raise
    yield from parser.finish()


def _blocks(source: Source) -> Iterator[str]:
    """Whole lines, or parts of a very long line that are cut between tokens."""
    carried = ""
    for block in source.blocks(or_after="() "):
        block, carried = carried + block, ""
        tail = len(block) - _LONGEST_CUT_STRING
        if not block.endswith("\n") and block.startswith(WITH_METADATA, block.rfind("\n") + 1):
            block, carried = "", block
        elif not block.endswith("\n") and (cut := CUT_STRING.search(block, tail)):
            block, carried = block[: cut.start()], cut[0]
        yield block


class _Parser:
    """A stack of open nodes, and what is needed to tell a damaged tree from its neighbours.

    Indentation matters only in a damaged file. There, a line is taken to start a tree if it is
    indented like the file's first tree, or no more than the damaged one.
    """

    def __init__(self, source: Source, keep_metadata: bool) -> None:
        self.source, self.between = source, Between(source, keep_metadata)
        self.read_natively = (core := native_module()) and core.read_brackets
        self.line = 1
        self.found: list[Tree | Malformed] = []
        self.held: list[Tree] = []  # a stray ")" may yet show these to be parts of one tree
        self.margins: tuple[str, ...] = ()  # how a line that starts a tree may begin
        self.skipping = False  # from a fault to the next tree
        self.is_cut = False  # whether the last block ended within a line
        self.is_ignored = False  # whether that line is a comment, or is being skipped
        self.shared: dict[str, str] = {}  # one string for each label saves most of the memory

        # The tree that is being read.
        self.first_line = 1
        self.labels: list[str] = []
        self.arities: list[int] = []
        self.unclosed: list[int] = []
        self.label_due = False  # whether the last token was "("
        self.restarts: list[tuple[int, int]] = []  # node and line of each line at a margin

    def feed(self, block: str) -> None:
        if len(block) > limits.MAX_LABEL:
            longest = max(map(len, WORD.findall(block)), default=0)
            check_limits(label=longest, line=self.first_line if self.unclosed else self.line)
        start = 0
        while start < len(block):
            start = self.read_line(block, start)
        check_limits(nodes=len(self.labels) - 1, depth=len(self.unclosed) - 2, line=self.first_line)
        if len(self.held) > _MOST_HELD_TREES:
            self.release()
        if len(self.shared) > _MOST_SHARED_LABELS:
            self.shared.clear()

    def read_line(self, block: str, start: int) -> int:
        """Read the line at `start`, or more if the native core can. Gives the next one's start."""
        newline = block.find("\n", start)
        end = len(block) if newline < 0 else newline
        text = line = block[start:end]
        is_rest, self.is_cut = self.is_cut and not self.between.comment_end, newline < 0
        if is_rest:
            text = "" if self.is_ignored or self.skipping else line
        elif self.unclosed:
            self.note_restart(line)
            self.is_ignored = False
        elif line:
            text = self.tree_text(line)
            self.is_ignored = not text and bool(line.strip())
            is_tree = text.lstrip().startswith("(") and line.endswith(text)
            if is_tree and (next_start := self.take_natively(block, end - len(text))):
                return next_start
        previous = self.labels[-1] if self.labels else ""
        if has_ccg_categories(text, previous):
            raise Malformed(
                "these are CCG categories, whose brackets would be read as nodes: write "
                "each category as one word, with -LRB- and -RRB- for its brackets",
                self.line,
            )
        self.take(tokens(text, previous), empty_constituents(text))
        self.line += newline >= 0
        return end + 1

    def take_natively(self, block: str, start: int) -> int | None:
        """Read the ordinary trees from `start` on. Gives where they end, if there are any."""
        if not self.read_natively:
            return None
        trees, settled, end, lines = self.read_natively(block, start, self.margins[-1], self.shared)
        for labels, arities, line in trees:
            self.held.append(self.tree(labels, arities, self.line + line))
        if settled:
            self.release(keep=len(trees) - settled)
        self.line += lines
        return end if trees else None

    def note_restart(self, line: str) -> None:
        """Note a line within a tree that would start a new one, should this one never close."""
        if line.startswith(self.margins):
            self.restarts.append((len(self.labels), self.line))
        elif self.between.numbers and (found := NUMBERED.match(line)) and found[1]:
            self.restarts.append((len(self.labels) + 1, self.line))

    def tree_text(self, line: str) -> str:
        """The part of a line between trees that is to be read; none of a damaged tree's."""
        at_margin = line.startswith(self.margins) and not self.between.comment_end
        text = line if at_margin else self.between.tree_text(line, self.line, bool(self.margins))
        opens = text.lstrip().startswith("(")
        if at_margin or (opens and (text != line or not self.margins)):
            self.release()
            self.skipping = False
        if self.skipping:
            return ""
        if opens and not text.startswith(self.margins[-1:]):
            self.set_margins(text[: text.index("(")][:_WIDEST_MARGIN])
        return text

    def set_margins(self, indent: str) -> None:
        shorter = (f"{indent[:width]}(" for width in range(len(indent) + 1))
        self.margins = (*(self.margins[:1] or [f"{indent}("]), *shorter)

    def take(self, tokens: list[str], empty: set[str]) -> None:
        labels, arities, unclosed = self.labels, self.arities, self.unclosed
        label_due = self.label_due
        for token in tokens:
            if token == "(":
                if unclosed:
                    arities[unclosed[-1]] += 1
                else:
                    self.first_line = self.line
                unclosed.append(len(labels))
                labels.append("")
                arities.append(0)
                label_due = True
            elif not unclosed:
                if not CLOSING_TAGS.fullmatch(token):
                    self.skip_from(token)
                    break
            elif token == ")":
                node, label_due = unclosed.pop(), False
                if not unclosed:
                    self.held.append(self.subtree(0, len(labels), self.first_line))
                    del labels[:], arities[:], self.restarts[:]
                elif not arities[node] and labels[node] and labels[node] not in empty:
                    labels.append(labels[node])  # (f) is a list of f, as in s-expressions
                    arities.append(0)
                    labels[node], arities[node] = LIST, 1
            elif label_due:
                labels[-1], label_due = token, False
            else:
                arities[unclosed[-1]] += 1
                labels.append(token)
                arities.append(0)
        self.label_due = label_due

    def skip_from(self, token: str) -> None:
        """Report a token outside any tree, and drop the trees that it may belong to."""
        self.found.append(stray(token, self.line))
        self.held.clear()
        self.between.metadata.clear()
        self.skipping = True
        if self.margins:  # the line may have been a part of the tree before it
            self.set_margins(self.margins[0][:-1])

    def subtree(self, start: int, end: int, line: int) -> Tree:
        """The tree of these nodes, without an unlabelled bracket around the whole of it."""
        if not self.labels[start] and self.arities[start] == 1:
            start += 1
        labels = self.labels[start:end]
        shared = tuple(map(self.shared.setdefault, labels, labels))
        return self.tree(shared, tuple(self.arities[start:end]), line)

    def tree(self, labels: tuple[str, ...], arities: tuple[int, ...], line: int) -> Tree:
        if len(labels) > limits.MAX_DEPTH or len(labels) > limits.MAX_NODES:
            check_limits(nodes=len(labels), line=line)
            check_limits(depth=max(depths(arities)), line=line)
        # The Penn historical corpora end each tree with its (ID ...).
        id = labels[-1] if not labels[0] and labels[-2:-1] == ("ID",) else self.between.id
        self.between.id = None
        if lines := self.between.metadata:
            labels = (WITH_METADATA, *lines, *labels)
            arities = (len(lines) + 1, *[0] * len(lines), *arities)
            lines.clear()
        return from_layout(labels, arities, self.source.origin(line, id))

    def release(self, keep: int = 0) -> None:
        """Pass on the held trees, but for the last `keep`."""
        count = len(self.held) - keep
        self.found += self.held[:count]
        del self.held[:count]

    def finish(self) -> Found:
        """The trees still held, and the well-formed ones that an unclosed tree took in."""
        yield from self.held
        yield from self.between.faults(any_trees=bool(self.margins))
        if not self.unclosed:
            return
        unclosed, end, self.between.id, self.between.metadata = set(self.unclosed), 0, None, []
        for node, line in [(0, self.first_line), *self.restarts]:
            if node in unclosed:
                yield Malformed("the tree that opens here is never closed: add its ')'", line)
            elif node >= end:
                end = _subtree_end(self.arities, node)
                yield self.subtree(node, end, line)


def _subtree_end(arities: Sequence[int], start: int) -> int:
    waiting = accumulate((arities[node] - 1 for node in range(start, len(arities))), initial=1)
    return next(end for end, count in enumerate(waiting, start) if not count)
