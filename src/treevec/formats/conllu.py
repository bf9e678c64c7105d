"""CoNLL-U, the format of Universal Dependencies.

A word is a node labelled with its relation and UPOS. Its children are the words that depend on it
from the left, then its form as a leaf, then those from the right:

    Tree("root VERB", [Tree("nsubj NOUN", [Tree("Dogs")]), Tree("bark")])

The forms then stand in the sentence's order unless arcs cross. Where they do not, a second leaf
such as "+2" says how many places later the word really is. Each kept column follows, as its name
over its value. A sentence with several roots, or with other lines kept, has the root "sentence".
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice

from treevec.errors import TreevecError, quoted
from treevec.formats import limits
from treevec.formats.base import (
    NOT_TEXT,
    Builder,
    Format,
    Found,
    Options,
    Unwritable,
    checked,
    refuse_labels,
)
from treevec.formats.limits import Foresight, Malformed, check_limits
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
_FORESIGHT = Foresight(r"(?m)^(?:#|\d+[-.]).*\n", r"\n\s*\n", lambda text: 2 * text.count("\n") - 4)
_OTHER_ID = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_SENTENCE_ID = re.compile(r"\s*sent_id\b\s*=?\s*(\S.*)")
_SHIFT = re.compile(r"[-+][0-9]{1,9}")
_FORBIDDEN = re.compile(rf"[\n\r{NOT_TEXT}]")

Row = list[str]


def read(source: Source, options: Options) -> Found:
    """One tree for each sentence."""
    if unknown := set(options.columns) - {"all", *EXTRAS}:
        raise TreevecError(f"unknown column {min(unknown)!r}: choose all, or {', '.join(EXTRAS)}")
    kept = set(EXTRAS if "all" in options.columns else options.columns)
    sentence, present = _Sentence(), set[str]()
    names = STANDARD
    for blank, lines in groupby(source.lines(_FORESIGHT), lambda numbered: not numbered[1].strip()):
        if blank:
            continue
        numbered = list(islice(lines, limits.MAX_NODES + 1))
        try:
            for number, line in numbered:
                if line.startswith("#") and (found := _NAMES.match(line)):
                    names = found[1].upper().split()
                    if names != STANDARD:
                        continue  # what is written has the standard columns
                sentence.add(number, line.rstrip(" \t"), names)
            if not sentence.words and not sentence.others:
                continue  # comments on their own belong to the next sentence
            present |= sentence.extras()
            yield sentence.tree(kept, source.origin(sentence.first_line, sentence.id()))
        except Malformed as error:
            yield error.at(number)
        sentence = _Sentence()
    if lost := sorted((present - kept) | sentence.extras(), key=EXTRAS.index):
        source.left_out.add(f"{', '.join(lost)} (--columns keeps them)")


class _Sentence:
    def __init__(self) -> None:
        self.first_line = 0
        self.comments: list[str] = []
        self.words: list[Row] = []
        self.lines: list[int] = []
        self.others: list[Row] = []  # ranges and empty nodes

    def add(self, number: int, line: str, names: list[str]) -> None:
        check_limits(nodes=1 + len(self.words) + len(self.others) + len(self.comments))
        self.first_line = self.first_line or number
        if line.startswith("#"):
            self.comments.append(line[1:])
            return
        row = line.split("\t")
        if names is STANDARD and len(row) >= 13 and row[8].isdecimal():
            raise Malformed(
                f"found {len(row)} columns, as in CoNLL-2009, which is not read: convert it to "
                "CoNLL-U, or name its columns in a first line '# global.columns = ID FORM ...'"
            )
        if len(row) != len(names):
            raise Malformed(
                f"found {len(row)} columns, not {len(names)}: "
                "part them with tabs, and write _ for no value"
            )
        if names != STANDARD:
            row = _as_standard(row, names, len(self.words) + 1)
        if row[ID] == str(len(self.words) + 1):
            self.words.append(row)
            self.lines.append(number)
        elif _OTHER_ID.fullmatch(row[ID]):
            self.others.append(row)
        else:
            raise Malformed(
                f"found the ID {quoted(row[ID])} where {len(self.words) + 1} is due: number the "
                "words from 1, and end each sentence with a blank line"
            )

    def id(self) -> str | None:
        return next((found[1] for c in self.comments if (found := _SENTENCE_ID.match(c))), None)

    def extras(self) -> set[str]:
        """Which of `EXTRAS` the sentence has."""
        found = {name for name, at in COLUMNS.items() if any(w[at] != BLANK for w in self.words)}
        return found | set(map(_kind, self.others)) | ({"comments"} if self.comments else set())

    def dependents(self) -> list[list[int]]:
        """The IDs that depend on each ID, from 0."""
        if not self.words:
            raise Malformed("this sentence has no words: add them, or remove it")
        dependents: dict[str, list[int]] = {str(word): [] for word in range(len(self.words) + 1)}
        for word, (row, line) in enumerate(zip(self.words, self.lines, strict=True), 1):
            if row[HEAD] not in dependents:
                problem = f"the head {quoted(row[HEAD])} is not from 0 to {len(self.words)}"
                raise Malformed(f"{problem}: give each word its head's ID", line)
            if " " in row[DEPREL]:
                raise Malformed(f"the relation {quoted(row[DEPREL])} has a space: remove it", line)
            dependents[row[HEAD]].append(word)
        return list(dependents.values())

    def tree(self, kept: set[str], origin: Origin) -> Tree:
        dependents, builder = self.dependents(), Builder()
        comments = self.comments if "comments" in kept else []
        others = [row for row in self.others if _kind(row) in kept]
        if comments or others or len(dependents[0]) != 1:
            builder.open(SENTENCE)
        for comment in comments:
            builder.pair(COMMENT, comment)
        placed: set[int] = set()
        for step, word in _in_order(dependents):
            row = self.words[word - 1]
            if step == "open":
                builder.open(f"{row[DEPREL]} {row[UPOS]}")
            elif step == "close":
                builder.close()
            else:
                placed.add(word)
                _add_form(builder, row, word - len(placed), kept)
        if lost := set(range(1, len(dependents))) - placed:
            problem = f"the heads of word {min(lost)} lead into a cycle, and never to 0: mend them"
            raise Malformed(problem, self.lines[min(lost) - 1])
        for row in others:
            builder.open(LINE)
            for value in row[: 1 + max(at for at in range(10) if row[at] != BLANK)]:
                builder.leaf(value)
            builder.close()
        return builder.tree(origin)


def _as_standard(values: list[str], names: list[str], word: int) -> Row:
    """A row of CoNLL-U Plus in the ten columns. Any other joins MISC, as its name and value."""
    if "HEAD" not in names:
        raise Malformed("global.columns has no HEAD, so this holds no trees: give a parsed file")
    if len(set(names)) < len(names):
        raise Malformed("global.columns names a column twice: rename one")
    given = {"ID": str(word)} | dict(zip(names, values, strict=True))
    row = [given.pop(name, BLANK) for name in STANDARD]
    others = [f"{name}={value}" for name, value in given.items() if value != BLANK]
    row[MISC] = "|".join([row[MISC]] * (row[MISC] != BLANK) + others) or BLANK
    return row


def _kind(row: Row) -> str:
    return "ranges" if "-" in row[ID] else "deps"  # only DEPS can point to an empty node


def _in_order(dependents: list[list[int]]) -> Iterator[tuple[str, int]]:
    """The steps "open", "form" and "close" for each word that a root leads to."""
    waiting = [("open", root) for root in reversed(dependents[0])]
    while waiting:
        step, word = waiting.pop()
        yield step, word
        if step == "open":
            waiting.append(("close", word))
            for other in sorted([*dependents[word], word], reverse=True):
                waiting.append(("form" if other == word else "open", other))


def _add_form(builder: Builder, row: Row, shift: int, kept: set[str]) -> None:
    builder.leaf(row[FORM])
    if shift:
        builder.leaf(f"{shift:+}")
    for name, column in COLUMNS.items():
        if name in kept and row[column] != BLANK:
            builder.pair(name, row[column])


def write(tree: Tree) -> str:
    """The sentence, with _ in each column that was not kept."""
    refuse_labels(tree, _FORBIDDEN)
    parts = tree.children if tree.label == SENTENCE else (tree,)
    lines = [f"#{leaf.label}" for part in parts if part.label == COMMENT for leaf in part.children]
    rows = _word_rows([part for part in parts if part.label not in (COMMENT, LINE)])
    for part in parts:
        if part.label == LINE:
            rows.append(
                [leaf.label for leaf in part.children] + [BLANK] * (10 - len(part.children))
            )
    lines += ["\t".join(row) for row in sorted(rows, key=_place)]
    return checked("\n".join(lines) + "\n\n", tree, partial(read, options=Options(("all",))))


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
