"""What the transducer and the parser have in common: options, files, pickles and devices.

Importing it needs no torch, since an exported model runs without.
"""

import copy
import os
import pkgutil
import random
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar, cast

from treevec._plumbing import storage
from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import Source, Storable, Stored, Tensors
from treevec.errors import HUGE, TINY, TreevecError, needs_extra, real_number, whole_number
from treevec.networks.graphs import PREFIX, onnx_threads

if TYPE_CHECKING:
    import torch

    from treevec.networks.pretrained import Pretrained

SAMPLES = 200


class Learned(Protocol):
    """All that `fit` makes."""

    @property
    def pretrained(self) -> "Pretrained | None": ...

    def stored(self) -> tuple[dict[str, Any], Tensors]: ...


Model = TypeVar("Model", bound=Learned)


class Fitting(NamedTuple):
    """What a run of training starts from."""

    pretrained: "Pretrained | None"
    device: "torch.device"
    deadline: float  # by `time.monotonic`


class TrainedModel(Storable, Generic[Model]):
    """A model's public face. `_options` holds the constructor's arguments that its file keeps."""

    _kind: ClassVar[str]
    _format_version: ClassVar[int]
    _command: ClassVar[str]  # the one that trains it
    _in_graphs: ClassVar[tuple[str, ...]] = ()
    """How the names start of the tensors that only its graphs use. An exported file lacks them."""

    def __init__(
        self, encoder: FilePath | None, minutes: float | None, seed: int, device: object
    ) -> None:
        if not isinstance(encoder, str | os.PathLike | None):
            problem = f"encoder must be a model's name or folder, not a {type(encoder).__name__}"
            raise TreevecError(f"{problem}: write it and its tokenizer out with save_pretrained")
        if minutes is not None:
            minutes = real_number("minutes", minutes, TINY, HUGE, "a number above 0")
        self._encoder, self._device_name = encoder, None if device is None else str(device)
        self._options: dict[str, Any] = {"minutes": minutes, "seed": whole_number("seed", seed, 0)}
        self._model: Model | None = None
        self._exported: Stored | None = None
        if self._device_name not in (None, "cpu"):
            self._device()

    def export(self, path: FilePath, samples: Iterable[Any] | None = None) -> float:
        """Write a small, quick copy with 8-bit weights, which runs without torch.

        >>> from treevec import parsing
        >>> model = parsing.Parser("symbolic", epochs=1).fit(treevec.loads("(NP (NNS dogs))"))
        >>> model.export(folder / "dogs.small", samples=["cats/NNS"])
        1.0

        Args:
            path: The file, which `treevec.load` and the commands open like any other.
            samples: Inputs, or lines as the commands take them, on which to compare the two.
                By default they are made up.

        Returns:
            The share of the samples for which both give the same tree.

        Raises:
            TreevecError: If the model is not trained, is exported already, or has a network that
                ONNX cannot express.
        """
        if self._exported:
            raise TreevecError("this model is exported already: use it as it is")
        stored, given = self._as_stored(), self._samples() if samples is None else list(samples)
        if isinstance(samples, str) or not given:
            raise TreevecError("samples must be a list of inputs: give some, or leave it out")
        if stored.version < self._format_version:
            raise TreevecError("this model's network is too old to export: train it again")
        with needs_extra("onnx"):
            from treevec.networks.exporting import exported_graphs

        twin, wanted = self._from_stored(stored, "the model", "cpu"), self._answers(given)
        with _torch_state().seeded(0, 1):
            tried = self._samples()[:16] + given[:16]
            graphs = exported_graphs(
                cast(Any, twin._model).graphs, lambda: [*map(twin._answers, (tried, tried[:1]))]
            )
        tensors = {n: v for n, v in stored.tensors.items() if not n.startswith(self._in_graphs)}
        tensors |= {PREFIX + name: graph for name, graph in graphs.items()}
        small = self._holding(stored.parameters | {"exported": True}, tensors, stored.version)
        found = self._from_stored(small, "the exported model")._answers(given)
        storage.write_stored(path, small)
        return sum(a == b for a, b in zip(wanted, found, strict=True)) / len(given)

    @classmethod
    def load(cls, path: Source, *, device: "str | torch.device | None" = None) -> Self:
        """The model in a file that `save` or a command wrote. It fetches and runs no code.

        >>> from treevec import parsing
        >>> model = parsing.Parser("symbolic", epochs=1).fit(treevec.loads("(NP (NNS dogs))"))
        >>> model.save(folder / "dogs.model")
        >>> parsing.Parser.load(folder / "dogs.model", device="cpu").words
        False

        Args:
            path: The file, or its bytes.
            device: Where to run. By default a GPU, if there is one.
        """
        return cls._from_stored(storage.read_stored(path), storage.name_of(path), device)

    @classmethod
    def _from_stored(cls, stored: Stored, name: str, device: object = None) -> Self:
        remedy = f"give the file that `treevec {cls._command}` or {cls.__name__}.save wrote"
        storage.require_kind(name, stored.kind, cls._kind, f"a {cls._kind}", remedy)
        if stored.version > cls._format_version:
            raise storage.too_new(name, stored.version, cls._format_version)
        try:
            model = cls(**stored.parameters["options"], device=device)
            if stored.parameters.get("exported"):
                if model._device_name not in (None, "cpu"):
                    raise TreevecError(f"{name} is exported, and runs on the CPU: give no device")
                model._exported = stored
            # A network is built with random weights, which must not disturb the caller's draws.
            with nullcontext() if model._exported else _torch_state().seeded(0, 1):
                model._model = model._restored(stored, name)
        except KeyError as error:
            raise storage.damaged(name, f"it lacks {error}") from error
        return model

    @abstractmethod
    def _restored(self, stored: Stored, name: str) -> Model:
        """The model in a file of any format version: on `_device()`, unless it is `_exported`."""

    @abstractmethod
    def _answers(self, samples: Sequence[Any]) -> list[Any]:
        """What `export` compares: the tree for each input, which may be a line of a file."""

    def _vocabulary(self) -> dict[Any, int]:
        """What made-up samples are lists of, and how common each is."""
        model: Any = self._trained()
        return model.reader.features.word_counts or {"word": 1}

    def _samples(self) -> list[Any]:
        """Inputs for `export`, where the user gives none. A model keeps no sentence of its own."""
        chance, known = random.Random(0), self._vocabulary()
        words, totals = list(known), list(accumulate(known.values()))
        return [chance.choices(words, cum_weights=totals, k=2 + at % 8) for at in range(SAMPLES)]

    def _as_stored(self) -> Stored:
        if self._exported:
            return self._exported
        model = self._trained()
        own, tensors = model.stored()
        # A model whose network is that of an earlier format says so, and is stored as it was.
        version = getattr(model, "version", self._format_version)
        return self._holding({"options": self._options} | own, tensors, version)

    def _holding(self, parameters: dict[str, Any], tensors: Tensors, version: int) -> Stored:
        fingerprint = storage.digest({"kind": self._kind, "parameters": parameters}, tensors)
        return Stored(self._kind, parameters, fingerprint, tensors, version)

    def _trained(self) -> Model:
        if self._model is None:
            name = type(self).__name__
            raise TreevecError(f"this {name} is not trained: call fit, or use {name}.load")
        return self._model

    def _device(self) -> "torch.device":
        return _torch_state().usable_device(self._device_name)  # type: ignore[no-any-return]

    @contextmanager
    def _fitting(
        self, threads: int | None, default_minutes: float, tune: bool = True
    ) -> Iterator[Fitting]:
        """Start the clock, seed torch, and load the encoder: the named one, or this model's own."""
        if self._exported:
            raise TreevecError("an exported model cannot be trained: fit the one it was made from")
        deadline = time.monotonic() + 60 * (self._options["minutes"] or default_minutes)
        with _torch_state().seeded(self._options["seed"], threads, device := self._device()):
            if self._encoder is None:
                pretrained = copy.deepcopy(self._model.pretrained) if self._model else None
            else:
                from treevec.networks.pretrained import Pretrained

                pretrained = Pretrained.named(self._encoder)
            if pretrained is not None:
                pretrained.tune(tune)
            yield Fitting(pretrained, device, deadline)

    @contextmanager
    def _running(self, threads: int | None) -> Iterator[Model]:
        model = self._trained()
        with onnx_threads(threads) if self._exported else _torch_state().running(threads):
            yield model

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the stored form and the manual's name for the class, and so lasts."""
        home, kind = type(self).__module__.split("."), type(self)
        maker = _Public(f"treevec.{home[1]}:{kind.__name__}") if home[0] == "treevec" else kind
        arguments = self._options | {"encoder": self._encoder, "device": self._device_name}
        return maker, (), (arguments, vars(self._as_stored()) if self._model else None)

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any] | None]) -> None:
        arguments, stored = state
        self.__init__(**arguments)  # type: ignore[misc]
        if stored is not None:
            loaded = self._from_stored(Stored(**stored), "the pickle", self._device_name)
            vars(self).update(vars(loaded), _encoder=self._encoder)


@dataclass(frozen=True)
class _Public:
    """Stands for a class, and pickles as its public name."""

    name: str

    def __call__(self) -> Any:
        return pkgutil.resolve_name(self.name)()

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)


def _torch_state() -> Any:
    with needs_extra("torch"):
        from treevec.networks import torch_state
    return torch_state
