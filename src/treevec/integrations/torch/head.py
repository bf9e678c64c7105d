"""`TreeHead`: the layer that writes trees."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from treevec.codecs.base import Decoded
from treevec.codecs.compact import FAN, CompactCodec
from treevec.errors import ItemError, TreevecError, quoted, whole_number
from treevec.integrations.torch.batches import Offer
from treevec.integrations.torch.codebook import Codebook
from treevec.integrations.torch.encoding import encoded
from treevec.integrations.torch.expectation import expected_vectors
from treevec.networks.pointer.head import Choices, PointerHead
from treevec.networks.pointer.offers import Offers
from treevec.tree import Tree, each_tree


class TreeHead(nn.Module):
    """Writes a whole tree in one pass, on top of any encoder.

    Each token offers a few nodes. A node copies its token's label or takes one of `labels`, and
    points at its children. Which token a node stands on is learned; nothing need be aligned.

    >>> _ = torch.manual_seed(0)
    >>> trees = treevec.loads("(S (NP dogs) (VP bark))")
    >>> head = TreeHead(CompactCodec(dim=256).fit(trees), hidden_dim=16, labels=["S", "NP", "VP"])
    >>> hidden, mask = torch.randn(1, 2, 16), torch.ones(1, 2, dtype=torch.bool)
    >>> optimizer = torch.optim.Adam(head.parameters(), 0.03)
    >>> for _ in range(40):
    ...     optimizer.zero_grad()
    ...     head.loss(hidden, mask, [["dogs", "bark"]], trees).backward()
    ...     optimizer.step()
    >>> vectors = head.eval()(hidden, mask, [["owls", "hoot"]])
    >>> print(treevec.dumps(head.codebook.to_codec().decode(vectors)[0].tree), end="")
    (S (NP owls) (VP hoot))

    Args:
        codebook: A `Codebook`, or a fitted codec.
        hidden_dim: The width of the encoder's states.
        labels: The labels that need no token to copy from. By default, all that the codec was
            fitted on; leaving out the words makes the head smaller, and makes it copy them.
        nodes_per_token: How many nodes each token offers. Give one more than the trees need.
        free_nodes: How many more nodes stand on no token. It is rounded up to whole tokens' worth.
        copies_per_token: The most labels that one token offers to copy.
        mean_depth: The levels below the root that the mean vector holds, in training mode.
        mean_children: The children of a node that the mean vector holds, up to 32.
    """

    def __init__(
        self,
        codebook: Codebook | CompactCodec,
        hidden_dim: int,
        *,
        labels: Iterable[str] | None = None,
        nodes_per_token: int = 4,
        free_nodes: int = 8,
        copies_per_token: int = 1,
        mean_depth: int = 8,
        mean_children: int = 6,
    ) -> None:
        super().__init__()
        self.codebook = codebook if isinstance(codebook, Codebook) else Codebook(codebook)
        if isinstance(labels, str):
            raise TreevecError(f"labels must be a list, not the str {quoted(labels)}")
        given = self.codebook._alphabet.labels if labels is None else labels
        self.labels = tuple(sorted({Tree(label).label for label in given}))
        kinds = whole_number("nodes_per_token", nodes_per_token, 1)
        free = -(-whole_number("free_nodes", free_nodes, 0) // kinds)
        self._depth = whole_number("mean_depth", mean_depth, 0)
        self._children = whole_number("mean_children", mean_children, 1)
        if self._children > FAN:
            raise TreevecError(f"mean_children must be at most {FAN}, not {mean_children}")
        self.chooser = PointerHead(
            whole_number("hidden_dim", hidden_dim, 1),
            len(self.labels),
            kinds,
            free if self.labels else 0,
            whole_number("copies_per_token", copies_per_token, 1),
            links=0,
        )

    def forward(self, hidden: Tensor, mask: Tensor, copies: Sequence[Sequence[Offer]]) -> Tensor:
        """The vector of each source's tree, of shape (batch, dim).

        In training mode it is the mean vector of the trees that the head might write, which has a
        gradient. After `eval()` it is the exact vector of the likeliest tree, of any size.

        Args:
            hidden: The encoder's states, of shape (batch, tokens, hidden_dim), in any precision.
            mask: Of shape (batch, tokens): true or 1 at tokens, and false or 0 at padding.
            copies: For each source, what each token may copy: a label, a tuple of them, or None.
                The codec need not know them. A row may leave out the padding at its end.
        """
        choices, offers = self._choices(hidden, mask, copies)
        if not self.training:
            return encoded(self.codebook, offers.likeliest(choices))
        with self.codebook._full_precision():
            return expected_vectors(self.codebook, choices, offers, self._depth, self._children)

    def loss(
        self, hidden: Tensor, mask: Tensor, copies: Sequence[Sequence[Offer]], trees: Iterable[Tree]
    ) -> Tensor:
        """The trees' mean negative log probability, in which every node counts the same.

        In training mode, placings that give two different subtrees one node are also penalised.

        Args:
            hidden: As for `forward`.
            mask: Likewise.
            copies: Likewise.
            trees: The tree to write for each source, of any size.

        Raises:
            TreevecError: If shapes disagree, the states hold NaN, or a label is neither copyable
                nor in `labels`.
        """
        choices, offers = self._choices(hidden, mask, copies)
        wanted = list(each_tree(trees))
        if len(wanted) != len(hidden):
            raise TreevecError(f"got {len(wanted)} trees for {len(hidden)} sources: give one each")
        for index, (tree, row) in enumerate(zip(wanted, offers.copies, strict=True)):
            if missing := set(tree.preorder()[0]).difference(*row, self.labels):
                problem = f"the head cannot write {quoted(min(missing))}"
                raise ItemError("tree", index, f"{problem}: add it to labels=, or to the copies")
        return -offers.log_likelihood(choices, wanted, apart=self.training).mean()

    @torch.no_grad()
    def predict(
        self, hidden: Tensor, mask: Tensor, copies: Sequence[Sequence[Offer]]
    ) -> list[Decoded]:
        """The likeliest trees, with no vector between. It takes the arguments of `forward`.

        Returns:
            A result for each source. Its `confidence` is the head's probability of the tree, its
            `residual` the rest of the probability, and it is never `exact`.
        """
        choices, offers = self._choices(hidden, mask, copies)
        return offers.predictions(choices)

    def _choices(
        self, hidden: Tensor, mask: Tensor, copies: Sequence[Sequence[Offer]]
    ) -> tuple[Choices, Offers]:
        width = self.chooser.key.in_features
        if not (isinstance(hidden, Tensor) and isinstance(mask, Tensor)):
            raise TreevecError("the states and the mask must be tensors: use torch.as_tensor")
        is_batch = mask.ndim == 2 and 0 < len(copies) == len(mask)
        if hidden.shape != (*mask.shape, width) or not is_batch:
            raise TreevecError(
                f"the states have shape {tuple(hidden.shape)}, the mask {tuple(mask.shape)}, and "
                f"there are {len(copies)} rows of copies: give (batch, tokens, {width}), "
                "(batch, tokens), and a row for each source"
            )
        mask = mask.to(hidden.device, torch.bool)
        rows = enumerate(zip(copies, mask.tolist(), strict=True))
        offered = [self._offers(i, *row) for i, row in rows]
        offers = Offers(self.labels, offered, self.chooser.copies)
        choices = self.chooser(hidden.to(self.chooser.key.weight.dtype), mask, offers.offered(mask))
        choices.require_finite()
        return choices, offers

    def _offers(
        self, index: int, row: Sequence[Offer], real: list[bool]
    ) -> list[tuple[str | None, ...]]:
        """A row of copies, each filled up to the same length."""
        if not any(real) or any(real[len(row) :]) or len(row) > len(real) or isinstance(row, str):
            problem = f"its mask marks {sum(real)} of {len(real)} tokens, for {len(row)} copies"
            remedy = "give a label or None for each token, and a mask that is true there"
            raise ItemError("source", index, f"{problem}: {remedy}")
        most, offers = self.chooser.copies, []
        for offer, is_token in zip(row, real, strict=False):
            labels = tuple(offer) if isinstance(offer, list | tuple) else (offer,)
            if len(labels) > most or not all(isinstance(label, str | None) for label in labels):
                problem = f"a token offers {offer!r}, but copies_per_token is {most}"
                raise ItemError("source", index, f"{problem}: give at most so many str")
            offers.append((labels * is_token + (None,) * most)[:most])
        return offers
