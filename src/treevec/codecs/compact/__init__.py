"""The compact codec: whole trees, exactly, from a few hundred dimensions.

A tree becomes a tree of symbols (`alphabet`), and each symbol adds one outer product to the vector
(`geometry`). `reference` encodes and decodes in plain NumPy, `kernels` does the same fast, and
`certificate` says when an answer is exact.
"""

from treevec.codecs.compact.codec import CompactCodec

__all__ = ["CompactCodec"]
