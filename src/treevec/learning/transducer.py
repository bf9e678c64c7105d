"""`Transducer`: the public face of this package."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import Stored
from treevec.errors import ItemError, TreevecError, quoted, whole_number
from treevec.formats.json import ARRAY
from treevec.learning.calls.shape import calls_in, json_tree, short_tree, tools_called
from treevec.learning.calls.tools import GivenTools, Tools, checked_tools
from treevec.learning.comparing import canonical, node_f1
from treevec.learning.model import Model
from treevec.learning.pairs import read_source
from treevec.learning.results import BLANK, Evaluation, Prediction, no_tree
from treevec.learning.sources import (
    Now,
    Pair,
    Source,
    checked_pairs,
    checked_sources,
    checked_trees,
)
from treevec.networks.base import TrainedModel
from treevec.tree import Tree

if TYPE_CHECKING:
    import torch

    from treevec.learning.neural.version1 import Version1Model

AnyModel: TypeAlias = "Model | Version1Model"

DEFAULT_MINUTES = 14.5
MOST_CANDIDATES = 100


class Transducer(TrainedModel[AnyModel]):
    """Learns from pairs to write a tree, or function calls, for a text or for another tree.

    >>> sentences = ["dogs bark", "cats purr", "owls hoot"]
    >>> trees = treevec.loads("bark(dogs)\\npurr(cats)\\nhoot(owls)")
    >>> transducer = Transducer(steps=40).fit(sentences, trees)
    >>> transducer.predict(["frogs croak"])[0].tree
    Tree('croak', [Tree('frogs')])

    Args:
        encoder: The name or folder of a pretrained Hugging Face model to read the words with.
            For real text, "sentence-transformers/all-MiniLM-L6-v2" is a good start.
        tools: The functions that may be called: OpenAI's list, bare functions or MCP's, or the
            path of a JSON file of those. Every call then keeps to its tool's schema.
        tune: Whether to fine-tune that encoder.
        unordered: Whether the order of siblings means nothing. In JSON it has no effect: the
            order of keys never matters there, and that of arrays always does.
        minutes: A ceiling on the time of `fit`, which takes fewer steps if it must. By default
            it is just under 15, unless `steps` is given.
        steps: The number of training steps. By default 300 to 3,750, by the number of pairs.
        seed: Chooses the first weights, the held-out pairs and the order.
        device: Such as "cpu" or "cuda:1". By default a GPU, if there is one.

    Raises:
        TreevecError: If an argument is out of range, there is no such device, or a schema has
            a keyword that cannot be kept.
    """

    _kind, _format_version, _command = "transducer", 3, "transduce train"
    _in_graphs = tuple(f"network.{name}." for name in ("encoder", "pointer", "span_ends", "tagger"))

    def __init__(
        self,
        encoder: FilePath | None = None,
        *,
        tools: GivenTools | None = None,
        tune: bool = True,
        unordered: bool = False,
        minutes: float | None = None,
        steps: int | None = None,
        seed: int = 0,
        device: "str | torch.device | None" = None,
    ) -> None:
        super().__init__(encoder, minutes, seed, device)
        self._options |= {
            "tools": None if tools is None else checked_tools(tools),
            "tune": bool(tune),
            "unordered": bool(unordered),
            "steps": None if steps is None else whole_number("steps", steps, 1),
        }

    @property
    def formats(self) -> dict[str, Any]:
        """What `read_pairs(remembered=...)` needs, to read more pairs as training's were read."""
        model = self._trained()
        return dict(model.formats) | ({} if model.reads_trees else {"source": "sentence"})

    @property
    def writes_calls(self) -> bool:
        """Whether each tree is a JSON list of calls: it has tools, or its pairs were so."""
        return self._trained().are_calls

    def fit(
        self,
        sources: Iterable[Source],
        trees: Iterable[Tree],
        *,
        now: Now = None,
        dev: tuple[Iterable[Source], Iterable[Tree]] | tuple[Any, Any, Now] | None = None,
        formats: Mapping[str, Any] | None = None,
        threads: int | None = 1,
        progress: bool = True,
    ) -> Self:
        """Learn from pairs, forgetting any earlier fit. It reports validation, and returns itself.

        >>> Transducer(steps=1).fit(["red fox"], [Tree("fox", [Tree("red")])]).predict([])
        []

        A transducer that was loaded from a file starts from the pretrained encoder in that file.

        Args:
            sources: All texts, each a str or a list of words; or all trees.
            trees: The tree to write for each. Calls are JSON, as `read_pairs` gives them.
            now: When the sources were said, for dates such as "tomorrow": a datetime, or one for
                each. By default the present.
            dev: The sources and trees of a validation set, which calibrates `confidence`, and
                perhaps its own `now`. By default a tenth of the sources, up to 500, is held out
                until training is nearly over.
            formats: The `remembered()` of pairs from a file. It then writes only trees that their
                format can carry, and the commands read and write as that file did.
            threads: How many to train on; None is all cores.
            progress: Whether to show progress and the report on standard error.

        Raises:
            TreevecError: If there are no pairs, their halves differ in number, a source is empty,
                a pair is over a limit, a call breaks its schema, the encoder cannot be loaded, or
                training gives NaN.
        """
        options, given = self._options, self._options["tools"]
        pairs, tools = checked_pairs(sources, trees, now), Tools(given)
        if all(tree == Tree(ARRAY) for _, tree in pairs):
            raise TreevecError("no pair has a call: in a chat file, put the calls under tool_calls")
        are_calls = bool(given) or _are_lists_of_calls([tree for _, tree in pairs])
        pairs = _with_calls(pairs, tools) if are_calls else pairs
        validation = None
        if dev is not None:
            validation = _checked_dev(dev, now, pairs[0][0].is_tree, tools if are_calls else None)

        minutes = math.inf if options["steps"] else DEFAULT_MINUTES
        with self._fitting(threads, minutes, options["tune"]) as fitting:
            from treevec.learning.lessons import Lessons
            from treevec.learning.neural.training import Training
            from treevec.networks.training import report

            chance = random.Random(options["seed"])
            lessons = Lessons(pairs, validation, are_calls, options["unordered"], chance)
            called = {name for _, tree in pairs for name in tools_called(tree)}
            for name in sorted({*(tools.schemas or ())} - called):
                report(f"No pair calls the tool {quoted(name)}, so it never will be", progress)
            for line in lessons.described():
                report(line, progress)
            training = Training(lessons, fitting, chance, progress)
            unordered, formats = options["unordered"], dict(formats or {})
            self._model = training.model(options["steps"], tools, unordered, formats)
        return self

    def predict(
        self,
        sources: Iterable[Source],
        *,
        now: Now = None,
        threads: int | None = 1,
        progress: bool = False,
    ) -> list[Prediction]:
        """For each source a tree, with its `calls`, its `confidence` and any `reasons` for doubt.

        >>> transducer = Transducer(steps=20).fit(["fox", "hen"], [Tree("fox"), Tree("hen")])
        >>> [result.tree for result in transducer.predict(["owl", ""])]
        [Tree('owl'), Tree('?')]

        Args:
            sources: Texts or trees, as in `fit`. A blank one gets a placeholder.
            now: When they were said, as in `fit`.
            threads: How many to run on; None is all cores.
            progress: Whether to draw a bar, if standard error is a terminal.

        Raises:
            TreevecError: If it is not trained, or a source is too long or of the wrong kind.
        """
        with self._running(threads) as model:
            given = checked_sources(sources, now, model.reads_trees, model.split)
            rows = [row for row, source in enumerate(given) if source]
            with progress_bar("Writing trees", len(rows), progress) as advance:
                try:
                    found = iter(model.predict([given[row] for row in rows], advance))
                except ItemError as error:
                    raise ItemError(error.noun, rows[error.index], error.problem) from None
            return [next(found) if source else no_tree(model.are_calls, BLANK) for source in given]

    def candidates(
        self, source: Source, k: int = 5, *, now: date | None = None, threads: int | None = 1
    ) -> list[Prediction]:
        """The likeliest distinct trees for one source. The first is what `predict` gives.

        >>> sources = ["up", "down", "go up", "go down"]
        >>> transducer = Transducer(steps=20).fit(sources, [Tree("+"), Tree("-")] * 2)
        >>> [result.tree for result in transducer.candidates("down")]
        [Tree('-'), Tree('+')]

        Args:
            source: A text or a tree, as in `fit`.
            k: The most trees to give. It never gives over 100.
            now: When it was said. By default the present.
            threads: How many to run on; None is all cores.
        """
        k = min(whole_number("k", k, 1), MOST_CANDIDATES)
        with self._running(threads) as model:
            [given] = checked_sources([source], now, model.reads_trees, model.split)
            return model.candidates(given, k) if given else [no_tree(model.are_calls, BLANK)]

    def evaluate(
        self,
        sources: Iterable[Source],
        trees: Iterable[Tree],
        *,
        now: Now = None,
        unordered: bool = False,
        threads: int | None = 1,
        progress: bool = False,
    ) -> Evaluation:
        """Scores against the right trees, and for each pair its prediction and whether it is right.

        >>> transducer = Transducer(steps=20).fit(["fox", "hen"], [Tree("fox"), Tree("hen")])
        >>> transducer.evaluate(["owl", "cat"], [Tree("owl"), Tree("dog")])
        Evaluation(exact_match=50.0, node_f1=50.0)

        Args:
            sources: As for `predict`.
            trees: The right tree for each.
            now: As for `predict`.
            unordered: Ignore the order of siblings, even if training did not.
            threads: As for `predict`.
            progress: As for `predict`.
        """
        results = self.predict(sources, now=now, threads=threads, progress=progress)
        wanted = checked_trees(trees, len(results))
        if self.writes_calls:
            wanted = [_as_calls(index, tree, Tools(None)) for index, tree in enumerate(wanted)]
        both = [(result.tree, tree) for result, tree in zip(results, wanted, strict=True)]
        unordered = unordered or self._options["unordered"]
        right = [canonical(one, unordered) == canonical(other, unordered) for one, other in both]
        return Evaluation(100 * sum(right) / len(right), node_f1(both), right, results)

    def _restored(self, stored: Stored, name: str) -> AnyModel:
        if stored.version > 1:
            device = None if self._exported else self._device()
            return Model.restored(stored.parameters, stored.tensors, name, device)
        from treevec.learning.neural.version1 import Version1Model

        model = Version1Model(stored.parameters, stored.tensors, name)
        model.network.to(self._device()).eval()
        return model

    def _answers(self, samples: Sequence[Source]) -> list[Tree]:
        format = self.formats.get("source")
        sources = [read_source(each, format) if isinstance(each, str) else each for each in samples]
        return [result.tree for result in self.predict(sources, now=date.today())]

    def _samples(self) -> list[Any]:
        lists = super()._samples()
        if not self._trained().reads_trees:
            return lists
        return [Tree(first, map(Tree, rest)) for first, *rest in lists]


