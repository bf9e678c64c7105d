"""`TreeSpace`: one vector that compares, predicts and decodes. docs/how-it-works.md has the method.

codec     The class. It keeps a checksum and a compact vector beside the part that compares
layout    That part: sums of a tree's fragments
grammar   Which trees are well formed
nearest   From any vector to the nearest well-formed tree, with a confidence
search    The search behind that, in NumPy. native/space/ has the fast one
"""

from treevec.space.codec import TreeSpace

__all__ = ["TreeSpace"]
