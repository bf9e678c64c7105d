"""A few trees encoded and decoded on a card and on the CPU, which must agree.

The kernels are compiled on the user's machine, by a compiler and for a card that no test has met.
"""

import numpy as np

from treevec._plumbing.cores import native_kernels
from treevec.codecs.compact.cores.batches import encode_batch
from treevec.codecs.compact.cores.gpu.card import Gpu
from treevec.codecs.compact.cores.interface import AS_ENCODED, Answers
from treevec.codecs.compact.cores.native import NativeCore
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Geometry, hashed_fillers
from treevec.codecs.compact.priors.counts import NOBODY, Counts
from treevec.codecs.compact.priors.decoder_priors import DecoderPriors
from treevec.tree import Tree

DIM, FILLER_DIM, GAINS = 512, 16, (0.8, 0.9)
SEPARATION = 0.1  # a lower bound on the distance between these few fillers
NOISE = 0.01

KNOWN = Tree("S", [Tree("NP", [Tree("dogs")]), Tree("VP", [Tree("chase"), Tree("cats")])])
TREES = [KNOWN, Tree("Q", [Tree("ox"), KNOWN.children[0]])]
"""The codec knows only the first, so the second needs a marker and spelling."""


def disagreement(gpu: Gpu) -> str | None:
    """What the card does otherwise than the CPU, or None if they agree."""
    core = _small_core()
    vectors, _ = encode_batch(core, TREES, 1, np.inf)
    if gpu.encode(core, TREES, np.inf)[0].get().tobytes() != vectors.tobytes():
        return "encodes trees to other vectors"
    noisy = vectors[:1] + NOISE * np.random.default_rng(0).standard_normal(DIM, np.float32)
    rows, request = np.concatenate([vectors, noisy]), AS_ENCODED._replace(effort=0.0)
    if not _are_alike(gpu.first_attempt(core, rows, request), core.decode(rows, request)):
        return "decodes vectors to other results"
    return None


def _small_core() -> NativeCore:
    alphabet = Alphabet.of(zip(*KNOWN.preorder(), strict=True))
    fillers = hashed_fillers(alphabet.keys(), FILLER_DIM, seed=0)
    geometry = Geometry.draw(fillers, DIM // FILLER_DIM, *GAINS, seed=0)
    root = np.array([[NOBODY, 1, alphabet.symbols(KNOWN)[0], 1]])
    counts = Counts(root, np.zeros((0, 6), np.int64), np.zeros((0, 4), np.int64))
    priors = DecoderPriors(alphabet, counts, geometry.fillers)
    return NativeCore(native_kernels(), DIM, geometry, priors, SEPARATION)


def _are_alike(ours: Answers, theirs: Answers) -> bool:
    """Sums run in another order on a card, so residuals and confidences may differ a little."""
    return (
        all(np.array_equal(ours.of(row), theirs.of(row)) for row in range(len(theirs.figures)))
        and np.array_equal(ours.figures["exact"], theirs.figures["exact"])
        and np.allclose(ours.figures["residual"], theirs.figures["residual"], atol=1e-4)
        and np.allclose(ours.figures["confidence"], theirs.figures["confidence"], atol=0.05)
    )
