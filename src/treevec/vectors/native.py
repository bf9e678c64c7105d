"""Our own vector file: a stored file, as in `storage`, written and checked a piece at a time.

safetensors cannot stream, so its layout is written here: the header's length in eight bytes, the
header in JSON, then each matrix.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np

from treevec.atomic import FilePath
from treevec.errors import TreevecError
from treevec.storage import FORMAT_VERSION, METADATA_KEY, damaged, opened
from treevec.vectors.base import VECTORS, Batch, Origin, RawMatrix, VectorFile, little_endian

KIND = "vectors"
_DATA_START = 4096  # the header is written last, into this much room
_DTYPES: dict[str, np.dtype[Any]] = {
    "F16": np.dtype("<f2"),
    "F32": np.dtype("<f4"),
    "F64": np.dtype("<f8"),
}
_CHECKED_AT_ONCE = 1 << 22


def write(draft: Path, batches: Iterable[Batch], origin: Origin) -> None:
    """Write at least one batch. `origin` is looked at after the last."""
    with draft.open("wb") as file:
        file.seek(_DATA_START)
        matrices = _write_matrices(draft, file, batches)
        file.flush()
        fields = {
            "format_version": FORMAT_VERSION,
            "kind": KIND,
            "parameters": origin.parameters,
            "fingerprint": origin.fingerprint,
        }
        fields["checksum"] = _checksum(fields, matrices)
        header = {name: _entry(matrix) for name, matrix in matrices.items()}
        header["__metadata__"] = {METADATA_KEY: json.dumps(fields, sort_keys=True)}
        text = json.dumps(header).encode().ljust(_DATA_START - 8)
        assert len(text) == _DATA_START - 8, "the header has outgrown its room"
        file.seek(0)
        file.write(len(text).to_bytes(8, "little") + text)


def _write_matrices(draft: Path, file: BinaryIO, batches: Iterable[Batch]) -> dict[str, RawMatrix]:
    """The vectors go straight to the file, while other matrices wait in spools."""
    with ExitStack() as stack:
        targets: dict[str, Any] = {VECTORS: file}
        count = 0
        for batch in batches:
            count += len(batch[VECTORS])
            for name, rows in batch.items():
                if name not in targets:
                    folder = draft.parent if draft.is_file() else None
                    targets[name] = stack.enter_context(TemporaryFile(dir=folder))
                targets[name].write(little_endian(rows))
        matrices, offset = {}, _DATA_START
        for name, target in targets.items():
            dtype, width = batch[name].dtype.newbyteorder("<"), batch[name].shape[1]
            matrices[name] = RawMatrix(draft, offset, dtype, (count, width))
            offset += _size(matrices[name])
            if target is not file:
                target.seek(0)
                shutil.copyfileobj(target, file)
        return matrices


def _size(matrix: RawMatrix) -> int:
    return matrix.shape[0] * matrix.shape[1] * matrix.dtype.itemsize


def _entry(matrix: RawMatrix) -> dict[str, Any]:
    start = matrix.offset - _DATA_START
    return {
        "dtype": f"F{8 * matrix.dtype.itemsize}",
        "shape": matrix.shape,
        "data_offsets": [start, start + _size(matrix)],
    }


def _checksum(fields: Mapping[str, Any], matrices: Mapping[str, RawMatrix]) -> str:
    """What `storage.digest` gives, without holding the matrices in memory."""
    total = sha256(json.dumps(fields, sort_keys=True).encode())
    for name, matrix in sorted(matrices.items()):
        total.update(json.dumps([name, matrix.dtype.name, matrix.shape]).encode())
        with Path(matrix.path).open("rb") as file:
            file.seek(matrix.offset)
            for left in range(_size(matrix), 0, -_CHECKED_AT_ONCE):
                total.update(file.read(min(left, _CHECKED_AT_ONCE)))
    return total.hexdigest()


def read(path: FilePath) -> VectorFile:
    """Open a file, having checked all of it."""
    with opened(path) as (fields, _), Path(path).open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    if fields["kind"] != KIND:
        raise TreevecError(
            f"{os.fspath(path)} holds a {fields['kind']!r} codec or model, not vectors: "
            "give the file that `treevec encode` or save_vectors wrote"
        )
    del header["__metadata__"]
    matrices = {}
    for name, entry in header.items():
        if entry["dtype"] not in _DTYPES or len(entry["shape"]) != 2:
            raise damaged(path, f"{name!r} is not a matrix of floats")
        offset = 8 + length + entry["data_offsets"][0]
        matrices[name] = RawMatrix(path, offset, _DTYPES[entry["dtype"]], tuple(entry["shape"]))
    if fields.pop("checksum") != _checksum(fields, matrices) or VECTORS not in matrices:
        raise damaged(path, "its checksum does not match")
    return VectorFile(Origin(fields["fingerprint"], fields["parameters"]), matrices)
