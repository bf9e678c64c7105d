import inspect
import re
from pathlib import Path

from surface import HOOKS, NOT_MADE, STATED, public_objects, surface

TESTS = Path(__file__).parent


def test_the_public_surface_is_the_pinned_one():
    assert surface() == (TESTS / "surface.txt").read_text(encoding="utf-8")


def _referred_to(name, text, things):
    """The docstring of the neighbour whose arguments this callable says that it takes."""
    found = re.search(r"As `(\w+)`, with its arguments|(?:arguments|those) of `(\w+)`", text)
    return (
        inspect.getdoc(things[f"{name.rpartition('.')[0]}.{found[1] or found[2]}"]) if found else ""
    )


def test_every_public_callable_has_an_example_and_describes_its_arguments():
    lacking, things = [], dict(public_objects())
    for name, thing in things.items():
        text, parts = inspect.getdoc(thing) or "", name.split(".")
        if not callable(thing) or parts[-1] in HOOKS or STATED.keys() & set(parts):
            lacking += [name] * (not text)
            continue
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        arguments = (
            ()
            if is_error or parts[-1] in NOT_MADE
            else [a for a in inspect.signature(thing).parameters if a != "self" and a[0] != "_"]
        )
        described = text + _referred_to(name, text, things)
        lacking += [
            f"{name}: {a}" for a in arguments if not re.search(rf"^ +\**{a}:", described, re.M)
        ]
        if ".torch." in name and not inspect.isclass(thing):  # a module's example is its class's
            text += inspect.getdoc(things.get(name.rpartition(".")[0], thing))
        lacking += [f"{name}: an example"] * (">>>" not in text)
    assert lacking == []
