"""A fit divided among workers: each summarises some trees, and the summaries are added up."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import iadd
from typing import Any

from treevec.codecs.base import Codec
from treevec.codecs.compact import CompactCodec
from treevec.space import TreeSpace
from treevec.tree import Tree

Count = Callable[[Iterable[Tree]], Any]
Merge = Callable[[Iterable[Any]], Any]


def fit_divided(codec: Codec, count_all: Callable[[Count, Merge], Any]) -> bool:
    """Fit by having `count_all` run the counts and merges, if this codec's fit divides."""
    if isinstance(codec, CompactCodec | TreeSpace):
        codec.fit_summary(count_all(CompactCodec.summarise, _merged))
    return isinstance(codec, CompactCodec | TreeSpace)


def _merged(summaries: Iterable[Any]) -> Any:
    return reduce(iadd, summaries, CompactCodec.summarise([]))
