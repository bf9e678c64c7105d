"""Opening a stored file of any kind."""

from importlib import import_module
from typing import Any

from treevec._plumbing.storage import Source, kind_of, name_of, read_stored
from treevec.codecs.registry import restore
from treevec.errors import TreevecError

CLASSES = {
    "fragment-embedding": ("treevec.search", "FragmentEmbedding"),
    "parser": ("treevec.parsing", "Parser"),
    "transducer": ("treevec.learning", "Transducer"),
}
"""The kinds that are no codecs. Each class has `_from_stored(stored, name)`."""


def load(path: Source) -> Any:
    """The codec, embedding, transducer, parser or vectors in any file that treevec stored.

    >>> treevec.CompactCodec(dim=64).fit([treevec.Tree("fox")]).save(folder / "fox.codec")
    >>> load(folder / "fox.codec").dim, load((folder / "fox.codec").read_bytes()).dim
    (64, 64)

    Args:
        path: The file's path. But for vectors, also its bytes, or the file opened in binary mode.
    """
    if kind_of(path) == "vectors":
        from treevec.vectors import load_vectors

        return load_vectors(name_of(path))
    stored = read_stored(path)
    if stored.kind == "faiss-index":
        raise TreevecError(f"{name_of(path)} is a search index: give it to TreeIndex as faiss_path")
    if stored.kind not in CLASSES:
        return restore(stored, name_of(path))
    module, name = CLASSES[stored.kind]
    return getattr(import_module(module), name)._from_stored(stored, name_of(path))


load.__module__ = "treevec"  # pickles name it, and this is the name that lasts
