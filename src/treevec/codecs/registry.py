"""Every kind of codec, by the name that files and `--method` use."""

from importlib import import_module

from treevec._plumbing import storage
from treevec._plumbing.atomic import FilePath
from treevec.codecs.base import DEFINED_KINDS, Codec

KINDS = {"compact": "codecs.compact", "space": "space", "tpr": "codecs.tpr"}
KINDS |= dict.fromkeys(["sraam", "raam", "sequential-raam"], "codecs.raam")
"""Our own kinds, and the subpackage that defines each."""


def codec_class(kind: str) -> type[Codec]:
    """The class for one of `KINDS`, or for a kind that the program has defined itself."""
    if kind in KINDS:
        import_module(f"treevec.{KINDS[kind]}")
    return DEFINED_KINDS[kind]


def load_codec(path: storage.Source) -> Codec:
    return restore(storage.read_stored(path), storage.name_of(path))


def restore(stored: storage.Stored, name: FilePath) -> Codec:
    remedy = (
        "give the file that `treevec fit` or codec.save wrote, "
        "or first import the class that wrote this one"
    )
    storage.require_kind(name, stored.kind, {*KINDS, *DEFINED_KINDS}, "a codec", remedy)
    kind = codec_class(stored.kind)
    if stored.version > kind._format_version:
        raise storage.too_new(name, stored.version, kind._format_version)
    try:
        codec = kind._restore(stored.parameters, stored.tensors)
    except ImportError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise storage.damaged(name, cause) from error
    codec._fitted = True
    return codec
