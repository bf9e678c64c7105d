"""How fast each format is read, how it scales, the commands' memory, and real corpora.

    python benchmarks/formats.py reading PATH...
    python benchmarks/formats.py scaling
    python benchmarks/formats.py memory TREES
    python benchmarks/formats.py files PATH... [--suffix .java] [--functions] [--most 500]
    python benchmarks/formats.py whole FILE...
    python benchmarks/formats.py held-out TREES [--functions] [--dims 256 1024]
    python benchmarks/formats.py --quick

--quick runs every part, very small, on the examples. Times are processor seconds, but
elapsed ones for code and HTML, which a worker process parses. With --functions and no TREES, the
corpus is the standard library.
"""

import argparse
import gc
import logging
import os
import random
import subprocess
import sys
import sysconfig
import time
import timeit
import tracemalloc
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import treevec

SMALL = 150  # nodes


def words(heads):
    return "".join(f"{n}\tw\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, head in enumerate(heads, 1))


def as_jsonl(text):
    return treevec.dumps(treevec.loads(text), format="jsonl")


TEXTS = {
    ("brackets", "many"): lambda n: "(A b)\n" * n,
    ("brackets", "wide"): lambda n: "(A" + " b" * n + ")",
    ("brackets", "deep"): lambda n: "(A " * n + "b" + ")" * n,
    ("jsonl", "many"): lambda n: as_jsonl("(A b)\n" * n),
    ("jsonl", "wide"): lambda n: as_jsonl("(A" + " b" * n + ")"),
    ("jsonl", "deep"): lambda n: as_jsonl("(A " * n + "b" + ")" * n),
    ("conllu", "many"): lambda n: (words([0]) + "\n") * n,
    ("conllu", "wide"): lambda n: words([0] + [1] * n),
    ("conllu", "deep"): lambda n: words(range(n)),
    ("newick", "many"): lambda n: "(a,b);\n" * n,
    ("newick", "wide"): lambda n: "(" + "a," * n + "b);",
    ("newick", "deep"): lambda n: "(" * n + "a" + ")" * n + ";",
    ("json", "many"): lambda n: "[1]\n" * n,
    ("json", "wide"): lambda n: "[" + '"a",' * n + "1]",
    ("json", "deep"): lambda n: "[" * n + "]" * n,
    ("xml", "wide"): lambda n: "<a>" + "<b/>c" * n + "</a>",
    ("xml", "deep"): lambda n: "<a>" * n + "</a>" * n,
    ("python", "wide"): lambda n: "x\n" * n,
    ("nexus", "many"): lambda n: "#NEXUS begin trees;\n" + "tree t = (a,b);\n" * n,
    ("terms", "wide"): lambda n: "f(" + "a = b, " * n + "c)",
    ("terms", "deep"): lambda n: "f(" * n + "a" + ")" * n,
    ("top", "wide"): lambda n: "[IN:A" + " [SL:B c ]" * n + " ]",
    ("top", "deep"): lambda n: "[IN:A " * n + "]" * n,
    ("sexp", "wide"): lambda n: "(f" + ' (a) "b"' * n + ")",
    ("sexp", "deep"): lambda n: "(" * n + ")" * n,
    ("yaml", "many"): lambda n: "--- a\n" * n,
    ("yaml", "wide"): lambda n: "- a: 1\n" * n,
    ("html", "wide"): lambda n: "<p>a" * n,
    ("html", "deep"): lambda n: "<div>" * n,
    ("code", "wide"): lambda n: "x;\n" * n,
    ("code", "deep"): lambda n: "[" * n + "]" * n,
}


def cost(text, format):
    """The best of three times to read and write the text, and the peak of memory in reading."""
    clock = time.perf_counter if format in ("code", "html") else time.process_time
    times, how = [], {"format": format, "language": "javascript" if format == "code" else None}
    for _ in range(3):
        gc.collect()
        start = clock()
        treevec.dumps(treevec.loads(text, **how), format=format)
        times.append(clock() - start)
    tracemalloc.start()
    treevec.loads(text, **how)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def scaling(arguments):
    gc.freeze()  # so that each collection is quick
    print(f"At {10 * arguments.size:,} items against {arguments.size:,}")
    texts = dict(TEXTS.keys()).items() if arguments.quick else TEXTS
    for format, shape in texts:
        text = TEXTS[format, shape]
        small, large = (cost(text(arguments.size * times), format) for times in (1, 10))
        ratios = f"time {large[0] / small[0]:4.1f} x, memory {large[1] / small[1]:4.1f} x"
        print(f"{format:9}{shape:6}{ratios}  ({large[0]:.2f} s)", flush=True)


def time_reading(path):
    """The number of nodes, and the seconds to read them. A small file is read many times over."""

    def read():
        return sum(tree.size for tree in treevec.iter_trees(path))

    number = max(1, (1 if "--quick" in sys.argv else 100_000) // (nodes := read()))
    return nodes, timeit.timeit(read, gc.enable, time.process_time, number=number) / number


def time_nltk(path):
    """Its fastest way: one call for each file, with none of the corpus reader's bookkeeping."""
    import nltk  # only here, since a child's peak of memory starts at its parent's

    word = r"[^\s()]+"  # by default it takes the backslash in (SYM \) for an escape
    start = time.process_time()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        nltk.Tree.fromstring(f"(FILE {file.read_text()})", node_pattern=word, leaf_pattern=word)
    return time.process_time() - start


def reading(arguments):
    """The time for each node and, for .mrg files, against nltk: the best of alternating runs."""
    logging.disable(logging.WARNING)
    for path in arguments.paths:
        is_penn = path.suffix == ".mrg" or any(path.glob("*.mrg"))
        rounds = [
            (*time_reading(path), is_penn and time_nltk(path)) for _ in range(arguments.rounds)
        ]
        nodes, ours, theirs = map(min, zip(*rounds, strict=True))
        line = f"{path.name:24}{nodes:10,} nodes{ours / nodes * 1e6:6.2f} µs each"
        print(line + f"{theirs / ours:6.1f} x nltk" * is_penn, flush=True)


def run(*command):
    """A command's peak resident megabytes, and its time."""
    process = subprocess.Popen(
        [sys.executable, "-m", "treevec", *command], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        sys.exit(f"treevec {command[0]} failed")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def memory(arguments):
    """The larger corpus repeats the smaller, so that only the number of trees changes."""
    trees = list(islice(treevec.iter_trees(arguments.paths[0]), arguments.size))
    with TemporaryDirectory() as folder:
        corpus, codec, vectors, back = (f"{folder}/{name}" for name in ("a.jsonl", "c", "v", "b"))
        commands = [
            ("fit", corpus, "-o", codec),
            ("encode", corpus, "--codec", codec, "-o", vectors),
            ("decode", vectors, "--codec", codec, "-o", back),
        ][: 1 if arguments.quick else None]
        costs = {}
        for count in (len(trees), 10 * len(trees)):
            treevec.write(islice(cycle(trees), count), corpus)
            costs[count] = [run(*command, "--threads", "1") for command in commands]
    print(f"{10 * len(trees):,} trees against {len(trees):,}")
    for command, small, large in zip(commands, *costs.values(), strict=True):
        print(
            f"{command[0]:7} peak {large[0] / small[0]:.2f} x ({large[0]:.0f} MB), "
            f"time {large[1] / small[1]:.1f} x"
        )


def files(arguments):
    """Read a random sample of real files, write each to a new folder, and read that."""
    logging.disable(logging.WARNING)
    found = [file for path in arguments.paths for file in (*path.rglob("*"), path)]
    found = sorted(
        file for file in found if file.is_file() and file.name.endswith(arguments.suffix)
    )
    sample = random.Random(1).sample(found, min(arguments.most, len(found)))
    read = same = count = 0
    for file in sample:
        try:
            trees = treevec.read(file, functions=arguments.functions)
            read, count = read + 1, count + len(trees)
            with TemporaryDirectory() as folder:
                treevec.write(trees, folder)
                again = treevec.read(folder, functions=arguments.functions) if trees else []
            same += again == trees
            if again != trees:
                print(f"{file}: changed", file=sys.stderr)
        except treevec.TreevecError as error:
            print(error, file=sys.stderr)
    print(f"{len(sample):,} files: {read:,} read, with {count:,} trees; {same:,} the same again")


def back(codec, trees, threads):
    results = codec.decode(codec.encode(trees, lossy=True, threads=threads), threads=threads)
    whole = sum(result.tree == tree for result, tree in zip(results, trees, strict=True))
    exact = sum(result.exact for result in results)
    share = f"{whole:,} of {len(trees):,} whole ({whole / len(trees):.2%})"
    return f"width {codec.dim:,}: {share}, {exact:,} exact"


def whole(arguments):
    for path in arguments.paths:
        trees, start = treevec.read(path), time.process_time()
        line = back(treevec.CompactCodec("auto").fit(trees), trees, arguments.threads)
        size, depth = max(tree.size for tree in trees), max(tree.depth for tree in trees)
        seconds = time.process_time() - start
        print(f"{path.name}, {size:,} nodes, {depth} deep, {line}, {seconds:.0f} s", flush=True)


def held_out(arguments):
    """Fit on four trees in five, and score the small ones of the rest."""
    paths = arguments.paths or sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    trees = [tree for path in paths for tree in treevec.read(path, functions=arguments.functions)]
    training = [tree for number, tree in enumerate(trees) if number % 5]
    unseen = [tree for tree in trees[::5] if tree.size < SMALL]
    print(f"{len(trees):,} trees; {len(unseen):,} of {len(trees[::5]):,} held out are small")
    for dim in arguments.dims:
        print(back(treevec.CompactCodec(dim).fit(training), unseen, arguments.threads), flush=True)


def main():
    parts = {
        "reading": reading,
        "scaling": scaling,
        "memory": memory,
        "files": files,
        "whole": whole,
        "held-out": held_out,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--functions", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--rounds", type=int, default=2, help="how often to time each reader")
    parser.add_argument("--suffix", default="")
    parser.add_argument("--most", type=int, default=500, help="how many files to try")
    parser.add_argument("--dims", nargs="+", type=int, default=[256, 512, 1024])
    parser.add_argument("--size", type=int, default=5000, help="the smaller of the two sizes")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    if arguments.quick:
        treebank = Path(__file__).parents[1] / "examples" / "treebank.mrg"
        small = {"paths": [treebank], "size": 5, "rounds": 1, "dims": [256], "threads": 1}
        vars(arguments).update(small)
    elif not arguments.part:
        parser.error("name a part, or give --quick")
    for name in [arguments.part] if arguments.part else parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
