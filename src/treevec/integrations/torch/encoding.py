"""Trees to tensors: by the codec where it can, and else with a gradient for the fillers."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from treevec.codecs.compact import FAN, NEGLIGIBLE, Alphabet
from treevec.integrations.torch.codebook import Codebook
from treevec.tree import Tree

CHUNK = 32  # trees are padded to one length in groups of this many, of like sizes


def encoded(book: Codebook, trees: list[Tree], lossy: bool = True) -> Tensor:
    """One row for each tree, on the codebook's device and of its type."""
    fillers, threads = book._fillers, torch.get_num_threads()
    learning = fillers.requires_grad and torch.is_grad_enabled()
    if not trees or (not learning and fillers.dtype != torch.float64 and book._codec_is_current()):
        return torch.from_numpy(book._codec.encode(trees, lossy=lossy, threads=threads)).to(fillers)
    if not lossy:  # by the last codec that was made: making one at every step would be slow
        book._codec.encode(trees, threads=threads)
    with book._full_precision():
        return _differentiably(book, trees)


def _differentiably(book: Codebook, trees: list[Tree]) -> Tensor:
    """A tree's matrix is the sum, over its symbols, of a role times a mapped filler."""
    device, paths = book._root.device, _Paths(book._alphabet, book._gains.tolist())
    nodes = [paths.nodes(tree) for tree in trees]
    roles, columns, signs = _places(book, *torch.tensor(paths.steps, device=device).T)
    order = sorted(range(len(trees)), key=lambda row: len(nodes[row]))
    tables = []
    for start in range(0, len(order), CHUNK):
        rows = order[start : start + CHUNK]
        table = np.zeros((len(rows), len(nodes[rows[-1]])), np.int64)
        for line, row in zip(table, rows, strict=True):
            line[: len(nodes[row])] = nodes[row]
        tables.append(torch.from_numpy(table).to(device).view(len(rows), -1, 2))
    place, symbol = torch.cat([table.view(-1, 2) for table in tables]).T
    fillers = book._unit_fillers(symbol).gather(1, columns[place]) * signs[place]
    own_fillers = torch.split(fillers, [table.numel() // 2 for table in tables])
    matrices = [
        torch.embedding(roles, table[..., 0]).mT @ mapped.view(*table.shape[:2], -1)
        for table, mapped in zip(tables, own_fillers, strict=True)
    ]
    return book._vectors(torch.cat(matrices)[torch.tensor(order, device=device).argsort()])


class _Paths:
    """Numbers the distinct paths of a batch. 0 is for padding and for paths too light to matter."""

    def __init__(self, alphabet: Alphabet, gains: list[float]) -> None:
        self.steps = [(0, 0), (0, 0)]
        """For each path, the path above it and its last slot. 1 is the root."""
        self._alphabet, self._gains, self._weights = alphabet, gains, [0.0, 1.0]
        self._node_symbols = cache(alphabet.node_symbols)
        self._slots = cache(alphabet.slots)
        self._below = cache(self._paths_below)
        self._step = cache(self._new_path)

    def nodes(self, tree: Tree) -> list[int]:
        """Each symbol's path and the symbol, in turn."""
        labels, arities = tree.preorder()
        if max(arities) > FAN:
            symbols = self._alphabet.symbols(tree)
        else:
            symbols = [s for node in map(self._node_symbols, labels, arities) for s in node]
        found: list[int] = []
        waiting = [1]
        for symbol in symbols:
            path = waiting.pop()
            found += path, symbol
            if slots := self._slots(symbol):
                waiting += self._below(path, slots)
        return found

    def _paths_below(self, path: int, slots: range) -> list[int]:
        return [self._step(path, slot) for slot in reversed(slots)]

    def _new_path(self, path: int, slot: int) -> int:
        weight = self._weights[path] * self._gains[slot]
        if weight < NEGLIGIBLE:
            return 0
        self.steps.append((path, slot))
        self._weights.append(weight)
        return len(self.steps) - 1


def _places(book: Codebook, above: Tensor, slot: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`Geometry.place` for all paths at once, climbing one level at a time."""
    count, (_, d) = len(above), book._shape
    roles = book._root.repeat(count, 1)
    roles[0] = 0
    columns = torch.arange(d, device=above.device).repeat(count, 1)
    signs = roles.new_ones(count, d)
    weights = (book._gains[:, None, None] * book._row_weights).permute(2, 0, 1).contiguous()
    rows = book._row_sources.permute(2, 0, 1).contiguous()
    paths = reached = above.nonzero()[:, 0]
    while len(paths):
        step, role = slot[reached], roles.index_select(0, paths)
        first, second = (
            role.gather(1, sources.index_select(0, step)) * weight.index_select(0, step)
            for sources, weight in zip(rows, weights, strict=True)
        )
        roles.index_copy_(0, paths, first + second)
        sources = book._column_sources.index_select(0, step)
        columns.index_copy_(0, paths, columns.index_select(0, paths).gather(1, sources))
        mapped = signs.index_select(0, paths).gather(1, sources)
        signs.index_copy_(0, paths, mapped * book._column_signs.index_select(0, step))
        climbing = above[reached] > 1
        paths, reached = paths[climbing], above[reached][climbing]
    return roles, columns, signs
