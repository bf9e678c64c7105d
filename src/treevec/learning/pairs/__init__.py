"""Reading files of pairs. Nothing here needs torch.

A file becomes a `table` of text, whose `columns` get their roles. `cells` reads the text as trees
and sources, and `calls` as function calls. `reading` holds these together.
"""

from treevec.learning.pairs.cells import read_source
from treevec.learning.pairs.reading import Pairs, read_pairs

__all__ = ["Pairs", "read_pairs", "read_source"]
