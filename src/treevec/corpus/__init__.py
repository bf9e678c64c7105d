"""Whole corpora through a codec, a batch at a time: the work behind the commands."""

from treevec.corpus.coding import (
    Outcome,
    decode_file,
    decoded_trees,
    encode_file,
    encode_to_file,
    roundtrip,
)
from treevec.corpus.workers import Spool, Workers

__all__ = ["Outcome", "Spool", "Workers", "decode_file", "decoded_trees", "encode_file"]
__all__ += ["encode_to_file", "roundtrip"]
