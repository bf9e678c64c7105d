"""Figure 3: Reuters sentences as word2vec vectors bound to positions."""

from functools import cache
from itertools import product

import numpy as np

from treevec._plumbing.plots import Figure
from treevec.codecs.tpr import Fillers, bind, unbind
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.data import read_word2vec
from treevec.experiments.haley_smolensky import common

NEEDS = ("reuters", "word2vec")

ROLE_DIM, LONGEST, BIN_WIDTH = 25, 50, 5
LENGTHS = range(BIN_WIDTH, LONGEST + 1, BIN_WIDTH)
TOPS = {"top1": 1, "top5": 5}
# The paper does not say what becomes of a token with no vector, so both ways are measured.
UNKNOWN_TOKENS = ("left out", "given random fillers")


def read_reuters(every: int) -> list[list[str]]:
    """The sentences of at most 50 tokens in every so-manyth document."""
    from nltk.corpus import reuters

    return [words for words in reuters.sents(reuters.fileids()[::every]) if len(words) <= LONGEST]


def unbinding_errors(
    sentences: list[list[str]], fillers: Fillers, rng: np.random.Generator
) -> Numbers:
    """How often a word with a vector is not the nearest, or among the five nearest."""
    words, unbound = [], []
    for sentence in sentences:
        known = [place for place, word in enumerate(sentence) if word in fillers]
        words += [sentence[place] for place in known]
        true = fillers.vectors(sentence[place] for place in known)
        vectors = Fillers.random(sentence, true.shape[1]).vectors(sentence)
        vectors[known] = true
        roles = common.on_sphere(rng, len(sentence), ROLE_DIM)
        unbound.append(unbind(bind(vectors, roles), roles[known]))
    rankings = fillers.nearest(np.concatenate(unbound), k=max(TOPS.values()))
    pairs = list(zip(words, rankings, strict=True))
    missed = {name: [word not in best[:top] for word, best in pairs] for name, top in TOPS.items()}
    return {name: np.mean(each) for name, each in missed.items()} | {"words": len(words)}


def measure(run: Run) -> Numbers:
    tokens_per_bin = run.pick(tiny=100, quick=400, full=6000)
    corpus = cache(lambda: read_reuters(run.pick(tiny=1, quick=10, full=1)))
    fillers = cache(lambda: read_word2vec(run.data.locate("word2vec")))

    def describe(_: np.random.Generator) -> Numbers:
        covered = [word in fillers() for sentence in corpus() for word in sentence]
        vocabulary = len(fillers().labels)
        return {"sentences": len(corpus()), "vocabulary": vocabulary, "covered": np.mean(covered)}

    def score_bin(point: tuple[str, int], rng: np.random.Generator) -> Numbers | None:
        unknown, longest = point
        sentences = []
        for words in corpus():
            known = [word for word in words if word in fillers()]
            bound = known if unknown == "left out" else words
            if known and longest - BIN_WIDTH < len(bound) <= longest:
                sentences.append(bound)
        rows = rng.permutation(len(sentences))[: tokens_per_bin // longest]
        sample = [sentences[row] for row in rows]
        if not sample:
            return None
        return {"unknown": unknown, "longest": longest} | unbinding_errors(sample, fillers(), rng)

    described: Numbers = run.step("reading", describe)
    bins = run.sweep("length", product(UNKNOWN_TOKENS, LENGTHS), score_bin)
    return described | {"bins": list(filter(None, bins))}


def claims(numbers: Numbers) -> list[Claim]:
    data = f"{numbers['sentences']:,} sentences; {numbers['vocabulary']:,} word vectors, "
    data += f"which cover {numbers['covered']:.0%} of the tokens"
    found = [Claim("49,442 sentences; 3,000,000 word vectors", data)]
    for unknown, (name, top) in product(UNKNOWN_TOKENS, TOPS.items()):
        if not (bins := Table(numbers["bins"]).where(unknown=unknown)):
            continue
        lengths, errors = bins.column("longest"), bins.column(name)
        shares = {b["longest"]: verdicts.share(b[name] * b["words"], b["words"]) for b in bins}
        asked = (shares.get(end, verdicts.share(0, 0)) for end in LENGTHS[:-1])
        claim = Claim(
            f"Top-{top} error is under 1% up to about k = 2n = 50",
            f"Unknown tokens {unknown}: up to k = {common.last_tolerated(lengths, errors):.0f}; "
            f"{errors[-1]:.2%} in the last bin, which ends at {lengths[-1]}",
            f"It is under 1% in every bin up to k = {LENGTHS[-2]}",
            verdicts.every(share.below(common.TOLERATED_ERROR) for share in asked),
        )
        found.append(claim)
    return found


def draw(numbers: Numbers, figure: Figure) -> None:
    for axes, unknown in zip(figure.subplots(1, 2, sharex=True), UNKNOWN_TOKENS, strict=True):
        bins = Table(numbers["bins"]).where(unknown=unknown)
        for name, top in TOPS.items():
            errors = 100 * bins.column(name)
            axes.plot(bins.column("longest"), errors, label=f"top {top}", clip_on=False)
        common.error_axis(axes)
        axes.set_title(f"tokens with no vector are {unknown}")
        axes.set_xlabel(f"tokens bound, k (top of a bin of {BIN_WIDTH}); n = {ROLE_DIM}")
        axes.legend(loc="upper left")
