"""`CompactCodec`'s arguments, checked."""

from dataclasses import dataclass
from typing import Literal

from treevec.codecs.compact.encoding.geometry import LEAST_COLUMNS, LEAST_DIM, LEAST_ROWS, MOST_DIM
from treevec.errors import TreevecError, real_number, whole_number

GAIN = 0.01, 1, "at least 0.01 and at most 1, such as 0.9"
RANGES = {
    "decay": GAIN,
    "sibling": GAIN,
    "snr": (-20, 120, "in decibels, from -20 to 120, such as 10"),
}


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
        decay, sibling, snr = (
            None if (value := getattr(self, name)) is None else real_number(name, value, *allowed)
            for name, allowed in RANGES.items()
        )
        return Settings(dim, whole_number("seed", self.seed, 0), decay, sibling, filler_dim, snr)
