"""More requests to train on, made from the given ones.

A network that has seen only those would recall their values, fill in every argument that they
always give, and make one call where two are asked for.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from treevec.learning.calls.shape import KEY, ROOT
from treevec.learning.grammar.derivation import Node, Written
from treevec.learning.grammar.rules import Grammar
from treevec.learning.sources import MOST_WORDS, Pair, Utterance
from treevec.networks.words import Words
from treevec.tree import Tree, from_layout

JOINTS = [" ", " ", " ", ". ", ", "]

JOINED, NO_CALL = 0.25, 0.15
"""The shares of the new requests that join two, and that have no call."""

SWAPPED, DROPPED = 0.5, 0.1
"""The chances that a value is swapped for another of its key, and that it is left unsaid."""

ANY_KEY = 0.3
"""The chance that a computed value comes from any key that reads it in the same way."""

RETYPED = 0.25
"""The chance that a request is typed in the other style, so that its style says nothing."""


def variations(
    pairs: Sequence[Written], grammar: Grammar, count: int, chance: random.Random
) -> Iterator[Pair]:
    """So many pairs of a request and its calls in the short shape."""
    varied = _Variations(pairs, grammar, chance)
    calling = [pair for pair in pairs if pair.tree.children]
    silent = [pair for pair in pairs if not pair.tree.children]
    single = [pair for pair in calling if len(pair.tree.children) == 1]
    conjunctions = [" and ", " and then ", ", and "] * (grammar.copier.language == "en")
    for _ in range(count if calling else 0):
        draw = chance.random()
        if draw < JOINED and single:
            one, other = chance.choices(single, k=2)
            (text, tree), (more, second) = varied.of(one), varied.of(other)
            # With no conjunction, the same tool twice would look like a change of mind.
            is_same = tree.children[0].label == second.children[0].label
            joint = chance.choice(
                conjunctions if is_same and conjunctions else JOINTS + conjunctions
            )
            text = text + joint if joint == " " else text.rstrip(".?! ") + joint
            text, tree = text + more, Tree(ROOT, [*tree.children, *second.children])
        elif draw > 1 - NO_CALL and silent:
            one, other = chance.choices(silent, k=2)
            text, tree = varied.off_topic(one, other), one.tree
        else:
            text, tree = varied.of(one := chance.choice(calling))
        if 0 < len(words := Words.split(text)) <= MOST_WORDS:
            yield grammar.copier.parted(Utterance.at(words, one.source.now)), tree


class _Variations:
    def __init__(self, pairs: Sequence[Written], grammar: Grammar, chance: random.Random) -> None:
        self._grammar, self._chance = grammar, chance
        self._donors: defaultdict[str | int, list[tuple[str, str]]] = defaultdict(list)
        """The words and labels of the values, by key and by action."""
        for pair in pairs:
            for node, parent in zip(pair.nodes, pair.parents(), strict=True):
                if node.span:
                    donor = pair.source.typed(*node.span), node.label
                    self._donors[pair.nodes[parent].label].append(donor)
                    self._donors[node.action].append(donor)

    def of(self, pair: Written) -> tuple[str, Tree]:
        source, chance, parents = pair.source, self._chance, pair.parents()
        text, labels = source.text, [node.label for node in pair.nodes]
        spans = [(span, n) for n, node in enumerate(pair.nodes) for span in node.spans]
        copied, dropped = pair.copied_places(), set[int]()
        for (first, last), number in sorted(spans, reverse=True):
            node, key, draw = pair.nodes[number], labels[parents[number]], chance.random()
            overlaps = sum(a <= last and first <= b for (a, b), _ in spans)
            if len(node.spans) > 1 or overlaps > 1 or draw > SWAPPED + DROPPED:
                continue
            if draw < DROPPED and key.startswith(KEY):
                # The word that leads up to a value, such as `to`, mostly goes with it.
                first -= first > 1 and first - 1 not in copied and chance.random() < 0.7
                words = ""
                dropped.add(number)
            else:
                is_any = self._is_computed(node) and chance.random() < ANY_KEY
                words, labels[number] = chance.choice(self._donors[node.action if is_any else key])
            text = text[: source.starts[first]] + words + text[source.end(last) :]
        if chance.random() < RETYPED:
            if text.islower():
                text = text[:1].upper() + text[1:] + chance.choice(".?")
            else:
                text = text.lower().rstrip(".?! ")
                for number, node in enumerate(pair.nodes):
                    if node.span and not self._is_computed(node):
                        labels[number] = labels[number].lower()
        return text, without(from_layout(tuple(labels), pair.tree.preorder()[1]), dropped)

    def off_topic(self, one: Written, other: Written) -> str:
        """The start of one and the end of another, perhaps with a value, which asks nothing."""
        chance = self._chance
        first, second = (self.of(each)[0].split() for each in (one, other))
        words = first[: chance.randint(len(first) // 2, len(first))] + second[len(second) // 2 :]
        words = words if chance.random() < 0.6 else first
        if self._donors and chance.random() < 0.3:
            value, _ = chance.choice(chance.choice(list(self._donors.values())))
            words.insert(chance.randint(len(words) // 2, len(words)), value)
        return " ".join(words)

    def _is_computed(self, node: Node) -> bool:
        return self._grammar.copier.converts(self._grammar.copying(node.action)[0])


def without(tree: Tree, leaves: set[int]) -> Tree:
    """A short tree without the leaves that have these numbers, and their keys."""
    built: list[Tree | None] = []
    for number, (label, arity) in reversed(list(enumerate(zip(*tree.preorder(), strict=True)))):
        children = [child for _ in range(arity) if (child := built.pop()) is not None]
        is_gone = number in leaves or (label.startswith(KEY) and not children)
        built.append(None if is_gone else Tree(label, children))
    assert built[0] is not None
    return built[0]
