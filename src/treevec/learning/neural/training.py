"""From pairs to a `Model`: hold some out, learn the grammar, recombine, train, and calibrate."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from treevec._plumbing.parallel import batches
from treevec.learning.comparing import are_same, in_source_order, interval
from treevec.learning.confidence.experience import Experience
from treevec.learning.confidence.judge import Judge
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.copying import Copier
from treevec.learning.grammar.derivation import Derivation, Unwritable
from treevec.learning.grammar.induction import induced_grammar, widened
from treevec.learning.grammar.recombination import recombined
from treevec.learning.grammar.rules import Grammar
from treevec.learning.model import Model, ranked
from treevec.learning.neural.network import Network, PointerSizes
from treevec.learning.search.candidates import Candidate, HeadScores, Search
from treevec.learning.sources import Pair
from treevec.networks.encoder import EncoderSizes, WordEncoder
from treevec.networks.features import Features
from treevec.networks.reading import Input
from treevec.networks.training import Trainer, report, shuffled_batches
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained


@dataclass(frozen=True)
class Recipe:
    """The default sizes and effort."""

    encoder: EncoderSizes
    rate: float
    batch: int
    passes: int
    least_steps: int
    most_steps: int
    most_words: int
    """In all the steps together."""

    def steps(self, pairs: Sequence[Derivation]) -> int:
        words = self.batch * min(fmean(len(pair.source) for pair in pairs), WORDS_PER_ROW)
        most = min(self.most_steps, int(self.most_words / words))
        return min(max(self.passes * len(pairs) // self.batch, self.least_steps), most)


FROM_SCRATCH = Recipe(EncoderSizes(64, 3, 128, 1, 0.15), 4e-3, 32, 40, 300, 2500, 1_200_000)
ON_PRETRAINED = Recipe(EncoderSizes(96, 3, 128, 1, 0.1), 3e-3, 16, 20, 300, 1500, 340_000)

WEIGHT_DECAY = 0.05
WORDS_PER_ROW = 40
"""A batch of longer sources has fewer of them."""

HELD_OUT_SHARE, LEAST_HELD_OUT, MOST_HELD_OUT = 0.1, 10, 500
VALIDATE_AT, HELD_OUT_REPEATS = 0.85, 3
"""Held-out pairs are scored when this share of training is over. Then they are trained on too, a
few times in each pass, since only they may show some word or label."""

RECOMBINED_SHARE, MOST_RECOMBINED = 0.3, 10_000
TRAINING_TIME, VALIDATION_TIME = 0.85, 0.1
"""Each gets this share of the time that remains when training starts."""

ALL_HEADS = HeadScores(0.25, 0.5, 0.25)
POINTER_LEADS, NO_POINTER = HeadScores(0.5, 0.4, 0.1), HeadScores(0, 0.7, 0.3)
POINTER_SUFFICES = 0.98
"""If ranking by the pointer head gets this share right, it leads. Validation cannot show how
much better it carries over to new structures."""


@dataclass(frozen=True)
class Settings:
    steps: int | None
    seed: int
    unordered: bool
    deadline: float
    """By `time.monotonic`."""
    format: str | None
    progress: bool


class Training:
    """One run. Making it does all that comes before the first step."""

    def __init__(self, pairs: list[Pair], dev: list[Pair] | None, settings: Settings) -> None:
        self._settings, self._chance = settings, random.Random(settings.seed)
        pairs = self._chance.sample(pairs, len(pairs))
        if settings.unordered:
            copier = Copier.of(pairs)
            pairs, dev = _in_source_order(pairs, copier), dev and _in_source_order(dev, copier)
        size = 0 if dev else min(int(HELD_OUT_SHARE * len(pairs)), MOST_HELD_OUT)
        size = size if size >= LEAST_HELD_OUT else 0
        self._validation = self._chance.sample(dev, len(dev)) if dev else pairs[:size]

        grammar = induced_grammar(pairs)
        given = [Derivation.of(grammar, *pair) for pair in pairs[size:]]
        self._aligner = Aligner(given)
        count = 0 if pairs[0][0].is_tree else min(3 * len(given), MOST_RECOMBINED)
        made = recombined(given, self._aligner, count, self._chance)
        self._grammar = widened(grammar, [tree for _, tree in made])
        if self._grammar != grammar:
            given = [Derivation.of(self._grammar, *pair) for pair in pairs[size:]]
        self._given, self._recombined = given, _writable(self._grammar, made)
        self._held_out = [Derivation.of(self._grammar, *pair) for pair in pairs[:size]]

        # The held-out pairs shaped the grammar, which must not count in their favour.
        unseeing = induced_grammar(pairs[size:]) if size else grammar
        unseeing = widened(unseeing, [tree for _, tree in made])
        self._unwritable = _unwritable(unseeing, self._validation)

    def model(self, pretrained: "Pretrained | None", device: torch.device) -> Model:
        """Train, and report how well it went."""
        settings, recipe = self._settings, ON_PRETRAINED if pretrained else FROM_SCRATCH
        self._report_start()
        pairs = self._given + self._held_out
        ratios = np.array([pair.tree.size / len(pair.source) for pair in pairs])
        sizes = replace(recipe.encoder, reads_trees=pairs[0].source.is_tree)
        encoder = WordEncoder(sizes, Features.of(pair.source for pair in pairs), pretrained)
        network = Network(encoder, self._grammar, _pointer_sizes(pairs, ratios)).to(device)
        experience = Experience.of(self._given, self._recombined, self._aligner)
        most_nodes = max(pair.tree.size for pair in pairs)
        search = Search(network, experience, most_nodes, float(ratios.max()))

        steps = settings.steps or recipe.steps(pairs)
        seconds = settings.deadline - time.monotonic()
        trainer = Trainer(network, steps, recipe.rate, WEIGHT_DECAY, TRAINING_TIME * seconds)
        losses = self._losses(network, trainer, recipe, self._given)
        trainer.run(losses, settings.progress, until=VALIDATE_AT if self._held_out else 1)
        judge, right = self._validated(search, time.monotonic() + VALIDATION_TIME * seconds)
        if self._held_out:
            everything = self._given + HELD_OUT_REPEATS * self._held_out
            trainer.run(self._losses(network, trainer, recipe, everything), settings.progress)
            search.experience = Experience.of(pairs, self._recombined, Aligner(pairs))
        self._report_end(trainer, right)
        [(commonest, _)] = Counter(pair.tree for pair in pairs).most_common(1)
        return Model(search, judge, commonest, settings.unordered, settings.format)

    def _losses(
        self, network: Network, trainer: Trainer, recipe: Recipe, pairs: list[Derivation]
    ) -> Iterator[Tensor]:
        """Pass after pass over the pairs, each time with another sample of the recombined ones."""
        everything = pairs + self._recombined
        lengths, inputs = [len(pair.source) for pair in everything], dict[int, Input]()
        extra = int(len(pairs) * RECOMBINED_SHARE / (1 - RECOMBINED_SHARE))
        sizes = recipe.batch, recipe.batch * WORDS_PER_ROW
        network.train()
        while trainer.done < 1:
            made = range(len(pairs), len(everything))
            rows = [*range(len(pairs)), *self._chance.sample(made, min(extra, len(made)))]
            for batch in shuffled_batches(rows, lengths, *sizes, self._chance):
                for row in set(batch) - inputs.keys():
                    inputs[row] = network.encoder.prepare(everything[row].source)
                is_early = trainer.done < 0.5  # later, nodes have settled on their sub-trees
                wanted = [everything[row] for row in batch]
                yield network.loss([inputs[row] for row in batch], wanted, is_early)

    def _validated(self, search: Search, deadline: float) -> tuple[Judge, list[bool]]:
        """A calibrated judge, and whether each pair that there was time for came out right."""
        pairs = self._validation or [(each.source, each.tree) for each in self._given[:50]]
        with_pointer = np.mean([search.network.suits_pointer(each) for each in self._given]) > 0.5
        found: list[list[Candidate]] = []
        for batch in batches(pairs, 100):
            found += search.thorough([source for source, _ in batch], bool(with_pointer))
            if time.monotonic() > deadline:
                break

        def right(heads: HeadScores) -> list[bool]:
            return [
                row not in self._unwritable and self._is_right(each, heads, pairs[row][1])
                for row, each in enumerate(found)
            ]

        pointer_suffices = np.mean(right(HeadScores(1, 0, 0))) >= POINTER_SUFFICES
        heads = NO_POINTER if not with_pointer else POINTER_LEADS if pointer_suffices else ALL_HEADS
        if not self._validation:
            return Judge.fitted(heads, search.experience, [], []), []
        hits, lists = right(heads), [ranked(each, heads, self._settings.format) for each in found]
        answered = [hit for hit, each in zip(hits, lists, strict=True) if each]
        return Judge.fitted(heads, search.experience, list(filter(None, lists)), answered), hits

    def _is_right(self, candidates: list[Candidate], heads: HeadScores, wanted: Tree) -> bool:
        best = ranked(candidates, heads, self._settings.format)[:1]
        return any(
            are_same(each.derivation.tree, wanted, self._settings.unordered) for each in best
        )

    def _report_start(self) -> None:
        progress, count = self._settings.progress, len(self._validation)
        made = f"{len(self._given):,} pairs, and {len(self._recombined):,} recombined from them"
        if not count:
            report(f"Training on {made}. They are too few to hold any out for validation", progress)
            return
        report(f"Training on {made}; {count:,} are held out for validation", progress)
        share = len(self._unwritable) / count
        report(f"{share:.1%} of the held-out trees cannot be written", progress)
        examples = {error.cause: error for error in self._unwritable.values()}
        for cause, trees in Counter(e.cause for e in self._unwritable.values()).most_common():
            report(f"  {trees:,} with {examples[cause]}", progress)

    def _report_end(self, trainer: Trainer, right: Sequence[bool]) -> None:
        if trainer.taken < trainer.steps:
            steps = f"{trainer.taken:,} of {trainer.steps:,} steps"
            report(f"The time limit allowed {steps}", self._settings.progress)
        if right:
            low, high = interval(sum(right), len(right))
            report(
                f"{sum(right) / len(right):.1%} of {len(right):,} held-out pairs right "
                f"(95% interval {low:.1%} to {high:.1%})",
                self._settings.progress,
            )


def _in_source_order(pairs: list[Pair], copier: Copier) -> list[Pair]:
    return [(source, in_source_order(source, tree, copier)) for source, tree in pairs]


def _writable(grammar: Grammar, pairs: list[Pair]) -> list[Derivation]:
    found = []
    for pair in pairs:
        with suppress(Unwritable):
            found.append(Derivation.of(grammar, *pair))
    return found


def _unwritable(grammar: Grammar, pairs: list[Pair]) -> dict[int, Unwritable]:
    """Why the grammar does not allow a pair, by row."""
    errors = {}
    for row, pair in enumerate(pairs):
        try:
            Derivation.of(grammar, *pair)
        except Unwritable as error:
            errors[row] = error
    return errors


def _pointer_sizes(pairs: Sequence[Derivation], nodes_per_word: np.ndarray) -> PointerSizes:
    """There are nodes to spare: training finds a placing more easily where there are many."""
    kinds = int(np.clip(math.ceil(np.quantile(nodes_per_word, 0.9)) + 1, 4, 8))
    lacking = np.quantile([p.tree.size / (kinds - 1) - len(p.source) for p in pairs], 0.99)
    return PointerSizes(kinds, int(np.clip(math.ceil(lacking), 2, 16)))
