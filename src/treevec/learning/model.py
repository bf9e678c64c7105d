"""A trained transducer's parts together: running them, and storing them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from treevec._plumbing.storage import NEWEST_VERSIONS, Tensors, pack_labels, unpack_labels
from treevec.errors import ItemError
from treevec.formats import dumps
from treevec.learning.comparing import canonical
from treevec.learning.confidence.experience import Experience
from treevec.learning.confidence.judge import Judge
from treevec.learning.grammar.rules import Grammar
from treevec.learning.neural.network import Network, PointerSizes
from treevec.learning.prediction import Prediction, prediction
from treevec.learning.search.candidates import Candidate, HeadScores, Search
from treevec.networks import weights
from treevec.networks.words import Words
from treevec.tree import Tree

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained

NO_TREE = "no well-formed tree was found, so this is the commonest one of training"

WIDE_MARGIN = 50.0
"""In nats, how far below the best tree `candidates` looks."""


@dataclass
class Model:
    search: Search
    judge: Judge
    commonest_tree: Tree
    """What is written, with no confidence, if the search finds nothing."""
    unordered: bool
    format: str | None
    """That of the training pairs' trees, if they came from a file."""

    version = NEWEST_VERSIONS["transducer"]
    split = staticmethod(Words.split)

    @property
    def network(self) -> Network:
        return self.search.network

    @property
    def reads_trees(self) -> bool:
        return self.network.encoder.sizes.reads_trees

    @property
    def pretrained(self) -> "Pretrained | None":
        return self.network.encoder.pretrained

    def predict(self, sources: Sequence[Words], advance: Callable[[int], None]) -> list[Prediction]:
        found = self.search.thorough(sources, self.judge.weights.pointer > 0, advance)
        return [self._judged(ranked(each, self.judge.weights, self.format)) for each in found]

    def candidates(self, source: Words, k: int) -> list[Prediction]:
        """The prediction, then the other trees of a wider search, which share its doubt."""
        [best] = self.predict([source], lambda _: None)
        if k == 1:
            return [best]
        heads, same = self.judge.weights, canonical if self.unordered else lambda tree: tree
        [found] = self.search.candidates([source], heads.pointer > 0, 2 * k, WIDE_MARGIN)
        distinct: dict[Tree, Candidate] = {}
        for each in ranked(found, heads, self.format):
            if _can_write(each.derivation.tree, self.format):
                distinct.setdefault(same(each.derivation.tree), each)
        distinct.pop(same(best.tree), None)
        results, doubt = [best], best.residual
        for each in list(distinct.values())[: k - 1]:
            signs = self.judge.signs([each], self.search.experience)
            confidence = min(self.judge.confidence([each], signs), results[-1].confidence, doubt)
            results.append(prediction(each.derivation.tree, confidence, *signs.values()))
            doubt -= confidence
        return results

    def _judged(self, candidates: list[Candidate]) -> Prediction:
        if not candidates:
            return prediction(self.commonest_tree, 0.0, NO_TREE)
        signs = self.judge.signs(candidates, self.search.experience)
        confidence = self.judge.confidence(candidates, signs)
        return prediction(candidates[0].derivation.tree, confidence, *signs.values())

    def stored(self) -> tuple[dict[str, Any], Tensors]:
        encoder, tensors = weights.describe_encoder(self.network.encoder)
        learned = {
            "grammar": self.network.grammar.stored(),
            "experience": self.search.experience.stored(),
            "commonest_tree": self.commonest_tree.preorder(),
        }
        parameters = {
            "encoder": encoder,
            "pointer": asdict(self.network.sizes),
            "search": [self.search.most_nodes, self.search.nodes_per_word],
            "judge": self.judge.stored(),
        }
        tensors |= pack_labels("learned", [json.dumps(learned, sort_keys=True)])
        return parameters, tensors | weights.weights_of(self.network, "network.")

    @classmethod
    def restored(cls, parameters: dict[str, Any], tensors: Tensors, file: str) -> "Model":
        learned = json.loads(*unpack_labels("learned", tensors))
        network = Network(
            weights.described_encoder(parameters["encoder"], tensors, file),
            Grammar.restored(learned["grammar"]),
            PointerSizes(**parameters["pointer"]),
        )
        weights.load_weights(network, "network.", tensors, file)
        return cls(
            Search(network, Experience.restored(learned["experience"]), *parameters["search"]),
            Judge.restored(parameters["judge"]),
            Tree.from_preorder(*learned["commonest_tree"]),
            parameters["options"]["unordered"],
            parameters["formats"].get("tree"),
        )


def ranked(candidates: list[Candidate], heads: HeadScores, format: str | None) -> list[Candidate]:
    """Best first, from the best that the format can carry."""
    ordered = sorted(candidates, key=lambda each: -each.score(heads))
    return list(dropwhile(lambda each: not _can_write(each.derivation.tree, format), ordered))


def _can_write(tree: Tree, format: str | None) -> bool:
    try:
        return format is None or bool(dumps(tree, format=format))
    except ItemError:
        return False
