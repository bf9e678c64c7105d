"""What the compact codec's benchmarks share: the split, the kinds of damage, and a clock."""

import argparse
import time

import numpy as np

import treevec


def masc_parser(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("masc", help="MASC's folder of .mrg files, from https://anc.org/data/masc/")
    return parser


def split(path):
    """The training trees, the held-out ones under 150 nodes, and the larger held-out ones."""
    trees = treevec.read(path)
    training = [tree for index, tree in enumerate(trees) if index % 5]
    held_out = trees[::5]
    return training, [t for t in held_out if t.size < 150], [t for t in held_out if t.size >= 150]


def sample(trees, count):
    return [trees[index] for index in np.random.default_rng(0).permutation(len(trees))[:count]]


def with_noise(vectors, decibels):
    power = np.mean(vectors**2, axis=1, keepdims=True)
    noise = np.random.default_rng(1).standard_normal(vectors.shape)
    return (vectors + noise * np.sqrt(power / 10 ** (decibels / 10))).astype(np.float32)


def as_int8(vectors):
    return np.round(vectors / np.abs(vectors).max(axis=1, keepdims=True) * 127).astype(np.int8)


def share_whole(trees, results):
    return np.mean([result.tree == tree for tree, result in zip(trees, results, strict=True)])


def timed(work, repeats=1):
    """The result of `work`, and its best wall time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def joined(trees, size, seed):
    """Random trees under one new root, until it has at least `size` nodes."""
    random, parts, total = np.random.default_rng(seed), [], 1
    while total < size:
        parts.append(trees[random.integers(len(trees))])
        total += parts[-1].size
    return treevec.Tree("DOC", parts)
