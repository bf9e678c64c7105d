"""What training showed, against which a tree and its source can look doubtful.

It keeps nothing of a word that only one source has, and keeps phrases as hashes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any
from zlib import crc32

from treevec._plumbing.hashing import utf8
from treevec.learning.calls.shape import ROOT, SCALAR, tools_called
from treevec.learning.calls.variations import CONJUNCTIONS, COURTESIES
from treevec.learning.confidence.opposites import ASKS, Cue, cues
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.derivation import Written
from treevec.networks.words import Span

LEAST_USES, LEAST_USED_SHARE = 5, 0.97
"""A word is needed if training has it this often, and its trees use it this much of the time."""

LEAST_CUED_SHARE = 0.9

LEAST_COPIED_SHARE, LEAST_SAID_SHARE = 0.7, 0.97
"""A key's values are said outright if this share of them is copied, or that has a word."""

HABIT, HABIT_OF_ASKING = 0.05, 0.25
"""A cue is usual for a tool if it is in this share of its requests."""

FLAGS = {"true", "false"}
STEM = 4  # letters, so that `sharing` says `shared`
RARE = ""  # stands for all the words that training has less often, or not at all
COPY = "\0"  # stands for a copied word or label, whichever it is
_ASKING_NOTHING = " ".join(CONJUNCTIONS + COURTESIES).split()

Family = tuple[str, ...]
"""A node's label and then its children's. A run of equal children counts as one."""


