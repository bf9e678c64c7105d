"""CoNLL-U, the format of Universal Dependencies.

A word is a node labelled with its relation and UPOS. Its children are the words that depend on it
from the left, then its form as a leaf, then those from the right:

    Tree("root VERB", [Tree("nsubj NOUN", [Tree("Dogs")]), Tree("bark")])

The forms are then in the sentence's order, unless arcs cross. If they cross, a second leaf such
as "+2" says how many places later the word really is. Each kept column follows, as a node with its
value. A sentence with several roots, or with other lines kept, has the root "sentence".
"""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise

from treevec.errors import TreevecError, quoted
from treevec.formats import base
from treevec.formats.base import Format, Found, Options, Unwritable
from treevec.formats.limits import Malformed, SizeCheck, check_limits
from treevec.formats.source import Source
from treevec.tree import Origin, Tree

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
COLUMNS = {"lemma": LEMMA, "xpos": XPOS, "feats": FEATS, "deps": DEPS, "misc": MISC}
EXTRAS = (*COLUMNS, "comments", "ranges")
SENTENCE, COMMENT, LINE = "sentence", "comment", "line"
BLANK = "_"

STANDARD = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]

_NAMES = re.compile(r"#\s*global\.columns\s*=(.*)")
_WORD_LINE = re.compile(rf"^\d+(?:\t[^\t\n]*){{9}}|^{_NAMES.pattern}", re.MULTILINE)
_SIZE_CHECK = SizeCheck(
    r"(?m)^(?:#|\d+[-.]).*\n", r"\n\s*\n", lambda text: 2 * text.count("\n") - 4, "\n\n"
)
_OTHER_ID = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_SENTENCE_ID = re.compile(r"\s*sent_id\b\s*=?\s*(\S.*)")
_SHIFT = re.compile(r"[-+][0-9]{1,9}")

Row = list[str]


def read(source: Source, options: Options) -> Found:
    """One tree for each sentence."""
    kept = set(EXTRAS if options.columns is None or "all" in options.columns else options.columns)
    if unknown := set(options.columns or ()) - {"all", *EXTRAS}:
        raise TreevecError(f"unknown column {min(unknown)!r}: choose none, or {', '.join(EXTRAS)}")
    sentence, present = _Sentence(STANDARD), set[str]()
    for start, lines in _paragraphs(source):
        try:
            sentence.add(start, lines)
            if not sentence.words and not sentence.others:
                continue  # comments on their own belong to the next sentence
            if len(present) < len(EXTRAS):
                present |= sentence.extras(known=present)
            yield sentence.tree(kept, source.origin(sentence.first_line, sentence.id()))
        except Malformed as error:
            yield error.at(start + len(lines) - 1)
        sentence = _Sentence(sentence.names)
    if lost := sorted((present - kept) | sentence.extras(known=set()), key=EXTRAS.index):
        source.left_out.add(", ".join(lost))


