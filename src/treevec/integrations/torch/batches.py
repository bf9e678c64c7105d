"""Batches for a `DataLoader`."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data._utils.collate import default_collate_fn_map

from treevec.errors import ItemError, TreevecError
from treevec.tree import Tree, each_tree

# The table that torch's documentation gives for teaching `default_collate` a new type.
default_collate_fn_map[Tree] = lambda trees, **_: list(trees)

Offer = str | Sequence[str | None] | None
"""What may be copied from a token: a label, several, or none."""


class Batch(NamedTuple):
    """What `collate` gives.

    Attributes:
        tokens: The token numbers, of shape (batch, longest), padded with 0.
        mask: True at tokens and False at padding, of the same shape.
        copies: For each source, the label that each of its tokens may copy.
        trees: The tree to write for each source.
    """

    tokens: Tensor
    mask: Tensor
    copies: list[Sequence[Offer]]
    trees: list[Tree]


def collate(items: Sequence[tuple[Sequence[int] | Tensor, Sequence[Offer], Tree]]) -> Batch:
    """Pad examples into a batch for an encoder and a `TreeHead`; a `DataLoader`'s `collate_fn`.

    >>> batch = collate([([7, 4], ["red", "fox"], Tree("fox")), ([5], ["hen"], Tree("hen"))])
    >>> batch.tokens.tolist(), batch.mask.tolist()
    ([[7, 4], [5, 0]], [[True, True], [True, False]])

    Args:
        items: For each example: its token numbers, the label that each token may copy, and a tree.

    Returns:
        A named tuple of `tokens`, `mask`, `copies` and `trees`.
    """
    if not items:
        raise TreevecError("there are no examples to collate: give at least one")
    for index, item in enumerate(items):
        if len(item) != 3 or len(item[0]) != len(item[1]):
            problem = "expected (token numbers, a label or None for each token, a tree)"
            raise ItemError("example", index, f"{problem}: make the dataset give those")
    numbers, copies, trees = zip(*items, strict=True)
    tokens = pad_sequence([torch.as_tensor(row) for row in numbers], batch_first=True)
    mask = torch.arange(tokens.shape[1]) < torch.tensor([len(row) for row in numbers])[:, None]
    return Batch(tokens, mask, list(copies), list(each_tree(trees)))
