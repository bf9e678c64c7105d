"""Labels as text, for a head whose tokens each offer a few whole labels to copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treevec.codecs.base import Decoded
from treevec.networks.pointer.head import Choices
from treevec.networks.pointer.likeliest import Chances
from treevec.networks.pointer.likelihood import LabelSources, log_likelihood
from treevec.tree import Tree


@dataclass(frozen=True)
class Offers:
    labels: Sequence[str]  # those that need no token
    copies: Sequence[Sequence[Sequence[str | None]]]
    """For each source, for each of its tokens, `width` labels to copy or None."""
    width: int

    def name(self, row: int, place: int, choice: int) -> str:
        """The label that a node at this place writes if it makes this choice."""
        if choice < len(self.labels):
            return self.labels[choice]
        copies = self.copies[row]
        return (place < len(copies) and copies[place][choice - len(self.labels)]) or ""

    def offered(self, mask: Tensor) -> Tensor:
        """(batch, tokens, width): true where there is a label to copy."""
        table = np.zeros((*mask.shape, self.width), bool)
        for line, row in zip(table.reshape(len(table), -1), self.copies, strict=True):
            line[: len(row) * self.width] = [label is not None for each in row for label in each]
        return torch.from_numpy(table).to(mask.device)

    def numbered(self, numbers: Mapping[Any, int], places: int) -> NDArray[np.int64]:
        """The copies as (batch, places, width), with -1 for those that have no number."""
        table = np.full((len(self.copies), places, self.width), -1)
        for line, row in zip(table.reshape(len(table), -1), self.copies, strict=True):
            found = [numbers.get(label, -1) for offer in row for label in offer]
            line[: len(found)] = found
        return table

    def log_likelihood(
        self, choices: Choices, trees: Sequence[Tree], apart: bool = False
    ) -> Tensor:
        """The log probability of a tree for each source."""
        numbers = {label: index for index, label in enumerate(self.labels)}
        labels = (label for tree in trees for label in tree.preorder()[0])
        wanted = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)
        rows = np.repeat(np.arange(len(trees)), [tree.size for tree in trees])
        copies = self.numbered(numbers, choices.place.shape[-1])
        target, place, way = (copies[rows] == wanted[:, None, None]).nonzero()
        sources = LabelSources(np.where(wanted < len(self.labels), wanted, -1), target, place, way)
        return log_likelihood(choices, trees, sources, apart=apart)

    def likeliest(self, choices: Choices) -> list[Tree]:
        rows = zip(*(part.detach().cpu().numpy() for part in choices.tensors()), strict=True)
        return [
            Chances(*parts).likeliest(len(self.copies[row]), partial(self.name, row))
            for row, parts in enumerate(rows)
        ]

    def predictions(self, choices: Choices) -> list[Decoded]:
        """The likeliest trees, each with its probability as the confidence."""
        trees = self.likeliest(choices)
        chances = self.log_likelihood(choices, trees).exp().clamp(max=1).tolist()
        return [Decoded(tree, False, 1 - p, p) for tree, p in zip(trees, chances, strict=True)]
