"""From the summary of a corpus to a model. Vectors' bits depend on the choices made here."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry, hashed_fillers
from treevec.codecs.compact.encoding.separation import separation_of
from treevec.codecs.compact.fitting.counting import count_symbols, familiar_alphabet
from treevec.codecs.compact.fitting.gains import (
    Gains,
    Samples,
    choose_for_noise,
    choose_gains,
    filler_dim_for,
    filler_dim_for_noise,
)
from treevec.codecs.compact.fitting.settings import Settings
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.priors.counts import Counts
from treevec.codecs.compact.state.model import Model


def fit_model(summary: Summary, settings: Settings, dim: int) -> Model:
    """The model of a given width for a corpus."""
    alphabet = Alphabet.of(summary.nodes())
    filler_dim = filler_dim_of(settings, dim)
    with ThreadPoolExecutor(1) as pool:
        # Measuring the fillers' separation takes as long as all the rest, and leaves the GIL free.
        drawing = pool.submit(draw_fillers, alphabet, filler_dim, settings.seed)
        familiar = familiar_alphabet(summary)
        counts = count_symbols(summary, alphabet, familiar)
        # New trees will have new labels, so the gains allow for those too.
        typical = summary.typical()
        known, new = WeightProfiles(alphabet, typical), WeightProfiles(familiar, typical)
        gains = gains_of(settings, [(known, 0.6), (new, 0.4)], dim)
        fillers, separation = drawing.result()
    geometry = Geometry.draw(fillers, dim // filler_dim, *gains, settings.seed)
    return Model(dim, alphabet, geometry, counts, separation)


def filler_dim_of(settings: Settings, dim: int) -> int:
    """The user's filler width, or else the usual one."""
    usual = filler_dim_for(dim) if settings.snr is None else filler_dim_for_noise(dim)
    return settings.filler_dim or usual


def gains_of(settings: Settings, samples: Samples, dim: int) -> Gains:
    """The user's gains, or else the best for some samples."""
    given = settings.decay, settings.sibling
    if settings.snr is None:
        return choose_gains(samples, dim, given)
    return choose_for_noise(samples, dim, given, settings.snr, filler_dim_of(settings, dim))


def draw_fillers(alphabet: Alphabet, filler_dim: int, seed: int) -> tuple[Floats, float]:
    """A filler for each symbol, and their separation."""
    fillers = hashed_fillers(alphabet.keys(), filler_dim, seed).astype(np.float32)
    return fillers, separation_of(fillers)


class ModelBuilder:
    """Makes models of many widths for one alphabet, drawing each set of fillers only once."""

    def __init__(self, alphabet: Alphabet, counts: Counts, settings: Settings) -> None:
        self.alphabet, self.counts, self.settings = alphabet, counts, settings
        self._fillers: dict[int, tuple[Floats, float]] = {}

    def model(self, dim: int, gains: Gains, filler_dim: int) -> Model:
        if filler_dim not in self._fillers:
            self._fillers[filler_dim] = draw_fillers(self.alphabet, filler_dim, self.settings.seed)
        fillers, separation = self._fillers[filler_dim]
        geometry = Geometry.draw(fillers, dim // filler_dim, *gains, self.settings.seed)
        return Model(dim, self.alphabet, geometry, self.counts, separation)
