"""A trained transducer's parts together: running them, and storing them. It needs no torch."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

import numpy as np

from treevec._plumbing.progress import Advance
from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec.errors import ItemError, quoted
from treevec.formats import dumps
from treevec.learning.calls.shape import calls_of_short, json_tree, name_in, without
from treevec.learning.calls.tools import Tools
from treevec.learning.comparing import canonical
from treevec.learning.confidence.experience import Experience
from treevec.learning.confidence.judge import HAZARD, UNFAMILIAR, Judge
from treevec.learning.grammar.derivation import Written
from treevec.learning.grammar.rules import Grammar
from treevec.learning.results import NO_TREE, Prediction, no_tree, prediction
from treevec.learning.search.beam import Reading
from treevec.learning.search.candidates import Candidate, HeadScores, Search
from treevec.learning.sources import Utterance
from treevec.networks.graphs import Graph, stored_graphs
from treevec.networks.pointer.likeliest import Chances
from treevec.networks.reading import Reader, batches_by_length
from treevec.networks.stepper import Stepper
from treevec.networks.words import Words
from treevec.tree import Tree

if TYPE_CHECKING:
    import torch

    from treevec.learning.neural.network import Network
    from treevec.networks.pretrained import Pretrained

BATCH, BATCH_WORDS = 96, 1200

WIDE_MARGIN = 50.0  # in nats, how far below the best tree `candidates` looks
STEPWISE = "network.stepwise."


@dataclass
class Model:
    reader: Reader
    graphs: dict[str, Graph]
    search: Search
    judge: Judge
    tools: Tools
    unordered: bool
    formats: dict[str, Any]  # those of the training pairs, if they came from a file
    reads_trees: bool
    network: "Network | None"  # what the graphs run, unless they are an exported file's

    split = staticmethod(Words.split)

    @property
    def are_calls(self) -> bool:
        return self.search.grammar.are_calls

    @property
    def pretrained(self) -> "Pretrained | None":
        return self.network.encoder.pretrained if self.network else None

    def predict(self, sources: Sequence[Utterance], advance: Advance) -> list[Prediction]:
        results = {}
        for row, reading in self.readings(sources):
            results[row] = self._answer(reading)
            advance(1)
        return [results[row] for row in range(len(sources))]

    def candidates(self, source: Utterance, k: int) -> list[Prediction]:
        """The prediction, then the other trees of a wider search, which share its doubt."""
        [(_, reading)] = self.readings([source])
        results = [self._answer(reading)]
        seen, doubt = {canonical(results[0].tree, self.unordered)}, results[0].residual
        others = self.search.candidates(reading, 2 * k, WIDE_MARGIN) if k > 1 else []
        for each in self.ranked(others):
            result = self._judged([each])
            if (tree := canonical(result.tree, self.unordered)) not in seen and self._carries(each):
                confidence = min(result.confidence, results[-1].confidence, doubt)
                results.append(prediction(result.tree, confidence, *result.reasons))
                seen.add(tree)
                doubt -= confidence
        return results[:k]

    def readings(self, sources: Sequence[Utterance]) -> Iterator[tuple[int, Reading]]:
        """Each source's row, and what the network makes of it. They come shortest first."""
        copier = self.search.grammar.copier
        lengths = [len(source) for source in sources]
        order = sorted(range(len(sources)), key=lengths.__getitem__)
        for rows in batches_by_length(order, lengths, BATCH, BATCH_WORDS):
            batch = [copier.parted(sources[row]) for row in rows]
            inputs = [self.reader.prepare(each, copier.disguised(each)) for each in batch]
            read = zip(rows, batch, *self.reader.read(inputs, self.graphs), strict=True)
            for row, source, states, keys, ends, tags, *pointer in read:
                if not np.isfinite(states).all():
                    problem = "the network gives NaN or infinity for it: train the model again"
                    raise ItemError("source", row, problem)
                n, chances = len(source), Chances(*pointer) if pointer else None
                yield row, Reading(source, states[: n + 1], keys[:n], ends[:n, :n], tags, chances)

    def ranked(self, found: list[Candidate], heads: HeadScores | None = None) -> list[Candidate]:
        """Best first, from the best that the pairs' format can carry."""
        ordered = sorted(found, key=lambda each: -each.score(heads or self.judge.weights))
        return list(dropwhile(lambda each: not self._carries(each), ordered))

    def finished(self, written: Written) -> tuple[Tree, list[str]]:
        """The tree for the user, and what its calls lack. No value is put in place of another."""
        if not self.are_calls:
            return written.tree, []
        unsaid = self.search.experience.unsaid(written)
        calls = calls_of_short(without(written.tree, unsaid))
        calls, reasons = self.tools.conformed(calls, written.source.text)
        keys = dict.fromkeys(quoted(name_in(key)) for key in unsaid.values())
        return json_tree(calls), [f"no words give a value for {key}" for key in keys] + reasons

    def _answer(self, reading: Reading) -> Prediction:
        if not (ranked := self.ranked(self.search.thorough(reading))):
            return no_tree(self.are_calls, NO_TREE)
        calls = self.are_calls and ranked[0].written.tree.children
        if calls and (chance := self.judge.off_topic(ranked[0], reading, self.search)) > 0.5:
            return prediction(json_tree([]), HAZARD * chance, UNFAMILIAR)
        return self._judged(ranked)

    def _judged(self, ranked: list[Candidate]) -> Prediction:
        tree, lacking = self.finished(ranked[0].written)
        confidence, reasons = self.judge.verdict(ranked, self.search, lacking)
        return prediction(tree, confidence, *reasons)

    def _carries(self, candidate: Candidate) -> bool:
        format = None if self.are_calls else self.formats.get("tree")
        try:
            return format is None or bool(dumps(candidate.written.tree, format=format))
        except ItemError:
            return False

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        from treevec.networks import weights

        assert self.network is not None
        encoder, tensors = weights.describe_encoder(self.network.encoder)
        grammar, experience = self.search.grammar, self.search.experience
        learned = {"grammar": grammar.stored(), "experience": vars(experience)}
        parameters = {
            "formats": self.formats,
            "encoder": encoder,
            "pointer": self.network.sizes and asdict(self.network.sizes),
            "search": [self.search.most_nodes, self.search.nodes_per_word],
            "judge": vars(self.judge),
        }
        tensors |= pack_labels("learned", [json.dumps(learned, sort_keys=True, default=sorted)])
        return parameters, tensors | weights.weights_of(self.network, "network.")

    @classmethod
    def restored(
        cls, parameters: dict[str, Any], tensors: Tensors, file: str, device: "torch.device | None"
    ) -> "Model":
        """From format version 2 or 3. An exported model has no device."""
        learned = json.loads(*unpack_labels("learned", tensors))
        grammar, judge = Grammar.restored(learned["grammar"]), Judge.restored(parameters["judge"])
        if device is None:
            network, reader, graphs = None, Reader.restored(tensors), stored_graphs(tensors, file)
        else:
            from treevec.learning.neural.network import Network, PointerSizes
            from treevec.networks import weights

            encoder = weights.described_encoder(parameters["encoder"], tensors, file)
            sizes = PointerSizes(**parameters["pointer"]) if judge.weights.pointer else None
            network = Network(encoder, grammar, sizes)
            weights.load_weights(network, "network.", tensors, file)
            reader, graphs = encoder.reader, network.to(device).eval().graphs()
        stepper = Stepper({name.removeprefix(STEPWISE): each for name, each in tensors.items()})
        experience = Experience.restored(learned["experience"])
        search = Search(grammar, stepper, experience, *parameters["search"])
        options = parameters["options"]
        given = Tools(options.get("tools")), options["unordered"], parameters["formats"]
        reads_trees = parameters["encoder"]["reads_trees"]
        return cls(reader, graphs, search, judge, *given, reads_trees, network)
