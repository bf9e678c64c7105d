"""Keeps the pickles of releases 0.1 and 0.2 loadable. They name classes by modules that moved."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

PACKAGE = "treevec.codecs.compact"

NEW_HOMES = {
    "alphabet": "encoding.alphabet",
    "batch": "decoding.results",
    "core": "cores.interface",
    "counts": "priors.counts",
    "geometry": "encoding.geometry",
    "lineage": "state.lineage",
    "model": "state.model",
    "summary": "fitting.summary",
}


def register_old_modules() -> None:
    """Put a stand-in under each old name, which imports the new module when it is asked."""
    for old, new in NEW_HOMES.items():
        stand_in = ModuleType(f"{PACKAGE}.{old}")
        vars(stand_in)["__getattr__"] = partial(_from_new_home, f"{PACKAGE}.{new}")
        sys.modules[stand_in.__name__] = stand_in


def _from_new_home(module: str, name: str) -> Any:
    if name.startswith("__"):  # tools that walk sys.modules ask for __file__ and the like
        raise AttributeError(name)
    return getattr(import_module(module), name)
