"""Many decoded trees as flat arrays."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.base import Decoded
from treevec.codecs.compact.cores.interface import Layouts
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.tree import from_layout


class DecodedBatch(Sequence[Decoded]):
    """What `CompactCodec.decode_arrays` gives. A `Decoded` is made only when a row is asked for.

    >>> trees = treevec.loads("(S (NP dogs) bark) (S run)")
    >>> codec = treevec.CompactCodec(dim=128).fit(trees)
    >>> batch = codec.decode_arrays(codec.encode(trees))
    >>> batch.offsets.tolist(), batch.child_counts.tolist(), batch.exact.tolist()
    ([0, 4, 6], [2, 1, 0, 0, 1, 0], [True, True])
    >>> [batch.labels[number] for number in batch.label_ids[4:6]], batch[1].tree == trees[1]
    (['S', 'run'], True)

    Attributes:
        child_counts: Each node's number of children: tree after tree, parents first.
        offsets: Tree k's nodes are those from `offsets[k]` up to `offsets[k + 1]`.
    """

    def __init__(self, alphabet: Alphabet, layouts: Layouts, figures: NDArray[Any]) -> None:
        self._alphabet, self._layouts = alphabet, layouts
        self.child_counts, self.offsets = layouts.arities, layouts.starts
        self._figures = figures

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """For each tree, as in `Decoded`."""
        return np.asarray(self._figures["exact"] != 0)

    @cached_property
    def residual(self) -> NDArray[np.float32]:
        """For each tree, as in `Decoded`."""
        return np.array(self._figures["residual"])

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        """For each tree, as in `Decoded`."""
        return np.array(self._figures["confidence"])

    @property
    def label_ids(self) -> NDArray[np.int32]:
        """Each node's label, as its place in `labels`."""
        return self._numbered[0]

    @property
    def labels(self) -> list[str]:
        """The codec's labels, in the same places for every batch; then the others that occur."""
        return self._numbered[1]

    @cached_property
    def _numbered(self) -> tuple[NDArray[np.int32], list[str]]:
        numbers, known = dict(self._alphabet.label_index), len(self._alphabet.labels)
        spelled = [numbers.setdefault(label, len(numbers)) for label in self._layouts.spelled]
        renumbered = np.concatenate([np.arange(known), spelled]).astype(np.int32)
        return renumbered[self._layouts.labels], list(numbers)

    def __len__(self) -> int:
        return len(self._figures)

    @overload
    def __getitem__(self, rows: int) -> Decoded: ...
    @overload
    def __getitem__(self, rows: slice) -> list[Decoded]: ...
    def __getitem__(self, rows: int | slice) -> Decoded | list[Decoded]:
        wanted = range(len(self))[rows]
        if isinstance(wanted, int):
            return self._between(wanted, wanted + 1)[0]
        return [self[row] for row in wanted]

    def __iter__(self) -> Iterator[Decoded]:
        for first in range(0, len(self), 256):
            yield from self._between(first, first + 256)

    def __repr__(self) -> str:
        return f"<DecodedBatch of {len(self)} trees, {self.exact.sum()} exact>"

    def _between(self, first: int, end: int) -> list[Decoded]:
        offsets = self.offsets[first : end + 1].tolist()
        nodes = slice(base := offsets[0], offsets[-1])
        numbers, known = self._layouts.labels[nodes], self._alphabet.label_array
        names = known.take(numbers, mode="clip").tolist()
        for node in np.flatnonzero(numbers >= len(known)).tolist():
            names[node] = self._layouts.spelled[numbers[node] - len(known)]
        labels = tuple(names)
        arities = tuple(self.child_counts[nodes].tolist())
        spans = (slice(start - base, stop - base) for start, stop in pairwise(offsets))
        trees = [from_layout(labels[span], arities[span]) for span in spans]
        verdicts = self.exact, self.residual, self.confidence
        return list(map(Decoded, trees, *(column[first:end].tolist() for column in verdicts)))


def with_rows(batch: DecodedBatch, changed: Mapping[int, Decoded]) -> DecodedBatch:
    old, alphabet, rows = batch._layouts, batch._alphabet, list(changed)
    new = Layouts.of([result.tree for result in changed.values()], alphabet)
    labels = np.where(new.labels < len(alphabet.labels), new.labels, new.labels + len(old.spelled))
    firsts, sizes = old.starts[:-1].copy(), np.diff(old.starts)
    firsts[rows], sizes[rows] = len(old.labels) + new.starts[:-1], np.diff(new.starts)
    starts = np.r_[0, np.cumsum(sizes)]
    nodes = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
    arrays = np.r_[old.labels, labels][nodes], np.r_[old.arities, new.arities][nodes]
    figures = batch._figures.copy()
    for name in ("exact", "residual", "confidence"):
        figures[name][rows] = [getattr(result, name) for result in changed.values()]
    return DecodedBatch(alphabet, Layouts(*arrays, starts, old.spelled + new.spelled), figures)
