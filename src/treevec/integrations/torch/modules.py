"""Encoding and the algebra, batched and differentiable."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from treevec.codecs.compact import CompactCodec, algebra
from treevec.codecs.compact.alphabet import FIRST_LABEL
from treevec.codecs.compact.geometry import NEGLIGIBLE
from treevec.errors import TreevecError
from treevec.integrations.torch.codebook import Codebook
from treevec.tree import Tree, each_tree


class _OnCodebook(nn.Module):
    def __init__(self, codebook: Codebook | CompactCodec) -> None:
        super().__init__()
        self.codebook = codebook if isinstance(codebook, Codebook) else Codebook(codebook)


class Encode(_OnCodebook):
    """Trees to vectors, as `CompactCodec.encode`. Takes a `Codebook` or a fitted codec."""

    def forward(self, trees: Iterable[Tree]) -> Tensor:
        """One row for each tree."""
        book, batch = self.codebook, list(each_tree(trees))
        nodes = torch.tensor(self._nodes(batch), dtype=torch.long, device=book._root.device)
        row, place, parent, slot, symbol = nodes.reshape(-1, 5).T
        roles, columns, signs = self._places(parent, slot)
        fillers = book._unit_fillers(symbol).gather(1, columns) * signs

        def by_tree(values: Tensor) -> Tensor:
            longest = 1 + int(place.max()) if batch else 0
            return values.new_zeros(len(batch), longest, values.shape[1]).index_put(
                (row, place), values
            )

        return book._vectors(by_tree(roles).mT @ by_tree(fillers))

    def _nodes(self, trees: list[Tree]) -> list[tuple[int, int, int, int, int]]:
        """For each symbol that weighs anything: its tree, place in it, parent, slot and itself."""
        alphabet, gains = (
            self.codebook._model.alphabet,
            self.codebook._model.geometry.gains.tolist(),
        )
        nodes: list[tuple[int, int, int, int, int]] = []
        for row, tree in enumerate(trees):
            start, waiting = len(nodes), [(-1, 0, 1.0)]
            for symbol in alphabet.symbols(tree):
                parent, slot, weight = waiting.pop()
                waiting += [
                    (len(nodes), s, weight * gains[s]) for s in alphabet.slots(symbol)[::-1]
                ]
                if weight >= NEGLIGIBLE:
                    nodes.append((row, len(nodes) - start, parent, slot, symbol))
        return nodes

    def _places(self, parent: Tensor, slot: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`Geometry.place` for all nodes at once, climbing one level at a time."""
        book, count = self.codebook, len(parent)
        roles = book._root.repeat(count, 1)
        columns = torch.arange(book._fillers.shape[1], device=parent.device).repeat(count, 1)
        signs = roles.new_ones(columns.shape)
        nodes = reached = (parent >= 0).nonzero()[:, 0]
        while len(nodes):
            step = slot[reached]
            pairs = (
                roles[nodes].gather(1, book._row_sources[step].flatten(1)).view(len(step), -1, 2)
            )
            roles[nodes] = book._gains[step, None] * (pairs * book._row_weights[step]).sum(-1)
            sources = book._column_sources[step]
            columns[nodes] = columns[nodes].gather(1, sources)
            signs[nodes] = signs[nodes].gather(1, sources) * book._column_signs[step]
            climbing = parent[parent[reached]] >= 0
            nodes, reached = nodes[climbing], parent[reached][climbing]
        return roles, columns, signs


class Compose(_OnCodebook):
    """Children's vectors to their parent's, as `CompactCodec.compose`."""

    def forward(self, label: str, child_vectors: Tensor) -> Tensor:
        """From shape (..., children, dim) to (..., dim)."""
        book = self.codebook
        children = book._matrices(child_vectors)
        if children.ndim < 3:
            raise TreevecError(
                f"the children have shape {tuple(child_vectors.shape)}, but must be "
                f"(..., children, {book._model.dim}): stack them on the axis before the last"
            )
        parent = algebra.compose(
            book._model.alphabet,
            Tree(label).label,
            children.unbind(-3),
            own_term=lambda symbol: torch.outer(book._root, book._unit_fillers(symbol)),
            bind=book._bind,
        )
        return book._vectors(parent.expand(*children.shape[:-3], -1, -1))


class Child(_OnCodebook):
    """The linear estimate of one child's vector, as `CompactCodec.child(..., linear=True)`."""

    def forward(self, vectors: Tensor, index: int) -> Tensor:
        """From shape (..., dim) to the same."""
        book = self.codebook
        return book._vectors(book._unbind(book._matrices(vectors), algebra.slots_of([index])))


class LabelScores(_OnCodebook):
    """How well each fitted label matches a path: near 1 for the right one, in a small tree.

    The best is `CompactCodec.label_at(..., linear=True)`. `labels` names the scores, in order.
    """

    _label_of: Tensor

    def __init__(self, codebook: Codebook | CompactCodec) -> None:
        super().__init__(codebook)
        alphabet = self.codebook._model.alphabet
        self.labels = tuple(alphabet.labels)
        label_of = torch.from_numpy(alphabet.label_of[FIRST_LABEL:].astype(np.int64))
        self.register_buffer("_label_of", label_of.to(self.codebook._root.device), persistent=False)

    def forward(self, vectors: Tensor, path: Sequence[int] = ()) -> Tensor:
        """From shape (..., dim) to (..., labels). A label scores as its best arity does."""
        book = self.codebook
        filler = book._root @ book._unbind(book._matrices(vectors), algebra.slots_of(path))
        scores = filler @ book._unit_fillers(slice(FIRST_LABEL, None)).T
        best = scores.new_full((*scores.shape[:-1], len(self.labels)), -torch.inf)
        return best.scatter_reduce(-1, self._label_of.expand_as(scores), scores, "amax")
