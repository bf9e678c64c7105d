"""A trained parser's parts together: running them, and storing them. It needs no torch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from treevec._plumbing.parallel import single_threaded_blas
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import Stored, Tensors, pack_labels, unpack_labels
from treevec.codecs.base import Codec
from treevec.codecs.registry import codec_class
from treevec.errors import ItemError, quoted
from treevec.networks.calibration import Calibration
from treevec.networks.graphs import Arrays, Graph, stored_graphs
from treevec.networks.reading import Reader, batches_by_length
from treevec.networks.words import Words
from treevec.parsing.results import NO_SENTENCE, Parse
from treevec.parsing.search import Outcome, Search, Sentences, span_scores
from treevec.parsing.sentences import plainly_spelled
from treevec.parsing.states import EncodedState, ParseState, Vector, VectorState
from treevec.parsing.tags import HIDDEN_WIDTH, ITEM_WIDTH, LOOK_BACK, TagDatabase, look_back
from treevec.parsing.treebank import ESCAPES
from treevec.tree import Tree, leaves

if TYPE_CHECKING:
    import torch

    from treevec.networks.pretrained import Pretrained
    from treevec.parsing.networks import Networks

WORDS_IN_LOCKSTEP, WORDS_AT_ONCE = 2**14, 2**11
"""The most words that the search takes together, and that the encoder does."""

MOST_WORDS_FOR_BEAM = 150
"""The beam can take quadratic time, so longer sentences are parsed greedily."""

UNCALIBRATED = 0.5  # without a calibration, confidence is this share of the networks' probability
WEIGHTS, CODEC = "networks.", "codec."
UNKNOWN = "the tag {} is unknown: use the tags of the training trees"
UNDECODED = "its last vector does not decode: train with a larger dim, or the symbolic state"


@dataclass
class Model:
    database: TagDatabase
    codec: Codec | None
    state: ParseState | None
    span_weight: float  # how much the scores of spans count beside those of the decisions
    calibration: Calibration | None = None
    graphs: dict[str, Graph] = field(default_factory=dict)
    reader: Reader | None = None  # None if it reads tags
    networks: "Networks | None" = None  # None if it was exported
    pretrained: "Pretrained | None" = None

    def use(self, networks: "Networks") -> None:
        self.networks, self.graphs = networks.eval(), networks.graphs()
        if networks.words is not None:
            self.reader = networks.words.encoder.reader
            self.pretrained = networks.words.encoder.pretrained

    def parsed(
        self, sentences: list[list[str]], threads: int | None, progress: bool
    ) -> tuple[list[Parse], dict[int, Outcome]]:
        """From words or tags: parses with tags as their leaves, and what the search found."""
        parses, given = [Parse(NO_SENTENCE, 0.0)] * len(sentences), [*sentences]
        known = self.database.tag_numbers
        for row, tags in enumerate([] if self.reader else sentences):
            given[row] = [tag if tag in known else tag.translate(ESCAPES) for tag in tags]
            if unknown := [tag for tag in given[row] if tag not in known]:
                parses[row] = self._flat("", given[row], UNKNOWN.format(quoted(unknown[0])), None)
                given[row] = []
        with progress_bar("Parsing", sum(map(bool, given)), progress) as advance:
            outcomes, line = self.run(given, advance), self.calibration
        for row, (tree, _, score) in outcomes.items():
            confidence = line.confidence(score) if line else UNCALIBRATED * math.exp(score)
            parses[row] = Parse(tree, confidence)
        if isinstance(self.state, VectorState):  # the paper's parse is read from its last vector
            vectors = self.state.whole([each.item for each in outcomes.values()])
            results = self.state.codec.decode(vectors, threads=threads)
            for row, vector, result in zip(outcomes, vectors, results, strict=True):
                chosen, confidence = parses[row].tree, parses[row].confidence
                tree = result.tree if chosen.size > 1 else chosen
                parses[row] = Parse(tree, confidence * (tree == chosen), _row=vector)
                if leaves(tree) != given[row]:
                    label = tree.label if tree.size > 1 else ""  # a lone leaf is no phrase
                    parses[row] = self._flat(label, given[row], UNDECODED, vector)
        return parses, outcomes

    def _flat(self, label: str, tags: list[str], reason: str, vector: Vector | None) -> Parse:
        label = label if label in self.database.phrase_numbers else self.database.phrases[0]
        tree = Tree(label, map(Tree, tags))
        if vector is None and self.codec is not None:
            [vector] = self.codec.encode([tree], lossy=True, threads=1)
        return Parse(tree, 0.0, reason, _row=vector)

    def run(
        self, sentences: Sequence[Sequence[str]], advance: Callable[[int], None] = lambda _: None
    ) -> dict[int, Outcome]:
        """From each sentence's words, or its tags, which must be known. Empty ones are left out."""
        lengths, outcomes = [len(each) for each in sentences], dict[int, Outcome]()
        order = sorted(filter(lengths.__getitem__, range(len(lengths))), key=lengths.__getitem__)
        most = MOST_WORDS_FOR_BEAM if self.reader else 0
        totals = dict(zip(order, accumulate(lengths[row] for row in order), strict=True))
        runs = groupby(order, lambda row: (lengths[row] > most, totals[row] // WORDS_IN_LOCKSTEP))
        for (is_greedy, _), rows in runs:
            batch = list(rows)
            given = [sentences[row] for row in batch]
            with single_threaded_blas():
                read = self._words(self.reader, given) if self.reader else self._tags(given)
                found = Search(self.graphs, self.database, self.state, read, is_greedy).run()
            for row, outcome in zip(batch, found, strict=True):
                if outcome is None:
                    problem = "the network gives NaN or infinity for it: train the parser again"
                    raise ItemError("sentence", row, problem)
                outcomes[row] = outcome
            advance(len(batch))
        return outcomes

    def _tags(self, sentences: list[Sequence[str]]) -> Sentences:
        symbols = [np.array([self.database.tag_numbers[t] for t in tags]) for tags in sentences]
        items = [tag for tags in sentences for tag in tags]
        ends, context = (np.zeros((len(items), n), np.float32) for n in (ITEM_WIDTH, HIDDEN_WIDTH))
        seen = np.concatenate(symbols), np.concatenate([*map(look_back, symbols)])
        return Sentences(sentences, items, *seen, ends, ends, context, None)

    def _words(self, reader: Reader, sentences: list[Sequence[str]]) -> Sentences:
        inputs = [reader.prepare(Words.given(plainly_spelled(words))) for words in sentences]
        lengths, each = [len(words) for words in sentences], list[Arrays]()
        for rows in batches_by_length(range(len(inputs)), lengths, len(inputs), WORDS_AT_ONCE):
            arrays = reader.read([inputs[row] for row in rows], self.graphs)
            each += [tuple(a[at, : lengths[row]] for a in arrays) for at, row in enumerate(rows)]
        tags = [[self.database.tags[tag] for tag in own[3].argmax(1).tolist()] for own in each]
        items = list(zip(chain(*tags), chain(*sentences), strict=True))
        spans, longest = None, max(lengths)
        if self.span_weight and longest <= MOST_WORDS_FOR_BEAM:
            tables = [span_scores(starts @ ends.T, longest) for *_, starts, ends in each]
            spans = self.span_weight * np.concatenate(tables)
        first, last, context = (np.concatenate([own[part] for own in each]) for part in range(3))
        # The networks are shown no tags, since the parser's own may be wrong.
        no_tags = np.zeros((len(items), LOOK_BACK), np.int64)
        return Sentences(tags, items, no_tags[:, 0], no_tags, first, last, context, spans)

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        assert self.networks is not None
        parameters, tensors = self.networks.stored(WEIGHTS)
        tensors |= pack_labels("tags", self.database.tags)
        tensors |= pack_labels("phrases", self.database.phrases)
        codec, own = (None, {}) if self.codec is None else self.codec._state()
        parameters |= {"codec": codec, "calibration": self.calibration}
        parameters |= {"span_weight": self.span_weight, "sees_vectors": self.state is not None}
        return parameters, tensors | {CODEC + n: v for n, v in _counts_as(np.int32, own).items()}

    @classmethod
    def restored(cls, stored: Stored, file: str, device: "torch.device | None") -> "Model":
        """From a file of any version. An exported one has no device."""
        parameters, tensors = stored.parameters, stored.tensors
        options = parameters["options"]
        database = TagDatabase(unpack_labels("tags", tensors), unpack_labels("phrases", tensors))
        codec, state = None, None
        if options["state"] != "symbolic":
            own = {n.removeprefix(CODEC): v for n, v in tensors.items() if n.startswith(CODEC)}
            kind = codec_class(options["state"])
            codec = kind._restore(parameters["codec"], _counts_as(np.int64, own))
            codec._fitted = True
            if parameters.get("sees_vectors", True):
                is_tagged = not options.get("words")
                state = VectorState(codec, database.tags) if is_tagged else EncodedState(codec)
        model = cls(database, codec, state, parameters.get("span_weight", 0))
        # Where nothing was held out, format 3 has the line that changes nothing.
        if (line := parameters.get("calibration")) and list(line) != [1, 0]:
            model.calibration = Calibration(*line)
        if device is None:
            model.graphs = stored_graphs(tensors, file)
            model.reader = Reader.restored(tensors) if options["words"] else None
        else:
            from treevec.parsing.networks import Networks

            model.use(Networks.restored(model, stored, WEIGHTS, file).to(device))
        return model


def _counts_as(width: type, codec: Tensors) -> Tensors:
    """The compact codec's counts are stored narrow: they would be a fifth of an exported file."""
    return codec | {n: codec[n].astype(width) for n in ("counts", "neighbour_counts") if n in codec}
