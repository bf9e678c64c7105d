"""Two baselines for pairs that need no network: a CRF for slots, and the nearest training pair."""

import re
import tempfile
from collections import Counter
from itertools import groupby

import numpy as np
import pycrfsuite
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from words import Words

from treevec import Tree


def tfidf():
    return TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)


def function_call(tree):
    """The name and the (slot, value) pairs of {"name": ..., "arguments": {...}}, or None."""
    if [child.label for child in tree.children] != ["name", "arguments"]:
        return None
    slots = [(slot.label, slot.children[0].label[1:-1]) for slot in tree.at((1, 0)).children]
    return tree.at((0, 0)).label, slots


def flat_parse(tree):
    """The intent and the (slot, words) pairs of a TOP parse. Nested slots are out of its reach."""
    slots = [child for child in tree.children if child.children]
    return tree.label, [
        (slot.label, " ".join(node.label for _, node in slot.walk() if not node.children))
        for slot in slots
    ]


def named_ancestor(tree, path):
    """The nearest label above a node that has a letter in it."""
    labels = (tree.at(path[:depth]).label for depth in reversed(range(len(path))))
    return next((label for label in labels if any(map(str.isalpha, label))), tree.label)


def copies(words, tree):
    """The number, path and span of each leaf that is words of the source, perhaps in quotes."""
    spans = {
        words.typed(first, last).lower(): (first, last)
        for first in reversed(range(len(words)))
        for last in range(first, min(first + 12, len(words)))
    }
    for number, (path, node) in enumerate(tree.walk()):
        if not node.children and (span := spans.get(node.label.strip("\"'").lower())):
            yield number, path, span


class SlotCRF:
    """A linear SVM finds the intent, and a CRF that is told the intent tags the slots."""

    @staticmethod
    def suits(tree):
        return function_call(tree) is not None or tree.label.startswith("IN:")

    def fit(self, sources, trees):
        self.is_json = function_call(trees[0]) is not None
        frames = list(map(function_call if self.is_json else flat_parse, trees))
        self.vectorizer = tfidf()
        intents = [intent for intent, _ in frames]
        self.intents = LinearSVC().fit(self.vectorizer.fit_transform(sources), intents)
        settings = {"c1": 0.02, "c2": 0.02, "max_iterations": 60}
        trainer = pycrfsuite.Trainer(verbose=False, params=settings)
        for source, (intent, slots) in zip(sources, frames, strict=True):
            words = self._split(source)
            trainer.append(self._features(words, intent), self._tags(words, slots))
        with tempfile.NamedTemporaryFile() as file:
            trainer.train(file.name)
            self.tagger = pycrfsuite.Tagger()
            self.tagger.open(file.name)
        return self

    def predict(self, sources):
        intents = self.intents.predict(self.vectorizer.transform(sources)).tolist()
        return list(map(self._tree, map(self._split, sources), intents))

    def _split(self, source):
        return Words(source) if self.is_json else Words(source, r"\S+")

    def _tree(self, words, intent):
        runs = []  # [slot or None, first word, last word]
        for place, tag in enumerate(self.tagger.tag(self._features(words, intent))):
            if tag[0] == "I" and runs and runs[-1][0] == tag[2:]:
                runs[-1][2] = place
            else:
                runs.append([tag[2:] or None, place, place])
        if self.is_json:
            slots = [Tree(slot, [Tree(f'"{words.typed(*span)}"')]) for slot, *span in runs if slot]
            return Tree(
                "{}", [Tree("name", [Tree(intent)]), Tree("arguments", [Tree("{}", slots)])]
            )
        leaves = [[*map(Tree, words.typed(*span).split())] for _, *span in runs]
        parts = zip(runs, leaves, strict=True)
        return Tree(intent, [Tree(run[0], own) if run[0] else own[0] for run, own in parts])

    @staticmethod
    def _tags(words, slots):
        tags, at = ["O"] * len(words), 0
        for slot, value in slots:
            found = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)").search(words.text, at)
            if found:
                at = found.end()
                inside = [p for p, start in enumerate(words.starts) if found.start() <= start < at]
                for place in inside:
                    tags[place] = ("B-" if place == inside[0] else "I-") + slot
        return tags

    @staticmethod
    def _features(words, intent):
        lower = ["<s>", "<s>", *map(str.lower, words.words), "</s>", "</s>"]
        shapes = ["", *(f"{w[0].isupper()}{w.isupper()}{w.isdigit()}" for w in words.words), ""]
        return [
            [
                intent,
                *(f"{offset} {lower[at + offset]}" for offset in range(5)),
                *(f"{intent} {offset} {lower[at + offset]}" for offset in (1, 2)),
                *(
                    f"pair {offset} {lower[at + offset]} {lower[at + offset + 1]}"
                    for offset in range(4)
                ),
                *(f"shape {offset} {shapes[at + offset]}" for offset in range(3)),
                f"start {lower[at + 2][:3]}",
                f"end {lower[at + 2][-3:]}",
            ]
            for at in range(len(words))
        ]


