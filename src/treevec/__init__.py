"""Labelled trees into vectors of one fixed size, and back.

>>> import treevec
>>> trees = treevec.loads("(S (NP dogs) (VP bark))")
>>> codec = treevec.CompactCodec(dim=128).fit(trees)
>>> [result] = codec.decode(codec.encode(trees))
>>> result.tree == trees[0], result.exact
(True, True)
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing treevec costs no numba, scipy or torch.
_HOMES = {
    "Codec": "codecs.base",
    "CompactCodec": "codecs.compact",
    "Decoded": "codecs.base",
    "FragmentEmbedding": "search",
    "RAAM": "codecs.raam",
    "Score": "scoring",
    "SequentialRAAM": "codecs.raam",
    "SimplifiedRAAM": "codecs.raam",
    "TPRCodec": "codecs.tpr",
    "Tree": "tree",
    "TreevecError": "errors",
    "dumps": "formats",
    "iter_trees": "formats",
    "load": "codecs.registry",
    "load_vectors": "vectors",
    "loads": "formats",
    "read": "formats",
    "save_vectors": "vectors",
    "score": "scoring",
    "write": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treevec' has no attribute {name!r}")
    return getattr(import_module(f"treevec.{_HOMES[name]}"), name)
