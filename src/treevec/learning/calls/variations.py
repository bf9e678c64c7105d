"""More requests to train on, made from the given ones.

A network that has seen only those would recall their values, count on their length, fill in every
argument that they always give, and make one call where two are asked for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from treevec.learning.calls.shape import ROOT, without
from treevec.learning.grammar.derivation import Node, Written
from treevec.learning.grammar.rules import Grammar
from treevec.learning.sources import MOST_WORDS, Pair, Utterance
from treevec.learning.values import CONVERSIONS
from treevec.networks.words import Words
from treevec.tree import Tree, from_layout

JOINED, NO_CALL = 0.25, 0.15  # the shares of the new requests that join two, and that have no call

SWAPPED, DROPPED = 0.5, 0.1
"""The chances that a value is swapped for another, and that it is left unsaid."""

STRANGE_VALUE, STRANGE_TEXT = 0.3, 0.12
"""The chances that the other is not one of its own key's: if it is computed, and if copied."""

RETYPED, POLITE = 0.25, 0.15
"""The chances that a request is typed in the other style, and that it is put politely."""

JOINTS = [" ", " ", " ", ". ", ", "]

# These three are for English.
CONJUNCTIONS = [" and ", " and ", " and then ", ", and ", ", then ", " and also "]
COURTESIES = ["please {}", "{} please", "{}, thanks", "can you {}", "could you please {}", "hey {}"]
SAYINGS = {
    "number": "seven hundred and twenty|forty-five|two thousand and one|a dozen|1,250|.50|-47|+5",
    "time": "half past five|ten to six in the morning|4:07 am|noon|seven thirty pm|9 o'clock|18:05",
    "date": "today|the day after tomorrow|next Friday|June 3rd|the 21st of May, 2031|2030-01-09",
    "datetime": "tomorrow at half past five|9 am on the 21st of May|next Friday at 4:07 pm|noon",
    "duration": "an hour and a half|twenty-five minutes|2 hours and 15 minutes|90 seconds|3 days",
}


def variations(
    pairs: Sequence[Written], grammar: Grammar, count: int, chance: Random
) -> Iterator[Pair]:
    varied, is_english = _Variations(pairs, grammar, chance), grammar.copier.language == "en"
    calling = [pair for pair in pairs if pair.tree.children]
    silent = [pair for pair in pairs if not pair.tree.children]
    single = [pair for pair in calling if len(pair.tree.children) == 1]
    for _ in range(count if calling else 0):
        draw = chance.random()
        if draw < JOINED and single:
            one, other = chance.choices(single, k=2)
            (text, tree), (more, second) = varied.of(one), varied.of(other)
            # With no conjunction, the same tool twice would look like a change of mind.
            is_same = is_english and tree.children[0].label == second.children[0].label
            joint = chance.choice(CONJUNCTIONS * is_english + JOINTS * (not is_same))
            text = (text if joint == " " else text.rstrip(".?! ")) + joint + more
            tree = Tree(ROOT, [*tree.children, *second.children])
        elif draw > 1 - NO_CALL and silent:
            one, other = chance.choices(silent, k=2)
            text, tree = varied.off_topic(one, other), one.tree
        else:
            text, tree = varied.of(one := chance.choice(calling))
        if is_english and chance.random() < POLITE:
            text = chance.choice(COURTESIES).format(text.rstrip(".?! "))
        if 0 < len(words := Words.split(text)) <= MOST_WORDS:
            yield grammar.copier.parted(Utterance.at(words, one.source.now)), tree


class _Variations:
    def __init__(self, pairs: Sequence[Written], grammar: Grammar, chance: Random) -> None:
        self._grammar, self._copier, self._chance = grammar, grammar.copier, chance
        self._donors: defaultdict[str | int, list[tuple[str, int]]] = defaultdict(list)
        """The words and patterns of the values, by key and by pattern."""
        self._recased = set[str]()  # the keys whose values are not always as typed
        for pair in pairs:
            for node, parent in zip(pair.nodes, pair.parents(), strict=True):
                if node.span:
                    key, pattern = pair.nodes[parent].label, self._pattern(node)
                    for under in key, pattern:
                        self._donors[under].append((pair.source.typed(*node.span), pattern))
                    if self._copier.patterns[pattern].form != "typed":
                        self._recased.add(key)

    def of(self, pair: Written) -> tuple[str, Tree]:
        source, chance, parents = pair.source, self._chance, pair.parents()
        text, labels = source.text, [node.label for node in pair.nodes]
        arities = pair.tree.preorder()[1]
        spans = [(span, n) for n, node in enumerate(pair.nodes) for span in node.spans]
        copied, dropped = pair.copied_places(), set[int]()
        for (first, last), number in sorted(spans, reverse=True):
            node, key, draw = pair.nodes[number], labels[parents[number]], chance.random()
            overlaps = sum(a <= last and first <= b for (a, b), _ in spans)
            if len(node.spans) > 1 or overlaps > 1 or draw > SWAPPED + DROPPED:
                continue
            if draw < DROPPED and arities[parents[number]] == 1:
                # The word that leads up to a value, such as `to`, mostly goes with it.
                first -= first > 1 and first - 1 not in copied and chance.random() < 0.7
                words = ""
                dropped.add(number)
            else:
                words, pattern = self._donor(key, self._pattern(node))
                alone = Utterance.at(Words.split(words), source.now)
                label = self._copier.label(alone, (0, len(alone) - 1), pattern) if alone else ""
                if not label:
                    continue
                labels[number] = label
            text = text[: source.starts[first]] + words + text[source.end(last) :]
        if (is_retyped := chance.random() < RETYPED) and text.islower():
            text = text[:1].upper() + text[1:] + chance.choice(".?")
        elif is_retyped:
            text = text.lower().rstrip(".?! ")
            for number, node in enumerate(pair.nodes):
                if node.span and labels[parents[number]] not in self._recased:
                    labels[number] = labels[number].lower()
        return text, without(from_layout(tuple(labels), arities), dropped)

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

    def _donor(self, key: str, pattern: int) -> tuple[str, int]:
        chance, kind = self._chance, CONVERSIONS.get(self._copier.patterns[pattern].form)
        if chance.random() > (STRANGE_VALUE if kind else STRANGE_TEXT):
            return chance.choice(self._donors[key])
        if chance.random() < 0.6 or (kind and self._copier.language != "en"):
            return chance.choice(self._donors[pattern])
        if kind:
            return chance.choice(SAYINGS[kind].split("|")), pattern
        return " ".join(words for words, _ in chance.choices(self._donors[key], k=2)), pattern

    def _pattern(self, node: Node) -> int:
        return self._grammar.copying(node.action)[0]
