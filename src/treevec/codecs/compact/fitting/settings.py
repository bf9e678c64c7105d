"""`CompactCodec`'s arguments, checked."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from treevec.codecs.compact.encoding.geometry import LEAST_COLUMNS, LEAST_DIM, LEAST_ROWS, MOST_DIM
from treevec.errors import TreevecError, whole_number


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
            dim = whole_number('dim (or "auto")', dim, LEAST_DIM)
        if filler_dim is not None:
            filler_dim = whole_number("filler_dim", filler_dim, LEAST_COLUMNS)
        if dim != "auto" and dim > MOST_DIM:
            raise TreevecError(f"dim must be at most {MOST_DIM}, not {dim}: try dim auto")
        if filler_dim and dim != "auto" and dim < LEAST_ROWS * filler_dim:
            raise TreevecError(
                f"filler_dim {filler_dim} is too wide for dim {dim}: "
                f"use at most {dim // LEAST_ROWS}"
            )
        decay, sibling = _gain("decay", self.decay), _gain("sibling", self.sibling)
        seed = whole_number("seed", self.seed, 0)
        return Settings(dim, seed, decay, sibling, filler_dim, _snr(self.snr))


def _gain(name: str, value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not 0.01 <= float(value) <= 1:
        raise TreevecError(
            f"{name} must be at least 0.01 and at most 1, such as 0.9, not {value!r}"
        )
    return float(value)


def _snr(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not -20 <= float(value) <= 120:
        raise TreevecError(f"snr must be in decibels, from -20 to 120, such as 10, not {value!r}")
    return float(value)
