"""Trees as torchhd MAP vectors, given every advantage: see docs/results.md."""

import numpy as np
import torch
import torchhd

DIM = 8192
BATCH = 8
"""Trees bound at once: enough for all cores, few enough to stay in the cache."""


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
        # One byte an element binds several times faster than float32; only matching needs floats.
        self.fillers = torchhd.random(len(self.labels), DIM, "MAP", dtype=torch.int8)
        self.roles = torchhd.random(len(paths), DIM, "MAP", dtype=torch.int8)
        self.all_labels = self.fillers.float()
        self.inner_labels = self.all_labels[self.inner_ids]

    def encode(self, trees):
        vectors = []
        for start in range(0, len(trees), BATCH):
            layouts = [tree.preorder() for tree in trees[start : start + BATCH]]
            labels = torch.tensor(
                [self.label_ids[label] for names, _ in layouts for label in names]
            )
            roles = torch.tensor(
                [role for _, arities in layouts for role in self.role_ids[arities]]
            )
            terms = torchhd.bind(
                self.roles.index_select(0, roles), self.fillers.index_select(0, labels)
            )
            for part in terms.split([len(names) for names, _ in layouts]):
                vectors.append(part.sum(0, dtype=torch.int8 if len(part) < 128 else torch.int16))
        return torch.stack([vector.float() for vector in vectors])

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
            unbound = torchhd.bind(whole, roles.float())
            leaf = torch.tensor([arity == 0 for shape in shapes for arity in shape])
            ids = torch.empty(len(leaf), dtype=torch.long)
            ids[leaf] = torchhd.dot_similarity(unbound[leaf], self.all_labels).argmax(1)
            inner = torchhd.dot_similarity(unbound[~leaf], self.inner_labels).argmax(1)
            ids[~leaf] = self.inner_ids[inner]
            found += [tuple(self.labels[i] for i in part.tolist()) for part in ids.split(sizes)]
        return found

    def floor(self, trees, batch=2000):
        """Only what no such decoder can skip, in NumPy: every leaf against every label."""
        labels = self.all_labels.numpy()
        leaves = sum(tree.preorder()[1].count(0) for tree in trees)
        for start in range(0, leaves, batch):
            np.argmax(labels[: min(batch, leaves - start)] @ labels.T, axis=1)
