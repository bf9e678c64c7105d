"""The Transducer with its defaults, against what a user would pick instead.

    python benchmarks/transduce.py FOLDER [--encoder NAME] [--peers t5 crf nearest] [--seeds 0 1 2]
    python benchmarks/transduce.py COGS --tests test gen-dev --peers vector
    python benchmarks/transduce.py MASC --passive

FOLDER has train.tsv and test.tsv. Everything runs on one thread, and times are the processor's.
The time limit is lifted, so that a busy machine changes no result.
t5-small trains for as long as the transducer did, or for --seconds. `vector` is no peer, but the
public TreeHead, trained through its mean vector alone and decoded by the codec.
"""

import argparse
import random
import runpy
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from common import timed

import treevec
from treevec.learning import Transducer
from treevec.learning.comparing import node_f1
from treevec.learning.pairs import read_pairs
from treevec.learning.sources import checked_pairs

SURE = 0.9


def processor_time(work):
    return timed(work, clock=time.process_time)


def passive(masc):
    """Trees to trees: active to passive, with MASC's noun phrases of up to 20 nodes to train on."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "passive.py"))
    trees, chance = treevec.read(masc), random.Random(0)

    def sentences(phrases, count):
        pairs = example["sentences"](lambda: chance.choice(phrases), chance, count)
        return list(pairs), list(pairs.values()), []

    seen = example["treebank_phrases"]((t for i, t in enumerate(trees) if i % 5), 20)
    training, held_out = sentences(seen, 10_000), example["treebank_phrases"](trees[::5], 60)
    known = {label for source in training[0] for label in source.preorder()[0]}
    new = [p for p in held_out if p.size <= 20 and not known.issuperset(p.preorder()[0])]
    larger = [phrase for phrase in held_out if phrase.size > 20]
    return training, {"new words": sentences(new, 1000), "new sizes": sentences(larger, 500)}, {}


def from_files(options):
    """The training pairs, the tests by name, and what a model remembers of the file."""
    columns = dict(zip(("source", "tree"), options.columns, strict=False))
    first = read_pairs(options.folder / "train.tsv", columns=columns)
    tests = {}
    for name in options.tests:
        pairs = read_pairs(options.folder / f"{name}.tsv", remembered=first.remembered())
        tests[name] = pairs.sources, pairs.trees, pairs.categories
    return (first.sources, first.trees), tests, first.remembered()


def shares_right(name, right, categories):
    yield f"{name}: right, %", 100 * np.mean(right)
    groups = defaultdict(list)
    for category, hit in zip(categories, right, strict=False):
        groups[category].append(hit)
    for category, hits in sorted(groups.items()):
        if category:
            yield f"  {name}, {category}: right, %", 100 * np.mean(hits)


def transducer_figures(training, tests, formats, seed, options):
    transducer = Transducer(
        options.encoder, seed=seed, steps=options.steps, minutes=1000, device="cpu"
    )
    pairs = checked_pairs(*training[:2])
    yield "training, s", processor_time(lambda: transducer._fit(pairs, None, formats, 1, True))[1]
    if options.save:
        transducer.save(options.save)
    for name, (sources, trees, categories) in tests.items():
        results, seconds = processor_time(lambda sources=sources: transducer.predict(sources))
        both = [(result.tree, tree) for result, tree in zip(results, trees, strict=True)]
        right = np.array([found == wanted for found, wanted in both])
        sure = np.array([result.confidence > SURE for result in results])
        yield from shares_right(name, right, categories)
        yield f"{name}: node F1", node_f1(both)
        yield (
            f"{name}: wrong among the confident, %",
            100 * (sure & ~right).sum() / max(sure.sum(), 1),
        )
        yield (
            f"{name}: confident among the right, %",
            100 * (sure & right).sum() / max(right.sum(), 1),
        )
        yield f"{name}: sources a second", len(sources) / seconds
    for path in options.off_topic:
        lines = path.read_text(encoding="utf-8").splitlines()[1:201]
        results = transducer.predict([line.split("\t")[0] for line in lines])
        share = np.mean([result.confidence > SURE for result in results])
        yield f"off topic, {path.parent.name}: confident, %", 100 * share


def peer_figures(peer, training, tests, seed, seconds):
    sources, trees = training[:2]
    if peer == "t5":
        from t5_peer import T5Small

        model, spent = processor_time(lambda: T5Small().fit(sources, trees, seconds, seed))
    elif peer == "vector":
        from vector_head import VectorHead

        model, spent = processor_time(lambda: VectorHead().fit(sources, trees, seed))
    else:
        from simple_peers import NearestPair, SlotCRF

        if peer == "crf" and not SlotCRF.suits(trees[0]):
            return
        kind = SlotCRF if peer == "crf" else NearestPair
        model, spent = processor_time(lambda: kind().fit(sources, trees))
    yield "training, s", spent
    for name, (sources, trees, categories) in tests.items():
        written, spent = processor_time(lambda sources=sources: model.predict(sources))
        wanted = model.wanted(trees) if peer == "t5" else trees
        yield from shares_right(
            name, [a == b for a, b in zip(written, wanted, strict=True)], categories
        )
        yield f"{name}: sources a second", len(sources) / spent


def show(title, runs):
    print(f"{title}: the mean, and each seed")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(
            f"{np.mean(values):9.1f}  {name:<56}", *(f"{value:.1f}" for value in values), flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--passive", action="store_true", help="make the pairs from MASC's trees")
    parser.add_argument("--tests", nargs="+", default=["test"], help="the files to score")
    parser.add_argument("--columns", nargs=2, default=[], metavar=("SOURCE", "TREE"))
    parser.add_argument("--off-topic", nargs="+", type=Path, default=[], help="other sets' files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--encoder", help="a pretrained Hugging Face model")
    parser.add_argument("--steps", type=int)
    parser.add_argument(
        "--peers", nargs="+", default=[], choices=["t5", "crf", "nearest", "vector"]
    )
    parser.add_argument(
        "--seconds", type=float, help="run only the peers, and give t5-small this long"
    )
    parser.add_argument("--save", help="where to keep the last transducer")
    options = parser.parse_args()
    torch.set_num_threads(1)

    training, tests, formats = passive(options.folder) if options.passive else from_files(options)
    seconds = options.seconds
    if seconds is None:
        runs = [
            dict(transducer_figures(training, tests, formats, s, options)) for s in options.seeds
        ]
        show("Transducer", runs)
        seconds = max(run["training, s"] for run in runs)
    for peer in options.peers:
        seeds = options.seeds if peer in ("t5", "vector") else options.seeds[:1]
        show(peer, [dict(peer_figures(peer, training, tests, seed, seconds)) for seed in seeds])


if __name__ == "__main__":
    main()
