"""A trained parser that reads words: making it, running it, and storing it."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from treevec._plumbing.storage import Tensors
from treevec._plumbing.torch_threads import torch_threads
from treevec.codecs.base import Codec
from treevec.errors import CapacityWarning, ItemError
from treevec.networks import weights
from treevec.networks.calibration import Calibration
from treevec.networks.encoder import WordEncoder
from treevec.networks.features import Features
from treevec.networks.training import batches_by_length
from treevec.networks.words import Words
from treevec.parsing import word_training
from treevec.parsing.beam import MOST_WORDS_FOR_BEAM, BeamSearch
from treevec.parsing.evalb import score_skeletons
from treevec.parsing.model import (
    TRAINING_TIME,
    WORDS_IN_LOCKSTEP,
    in_order,
    restored_codec,
    restored_database,
    stored_parts,
)
from treevec.parsing.networks import Networks, WordFeatures, WordReader
from treevec.parsing.results import Evaluation, Parse
from treevec.parsing.scheduler import Scheduler
from treevec.parsing.states import EncodedState, ParseState, SymbolicState, codec_of, fitted_codec
from treevec.parsing.tags import TagDatabase
from treevec.parsing.text import plainly_spelled
from treevec.parsing.treebank import leaves, with_words, without_words
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained

WORDS_AT_ONCE = 2**11
"""The most words that the encoder takes together."""

HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 400


class WordOutcome(NamedTuple):
    """A whole tree, and the log probability of the decisions that gave its brackets."""

    tree: Tree
    log_probability: float


@dataclass(frozen=True)
class WordModel:
    database: TagDatabase
    state: ParseState
    networks: Networks
    calibration: Calibration

    @classmethod
    def trained(
        cls,
        sentences: list[tuple[Tree, list[str]]],
        options: dict[str, Any],
        pretrained: "Pretrained | None",
        deadline: float,
        progress: bool,
        state: ParseState | None = None,
    ) -> "WordModel":
        """From trees with tags as leaves, and their words. `state` overrules the options'."""
        database = TagDatabase.of(skeleton for skeleton, _ in sentences)
        sentences = [sentences[index] for index in torch.randperm(len(sentences)).tolist()]
        examples = [
            (tree, with_words(tree, list(zip(words, leaves(tree), strict=True))), _seen(words))
            for tree, words in sentences
        ]
        if state is None and options["state"] == "compact":
            whole = [tree for _, tree, _ in examples]
            state = EncodedState(fitted_codec("compact", whole, options["dim"], options["seed"]))
        held_out = min(int(HELD_OUT_SHARE * len(sentences)), MOST_HELD_OUT)
        taught = examples[held_out:]

        sizes = word_training.ON_PRETRAINED if pretrained else word_training.FROM_SCRATCH
        encoder = WordEncoder(sizes, Features.of(words for _, _, words in taught), pretrained)
        model = cls._untrained(database, state or SymbolicState(), encoder, Calibration())
        epochs = options["epochs"] or word_training.default_epochs(len(taught), bool(pretrained))
        seconds = TRAINING_TIME * (deadline - time.monotonic())
        word_training.train_on_words(
            model.networks, database, model.state, taught, epochs, seconds, progress
        )
        return model._calibrated(sentences[:held_out]) if held_out else model

    @classmethod
    def _untrained(
        cls,
        database: TagDatabase,
        state: ParseState,
        encoder: WordEncoder,
        calibration: Calibration,
    ) -> "WordModel":
        reader = WordReader(encoder, len(database.tags))
        networks = Networks(len(database), len(database.phrases), state.dim, False, reader)
        return cls(database, state, networks.eval(), calibration)

    def _calibrated(self, sentences: list[tuple[Tree, list[str]]]) -> "WordModel":
        chances, right = [], []
        for index, (tree, log_probability) in self.run([words for _, words in sentences], 1):
            score = score_skeletons([(sentences[index][0], without_words(tree))])
            chances.append(log_probability)
            right.append(score.exact_sentences == score.sentences)
        return replace(self, calibration=Calibration.fitted(chances, right))

    @property
    def reader(self) -> WordReader:
        assert self.networks.words is not None
        return self.networks.words

    @property
    def pretrained(self) -> "Pretrained | None":
        return self.reader.encoder.pretrained

    @property
    def codec(self) -> Codec | None:
        return codec_of(self.state)

    def parse(self, sentences: list[list[str]], threads: int | None, progress: bool) -> list[Parse]:
        outcomes = in_order(self.run(sentences, threads), len(sentences), progress)
        trees = [outcome.tree for outcome in outcomes]
        vectors = (
            [None] * len(trees) if self.codec is None else self.codec.encode(trees, threads=threads)
        )
        return [
            Parse(tree, vector, False, self.calibration.confidence(log_probability))
            for (tree, log_probability), vector in zip(outcomes, vectors, strict=True)
        ]

    def evaluate(
        self, sentences: list[tuple[Tree, list[str]]], threads: int | None, progress: bool
    ) -> Evaluation:
        with warnings.catch_warnings(action="ignore", category=CapacityWarning):  # they are counted
            parses = self.parse([words for _, words in sentences], threads, progress)
        pairs = [
            (gold, without_words(p.tree)) for (gold, _), p in zip(sentences, parses, strict=True)
        ]
        tags = [
            a == b
            for gold, found in pairs
            for a, b in zip(leaves(gold), leaves(found), strict=True)
        ]
        decoded = len(parses)
        if self.codec is not None:
            results = self.codec.decode(
                np.array([parse.vector for parse in parses]), threads=threads
            )
            decoded = sum(r.tree == p.tree for r, p in zip(results, parses, strict=True))
        score = score_skeletons(pairs)
        return Evaluation(score, score, 100 * decoded / len(parses), 0, 100 * sum(tags) / len(tags))

    def run(
        self, sentences: Sequence[Sequence[str]], threads: int | None
    ) -> Iterator[tuple[int, WordOutcome]]:
        """Each sentence's index and outcome, shortest first."""
        lengths = [len(words) for words in sentences]
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        for _, rows in groupby(order, lambda row: lengths[row] > MOST_WORDS_FOR_BEAM):
            for batch in batches_by_length(rows, lengths, len(order), WORDS_IN_LOCKSTEP):
                with torch_threads(threads):
                    features = self._features([sentences[index] for index in batch])
                if broken := (~features.tags.flatten(1).sum(1).isfinite()).nonzero().tolist():
                    problem = "the network gives NaN or infinity for it: train the parser again"
                    raise ItemError("sentence", batch[broken[0][0]], problem)
                with torch_threads(1):
                    outcomes = self._outcomes([sentences[index] for index in batch], features)
                yield from zip(batch, outcomes, strict=True)

    def _outcomes(
        self, sentences: list[Sequence[str]], features: WordFeatures
    ) -> list[WordOutcome]:
        tagged = [
            [(self.database.tags[tag], word) for tag, word in zip(tags, words, strict=False)]
            for words, tags in zip(sentences, features.tags.argmax(-1).tolist(), strict=True)
        ]
        parts = self.networks, self.database, self.state, tagged, features
        if max(map(len, sentences)) > MOST_WORDS_FOR_BEAM:
            scheduler = Scheduler(*parts)
            items, scores = scheduler.run(), scheduler.log_probabilities.tolist()
        else:
            items, scores = BeamSearch(*parts).run()
        return list(map(WordOutcome, self.state.trees(items, 1), scores))

    @torch.no_grad()
    def _features(self, sentences: list[Sequence[str]]) -> WordFeatures:
        lengths, parts = [len(words) for words in sentences], []
        for rows in batches_by_length(range(len(lengths)), lengths, len(lengths), WORDS_AT_ONCE):
            read = self.reader([self.reader.encoder.prepare(_seen(sentences[row])) for row in rows])
            padding = 0, 0, 0, max(lengths) - read.tags.shape[1]
            parts.append([torch.nn.functional.pad(each, padding) for each in read])
        return WordFeatures(*(torch.cat(each) for each in zip(*parts, strict=True)))

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        parameters, tensors = stored_parts(self.database, self.state, self.networks)
        sizes, described = weights.describe_encoder(self.reader.encoder)
        return parameters | {"encoder": sizes, "calibration": self.calibration}, tensors | described

    @classmethod
    def restored(cls, parameters: dict[str, Any], tensors: Tensors, file: str) -> "WordModel":
        codec = restored_codec(parameters, tensors)
        model = cls._untrained(
            restored_database(tensors),
            SymbolicState() if codec is None else EncodedState(codec),
            weights.described_encoder(parameters["encoder"], tensors, file),
            Calibration(*parameters["calibration"]),
        )
        weights.load_weights(model.networks, "networks.", tensors, file)
        return model


def _seen(words: Sequence[str]) -> Words:
    return Words.given(plainly_spelled(words))
