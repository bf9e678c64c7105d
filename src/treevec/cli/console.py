"""Data on standard output; messages, with users' text made harmless, on standard error."""

import json
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from treevec._plumbing.drawing import visible
from treevec._plumbing.progress import progress_bar

ERROR = 1
NOT_EXACT = 3

Item = TypeVar("Item")


def say(message: object) -> None:
    with suppress(BrokenPipeError):
        print(*map(visible, str(message).split("\n")), sep="\n", file=sys.stderr)


def print_json(report: dict[str, Any]) -> None:
    print(json.dumps(report))


def count(number: int, noun: str) -> str:
    """Such as "1 tree" or "2,000 trees"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tracked(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """`items`, under a progress bar that lasts until they run out."""
    with progress_bar(description, total) as advance:
        for item in items:
            yield item
            advance(1)


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def relaying_messages() -> Iterator[None]:
    """Show what the library logs or warns of, one line each."""
    logger, handler = logging.getLogger("treevec"), _Saying()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
