"""From the summary of a corpus to a model. Vectors' bits depend on the choices made here."""

from collections.abc import Sequence

import numpy as np

from treevec.codecs.compact.encoding.alphabet import Alphabet
from treevec.codecs.compact.encoding.geometry import Floats, Geometry, hashed_fillers
from treevec.codecs.compact.encoding.separation import separation_of
from treevec.codecs.compact.fitting.counting import count_symbols, familiar_alphabet
from treevec.codecs.compact.fitting.gains import (
    Gains,
    choose_gains,
    filler_dim_for,
)
from treevec.codecs.compact.fitting.gains_for_noise import choose_for_noise
from treevec.codecs.compact.fitting.settings import Settings
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.priors.counts import Counts
from treevec.codecs.compact.state.model import Model


def fit_model(summary: Summary, settings: Settings, dim: int) -> Model:
    """The model of a given width for a corpus."""
    alphabet, familiar = Alphabet.of(summary.nodes()), familiar_alphabet(summary)
    builder = ModelBuilder(alphabet, count_symbols(summary, alphabet, familiar), settings)
    # New trees will have new labels, so the gains allow for those too.
    typical = summary.typical()
    samples = [(WeightProfiles(alphabet, typical), 0.6), (WeightProfiles(familiar, typical), 0.4)]
    return builder.model(dim, *builder.choose(samples, dim))


class ModelBuilder:
    """Makes models of any width for one alphabet."""

    def __init__(self, alphabet: Alphabet, counts: Counts, settings: Settings) -> None:
        self.alphabet, self.counts, self.settings = alphabet, counts, settings
        self._fillers: dict[int, tuple[Floats, float]] = {}

    def choose(
        self, samples: Sequence[tuple[WeightProfiles, float]], dim: int
    ) -> tuple[Gains, int]:
        """The gains and the filler width. Each sample comes with its importance."""
        asked = self.settings
        if asked.snr is None:
            gains = choose_gains(samples, dim, asked.decay, asked.sibling)
            return gains, asked.filler_dim or filler_dim_for(dim)
        return choose_for_noise(
            samples, dim, asked.snr, (asked.decay, asked.sibling), asked.filler_dim
        )

    def model(self, dim: int, gains: Gains, filler_dim: int) -> Model:
        if filler_dim not in self._fillers:
            drawn = hashed_fillers(self.alphabet.keys(), filler_dim, self.settings.seed).astype(
                np.float32
            )
            self._fillers[filler_dim] = drawn, separation_of(drawn)
        fillers, separation = self._fillers[filler_dim]
        geometry = Geometry.draw(fillers, dim // filler_dim, *gains, self.settings.seed)
        return Model(dim, self.alphabet, geometry, self.counts, separation)
