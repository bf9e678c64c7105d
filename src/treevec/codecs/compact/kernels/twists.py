"""The column map of a whole path. It is a signed shuffle, kept as indices into [f, -f]."""

from typing import Any

from treevec.codecs.compact.kernels.jit import inlined
from treevec.codecs.compact.kernels.rows import Array
from treevec.codecs.compact.kernels.tables import Code


@inlined
def twist(code: Code, twists: Array, filler: Array, factor: Any, target: Array) -> None:
    """target = factor * filler P."""
    columns, signs = code.twist_columns, code.twist_signs
    for j in range(len(twists)):
        target[j] = filler[columns[twists[j]]] * signs[twists[j]] * factor


@inlined
def add_untwisted(code: Code, twists: Array, source: Array, factor: float, target: Array) -> None:
    """target += factor * source P', the reverse of `twist`."""
    columns, signs = code.twist_columns, code.twist_signs
    for j in range(len(twists)):
        target[columns[twists[j]]] += factor * source[j] * signs[twists[j]]
