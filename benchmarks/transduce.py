"""The Transducer with its defaults, against what a user would pick instead.

    python benchmarks/transduce.py FOLDER [--encoder NAME] [--peers t5 crf nearest] [--seeds 0 1 2]
    python benchmarks/transduce.py COGS --tests test gen-dev --peers vector
    python benchmarks/transduce.py MASC --passive
    python benchmarks/transduce.py FOLDER --encoder NAME --seeds 0 --latency
    python benchmarks/transduce.py --quick

FOLDER has train.tsv and test.tsv. Everything runs on one thread, and times are the processor's.
The time limit is lifted, so that a busy machine changes no result.
t5-small trains for as long as the transducer did, or for --seconds. `vector` is no peer, but the
public TreeHead, trained through its mean vector alone and decoded by the codec.
--latency exports the model, and times one request at a time against the bare encoder in torch.
"""

import argparse
import os
import random
import runpy
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import timed

import treevec
from treevec.learning import Transducer, read_pairs

ROOT, SURE = Path(__file__).parents[1], 0.9


def processor_time(work):
    return timed(work, clock=time.process_time)


def passive(masc):
    """Trees to trees: active to passive, with MASC's noun phrases of up to 20 nodes to train on."""
    example = runpy.run_path(str(ROOT / "examples" / "passive.py"))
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
    if options.model and options.model.exists():
        transducer = Transducer.load(options.model, device="cpu")
    else:
        fit = partial(transducer.fit, *training[:2], formats=formats)
        yield "training, s", processor_time(fit)[1]
        if options.model:
            transducer.save(options.model)
    for name, (sources, trees, categories) in tests.items():
        scores, seconds = processor_time(partial(transducer.evaluate, sources, trees))
        results, right = scores.predictions, np.array(scores.right)
        sure = np.array([result.confidence > SURE for result in results])
        yield from shares_right(name, right, categories)
        yield f"{name}: node F1", scores.node_f1
        yield (
            f"{name}: wrong among the confident, %",
            100 * (sure & ~right).sum() / max(sure.sum(), 1),
        )
        yield (
            f"{name}: confident among the right, %",
            100 * (sure & right).sum() / max(right.sum(), 1),
        )
        yield f"{name}: sources a second", len(sources) / seconds
        if options.latency:
            with tempfile.TemporaryDirectory() as folder:
                yield from latencies(transducer, sources, trees, options.encoder, Path(folder))
    for path in options.off_topic:
        lines = path.read_text(encoding="utf-8").splitlines()[1:201]
        results = transducer.predict([line.split("\t")[0] for line in lines])
        share = np.mean([result.confidence > SURE for result in results])
        yield f"off topic, {path.parent.name}: confident, %", 100 * share


def bare(encoder):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModel.from_pretrained(encoder)
    return torch.inference_mode()(lambda texts: model(**tokenizer(texts, return_tensors="pt")))


def latencies(transducer, sources, trees, encoder, folder):
    """The runners take turns, 50 requests at a time, so that each meets the same machine."""
    transducer.save(folder / "torch")
    yield "exported: the same trees, %", 100 * transducer.export(folder / "small", sources)
    yield "exported: size, MB", (folder / "small").stat().st_size / 1e6
    small = treevec.load(folder / "small")
    yield "exported: right, %", small.evaluate(sources, trees).exact_match
    runners = {"torch": transducer.predict, "exported": small.predict}
    runners |= {"bare encoder": bare(encoder)} if encoder else {}
    times = defaultdict(list)
    for start in range(0, len(sources), 50):
        for name, runner in runners.items():
            batch = sources[start : start + 50]
            times[name] += [processor_time(partial(runner, [each]))[1] for each in batch]
    unit = np.median(times["bare encoder" if encoder else "torch"])
    for name, own in times.items():
        yield f"{name}: one request, median, ms", 1000 * np.median(own)
        yield f"{name}:   as a ratio, %", 100 * np.median(own) / unit
        yield f"{name}:   95th percentile as a ratio, %", 100 * np.quantile(own, 0.95) / unit

    def first_answer(model):
        command = [sys.executable, "-m", "treevec", "transduce", "run", "-", "--model", model]
        run = partial(subprocess.run, command, input=sources[0], text=True, capture_output=True)
        return timed(partial(run, check=True), 3, lambda: sum(os.times()[2:4]))[1]

    if encoder:
        start = first_answer(folder / "small") / first_answer(folder / "torch")
        yield "exported: start to first answer, % of torch's", 100 * start


def peer_figures(peer, training, tests, seed, seconds, options):
    sources, trees = training[:2]
    if peer == "t5":
        from t5_peer import T5Small

        model, spent = processor_time(
            lambda: T5Small(options.t5).fit(sources, trees, seconds, seed)
        )
    elif peer == "vector":
        from vector_head import VectorHead

        model, spent = processor_time(lambda: VectorHead().fit(sources, trees, seed, options.steps))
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


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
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
    parser.add_argument("--t5", default="google-t5/t5-small", help="its name or folder")
    parser.add_argument("--model", type=Path, help="where to keep the transducer, or to find it")
    parser.add_argument("--latency", action="store_true", help="also export it, and time both")
    parser.add_argument("--quick", action="store_true", help="a few steps on made-up pairs")
    options = parser.parse_args(arguments)
    if options.quick:
        options.seeds, options.steps, options.latency = [0], 2, True
        options.peers += ["nearest", "crf", "vector"]
        pairs = read_pairs(ROOT / "examples" / "requests.csv")
        test = pairs.sources[-4:], pairs.trees[-4:], []
        measure((pairs.sources[:16], pairs.trees[:16]), {"test": test}, {}, options)
    elif options.folder is None:
        parser.error("give a folder, or --quick")
    else:
        torch.set_num_threads(1)
        measure(*(passive(options.folder) if options.passive else from_files(options)), options)


def measure(training, tests, formats, options):
    seconds = options.seconds
    if seconds is None:
        runs = [
            dict(transducer_figures(training, tests, formats, s, options)) for s in options.seeds
        ]
        show("Transducer", runs)
        seconds = 0.1 if options.quick else max(run.get("training, s", 0) for run in runs)
    for peer in options.peers:
        seeds = options.seeds if peer in ("t5", "vector") else options.seeds[:1]
        runs = (peer_figures(peer, training, tests, s, seconds, options) for s in seeds)
        show(peer, [*map(dict, runs)])


if __name__ == "__main__":
    main()