def _are_lists_of_calls(trees: list[Tree]) -> bool:
    if all(tree.label == ARRAY for tree in trees):
        with suppress(TreevecError):
            names = [calls_in(tree) for tree in trees]
            return any(names) and any("arguments" in tree.preorder()[0] for tree in trees)
    return False


def _as_calls(index: int, tree: Tree, tools: Tools) -> Tree:
    try:
        short_tree(calls := calls_in(tree))  # which refuses great depth
        for call in calls:
            tools.check(call)
    except TreevecError as error:
        raise ItemError("tree", index, str(error)) from None
    return json_tree(calls)


def _with_calls(pairs: list[Pair], tools: Tools) -> list[Pair]:
    return [(source, _as_calls(index, tree, tools)) for index, (source, tree) in enumerate(pairs)]


def _checked_dev(dev: object, now: Now, are_trees: bool, tools: Tools | None) -> list[Pair]:
    if not isinstance(dev, tuple | list) or len(dev) not in (2, 3):
        raise TreevecError("dev must be two lists: give dev=(sources, trees)")
    try:
        now = dev[2] if len(dev) == 3 else now if isinstance(now, date) else None
        pairs = checked_pairs(dev[0], dev[1], now, are_trees)
        return _with_calls(pairs, tools) if tools else pairs
    except ItemError as error:
        raise ItemError(f"dev {error.noun}", error.index, error.problem) from None
    except TreevecError as error:
        raise TreevecError(f"dev: {error}") from None
