"""Trees as features for scikit-learn."""

import copy
import inspect
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treevec.codecs.base import Codec
from treevec.codecs.registry import KINDS, codec_class
from treevec.errors import TreevecError, needs_extra
from treevec.search import FragmentEmbedding
from treevec.tree import Tree, each_tree

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

__all__ = ["TreeVectorizer"]


class TreeVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer from a list of trees to a matrix, and back.

    >>> trees = treevec.loads("(S (NP dogs) (VP bark)) (NP (DT the) (NN fox))")
    >>> vectorizer = TreeVectorizer(dim=256).fit(trees)
    >>> vectorizer.inverse_transform(vectorizer.transform(trees)) == trees
    True

    Args:
        codec: A name that `treevec fit --method` takes, or "fragments", which has no inverse.
            Or a codec or `FragmentEmbedding` itself, of which a copy is fitted.
        dim: The width, for a codec given by name; by default, the codec's own.
        seed: Likewise, its seed.
        lossy: Give a row also for a tree that would not come back, as a classifier may want.
        threads: For encoding and decoding; by default, all cores.

    Attributes:
        codec_: The fitted codec or embedding.
    """

    def __init__(
        self,
        codec: str | Codec | FragmentEmbedding = "space",
        *,
        dim: int | str | None = None,
        seed: int | None = None,
        lossy: bool = False,
        threads: int | None = None,
    ) -> None:
        self.codec, self.dim, self.seed, self.threads = codec, dim, seed, threads
        self.lossy = lossy

    def fit(self, X: Iterable[Tree], y: object = None) -> Self:
        """Fit the codec, and return the vectorizer.

        >>> TreeVectorizer("fragments", dim=64).fit([Tree("fox")]).codec_.dim
        64

        Args:
            X: The trees: a list, a stream, or a pandas column.
            y: Ignored.
        """
        self.codec_ = self._new_codec().fit(_trees(X))
        self._n_features_out = self.codec_.dim
        return self

    def transform(self, X: Iterable[Tree]) -> NDArray[np.float32]:
        """A row for each tree: after `set_output(transform="pandas")`, under `X`'s own index.

        >>> TreeVectorizer("fragments", dim=64).fit([Tree("fox")]).transform([Tree("dog")]).shape
        (1, 64)

        Args:
            X: The trees, as for `fit`.

        Raises:
            NotFittedError: Before `fit`.
            TreevecError: If a tree would not come back.
        """
        check_is_fitted(self)
        return self._encoded(_trees(X))

    def fit_transform(self, X: Iterable[Tree], y: object = None) -> NDArray[np.float32]:
        """`fit`, then `transform`. It takes the arguments of `fit`, and reads a stream once.

        >>> TreeVectorizer("fragments", dim=64).fit_transform(iter([Tree("fox")])).shape
        (1, 64)
        """
        trees = list(each_tree(_trees(X)))
        # Not through `transform`, which scikit-learn would give a frame with a new index.
        return self.fit(trees)._encoded(trees)

    def inverse_transform(self, X: ArrayLike) -> list[Tree]:
        """The best tree for any row, even a regressor's. `codec_.decode` says how sure each is.

        >>> vectorizer = TreeVectorizer("tpr")
        >>> vectorizer.inverse_transform(vectorizer.fit_transform([Tree("fox")]))
        [Tree('fox')]

        Args:
            X: One vector a row.

        Raises:
            NotFittedError: Before `fit`.
            TreevecError: If the rows have the wrong width, or the codec is "fragments".
        """
        check_is_fitted(self)
        if not isinstance(self.codec_, Codec):
            raise TreevecError('fragment vectors do not decode: use codec="space", which does')
        return [result.tree for result in self.codec_.decode(X, threads=self.threads)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _encoded(self, trees: Iterable[Tree]) -> NDArray[np.float32]:
        if isinstance(self.codec_, Codec):
            return self.codec_.encode(trees, lossy=self.lossy, threads=self.threads)
        return self.codec_.encode(trees, threads=self.threads)

    def _new_codec(self) -> Codec | FragmentEmbedding:
        given = {"dim": self.dim, "seed": self.seed}
        options: dict[str, Any] = {name: v for name, v in given.items() if v is not None}
        if isinstance(self.codec, Codec | FragmentEmbedding):
            if options:
                raise TreevecError(
                    f"{min(options)} is for a codec given by name: set it on the codec itself"
                )
            return copy.deepcopy(self.codec)
        names = [*KINDS, "fragments"]
        if self.codec not in names:
            raise TreevecError(f"codec is {self.codec!r}: give a codec, or one of {names}")
        kind = FragmentEmbedding if self.codec == "fragments" else codec_class(self.codec)
        if unknown := options.keys() - inspect.signature(kind).parameters.keys():
            raise TreevecError(
                f"{kind.__name__} takes no {min(unknown)}: pass codec={kind.__name__}(...) instead"
            )
        return kind(**options)


def _trees(X: Any) -> Any:
    """A table's one column, as a `ColumnTransformer` may pass it; anything else as it is."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        raise TreevecError(f"X has {shape[1]} columns: give one column of trees")
    return np.asarray(X)[:, 0] if len(shape) == 2 else X
