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
        decay = _within("decay", self.decay, 0.01, 1, "at least 0.01 and at most 1, such as 0.9")
        sibling = _within("sibling", self.sibling, 0.01, 1, "at least 0.01 and at most 1")
        snr = _within("snr", self.snr, -20, 120, "in decibels, from -20 to 120, such as 10")
        return Settings(dim, whole_number("seed", self.seed, 0), decay, sibling, filler_dim, snr)


def _within(name: str, value: object, least: float, most: float, wanted: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise TreevecError(f"{name} must be {wanted}, not {value!r}")
    return float(value)
