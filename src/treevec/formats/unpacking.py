"""Compressed input, a chunk at a time.

The standard library's bzip2 and xz files stop silently at padding or at a damaged later
stream, so this module calls their decompressors directly, one for each stream.
"""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from treevec.formats import limits
from treevec.formats.limits import Malformed

CHUNK_BYTES = 1 << 16


class _Gzip:
    """zlib's decompressor, with the interface that the others share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, most: int) -> bytes:
        chunk = self._zlib.decompress(self._zlib.unconsumed_tail + data, most)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = len(chunk) < most
        return chunk


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor()


_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": _Gzip,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\x00": lzma.LZMADecompressor,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,  # a frame, or one to be skipped
}


def unpacked(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """A file's bytes, unpacked if need be, in chunks as full as `read` gives them."""
    try:
        first = read(CHUNK_BYTES)
        chunks = chain([first], iter(lambda: read(CHUNK_BYTES), b""))
        new = next((new for magic, new in _DECOMPRESSORS.items() if re.match(magic, first)), None)
        yield from _within_ratio(_streams(chunks, new)) if new else chunks
    except (Malformed, MemoryError):
        raise
    except Exception as error:  # each compression library has exceptions of its own
        raise Malformed(f"it is damaged or cut short ({error}): copy it again") from error


def _streams(packed: Iterator[bytes], new: Callable[[], Any]) -> Iterator[tuple[bytes, int]]:
    """Each unpacked piece, and how many packed bytes have been taken."""
    stream, taken = None, 0
    for data in _small(packed):
        taken += len(data)
        while data or (stream and not stream.needs_input):
            if stream is None and not (data := data.lstrip(b"\0")):
                break  # padding
            stream = stream or new()
            yield stream.decompress(data, CHUNK_BYTES), taken
            data, stream = (stream.unused_data, None) if stream.eof else (b"", stream)
    if stream:
        raise EOFError("it ends within a compressed stream")


def _small(chunks: Iterator[bytes], size: int = 4096) -> Iterator[bytes]:
    """Small pieces, so that the compression ratio so far can be measured closely."""
    return (chunk[at : at + size] for chunk in chunks for at in range(0, len(chunk), size))


def _within_ratio(pieces: Iterator[tuple[bytes, int]]) -> Iterator[bytes]:
    held = bytearray()  # output over the ratio is held back, so that a zip bomb is never parsed
    size = 0
    for piece, taken in pieces:
        size += len(piece)
        held += piece
        if size <= limits.MAX_UNPACKING_RATIO * taken:
            yield from _drained(held, leave=CHUNK_BYTES - 1)
        elif size > limits.FREELY_UNPACKED:
            problem = f"it unpacks to more than {limits.MAX_UNPACKING_RATIO} times its size"
            raise Malformed(f"{problem}, which is the limit: if that is right, unpack it first")
    yield from _drained(held, leave=0)


def _drained(held: bytearray, leave: int) -> Iterator[bytes]:
    while len(held) > leave:
        yield bytes(held[:CHUNK_BYTES])
        del held[:CHUNK_BYTES]
