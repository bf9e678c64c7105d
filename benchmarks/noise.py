"""Trees that come back from narrow and from noisy vectors, and the time that it takes.

python benchmarks/noise.py MASC [--development] [--growth]

Any other corpus may stand in for MASC. Times are processor time on one thread.
"""

import time
from functools import partial

import numpy as np
from common import fitter, sample, scaled, share_whole, split, timed, tuning_parser, with_noise

import treevec

CASES = [
    (1024, None, None),
    (128, None, None),
    (64, None, None),
    (1024, None, 10),
    (1024, 10, 10),
    (1024, 10, None),
    (1024, 7, 7),
]
"""The width, the noise that the codec is fitted for, and the noise that is added."""

CHUNK = 250


def table(fit, trees):
    """Each case takes turns with the clean one, so that both meet the same load on the machine."""
    plain = fit(1024)
    clean = plain.encode(trees, lossy=True)
    for dim, snr, decibels in CASES:
        codec = fit(dim, snr=snr)
        vectors = (
            codec.encode(trees, lossy=True)
            if decibels is None
            else with_noise(codec.encode(trees, lossy=True), decibels)
        )
        for each in (codec, plain):
            each.decode(np.ones(each.dim))  # builds the tables
        results, seconds = [], np.zeros(2)
        for rows in (slice(start, start + CHUNK) for start in range(0, len(trees), CHUNK)):
            part, own = timed(partial(codec.decode, vectors[rows], threads=1), 1, time.process_time)
            seconds += (
                own,
                timed(partial(plain.decode, clean[rows], threads=1), 1, time.process_time)[1],
            )
            results += part
        print(
            f"{dim:>5} snr={snr!s:<5} noise {decibels!s:<5} "
            f"({codec.decay}, {codec.sibling}, {codec.filler_dim}): "
            f"{share_whole(trees, results):7.2%} of {len(trees)} right, "
            f"{1000 * seconds[0] / len(trees):.2f} ms a tree, "
            f"{seconds[0] / seconds[1]:.1f} x clean at 1,024",
            flush=True,
        )


def by_effort(fit, trees):
    codec = fit(64)
    for effort in (0, 0.2, 1, 3):
        results = codec.decode(codec.encode(trees, lossy=True), effort=effort)
        print(
            f"   64 effort {effort}: {share_whole(trees, results):.2%} of {len(trees)} right",
            flush=True,
        )


def growth(training, trees):
    """Eleven generations, each of which has seen one more eleventh of the training trees."""
    size = -(-len(training) // 11)
    codec, stored = treevec.CompactCodec().fit(training[:size]), []
    for generation in range(11):
        if generation:
            codec = codec.extend(training[generation * size :][:size])
        vectors = codec.encode(trees[generation::11], lossy=True)
        stored += zip(vectors, codec.decode(vectors), strict=True)
    results = codec.decode([vector for vector, _ in stored])
    pairs = [(then, now) for (_, then), now in zip(stored, results, strict=True) if then.exact]
    same = sum(now.exact and now.tree == then.tree for then, now in pairs)
    print(f"Extended ten times: {same} of {len(pairs)} exact vectors are as before")


def main():
    parser = tuning_parser(__doc__)
    parser.add_argument("--growth", action="store_true", help="only try a codec extended ten times")
    options = parser.parse_args()
    training, trees, _ = split(options.masc, options.development)
    if options.growth:
        return growth(training, trees)
    fit = fitter(training)
    table(fit, sample(trees, scaled(2000)))
    by_effort(fit, sample(trees, scaled(1000)))


if __name__ == "__main__":
    main()
