"""Which words each node of a tree stands for.

A copied node stands for its span. The other words are shared out among the other nodes by IBM
model 1 (Brown et al. 1993), in which each word comes from one of its tree's labels, or from none.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from treevec.learning.grammar.derivation import Written

Bags = tuple[tuple[str, ...], tuple[str, ...]]

ROUNDS = 8
NONE_WEIGHT = 2
"""Before anything is learned, a word comes from no label this many times as often as from one."""

LEAST_POSTERIOR = 0.4
LEAST_LIFT = 1.5
"""A word must make its label at least this many times as likely as it is in any tree."""


class Aligner:
    def __init__(self, derivations: Sequence[Written]) -> None:
        bags = Counter(map(_bags, derivations))
        self._chances = _model_one(bags)
        words, labels, together = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for (bag, own), count in bags.items():
            words.update(dict.fromkeys(bag, count))
            labels.update(dict.fromkeys(own, count))
            together.update({(word, label): count for word in bag for label in own})
        self._likelier = {
            (word, label)
            for (word, label), count in together.items()
            if count / words[word] >= LEAST_LIFT * labels[label] / len(derivations)
        }

    def owners(self, derivation: Written) -> dict[str, str]:
        """For words that are not copied, in lower case, the label that each stands for, if any."""
        (words, labels), found = _bags(derivation), {}
        for word in words if labels else ():
            chances = {label: self._chances[word, label] for label in labels}
            label = max(chances, key=chances.__getitem__)
            total = sum(chances.values()) + NONE_WEIGHT * self._chances[word, None]
            if chances[label] >= LEAST_POSTERIOR * total and (word, label) in self._likelier:
                found[word] = label
        return found

    def places(self, derivation: Written) -> list[set[int]]:
        """For each node in preorder, the places of its own words."""
        copied, owners = derivation.copied_places(), self.owners(derivation)
        free: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, word in enumerate(map(str.lower, derivation.source.words)):
            if place not in copied and word in owners:
                free[owners[word]][word].append(place)

        nodes, parents = derivation.nodes, derivation.parents()
        own: list[set[int]] = [set() for _ in nodes]
        below: list[set[int]] = [set() for _ in nodes]
        for number in reversed(range(len(nodes))):
            if span := nodes[number].span:
                own[number].update(range(span[0], span[1] + 1))
            else:
                # Of a repeated word, a node takes the one nearest to the words below it.
                start = min(below[number], default=len(derivation.source))
                for places in filter(None, free[nodes[number].label].values()):
                    places.remove(nearest := min(places, key=lambda place: abs(place - start)))
                    own[number].add(nearest)
            below[parents[number]] |= below[number] | own[number]
        return own


def _bags(derivation: Written) -> Bags:
    """The words that are not copied, and the labels that are not."""
    copied = derivation.copied_places()
    words = {w.lower() for place, w in enumerate(derivation.source.words) if place not in copied}
    labels = {node.label for node in derivation.nodes if not node.span}
    return tuple(sorted(words)), tuple(sorted(labels))


def _model_one(bags: Counter[Bags]) -> dict[tuple[str, str | None], float]:
    """The chance of each word given each label, by expectation maximisation."""
    links: dict[tuple[str, str | None], int] = {}
    uses = ((word, labels, count) for (words, labels), count in bags.items() for word in words)
    rows = [
        (use, links.setdefault((word, label), len(links)), count, weight)
        for use, (word, labels, count) in enumerate(uses)
        for label, weight in ({None: NONE_WEIGHT} | dict.fromkeys(labels, 1)).items()
    ]
    use, link, count, prior = np.array(rows, np.int64).reshape(-1, 4).T
    numbers: dict[str | None, int] = {}
    label = np.array([numbers.setdefault(label, len(numbers)) for _, label in links], np.int64)
    chances = np.ones(len(links))
    for _ in range(ROUNDS):
        weights = chances[link] * prior
        expected = np.bincount(link, count * weights / np.bincount(use, weights)[use])
        chances = expected / np.bincount(label, expected)[label]
    return dict(zip(links, chances.tolist(), strict=True))
