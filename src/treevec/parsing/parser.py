"""The hybrid parser of Tepper, Powell and Palmer-Brown, with a choice of parse state."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import (
    Stored,
    digest,
    name_of,
    read_stored,
    require_kind,
    write_stored,
)
from treevec.codecs.base import Codec
from treevec.errors import (
    CapacityWarning,
    TreevecError,
    needs_extra,
    whole_number,
)
from treevec.networks.options import checked_encoder, checked_minutes, deadline, encoder_to_train
from treevec.parsing.results import Evaluation, Parse
from treevec.parsing.sentences import checked_pairs, checked_words
from treevec.parsing.states import STATES, ParseState, codec_of
from treevec.parsing.treebank import Sentence, sentences_of
from treevec.tree import Tree

if TYPE_CHECKING:  # at run time, torch loads only once a model is needed
    from treevec.parsing.model import Model
    from treevec.parsing.word_model import WordModel

KIND = "parser"
DEFAULT_MINUTES = 29
"""For a parser that reads words."""


class Parser:
    """A deterministic shift-reduce parser that reads tags, or words, from right to left.

    >>> import treevec
    >>> trees = treevec.loads("(S (NP (DT the) (NN dog)) (VP (VBZ barks)))" * 8)
    >>> parser = Parser(epochs=10).fit(trees)
    >>> [parse] = parser.parse([[("a", "DT"), ("cat", "NN"), ("purrs", "VBZ")]])
    >>> print(treevec.dumps([parse.tree]).strip())
    (S (NP (DT a) (NN cat)) (VP (VBZ purrs)))

    Args:
        state: What a reduced phrase is: a "symbolic" tree, or a vector of the "sraam" or "compact"
            codec.
        words: Learn tags and phrases from the words, so as to parse plain text. Otherwise the
            parser sees only tags, as in the paper, and decodes its parse from the last vector.
        encoder: With `words`, the name or folder of a pretrained Hugging Face model to fine-tune.
        dim: The width of those vectors. For "sraam", "auto" keeps every component, which suits
            only a few hundred sentences.
        predict_vectors: Teach the phrase recogniser to output each vector, in place of the codec's
            constructor.
        epochs: The most passes over the treebank; by default more for a small one.
        minutes: A ceiling on the time of `fit`. With `words` and no `epochs`, just under 30.
        seed: Decides the first weights, the order of training and the held-out part.

    Raises:
        TreevecError: If there is no such state, or an argument does not suit it.
    """

    def __init__(
        self,
        state: str = "compact",
        *,
        dim: int | Literal["auto"] = 256,
        predict_vectors: bool = False,
        epochs: int | None = None,
        seed: int = 0,
        words: bool = False,
        encoder: FilePath | None = None,
        minutes: float | None = None,
    ) -> None:
        if state not in STATES:
            raise TreevecError(f"state must be one of {', '.join(STATES)}, not {state!r}")
        if predict_vectors and state == "symbolic":
            raise TreevecError("a symbolic parser has no vectors to predict: choose another state")
        if dim == "auto" and state != "sraam":
            raise TreevecError('dim="auto" is the lossless width of the sraam state: give a number')
        if words and (state == "sraam" or predict_vectors):
            raise TreevecError(
                "a parser that reads words builds compact vectors or none: "
                "choose the compact or symbolic state, and do not predict vectors"
            )
        if encoder is not None and not words:
            raise TreevecError("an encoder reads words: add --words (words=True in Python)")
        self._encoder, self._minutes = checked_encoder(encoder), checked_minutes(minutes)
        self._options: dict[str, Any] = {
            "state": state,
            "dim": dim if dim == "auto" else whole_number("dim", dim, 1),
            "predict_vectors": bool(predict_vectors),
            "epochs": None if epochs is None else whole_number("epochs", epochs, 1),
            "seed": whole_number("seed", seed, 0),
        }
        self._options |= {"words": True} if words else {}
        self._model: Model | WordModel | None = None

    @property
    def words(self) -> bool:
        """Whether it reads words, and not tags."""
        return "words" in self._options

    @property
    def codec(self) -> Codec | None:
        """The codec of the parser's vectors; None for the symbolic state."""
        return codec_of(self._trained().state)

    def fit(
        self, trees: Iterable[Tree], *, threads: int | None = 1, progress: bool = False
    ) -> Self:
        """Learn from a treebank, holding out up to one sentence in twenty for validation.

        >>> import treevec
        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.codec is None
        True

        On one thread, the same seed gives the same parser.

        Args:
            trees: With a tag over each word.
            threads: How many to train on; None for all cores.
            progress: Show progress on standard error.

        Returns:
            This parser.

        Raises:
            TreevecError: If the trees have no phrases, the encoder cannot be loaded, or torch is
                not installed.
        """
        return self._fit(trees, threads, progress)

    def parse(
        self,
        sentences: Iterable[str | Sequence[str] | Sentence],
        *,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[Parse]:
        """Parse sentences. Every one gets a tree.

        >>> import treevec
        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.parse([[("cats", "NNS"), ("purr", "VBP")]])[0].tree.at((1,))
        Tree('VP', [Tree('VBP', [Tree('purr')])])

        Args:
            sentences: For a parser that reads words, each is a str, which is split as the Penn
                Treebank does, or a list of words. Otherwise each is a list of (word, tag) pairs,
                and an unknown tag is parsed as the commonest one, with a warning.
            threads: How many decode vectors; by default, all cores.
            progress: Draw a bar on the terminal.

        Returns:
            A parse for each sentence.

        Raises:
            TreevecError: If the parser is not trained, or a sentence is empty or of the wrong kind.
        """
        if isinstance(sentences, str):
            raise TreevecError("expected a list of sentences, not one str: put it in a list")
        checked: list[Any] = [
            checked_words(index, sentence) if self.words else checked_pairs(index, sentence)
            for index, sentence in enumerate(sentences)
        ]
        return self._trained().parse(checked, threads, progress)

    def evaluate(
        self, trees: Iterable[Tree], *, threads: int | None = None, progress: bool = False
    ) -> Evaluation:
        """Parse a treebank's sentences, from their words or their tags, and score the result.

        >>> import treevec
        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.evaluate(trees).trees.f1
        100.0

        Args:
            trees: With a tag over each word.
            threads: How many decode vectors; by default, all cores.
            progress: Draw a bar on the terminal.

        Returns:
            The scores.

        Raises:
            TreevecError: If the parser is not trained, or no tree has words.
        """
        sentences = list(sentences_of(trees))
        if not sentences:
            raise TreevecError("there are no sentences to score: give at least one tree with words")
        return self._trained().evaluate(sentences, threads, progress)

    def save(self, path: FilePath) -> None:
        """Write the parser, with its codec, to one file for `Parser.load`.

        >>> import treevec
        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.save(folder / "parser.model")

        Args:
            path: The file to write or replace.

        Raises:
            TreevecError: If the parser is not trained, or the file cannot be written.
        """
        own, tensors = self._trained().stored()
        parameters = {"options": self._options} | own
        fingerprint = digest({"kind": KIND, "parameters": parameters}, tensors)
        # Each file has the oldest version that can hold it, so that older releases open it.
        version = 3 if self.words else 2 if self._options["state"] == "compact" else 1
        write_stored(path, Stored(KIND, parameters, fingerprint, tensors, version))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a file that `save` or `treevec parse train` wrote.

        >>> import treevec
        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.save(folder / "parser.model")
        >>> Parser.load(folder / "parser.model").evaluate(trees).trees.f1
        100.0

        Args:
            path: The file.

        Returns:
            The trained parser.

        Raises:
            TreevecError: If the file is damaged, or holds something else.
        """
        with needs_extra("torch"):
            import torch

            from treevec.parsing.model import Model
            from treevec.parsing.word_model import WordModel

        stored = read_stored(path)
        remedy = "give the file that `treevec parse train` or Parser.save wrote"
        require_kind(path, stored.kind, KIND, "a parser", remedy)
        parser = cls(**stored.parameters["options"])
        restored = WordModel.restored if parser.words else Model.restored
        with torch.random.fork_rng([]):
            parser._model = restored(stored.parameters, stored.tensors, name_of(path))
        return parser

    def _fit(
        self,
        trees: Iterable[Tree],
        threads: int | None,
        progress: bool,
        state: ParseState | None = None,
    ) -> Self:
        """`state` overrules that of the options, for experiments."""
        with needs_extra("torch"):
            from treevec.networks.torch_state import seeded
            from treevec.parsing.model import Model
            from treevec.parsing.word_model import WordModel

        options, has_limit = self._options, self.words and not self._options["epochs"]
        end = deadline(self._minutes or (DEFAULT_MINUTES if has_limit else math.inf))
        sentences = list(sentences_of(trees))
        # Training only reads its phrases' vectors; `parse` says when one does not decode.
        quiet = warnings.catch_warnings(action="ignore", category=CapacityWarning)
        with seeded(options["seed"], threads), quiet:
            if self.words:
                earlier = self._model.pretrained if isinstance(self._model, WordModel) else None
                encoder = encoder_to_train(self._encoder, earlier, tune=True)
                self._model = WordModel.trained(sentences, options, encoder, end, progress, state)
            else:
                skeletons = [skeleton for skeleton, _ in sentences]
                self._model = Model.trained(skeletons, options, threads, end, progress, state)
        return self

    def _trained(self) -> Model | WordModel:
        if self._model is None:
            raise TreevecError("this Parser is not trained: call fit(trees), or use Parser.load")
        return self._model