def _paragraphs(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines that are not blank, after the number of its first."""
    start, lines = 1, list[str]()
    for block in source.line_blocks(_SIZE_CHECK):
        for line in block:
            if line and not line.isspace():
                lines.append(line)
                continue
            if lines:
                yield start, lines
            start, lines = start + len(lines) + 1, []
        check_limits(nodes=len(lines))
    if lines:
        yield start, lines


class _Sentence:
    def __init__(self, names: list[str]) -> None:
        self.names = names  # of the columns
        self.first_line = 0
        self.comments: list[str] = []
        self.words: list[Row] = []
        self.lines: list[int] = []
        self.others: list[Row] = []  # ranges and empty nodes

    def add(self, start: int, lines: list[str]) -> None:
        words, due, is_standard = self.words, "1", self.names == STANDARD
        if not self.comments:
            self.first_line = start
        for number, line in enumerate(lines, start):
            if line[0] == "#":
                self.add_comment(number, line)
                is_standard = self.names == STANDARD
                continue
            row = line.rstrip(" \t").split("\t")
            if len(row) != 10 or not is_standard:
                row = _as_standard(row, self.names, due, number)
            if row[ID] == due:
                words.append(row)
                self.lines.append(number)
                due = f"{len(words) + 1}"
            elif _OTHER_ID.fullmatch(row[ID]):
                self.others.append(row)
            else:
                problem = f"found the ID {quoted(row[ID])} where {due} is due"
                remedy = "number the words from 1, and end each sentence with a blank line"
                raise Malformed(f"{problem}: {remedy}", number)

    def add_comment(self, number: int, line: str) -> None:
        if "global.columns" in line and (found := _NAMES.match(line)):
            self.names = found[1].upper().split()
            if self.names != STANDARD:  # what is written has the standard columns, so drop this
                self.first_line += number == self.first_line
                return
        self.comments.append(line[1:].rstrip(" \t"))

    def id(self) -> str | None:
        return next((found[1] for found in map(_SENTENCE_ID.match, self.comments) if found), None)

    def extras(self, known: set[str]) -> set[str]:
        """Which of `EXTRAS` the sentence has. Columns that are `known` are not looked at."""
        unknown = ((name, column) for name, column in COLUMNS.items() if name not in known)
        found = {name for name, at in unknown if any(row[at] != BLANK for row in self.words)}
        return found | set(map(_kind, self.others)) | ({"comments"} if self.comments else set())

    def children(self) -> list[list[int]]:
        """For each ID from 0, its dependents' IDs in order, with its own ID negated among them."""
        if not self.words:
            raise Malformed("this sentence has no words: add them, or remove it")
        children: dict[str, list[int]] = {"0": []}
        for row in self.words:
            children[row[ID]] = []
        for word, row in enumerate(self.words, 1):
            siblings = children.get(row[HEAD])
            if siblings is None:
                problem = f"the head {quoted(row[HEAD])} is not from 0 to {len(self.words)}"
                raise Malformed(f"{problem}: give each word its head's ID", self.lines[word - 1])
            if " " in row[DEPREL]:
                problem = f"the relation {quoted(row[DEPREL])} has a space: remove it"
                raise Malformed(problem, self.lines[word - 1])
            siblings.append(word)
            children[row[ID]].append(-word)
        return list(children.values())

    def tree(self, kept: set[str], origin: Origin) -> Tree:
        children = self.children()
        comments = self.comments if "comments" in kept else []
        others = [row for row in self.others if _kind(row) in kept]
        labels: list[str] = []
        arities: list[int] = []
        if comments or others or len(children[0]) != 1:
            labels.append(SENTENCE)
            arities.append(len(comments) + len(children[0]) + len(others))
        for comment in comments:
            labels += (COMMENT, comment)
            arities += (1, 0)
        self.add_words(children, kept, labels, arities)
        for row in others:
            values = row[: 1 + max(at for at in range(10) if row[at] != BLANK)]
            labels += (LINE, *values)
            arities += [len(values)] + [0] * len(values)
        return base.within_limits(labels, arities, origin)

    def add_words(
        self, children: list[list[int]], kept: set[str], labels: list[str], arities: list[int]
    ) -> None:
        words, columns = self.words, [item for item in COLUMNS.items() if item[0] in kept]
        node_of = [-1] * len(children)
        waiting, forms = children[0][::-1], 0
        while waiting:
            word = waiting.pop()
            if word < 0:
                word = -word
                row = words[word - 1]
            else:
                row, below = words[word - 1], children[word]
                node_of[word] = len(labels)
                labels.append(f"{row[DEPREL]} {row[UPOS]}")
                arities.append(len(below))
                if len(below) > 1:
                    waiting += below[::-1]
                    continue
            # The word's form is due.
            forms += 1
            labels.append(row[FORM])
            arities.append(0)
            if word != forms:  # arcs cross
                labels.append(f"{word - forms:+}")
                arities.append(0)
                arities[node_of[word]] += 1
            for name, column in columns:
                if row[column] != BLANK:
                    labels += (name, row[column])
                    arities += (1, 0)
                    arities[node_of[word]] += 1
        if forms < len(words):
            lost = node_of.index(-1, 1)
            problem = f"the heads of word {lost} lead into a cycle, and never to 0: correct them"
            raise Malformed(problem, self.lines[lost - 1])


def _as_standard(values: list[str], names: list[str], id: str, line: int) -> Row:
    """A row of CoNLL-U Plus in the ten columns. Other columns are added to MISC as NAME=value."""
    if names is STANDARD and len(values) >= 13 and values[8].isdecimal():
        raise Malformed(
            f"found {len(values)} columns, as in CoNLL-2009, which is not read: convert it to "
            "CoNLL-U, or name its columns in a first line '# global.columns = ID FORM ...'",
            line,
        )
    if len(values) != len(names):
        problem = f"found {len(values)} columns, not {len(names)}"
        raise Malformed(f"{problem}: separate them with tabs, and write _ for no value", line)
    if "HEAD" not in names:
        problem = "global.columns has no HEAD, so this holds no trees: give a parsed file"
        raise Malformed(problem, line)
    if len(set(names)) < len(names):
        raise Malformed("global.columns names a column twice: rename one", line)
    given = {"ID": id} | dict(zip(names, values, strict=True))
    row = [given.pop(name, BLANK) for name in STANDARD]
    others = [f"{name}={value}" for name, value in given.items() if value != BLANK]
    row[MISC] = "|".join([row[MISC]] * (row[MISC] != BLANK) + others) or BLANK
    return row


def extras_of(trees: Iterable[Tree]) -> tuple[str, ...]:
    """Which of `EXTRAS` some trees show."""
    found = set()
    for labels, arities in map(Tree.preorder, trees):
        for label, below in compress(pairwise(labels), arities):
            found.add({LINE: _kind([below]), COMMENT: "comments"}.get(label, label))
    return tuple(name for name in EXTRAS if name in found)


def _kind(row: Row) -> str:
    return "ranges" if "-" in row[ID] else "deps"  # only DEPS can point to an empty node


def write(tree: Tree) -> str:
    """The sentence, with _ in each column that was not kept."""
    base.refuse_labels(tree, "\n\r")
    parts = tree.children if tree.label == SENTENCE else (tree,)
    lines = [f"#{leaf.label}" for part in parts if part.label == COMMENT for leaf in part.children]
    rows = _word_rows([part for part in parts if part.label not in (COMMENT, LINE)])
    for values in (part.children for part in parts if part.label == LINE):
        rows.append([leaf.label for leaf in values] + [BLANK] * (10 - len(values)))
    lines += ["\t".join(row) for row in sorted(rows, key=_place)]
    return base.checked("\n".join(lines) + "\n\n", tree, read)


def _word_rows(roots: list[Tree]) -> list[Row]:
    top, words, placed = ["0"], [], 0
    waiting = [(root, top) for root in reversed(roots)]
    while waiting:
        node, row = waiting.pop()
        if node.children and " " in node.label:
            head, row = row, [BLANK] * 10
            row[DEPREL], row[UPOS] = node.label.split(" ", 1)
            words.append((row, head))
            waiting += [(child, row) for child in reversed(node.children)]
        elif row is top:
            raise Unwritable(f"{quoted(node.label)} is not a relation and a UPOS over a form")
        elif node.children and node.label in COLUMNS:
            row[COLUMNS[node.label]] = node.children[0].label
        elif row[ID] == BLANK:
            placed += 1
            row[ID], row[FORM] = str(placed), node.label
        elif _SHIFT.fullmatch(node.label):
            row[ID] = str(placed + int(node.label))
    for row, head in words:
        row[HEAD] = head[ID]
    return [row for row, _ in words]


def _place(row: Row) -> tuple[int, int]:
    """A range goes before its first word, and an empty node after its word."""
    if other := _OTHER_ID.fullmatch(row[ID]):
        return int(other[1]), -1 if other[2] == "-" else 1 + int(other[3])
    return int(row[ID]) if _SHIFT.fullmatch(f"+{row[ID]}") else 0, 0


FORMAT = Format("conllu", _WORD_LINE.search, read, write, ("columns",))
