"""Our own vector file: a stored file, as in `storage`, written and checked a piece at a time.

safetensors cannot stream, so its layout is written here: the length of its index in eight bytes,
the index in JSON, then each tensor.
"""

import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np

from treevec._plumbing.atomic import FilePath
from treevec._plumbing.storage import METADATA_KEY, damaged, opened, require_kind
from treevec.tree import Origin
from treevec.vectors import base
from treevec.vectors.base import Batch, Header, RawMatrix, Rows, StoredOrigins, VectorFile

KIND = "vectors"
PARTS, ORIGIN_ENDS, ORIGIN_BYTES = "parts", "origins.ends", "origins.bytes"

_PAGE = 4096  # the index is written last, into this much room, or a multiple if it needs more
_AT_ONCE = 1 << 22
_BFLOAT16 = np.dtype("<u2")  # NumPy has none, so its bits stand for it
_DTYPES: dict[str, np.dtype[Any]] = {
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 4, 8)},
    "U8": np.dtype("u1"),
    "BF16": _BFLOAT16,
}


def write(draft: Path, batches: Iterable[Batch], header: Header) -> None:
    """Write at least one batch."""
    with draft.open("wb+") as file:
        file.seek(_PAGE)
        tensors = _write_tensors(draft, file, _as_tensors(batches))
        file.flush()
        fields: dict[str, Any] = {"format_version": base.VERSION, "kind": KIND}
        fields |= {"parameters": header.parameters, "fingerprint": header.fingerprint}
        fields["checksum"] = _checksum(fields, tensors)
        index = {name: _entry(tensor) for name, tensor in tensors.items()}
        index["__metadata__"] = {METADATA_KEY: json.dumps(fields, sort_keys=True)}
        text = json.dumps(index).encode()
        room = math.ceil((8 + len(text)) / _PAGE) * _PAGE
        if room > _PAGE:
            _move(file, _PAGE, sum(map(_size, tensors.values())), room)
        file.seek(0)
        file.write((room - 8).to_bytes(8, "little") + text.ljust(room - 8))


def _as_tensors(batches: Iterable[Batch]) -> Iterator[dict[str, Rows]]:
    """What each batch adds to each tensor."""
    end = 0
    for batch in batches:
        rows = batch.vectors
        if batch.bfloat16:
            rows = (rows.astype(np.float32, copy=False).view(np.uint32) >> 16).astype(_BFLOAT16)
        tensors = {base.VECTORS: rows}
        if batch.fragments is not None:
            tensors[base.FRAGMENTS] = batch.fragments
        if batch.parts is not None:
            tensors[PARTS] = batch.parts.astype(np.int32)
        if batch.origins is not None:
            texts = [json.dumps(origin) if origin else "" for origin in batch.origins]
            tensors[ORIGIN_ENDS] = end + np.cumsum([len(text) for text in texts], dtype=np.int64)
            tensors[ORIGIN_BYTES] = np.frombuffer("".join(texts).encode(), np.uint8)
            end += len(tensors[ORIGIN_BYTES])
        yield tensors


def _write_tensors(
    draft: Path, file: BinaryIO, batches: Iterable[dict[str, Rows]]
) -> dict[str, RawMatrix]:
    """The vectors go straight to the file, while other tensors wait in spools."""
    with ExitStack() as stack:
        targets: dict[str, Any] = {base.VECTORS: file}
        counts: dict[str, int] = {}
        needed = {base.VECTORS, base.FRAGMENTS}  # any other tensor says nothing if it is all zeros
        for batch in batches:
            for name, rows in batch.items():
                if name not in targets:
                    folder = draft.parent if draft.is_file() else None
                    targets[name] = stack.enter_context(TemporaryFile(dir=folder))
                targets[name].write(base.little_endian(rows))
                counts[name] = counts.get(name, 0) + len(rows)
                if name not in needed and rows.any():
                    needed.add(name)
        tensors, offset = {}, _PAGE
        for name in filter(needed.__contains__, targets):
            dtype, shape = batch[name].dtype, (counts[name], *batch[name].shape[1:])
            tensors[name] = RawMatrix(draft, offset, dtype.newbyteorder("<"), shape)
            offset += _size(tensors[name])
            if name != base.VECTORS:
                targets[name].seek(0)
                shutil.copyfileobj(targets[name], file)
        return tensors


