"""Trees from files and text, and back: a module for each format, named in `extensions`."""

from treevec.formats.reading import iter_trees, loads, read
from treevec.formats.writing import dumps, write

__all__ = ["dumps", "iter_trees", "loads", "read", "write"]
