"""What the codecs' benchmarks share: the split, the kinds of damage, and a clock."""

import argparse
import runpy
import sys
import time
from pathlib import Path

import numpy as np

import treevec

QUICK = "--quick" in sys.argv
"""A run on a few synthetic trees, for the tests. Its figures mean nothing."""


def scaled(count):
    return max(12, count // 100) if QUICK else count


def quick_parser(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    return parser


def masc_parser(description):
    parser = quick_parser(description)
    where = "MASC's folder of .mrg files, from https://anc.org/data/masc/"
    parser.add_argument("masc", nargs="?" if QUICK else None, help=where)
    return parser


def tuning_parser(description):
    parser = masc_parser(description)
    parser.add_argument(
        "--development",
        action="store_true",
        help="score every eighth training tree, for choosing settings",
    )
    return parser


def synthetic(count, seed=0):
    """Trees from the tests' grammar, for runs without data."""
    return runpy.run_path(Path(__file__).parents[1] / "tests/synthetic.py")["treebank"](count, seed)


def split(path, development=False):
    """The training trees, the held-out ones under 150 nodes, and the larger held-out ones."""
    if QUICK:
        trees = synthetic(130)
        return trees[30:], trees[:30], [joined(trees, 150, seed) for seed in range(3)]
    trees = treevec.read(path)
    for step in (5, 8) if development else (5,):
        trees, held_out = [tree for index, tree in enumerate(trees) if index % step], trees[::step]
    return trees, [t for t in held_out if t.size < 150], [t for t in held_out if t.size >= 150]


def fitter(training):
    """A function that fits codecs on these trees, counting them only once."""
    summary = treevec.CompactCodec.summarise(training)
    return lambda *settings, **named: treevec.CompactCodec(*settings, **named).fit_summary(summary)


def are_whole(trees, results):
    return np.array([result.tree == tree for tree, result in zip(trees, results, strict=True)])


def sample(trees, count):
    return [trees[index] for index in np.random.default_rng(0).permutation(len(trees))[:count]]


def with_noise(vectors, decibels):
    power = np.mean(vectors**2, axis=1, keepdims=True)
    noise = np.random.default_rng(1).standard_normal(vectors.shape)
    return (vectors + noise * np.sqrt(power / 10 ** (decibels / 10))).astype(np.float32)


def as_int8(vectors):
    return np.round(vectors / np.abs(vectors).max(axis=1, keepdims=True) * 127).astype(np.int8)


def share_whole(trees, results):
    return are_whole(trees, results).mean()


def timed(work, repeats=1, clock=time.perf_counter):
    """The result of `work`, and its best time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return result, min(seconds)


def joined(trees, size, seed):
    """Random trees under one new root, until it has at least `size` nodes."""
    random, parts, total = np.random.default_rng(seed), [], 1
    while total < size:
        parts.append(trees[random.integers(len(trees))])
        total += parts[-1].size
    return treevec.Tree("DOC", parts)
