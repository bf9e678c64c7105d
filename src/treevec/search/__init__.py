"""Finding similar trees."""

from treevec.search.fragments import FragmentEmbedding

__all__ = ["FragmentEmbedding"]
