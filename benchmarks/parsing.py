"""The parser on MASC, with every tenth file held out.

    python benchmarks/parsing.py MASC [--words] [--encoder NAME] [--minutes M]
    python benchmarks/parsing.py MASC --splitting
    python benchmarks/parsing.py --quick

All runs on one thread. Times are the processor's, --minutes too, so that a busy machine changes
little. --quick tries it on the example treebank, in seconds. `parsing_peer.py` measures supar.
"""

import argparse
import re
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import treevec
from treevec.parsing import Parser, score_brackets, tokenize

HERE = Path(__file__).parent
TYPED = {"``": '"', "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
TYPED |= {"-LCB-": "{", "-RCB-": "}"}
JOINS_LEFT = re.compile(r"(?i)[.,;:!?%]+|[)\]}\u201d]|n['\u2019]t|['\u2019](s|m|d|re|ve|ll)?")


def tagged(tree):
    """Each word with its tag, but for empty elements."""
    labels, arities = tree.preorder()
    pairs = [(labels[node], labels[node - 1]) for node, arity in enumerate(arities) if not arity]
    return [pair for pair in pairs if pair[1] != "-NONE-"]


def split(folder, development):
    """For development, a part of the training files is scored, and the test files are unused."""
    if folder is None:
        parts = [[tree] for tree in treevec.read(HERE.parent / "examples" / "treebank.mrg")]
    else:
        parts = [treevec.read(path) for path in sorted(Path(folder).glob("*.mrg"))]
    for step in (10, 12) if development else (10,):
        parts, held_out = [part for index, part in enumerate(parts) if index % step], parts[::step]
    return ([tree for part in side for tree in part if tagged(tree)] for side in (parts, held_out))


def as_text(words):
    """Words joined as people type them: punctuation and clitics touch their neighbours."""
    text, is_open, joins = "", False, True
    for word in words:
        is_open ^= word == '"'
        closes = JOINS_LEFT.fullmatch(word) or (word == '"' and not is_open)
        text += word if joins or closes else " " + word
        joins = word in list("([{$#\u201c") or (word == '"' and is_open)
    return text


def typed(word):
    return re.sub("|".join(TYPED), lambda spelled: TYPED[spelled[0]], word)


def splitting(test):
    from nltk.tokenize import NLTKWordTokenizer

    sentences = [[typed(word) for word, _ in tagged(tree)] for tree in test]
    for name, words_of in ("treevec", tokenize), ("NLTK", NLTKWordTokenizer().tokenize):
        same = [[typed(w) for w in words_of(as_text(own))] == own for own in sentences]
        yield f"split into the treebank's words by {name}, %", 100 * sum(same) / len(same)


def timed_parses(parser, sentences):
    parser.parse(sentences[:1])
    start = time.process_time()
    return parser.parse(sentences), len(sentences) / (time.process_time() - start)


def figures(test, parses, speed):
    yield "sentences a second", speed
    score = score_brackets(test, [each.tree for each in parses])
    yield "F1", score.f1
    yield "exact, %", score.exact
    pairs = list(zip(test, parses, strict=True))
    tags = [a == b for t, p in pairs for a, b in zip(tagged(t), tagged(p.tree), strict=True)]
    yield "tags right, %", 100 * sum(tags) / len(tags)
    sure = [(tree, parse.tree) for tree, parse in pairs if parse.confidence > 0.9]
    yield "confidence over 0.9, %", 100 * len(sure) / len(parses)
    if sure:
        yield "exact among those, %", score_brackets(*zip(*sure, strict=True)).exact


def show(title, rows):
    print(title, flush=True)
    for name, value in rows:
        print(f"{value:9.2f}  {name}", flush=True)


def measure(options, training, test, folder):
    if options.load:
        parser = treevec.load(options.load)
    else:
        names = "words", "encoder", "epochs", "minutes", "seed"
        parser = Parser(options.state, device="cpu", **{n: getattr(options, n) for n in names})
        start = time.process_time()
        parser.fit(training, progress=not options.quick)
        show("training", [("minutes", (time.process_time() - start) / 60)])
    if options.save:
        parser.save(options.save)
    sentences = [[word for word, _ in tagged(t)] if parser.words else tagged(t) for t in test]
    parses, speed = timed_parses(parser, sentences)
    show("in torch", figures(test, parses, speed))
    if parser.words and parser.codec is not None:
        come_back = parser.codec.will_return(parse.tree for parse in parses)
        show("vectors", [("parses that come back from one, %", 100 * come_back.mean())])
    parser.export(small := folder / "small.model", sentences[:16])
    others, speed = timed_parses(treevec.load(small), sentences)
    same = sum(a.tree == b.tree for a, b in zip(parses, others, strict=True)) / len(parses)
    facts = [("MB", small.stat().st_size / 1e6), ("the same trees, %", 100 * same)]
    show("exported", [*facts, *figures(test, others, speed)])


def shared_arguments(description):
    arguments = argparse.ArgumentParser(description=description.splitlines()[0])
    data = arguments.add_mutually_exclusive_group(required=True)
    data.add_argument("masc", nargs="?", help="the .mrg files of https://anc.org/data/masc/")
    data.add_argument("--quick", action="store_true")
    arguments.add_argument("--development", action="store_true")
    arguments.add_argument("--encoder")
    arguments.add_argument("--minutes", type=float)
    return arguments


def main():
    arguments = shared_arguments(__doc__)
    arguments.add_argument("--words", action="store_true")
    arguments.add_argument("--splitting", action="store_true")
    arguments.add_argument("--state", default="compact")
    arguments.add_argument("--epochs", type=int)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--save", help="where to keep the parser")
    arguments.add_argument("--load", help="a parser that --save kept, in place of training")
    options = arguments.parse_args()
    if options.quick:
        options.words, options.epochs = True, 1
    training, test = split(options.masc, options.development)
    if options.splitting or options.quick:
        show("text", splitting(test))
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("time.monotonic", time.process_time),
        warnings.catch_warnings(action="ignore"),  # flat trees and wrong tags are scored
    ):
        if not options.splitting:
            measure(options, training, test, Path(folder))


if __name__ == "__main__":
    main()
