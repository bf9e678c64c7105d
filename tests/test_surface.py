import inspect
from pathlib import Path

from surface import public_objects, surface


def test_the_public_surface_is_the_pinned_one():
    """A released line may gain optional arguments, but may never go or change."""
    assert surface() == Path(__file__).with_name("surface.txt").read_text(encoding="utf-8")


def test_everything_public_has_a_docstring():
    assert [name for name, thing in public_objects() if not inspect.getdoc(thing)] == []
