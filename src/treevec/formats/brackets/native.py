"""The native core's functions for brackets."""

import os
from functools import cache
from typing import Any

from treevec._plumbing.cores import VARIABLE, native_module


def native_function(name: str) -> Any:
    """The function of that name, or None if its Python twin is to be used."""
    return _looked_up(name, os.environ.get(VARIABLE))


@cache
def _looked_up(name: str, core: str | None) -> Any:
    """Cached for each choice of core, since choosing takes longer than writing a tree."""
    return getattr(native_module(), name, None)
