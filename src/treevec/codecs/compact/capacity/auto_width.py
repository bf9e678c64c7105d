"""`dim="auto"`: the narrowest width that holds the corpus, and trees like it."""

from collections import Counter

import numpy as np

from treevec._plumbing.parallel import batches, thread_count
from treevec._plumbing.progress import progress_bar
from treevec.codecs.compact.capacity import risk
from treevec.codecs.compact.capacity.diagnosis import WIDTHS
from treevec.codecs.compact.cores.interface import AS_ENCODED
from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import LEAST_ROWS
from treevec.codecs.compact.fitting.builder import ModelBuilder, Settings, filler_dim_of, gains_of
from treevec.codecs.compact.fitting.counting import count_symbols, familiar_alphabet
from treevec.codecs.compact.fitting.gains import (
    FAILING_SHARE,
    SAFE_CROWDING,
    Gains,
    predicted_losses,
)
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.fitting.summary import Node, Summary
from treevec.codecs.compact.state.model import Model
from treevec.errors import TreevecError
from treevec.tree import Tree

NOISY_TRIALS, NOISY_LOSS = 400, 0.01
"""With `snr`, at most this share of so many typical trees may be lost to the noise."""


def narrowest_model(summary: Summary, settings: Settings, progress: bool) -> Model:
    """The model of the narrowest width at which the corpus comes back.

    New trees will have new labels. So the corpus must also come back through a second alphabet,
    in which the labels that only one tree has are spelled out. That test is dropped if the corpus
    is a single tree, or if no width passes it.
    """
    alphabet = Alphabet.of(summary.nodes())
    counts = count_symbols(summary, alphabet, familiar_alphabet(summary))
    builders = [ModelBuilder(alphabet, counts, settings)]
    if summary.trees > 1 and (shared := _shared_alphabet(summary)).labels:
        builders.append(ModelBuilder(shared, count_symbols(summary, shared), settings))
    with progress_bar("Finding a width", show=progress) as advance:
        for count in range(len(builders), 0, -1):
            profiles = WeightProfiles(builders[count - 1].alphabet, summary.extreme())
            for dim in WIDTHS:
                advance(1)
                if model := _model_if_it_holds(summary, builders[:count], profiles, dim):
                    return model
    extreme, snr = summary.extreme(), settings.snr
    noise = "" if snr is None else f" at {snr:g} dB"
    size, depth = max(tree.size for tree in extreme), max(tree.depth for tree in extreme)
    raise TreevecError(
        f"no width up to {WIDTHS[-1]} returns this corpus{noise}, "
        f"whose trees reach {size} nodes and depth {depth}: give dim as a number, and "
        "encode the largest trees in parts (encode_file, or treevec encode)"
    )


def _shared_alphabet(summary: Summary) -> Alphabet:
    """Without what only one tree has: each tree then looks as it would if it were new."""
    in_one_tree: Counter[Node | str] = Counter()
    for tree in summary.sampled().values():
        names, arities = tree.preorder()
        for key, count in Counter[Node | str]([*names, *zip(names, arities, strict=True)]).items():
            in_one_tree[key] = max(in_one_tree[key], count)
    return familiar_alphabet(summary, in_one_tree)


def _model_if_it_holds(
    summary: Summary, builders: list[ModelBuilder], hardest: WeightProfiles, dim: int
) -> Model | None:
    """The first builder's model at this width, if the trees come back with every builder's."""
    settings, extreme = builders[0].settings, summary.extreme()
    if dim < LEAST_ROWS * (settings.filler_dim or 0):
        return None
    gains = gains_of(settings, [(hardest, 10.0 * len(extreme))], dim)
    filler_dim = filler_dim_of(settings, dim)
    if not _looks_safe(hardest, dim, gains):
        return None
    if settings.snr is not None:
        # Decoding hopeless vectors is slow, so it is tried only where it may well succeed.
        typical = WeightProfiles(builders[-1].alphabet, summary.typical()[:NOISY_TRIALS])
        if predicted_losses(typical, gains, dim, filler_dim, settings.snr).mean() > 5 * NOISY_LOSS:
            return None
    models = [builder.model(dim, gains, filler_dim) for builder in builders]
    if settings.snr is not None and not _stands_noise(models[-1], summary.typical(), settings.snr):
        return None
    trials = list(batches(dict.fromkeys(extreme + summary.typical()), 64))
    holds = all(_come_back(model, trees) for model in reversed(models) for trees in trials)
    return models[0] if holds else None


def _looks_safe(profiles: WeightProfiles, dim: int, gains: Gains) -> bool:
    crowding, share = profiles.strain(*gains)
    return bool(crowding.max() <= SAFE_CROWDING * dim and share.min() > 10 * FAILING_SHARE)


def _come_back(model: Model, trees: list[Tree]) -> bool:
    threads = thread_count(None)
    vectors, strains = model.encode(trees, threads, risk.safe_crowding(model))
    is_safe = not risk.is_at_risk(model, strains).any()
    return is_safe and bool(model.decodes_exactly(vectors, threads).all())


def _stands_noise(model: Model, trees: list[Tree], snr: float) -> bool:
    threads, random, lost = thread_count(None), np.random.default_rng(0), 0
    for batch in batches((trees * NOISY_TRIALS)[:NOISY_TRIALS], 16):
        vectors, written = model.encode(batch, threads)[0], model.core.symbols_of(batch)
        power = np.mean(vectors**2, axis=1, keepdims=True) / 10 ** (snr / 10)
        vectors += np.sqrt(power) * random.standard_normal(vectors.shape, np.float32)
        answers = model.decode(vectors, AS_ENCODED, threads)
        rows = range(len(batch))
        lost += sum(not np.array_equal(answers.of(row), written.of(row)) for row in rows)
        if lost > NOISY_LOSS * NOISY_TRIALS:
            return False
    return True
