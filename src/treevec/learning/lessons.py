"""All that is done with the pairs before a network sees them, in order."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from treevec.errors import TreevecError, quoted
from treevec.learning.calls.shape import calls_in, holds_children, name_in, short_tree, without
from treevec.learning.calls.variations import variations
from treevec.learning.comparing import in_source_order, keys_are_shuffled
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.conversions import with_conversions
from treevec.learning.grammar.copying import Copier
from treevec.learning.grammar.derivation import Derivation, Unwritable
from treevec.learning.grammar.induction import grammar_of_calls, induced_grammar, widened
from treevec.learning.grammar.recombination import recombined
from treevec.learning.grammar.rules import Grammar
from treevec.learning.sources import Pair
from treevec.tree import nodes_with_parents

HELD_OUT_SHARE, LEAST_HELD_OUT, MOST_HELD_OUT = 0.1, 10, 500
MOST_MADE, LEAST_VARIATIONS = 10_000, 3000


class Lessons:
    """A grammar, the pairs as its derivations, more pairs made from them, and a validation set."""

    def __init__(
        self,
        pairs: list[Pair],
        dev: list[Pair] | None,
        are_calls: bool,
        unordered: bool,
        chance: random.Random,
    ) -> None:
        self._are_calls, self._unsaid = are_calls, list[str]()
        self.validation, held_out, kept = _split(pairs, dev, chance)
        self._copied_in_dev = dev and len({s.wording() for s, _ in dev}) - len(self.validation)
        shaped = self._shaped(held_out + kept)
        self._copier = with_conversions(Copier.of(shaped, leaves_only=are_calls), shaped)
        self._reorders = are_calls or unordered or keys_are_shuffled([tree for _, tree in pairs])
        everything = self._ordered(shaped)
        held_out, kept = everything[: len(held_out)], everything[len(held_out) :]

        induced = grammar_of_calls if are_calls else induced_grammar
        self.grammar = grammar = induced(everything, self._copier)
        self.given = list(self._derived(kept))
        if not self.given:
            raise TreevecError("no words give the values of these trees: check the pairs, and now")
        self.aligner = Aligner(self.given)
        count = 0 if pairs[0][0].is_tree else min(3 * len(self.given), MOST_MADE)
        if are_calls:
            count = count and max(count, min(LEAST_VARIATIONS, 10 * count))
            made = list(variations(self.given, grammar, count, chance))
        else:
            made = recombined(self.given, self.aligner, count, chance)
            self.grammar = widened(grammar, [tree for _, tree in made])
            if self.grammar != grammar:
                self.given = _writable(self.grammar, kept)
        self.made, self.held_out = _writable(self.grammar, made), list(self._derived(held_out))

        # The held-out pairs shaped the grammar, which must not count in their favour.
        unseeing = induced(kept, self._copier) if held_out else grammar
        unseeing = unseeing if are_calls else widened(unseeing, [tree for _, tree in made])
        self.unwritable: dict[int, Unwritable] = {}
        """Why the grammar does not allow a validation pair, by row."""
        for row, pair in enumerate(self._ordered(self._shaped(self.validation))):
            try:
                Derivation.of(unseeing, *pair)
            except Unwritable as error:
                self.unwritable[row] = error

    def described(self) -> Iterator[str]:
        copier, count = self._copier, len(self.validation)
        for parent, patterns in list(copier.converting.items())[:30]:
            forms = (copier.patterns[each].form for each in patterns)
            names = " or ".join(", ".join(copier.named.get(form, [form])) for form in forms)
            place = quoted(name_in(parent or "the root"))
            yield f"Values under {place} are read as {names}"
        if self._unsaid:
            what = "values" if self._are_calls else "pairs"
            yield (
                f"Left out {len(self._unsaid):,} {what} that their words do not give, such as for "
                f"{quoted(self._unsaid[0])}. For dates, say when the pairs were written, with now"
            )
        if self._copied_in_dev:
            yield f"{self._copied_in_dev:,} validation sources do not count: training has them"
        made = f"Training on {len(self.given):,} pairs, and {len(self.made):,} made from them"
        if not count:
            yield f"{made}. They are too few to hold any out, so no confidence will be over 0.5"
            return
        yield f"{made}; {count:,} are held out for validation"
        yield f"{len(self.unwritable) / count:.1%} of the held-out trees cannot be written"
        examples = {error.cause: error for error in self.unwritable.values()}
        for cause, trees in Counter(e.cause for e in self.unwritable.values()).most_common():
            yield f"  {trees:,} with {examples[cause]}"

    def _shaped(self, pairs: list[Pair]) -> list[Pair]:
        return [(s, short_tree(calls_in(tree))) for s, tree in pairs] if self._are_calls else pairs

    def _ordered(self, pairs: list[Pair]) -> list[Pair]:
        pairs = [(self._copier.parted(source), tree) for source, tree in pairs]
        if not self._reorders:
            return pairs
        return [(source, in_source_order(source, tree, self._copier)) for source, tree in pairs]

    def _derived(self, pairs: Iterable[Pair]) -> Iterator[Derivation]:
        """A value that no words give is left out of its call. Any other tree is left out whole."""
        for source, tree in pairs:
            try:
                yield Derivation.of(self.grammar, source, tree)
            except Unwritable:
                self._unsaid.append(source.text)
                if self._are_calls:
                    unsaid = set(_unsaid_leaves(self.grammar, (source, tree)))
                    yield Derivation.of(self.grammar, source, without(tree, unsaid))


def _split(
    pairs: list[Pair], dev: list[Pair] | None, chance: random.Random
) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """A pair for each validation source, the pairs held out, and the rest. No source is in two."""
    pairs = chance.sample(pairs, len(pairs))
    sources = {source.wording(): (source, tree) for source, tree in pairs}
    if dev:
        new = {s.wording(): (s, tree) for s, tree in dev if s.wording() not in sources}
        return chance.sample(list(new.values()), len(new)), [], pairs
    size = min(int(HELD_OUT_SHARE * len(sources)), MOST_HELD_OUT)
    chosen = chance.sample(list(sources), size * (size >= LEAST_HELD_OUT))
    held = {key: sources[key] for key in chosen}
    held_out = [pair for pair in pairs if pair[0].wording() in held]
    return list(held.values()), held_out, [pair for pair in pairs if pair[0].wording() not in held]


def _writable(grammar: Grammar, pairs: list[Pair]) -> list[Derivation]:
    found = []
    for pair in pairs:
        with suppress(Unwritable):
            found.append(Derivation.of(grammar, *pair))
    return found


def _unsaid_leaves(grammar: Grammar, pair: Pair) -> Iterator[int]:
    index = grammar.copier.index(pair[0])
    for number, (label, _, above, _) in enumerate(nodes_with_parents(pair[1])):
        if above is not None and not holds_children(label):
            (patterns, symbols, _), _ = grammar.places[grammar.parent(above), 0]
            is_copy = any(grammar.copier.spans(index, label, pattern) for pattern in patterns)
            if not is_copy and label not in (symbols or ()):
                yield number
