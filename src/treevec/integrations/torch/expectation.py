"""The mean vector of the trees that `Choices` make, built by binding."""

import torch
from torch import Tensor

from treevec.codecs.compact import MARKER, NAME
from treevec.integrations.torch.codebook import Codebook
from treevec.integrations.torch.encoding import encoded
from treevec.networks.pointer.head import Choices
from treevec.networks.pointer.offers import Offers
from treevec.networks.pointer.routes import NEXT
from treevec.tree import Tree


def expected_vectors(
    book: Codebook, choices: Choices, offers: Offers, depth: int, most: int
) -> Tensor:
    """Down to `depth` levels below the root, and as if no node went on past `most` children."""
    pointers = (choices.place[..., None] * choices.kind[..., None, :]).flatten(-2).unbind(1)
    children: list[Tensor] = []  # (batch, parents, nodes): that a node is the parent's next child
    at_least = [torch.ones_like(choices.root)]
    for index in range(most):
        chained = index >= NEXT
        child = (
            children[-1] @ pointers[NEXT] if chained else at_least[-1][..., None] * pointers[index]
        )
        children.append(child)
        at_least.append(child.sum(-1))
    arity = -torch.stack([*at_least, torch.zeros_like(choices.root)], -1).diff()

    dtype = book._root.dtype
    vectors = own = _own_terms(book, choices, offers, arity).to(dtype)
    for _ in range(depth):
        below = (child.to(dtype) @ vectors for child in children)
        vectors = sum((book.bind(child, index) for index, child in enumerate(below)), own)
    return (choices.root[:, None].to(dtype) @ vectors)[:, 0]


def _own_terms(book: Codebook, choices: Choices, offers: Offers, arity: Tensor) -> Tensor:
    """The mean of `Codebook.filler` for each node, over its labels and its arities."""
    labels, label = _by_label(choices, offers)
    inner = range(1, arity.shape[-1])
    table = [[book._alphabet.symbol_of(name, count) for count in inner] for name in labels]
    symbols = torch.tensor(table, device=arity.device)
    # An inner node with no filler of its own is a marker, with its label as a leaf beside it.
    marked, markers = symbols < 0, MARKER + torch.tensor(inner, device=arity.device)
    fillers = book._unit_fillers(torch.where(marked, markers, symbols)).to(label)
    by_arity = torch.unflatten(label @ fillers.flatten(1), -1, (len(inner), -1))
    filler = (by_arity * arity[..., 1:, None]).sum(-2)
    leaves = encoded(book, [Tree(name) for name in labels])
    names = book._vectors(book._bind(book._matrices(leaves), NAME))
    return (
        book._vectors(book._root[:, None] * filler[..., None, :])
        + (label * arity[..., :1]) @ leaves.to(label)
        + (label * (arity[..., 1:] @ marked.T.to(label))) @ names.to(label)
    )


def _by_label(choices: Choices, offers: Offers) -> tuple[list[str], Tensor]:
    """The labels that a batch can write, and each node's chance of each, as a copy or outright."""
    numbers = {label: index for index, label in enumerate(offers.labels)}
    for row in offers.copies:
        for offer in row:
            for label in offer:
                numbers.setdefault(label or "", len(numbers))
    fixed, kinds = choices.fixed, choices.kinds
    copied = torch.from_numpy(offers.numbered(numbers, choices.place.shape[-1]))
    copied = copied.to(choices.label.device).clamp(min=0).repeat_interleave(kinds, 1)
    outright = torch.nn.functional.pad(choices.label[..., :fixed], (0, len(numbers) - fixed))
    return list(numbers), outright.scatter_add(-1, copied, choices.label[..., fixed:])
