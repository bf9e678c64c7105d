"""Callan's (S)RAAM, as Flackett, Tait and Littlefair use it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec._plumbing.nearest import residuals, unit_rows
from treevec._plumbing.parallel import batches, map_in_threads, single_threaded_blas
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec.codecs.arguments import one_row
from treevec.codecs.base import Codec, Decoded
from treevec.codecs.raam.constructor import Constructor, Reconstructor
from treevec.codecs.raam.span import Span, require_fixed_valence
from treevec.codecs.raam.subtrees import Floats, Subtrees
from treevec.codecs.raam.terminals import ENCODINGS, ZERO, Terminals, own_patterns
from treevec.codecs.raam.tokens import TokenVectors, prefixes
from treevec.errors import SHARE, ItemError, TreevecError, quoted, real_number, whole_number
from treevec.tree import Tree, as_path, each_tree

SOLVERS = ("closed-form", "iteration")
CHUNK = 256
NUDGE = 0.02  # a share of a vector's length that no rounding explains, not even bfloat16's
REFUSAL = "so it could share a vector with another tree: fit on it too, or use lossy=True (--lossy)"


class SimplifiedRAAM(Codec):
    """A RAAM whose weights are the principal components of its corpus, and whose width is found.

    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (S (NP cats) (VP purr))")
    >>> codec = SimplifiedRAAM().fit(trees)
    >>> codec.dim, [result.exact for result in codec.decode(codec.encode(trees))]
    (6, [True, True])

    Args:
        dim: "auto" for the lossless width. A smaller number drops minor components, which makes
            the codec lossy; a larger one pads with zeros.
        lossy: Encode trees outside the training span too, and never report `exact`.
        terminals: The labels' patterns: "one-hot", "binary", "dense" (random), or a mapping from
            each label to a vector.
        nil: A leaf label whose pattern is zeros, as that of an empty inner label then is too.
            All inner nodes must have the same number of children.
        solver: "closed-form", or the paper's "iteration", which finds the same codec slowly.
        weighted: Favour small, frequent sub-trees when components are dropped.
        seed: Decides the dense patterns.
    """

    _kind = "sraam"

    def __init__(
        self,
        dim: int | Literal["auto"] = "auto",
        lossy: bool = False,
        *,
        terminals: str | Mapping[str, ArrayLike] = "one-hot",
        nil: str | None = None,
        solver: str = "closed-form",
        weighted: bool = False,
        seed: int = 0,
    ) -> None:
        self._asked_dim = None if dim == "auto" else whole_number('dim, if not "auto",', dim, 1)
        if solver not in SOLVERS:
            raise TreevecError(f"solver must be one of {', '.join(SOLVERS)}, not {solver!r}")
        if nil is not None and not isinstance(nil, str):
            raise TreevecError(f"nil must be a label, such as 'nil', not {nil!r}")
        self._encoding: str | dict[str, Floats]
        if isinstance(terminals, Mapping):
            self._encoding, nil = own_patterns(terminals, nil)
        elif isinstance(terminals, str) and terminals in ENCODINGS:
            self._encoding = terminals
        else:
            allowed = f"one of {', '.join(ENCODINGS)}, or a mapping from labels to vectors"
            raise TreevecError(f"terminals must be {allowed}, not {terminals!r}")
        self._always_lossy, self._truncated = bool(lossy), False
        self._nil, self._solver, self._weighted = nil, solver, bool(weighted)
        self._seed = whole_number("seed", seed, 0)

    @property
    def dim(self) -> int:
        """The width of the vectors."""
        if self._asked_dim is not None:
            return self._asked_dim
        self._require_fit()
        return self._constructor.width

    @property
    def lossy(self) -> bool:
        """Whether trees may share a vector: by request, or because components were dropped."""
        return self._always_lossy or self._truncated

    @property
    def spectrum(self) -> Floats:
        """The singular value of each component kept, largest first."""
        self._require_fit()
        return self._spectrum.copy()

    @property
    def constructor(self) -> NDArray[np.float32]:
        """The dense matrix that takes a node's input row to its vector: `row @ constructor`.

        The row is the label's pattern and then, for each child index, a leaf's pattern and a
        sub-tree's vector, of which at most one is not zeros. A column is a component.
        """
        self._require_fit()
        return np.concatenate(self._constructor.blocks(), dtype=np.float32)

    @property
    def reconstructor(self) -> NDArray[np.float32]:
        """The dense matrix that takes a vector back to its input row: the transpose."""
        return self.constructor.T

    def compose(self, label: str, child_vectors: Iterable[ArrayLike | str]) -> NDArray[np.float32]:
        """The vector of a parent. Give a child that is a leaf as its label: it has no vector.

        >>> trees = treevec.loads("(S dogs bark) (S dogs run) (S cats bark)")
        >>> codec = treevec.SimplifiedRAAM().fit(trees)
        >>> codec.decode(codec.compose("S", ["cats", "run"]))[0].tree
        Tree('S', [Tree('cats'), Tree('run')])

        Args:
            label: The parent's label.
            child_vectors: Each child's vector or label, in order.

        Raises:
            TreevecError: If the parent lies outside the training span, and the codec is not lossy.
        """
        self._require_fit()
        width = self._constructor.width
        children = [
            each if isinstance(each, str) else one_row(each, self.dim)[0][0, :width].astype(float)
            for each in child_vectors
        ]
        code = self._constructor.parent(label, children)
        if not self.lossy and not self._span.holds_parent(label, children, code):
            raise TreevecError(f"this {quoted(label)} lies outside the training span, {REFUSAL}")
        return self._padded(code[None])[0]  # type: ignore[no-any-return]

    def will_return(self, trees: Iterable[Tree]) -> NDArray[np.bool_]:
        """Whether each tree is sure to come back, predicted without decoding it.

        >>> trees = treevec.loads("(S dogs bark) (S dogs run) (S cats bark)")
        >>> codec = treevec.SimplifiedRAAM().fit(trees)
        >>> codec.will_return(treevec.loads("(S cats run) (S run cats)")).tolist()
        [True, False]

        That is so for linear combinations of the training sub-trees, whose vectors lose no length.

        Args:
            trees: Any number of trees, or one.
        """
        self._require_fit()
        chunks = batches(each_tree(trees), CHUNK)
        return np.array([ok for chunk in chunks for ok in self._span.project(chunk)[1]], bool)

    def elements_holding(
        self, constituent: Tree, path: Sequence[int], *, share: float = 0.9
    ) -> list[int]:
        """The indices of the fewest elements that carry `share` of a constituent, heaviest first.

        >>> trees = treevec.loads("(S dogs bark) (S dogs run) (S cats bark)")
        >>> codec = treevec.SimplifiedRAAM().fit(trees)
        >>> len(codec.elements_holding(Tree("cats"), (0,), share=0.5))
        1

        This is read from the constructor, and holds for every tree with that constituent there.

        Args:
            constituent: A sub-tree or a leaf.
            path: Where it stands, as child indices from 0.
            share: Of its squared length: above 0, and at most 1.

        Raises:
            TreevecError: If no training tree has such a constituent there.
        """
        self._require_fit()
        [tree], share = each_tree([constituent]), real_number("share", share, *SHARE)
        energies = np.square(self._constructor.contribution(tree, as_path(path)))
        if energies.sum() < self._span.slack:
            problem = f"no element holds {quoted(tree.label)} at path {tuple(path)}"
            raise TreevecError(f"{problem}: ask about a constituent that a training tree has there")
        order = np.argsort(-energies.round(12), kind="stable")
        count = np.searchsorted(np.cumsum(energies[order]), (share - 1e-9) * energies.sum()) + 1
        return [int(element) for element in order[:count]]

    def token_vectors(self, trees: Iterable[Tree]) -> TokenVectors:
        """A vector for each leaf: that of its tree up to the leaf, less that of the tree before.

        >>> trees = treevec.loads("(S dogs bark) (S dogs run) (S cats bark)")
        >>> codec = treevec.SimplifiedRAAM().fit(trees)
        >>> codec.token_vectors(trees[:2]).tokens
        ['dogs', 'bark', 'dogs', 'run']

        Args:
            trees: Any number of trees, or one.
        """
        self._require_fit()
        tokens: list[str] = []
        owners: list[int] = []
        parts = [np.zeros((0, self._constructor.width))]
        for index, tree in enumerate(each_tree(trees)):
            labels, cuts = zip(*prefixes(tree), strict=True)
            tokens += labels
            owners += [index] * len(labels)
            parts.append(np.diff(self._span.project(cuts)[0], axis=0, prepend=0))
        return TokenVectors(tokens, owners, self._padded(np.concatenate(parts)))

    def _obstacle(self, tree: Tree) -> str:
        if self._truncated:
            return "components were dropped: raise dim, or use the compact codec"
        return f"{self._span.obstacle(tree)}: fit on it too, or use the compact codec"

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        from treevec.codecs.raam.solving import TrainingMatrix  # only fitting needs SciPy

        if self._nil is not None:
            trees = require_fixed_valence(trees, self._nil)
        table = Subtrees.of(trees)
        labels = set(table.labels) - (set() if self._nil is None else {"", self._nil})
        terminals = Terminals.of(sorted(labels), self._encoding, self._seed)
        matrix = TrainingMatrix(table, terminals, self._weighted)
        # One thread, so that the same trees give the same bits on any number of cores.
        with single_threaded_blas(), progress_bar("fitting", None, progress) as advance:
            if self._solver == "iteration":
                codes = matrix.iteration(advance)
            else:
                codes = matrix.closed_form(self._asked_dim)
            kept = np.ascontiguousarray(codes[:, : self._asked_dim])
            self._constructor = matrix.constructor(kept)
        self._spectrum, self._truncated = matrix.spectrum(kept), kept.shape != codes.shape
        self._span = Span(self._constructor, self._nil, 4 * int(table.sizes.max()))

    def _doubts(self, trees: list[Tree]) -> NDArray[np.bool_]:
        return np.full(len(trees), self.lossy)  # otherwise `_encode` refuses what the span lacks

    def _encode_lossily(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        return self._encode(trees, threads, lossy=True)

    def _encode(self, trees: list[Tree], threads: int, lossy: bool = False) -> NDArray[np.float32]:
        def encode_from(start: int) -> NDArray[np.float32]:
            codes, held = self._span.project(trees[start : start + CHUNK])
            if not self.lossy and not held.all():
                if not lossy:
                    row = start + int(held.argmin())
                    raise ItemError("tree", row, f"{self._span.obstacle(trees[row])}, {REFUSAL}")
                # A projection may be another tree's own vector, and must not be `exact` as that.
                nudge = np.resize([NUDGE, -NUDGE], codes.shape[1]) / codes.shape[1] ** 0.5
                codes[~held] += np.outer(np.linalg.norm(codes[~held], axis=1), nudge)
            return self._padded(codes)

        with single_threaded_blas():
            parts = list(map_in_threads(encode_from, range(0, len(trees), CHUNK), threads))
        return np.concatenate([np.zeros((0, self.dim), np.float32), *parts])

    def _decode(self, rows: NDArray[np.floating], precision: float, threads: int) -> list[Decoded]:
        reconstructor = Reconstructor(self._constructor, self._nil, self._span.max_nodes)
        width = self._constructor.width

        def decode_from(start: int) -> list[Decoded]:
            units = unit_rows(rows[start : start + CHUNK], float)
            trees = reconstructor.trees(units[:, :width])
            codes, held = self._span.project(trees)
            left = residuals(units, np.pad(codes, [(0, 0), (0, self.dim - width)]))
            exact = held & self._span.singles_out(codes, left, precision) & (not self.lossy)
            each = zip(trees, exact.tolist(), left.tolist(), strict=True)
            return [Decoded(tree, sure, residual, float(sure)) for tree, sure, residual in each]

        with single_threaded_blas():
            parts = map_in_threads(decode_from, range(0, len(rows), CHUNK), threads)
            return [result for part in parts for result in part]

    def _padded(self, codes: Floats) -> NDArray[np.float32]:
        return np.pad(codes.astype(np.float32), [(0, 0), (0, self.dim - codes.shape[1])])

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        terminals = self._constructor.label.terminals
        parameters = {
            "dim": self._asked_dim or "auto",
            "lossy": self._always_lossy,
            "terminals": self._encoding if isinstance(self._encoding, str) else "own",
            "nil": self._nil,
            "solver": self._solver,
            "weighted": self._weighted,
            "seed": self._seed,
            "truncated": self._truncated,
            "valence": len(self._constructor.slots),
            "max_nodes": self._span.max_nodes,
        }
        tensors = pack_labels("labels", terminals.labels) | self._constructor.tensors()
        if terminals.patterns is not None:
            tensors["patterns"] = terminals.patterns[:ZERO]
        return parameters, tensors | {"spectrum": self._spectrum}

    def _encoding_state(self) -> tuple[dict[str, Any], Tensors]:
        # `lossy` counts: a lossless twin would call a lossy vector exact, for the wrong tree.
        return {"dim": self.dim, "lossy": self.lossy, "nil": self._nil}, self._state()[1]

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        labels, patterns = unpack_labels("labels", tensors), tensors.get("patterns")
        names = "dim", "lossy", "terminals", "nil", "solver", "weighted", "seed"
        options = {name: parameters[name] for name in names}
        if options["terminals"] == "own":
            options["terminals"] = dict(zip(labels, tensors["patterns"], strict=True))
        codec = cls(**options)
        terminals = Terminals(labels, patterns)
        codec._constructor = Constructor.restore(terminals, parameters["valence"], tensors)
        codec._span = Span(codec._constructor, codec._nil, parameters["max_nodes"])
        codec._spectrum, codec._truncated = tensors["spectrum"], parameters["truncated"]
        return codec
