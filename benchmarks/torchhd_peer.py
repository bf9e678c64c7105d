"""Trees as torchhd MAP vectors, given every advantage: see docs/results.md."""

import numpy as np
import torch
import torchhd

DIM = 8192


class TorchhdCodec:
    """The sum over nodes of role(path) * filler(label). Decoding is told each tree's shape."""

    def __init__(self, corpus, trees):
        """Labels come from the whole corpus; roles for the paths of `trees` are made in advance."""
        nodes = {
            (label, bool(arity)) for t in corpus for label, arity in zip(*t.preorder(), strict=True)
        }
        self.labels = sorted({label for label, _ in nodes})
        self.label_ids = {label: index for index, label in enumerate(self.labels)}
        self.inner_ids = torch.tensor(
            sorted(self.label_ids[label] for label, inner in nodes if inner)
        )
        paths = {}
        self.role_ids = {
            tree.preorder()[1]: [paths.setdefault(path, len(paths)) for path, _ in tree.walk()]
            for tree in trees
        }
        torch.manual_seed(0)
        self.fillers = torchhd.random(len(self.labels), DIM, "MAP")
        self.roles = torchhd.random(len(paths), DIM, "MAP")
        self.inner_fillers = self.fillers[self.inner_ids]
        # One byte an element is not torchhd's default, but binds several times faster.
        self.tables = {
            "float32": (self.roles, self.fillers),
            "int8": (self.roles.to(torch.int8), self.fillers.to(torch.int8)),
        }

    def encode(self, trees, dtype="float32", batch=1):
        (roles, fillers), vectors = self.tables[dtype], torch.empty(len(trees), DIM)
        for start in range(0, len(trees), batch):
            layouts = [tree.preorder() for tree in trees[start : start + batch]]
            labels = torch.tensor([self.label_ids[name] for names, _ in layouts for name in names])
            paths = torch.tensor([path for _, shape in layouts for path in self.role_ids[shape]])
            terms = torchhd.bind(roles.index_select(0, paths), fillers.index_select(0, labels))
            for row, part in enumerate(terms.split([len(names) for names, _ in layouts]), start):
                vectors[row] = part.sum(0, dtype=part.dtype if len(part) < 128 else torch.float32)
        return vectors

    def decode(self, vectors, trees, batch=100):
        """Each tree's labels in preorder."""
        found = []
        for start in range(0, len(trees), batch):
            shapes = [tree.preorder()[1] for tree in trees[start : start + batch]]
            sizes = [len(shape) for shape in shapes]
            roles = self.roles[
                torch.tensor([role for shape in shapes for role in self.role_ids[shape]])
            ]
            whole = vectors[start : start + batch].repeat_interleave(torch.tensor(sizes), 0)
            unbound = torchhd.bind(whole, roles)
            leaf = torch.tensor([arity == 0 for shape in shapes for arity in shape])
            ids = torch.empty(len(leaf), dtype=torch.long)
            ids[leaf] = torchhd.dot_similarity(unbound[leaf], self.fillers).argmax(1)
            inner = torchhd.dot_similarity(unbound[~leaf], self.inner_fillers).argmax(1)
            ids[~leaf] = self.inner_ids[inner]
            found += [tuple(self.labels[i] for i in part.tolist()) for part in ids.split(sizes)]
        return found

    def floor(self, trees, batch=2000):
        """Only what no such decoder can skip, in NumPy: every leaf against every label."""
        labels = self.fillers.numpy()
        leaves = sum(tree.preorder()[1].count(0) for tree in trees)
        for start in range(0, leaves, batch):
            np.argmax(labels[: min(batch, leaves - start)] @ labels.T, axis=1)
