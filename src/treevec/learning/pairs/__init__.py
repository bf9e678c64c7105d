"""Reading files of pairs, and files of sources. Nothing here needs torch."""

from treevec.learning.pairs.reading import Pairs, read_pairs, read_sources

__all__ = ["Pairs", "read_pairs", "read_sources"]
