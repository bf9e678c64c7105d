"""The two RAAMs that learn by gradient descent. Only fitting them needs torch."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing.nearest import residuals, unit_rows
from treevec._plumbing.parallel import batches, single_threaded_blas, torch_threads
from treevec._plumbing.progress import progress_bar
from treevec._plumbing.storage import Tensors, pack_labels, unpack_labels
from treevec.codecs.base import Codec, Decoded
from treevec.codecs.raam import valence
from treevec.codecs.raam.network import Network, terminal_patterns
from treevec.codecs.raam.subtrees import Floats, Subtrees
from treevec.errors import SHARE, ItemError, real_number, whole_number
from treevec.tree import Tree

CHUNK = 256
CHECK_EVERY = 25


class _TrainedRAAM(Codec):
    """A network over unlabelled trees of one valence; a subclass says how trees become those."""

    _own_valence: int | None = None
    """The training trees' valence, if they are taken as they are and not made into pairs."""

    def __init__(
        self, dim: int = 64, seed: int = 0, *, epochs: int = 2000, tolerance: float = 0.3
    ) -> None:
        self._dim, self._seed = whole_number("dim", dim, 4), whole_number("seed", seed, 0)
        self._epochs = whole_number("epochs", epochs, 1)
        self._tolerance = real_number("tolerance", tolerance, *SHARE)

    @property
    def dim(self) -> int:
        """The width of the vectors."""
        return self._dim

    @property
    def lossy(self) -> bool:
        """Always true: nothing shows that a vector belongs to one tree only."""
        return True

    @property
    def converged(self) -> bool:
        """Whether training reached the tolerance, with every training tree coming back."""
        self._require_fit()
        return self._converged

    def _obstacle(self, tree: Tree) -> str:
        if self.converged:
            return "the network does not generalise to it: fit on it too, or use the compact codec"
        return "training did not converge: raise dim or epochs, or use the compact codec"

    @abstractmethod
    def _fixed(self, tree: Tree) -> Tree:
        """The tree as the network takes it."""

    @abstractmethod
    def _unfixed(self, tree: Tree) -> Tree:
        """The inverse of `_fixed`."""

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        from treevec.codecs.raam.descent import descend

        wanted = [self._fixed(tree) for tree in dict.fromkeys(trees)]
        # A pair gives the network something to learn even if every tree is a lone leaf.
        spare = [Tree("", [wanted[0]] * 2)] if all(tree.size == 1 for tree in wanted) else []
        table = Subtrees.of(wanted + spare)
        self._symbols, self._max_nodes = table.labels[: table.leaves], 4 * int(table.sizes.max())
        patterns = self._patterns(self._symbols)
        steps = descend(table, patterns, self._own_valence or 2, self._epochs, self._seed)

        def has_converged() -> bool:
            is_close = self._network.largest_error(table, patterns) <= self._tolerance
            chunks = batches(wanted, CHUNK)
            return is_close and all(self._unfolded(self._codes(each)) == each for each in chunks)

        bar = progress_bar("training", self._epochs, progress)
        with single_threaded_blas(), torch_threads(1), bar as advance:
            for epoch, self._network in enumerate(steps, 1):
                advance(1)
                if epoch % CHECK_EVERY == 0 and has_converged():
                    break
            self._converged = has_converged()

    def _patterns(self, symbols: list[str]) -> Floats:
        return terminal_patterns(symbols, self._dim, self._seed)

    def _codes(self, fixed: list[Tree]) -> Floats:
        table = Subtrees.of(fixed)
        return self._network.codes(table, self._patterns(table.labels[: table.leaves]))[table.roots]

    def _unfolded(self, units: Floats) -> list[Tree]:
        patterns = self._patterns(self._symbols)
        return self._network.trees(units, self._symbols, patterns, self._max_nodes)

    def _encode(self, trees: list[Tree], threads: int) -> NDArray[np.float32]:
        for index, tree in enumerate(trees):
            if self._own_valence and valence.own_valence(tree) - {self._own_valence}:
                learnt = f"this RAAM learnt only unlabelled nodes of {self._own_valence} children"
                raise ItemError("tree", index, f"{learnt}: fit it on trees like this one too")
        with single_threaded_blas():
            parts = [self._codes(chunk) for chunk in batches(map(self._fixed, trees), CHUNK)]
        return np.concatenate([np.zeros((0, self._dim)), *parts], dtype=np.float32)

    def _decode(self, rows: NDArray[np.floating], precision: float, threads: int) -> list[Decoded]:
        results: list[Decoded] = []
        with single_threaded_blas():
            for start in range(0, len(rows), CHUNK):
                units = unit_rows(rows[start : start + CHUNK], float)
                trees = [self._unfixed(tree) for tree in self._unfolded(units)]
                left = residuals(units, self._codes([self._fixed(tree) for tree in trees]))
                results += map(Decoded, trees, repeat(False), left.tolist(), repeat(0.0))
        return results

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        names = "dim", "seed", "epochs", "tolerance", "converged", "own_valence", "max_nodes"
        parameters = {name: getattr(self, f"_{name}") for name in names}
        return parameters, pack_labels("symbols", self._symbols) | vars(self._network)

    @classmethod
    def _restore(cls, parameters: dict[str, Any], tensors: Tensors) -> Self:
        codec = cls(**{name: parameters[name] for name in ("dim", "seed", "epochs", "tolerance")})
        codec._converged, codec._max_nodes = parameters["converged"], parameters["max_nodes"]
        codec._own_valence = parameters["own_valence"]
        codec._symbols = unpack_labels("symbols", tensors)
        codec._network = Network(tensors["encoder"], tensors["hidden"], tensors["decoder"])
        return codec


class RAAM(_TrainedRAAM):
    """Pollack's Recursive Auto-Associative Memory: a baseline for small sets of trees.

    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (S (NP cats) (VP purr))")
    >>> codec = RAAM(dim=32).fit(trees)
    >>> codec.converged, [result.tree for result in codec.decode(codec.encode(trees))] == trees
    (True, True)

    Unlabelled trees of one valence are learnt as they are. Others become pairs, reversibly:
    `(A b c)` is `((A b) c)`.

    Args:
        dim: The width of the codes, which are the vectors.
        seed: Decides the terminals' patterns and the first weights.
        epochs: The most passes over the trees. If training stops here, `converged` is false.
        tolerance: Training stops once every output is this close to its target, of norm 1, and
            every training tree comes back.
    """

    _kind = "raam"

    def _fit(self, trees: Iterator[Tree], progress: bool) -> None:
        corpus = list(trees)
        found = set().union(*map(valence.own_valence, corpus))
        self._own_valence = (found.pop() or None) if len(found) == 1 else None
        super()._fit(iter(corpus), progress)

    def _fixed(self, tree: Tree) -> Tree:
        return tree if self._own_valence else valence.curried(tree)

    def _unfixed(self, tree: Tree) -> Tree:
        return tree if self._own_valence else valence.uncurried(tree)


class SequentialRAAM(_TrainedRAAM):
    """Kwasny and Kalman's RAAM, which learns a tree as a stack. It takes the arguments of `RAAM`.

    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (S (NP cats) (VP purr))")
    >>> SequentialRAAM(dim=32).fit(trees).converged
    True

    Any branching fits, but the stack is as deep as the tree is large.
    """

    _kind = "sequential-raam"

    _fixed = staticmethod(valence.stacked)
    _unfixed = staticmethod(valence.unstacked)
