"""The hybrid parser on MASC, with every tenth file held out.

    python benchmarks/parsing.py MASC [--words] [--encoder NAME] [--states compact control symbolic]

The control is a symbolic stack that is shown each phrase's children and its first and last leaves.
It runs on one thread, or trains on --threads, and times are the processor's. Unless --minutes is
given, the time limit is lifted, so that a busy machine changes no result.
"""

import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from common import timed, tuning_parser

import treevec
from treevec.parsing import Parser
from treevec.parsing.states import EncodedState, SymbolicState
from treevec.parsing.treebank import extents, leaves, sentences_of


class ChildrenAndLeaves:
    """Stands in for a codec. A phrase is one-hot codes of its first three children and its last,
    their number, and its first and last leaves: words if the parser reads them, and else tags."""

    SLOTS, CODES = 7, 128
    dim = SLOTS * CODES

    def __init__(self, trees, words):
        counts = [Counter(), Counter()]
        for skeleton, own in sentences_of(trees):
            counts[0].update(skeleton.preorder()[0])
            counts[1].update(own if words else leaves(skeleton))
        self.labels, self.leaves = (
            {label: code for code, (label, _) in enumerate(each.most_common(self.CODES - 1), 1)}
            for each in counts
        )

    def _encode(self, phrases, threads):
        vectors = np.zeros((len(phrases), self.SLOTS, self.CODES), np.float32)
        for vector, phrase in zip(vectors, phrases, strict=True):
            labels, arities = phrase.preorder()
            ends, children = extents(arities), [1]
            while len(children) < arities[0]:
                children.append(ends[children[-1]])
            for slot, child in [*enumerate(children[:3]), (3, children[-1])]:
                vector[slot, self.labels.get(labels[child], 0)] = 1
            vector[4, min(len(children), 8)] = 1
            vector[5, self.leaves.get(labels[arities.index(0)], 0)] = 1
            vector[6, self.leaves.get(labels[-1], 0)] = 1
        return vectors.reshape(-1, self.dim)


class Control(SymbolicState):
    """A symbolic stack, whose phrases the networks see as `ChildrenAndLeaves` describes them."""

    def __init__(self, describer):
        shown = EncodedState(describer)
        self.dim, self.vectors, self.encode = shown.dim, shown.vectors, shown.encode


def split(folder, development):
    """For development, a part of the training files is scored, and the test files are unused."""
    parts = [treevec.read(path) for path in sorted(Path(folder).glob("*.mrg"))]
    for step in (10, 12) if development else (10,):
        parts, held_out = [part for index, part in enumerate(parts) if index % step], parts[::step]
    return [tree for part in parts for tree in part], [tree for part in held_out for tree in part]


def speed(parser, test):
    sentences = [
        words if parser.words else list(zip(words, leaves(skeleton), strict=True))
        for skeleton, words in sentences_of(test)
    ]
    parses, seconds = timed(lambda: parser.parse(sentences, threads=1), 1, time.process_time)
    return parses, len(sentences) / seconds


def figures(parser, training, test):
    result = parser.evaluate(test, threads=1)
    yield "F1", result.trees.f1
    yield "exact, %", result.trees.exact
    parses, rate = speed(parser, test)
    yield "sentences a second", rate
    if not parser.words:
        return
    yield "tags right, %", result.tags
    yield "speed against tags", rate / speed(Parser(epochs=2).fit(training[::16]), test)[1]
    gold = [tree for tree in test if list(sentences_of([tree]))]
    sure = [
        (tree, each.tree) for tree, each in zip(gold, parses, strict=True) if each.confidence > 0.9
    ]
    yield "confidence over 0.9, %", 100 * len(sure) / len(parses)
    if sure:
        yield "exact among those, %", treevec.parsing.score_brackets(*zip(*sure, strict=True)).exact
    if parser.codec is not None:
        short = [each for each in parses if len(leaves(each.tree)) <= 40]
        back = parser.codec.decode(np.array([each.vector for each in short]))
        same = [result.tree == each.tree for result, each in zip(back, short, strict=True)]
        yield "decoded, up to 40 words, %", 100 * np.mean(same)


def main():
    arguments = tuning_parser(__doc__)
    arguments.add_argument("--words", action="store_true")
    arguments.add_argument("--encoder")
    arguments.add_argument("--states", nargs="+", default=["compact"])
    arguments.add_argument("--epochs", type=int)
    arguments.add_argument("--minutes", type=float, default=1000)
    arguments.add_argument("--threads", type=int, default=1, help="how many to train on")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--save", help="where to keep the last parser")
    options = arguments.parse_args()
    warnings.simplefilter("ignore")  # fallbacks and mistagged punctuation are scored
    training, test = split(options.masc, options.development)
    names = "words", "encoder", "epochs", "minutes", "seed"
    settings = {name: getattr(options, name) for name in names}
    for state in options.states:
        parser = Parser("compact" if state == "compact" else "symbolic", **settings)
        control = state == "control" and Control(ChildrenAndLeaves(training, options.words))
        start = time.process_time()
        parser._fit(training, options.threads, True, control or None)
        print(f"{state}\n{time.process_time() - start:9.0f}  seconds of training")
        if options.save:
            parser.save(options.save)
        for name, value in figures(parser, training, test):
            print(f"{value:9.2f}  {name}", flush=True)


if __name__ == "__main__":
    main()
