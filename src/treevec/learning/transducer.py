"""`Transducer`: the public face of this package."""

import math
from collections.abc import Iterable
from typing import Any, Self

import torch

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import (
    Stored,
    digest,
    name_of,
    read_stored,
    require_kind,
    write_stored,
)
from treevec._plumbing.torch_threads import torch_threads
from treevec.errors import ItemError, TreevecError, whole_number
from treevec.learning.model import Model
from treevec.learning.neural.training import Settings, Training
from treevec.learning.neural.version1 import Version1Model
from treevec.learning.prediction import Prediction
from treevec.learning.sources import Pair, Source, checked_pairs, checked_sources
from treevec.networks.options import checked_encoder, checked_minutes, deadline, encoder_to_train
from treevec.networks.torch_state import seeded
from treevec.tree import Tree

KIND = "transducer"
DEFAULT_MINUTES = 14.5


class Transducer:
    """Learns from pairs to write a tree for a text, or for another tree.

    >>> import treevec
    >>> sentences = ["dogs bark", "cats purr", "owls hoot"]
    >>> trees = treevec.loads("bark(dogs)\\npurr(cats)\\nhoot(owls)")
    >>> transducer = Transducer(steps=40).fit(sentences, trees)
    >>> transducer.predict(["frogs croak"])[0].tree
    Tree('croak', [Tree('frogs')])

    Args:
        encoder: The name or folder of a pretrained Hugging Face model to read the words with.
            For real text, "sentence-transformers/all-MiniLM-L6-v2" is a good start.
        tune: Whether to fine-tune that encoder.
        unordered: Whether the order of siblings means nothing.
        minutes: A ceiling on the time of `fit`, which takes fewer steps if it must. By default
            it is just under 15, unless `steps` is given.
        steps: The number of training steps. By default 300 to 2,500, by the number of pairs.
        seed: Chooses the first weights, the held-out pairs and the order.
        device: Such as "cpu" or "cuda:1". By default a GPU, if there is one.

    Raises:
        TreevecError: If an argument is out of range, or there is no such device.
    """

    def __init__(
        self,
        encoder: FilePath | None = None,
        *,
        tune: bool = True,
        unordered: bool = False,
        minutes: float | None = None,
        steps: int | None = None,
        seed: int = 0,
        device: str | torch.device | None = None,
    ) -> None:
        self._encoder, self._device = checked_encoder(encoder), _device(device)
        self._options: dict[str, Any] = {
            "tune": bool(tune),
            "unordered": bool(unordered),
            "minutes": checked_minutes(minutes),
            "steps": None if steps is None else whole_number("steps", steps, 1),
            "seed": whole_number("seed", seed, 0),
        }
        self._model: Model | Version1Model | None = None
        self._formats: dict[str, Any] = {}
        """The formats and columns of the pairs' file, which the commands keep with the model."""

    def fit(
        self,
        sources: Iterable[Source],
        trees: Iterable[Tree],
        *,
        dev: tuple[Iterable[Source], Iterable[Tree]] | None = None,
        threads: int | None = 1,
        progress: bool = True,
    ) -> Self:
        """Learn from pairs, forgetting any earlier fit, and report the share of validation right.

        >>> Transducer(steps=1).fit(["red fox"], [Tree("fox", [Tree("red")])]).predict([])
        []

        A transducer that was loaded from a file starts from the pretrained encoder in that file.

        Args:
            sources: All texts, each a str or a list of words; or all trees.
            trees: The tree to write for each.
            dev: The sources and trees of a validation set, which calibrates `confidence`. By
                default a tenth of the pairs, up to 500, is held out until training is nearly over.
            threads: How many to train on; None is all cores.
            progress: Whether to show progress and the report on standard error.

        Returns:
            The transducer.

        Raises:
            TreevecError: If there are no pairs, their halves differ in number, a source is empty,
                a pair is over a limit, the encoder cannot be loaded, or training gives NaN.
        """
        pairs = checked_pairs(sources, trees)
        validation = None if dev is None else _checked_dev(dev, pairs[0][0].is_tree)
        return self._fit(pairs, validation, {}, threads, progress)

    def predict(
        self, sources: Iterable[Source], *, threads: int | None = 1, progress: bool = False
    ) -> list[Prediction]:
        """Write a tree for each source.

        >>> transducer = Transducer(steps=20).fit(["fox", "hen"], [Tree("fox"), Tree("hen")])
        >>> [result] = transducer.predict(["owl"])
        >>> result.tree, result.confidence > 0.9
        (Tree('owl'), True)

        Args:
            sources: Texts or trees, as in `fit`.
            threads: How many to run on; None is all cores.
            progress: Whether to draw a bar, if standard error is a terminal.

        Returns:
            For each source a tree, its `confidence`, and any `reasons` to doubt it.

        Raises:
            TreevecError: If it is not fitted, or a source is empty, too long or of the wrong kind.
        """
        model = self._fitted()
        given = checked_sources(sources, model.reads_trees, model.split)
        with torch_threads(threads), progress_bar("Writing trees", len(given), progress) as advance:
            return model.predict(given, advance)

    def candidates(
        self, source: Source, k: int = 5, *, threads: int | None = 1
    ) -> list[Prediction]:
        """The likeliest trees for one source, best first.

        >>> transducer = Transducer(steps=20).fit(["up", "down"], [Tree("+"), Tree("-")])
        >>> [result.tree for result in transducer.candidates("down")]
        [Tree('-'), Tree('+')]

        Args:
            source: A text or a tree, as in `fit`.
            k: The most trees to give.
            threads: How many to run on; None is all cores.

        Returns:
            Different trees, of which the first is what `predict` gives.

        Raises:
            TreevecError: As for `predict`.
        """
        model, k = self._fitted(), whole_number("k", k, 1)
        [given] = checked_sources([source], model.reads_trees, model.split)
        with torch_threads(threads):
            return model.candidates(given, k)

    def save(self, path: FilePath) -> None:
        """Write the transducer, with its pretrained encoder if it has one, to one file.

        >>> path = folder / "model"
        >>> Transducer(steps=1).fit(["fox"], [Tree("fox")]).save(path)

        Args:
            path: The file, which is replaced whole or not at all.

        Raises:
            TreevecError: If it is not fitted, or the file cannot be written.
        """
        model = self._fitted()
        own, tensors = model.stored()
        parameters = {"options": self._options, "formats": self._formats} | own
        fingerprint = digest({"kind": KIND, "parameters": parameters}, tensors)
        write_stored(path, Stored(KIND, parameters, fingerprint, tensors, model.version))

    @classmethod
    def load(cls, path: FilePath, *, device: str | torch.device | None = None) -> Self:
        """Open a file that `save` or `treevec transduce train` wrote. It fetches and runs no code.

        >>> path = folder / "model"
        >>> Transducer(steps=20).fit(["fox"], [Tree("fox")]).save(path)
        >>> Transducer.load(path).predict(["fox"])[0].tree
        Tree('fox')

        Args:
            path: The file.
            device: Where to run. By default a GPU, if there is one.

        Returns:
            A fitted transducer.

        Raises:
            TreevecError: If the file is missing or damaged, or holds something else.
        """
        stored = read_stored(path)
        remedy = "give the file that `treevec transduce train` or Transducer.save wrote"
        require_kind(path, stored.kind, KIND, "a transducer", remedy)
        transducer = cls(**stored.parameters["options"], device=device)
        parts = stored.parameters, stored.tensors, name_of(path)
        with torch.random.fork_rng([]):
            # Each format version needs a branch here: every stored model must go on opening.
            model = Version1Model(*parts) if stored.version == 1 else Model.restored(*parts)
        model.network.to(transducer._device).eval()
        transducer._model, transducer._formats = model, stored.parameters["formats"]
        return transducer

    def _fit(
        self,
        pairs: list[Pair],
        dev: list[Pair] | None,
        formats: dict[str, Any],
        threads: int | None,
        progress: bool,
    ) -> Self:
        """Nothing of an earlier fit is touched until this one is whole."""
        options = self._options
        end = deadline(options["minutes"] or (math.inf if options["steps"] else DEFAULT_MINUTES))
        settings = Settings(
            options["steps"],
            options["seed"],
            options["unordered"],
            end,
            formats.get("tree"),
            progress,
        )
        with seeded(options["seed"], threads):
            earlier = self._model.pretrained if self._model else None
            pretrained = encoder_to_train(self._encoder, earlier, options["tune"])
            model = Training(pairs, dev, settings).model(pretrained, self._device)
        self._model, self._formats = model, formats
        return self

    def _fitted(self) -> Model | Version1Model:
        if self._model is None:
            raise TreevecError(
                "this Transducer is not fitted: call fit(sources, trees), or use Transducer.load"
            )
        return self._model


def _checked_dev(dev: object, are_trees: bool) -> list[Pair]:
    if not isinstance(dev, tuple | list) or len(dev) != 2:
        raise TreevecError("dev must be two lists: give dev=(sources, trees)")
    try:
        return checked_pairs(dev[0], dev[1], are_trees)
    except ItemError as error:
        raise ItemError(f"dev {error.noun}", error.index, error.problem) from None
    except TreevecError as error:
        raise TreevecError(f"dev: {error}") from None


def _device(name: str | torch.device | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise TreevecError(f"cannot use the device {name!r} ({cause}): try cpu") from None