@dataclass(frozen=True)
class Experience:
    """Words are in lower case."""

    labels_for: dict[str, set[str]]  # the labels that each word has stood for
    is_needed: dict[str, bool]
    cued: set[str]  # the labels that nearly always have a word that stands for them
    families: set[Family]
    phrases: set[int]  # hashes of neighbouring words, and of each tool with its words and its cues
    said_outright: set[str] = field(default_factory=set)
    """The keys whose values are mostly copied, or nearly always have a word."""
    language: str = "en"
    flag_stems: dict[str, list[str]] = field(default_factory=dict)
    """For each flag that never varies, the starts of the words that a request needs to say it."""

    @classmethod
    def of(
        cls, pairs: Sequence[Written], made: Sequence[Written], aligner: Aligner, language: str
    ) -> "Experience":
        """From the given pairs, and those that were made from them."""
        pairs = list({pair.source.wording(): pair for pair in pairs}.values())
        sources = Counter(word for pair in pairs for word in {*map(str.lower, pair.source.words)})
        private = {word for word, count in sources.items() if count == 1}
        labels_for: defaultdict[str, set[str]] = defaultdict(set)
        for pair in pairs:
            for word, label in aligner.owners(pair).items():
                labels_for[word].add(label)
        counts = Counter(word.lower() for pair in pairs for word in pair.source.words)
        common = {word for word, count in counts.items() if count >= LEAST_USES} - private
        uses, unused = Counter[str](), Counter[str]()
        for word, count in counts.items():
            uses[word if word in common else RARE] += count
        labels_for = defaultdict(set, {w: s for w, s in labels_for.items() if w not in private})
        for pair in pairs:
            for word in map(str.lower, _unused(pair, labels_for)):
                unused[word if word in common else RARE] += 1
        is_needed = {word: unused[word] <= (1 - LEAST_USED_SHARE) * n for word, n in uses.items()}
        labels = Counter(node.label for pair in pairs for node in pair.nodes if not node.span)
        uncued = Counter(label for pair in pairs for label in _uncued(pair, labels_for))
        frequent = {label: n for label, n in labels.items() if n >= LEAST_USES}
        cued = {each for each, n in frequent.items() if uncued[each] <= (1 - LEAST_CUED_SHARE) * n}
        phrases = {words for pair in (*pairs, *made) for words in _word_pairs(pair)}
        phrases.update(_phrases_with_tools(pairs, language))
        values = Counter(key for pair in pairs for _, key, _ in _values(pair))
        copied = Counter(key for pair in pairs for _, key, span in _values(pair) if span)
        guessed = Counter(key for pair in pairs for key in _guesses(pair, labels_for).values())
        said_outright = {key for key, n in values.items() if copied[key] >= LEAST_COPIED_SHARE * n}
        said_outright |= {k for k, n in values.items() if guessed[k] <= (1 - LEAST_SAID_SHARE) * n}
        return cls(
            dict(labels_for),
            {RARE: False} | is_needed,
            cued,
            {family for pair in (*pairs, *made) for family in _families(pair)},
            {_hashed(phrase) for phrase in phrases if private.isdisjoint(phrase)},
            said_outright,
            language,
            _flag_stems(pairs, private),
        )

    def left_out(self, tree: Written) -> list[str]:
        """The words that the tree does not use, although training's trees nearly always do."""
        unused = _unused(tree, self.labels_for)
        return [word for word in unused if self.is_needed.get(word.lower(), self.is_needed[RARE])]

    def made_up(self, tree: Written) -> list[str]:
        """The labels that no word stands for, although in training one nearly always does."""
        unused = map(str.lower, _unused(tree, self.labels_for))
        if any(word not in self.is_needed for word in unused):
            return []  # a rare word may be a new way to say any of them
        return [label for label in _uncued(tree, self.labels_for) if label in self.cued]

    def guesses(self, tree: Written) -> dict[int, str]:
        """In calls, the values that are not copied and have no word: by node, each one's key."""
        return _guesses(tree, self.labels_for) | self._unsaid_flags(tree)

    def unsaid(self, tree: Written) -> dict[int, str]:
        """Likewise, the values to leave out. A new word may mean true, but never a legal choice."""
        flags, guesses = FLAGS.difference(self.made_up(tree)), _guesses(tree, self.labels_for)
        return self._unsaid_flags(tree) | {
            number: key
            for number, key, _ in _values(tree)
            if not SCALAR.fullmatch(label := tree.nodes[number].label)
            or (number in guesses and key in self.said_outright and label not in flags)
        }

    def new_families(self, tree: Written) -> list[Family]:
        return [family for family in _families(tree) if family not in self.families]

    def novelty(self, tree: Written) -> float:
        """The share of the source's pairs of neighbouring words that training never showed."""
        pairs = [pair for pair in _word_pairs(tree) if pair != (COPY, COPY)]
        return sum(_hashed(pair) not in self.phrases for pair in pairs) / len(pairs)

    def new_words(self, tree: Written) -> list[str]:
        """The words outside its values that training never showed with the tools that it calls."""
        tools, words = tools_called(tree.tree), zip(tree.source.words, _wording(tree), strict=True)
        return [typed for typed, w in words if tools and w.isalpha() and not self._has(tools, w)]

    def opposites(self, tree: Written) -> list[Cue]:
        """The cues that training never showed with the tools that it calls."""
        tools, words = tools_called(tree.tree), _wording(tree)
        words[0] = tree.source.words[0].lower()  # a title may have swallowed `cancel`
        found = cues(words, self.language) if tools else ()
        new = (cue for cue in found if not self._has(tools, *cue.phrase))
        return [cue for cue in new if not self._has(tools, COPY, cue.habit or "")]

    def unused_values(self, tree: Written, conversions: tuple[str, ...]) -> list[str]:
        """The numbers in a request, and the times and dates, that its calls do not use."""
        if not tools_called(tree.tree) or tree.source.is_tree:
            return []
        used = {at for node in tree.nodes for a, b in node.spans for at in range(a, b + 1)}
        source, labels = tree.source, {node.label.strip('"') for node in tree.nodes}
        words, unused = ["", *_wording(tree), ""], []
        values = source.values(self.language, conversions)
        for first, last, _, text in values + source.values(self.language, ("number", "item")):
            # A word such as `one` may stand as training showed it, with no value meant.
            around = map(_hashed, pairwise(words[first : last + 3]))
            is_idle = words[first + 1].isalpha() and self.phrases.issuperset(around)
            span = range(first, last + 1)
            if used.isdisjoint(span) and text not in labels and not is_idle:
                unused.append(source.typed(first, last))
                used.update(span)
        return unused

    def _unsaid_flags(self, tree: Written) -> dict[int, str]:
        said = {word[:STEM] for word in _wording(tree)} if self.flag_stems else set()
        needs = ((n, key, self.flag_stems.get(key, ())) for n, key, _ in _values(tree))
        return {number: key for number, key, stems in needs if not said.issuperset(stems)}

    def _has(self, tools: list[str], *words: str) -> bool:
        return any(_hashed((COPY + tool, *words)) in self.phrases for tool in tools)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Experience":
        return cls(
            {word: set(labels) for word, labels in stored["labels_for"].items()},
            stored["is_needed"],
            set(stored["cued"]),
            set(map(tuple, stored["families"])),
            set(stored["phrases"] if "phrases" in stored else map(_hashed, stored["word_pairs"])),
            set(stored.get("said_outright", ())),
            stored.get("language", "en"),
            stored.get("flag_stems", {}),
        )


def _hashed(phrase: Iterable[str]) -> int:
    return crc32(utf8("\1".join(phrase)))


