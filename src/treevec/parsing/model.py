"""A trained parser of tags: making them, running them, and storing them."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import torch

from treevec._plumbing.parallel import single_threaded_blas
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec._plumbing.torch_threads import torch_threads
from treevec.codecs.base import Codec
from treevec.codecs.registry import codec_class
from treevec.errors import quoted
from treevec.networks.training import batches_by_length
from treevec.networks.weights import load_weights, weights_of
from treevec.parsing.evalb import score_skeletons
from treevec.parsing.examples import Examples
from treevec.parsing.networks import Networks
from treevec.parsing.results import Evaluation, Parse
from treevec.parsing.scheduler import Reduction, Scheduler
from treevec.parsing.states import (
    ParseState,
    SymbolicState,
    Vector,
    VectorState,
    codec_of,
    fitted_codec,
)
from treevec.parsing.tagged import ESCAPES
from treevec.parsing.tags import TagDatabase
from treevec.parsing.training import default_epochs, train
from treevec.parsing.treebank import Sentence, leaves, with_words
from treevec.tree import Tree

WORDS_IN_LOCKSTEP = 2**14
TRAINING_TIME = 0.9
"""Training gets this share of the time that remains when it starts."""

Result = TypeVar("Result")


class Outcome(NamedTuple):
    """What became of one sentence. `tree` has tags as its leaves."""

    tree: Tree
    vector: Vector | None
    fallback: bool
    confidence: float
    tags: Sequence[str]
    reductions: list[Reduction]

    def chosen(self) -> Tree:
        """The tree that the reductions spell out, whatever the final state decoded to."""
        stack: list[Tree] = []
        unread = len(self.tags)
        for label, first_word, children in self.reductions:
            stack += [Tree(tag) for tag in reversed(self.tags[first_word:unread])]
            unread = first_word
            stack.append(Tree(label, [stack.pop() for _ in range(children)]))
        return stack[0] if stack else self.tree


@dataclass(frozen=True)
class Model:
    database: TagDatabase
    state: ParseState
    networks: Networks

    @classmethod
    def trained(
        cls,
        skeletons: list[Tree],
        options: dict[str, Any],
        threads: int | None,
        deadline: float,
        progress: bool,
        state: ParseState | None = None,
    ) -> "Model":
        """`state` overrules that of the options."""
        database = TagDatabase.of(skeletons)
        skeletons = [skeletons[i] for i in torch.randperm(len(skeletons)).tolist()]
        if state is None and options["state"] != "symbolic":
            codec = fitted_codec(options["state"], skeletons, options["dim"], options["seed"])
            state = VectorState(codec, database.tags)
        model = cls._untrained(database, state or SymbolicState(), options)
        examples = Examples(skeletons, database, model.state, threads)
        epochs = options["epochs"] or default_epochs(len(skeletons))
        seconds = TRAINING_TIME * (deadline - time.monotonic())
        train(model.networks, examples, epochs, seconds, progress)
        return model

    @classmethod
    def _untrained(
        cls, database: TagDatabase, state: ParseState, options: dict[str, Any]
    ) -> "Model":
        sizes = len(database), len(database.phrases), state.dim
        return cls(database, state, Networks(*sizes, options["predict_vectors"], None))

    def parse(self, sentences: list[Sentence], threads: int | None, progress: bool) -> list[Parse]:
        outcomes = self._outcomes(
            [[tag for _, tag in each] for each in sentences], threads, progress
        )
        return [
            Parse(with_words(each.tree, sentence), each.vector, each.fallback, each.confidence)
            for sentence, each in zip(sentences, outcomes, strict=True)
        ]

    def evaluate(
        self, sentences: list[tuple[Tree, list[str]]], threads: int | None, progress: bool
    ) -> Evaluation:
        gold = [skeleton for skeleton, _ in sentences]
        outcomes = self._outcomes([leaves(tree) for tree in gold], threads, progress)
        parsed, chosen = [o.tree for o in outcomes], [o.chosen() for o in outcomes]
        decoded = [not o.fallback and o.tree == c for o, c in zip(outcomes, chosen, strict=True)]
        return Evaluation(
            score_skeletons(zip(gold, parsed, strict=True)),
            score_skeletons(zip(gold, chosen, strict=True)),
            100 * sum(decoded) / len(gold),
            sum(outcome.fallback for outcome in outcomes),
        )

    def _outcomes(
        self, sentences: list[list[str]], threads: int | None, progress: bool
    ) -> list[Outcome]:
        known, commonest = self.database.tag_numbers, self.database.tags[0]
        # A treebank in brackets spells the tags ( and ) as -LRB- and -RRB-.
        sentences = [
            [t if t in known else t.translate(ESCAPES) for t in tags] for tags in sentences
        ]
        if unknown := sorted({tag for tags in sentences for tag in tags} - known.keys()):
            names = ", ".join(map(quoted, unknown[:5])) + ", ..." * (len(unknown) > 5)
            warnings.warn(
                f"unknown tags ({names}) are parsed as the commonest one, {quoted(commonest)}: "
                "use the tag set of the training trees",
                stacklevel=4,
            )
            sentences = [[t if t in known else commonest for t in tags] for tags in sentences]
        outcomes = in_order(self.run(sentences, threads), len(sentences), progress)
        if flat := sum(outcome.fallback for outcome in outcomes):
            warnings.warn(
                f"{flat} of {len(sentences)} final vectors did not decode, so their sentences get "
                "flat trees: train with a larger dim, or with the symbolic state",
                stacklevel=4,
            )
        return outcomes

    def run(self, sentences: list[list[str]], threads: int | None) -> Iterator[tuple[int, Outcome]]:
        """Each sentence's index and outcome, shortest first. All tags must be known."""
        lengths = [len(tags) for tags in sentences]
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        for batch in batches_by_length(order, lengths, len(order), WORDS_IN_LOCKSTEP):
            tags = [sentences[index] for index in batch]
            with torch_threads(1), single_threaded_blas():
                scheduler = Scheduler(self.networks, self.database, self.state, tags)
                finals = scheduler.run()
            trees = self.state.trees(finals, threads)
            vectors = self.state.whole(finals) if isinstance(self.state, VectorState) else None
            for row, tree in enumerate(trees):
                if fallback := leaves(tree) != tags[row]:
                    known = tree.size > 1 and tree.label in self.database.phrase_numbers
                    label = tree.label if known else self.database.phrases[0]
                    tree = Tree(label, map(Tree, tags[row]))
                vector = None if vectors is None else vectors[row]
                confidence = 0.0 if fallback else scheduler.log_probabilities[row].exp().item()
                reductions = scheduler.reductions[row]
                yield batch[row], Outcome(tree, vector, fallback, confidence, tags[row], reductions)

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        return stored_parts(self.database, self.state, self.networks)

    @classmethod
    def restored(cls, parameters: dict[str, Any], tensors: Tensors, file: str) -> "Model":
        database, codec = restored_database(tensors), restored_codec(parameters, tensors)
        state = SymbolicState() if codec is None else VectorState(codec, database.tags)
        model = cls._untrained(database, state, parameters["options"])
        load_weights(model.networks, "networks.", tensors, file)
        return model


