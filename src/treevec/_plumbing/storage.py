"""Stored files: safetensors with one JSON metadata entry, checked on opening."""

import io
import json
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from treevec._plumbing.atomic import FilePath, as_file_path, replacing
from treevec._plumbing.hashing import utf8
from treevec.errors import TreevecError

NEWEST_VERSIONS = {"vectors": 2, "faiss-index": 1, "fragment-embedding": 1}
"""The newest format version that this treevec reads. Codecs and models state their own."""

METADATA_KEY = "treevec"

Tensors = dict[str, NDArray[Any]]
Source = FilePath | bytes | BinaryIO


@dataclass(frozen=True)
class Stored:
    kind: str
    parameters: dict[str, Any]
    fingerprint: str
    tensors: Tensors
    version: int = 1


class Storable(ABC):
    def save(self, path: FilePath) -> None:
        """Write it to one file for `treevec.load`, with any pretrained encoder.

        >>> treevec.CompactCodec(dim=64).fit([Tree("fox")]).save(folder / "fox.codec")

        Args:
            path: The file, which is replaced whole or not at all.
        """
        write_stored(path, self._as_stored())

    @abstractmethod
    def _as_stored(self) -> Stored: ...


def digest(fields: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]]) -> str:
    """SHA-256 of the fields as sorted JSON, then of each tensor's name, type, shape and bytes."""
    total = sha256(json.dumps(fields, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        total.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        total.update(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data)
    return total.hexdigest()


def stored_bytes(stored: Stored) -> bytes:
    """The file's contents, with a checksum of the metadata and the tensors."""
    fields = {"format_version": stored.version, "kind": stored.kind}
    fields |= {"parameters": stored.parameters, "fingerprint": stored.fingerprint}
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in stored.tensors.items()}
    entry = json.dumps(fields | {"checksum": digest(fields, tensors)}, sort_keys=True)
    return save(tensors, {METADATA_KEY: entry})


def write_stored(path: FilePath, stored: Stored) -> None:
    """Write atomically."""
    with replacing(path) as draft:
        draft.write_bytes(stored_bytes(stored))


def as_pickle(stored: Stored) -> tuple[Any, ...]:
    """What `__reduce__` gives. It names only `treevec.load`, so classes are free to move."""
    return import_module("treevec").load, (stored_bytes(stored),)


def kind_of(source: Source) -> str | None:
    """The kind of the file at a path, from its metadata alone; None for what is in memory."""
    if not isinstance(source, str | os.PathLike):
        return None
    with opened(source) as (fields, _):
        return str(fields["kind"])


def read_stored(source: Source) -> Stored:
    """Read a whole file, and refuse it if it is damaged or from a newer version."""
    if isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read"):
        fields, tensors = _from_memory(source)
    else:
        with opened(source) as (fields, file):
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if fields.pop("checksum") != digest(fields, tensors):
        raise damaged(name_of(source), "its checksum does not match")
    kind, version = fields["kind"], fields["format_version"]
    return Stored(kind, fields["parameters"], fields["fingerprint"], tensors, version)


def require_kind(
    source: Source, found: str, expected: str | Container[str], noun: str, remedy: str
) -> None:
    """Refuse a stored file that holds another kind of thing than the caller can use."""
    if found not in ([expected] if isinstance(expected, str) else expected):
        raise TreevecError(f"{name_of(source)} holds {found!r}, not {noun}: {remedy}")


def name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "name", "the data"))


def _from_memory(source: Any) -> tuple[dict[str, Any], Tensors]:
    is_file = isinstance(source, io.IOBase)
    if isinstance(source, io.TextIOBase) or (is_file and (source.closed or not source.readable())):
        raise TreevecError(f'cannot read bytes from {name_of(source)}: open it with mode "rb"')
    data = bytes(source.read() if hasattr(source, "read") else source)
    with _naming_damage(name_of(source)):
        tensors = load(data)
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return _fields(name_of(source), header.get("__metadata__") or {}), tensors


@contextmanager
def _naming_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except SafetensorError as error:
        raise damaged(path, f"it is cut short, or treevec did not write it ({error})") from error


@contextmanager
def opened(path: FilePath) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yields a stored file's metadata, and its safetensors handle. The checksum is not checked."""
    path = as_file_path(path)
    try:
        Path(path).open("rb").close()  # safetensors' own errors do not say what is wrong
        with _naming_damage(path), safe_open(os.fspath(path), "numpy") as file:
            yield _fields(path, file.metadata() or {}), file
    except OSError as error:
        cause = error.strerror or error
        raise TreevecError(f"cannot open {os.fspath(path)}: {cause}. Check the path") from error


def damaged(path: FilePath, cause: str) -> TreevecError:
    return TreevecError(f"{os.fspath(path)} is damaged: {cause}. Copy it again, or make it anew")


def too_new(path: FilePath, version: int, newest: float) -> TreevecError:
    problem = f"format version {version}, newer than the {newest} that this treevec reads"
    return TreevecError(f"{os.fspath(path)} has {problem}: upgrade treevec")


def _fields(path: FilePath, metadata: Mapping[str, str]) -> dict[str, Any]:
    if METADATA_KEY not in metadata:
        raise TreevecError(f"{path} has no treevec metadata: give a file that treevec wrote")
    try:
        fields: dict[str, Any] = json.loads(metadata[METADATA_KEY])
        newest = NEWEST_VERSIONS.get(fields.get("kind", ""), math.inf)
        newer = fields["format_version"] > newest
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, "its metadata cannot be read") from error
    if newer:
        raise too_new(path, fields["format_version"], newest)
    if missing := {"kind", "parameters", "fingerprint", "checksum"} - fields.keys():
        raise damaged(path, f"its metadata lacks {min(missing)!r}")
    return fields


def pack_labels(name: str, labels: Iterable[str]) -> Tensors:
    """Labels as two tensors: their UTF-8 bytes joined, and where each one ends."""
    encoded = [utf8(label) for label in labels]
    ends = np.cumsum([len(data) for data in encoded], dtype=np.int64)
    return {f"{name}.bytes": np.frombuffer(b"".join(encoded), np.uint8), f"{name}.ends": ends}


def unpack_labels(name: str, tensors: Tensors) -> list[str]:
    data, ends = tensors[f"{name}.bytes"], tensors[f"{name}.ends"]
    if data.all():  # no label holds a zero byte, so zeros can part them, which is far faster
        return _text(np.insert(data, ends, 0).tobytes()).split("\0")[:-1]
    joined = data.tobytes()
    return [_text(joined[start:end]) for start, end in pairwise([0, *ends.tolist()])]


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
