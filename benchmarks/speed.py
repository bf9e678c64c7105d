"""The commands and the compact codec beside nltk and torchhd, on MASC in one run.

env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/speed.py MASC
"""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import nltk
import numpy as np
from common import QUICK, masc_parser, sample, share_whole, split, synthetic, timed, with_noise

import treevec


def show(work, ours, theirs, count, note=""):
    each = 1000 / count
    print(
        f"{work:<44}{ours * each:10.4f}{theirs * each:10.4f}{theirs / ours:9.2f}  {note}",
        flush=True,
    )


def read_with_nltk(folder):
    """Its fastest way: one call for each file, with none of the corpus reader's bookkeeping."""
    word = r"[^\s()]+"  # by default it takes the backslash in (SYM \) for an escape
    parse = partial(nltk.Tree.fromstring, node_pattern=word, leaf_pattern=word)
    return sum(len(parse(f"(FILE {file.read_text()})")) for file in sorted(Path(folder).iterdir()))


def run(*arguments, **options):
    line = [sys.executable, *map(str, arguments)]
    subprocess.run(
        line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )


def against_nltk(masc, folder):
    """Each round times nltk and all our work once, so that both meet the same load."""
    codec, vectors = folder / "masc.codec", folder / "masc.vectors"
    commands = {
        "fit": [masc, "-o", codec],
        "encode": [masc, "--codec", codec, "-o", vectors],
        "decode": [vectors, "--codec", codec, "-o", folder / "back.mrg"],
    }
    rounds = []
    for _ in range(1 if QUICK else 3):
        found, theirs = timed(partial(read_with_nltk, masc))
        count, reading = timed(lambda: sum(1 for _ in treevec.iter_trees(masc)))
        ours = [timed(partial(run, "-m", "treevec", n, *rest))[1] for n, rest in commands.items()]
        rounds.append([theirs, reading, *ours])
    theirs, reading, *ours = np.median(rounds, axis=0)
    show("Reading, against nltk", reading, theirs, count, f"trees: {count} against {found}")
    for name, seconds in [*zip(commands, ours, strict=True), ("all three", sum(ours))]:
        note = f"{seconds:.1f} s against {theirs:.1f} s: {seconds / theirs:.2f} x nltk's time"
        show(f"Commands, against nltk reading: {name}", seconds, theirs, count, note)


def against_torchhd(codec, corpus, trees):
    import torch  # only now: its many objects would slow the garbage collector for nltk
    from torchhd_peer import TorchhdCodec

    peer = TorchhdCodec(corpus, trees)
    vectors, encoding = timed(lambda: codec.encode(trees, lossy=True), 15)
    cores = torch.get_num_threads()
    for dtype in peer.tables:
        seconds = []
        for threads, batch in product((1, cores), (1, 8)):
            torch.set_num_threads(threads)
            seconds.append(timed(partial(peer.encode, trees, dtype, batch), 2)[1])
        show(f"Encoding, against torchhd in {dtype}", encoding, min(seconds), len(trees))

    peer_vectors = peer.encode(trees)
    results, decoding = timed(lambda: codec.decode(vectors), 5)
    labels, peer_decoding = timed(lambda: peer.decode(peer_vectors, trees))
    right = np.mean(
        [found == tree.preorder()[0] for found, tree in zip(labels, trees, strict=True)]
    )
    note = f"whole: {share_whole(trees, results):.1%} against {right:.1%}"
    show("Decoding, against torchhd", decoding, peer_decoding, len(trees), note)
    show("Decoding, against its floor", decoding, timed(lambda: peer.floor(trees))[1], len(trees))


def against_itself(codec, held_out):
    vectors = codec.encode(held_out, lossy=True)
    noisy = with_noise(vectors, 20)
    alone, share = [], []
    for part in np.array_split(vectors, 30):  # in turns, so that both meet the same load
        alone.append(timed(lambda part=part: list(map(codec.decode, part)), 2)[1])
        share.append(timed(partial(codec.decode, part, threads=1), 2)[1])
    show("A batch on one thread, against one a call", sum(share), sum(alone), len(held_out))
    _, clean = timed(lambda: codec.decode(vectors), 3)
    results, damaged = timed(lambda: codec.decode(noisy), 3)
    note = f"whole at 20 dB: {share_whole(held_out, results):.1%}"
    show("All held-out: clean, against 20 dB", clean, damaged, len(held_out), note)
    one, two = (timed(lambda n=n: codec.decode(vectors, threads=n), 3)[1] for n in (1, 2))
    show("All held-out: two threads, against one", two, one, len(held_out))


def cold_start(codec, tree, folder):
    """A new process for one tree. treevec keeps nothing from one to the next."""
    treevec.save_vectors(codec.encode([tree], lossy=True), folder / "one", codec)
    lines = [["-c", "import numpy"], ["-m", "treevec", "decode", "one", "--codec", "codec"]]
    seconds = [
        [timed(partial(run, *line, cwd=folder))[1] for line in lines]
        for _ in range(1 if QUICK else 9)
    ]
    has_bytecode = Path(treevec.__cached__).exists()
    note = "" if has_bytecode else "treevec has no bytecode here, so each run compiles its source"
    show("import numpy, against treevec decode", *np.median(seconds, axis=0), 1, note)


def main():
    parser = masc_parser(__doc__)
    parser.add_argument(
        "--trees", type=int, default=3 if QUICK else 500, help="how many torchhd is timed on"
    )
    options = parser.parse_args()

    print(f"{'Milliseconds a tree':<44}{'this':>10}{'against':>10}{'ratio':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if QUICK:
            (folder / "masc").mkdir()
            treevec.write(synthetic(20), folder / "masc" / "trees.mrg")
            options.masc = folder / "masc"
        against_nltk(options.masc, folder)  # first: held trees would slow the collector for nltk
        training, held_out, large = split(options.masc)
        trees = sample(held_out, options.trees)
        codec = treevec.CompactCodec(1024).fit(training)
        codec.save(folder / "codec")
        codec.decode(codec.encode(trees, lossy=True))
        cold_start(codec, trees[0], folder)
    against_itself(codec, held_out)
    against_torchhd(codec, training + held_out + large, trees)


if __name__ == "__main__":
    main()
