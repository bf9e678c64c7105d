"""The hybrid parser of Tepper, Powell and Palmer-Brown, with a choice of parse state."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import Stored
from treevec.codecs.base import Codec
from treevec.errors import TreevecError, whole_number
from treevec.networks.base import TrainedModel
from treevec.parsing.evalb import score_skeletons
from treevec.parsing.model import WEIGHTS, Model
from treevec.parsing.results import Evaluation, Parse
from treevec.parsing.sentences import checked_pairs, checked_words, tagged
from treevec.parsing.states import STATES
from treevec.parsing.treebank import sentences_of, with_words
from treevec.tree import Tree, leaves

if TYPE_CHECKING:
    import torch

DEFAULT_MINUTES = 29  # for a parser that reads words


class Parser(TrainedModel[Model]):
    """A deterministic shift-reduce parser that reads tags, or words, from right to left.

    >>> trees = treevec.loads("(S (NP (DT the) (NN dog)) (VP (VBZ barks)))" * 8)
    >>> parser = Parser(epochs=10).fit(trees)
    >>> [parse] = parser.parse([[("a", "DT"), ("cat", "NN"), ("purrs", "VBZ")]])
    >>> print(treevec.dumps([parse.tree]).strip())
    (S (NP (DT a) (NN cat)) (VP (VBZ purrs)))

    Args:
        state: What a reduced phrase is: a "symbolic" tree, or a vector of the "sraam" or "compact"
            codec. With `words` it is always a tree, and "compact" gives the whole parse a vector.
        words: Learn tags and phrases from the words, so as to parse plain text. Otherwise the
            parser sees only tags, as in the paper, and decodes its parse from the last vector.
        encoder: With `words`, the name or folder of a pretrained Hugging Face model to fine-tune.
        dim: The width of those vectors. For "sraam", "auto" keeps every component, which suits
            only a few hundred sentences.
        predict_vectors: Teach the phrase recogniser to output each vector, in place of the codec's
            constructor.
        epochs: The passes over the treebank; by default more for a small one.
        minutes: A ceiling on the time of `fit`. With `words` and no `epochs`, just under 30.
        seed: Decides the first weights, the order of training and the held-out part.
        device: Such as "cpu" or "cuda:1". By default a GPU, if there is one.
    """

    _kind, _format_version, _command, _in_graphs = "parser", 4, "parse train", (WEIGHTS,)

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
        device: "str | torch.device | None" = None,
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
        super().__init__(encoder, minutes, seed, device)
        self._options |= {
            "state": state,
            "dim": dim if dim == "auto" else whole_number("dim", dim, 1),
            "predict_vectors": bool(predict_vectors),
            "epochs": None if epochs is None else whole_number("epochs", epochs, 1),
            "words": bool(words),
        }

    @property
    def words(self) -> bool:
        """Whether it reads words, and not tags."""
        return bool(self._options["words"])

    @property
    def codec(self) -> Codec | None:
        """The codec of the parser's vectors; None for the symbolic state."""
        return self._trained().codec

    def fit(
        self, trees: Iterable[Tree], *, threads: int | None = 1, progress: bool = False
    ) -> Self:
        """Learn from a treebank, and return the parser. Up to one sentence in twenty calibrates it.

        >>> Parser("symbolic").fit(treevec.loads("(NP (NNS dogs))")).codec is None
        True

        On one thread, the same seed gives the same parser.

        Args:
            trees: With a tag over each word.
            threads: How many to train on; None for all cores.
            progress: Show progress on standard error.

        Raises:
            TreevecError: If the trees have no phrases, the encoder cannot be loaded, or torch is
                not installed.
        """
        has_limit = self.words and not self._options["epochs"]
        with self._fitting(threads, DEFAULT_MINUTES if has_limit else math.inf) as fitting:
            from treevec.parsing.training import trained

            self._model = trained(list(sentences_of(trees)), self._options, fitting, progress)
        return self

    def parse(
        self,
        sentences: Iterable[str | Sequence[str] | Sequence[tuple[str, str]]],
        *,
        lossy: bool = False,
        threads: int | None = 1,
        progress: bool = False,
    ) -> list[Parse]:
        """A `Parse` for each sentence. Every one gets a tree, and an empty one gets `(-NONE- *)`.

        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.parse([[("cats", "NNS"), ("purr", "VBP")]])[0].tree.at((1,))
        Tree('VP', [Tree('VBP', [Tree('purr')])])

        Args:
            sentences: For a parser that reads words, each is a str, which is split as treebanks
                do, or a list of words. Otherwise each is a list of (word, tag) pairs.
            lossy: Give every parse a vector, even one from which its tree will not come back.
            threads: How many to run on; None for all cores.
            progress: Draw a bar on the terminal.
        """
        if isinstance(sentences, str):
            raise TreevecError("expected a list of sentences, not one str: put it in a list")
        if self.words:
            words = seen = [checked_words(*each) for each in enumerate(sentences)]
        else:
            pairs = [checked_pairs(*each) for each in enumerate(sentences)]
            words, seen = ([[pair[part] for pair in own] for own in pairs] for part in (0, 1))
        with self._running(threads) as model:
            parses, _ = model.parsed(seen, threads, progress)
        for reason, count in Counter(each.reason for each in parses if each.reason).most_common(5):
            message = f"{count} of {len(parses)} sentences got a flat tree, as {reason}"
            warnings.warn(message, stacklevel=2)
        for row, (parse, own) in enumerate(zip(parses, words, strict=True)):
            tree = with_words(parse.tree, own) if own else parse.tree
            parses[row] = replace(parse, tree=tree, _codec=self.codec, _lossy=lossy)
        return parses

    def evaluate(
        self, trees: Iterable[Tree], *, threads: int | None = 1, progress: bool = False
    ) -> Evaluation:
        """The scores of its parses of a treebank's sentences, from their words or their tags.

        >>> trees = treevec.loads("(S (NP (NNS dogs)) (VP (VBP bark)))" * 8)
        >>> parser = Parser("symbolic", epochs=10).fit(trees)
        >>> parser.evaluate(trees).trees.f1
        100.0

        Args:
            trees: With a tag over each word.
            threads: How many to run on; None for all cores.
            progress: Draw a bar on the terminal.
        """
        sentences = list(sentences_of(trees))
        if not sentences:
            raise TreevecError("there are no sentences to score: give at least one tree with words")
        gold = [skeleton for skeleton, _ in sentences]
        seen = [words if self.words else leaves(skeleton) for skeleton, words in sentences]
        with self._running(threads) as model:
            parses, outcomes = model.parsed(seen, threads, progress)
        trees = [parse.tree for parse in parses]
        chosen = [outcomes[row].chosen if row in outcomes else t for row, t in enumerate(trees)]
        decoded = [not parses[row].fallback and trees[row] == chosen[row] for row in outcomes]
        if self.words and self.codec is not None:
            decoded = self.codec.will_return(map(with_words, trees, seen)).tolist()
        pairs = list(zip(gold, trees, strict=True))
        tags = [a == b for pair in pairs for a, b in zip(*map(leaves, pair), strict=True)]
        return Evaluation(
            score_skeletons(pairs),
            score_skeletons(zip(gold, chosen, strict=True)),
            100 * sum(decoded) / max(len(decoded), 1),
            sum(parse.fallback for parse in parses),
            100 * sum(tags) / len(tags),
        )

    def _restored(self, stored: Stored, name: str) -> Model:
        return Model.restored(stored, name, None if self._exported else self._device())

    def _answers(self, samples: Sequence[Any]) -> list[Tree]:
        if not self.words:
            samples = [tagged(s, "a sample") if isinstance(s, str) else s for s in samples]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [parse.tree for parse in self.parse(samples)]

    def _vocabulary(self) -> dict[Any, int]:
        tags = self._trained().database.tags
        return super()._vocabulary() if self.words else {("x", tag): 1 for tag in tags}