def in_order(numbered: Iterator[tuple[int, Result]], count: int, progress: bool) -> list[Result]:
    """Results that come with their numbers, in order, under a progress bar."""
    results = {}
    with progress_bar("Parsing", count, progress) as advance:
        for index, result in numbered:
            results[index] = result
            advance(1)
    return [results[index] for index in range(count)]


def stored_parts(
    database: TagDatabase, state: ParseState, networks: Networks
) -> tuple[dict[str, Any], Tensors]:
    """The parameters and tensors that every parser's file has."""
    tensors = pack_labels("tags", database.tags) | pack_labels("phrases", database.phrases)
    tensors |= weights_of(networks, "networks.")
    codec = codec_of(state)
    parameters, own = (None, {}) if codec is None else codec._state()
    return {"codec": parameters}, tensors | {f"codec.{name}": value for name, value in own.items()}


def restored_database(tensors: Tensors) -> TagDatabase:
    return TagDatabase(unpack_labels("tags", tensors), unpack_labels("phrases", tensors))


def restored_codec(parameters: dict[str, Any], tensors: Tensors) -> Codec | None:
    if (kind := parameters["options"]["state"]) == "symbolic":
        return None
    own = {
        name.removeprefix("codec."): v for name, v in tensors.items() if name.startswith("codec.")
    }
    codec = codec_class(kind)._restore(parameters["codec"], own)
    codec._fitted = True
    return codec
