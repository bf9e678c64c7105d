"""Encoding and the algebra, batched and differentiable."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from treevec.codecs.compact import FIRST_LABEL, CompactCodec, slots_of
from treevec.errors import TreevecError
from treevec.integrations.torch.codebook import Codebook
from treevec.integrations.torch.encoding import encoded
from treevec.tree import Tree, each_tree


class _OnCodebook(nn.Module):
    def __init__(self, codebook: Codebook | CompactCodec) -> None:
        super().__init__()
        self.codebook = codebook if isinstance(codebook, Codebook) else Codebook(codebook)


class Encode(_OnCodebook):
    """Trees to vectors, as `CompactCodec.encode`.

    >>> trees = [Tree("NP", [Tree("red"), Tree("fox")])]
    >>> Encode(CompactCodec(dim=64).fit(trees))(trees).shape
    torch.Size([1, 64])

    Args:
        codebook: A `Codebook`, or a fitted codec.
        lossy: Give a row also for a tree that would not come back.
    """

    def __init__(self, codebook: Codebook | CompactCodec, *, lossy: bool = False) -> None:
        super().__init__(codebook)
        self.lossy = lossy

    def forward(self, trees: Iterable[Tree]) -> Tensor:
        """A batch as a tensor of shape (trees, dim), on the module's device.

        Args:
            trees: Any trees.

        Raises:
            TreevecError: If an item is not a tree, or would not come back.
        """
        return encoded(self.codebook, list(each_tree(trees)), self.lossy)


class Compose(_OnCodebook):
    """Children's vectors to their parent's, as `CompactCodec.compose`.

    >>> codec = CompactCodec(dim=64).fit([Tree("NP", [Tree("red"), Tree("fox")])])
    >>> codec.decode(Compose(codec)("NP", Encode(codec)([Tree("fox"), Tree("red")])))[0].tree
    Tree('NP', [Tree('fox'), Tree('red')])

    Args:
        codebook: A `Codebook`, or a fitted codec.
    """

    def forward(self, label: str, child_vectors: Tensor) -> Tensor:
        """The vector of a new node over these children, of shape (..., dim).

        Args:
            label: The parent's label.
            child_vectors: Of shape (..., children, dim), at the scale that `Encode` gives.
        """
        book = self.codebook
        children = book._matrices(child_vectors)
        if children.ndim < 3:
            shapes = f"{tuple(child_vectors.shape)}, but must be (..., children, {book._dim})"
            raise TreevecError(f"the children have shape {shapes}: stack them on axis -2")
        parent = book._compose(label, children.unbind(-3))
        return book._vectors(parent.expand(*children.shape[:-3], -1, -1))


class Child(_OnCodebook):
    """One child's vector, from its parent's.

    >>> trees = [Tree("NP", [Tree("red"), Tree("fox")])]
    >>> codec = CompactCodec(dim=64).fit(trees)
    >>> [fox] = codec.decode(Child(codec, clean=True)(Encode(codec)(trees), 1))
    >>> fox.tree, fox.exact
    (Tree('fox'), True)

    Args:
        codebook: A `Codebook`, or a fitted codec.
        clean: Decode the parent, and give the child's true vector, or zeros if there is no such
            child. Otherwise it is `Codebook.unbind`, with the rest of the tree as noise. Either
            way the gradient is that of `unbind`.
    """

    def __init__(self, codebook: Codebook | CompactCodec, *, clean: bool = False) -> None:
        super().__init__(codebook)
        self.clean = clean

    def forward(self, vectors: Tensor, index: int) -> Tensor:
        """A child of each parent, in the same shape.

        Args:
            vectors: The parents, of shape (..., dim).
            index: Which child, from 0.
        """
        book = self.codebook
        linear = book.unbind(vectors, index)
        if not self.clean:
            return linear
        with torch.no_grad():
            rows = vectors.reshape(-1, book._dim)
            filled = rows.any(-1).tolist()
            parents = [result.tree.children for result in book._current_codec().decode(rows)]
            found = [row for row, below in enumerate(parents) if filled[row] and index < len(below)]
            children = linear.new_zeros(rows.shape)
            children[found] = encoded(book, [parents[row][index] for row in found])
        return children.view(linear.shape) + (linear - linear.detach())


class LabelScores(_OnCodebook):
    """How well each fitted label matches a path: near 1 for the right one, in a small tree.

    The best is `CompactCodec.label_at(..., linear=True)`. `labels` names the scores, in order.

    >>> trees = [Tree("NP", [Tree("red"), Tree("fox")])]
    >>> codec = CompactCodec(dim=256).fit(trees)
    >>> score = LabelScores(codec)
    >>> score.labels[score(Encode(codec)(trees), (1,)).argmax()]
    'fox'

    Args:
        codebook: A `Codebook`, or a fitted codec.
    """

    _label_of: Tensor

    def __init__(self, codebook: Codebook | CompactCodec) -> None:
        super().__init__(codebook)
        alphabet = self.codebook._alphabet
        self.labels = tuple(alphabet.labels)
        label_of = torch.from_numpy(alphabet.label_of[FIRST_LABEL:].astype(np.int64))
        self.register_buffer("_label_of", label_of.to(self.codebook._root.device), persistent=False)

    def forward(self, vectors: Tensor, path: Sequence[int] = ()) -> Tensor:
        """The scores at one place, of shape (..., labels). A label scores as its best arity does.

        Args:
            vectors: Of shape (..., dim).
            path: Child indices from the root.
        """
        book = self.codebook
        below = book._unbind(book._matrices(vectors), slots_of(path))
        with book._full_precision():
            scores = book._root @ below @ book._unit_fillers(slice(FIRST_LABEL, None)).T
        best = scores.new_full((*scores.shape[:-1], len(self.labels)), -torch.inf)
        return best.scatter_reduce(-1, self._label_of.expand_as(scores), scores, "amax")
