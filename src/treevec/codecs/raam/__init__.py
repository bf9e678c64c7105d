"""Recursive auto-associative memories: (S)RAAM in closed form, and two that are trained."""

from treevec.codecs.raam.simplified import SimplifiedRAAM
from treevec.codecs.raam.tokens import TokenVectors
from treevec.codecs.raam.trained import RAAM, SequentialRAAM

__all__ = ["RAAM", "SequentialRAAM", "SimplifiedRAAM", "TokenVectors"]
