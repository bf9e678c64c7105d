"""What training showed, against which a tree and its source can look doubtful."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.derivation import Derivation

LEAST_USES, LEAST_USED_SHARE = 5, 0.97
"""A word is needed if training has it this often, and its trees use it this much of the time."""

LEAST_CUED_SHARE = 0.9

RARE = ""
"""Stands for all the words that training has less often, or not at all."""

COPY = "\0"
"""Stands for a copied word or label, whichever it is."""

Family = tuple[str, ...]
"""A node's label and then its children's. A run of equal children counts as one."""


@dataclass(frozen=True)
class Experience:
    """Words are in lower case."""

    labels_for: dict[str, set[str]]
    """The labels that each word has stood for."""
    is_needed: dict[str, bool]
    cued: set[str]
    """The labels that nearly always have a word that stands for them."""
    families: set[Family]
    word_pairs: set[tuple[str, ...]]

    @classmethod
    def of(
        cls, pairs: Sequence[Derivation], recombined: Sequence[Derivation], aligner: Aligner
    ) -> "Experience":
        labels_for: defaultdict[str, set[str]] = defaultdict(set)
        for pair in pairs:
            for word, label in aligner.owners(pair).items():
                labels_for[word].add(label)
        counts = Counter(word.lower() for pair in pairs for word in pair.source.words)
        uses, unused = Counter[str](), Counter[str]()
        for word, count in counts.items():
            uses[word if count >= LEAST_USES else RARE] += count
        for pair in pairs:
            for word in map(str.lower, _unused(pair, labels_for)):
                unused[word if counts[word] >= LEAST_USES else RARE] += 1
        is_needed = {word: unused[word] <= (1 - LEAST_USED_SHARE) * n for word, n in uses.items()}
        labels = Counter(node.label for pair in pairs for node in pair.nodes if not node.span)
        uncued = Counter(label for pair in pairs for label in _uncued(pair, labels_for))
        cued = {
            label
            for label, count in labels.items()
            if count >= LEAST_USES and uncued[label] <= (1 - LEAST_CUED_SHARE) * count
        }
        return cls(
            dict(labels_for),
            {RARE: False} | is_needed,
            cued,
            {family for pair in (*pairs, *recombined) for family in _families(pair)},
            {words for pair in (*pairs, *recombined) for words in _word_pairs(pair)},
        )

    def left_out(self, tree: Derivation) -> list[str]:
        """The words that the tree does not use, although training's trees nearly always do."""
        unused = _unused(tree, self.labels_for)
        return [word for word in unused if self.is_needed.get(word.lower(), self.is_needed[RARE])]

    def made_up(self, tree: Derivation) -> list[str]:
        """The labels that no word stands for, although in training one nearly always does."""
        unused = map(str.lower, _unused(tree, self.labels_for))
        if any(word not in self.is_needed for word in unused):
            return []  # a rare word may be a new way to say any of them
        return [label for label in _uncued(tree, self.labels_for) if label in self.cued]

    def new_families(self, tree: Derivation) -> list[Family]:
        return [family for family in _families(tree) if family not in self.families]

    def novelty(self, tree: Derivation) -> float:
        """The share of the source's pairs of neighbouring words that training never showed."""
        pairs = [pair for pair in _word_pairs(tree) if pair != (COPY, COPY)]
        return sum(pair not in self.word_pairs for pair in pairs) / len(pairs)

    def stored(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {
            "labels_for": {
                word: sorted(labels) for word, labels in sorted(self.labels_for.items())
            },
            "is_needed": self.is_needed,
            "cued": sorted(self.cued),
            "families": sorted(self.families),
            "word_pairs": sorted(self.word_pairs),
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Experience":
        return cls(
            {word: set(labels) for word, labels in stored["labels_for"].items()},
            stored["is_needed"],
            set(stored["cued"]),
            set(map(tuple, stored["families"])),
            set(map(tuple, stored["word_pairs"])),
        )


def _unused(tree: Derivation, labels_for: dict[str, set[str]]) -> Iterator[str]:
    """The words that are not copied, and for which the tree has no label."""
    copied = tree.copied_places()
    labels = Counter(node.label for node in tree.nodes if not node.span)
    seen = Counter[str]()
    for place, word in enumerate(tree.source.words):
        if place not in copied:
            seen[key := word.lower()] += 1
            if seen[key] > sum(labels[label] for label in labels_for.get(key, ())):
                yield word


def _uncued(tree: Derivation, labels_for: dict[str, set[str]]) -> Iterator[str]:
    """The labels that are not copied, and that no word of the source can stand for."""
    words = map(str.lower, tree.source.words)
    cues = Counter(label for word in words for label in labels_for.get(word, ()))
    return (Counter(node.label for node in tree.nodes if not node.span) - cues).elements()


def _families(tree: Derivation) -> Iterator[Family]:
    names = [COPY if node.span else node.label for node in tree.nodes]
    children: defaultdict[int, list[str]] = defaultdict(list)
    for node, name, parent in zip(tree.nodes[1:], names[1:], tree.parents()[1:], strict=True):
        children[parent].append(name if node.is_inner else COPY)
    for parent, below in children.items():
        yield names[parent], *(name for name, _ in groupby(below))


def _word_pairs(tree: Derivation) -> Iterator[tuple[str, ...]]:
    """Neighbouring words, with COPY for each copied value, since a value can be anything.

    Leaves right under the root stay as they are: where a tree holds every word, as in TOP, those
    are the wording of the request.
    """
    words = [word.lower() for word in tree.source.words]
    for node, parent in zip(tree.nodes, tree.parents(), strict=True):
        if node.span and (parent != 0 or tree.source.is_tree):
            first, last = node.span
            words[first : last + 1] = [COPY] * (last + 1 - first)
    return pairwise(["", *words, ""])
