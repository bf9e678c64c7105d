"""The options that the transducer and the parser share: `encoder` and `minutes`."""

import copy
import math
import os
import time
from numbers import Real
from typing import TYPE_CHECKING

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained


def checked_encoder(encoder: FilePath | None) -> FilePath | None:
    if not isinstance(encoder, str | os.PathLike | None):
        raise TreevecError(
            f"encoder must be a model's name or folder, not a {type(encoder).__name__}: "
            "write the model and its tokenizer to a folder with save_pretrained"
        )
    return encoder


def checked_minutes(minutes: object) -> float | None:
    if minutes is None:
        return None
    if (
        isinstance(minutes, bool)
        or not isinstance(minutes, Real)
        or not 0 < float(minutes) < math.inf
    ):
        raise TreevecError(f"minutes must be a number above 0, not {minutes!r}")
    return float(minutes)


def deadline(minutes: float) -> float:
    """When so many minutes from now are over, by `time.monotonic`."""
    return time.monotonic() + 60 * minutes


def encoder_to_train(
    name: FilePath | None, earlier: "Pretrained | None", tune: bool
) -> "Pretrained | None":
    """The named encoder. A loaded model has no name for its own, and starts from a copy of it."""
    if name is not None:
        from treevec.networks.pretrained import Pretrained

        encoder: Pretrained | None = Pretrained.named(name)
    else:
        encoder = copy.deepcopy(earlier)
    if encoder is not None:
        encoder.tune(tune)
    return encoder
