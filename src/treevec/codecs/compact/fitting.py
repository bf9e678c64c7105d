"""From a census to a model, finding the width if it was left open."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

from treevec.codecs.compact.alphabet import Alphabet
from treevec.codecs.compact.census import Census
from treevec.codecs.compact.certificate import separation_of
from treevec.codecs.compact.counts import count_symbols, familiar_alphabet
from treevec.codecs.compact.geometry import Geometry, hashed_fillers
from treevec.codecs.compact.model import Model
from treevec.codecs.compact.tuning import Outlines, choose_gains, filler_dim_for
from treevec.errors import TreevecError, whole_number

LEAST_DIM = 64
LEAST_ROLE_DIM = 8


@dataclass(frozen=True)
class Settings:
    """What the user asked for; `fit` chooses whatever is None."""

    dim: int | Literal["auto"]
    seed: int
    decay: float | None
    sibling: float | None
    filler_dim: int | None

    def checked(self) -> "Settings":
        dim = (
            self.dim if self.dim == "auto" else whole_number('dim (or "auto")', self.dim, LEAST_DIM)
        )
        d = None if self.filler_dim is None else whole_number("filler_dim", self.filler_dim, 4)
        if d and dim != "auto" and dim < LEAST_ROLE_DIM * d:
            raise TreevecError(
                f"filler_dim {d} is too wide for dim {dim}: use at most {dim // LEAST_ROLE_DIM}"
            )
        decay, sibling = _gain("decay", self.decay), _gain("sibling", self.sibling)
        return Settings(dim, whole_number("seed", self.seed, 0), decay, sibling, d)


def _gain(name: str, value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise TreevecError(f"{name} must be above 0 and at most 1, such as 0.9, not {value!r}")
    return float(value)


def fit_model(census: Census, settings: Settings, progress: bool) -> Model:
    alphabet, familiar = Alphabet.of(census.nodes()), familiar_alphabet(census)
    counts = count_symbols(census, alphabet, familiar)
    dim = 1024 if settings.dim == "auto" else settings.dim
    d = settings.filler_dim or filler_dim_for(dim)
    gains = choose_gains(None, dim, settings.decay, settings.sibling)
    fillers = hashed_fillers(alphabet.keys(), d, settings.seed)
    geometry = Geometry.draw(fillers, dim // d, gains.decay, gains.sibling, settings.seed)
    return Model(dim, alphabet, geometry, counts, separation_of(geometry.fillers))