def _phrases_with_tools(pairs: Sequence[Written], language: str) -> Iterator[tuple[str, ...]]:
    requests, habits = Counter[str](), Counter[tuple[str, str]]()
    for pair in pairs:
        for tool in {COPY + name for name in tools_called(pair.tree)}:
            found = list(cues(words := _wording(pair), language))
            yield from ((tool, word) for word in (*words, *_ASKING_NOTHING))
            yield from ((tool, *cue.phrase) for cue in found)
            requests[tool] += 1
            habits.update({(tool, cue.habit) for cue in found if cue.habit})
    for (tool, habit), count in habits.items():
        if count >= (HABIT_OF_ASKING if habit == ASKS else HABIT) * requests[tool]:
            yield tool, COPY, habit


def _flag_stems(pairs: Sequence[Written], private: set[str]) -> dict[str, list[str]]:
    """A flag that all of a tool's calls set alike has no contrast from which to learn its word.

    So it needs the words of its name that most requests have, or else those that all have.
    """
    calls = [(call, p) for p in pairs if p.tree.label == ROOT for call in p.tree.children]
    uses = Counter(call.label for call, _ in calls)
    settings: defaultdict[str, list[tuple[str, str, Written]]] = defaultdict(list)
    for call, pair in calls:
        for key in call.children:
            settings[key.label].append((call.label, key.children[0].label, pair))
    stems = {}
    for flag, rows in settings.items():
        tools, values, requests = zip(*rows, strict=True)
        is_in_all = len(rows) == sum(uses[tool] for tool in {*tools})
        if is_in_all and len({*values}) == 1 and values[0] in FLAGS:
            worded = ({word[:STEM] for word in {*_wording(each)} - private} for each in requests)
            counts = Counter(stem for own in worded for stem in own)
            own_name = _name_stems(flag) - _name_stems(*tools)
            named = [stem for stem in own_name if 2 * counts[stem] > len(rows)]
            always = [s for s, count in counts.items() if count == len(rows) and s.isalpha()]
            stems[flag] = sorted(named or always)
    return stems


def _name_stems(*names: str) -> set[str]:
    return {part[:STEM].lower() for name in names for part in re.findall(r"[A-Z]?[a-z]{2,}", name)}


def _values(tree: Written) -> Iterator[tuple[int, str, Span | None]]:
    """In calls, each leaf's number, the label of its key or array, and its span."""
    if tree.tree.label == ROOT:
        for number, (node, parent) in enumerate(zip(tree.nodes, tree.parents(), strict=True)):
            if not node.is_inner:
                yield number, tree.nodes[parent].label, node.span


def _guesses(tree: Written, labels_for: dict[str, set[str]]) -> dict[int, str]:
    cued = {label for word in tree.source.words for label in labels_for.get(word.lower(), ())}
    return {n: key for n, key, span in _values(tree) if not (span or tree.nodes[n].label in cued)}


def _unused(tree: Written, labels_for: dict[str, set[str]]) -> Iterator[str]:
    """The words that are not copied, and for which the tree has no label."""
    copied = tree.copied_places()
    labels = Counter(node.label for node in tree.nodes if not node.span)
    seen = Counter[str]()
    for place, word in enumerate(tree.source.words):
        if place not in copied:
            seen[key := word.lower()] += 1
            if seen[key] > sum(labels[label] for label in labels_for.get(key, ())):
                yield word


def _uncued(tree: Written, labels_for: dict[str, set[str]]) -> Iterator[str]:
    """The labels that are not copied, and that no word of the source can stand for."""
    words = map(str.lower, tree.source.words)
    cues = Counter(label for word in words for label in labels_for.get(word, ()))
    return (Counter(node.label for node in tree.nodes if not node.span) - cues).elements()


def _families(tree: Written) -> Iterator[Family]:
    names = [COPY if node.span else node.label for node in tree.nodes]
    children: defaultdict[int, list[str]] = defaultdict(list)
    for node, name, parent in zip(tree.nodes[1:], names[1:], tree.parents()[1:], strict=True):
        children[parent].append(name if node.is_inner else COPY)
    if tree.tree.label == ROOT:  # calls and keys come in any order, and the grammar knows which
        return
    for parent, below in children.items():
        yield names[parent], *(name for name, _ in groupby(below))


def _word_pairs(tree: Written) -> Iterator[tuple[str, ...]]:
    return pairwise(["", *_wording(tree), ""])


def _wording(tree: Written) -> list[str]:
    """The words, with COPY for each copied value, since a value can be anything.

    Leaves right under the root stay as they are: where a tree holds every word, as in TOP, those
    are the wording of the request.
    """
    words = [word.lower() for word in tree.source.words]
    for node, parent in zip(tree.nodes, tree.parents(), strict=True):
        if node.span and (parent != 0 or tree.source.is_tree):
            first, last = node.span
            words[first : last + 1] = [COPY] * (last + 1 - first)
    return words
