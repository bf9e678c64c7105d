"""Cryptographic Role Embedding: a position's address, hashed to a point of the unit sphere."""

from collections.abc import Iterator, Sequence
from hashlib import shake_256

import numpy as np
from numpy.typing import NDArray

from treevec.codecs.tpr.fillers import hashed_rows

ROOT = b"1"
CACHE_BYTES = 2**26
CHAINED_BYTES = 32


class Roles:
    """Addresses, and their role vectors, made on demand. No vector depends on the cache."""

    def __init__(self, dim: int, max_arity: int) -> None:
        self.dim, self.max_arity = dim, max_arity
        self._step = f"0{max_arity.bit_length()}b"
        self._cache: dict[bytes, bytes] = {}
        self._cached_bytes = 0

    def child(self, parent: bytes, index: int) -> bytes:
        """The address of a child: its number from 1, in binary, before its parent's steps."""
        return format(index + 1, self._step).encode() + (b"0" if parent == ROOT else parent)

    def in_preorder(self, arities: Sequence[int]) -> Iterator[bytes]:
        # A parent's address ends that of the node before, so a deep tree keeps only lengths.
        address = b"0"
        waiting: list[tuple[int, int]] = [(1, number) for number in range(arities[0], 0, -1)]
        yield ROOT
        for arity in arities[1:]:
            length, number = waiting.pop()
            address = format(number, self._step).encode() + address[-length:]
            yield address
            if arity:
                waiting += [(len(address), number) for number in range(arity, 0, -1)]

    def vectors(self, addresses: Sequence[bytes]) -> NDArray[np.float32]:
        """The role of each address, one a row."""
        if self._cached_bytes > CACHE_BYTES:
            self._cache, self._cached_bytes = {}, 0
        cache = self._cache  # Other threads may replace it, but never empty it.
        if missing := list({address for address in addresses if address not in cache}):
            rows = hashed_rows(missing, self.dim)
            cache.update(zip(missing, map(np.ndarray.tobytes, rows), strict=True))
            self._cached_bytes += rows.nbytes + sum(map(len, missing)) + 100 * len(missing)
        joined = b"".join([cache[address] for address in addresses])
        return np.frombuffer(joined, np.float32).reshape(-1, self.dim)


class ChainedRoles(Roles):
    """Each address is a hash of its parent's, so that it stays short at any depth.

    The paper's address grows with depth, at its left end, where a hash cannot be carried on.
    """

    def child(self, parent: bytes, index: int) -> bytes:
        return shake_256(b"%d %b" % (index, parent)).digest(CHAINED_BYTES)

    def in_preorder(self, arities: Sequence[int]) -> Iterator[bytes]:
        waiting = [ROOT]
        for arity in arities:
            address = waiting.pop()
            yield address
            waiting += [self.child(address, index) for index in reversed(range(arity))]
