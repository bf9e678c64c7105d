"""`CompactCodec`'s face. Each method checks its arguments and calls a subpackage.

They come in this order: properties, fitting, encoding, decoding, checking, and vector algebra.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.parallel import thread_count
from treevec._plumbing.storage import Tensors
from treevec.codecs.arguments import one_row
from treevec.codecs.base import Decoded, Risks, SplittingCodec
from treevec.codecs.compact.capacity import risk
from treevec.codecs.compact.cores.gpu.choice import gpu_for
from treevec.codecs.compact.cores.interface import core_input
from treevec.codecs.compact.decoding import pipeline
from treevec.codecs.compact.decoding.guidance import Labels
from treevec.codecs.compact.decoding.results import DecodedBatch
from treevec.codecs.compact.encoding.algebra import Algebra
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry
from treevec.codecs.compact.fitting.builder import Settings
from treevec.codecs.compact.state.model import Lineage, Model
from treevec.codecs.compact.state.tensors import encoding_state, restored, whole_state
from treevec.errors import TreevecError, whole_number
from treevec.tree import Path, Tree, each_tree

# Fitting, parts, candidates and diagnoses are imported by the methods that use them, so that a
# process which only decodes starts quickly.


class CompactCodec(SplittingCodec):
    """Whole trees, exactly, from a few hundred dimensions. Any label, branching or depth encodes.

    >>> codec = CompactCodec(dim=256).fit(treevec.loads("(S (NP dogs) (VP bark))"))
    >>> [result] = codec.decode(codec.encode(treevec.loads("(S (NP 猫) (VP bark))")))
    >>> result.tree.at((0, 0)), result.exact
    (Tree('猫'), True)

    Args:
        dim: The width of the vectors, from 64 up; "auto" finds one for trees like the corpus's.
        seed: Picks the fillers and the maps.
        decay: A child's weight against its parent's. Lower values fit larger trees into a width;
            higher ones stand more noise and depth. By default `fit` chooses.
        sibling: A child's weight against that of the one before it, likewise.
        filler_dim: The length of a label's vector. By default `fit` chooses.
        snr: The noise to expect, as a signal-to-noise ratio in decibels. `fit` then makes its
            choices for that noise, not for clean vectors.
    """

    _kind = "compact"
    _format_version = 2
    _fitted_lineage: Lineage

    def __init__(
        self,
        dim: int | Literal["auto"] = 1024,
        seed: int = 0,
        *,
        decay: float | None = None,
        sibling: float | None = None,
        filler_dim: int | None = None,
        snr: float | None = None,
    ) -> None:
        self._settings = Settings(dim, seed, decay, sibling, filler_dim, snr).checked()

    @property
    def dim(self) -> int:
        """The width of the vectors; with "auto", known after `fit`."""
        asked = self._settings.dim
        return self._model.dim if self._fitted or asked == "auto" else asked

    @property
    def decay(self) -> float:
        """The weight of a first child against its parent's, once fitted."""
        return self._model.geometry.decay_and_sibling[0]

    @property
    def sibling(self) -> float:
        """The weight of a child against that of the one before it, once fitted."""
        return self._model.geometry.decay_and_sibling[1]

    @property
    def filler_dim(self) -> int:
        """The length of a label's vector, once fitted."""
        return self._model.geometry.shape[1]

    @property
    def ancestors(self) -> tuple[str, ...]:
        """The fingerprints of the codecs that this one extends, oldest first."""
        return tuple(ancestor.fingerprint for ancestor in self._lineage.ancestors)

    @property
    def alphabet(self) -> Alphabet:
        """How trees are written as symbols, for integrations that encode by themselves."""
        return self._model.alphabet

    @property
    def geometry(self) -> Geometry:
        """The fillers and maps, for such integrations. Its arrays must not be changed."""
        return self._model.geometry

    # Fitting

    def partial_fit(self, trees: Iterable[Tree]) -> Self:
        """Learn what to expect from more trees. No vector changes, so new labels stay spelled out.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox")])
        >>> codec.fingerprint == codec.partial_fit([Tree("dog")]).fingerprint
        True

        Args:
            trees: More trees. On a codec that is not fitted yet, this is `fit`.
        """
        from treevec.codecs.compact.fitting.growth import with_more_counts

        if not self._fitted:
            return self.fit(trees)
        if (summary := self.summarise(trees)).trees:
            self._fitted_lineage = with_more_counts(self._lineage, summary)
        return self

    def extend(self, trees: Iterable[Tree]) -> Self:
        """A new codec that also knows these trees' labels, and still reads this one's vectors.

        A tree with only old labels gets the same vector from both.

        >>> codec = CompactCodec(dim=128).fit([Tree("fox")])
        >>> grown = codec.extend([Tree("dog")])
        >>> [result] = grown.decode(codec.encode([Tree("dog")]))
        >>> result.tree, result.exact, grown.ancestors == (codec.fingerprint,)
        (Tree('dog'), True, True)

        Args:
            trees: They are read once.
        """
        from treevec.codecs.compact.fitting.growth import extended

        lineage, summary = self._lineage, self.summarise(trees)
        if summary.trees:
            lineage = extended(lineage, summary, self.fingerprint, self._settings.seed)
        return copy(self)._adopt(lineage)

    def with_fillers(self, fillers: ArrayLike) -> Self:
        """A new codec with other fillers, such as learned ones. Its vectors are its own.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox")])
        >>> codec.with_fillers(-codec.geometry.fillers).will_return([Tree("fox")]).tolist()
        [True]

        Args:
            fillers: A row of unit length for each symbol, as in `geometry.fillers`.

        Raises:
            TreevecError: If they have another shape or length, or two are too near to tell apart.
        """
        return copy(self)._adopt(Lineage(self._model.with_fillers(fillers)))

    @staticmethod
    def summarise(trees: Iterable[Tree]) -> Any:
        """A summary of all that `fit` needs of some trees. Summaries pickle, and add up with `+=`.

        >>> summary = CompactCodec.summarise([Tree("fox")])
        >>> summary += CompactCodec.summarise([Tree("dog")])
        >>> CompactCodec(dim=64).fit_summary(summary).alphabet.labels
        ['dog', 'fox']

        Args:
            trees: Any number, read once.
        """
        from treevec.codecs.compact.fitting.summary import Summary

        return Summary.of(each_tree(trees))

    def fit_summary(self, summary: Any, *, progress: bool = False) -> Self:
        from treevec.codecs.compact.capacity.auto_width import narrowest_model
        from treevec.codecs.compact.fitting.builder import fit_model
        from treevec.codecs.compact.fitting.summary import Summary

        if not isinstance(summary, Summary) or not summary.trees:
            raise TreevecError("there are no trees to fit on: give at least one")
        if self._settings.dim == "auto":
            model = narrowest_model(summary, self._settings, progress)
        else:
            model = fit_model(summary, self._settings, self._settings.dim)
        return self._adopt(Lineage(model))

    # Encoding

    def encode(
        self,
        trees: Iterable[Tree],
        *,
        lossy: bool = False,
        threads: int | None = None,
        device: str | None = None,
    ) -> NDArray[np.float32]:
        """A float32 row for each tree, from which it will come back. On a GPU the array is CuPy's.

        >>> CompactCodec(dim=64).fit([Tree("fox")]).encode([Tree("fox"), Tree("dog")]).shape
        (2, 64)

        Args:
            trees: Any number of trees, or one.
            lossy: Give a row for every tree, whatever becomes of it, and check none.
            threads: By default, one for each core.
            device: "cuda", or such as "cuda:1", to encode on a GPU, to the same bits.

        Raises:
            TreevecError: If some trees would not come back, or a GPU cannot be used.
        """
        if not (gpu := gpu_for(None, device)):
            return super().encode(trees, lossy=lossy, threads=threads)
        model, batch, count = self._model, list(each_tree(trees)), thread_count(threads)
        vectors, strains = gpu.encode(model.core, batch, risk.checked_crowding(model))
        if not lossy:
            risks, rows_at = risk.risks_of(model, batch, strains), gpu.fetcher(vectors)
            self._refuse_lost(batch, self._come_back(batch, rows_at, risks, count))
        return cast("NDArray[np.float32]", vectors)

    # Decoding

    def decode(
        self,
        vectors: ArrayLike,
        *,
        threads: int | None = None,
        effort: float = 1.0,
        labels: Labels = None,
        grammar: bool = False,
        timeout: float | None = None,
        device: str | None = None,
    ) -> list[Decoded]:
        """Turn vectors back into trees, noisy or not, with one `Decoded` for each row.

        >>> trees = treevec.loads("(S (NP dogs) (VP bark))")
        >>> codec = treevec.CompactCodec(dim=128).fit(trees)
        >>> vectors = codec.encode(trees) + np.random.default_rng(0).normal(0, 0.02, (1, 128))
        >>> [result] = codec.decode(vectors, labels="known")
        >>> result.tree == trees[0], result.exact, result.confidence > 0.9
        (True, False, True)

        Args:
            vectors: Rows of an array, list or tensor, or one row, at any positive scale.
            threads: By default, one for each core.
            effort: Scales the search that a hard vector gets; 0 is one quick attempt.
            labels: The only labels that trees may have: one collection for all rows, one for each
                row, or "known" for those that `fit` saw.
            grammar: Allow an inner node only where `fit` saw its label, under that parent's label
                and at that child index. Leaves and the root are free.
            timeout: Seconds for each vector, after which its best tree so far is given. Results
                then depend on the machine's speed.
            device: "cpu", "cuda" or such as "cuda:1". By default, where the vectors are.

        Raises:
            TreevecError: If a row has another width or is not finite, an option is not valid, or
                a GPU is asked for and cannot be used.
        """
        options = threads, effort, labels, grammar, timeout, device
        return list(pipeline.decode(self._lineage, vectors, *options))

    def decode_arrays(
        self,
        vectors: ArrayLike,
        *,
        threads: int | None = None,
        effort: float = 1.0,
        labels: Labels = None,
        grammar: bool = False,
        timeout: float | None = None,
        device: str | None = None,
    ) -> DecodedBatch:
        """As `decode`, with its arguments, but to flat arrays in the host's memory.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox")])
        >>> codec.decode_arrays(codec.encode([Tree("fox")] * 3))
        <DecodedBatch of 3 trees, 3 exact>
        """
        options = threads, effort, labels, grammar, timeout, device
        return pipeline.decode(self._lineage, vectors, *options)

    def decode_parts(
        self, vectors: ArrayLike, *, threads: int | None = None, effort: float = 1.0
    ) -> Decoded:
        from treevec.codecs.compact.decoding.parts import join

        return join(self._lineage, vectors, effort, thread_count(threads))

    def candidates(self, vector: ArrayLike, k: int = 5) -> list[Decoded]:
        """Up to `k` distinct trees for one vector, likeliest first by `log_likelihood`.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox"), Tree("dog")])
        >>> [result.exact for result in codec.candidates(codec.encode([Tree("fox")]), k=3)]
        [True, False, False]

        Args:
            vector: One row.
            k: How many.
        """
        from treevec.codecs.compact.decoding.candidates import likeliest_trees

        return likeliest_trees(self._lineage, vector, whole_number("k", k, 1))

    def log_likelihood(self, vector: ArrayLike, trees: Iterable[Tree]) -> NDArray[np.float64]:
        """A score for each of your own trees against one vector, where higher is likelier.

        The score is the log probability of the tree, by the counts from `fit`, and of the vector
        given the tree, under the scale and the Gaussian noise that suit it best. It is in nats,
        against the view that the vector is nothing but noise.

        >>> trees = [Tree("fox"), Tree("dog")]
        >>> codec = CompactCodec(dim=64).fit(trees)
        >>> int(codec.log_likelihood(codec.encode(trees)[1], trees).argmax())
        1

        Args:
            vector: One row.
            trees: The candidates.
        """
        from treevec.codecs.compact.decoding.candidates import scores_of

        rows, _ = core_input(*one_row(vector, self._model.dim))
        return scores_of(self._lineage, rows[0], list(each_tree(trees)))[0]

    # Checking

    def diagnose_vector(self, vector: ArrayLike) -> str:
        """Why a vector is not exact, without its tree: the likely cause, a colon, and what to do.

        >>> ours, other = (CompactCodec(256, seed).fit([Tree("fox")]) for seed in (0, 1))
        >>> ours.diagnose_vector(other.encode([Tree("fox")])).partition(":")[0]
        'another codec'

        Args:
            vector: One row.
        """
        return self._why_inexact(vector, self._decode_one(vector), is_own=False)

    # Vector algebra. These methods are linear, so they take vectors as `encode` gave them, not
    # rescaled. An ancestor's vector may spell a label that this codec knows: decode it and encode
    # it again first.

    def filler(self, label: str, arity: int) -> NDArray[np.float32]:
        """The vector of a node without its children.

        A tree's vector is its root's filler plus each child's vector, bound to its index.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([tree])
        >>> red, fox = codec.encode(tree.children)
        >>> built = codec.filler("NP", 2) + codec.bind(red, 0) + codec.bind(fox, 1)
        >>> np.allclose(built, codec.encode([tree])[0], atol=1e-6)
        True

        Args:
            label: Any label, seen in `fit` or not.
            arity: The node's number of children.
        """
        return self._algebra.filler(label, whole_number("arity", arity, 0))

    def bind(self, vectors: ArrayLike, index: int) -> NDArray[np.float32]:
        """What sub-trees add to their parents' vectors as child `index`, in the same shape.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox")])
        >>> codec.bind(np.ones((2, 3, 64)), 1).shape
        (2, 3, 64)

        Args:
            vectors: Shape (..., dim).
            index: From 0.
        """
        return self._algebra.bind(vectors, index)

    def unbind(self, vectors: ArrayLike, index: int) -> NDArray[np.float32]:
        """The inverse of `bind`. On a whole tree, the other nodes stay in the result as noise.

        Where `dim` is no multiple of `filler_dim`, the few elements left over come back as zeros.

        >>> codec = CompactCodec(dim=64).fit([Tree("fox")])
        >>> np.allclose(codec.unbind(codec.bind(np.ones(64), 1), 1), 1)
        True

        Args:
            vectors: Shape (..., dim).
            index: From 0.
        """
        return self._algebra.unbind(vectors, index)

    def compose(self, label: str, child_vectors: ArrayLike) -> NDArray[np.float32]:
        """The vector of a parent, from its children's.

        >>> parent = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([parent])
        >>> codec.decode(codec.compose("NP", codec.encode(parent.children)))[0].tree == parent
        True

        Args:
            label: The parent's.
            child_vectors: One row for each child, in order.
        """
        return self._algebra.compose(label, child_vectors)

    def replace(
        self, vector: ArrayLike, path: Sequence[int], old: ArrayLike, new: ArrayLike
    ) -> NDArray[np.float32]:
        """A vector with one sub-tree changed. Nothing is decoded to check that `old` is there.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=128).fit([tree])
        >>> whole, red, fox = codec.encode([tree, *tree.children])
        >>> codec.decode(codec.replace(whole, (0,), red, fox))[0].tree
        Tree('NP', [Tree('fox'), Tree('fox')])

        Args:
            vector: The tree's.
            path: Where the sub-tree stands.
            old: The vector of the sub-tree that is there.
            new: The vector of the one to put there.
        """
        return self._algebra.replace(vector, path, old, new)

    def child(self, vector: ArrayLike, index: int, *, linear: bool = False) -> NDArray[np.float32]:
        """The vector of one of the root's children. It is an error if there is no such child.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([tree])
        >>> codec.decode(codec.child(codec.encode([tree]), 1))[0].tree
        Tree('fox')

        Args:
            vector: The tree's.
            index: From 0.
            linear: Give `unbind`'s noisy estimate, and decode nothing.
        """
        if linear:
            return self.unbind(one_row(vector, self._model.dim)[0][0], index)
        return np.asarray(self._encode([self._decode_one(vector).tree.at([index])], 1)[0])

    def label_at(self, vector: ArrayLike, path: Sequence[int], *, linear: bool = False) -> str:
        """The label at a path. It is an error if there is no node there.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([tree])
        >>> codec.label_at(codec.encode([tree]), (1,))
        'fox'

        Args:
            vector: The tree's.
            path: Child indices, from 0.
            linear: Decode nothing, and give the fitted label that lies nearest: a rough guess.
        """
        if linear:
            return self._algebra.label_at(vector, path)
        return self._decode_one(vector).tree.at(path).label

    def paths_of(self, vector: ArrayLike, label: str, *, linear: bool = False) -> list[Path]:
        """The paths at which a label stands, in preorder.

        >>> tree = Tree("NP", [Tree("red"), Tree("fox")])
        >>> codec = CompactCodec(dim=64).fit([tree])
        >>> codec.paths_of(codec.encode([tree]), "red")
        [(0,)]

        Args:
            vector: The tree's.
            label: The label to look for.
            linear: Walk the tree by the rough guesses of `label_at`, and decode nothing.
        """
        if linear:
            return self._algebra.paths_of(vector, label)
        return [path for path, node in self._decode_one(vector).tree.walk() if node.label == label]

    def __repr__(self) -> str:
        asked = asdict(self._settings).items()
        return f"CompactCodec({', '.join(f'{k}={v!r}' for k, v in asked if v is not None)})"

    # What `Codec` asks of every codec

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        self.fit_summary(self.summarise(trees), progress=progress)

    def _encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        return self._model.encode(trees, threads)[0]

    def _decode(self, rows: Floats, precision: float, threads: int) -> list[Decoded]:
        return list(pipeline.decode_rows(self._lineage, *core_input(rows, precision), threads))

    def _obstacle(self, tree: Tree) -> str:
        from treevec.codecs.compact.capacity.diagnosis import diagnose

        return diagnose(self._model, tree, self._settings)

    def _why_inexact(self, vector: ArrayLike, result: Decoded, is_own: bool) -> str:
        from treevec.codecs.compact.capacity.diagnosis import diagnose_vector

        return diagnose_vector(self._lineage, vector, result, is_own)

    def _encode_warily(self, trees: list[Tree], threads: int) -> tuple[NDArray[np.float32], Risks]:
        vectors, strains = self._model.encode(trees, threads, risk.checked_crowding(self._model))
        return vectors, risk.risks_of(self._model, trees, strains)

    def _split(self, tree: Tree) -> NDArray[np.float32]:
        from treevec.codecs.compact.decoding.parts import split

        return split(self._model, tree)

    def _remedy(self, lost: list[Tree]) -> str:
        from treevec.codecs.compact.capacity.diagnosis import remedy_for

        return remedy_for(self._model, lost)

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        return encoding_state(self._model)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        parameters, tensors = whole_state(self._lineage)
        return parameters | {"settings": asdict(self._settings)}, tensors

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        return cls(**parameters["settings"])._adopt(restored(parameters, tensors))

    # Helpers

    @property
    def _lineage(self) -> Lineage:
        self._require_fit()
        return self._fitted_lineage

    @property
    def _model(self) -> Model:
        return self._lineage.newest

    def _adopt(self, lineage: Lineage) -> Self:
        self._fitted_lineage, self._fitted, self._fingerprint = lineage, True, None
        return self

    @property
    def _algebra(self) -> Algebra:
        return Algebra(self.dim, self.alphabet, self.geometry)

    def _decode_one(self, vector: ArrayLike) -> Decoded:
        return self._decode(*one_row(vector, self._model.dim), 1)[0]