class NearestPair:
    """The tree of the nearest training source by TF-IDF, with its copied values swapped.

    A value is a word that training mostly copies. Values are masked for the
    search, which prefers a source with as many runs of them, and each run replaces its counterpart.
    A value that always stands under the same labels, as a state's name does, is masked by those.
    """

    def fit(self, sources, trees):
        self.pairs, copied, kinds = list(zip(map(Words, sources), trees, strict=True)), {}, {}
        recased = []
        for words, tree in self.pairs:
            places = set()
            for _, path, (first, last) in copies(words, tree):
                places.update(range(first, last + 1))
                recased.append(words.typed(first, last) not in tree.at(path).label)
                for word in words.words[first : last + 1]:
                    kinds.setdefault(word.lower(), Counter())[named_ancestor(tree, path)] += 1
            for place, word in enumerate(words.words):
                copied.setdefault(word.lower(), []).append(place in places)
        self.cased = str.lower if np.mean(recased or [0]) > 0.1 else str
        self.is_value = {word: np.mean(uses) >= 0.5 for word, uses in copied.items()}
        once = [(word[0].isdigit(), uses[0]) for word, uses in copied.items() if len(uses) == 1]
        self.new_is_value = {
            is_number: np.mean([use for kind, use in once if kind == is_number] or [1]) >= 0.5
            for is_number in (False, True)
        }
        self.kinds = {
            word: re.sub(r"\W", "", max(counts, key=counts.get))
            for word, counts in kinds.items()
            if max(counts.values()) >= 0.7 * counts.total() and not word[0].isdigit()
        }
        self.vectorizer = tfidf()
        self.known = self.vectorizer.fit_transform(self._masked(words) for words, _ in self.pairs)
        self.lengths = [self._lengths(words) for words, _ in self.pairs]
        return self

    def predict(self, sources):
        split = list(map(Words, sources))
        similarities = (
            self.vectorizer.transform(map(self._masked, split)) @ self.known.T
        ).toarray()
        rows = (
            np.argmax(row + self._fit_of_runs(words))
            for row, words in zip(similarities, split, strict=True)
        )
        return [
            self._swapped(words, *self.pairs[row]) for words, row in zip(split, rows, strict=True)
        ]

    def _is_value(self, word):
        return bool(self.is_value.get(word, self.new_is_value[word[0].isdigit()]))

    def _fit_of_runs(self, words):
        """For each training source: 1 if it has as many runs, and more if they are as long."""
        own = self._lengths(words)
        return np.array([(len(each) == len(own)) + 0.3 * (each == own) for each in self.lengths])

    def _lengths(self, words):
        return [last - first for first, last in self._runs(words)]

    def _runs(self, words):
        marks = "".join("-v"[self._is_value(word.lower())] for word in words.words)
        return [(run.start(), run.end() - 1) for run in re.finditer("v+", marks)]

    def _masked(self, words):
        if all(self.is_value.values()):
            return words.text
        lower = map(str.lower, words.words)
        kept = (
            "is_" + self.kinds.get(word, "") if self._is_value(word) else word for word in lower
        )
        return " ".join(word for word, _ in groupby(kept))

    def _swapped(self, words, nearest, tree):
        labels, arities = map(list, tree.preorder())
        runs = list(zip(self._runs(nearest), self._runs(words), strict=False))
        for node, _, span in copies(nearest, tree):
            for old, new in runs:
                if old[0] <= span[0] <= old[1]:
                    moved = tuple(min(at - old[0] + new[0], new[1]) for at in span)
                    value = self.cased(words.typed(*(new if span == old else moved)))
                    labels[node] = labels[node].replace(labels[node].strip("\"'"), value)
        return Tree.from_preorder(labels, arities)
