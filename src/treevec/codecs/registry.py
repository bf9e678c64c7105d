"""Every kind of codec, by the name that files and `--method` use."""

import os
from importlib import import_module

from treevec.atomic import FilePath
from treevec.codecs.base import Codec
from treevec.errors import TreevecError
from treevec.storage import read_stored

KINDS = {
    "compact": ("compact", "CompactCodec"),
    "tpr": ("tpr", "TPRCodec"),
    "sraam": ("raam", "SimplifiedRAAM"),
    "raam": ("raam", "RAAM"),
    "sequential-raam": ("raam", "SequentialRAAM"),
}


def codec_class(kind: str) -> type[Codec]:
    """The class for one of `KINDS`."""
    package, name = KINDS[kind]
    found: type[Codec] = getattr(import_module(f"treevec.codecs.{package}"), name)
    return found


def load(path: FilePath) -> Codec:
    """Open a codec of any kind that `Codec.save` wrote."""
    stored = read_stored(path)
    if stored.kind not in KINDS:
        raise TreevecError(
            f"{os.fspath(path)} holds {stored.kind!r}, not a codec: "
            "give the file that `treevec fit` or codec.save wrote"
        )
    codec = codec_class(stored.kind)._restore(stored.parameters, stored.tensors)
    codec._fitted = True
    return codec
