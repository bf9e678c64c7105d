"""Trees from files and text, and back: one module for each format, listed in `table`."""

from treevec.formats.reading import iter_trees, loads, read
from treevec.formats.writing import dumps, write

__all__ = ["dumps", "iter_trees", "loads", "read", "write"]
