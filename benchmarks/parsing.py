"""The parser on MASC, with every tenth file held out.

    python benchmarks/parsing.py MASC [--words] [--encoder NAME] [--minutes M] [--peer PYTHON]
    python benchmarks/parsing.py MASC --splitting
    python benchmarks/parsing.py --quick

All runs on one thread. Times are the processor's, --minutes too, so that a busy machine changes
little. --peer names the Python of an environment with supar, which then gets the same trees,
encoder and minutes. --quick tries it all on the example treebank, in seconds.
"""

import argparse
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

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


def figures(parser, test):
    sentences = [[word for word, _ in tagged(t)] if parser.words else tagged(t) for t in test]
    parser.parse(sentences[:1])
    start = time.process_time()
    parses = parser.parse(sentences)
    yield "sentences a second", len(test) / (time.process_time() - start)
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
    if parser.words and parser.codec is not None:
        yield (
            "come back from one vector, %",
            100 * parser.codec.will_return(p.tree for p in parses).mean(),
        )


def peer(options, training, test, folder):
    treevec.write(training, folder / "training.mrg")
    treevec.write(test, folder / "test.mrg")
    arguments = folder, options.encoder, str(options.minutes)
    subprocess.run([options.peer, HERE / "parsing_peer.py", *arguments], check=True)
    score = score_brackets(test, treevec.read(folder / "parsed.mrg"))
    yield "F1", score.f1
    yield "exact, %", score.exact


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
    show("in torch", figures(parser, test))
    samples = [[word for word, _ in tagged(t)] if parser.words else tagged(t) for t in test[::5]]
    agreement = parser.export(small := folder / "small.model", samples)
    facts = [("MB", small.stat().st_size / 1e6), ("the same trees, %", 100 * agreement)]
    show("exported", [*facts, *figures(treevec.load(small), test)])


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("masc", nargs="?", help="the .mrg files of https://anc.org/data/masc/")
    for flag in "--quick", "--development", "--words", "--splitting":
        arguments.add_argument(flag, action="store_true")
    for flag in "--encoder", "--peer", "--save", "--load":
        arguments.add_argument(flag)
    arguments.add_argument("--state", default="compact")
    arguments.add_argument("--epochs", type=int)
    arguments.add_argument("--minutes", type=float)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    if options.quick:
        options.words, options.epochs = True, 2
    elif not options.masc or (options.peer and not (options.encoder and options.minutes)):
        arguments.error("give MASC's folder, and with --peer, --encoder and --minutes too")
    warnings.simplefilter("ignore")  # flat trees and mistagged punctuation are scored
    time.monotonic = time.process_time
    training, test = split(options.masc, options.development)
    if options.splitting or options.quick:
        show("text", splitting(test))
    with tempfile.TemporaryDirectory() as folder:
        if options.peer:
            show("supar", peer(options, training, test, Path(folder)))
        elif not options.splitting:
            measure(options, training, test, Path(folder))


if __name__ == "__main__":
    main()
