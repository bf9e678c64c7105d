"""From the summary of a corpus to a model. Vectors' bits depend on the choices made here."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np

from treevec.codecs.compact.encoding import geometry as bounds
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
from treevec.codecs.compact.fitting.strain import WeightProfiles
from treevec.codecs.compact.fitting.summary import Summary
from treevec.codecs.compact.priors.counts import Counts
from treevec.codecs.compact.state.model import Model
from treevec.errors import TreevecError, real_number, whole_number

GAIN = 0.01, 1, "at least 0.01 and at most 1, such as 0.9"
DECIBELS = -20, 120, "in decibels, from -20 to 120, such as 10"
RANGES = {"decay": GAIN, "sibling": GAIN, "snr": DECIBELS}


@dataclass(frozen=True)
class Settings:
    """What the user asked for; `fit` chooses whatever is None."""

    dim: int | Literal["auto"]
    seed: int
    decay: float | None
    sibling: float | None
    filler_dim: int | None
    snr: float | None = None

    def checked(self) -> "Settings":
        dim, filler_dim = self.dim, self.filler_dim
        if dim != "auto":
            dim = whole_number('dim (or "auto")', dim, bounds.LEAST_DIM)
        if filler_dim is not None:
            filler_dim = whole_number("filler_dim", filler_dim, bounds.LEAST_COLUMNS)
        if dim != "auto" and dim > bounds.MOST_DIM:
            raise TreevecError(f"dim must be at most {bounds.MOST_DIM}, not {dim}: try dim auto")
        if filler_dim and dim != "auto" and dim < bounds.LEAST_ROWS * filler_dim:
            remedy = f"use at most {dim // bounds.LEAST_ROWS}"
            raise TreevecError(f"filler_dim {filler_dim} is too wide for dim {dim}: {remedy}")
        decay, sibling, snr = (
            None if (value := getattr(self, name)) is None else real_number(name, value, *allowed)
            for name, allowed in RANGES.items()
        )
        return Settings(dim, whole_number("seed", self.seed, 0), decay, sibling, filler_dim, snr)


def fit_model(summary: Summary, settings: Settings, dim: int) -> Model:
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
    usual = filler_dim_for(dim) if settings.snr is None else filler_dim_for_noise(dim)
    return settings.filler_dim or usual


def gains_of(settings: Settings, samples: Samples, dim: int) -> Gains:
    given = settings.decay, settings.sibling
    if settings.snr is None:
        return choose_gains(samples, dim, given)
    return choose_for_noise(samples, dim, given, settings.snr, filler_dim_of(settings, dim))


def draw_fillers(alphabet: Alphabet, filler_dim: int, seed: int) -> tuple[Floats, float]:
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
