"""Labelled trees into vectors of one fixed size, and back.

>>> import treevec
>>> trees = treevec.loads("(S (NP dogs) (VP bark))")
>>> codec = treevec.CompactCodec(dim=128).fit(trees)
>>> [result] = codec.decode(codec.encode(trees))
>>> result.tree == trees[0], result.exact
(True, True)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from treevec.errors import TreevecError
from treevec.scoring import Score, score
from treevec.tree import Origin, Tree

__version__ = "0.4.0"

__all__ = ["Origin", "Score", "Tree", "TreevecError", "score"]
__all__ += ["dumps", "iter_trees", "loads", "read", "write"]
__all__ += ["Codec", "CompactCodec", "Decoded", "DecodedBatch", "TPRCodec", "TreeSpace", "load"]
__all__ += ["RAAM", "SequentialRAAM", "SimplifiedRAAM"]
__all__ += ["decode_file", "encode_file", "load_origins", "load_vectors", "save_vectors"]
__all__ += ["FragmentEmbedding", "Hit", "TreeIndex"]

if TYPE_CHECKING:
    from treevec.codecs.base import Codec, Decoded
    from treevec.codecs.compact import CompactCodec, DecodedBatch
    from treevec.codecs.raam import RAAM, SequentialRAAM, SimplifiedRAAM
    from treevec.codecs.tpr import TPRCodec
    from treevec.corpus import decode_file, encode_file
    from treevec.formats import dumps, iter_trees, loads, read, write
    from treevec.loading import load
    from treevec.search import FragmentEmbedding, Hit, TreeIndex
    from treevec.space import TreeSpace
    from treevec.vectors import load_origins, load_vectors, save_vectors
else:
    # These load on first use, so that importing treevec costs no NumPy, scipy or torch.
    _HOMES = {
        "codecs.base": ("Codec", "Decoded"),
        "codecs.compact": ("CompactCodec", "DecodedBatch"),
        "codecs.raam": ("RAAM", "SequentialRAAM", "SimplifiedRAAM"),
        "codecs.tpr": ("TPRCodec",),
        "corpus": ("decode_file", "encode_file"),
        "formats": ("dumps", "iter_trees", "loads", "read", "write"),
        "loading": ("load",),
        "search": ("FragmentEmbedding", "Hit", "TreeIndex"),
        "space": ("TreeSpace",),
        "vectors": ("load_origins", "load_vectors", "save_vectors"),
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"treevec.{home}"), name)
        raise AttributeError(f"module 'treevec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