def _move(file: BinaryIO, start: int, size: int, later_start: int) -> None:
    for offset in reversed(range(0, size, _AT_ONCE)):
        file.seek(start + offset)
        piece = file.read(min(_AT_ONCE, size - offset))
        file.seek(later_start + offset)
        file.write(piece)


def _size(tensor: RawMatrix) -> int:
    return math.prod(tensor.shape) * tensor.dtype.itemsize


def _entry(tensor: RawMatrix) -> dict[str, Any]:
    start = tensor.offset - _PAGE
    kind = next(name for name, dtype in _DTYPES.items() if dtype == tensor.dtype)
    return {"dtype": kind, "shape": tensor.shape, "data_offsets": [start, start + _size(tensor)]}


def _checksum(fields: Mapping[str, Any], tensors: Mapping[str, RawMatrix]) -> str:
    """What `storage.digest` gives, without holding the tensors in memory."""
    total = sha256(json.dumps(fields, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        dtype = "bfloat16" if tensor.dtype == _BFLOAT16 else tensor.dtype.name
        total.update(json.dumps([name, dtype, tensor.shape]).encode())
        with Path(tensor.path).open("rb") as file:
            file.seek(tensor.offset)
            for left in range(_size(tensor), 0, -_AT_ONCE):
                total.update(file.read(min(left, _AT_ONCE)))
    return total.hexdigest()


def read(path: FilePath) -> VectorFile:
    """Open a file, having checked all of it."""
    with opened(path) as (fields, _), Path(path).open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(length))
    remedy = "give the file that `treevec encode` or save_vectors wrote"
    require_kind(path, fields["kind"], KIND, "vectors", remedy)
    del index["__metadata__"]
    tensors = {}
    for name, entry in index.items():
        axes = 1 if name in (PARTS, ORIGIN_ENDS, ORIGIN_BYTES) else 2
        if entry["dtype"] not in _DTYPES or len(entry["shape"]) != axes:
            raise damaged(path, f"{name!r} has the wrong type or shape")
        offset = 8 + length + entry["data_offsets"][0]
        kind = _Bfloat16Matrix if entry["dtype"] == "BF16" else RawMatrix
        tensors[name] = kind(path, offset, _DTYPES[entry["dtype"]], tuple(entry["shape"]))
    if fields.pop("checksum") != _checksum(fields, tensors) or base.VECTORS not in tensors:
        raise damaged(path, "its checksum does not match")
    parts = base.checked_parts(path, tensors.pop(PARTS)[:]) if PARTS in tensors else None
    origins = None
    if ORIGIN_ENDS in tensors:
        origins = _Origins(tensors.pop(ORIGIN_ENDS), tensors.pop(ORIGIN_BYTES))
    return VectorFile(Header(fields["fingerprint"], fields["parameters"]), tensors, origins, parts)


class _Bfloat16Matrix(RawMatrix):
    """Gives float32, of which bfloat16 is the upper half."""

    def __getitem__(self, rows: slice | Sequence[int]) -> Rows:
        return (super().__getitem__(rows).astype(np.uint32) << 16).view(np.float32)


@dataclass
class _Origins(StoredOrigins):
    ends: RawMatrix
    data: RawMatrix

    def __len__(self) -> int:
        return len(self.ends)

    def between(self, start: int, end: int) -> list[Origin | None]:
        edges = [0] * (start == 0) + self.ends[max(start - 1, 0) : end].tolist()
        data = self.data[edges[0] : edges[-1]].tobytes()
        texts = (data[low - edges[0] : high - edges[0]] for low, high in pairwise(edges))
        as_one_list = json.loads(b"[%b]" % b",".join(text or b"null" for text in texts))
        return [Origin(*fields) if fields else None for fields in as_one_list]
