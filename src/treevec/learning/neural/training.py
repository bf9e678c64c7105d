"""From `Lessons` to a `Model`: size a network, train it, and calibrate its confidence."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
from torch import Tensor

from treevec._plumbing.parallel import batches
from treevec.learning.calls.tools import Tools
from treevec.learning.comparing import canonical, interval, is_json
from treevec.learning.confidence.experience import Experience
from treevec.learning.confidence.judge import Judge
from treevec.learning.grammar.alignment import Aligner
from treevec.learning.grammar.derivation import Derivation
from treevec.learning.lessons import Lessons
from treevec.learning.model import Model
from treevec.learning.neural.network import Network, PointerSizes
from treevec.learning.search.candidates import Candidate, HeadScores, Search
from treevec.networks.base import Fitting
from treevec.networks.encoder import EncoderSizes, WordEncoder
from treevec.networks.reading import Features, Input
from treevec.networks.stepper import Stepper
from treevec.networks.training import Trainer, report, shuffled_batches
from treevec.networks.weights import weights_of


@dataclass(frozen=True)
class Recipe:
    """The default sizes and effort."""

    encoder: EncoderSizes
    rate: float
    batch: int
    passes: int
    least_steps: int
    most_steps: int
    most_words: int  # in all the steps together

    def steps(self, pairs: Sequence[Derivation]) -> int:
        words = self.batch * min(fmean(len(pair.source) for pair in pairs), WORDS_PER_ROW)
        most = min(self.most_steps, int(self.most_words / words))
        return min(max(self.passes * len(pairs) // self.batch, self.least_steps), most)


FROM_SCRATCH = Recipe(EncoderSizes(64, 3, 128, 1, 0.15), 4e-3, 32, 40, 300, 2500, 1_200_000)
ON_PRETRAINED = Recipe(EncoderSizes(96, 3, 128, 1, 0.1), 3e-3, 16, 20, 300, 1500, 340_000)

WEIGHT_DECAY = 0.05
WORDS_PER_ROW = 40  # a batch of longer sources has fewer of them

VALIDATE_AT, HELD_OUT_REPEATS = 0.85, 3
"""Held-out pairs are scored when this share of training is over. Then they are trained on too, a
few times in each pass, since only they may show some word or label."""

MADE_SHARE, MADE_SHARE_IN_CALLS = 0.3, 0.65
"""Of each pass, the share that is pairs made from the given ones."""

MORE_FOR_CALLS, LEAST_FOR_CALLS = 1.5, 700
"""Calls take this many times the steps. Theirs are quicker, and so many more pairs are made."""

FLAT_DEPTH = 6
"""JSON that is no deeper than a call with an array gains nothing from the pointer head."""

TRAINING_TIME, VALIDATION_TIME = 0.85, 0.1
"""Each gets this share of the time that remains when training starts."""

ALL_HEADS = HeadScores(0.25, 0.5, 0.25)
POINTER_LEADS, NO_POINTER = HeadScores(0.5, 0.4, 0.1), HeadScores(0, 0.7, 0.3)
POINTER_SUFFICES = 0.98
"""If ranking by the pointer head gets this share right, it leads. Validation cannot show how
much better it carries over to new structures."""


class Training:
    def __init__(self, lessons: Lessons, fitting: Fitting, chance: Random, progress: bool) -> None:
        self._lessons, self._chance, self._progress = lessons, chance, progress
        self._deadline, pretrained = fitting.deadline, fitting.pretrained
        self._recipe = ON_PRETRAINED if pretrained else FROM_SCRATCH
        self._pairs = pairs = lessons.given + lessons.held_out
        if pretrained:
            pretrained.train_in_bfloat16_if_fast()
        sizes = replace(self._recipe.encoder, reads_trees=pairs[0].source.is_tree)
        wordings = {lessons.grammar.copier.disguised(pair.source) for pair in pairs}
        features = Features.counted(Counter(word for words in wordings for word in set(words)))
        encoder = WordEncoder(sizes, features, pretrained)
        self._network = Network(encoder, lessons.grammar, _pointer_sizes(lessons))
        self._network.to(fitting.device)

    def model(
        self, steps: int | None, tools: Tools, unordered: bool, formats: dict[str, Any]
    ) -> Model:
        lessons, network, recipe = self._lessons, self._network, self._recipe
        usual = recipe.steps(self._pairs)
        for_calls = max(round(MORE_FOR_CALLS * usual), LEAST_FOR_CALLS)
        steps = steps or (for_calls if lessons.grammar.are_calls else usual)
        seconds = self._deadline - time.monotonic()
        trainer = Trainer(network, steps, recipe.rate, WEIGHT_DECAY, TRAINING_TIME * seconds)
        until = VALIDATE_AT if lessons.held_out else 1
        trainer.run(self._losses(trainer, lessons.given), self._progress, until)

        heads = ALL_HEADS if network.pointer else NO_POINTER
        search = self._search(lessons.given, lessons.aligner)
        judge, encoder = Judge.fitted(heads, search.experience, [], []), network.encoder
        given = tools, unordered, formats, encoder.sizes.reads_trees
        model = Model(encoder.reader, network.graphs(), search, judge, *given, network)
        right = self._calibrate(model, time.monotonic() + VALIDATION_TIME * seconds)
        if lessons.held_out:
            everything = lessons.given + HELD_OUT_REPEATS * lessons.held_out
            trainer.run(self._losses(trainer, everything), self._progress)
            model.search = self._search(self._pairs, Aligner(self._pairs))
        if right:
            low, high = interval(sum(right), len(right))
            share = f"{sum(right) / len(right):.1%} of {len(right):,} held-out pairs right"
            report(f"{share} (95% interval {low:.1%} to {high:.1%})", self._progress)
        return model

    def _losses(self, trainer: Trainer, pairs: list[Derivation]) -> Iterator[Tensor]:
        """Pass after pass over the pairs, each time with another sample of the made ones."""
        network, grammar = self._network.train(), self._lessons.grammar
        everything, reader = pairs + self._lessons.made, network.encoder.reader
        lengths, inputs = [len(pair.source) for pair in everything], dict[int, Input]()
        share = MADE_SHARE_IN_CALLS if grammar.are_calls else MADE_SHARE
        extra = int(len(pairs) * share / (1 - share))
        sizes = self._recipe.batch, self._recipe.batch * WORDS_PER_ROW
        while trainer.done < 1:
            made = range(len(pairs), len(everything))
            rows = [*range(len(pairs)), *self._chance.sample(made, min(extra, len(made)))]
            for batch in shuffled_batches(rows, lengths, *sizes, self._chance):
                for row in set(batch) - inputs.keys():
                    source = everything[row].source
                    inputs[row] = reader.prepare(source, grammar.copier.disguised(source))
                is_early = trainer.done < 0.5  # later, nodes have settled on their sub-trees
                wanted = [everything[row] for row in batch]
                yield network.loss([inputs[row] for row in batch], wanted, is_early)

    def _search(self, seen: list[Derivation], aligner: Aligner) -> Search:
        """With the network as it is now."""
        grammar, network = self._lessons.grammar, self._network.eval()
        experience = Experience.of(seen, self._lessons.made, aligner, grammar.copier.language)
        nodes = max(pair.tree.size for pair in self._pairs)
        per_word = max(pair.tree.size / len(pair.source) for pair in self._pairs)
        stepper = Stepper(weights_of(network.stepwise, ""))
        return Search(grammar, stepper, experience, nodes, per_word)

    def _calibrate(self, model: Model, deadline: float) -> list[bool]:
        """Fit the judge. Says whether each validation pair that there was time for is right."""
        lessons, heads = self._lessons, model.judge.weights
        tried = lessons.given[:50] if heads.pointer else []
        pairs = lessons.validation or [(each.source, each.tree) for each in tried]
        found: list[list[Candidate]] = []
        for batch in batches(pairs, 100):
            readings = model.readings([source for source, _ in batch])
            by_row = {row: model.search.thorough(reading) for row, reading in readings}
            found += [by_row[row] for row in range(len(batch))]
            if time.monotonic() > deadline:
                break

        def is_right(row: int, heads: HeadScores) -> bool:
            best = [model.finished(each.written)[0] for each in model.ranked(found[row], heads)[:1]]
            trees = [canonical(tree, model.unordered) for tree in (pairs[row][1], *best)]
            return row not in lessons.unwritable and trees[0] in trees[1:]

        rows = range(len(found))
        by_pointer = (is_right(row, HeadScores(1, 0, 0)) for row in rows)
        if heads.pointer and fmean(by_pointer) >= POINTER_SUFFICES:
            heads = POINTER_LEADS
        right = [is_right(row, heads) for row in rows] if lessons.validation else []
        lists = [model.ranked(each, heads) for each in found[: len(right)]]
        answered = [hit for hit, each in zip(right, lists, strict=True) if each]
        model.judge = Judge.fitted(heads, model.search.experience, [*filter(None, lists)], answered)
        return right


def _pointer_sizes(lessons: Lessons) -> PointerSizes | None:
    """There are nodes to spare: training finds a placing more easily where there are many."""
    pairs = lessons.given + lessons.held_out
    are_flat = all(is_json(pair.tree) and pair.tree.depth <= FLAT_DEPTH for pair in pairs)
    if lessons.grammar.are_calls or are_flat:
        return None
    nodes_per_word = [pair.tree.size / len(pair.source) for pair in pairs]
    kinds = int(np.clip(math.ceil(np.quantile(nodes_per_word, 0.9)) + 1, 4, 8))
    lacking = np.quantile([p.tree.size / (kinds - 1) - len(p.source) for p in pairs], 0.99)
    sizes = PointerSizes(kinds, int(np.clip(math.ceil(lacking), 2, 16)))
    return sizes if fmean(map(sizes.suit, pairs)) > 0.5 else None
